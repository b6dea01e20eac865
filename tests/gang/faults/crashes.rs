//! Kills gang at each step of each operation in turn, until the operation has no steps left.
//!
//! Each test is named for the operation, and then for the process that is killed.

use std::fs;
use std::path::PathBuf;

use crate::support::command::Output;
use crate::support::{Harness, Process, World, on_each, processes};

/// Kills a process of one subcommand at one step; see `src/os/crash.rs`.
struct Fuse {
    path: PathBuf,
    step: usize,
}

impl Fuse {
    fn light(&self) {
        fs::write(&self.path, vec![0; self.step]).unwrap();
    }

    fn has_burnt(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.len() == 0)
    }

    /// A text that no other round uses.
    fn label(&self, what: &str) -> String {
        format!("{what}-{}.", self.step)
    }
}

struct Trial {
    world: World,
    victim: &'static str,
}

impl Trial {
    fn killing(victim: &'static str) -> Self {
        let mut world = World::new();
        world.set_env("GANG_COLLAR", "sim");
        world.set_env("GANG_CRASH_FUSES", world.path("fuses"));
        fs::create_dir(world.path("fuses")).unwrap();
        Self { world, victim }
    }

    /// `round` lights the fuse, acts, recovers, and checks the operation's own promises. Then `w`
    /// must take mail if it exists, and nothing else may be left.
    fn at_each_step(&self, round: impl Fn(&World, &Fuse)) {
        let world = &self.world;
        for step in 1.. {
            eprintln!("step {step}");
            let fuse = Fuse { path: world.path("fuses").join(self.victim), step };
            round(world, &fuse);
            let crashed = fuse.has_burnt();
            fs::remove_file(&fuse.path).unwrap();

            let agents = usize::from(has_agent(world));
            if agents > 0 {
                let probe = world.mail("w", &fuse.label("probe")).run().ok();
                if probe.sent().receipt != "delivered" {
                    world.delivered(&probe.sent().id);
                }
                world.idle("w");
            }
            holds_only(world, agents);
            if !crashed {
                assert!(step > 2, "the fuse never reached `gang {}`", self.victim);
                break;
            }
        }
        let prompts = world.sim_prompts().concat();
        let mut tags: Vec<_> =
            prompts.split("[/gang:").skip(1).map(|p| p.split(']').next()).collect();
        tags.sort_unstable();
        assert_eq!(tags.array_windows().find(|[a, b]| a == b), None, "typed twice");
        take_down(world);
        world.until("no process", || processes(world).is_empty().then_some(()));
        assert_eq!(fs::read_dir(world.path("state/teams")).unwrap().count(), 0);
    }
}

fn has_agent(world: &World) -> bool {
    world.team_file("names/w").read_link().is_ok() && world.agent_dir("w").exists()
}

fn holds_only(world: &World, agents: usize) {
    world.until(&format!("just {agents} pane(s) and harness(es)"), || {
        let panes = world.tmux_command(["list-panes", "-a"]).run().stdout.lines().count();
        let mut all = processes(world);
        all.retain(|process| matches!(process.argv.split(' ').nth(1), Some("sim" | "launch")));
        ((panes, all.len()) == (agents, agents)).then_some(())
    });
}

/// Ends the team and verifies its log, which needs an event for that.
fn take_down(world: &World) {
    if !world.team_file("log.jsonl").metadata().is_ok_and(|log| log.len() > 0) {
        world.hitch("w", Harness::Sim);
    }
    let log = world.gang(["down", "--yes"]).run().ok().stdout;
    world.gang(["log", "--verify", log.trim_end()]).run().ok();
}

/// Waits until `w` is at rest, and takes any way out that gang itself names.
fn recover(world: &World) {
    world.until("w to be idle", || {
        if world.gang(["wait", "w", "--timeout", "1s"]).run().code == 0 {
            return Some(());
        }
        let row = world.status("w");
        let evidence = row["evidence"].as_str().unwrap();
        if evidence.contains("`gang drop w` and hitch again") {
            world.gang(["drop", "w"]).run().ok();
            return Some(());
        } else if row["status"] == "failed" {
            world.mail("w", "refused").run().fails(3, "`gang restore w`");
            world.gang(["restore", "w"]).run().ok();
        } else if evidence.contains("`gang hitch w --recover`") {
            world.gang(["hitch", "w", "--recover"]).run().ok();
        }
        None
    });
}

/// Whether the command was acknowledged. Otherwise it must have been killed.
#[track_caller]
fn survived(output: Output) -> bool {
    output.code != 128 + 9 && output.ok().code == 0
}

fn arrivals(world: &World, label: &str) -> usize {
    world.sim_prompts().concat().matches(&format!("] {label} [/")).count()
}

/// How many compactions and conversations there have been.
fn renewals(world: &World) -> usize {
    let transcripts = world.sim_transcripts();
    transcripts.concat().matches("compact_boundary").count() + transcripts.len()
}

/// Leaves the work to gang's background processes, since a command that waits would take it over.
fn stand_by(world: &World, fuse: &Fuse, label: &str) {
    world.until(label, || (fuse.has_burnt() || arrivals(world, label) > 0).then_some(()));
}

fn send(trial: Trial) {
    trial.world.hitch("w", Harness::Sim);
    trial.at_each_step(|world, fuse| {
        let label = fuse.label("mail");
        fuse.light();
        let sent = world.mail("w", &label).run();
        recover(world);
        if !sent.stdout.is_empty() {
            world.delivered(&sent.ok().sent().id);
            assert_eq!(world.arrivals(Harness::Sim, &label), 1);
        }
    });
}

/// The paste and the Enter are separate writes.
fn read_back_send(trial: Trial) {
    trial.world.overlay(Harness::Sim, r#"primitives: submit: name: "read-back""#);
    send(trial);
}

/// A space comes between them, and an Enter is repeated only once the last has had an effect.
fn wary_send(trial: Trial) {
    let submit = r#"{name: "read-back", params: enter_again: "after-change"}"#;
    trial.world.overlay(Harness::Sim, &format!("primitives: submit: {submit}"));
    send(trial);
}

fn held_send(trial: Trial) {
    let pane = trial.world.hitch("w", Harness::Sim);
    trial.at_each_step(|world, fuse| {
        let label = fuse.label("mail");
        let id = world.hold_mail("w", &label);
        world.keys(&pane, ["C-u"]);
        fuse.light();
        stand_by(world, fuse, &label);
        recover(world);
        world.delivered(&id);
        assert_eq!(world.arrivals(Harness::Sim, &label), 1);
    });
}

/// With no command waiting on the agent, a hook stores its own news and starts a courier.
fn turn_end(trial: Trial) {
    trial.world.hitch("w", Harness::Sim);
    trial.at_each_step(|world, fuse| {
        let (label, gate) = (fuse.label("mail"), world.path("tmp").join(fuse.label("gate")));
        world.send("w", &format!("@@gate {}", gate.display()), "delivered");
        let id = world.mail("w", &label).run().ok().sent().id;
        fuse.light();
        world.write(gate, "");
        stand_by(world, fuse, &label);
        recover(world);
        world.delivered(&id);
        assert_eq!(world.arrivals(Harness::Sim, &label), 1);
    });
}

/// Each is a team's first, so that making the team and its server is covered too.
fn hitch(trial: Trial) {
    trial.at_each_step(|world, fuse| {
        if !world.gang(["teams"]).run().ok().stdout.is_empty() {
            take_down(world);
        }
        let label = fuse.label("task");
        fuse.light();
        let hitched = world.gang(["hitch", "w", "--task", &label]).run();
        if has_agent(world) {
            recover(world);
        }
        if !hitched.stdout.is_empty() || has_agent(world) {
            assert_eq!(world.arrivals(Harness::Sim, &format!("] {label} [/")), 1);
        }
    });
}

fn compact(trial: Trial) {
    trial.world.hitch("w", Harness::Sim);
    trial.at_each_step(|world, fuse| {
        let (label, before) = (fuse.label("note"), renewals(world));
        fuse.light();
        let compacted = world.gang(["compact", "w", "--note", &label]).run();
        recover(world);
        if !compacted.stdout.is_empty() {
            note_arrives_or_is_missed(world, fuse, "compaction");
        }
        assert!(renewals(world) <= before + 1, "it was compacted twice");
    });
}

/// Only a hook that died with its news can keep a note back, and then the agent is told.
fn note_arrives_or_is_missed(world: &World, fuse: &Fuse, method: &str) {
    let renewal = &world.status("w")[method];
    if renewal["status"] != "completed" && fuse.path.ends_with("hook") {
        world.arrivals(Harness::Sim, renewal["note"].as_str().unwrap());
    } else {
        assert_eq!(world.arrivals(Harness::Sim, &format!("] {} [/", fuse.label("note"))), 1);
    }
}

fn own_renewal(trial: Trial, method: &str) {
    trial.world.hitch("w", Harness::Sim);
    trial.at_each_step(|world, fuse| {
        let (label, Fuse { path, step }) = (fuse.label("note"), fuse);
        let before = renewals(world);
        let light = format!("head -c {step} /dev/zero >{}", path.display());
        let asked = world.as_agent("w", &format!("{light}; gang {method} --note {label}"));
        stand_by(world, fuse, &label);
        recover(world);
        if !asked.ends_with("exit 137\n") {
            assert!(asked.ends_with("exit 0\n"), "{asked}");
            note_arrives_or_is_missed(world, fuse, method);
        }
        assert!(renewals(world) <= before + 1, "it was renewed twice");
    });
}

fn clear(trial: Trial) {
    own_renewal(trial, "clear");
}

fn rehitch(trial: Trial) {
    own_renewal(trial, "rehitch");
}

fn drop(trial: Trial) {
    trial.at_each_step(|world, fuse| {
        world.gang(["hitch", "w"]).run().ok();
        let waiting = world.mail("w", "later").args(["--at", "1h"]).run().ok().sent().id;
        fuse.light();
        if !survived(world.gang(["drop", "w"]).run()) && has_agent(world) {
            world.gang(["drop", "w"]).run();
        }
        assert_eq!(world.names(), [""; 0]);
        assert_eq!(world.gang(["receipt", &waiting]).run().sent().receipt, "failed");
    });
}

fn down(trial: Trial) {
    trial.at_each_step(|world, fuse| {
        world.gang(["hitch", "w"]).run().ok();
        let waiting = world.mail("w", "later").args(["--at", "1h"]).run().ok().sent().id;
        fuse.light();
        let mut down = world.gang(["down", "--yes"]).run();
        if !world.gang(["teams"]).run().ok().stdout.is_empty() {
            down.exits(128 + 9);
            down = world.gang(["down", "--yes"]).run().ok();
        }
        let log = down.stdout.trim_end();
        world.gang(["log", "--verify", log]).run().ok();
        let failed = world.gang(["log", "--type", "delivery_failed", log]).run().ok();
        assert!(failed.stdout.contains(&waiting), "{failed}");
    });
}

fn restore(trial: Trial) {
    trial.world.hitch("w", Harness::Sim);
    let session = trial.world.status("w")["session_id"].clone();
    trial.at_each_step(|world, fuse| {
        let label = fuse.label("mail");
        let id = world.hold_mail("w", &label);
        world.stop_tmux();
        fuse.light();
        survived(world.gang(["restore"]).run());
        recover(world);
        world.delivered(&id);
        assert_eq!(world.arrivals(Harness::Sim, &label), 1);
        assert_eq!(world.status("w")["session_id"], session);
    });
}

on_each!(the_transcript_vouches_for_mail_whose_hook_is_killed, [Claude, Codex], |harness| {
    let world = Trial::killing("hook").world.with(harness);
    world.hitch("w", harness);
    let fuse = Fuse { path: world.path("fuses/hook"), step: 1 };
    let heard =
        |what| world.events_of("native_hook").iter().filter(|e| e["status"] == what).count();
    world.until("its first turn's last hook to end", || {
        let is_hook = |process: &Process| process.argv.ends_with("gang hook");
        (heard("turn-finished") > 0 && !processes(&world).iter().any(is_hook)).then_some(())
    });
    fuse.light();
    world.deliver("w", "@@gate never");
    assert!(fuse.has_burnt());
    assert_eq!(heard("turn-started"), 1);
});

macro_rules! trials {
    ($($operation:ident: $($victim:ident),+;)+) => {$(
        mod $operation {$(
            #[test]
            fn $victim() {
                super::$operation(super::Trial::killing(stringify!($victim)));
            }
        )+}
    )+};
}

trials! {
    send: send, hook;
    read_back_send: send;
    wary_send: send;
    held_send: courier;
    turn_end: hook;
    hitch: hitch, hook;
    compact: compact, hook;
    clear: clear, courier, hook;
    rehitch: rehitch, courier;
    drop: drop;
    down: down;
    restore: restore;
}
