//! Raw tmux, gang and hcom behind one interface, each with a real harness of its own.

use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use super::{breathe, world};
use crate::support::command::Command;
use crate::support::{Harness, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Floor,
    Gang,
    /// With `--no-wait`, which promises what hcom's send does: that the message is stored.
    GangNoWait,
    /// A raw paste into an agent of gang's, which so pays for gang's hooks and for nothing else.
    Hooks,
    Hcom,
}

pub struct Contestant {
    tool: Tool,
    harness: Harness,
    pub world: World,
}

/// An agent by the name that its tool gives it, and its pane.
pub struct Agent {
    name: String,
    pub pane: String,
}

impl Contestant {
    /// hcom is entered on Claude Code alone.
    pub fn beside_hcom([first, second]: [Tool; 2], harness: Harness) -> Vec<Self> {
        let tools = [first, second, Tool::Hcom];
        let entered = if harness == Harness::Claude { &tools[..] } else { &tools[..2] };
        entered.iter().map(|&tool| Self::new(tool, harness)).collect()
    }

    /// Each has a tmux server already, so that none pays for starting one.
    pub fn new(tool: Tool, harness: Harness) -> Self {
        let world = world(harness);
        world.tmux([
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "48",
            "-s",
            "gangline",
            "sleep",
            "9999",
        ]);
        world.tmux(["set-option", "-g", "default-size", "160x48"]);
        if tool == Tool::Hcom {
            world.provide("hcom");
            // Its update check has no switch, and it knows only tmux's default socket.
            symlink("/bin/false", world.path("bin/curl")).unwrap();
            let sockets = world.path(format!("run/tmux-{}", nix::unistd::getuid()));
            std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
                .create(&sockets)
                .unwrap();
            symlink(world.path("tmux.sock"), sockets.join("default")).unwrap();
        }
        Self { tool, harness, world }
    }

    fn hcom<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        self.world.command(self.world.path("bin/hcom")).args(args)
    }

    pub fn launch(&self, task: &str) -> Agent {
        let (world, collar) = (&self.world, self.harness.collar());
        let name = match self.tool {
            Tool::Floor => {
                let flags = match self.harness {
                    Harness::Codex => &["--no-daemon", "--disable", "instant_interrupt"][..],
                    _ => &[],
                };
                world.tmux([&["new-window", "-d", collar], flags, &[task]].concat())
            }
            Tool::Gang | Tool::GangNoWait | Tool::Hooks => {
                world.gang(["hitch", "w", "-c", collar, "-t", task]).run().ok().stdout
            }
            Tool::Hcom => {
                let launch = self.hcom([collar, "--terminal", "tmux", "--hcom-prompt", task]).run();
                let mut lines = launch.stdout.lines();
                lines
                    .find_map(|line| line.strip_prefix("Names: "))
                    .expect(&launch.stderr)
                    .to_owned()
            }
        };
        let panes = world.tmux(["list-panes", "-a", "-F", "#{pane_id}"]);
        let newest = panes.lines().max_by_key(|id| id[1..].parse::<u32>().unwrap()).unwrap();
        Agent { name: name.split('\t').next().unwrap().to_owned(), pane: newest.to_owned() }
    }

    pub fn end(&self, agent: &Agent) {
        match self.tool {
            Tool::Floor => self.world.tmux_command(["kill-pane", "-t", &agent.pane]),
            Tool::Gang | Tool::GangNoWait | Tool::Hooks => self.world.gang(["drop", &agent.name]),
            Tool::Hcom => self.hcom(["kill", &agent.name]),
        }
        .run()
        .ok();
    }

    pub fn send(&self, agent: &Agent, text: &str) {
        let name = &agent.name;
        match self.tool {
            Tool::Floor | Tool::Hooks => self.world.submit(&agent.pane, text),
            Tool::Gang => drop(self.world.mail(name, text).run().ok()),
            Tool::GangNoWait => drop(self.world.mail(name, text).args(["--no-wait"]).run().ok()),
            Tool::Hcom => {
                self.hcom(["send", "--from", "op", &format!("@{name}"), "--", text]).run().ok();
            }
        }
    }

    /// Four senders send five messages each. Returns the time until the last has arrived.
    pub fn burst(&self, agent: &Agent, round: usize) -> Duration {
        let (text, start) = (|n: usize| format!("burst {round} number {n}."), Instant::now());
        std::thread::scope(|scope| {
            for sender in 0..4_usize {
                let send = move |n: usize| self.send(agent, &text(sender * 5 + n));
                scope.spawn(move || (0..5).for_each(send));
            }
        });
        (0..20).map(|n| self.arrival(&text(n))).max().unwrap() - start
    }

    /// hcom's mail reaches the model as a system message.
    pub fn arrival(&self, text: &str) -> Instant {
        let model = self.world.model();
        model
            .wait_until(text, |r| {
                r.kind.is_main() && (r.input.contains(text) || r.system.contains(text))
            })
            .at
    }
}

pub fn started(contestants: Vec<Contestant>) -> Vec<(Contestant, Agent)> {
    let start = |contestant: Contestant| {
        let agent = contestant.launch("the first task");
        contestant.arrival("the first task");
        (contestant, agent)
    };
    let started = contestants.into_iter().map(start).collect();
    (0..8).for_each(|_| breathe());
    started
}
