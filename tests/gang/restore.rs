//! A team comes back from the death of its tmux server, its machine or a harness.

use std::fs;

use serde_json::Value;

use crate::support::{Harness, World, on_each};

fn kill_server(world: &World) {
    world.tmux(["kill-server"]);
    world.until("the server to go", || (world.tmux_command(["ls"]).run().code != 0).then_some(()));
}

/// Makes the stored state what a reboot leaves: another boot ID, and a PID that is now a stranger's.
fn reboot(world: &World, stranger: u32) {
    for agent in fs::read_dir(world.path("state/teams/gangline/agents")).unwrap() {
        let path = agent.unwrap().path().join("agent.json");
        let mut stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let process = &mut stored["record"]["pane"]["process"];
        process[0]["boot"] = "an-earlier-boot".into();
        let stranger = gang::os::process::lookup(stranger.cast_signed()).unwrap().process;
        process[1] = serde_json::json!(stranger);
        fs::write(path, stored.to_string()).unwrap();
    }
}

on_each!(conversations_and_mail_survive_the_server_and_a_reboot, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let before = world.status("w");
    let stranger = world.command("sleep").args(["600"]).spawn();
    for (round, rebooted) in [false, true].into_iter().enumerate() {
        let pane = world.pane("w");
        world.type_text(&pane, "a draft");
        world.see(&pane, "a draft");
        let waiting = world.send("w", &format!("waiting {round}"), "queued");
        kill_server(&world);
        world.until("w to fail", || (world.status("w")["status"] == "failed").then_some(()));
        if rebooted {
            reboot(&world, stranger.pid());
        }

        assert!(world.gang(["up"]).run().exits(3).stderr.contains("`gang restore`"));
        assert_eq!(world.gang(["restore"]).run().ok().stdout, "w\tdelivered\n");
        world.delivered(&waiting);
        assert_eq!(world.arrivals(harness, &format!("] waiting {round} [/")), 1);
        assert_eq!(world.arrivals(harness, "You have no assignment yet"), 1);
        world.idle("w");
        let after = world.status("w");
        assert_eq!(after["session_id"], before["session_id"]);
        assert_eq!(after["hitch_id"], before["hitch_id"]);
        assert_eq!(world.gang(["restore"]).run().ok().stdout, "");
    }
    if harness != Harness::Sim {
        assert_eq!(world.model().wait_for("] waiting 1 [/").count("] waiting 0 [/"), 1);
    }
    assert_eq!(stranger.kill().code, 128 + 9, "nothing but this test may signal it");
    world.gang(["log", "--verify"]).run().ok();
});

#[test]
fn layout_directories_models_and_authority_come_back() {
    let world = World::new();
    fs::create_dir(world.path("work/sub #dir")).unwrap();
    world.gang(["up", "-c", "sim"]).run().ok();
    let hitches = "gang hitch a -c sim --split lead && gang hitch b -c sim --split a --vertical \
        && gang hitch c -c sim --window 7 -d 'sub #dir' -m sim-small -e high -r reviewer";
    assert!(world.as_agent("lead", hitches).ends_with("exit 0\n"));
    world.tmux(["resize-pane", "-t", &world.pane("lead"), "-x", "55"]);
    world.tmux(["rename-window", "-t", &world.pane("c"), "my ##S window"]);
    let format = "#{@gang_name} #{window_index} #{window_name} #{pane_left},#{pane_top} \
                  #{pane_width}x#{pane_height} #{pane_current_path}";
    let layout = || world.tmux(["list-panes", "-a", "-F", format]);
    ["lead", "a", "b", "c"].into_iter().for_each(|name| world.idle(name));
    let (before, later) = (layout(), world.mail("c", "later").args(["--at", "1h"]).run().sent().id);
    kill_server(&world);

    let restores = [world.gang(["restore"]).spawn(), world.gang(["restore"]).spawn()];
    let printed = restores.map(|restore| restore.wait().ok().stdout).concat();
    assert_eq!(printed, "lead\tdelivered\na\tdelivered\nb\tdelivered\nc\tdelivered\n");
    ["lead", "a", "b", "c"].into_iter().for_each(|name| world.idle(name));
    assert_eq!(layout(), before);
    let brief = world.as_agent("c", "cat $GANG_AGENT_DIR/prompt.md");
    assert!(brief.contains("# Role: reviewer"), "{brief}");
    world.see(&world.pane("c"), "sim-small");
    assert_eq!(world.gang(["receipt", &later]).run().ok().sent().receipt, "queued");
    assert_eq!(world.as_agent("lead", "gang drop c"), "exit 0\n");
    assert!(!world.sim_prompts().concat().contains("failed: "), "old news of the crash is dropped");
}

#[test]
fn a_harness_that_exited_is_restored_in_its_pane_and_its_hitcher_hears() {
    let world = World::with_agent(Harness::Sim);
    world.as_agent("w", "gang hitch x -c sim");
    let (pane, session) = (world.pane("x"), world.status("x")["session_id"].clone());
    world.idle("x");
    world.submit(&pane, "/exit");
    world.until("x to fail", || (world.status("x")["status"] == "failed").then_some(()));
    world.arrivals(Harness::Sim, "x failed: the harness exited with status 0");
    assert!(world.mail("x", "hello").run().exits(3).stderr.contains("gang restore x"));

    assert_eq!(world.gang(["restore", "x", "w"]).run().ok().stdout, "x\tdelivered\n");
    assert_eq!((world.pane("x"), &world.status("x")["session_id"]), (pane, &session));
    world.arrivals(Harness::Sim, "x has been restored");
}

#[test]
fn one_agent_that_cannot_be_restored_does_not_hold_up_the_rest() {
    let world = World::with_agent(Harness::Sim);
    fs::create_dir(world.path("work/gone")).unwrap();
    world.gang(["hitch", "x", "-c", "sim", "-d", "gone"]).run().ok();
    kill_server(&world);
    fs::remove_dir(world.path("work/gone")).unwrap();

    let restored = world.gang(["restore"]).run().exits(3);
    assert_eq!(restored.stdout, "w\tdelivered\n");
    assert!(restored.stderr.contains("x cannot be restored: its directory"), "{restored}");
    fs::create_dir(world.path("work/gone")).unwrap();
    assert_eq!(world.gang(["restore"]).run().ok().stdout, "x\tdelivered\n");
}

#[test]
fn a_task_that_never_arrived_and_a_queued_compaction_outlive_the_server() {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "@@gate never", "delivered");
    world.gang(["compact", "w", "--note", "the note"]).run().ok();
    let hitch = world.gang(["hitch", "x", "-c", "sim", "-t", "the task"]);
    hitch.env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "trust"]}"#).run().exits(4);
    kill_server(&world);

    world.gang(["restore"]).run().ok();
    assert_eq!(world.arrivals(Harness::Sim, "] the task [/"), 1);
    assert_eq!(world.arrivals(Harness::Sim, "] the note [/"), 1);
    world.idle("w");
    assert_eq!(world.status("w")["compaction"]["status"], "completed");
}

#[test]
fn an_agent_whose_conversation_is_gone_is_told_where_its_task_is() {
    let world = World::with_agent(Harness::Sim);
    world.tmux(["kill-pane", "-t", &world.pane("w")]);
    world.until("w to fail", || (world.status("w")["status"] == "failed").then_some(()));
    for transcript in std::fs::read_dir(world.path("home/.gang-sim/transcripts")).unwrap() {
        std::fs::remove_file(transcript.unwrap().path()).unwrap();
    }
    world.gang(["restore"]).run().ok();
    assert_eq!(world.arrivals(Harness::Sim, "could not be resumed, so read `gang log"), 1);
}
