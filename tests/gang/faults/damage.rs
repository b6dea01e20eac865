//! A full disk, a cut file, a frozen tmux and a broken config: a clear answer, and then recovery.

use std::fs;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Harness, World, is_running};

/// Moves the world's state and temporary files to a small disk, and returns a path on that.
#[cfg(target_os = "linux")]
fn small_disk(world: &mut World) -> std::path::PathBuf {
    // It is in a mount namespace of its own, and is reached through the process that holds it.
    let mount = "mount -t tmpfs -o size=1m small . && echo $PWD && exec sleep 600";
    let holder = world.command("unshare").args(["-Urm", "sh", "-c", mount]);
    let holder = holder.cwd(world.path("run")).spawn();
    let disk = Path::new(&format!("/proc/{}/root{}", holder.pid(), holder.line())).to_owned();
    world.set_env("GANG_STATE_ROOT", &disk);
    world.set_env("TMPDIR", &disk);
    disk.join("filler")
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_clear_error_and_loses_nothing_that_was_acknowledged() {
    let mut world = World::new();
    let filler = small_disk(&mut world);
    let pane = world.hitch("w", Harness::Sim);
    let acknowledged = world.hold_mail("w", "before the disk filled");

    let full = fill(&filler);
    for command in
        [world.mail("w", &"too late ".repeat(2000)), world.gang(["hitch", "x", "-c", "sim"])]
    {
        assert_eq!(command.run().fails(1, "hint: free some space").stdout, "");
    }
    world.keys(&pane, ["C-u"]);
    world
        .until("a tick that cannot store", || (world.gang(["tick"]).run().code == 1).then_some(()));

    drop(full);
    world.delivered(&acknowledged);
    world.hitch("x", Harness::Sim);
    assert_eq!(world.arrivals(Harness::Sim, "before the disk filled"), 1);
    assert!(!world.sim_prompts().concat().contains("too late"));
    world.gang(["log", "--verify"]).run().ok();
}

/// The disk stays full until the file is dropped.
#[cfg(target_os = "linux")]
fn fill(filler: &Path) -> fs::File {
    fs::write(filler, vec![0; 1 << 20]).unwrap_err();
    let held = fs::File::open(filler).unwrap();
    fs::remove_file(filler).unwrap();
    held
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_the_team_can_still_be_seen_and_stopped() {
    let mut world = World::new();
    let filler = small_disk(&mut world);
    let [first, second] = ["a", "b"].map(|name| {
        world.hitch(name, Harness::Sim);
        world.harness_process(name).pid
    });
    let waiting = world.mail("a", "later").args(["--at", "1h"]).run().ok().sent().id;

    let full = fill(&filler);
    world.submit(&world.pane("b"), "@@gate never");
    world.until("a roster that sees the turn and has no watchdog", || {
        let roster = world.gang(["roster", "--json"]).run().ok().json();
        let seen = roster["agents"][1]["activity"] == "busy";
        (seen && roster["watchdog_available"] == false).then_some(())
    });
    for (command, harness) in [(["drop", "a"], first), (["down", "--yes"], second)] {
        world.gang(command).run().fails(1, "not on record").says("free some space, then run this");
        assert!(!is_running(harness));
    }

    drop(full);
    world.gang(["drop", "a"]).run().ok();
    world.gang(["receipt", &waiting]).run().fails(4, "the agent was dropped");
    let log = world.gang(["down", "--yes"]).run().ok().stdout;
    world.gang(["log", "--verify", log.trim_end()]).run().ok();
}

#[test]
fn a_frozen_tmux_is_named_as_the_cause_and_mail_follows_the_thaw() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.hitch("doomed", Harness::Sim);
    let doomed = world.harness_process("doomed").pid;
    let server = Pid::from_raw(world.tmux(["display-message", "-p", "#{pid}"]).parse().unwrap());

    let spy = "#!/bin/sh\nps -o args= -p $PPID >>\"$TMPDIR/askers\"\nexec tmux \"$@\"\n";
    let spy = world.script("bin/spy", spy);

    kill(server, Signal::SIGSTOP).unwrap();
    let commands = [
        world.mail("w", "while frozen").env("GANG_TMUX", spy),
        world.gang(["roster"]),
        world.gang(["hitch", "x"]),
        world.gang(["capture", "lead"]),
        world.gang(["drop", "doomed"]),
    ];
    let [sent, roster, refused @ ..] = commands.map(|command| command.spawn()).map(|it| it.wait());
    kill(server, Signal::SIGCONT).unwrap();
    let sent = sent.ok().says("tmux cannot be asked").sent();
    assert_eq!(sent.receipt, "queued");
    let askers = fs::read_to_string(world.path("tmp/askers")).unwrap();
    assert_eq!(askers.matches("gang send ").count(), 1, "it waited for tmux again: {askers}");
    assert!(roster.ok().stdout.contains("tmux did not answer"));
    for output in refused {
        output.fails(1, "tmux did not answer within 5s\nhint: check whether its server is stopped");
    }
    assert!(!is_running(doomed));

    world.delivered(&sent.id);
    world.logged("drop_finished", 1);
    world.hitch("x", Harness::Sim);
    assert_eq!(world.tmux(["list-panes", "-a", "-F", "#{@gang_name}"]), "lead\nw\nx");
    assert_eq!(world.arrivals(Harness::Sim, "] while frozen [/"), 1);
}

#[test]
fn hooks_and_the_watchdog_keep_the_last_sound_config_while_the_file_is_broken() {
    let world = World::new();
    // With the defaults in its place, they would find no such collar.
    world.write("collars/own.cue", include_str!("../../../collars/sim.cue"));
    let sound = format!("GANG_COLLARS={}", world.path("collars").display());
    world.write("config/config", &sound);
    world.gang(["hitch", "w", "-c", "own"]).run().ok();

    for broken in ["half an edi", "GANG_CAPACITY_TIMEOUT=soon"] {
        world.write("config/config", &sound);
        world.idle("w");
        let id = world.mail("w", broken).args(["--at", "11s"]).run().ok().sent().id;
        world.write("config/config", broken);
        world.gang(["roster"]).run().fails(2, "config:1");
        world.until("its receipt", || {
            world.events_of("delivery_succeeded").into_iter().find(|event| event["id"] == *id)
        });
    }
    let hooks = world.events_of("native_hook");
    assert_eq!(hooks.iter().filter(|hook| hook["status"] == "turn-started").count(), 3);
}

#[test]
fn a_first_hitch_that_is_refused_leaves_no_team() {
    let world = World::new();
    world.gang(["hitch", "w", "-c", "sim", "--window", "4"]).run().exits(3);
    assert_eq!(world.gang(["teams"]).run().ok().stdout, "");
}

#[test]
fn an_agent_whose_record_is_cut_short_is_reported_and_the_rest_work_on() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    let harness = world.harness_process("w").pid;
    let waiting = world.mail("w", "later").args(["--at", "1h"]).run().ok().sent().id;
    let lock = fs::File::open(world.agent_dir("w").join("lock")).unwrap();
    lock.lock().unwrap();
    cut_short(&world.agent_dir("w").join("agent.json"));
    drop(lock);

    world.mail("w", "hello").run().fails(1, "agent.json is damaged").fails(1, "gang drop w");
    let roster = world.gang(["roster", "--json"]).run().ok().json();
    assert_eq!(roster["agents"][1]["status"], "failed");
    world.send("lead", "still working", "delivered");
    world.hitch("other", Harness::Sim);

    world.gang(["drop", "w"]).run().ok();
    assert!(!is_running(harness));
    assert_eq!(world.gang(["receipt", &waiting]).run().sent().receipt, "unverified");
    world.hitch("w", Harness::Sim);
}

#[test]
fn a_message_that_is_cut_short_fails_to_its_sender_and_holds_up_no_other() {
    let world = World::with_lead();
    let pane = world.hitch("w", Harness::Sim);
    let whole = world.hold_mail("w", "whole");
    let sent = world.as_agent("lead", "gang send w first");
    let cut = sent.lines().find_map(|line| line.strip_suffix("\tqueued")).unwrap();
    let headless = world.send("w", "second", "queued");
    let file = |id| world.agent_dir("w").join(format!("inbox/{id}.jsonl"));
    cut_short(&file(cut));
    fs::write(file(&headless), "{").unwrap();

    world.keys(&pane, ["C-u"]);
    world.delivered(&whole);
    for id in [cut, &headless] {
        world.gang(["receipt", id]).run().fails(4, "damaged");
    }
    world.arrivals(Harness::Sim, &format!("Your message {cut} to w failed"));
}

#[test]
fn a_receipt_that_is_cut_short_is_unverified() {
    let world = World::with_agent(Harness::Sim);
    let id = world.send("w", "hello", "delivered");
    cut_short(&world.team_file(&format!("receipts/{id}.json")));
    world.gang(["receipt", &id]).run().fails(5, "is damaged").says("`gang log` has its outcome");
    world.idle("w");
    world.send("w", "again", "delivered");
}

#[test]
fn a_timer_and_a_log_head_that_are_cut_short_are_made_anew() {
    let world = World::with_lead();
    world.logged("tick", 1);
    let cut = |name| {
        // An event is in the log before its writer, who holds this lock, has moved the head.
        let file = fs::File::open(world.team_file(name)).unwrap();
        file.lock().unwrap();
        fs::write(world.team_file(name), "{\"vers").unwrap();
    };
    cut("log.head");
    world.gang(["log", "--verify"]).run().fails(1, "log.head is damaged").says("`gang tick`");
    cut("watchdog.json");
    world.gang(["tick"]).run().ok();
    assert_eq!(world.gang(["roster", "--json"]).run().ok().json()["watchdog_available"], true);
    world.gang(["log", "--verify"]).run().ok();

    cut("log.head");
    let log = world.gang(["down", "--yes"]).run().ok().stdout;
    world.gang(["log", "--verify", log.trim_end()]).run().ok();
}

#[test]
fn a_team_record_that_is_cut_short_is_made_anew_where_that_is_certain() {
    let world = World::with_lead();
    let path = world.team_file("team.json");
    let before = fs::read(&path).unwrap();
    cut_short(&path);
    world.mail("lead", "hello").env("GANG_TMUX_SOCKET", world.path("other.sock")).run().ok();
    assert_eq!(fs::read(&path).unwrap(), before);

    world.stop_tmux();
    world.until("no process", || crate::support::processes(&world).is_empty().then_some(()));
    cut_short(&path);
    assert_eq!(world.gang(["restore"]).run().ok().stdout, "lead\tdelivered\n");
    assert_eq!(fs::read(&path).unwrap(), before);
    world.gang(["log", "--verify"]).run().ok();

    world.gang(["drop", "lead"]).run().ok();
    fs::write(world.team_file("log.jsonl"), "").unwrap();
    cut_short(&path);
    world.gang(["roster"]).run().fails(1, "team.json is damaged").says("hint: restore it");
    world.gang(["up", "--team", "other"]).run().ok();
}

fn cut_short(path: &Path) {
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_len(file.metadata().unwrap().len() - 10).unwrap();
}
