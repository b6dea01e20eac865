//! Agents mail each other while gang's own processes are killed at random. `tests/soak` runs this
//! at any size.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use gang::model::agent::Process;
use gang::os::process;
use gang::team::{Settings, Team};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use regex::Regex;

use crate::support::{Harness, World};

/// How many agents are sending at once, and how many messages each sends in a turn.
const SENDERS: usize = 3;
const BATCH: usize = 10;
/// The subcommands that are killed, in turn. `tick` is the watchdog.
const VICTIMS: [&str; 10] =
    ["send", "hook", "courier", "send", "hook", "tick", "send", "hook", "courier", "send"];

#[test]
fn nothing_is_lost_or_doubled_when_gang_is_killed_at_random() {
    Soak::new(World::new(), Harness::Sim, [4, 60, 12]).run();
}

#[test]
#[ignore = "tests/soak runs it"]
fn at_the_size_given() {
    let words = env::var("SOAK").unwrap();
    let [collar, agents, messages, kills] = words.split(' ').collect::<Vec<_>>()[..] else {
        panic!("SOAK is not HARNESS AGENTS MESSAGES KILLS")
    };
    let known = [Harness::Sim, Harness::Claude, Harness::Codex, Harness::Gemini, Harness::Opencode];
    let harness =
        known.into_iter().find(|known| known.collar() == collar).expect("no such harness");
    let world = World::new().with(harness);
    fs::remove_file(world.path("bin/gang")).unwrap();
    std::os::unix::fs::symlink(env::var("SOAK_GANG").unwrap(), world.path("bin/gang")).unwrap();
    Soak::new(world, harness, [agents, messages, kills].map(|n| n.parse().unwrap())).run();
}

struct Soak {
    world: World,
    harness: Harness,
    recipients: Vec<String>,
    /// The recipients' directories.
    desks: Vec<PathBuf>,
    /// Scripted agents, since only those can be made to send whatever their harness's sandbox.
    senders: Vec<String>,
    messages: usize,
    kills: usize,
    labels: AtomicUsize,
    killed: AtomicUsize,
    /// The label and ID of each message between agents whose sender printed its ID.
    acknowledged: Mutex<Vec<(String, String)>>,
    /// The same for the operator's messages, which tell the agents to send.
    orders: Mutex<Vec<(String, String)>>,
}

impl Soak {
    fn new(world: World, harness: Harness, [agents, messages, kills]: [usize; 3]) -> Self {
        let hitch = |prefix, count, harness| -> Vec<_> {
            let names = (0..count).map(|index| format!("{prefix}{index}"));
            names.inspect(|name| drop(world.hitch(name, harness))).collect()
        };
        let recipients = hitch("a", agents, harness);
        let desk = |name: &String| world.agent_dir(name).canonicalize().unwrap();
        let desks = recipients.iter().map(desk).collect();
        let senders = match harness {
            Harness::Sim => recipients.clone(),
            _ => hitch("s", SENDERS, Harness::Sim),
        };
        let (labels, killed, acknowledged, orders) = Default::default();
        Self {
            world,
            harness,
            recipients,
            desks,
            senders,
            messages,
            kills,
            labels,
            killed,
            acknowledged,
            orders,
        }
    }

    fn run(&self) {
        let start = Instant::now();
        let killed = thread::scope(|scope| {
            let senders = [(); SENDERS].map(|()| scope.spawn(|| self.send()));
            self.kill_while(|| senders.iter().all(|sender| !sender.is_finished()))
        });
        let world = &self.world;
        world.until("every inbox to empty", || {
            let inboxes = self.everyone().map(|name| world.agent_dir(name).join("inbox"));
            let mut files = inboxes.flat_map(|inbox| fs::read_dir(inbox).unwrap());
            files.all(|file| file.unwrap().path().extension().is_none()).then_some(())
        });
        for name in self.everyone() {
            world.delivered(&world.mail(name, "still there?").run().ok().sent().id);
            world.idle(name);
        }
        println!("{:?}, {:.0?}; killed: {killed:?}", self.harness, start.elapsed());
        self.audit();
        print!("{}", world.gang(["log", "--verify"]).run().ok().stdout);
    }

    fn everyone(&self) -> impl Iterator<Item = &String> {
        self.recipients.iter().chain(self.senders.iter().filter(|_| self.harness != Harness::Sim))
    }

    fn label(&self) -> String {
        format!("soak-{}.", self.labels.fetch_add(1, SeqCst))
    }

    fn progress(&self) -> usize {
        self.acknowledged.lock().unwrap().len()
    }

    fn send(&self) {
        while self.progress() < self.messages || self.killed.load(SeqCst) < self.kills {
            let sender = any(self.senders.iter());
            let batch = self.world.path("tmp").join(self.label());
            let dir = batch.display();
            // An order whose sender was killed is given again, so it may come twice.
            let mut script = format!("mkdir {dir} || exit\ncd {dir}\n");
            for label in (0..BATCH).map(|_| self.label()) {
                let to = any(self.recipients.iter().filter(|name| *name != sender));
                script += &format!("echo {label} $(gang send {to} {label} 2>>errors) >>part\n");
            }
            let script = self.world.write(batch.with_extension("sh"), script + "mv part done\n");
            self.order(sender, &format!("@@run sh {}", script.display()));

            let done = self.patiently(|| fs::read_to_string(batch.join("done")).ok());
            let errors = fs::read_to_string(batch.join("errors")).unwrap();
            errors
                .lines()
                .filter(|line| line.starts_with("gang"))
                .for_each(|line| println!("{line}"));
            let acknowledged = done.lines().filter_map(|line| {
                let mut words = line.split(' ').map(str::to_owned);
                words.next().zip(words.next())
            });
            self.acknowledged.lock().unwrap().extend(acknowledged);
        }
    }

    fn order(&self, sender: &str, directive: &str) {
        loop {
            let label = self.label();
            let output = self.world.mail(sender, &format!("{label} {directive}")).run();
            if !output.stdout.is_empty() {
                return self.orders.lock().unwrap().push((label, output.sent().id));
            }
            output.exits(128 + 9);
        }
    }

    /// Each message of a batch can wait half a minute for a hook that was killed.
    fn patiently<T>(&self, probe: impl Fn() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = probe() {
                return found;
            }
            assert!(start.elapsed() < Duration::from_mins(5), "a sender is stuck");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Spreads the kills over the messages, and returns how many processes of each kind died.
    fn kill_while(&self, sending: impl Fn() -> bool) -> BTreeMap<&str, usize> {
        let mut killed = BTreeMap::new();
        while sending() && self.killed.load(SeqCst) < self.kills {
            let count = self.killed.load(SeqCst);
            let (role, due) = (VICTIMS[count % VICTIMS.len()], count * self.messages / self.kills);
            let victim = (self.progress() >= due).then(|| self.find(role)).flatten();
            thread::sleep(Duration::from_micros(rand::random_range(0..4000)));
            let Some(victim) = victim.filter(|&victim| process::is_alive(victim)) else { continue };
            if kill(Pid::from_raw(victim.pid), Signal::SIGKILL).is_ok() {
                self.killed.fetch_add(1, SeqCst);
                *killed.entry(role).or_default() += 1;
                if role == "tick" {
                    self.await_watchdog();
                }
            }
        }
        killed
    }

    /// Any hook or command replaces a dead watchdog, but a team that has gone quiet runs none.
    fn await_watchdog(&self) {
        let start = Instant::now();
        thread::sleep(Duration::from_millis(50));
        while self.find("tick").is_none() {
            if start.elapsed() > Duration::from_secs(5) {
                println!("the team was quiet, so `gang roster` replaced the watchdog");
                self.world.gang(["roster"]).run().ok();
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// The newest process of this world that runs this subcommand. A hook must be a recipient's.
    fn find(&self, role: &str) -> Option<Process> {
        let pid = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
        let pids: Vec<i32> = fs::read_dir("/proc").unwrap().flatten().filter_map(pid).collect();
        pids.into_iter().rev().find_map(|pid| {
            let words = process::command_line(pid)?;
            (words.first()?.ends_with("gang") && words.get(1)? == role).then_some(())?;
            let found = process::lookup(pid)?.process;
            let env = process::environment(pid)?;
            let is = |name, path: &PathBuf| env.get(OsStr::new(name)).is_some_and(|it| it == path);
            let wanted = role != "hook" || self.desks.iter().any(|dir| is("GANG_AGENT_DIR", dir));
            (wanted && is("HOME", &self.world.path("home"))).then_some(found)
        })
    }

    fn audit(&self) {
        let (acknowledged, orders) =
            (self.acknowledged.lock().unwrap(), self.orders.lock().unwrap());
        let mut seen = HashMap::<String, usize>::new();
        let pattern = Regex::new(r"\] (soak-\d+\.) ").unwrap();
        for found in pattern.captures_iter(&self.world.sim_prompts().concat()) {
            *seen.entry(found[1].to_owned()).or_default() += 1;
        }
        if self.harness != Harness::Sim {
            for label in (0..self.labels.load(SeqCst)).map(|index| format!("soak-{index}.")) {
                let count = self.world.model().count(&format!("] {label} "));
                *seen.entry(label).or_default() += count;
            }
        }
        seen.retain(|_, count| *count > 0);

        let env = [("HOME", "home"), ("GANG_STATE_ROOT", "state")];
        let env = env.map(|(name, path)| (name.into(), self.world.path(path).into()));
        let settings = Settings::load(env.into(), None).unwrap();
        let team = Team::open(&settings).unwrap();
        let (mut receipts, mut lost) = (BTreeMap::<_, usize>::new(), Vec::new());
        for (label, id) in acknowledged.iter().chain(orders.iter()) {
            let outcome = team.receipt(&id.parse().unwrap(), Duration::ZERO).unwrap();
            *receipts.entry(outcome.receipt.as_str()).or_default() += 1;
            lost.extend((!seen.contains_key(label)).then_some(outcome));
        }
        let twice: Vec<_> = seen.iter().filter(|(_, count)| **count > 1).collect();
        let (between, orders) = (acknowledged.len(), orders.len());
        println!("acknowledged: {between} between agents, {orders} from the operator");
        println!("receipts: {receipts:?}");
        println!("arrived: {}; lost: {}; twice: {}", seen.len(), lost.len(), twice.len());
        assert!(lost.is_empty() && twice.is_empty(), "lost: {lost:?}\ntwice: {twice:?}");
        assert!(!receipts.contains_key("queued") && !receipts.contains_key("failed"));
    }
}

fn any<'a>(names: impl Iterator<Item = &'a String>) -> &'a String {
    let names: Vec<_> = names.collect();
    names[rand::random_range(..names.len())]
}
