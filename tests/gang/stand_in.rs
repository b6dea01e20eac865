//! The rig itself, against real harnesses in raw tmux: other tests are only as true as it is.

use std::time::Duration;

use crate::support::model::Kind;
use crate::support::model::script::{Call, Failure, Script};
use crate::support::{Harness, Setup, World, on_each};

/// Starts a harness with no help from gang, and returns its pane.
fn launch(world: &World, harness: Harness) -> String {
    let command = match harness {
        Harness::Codex => "codex --no-daemon --disable instant_interrupt",
        _ => harness.collar(),
    };
    world.tmux(["new-session", "-d", "-x", "100", "-y", "30", "-P", "-F", "#{pane_id}", command])
}

fn boot(harness: Harness, setup: &[Setup]) -> (World, String) {
    let world = World::new().with_setup(harness, setup);
    let pane = launch(&world, harness);
    if harness == Harness::Codex {
        let title = || world.tmux(["display", "-p", "-t", &pane, "#{pane_title}"]);
        world.until("Codex to set its title", || title().ends_with("work").then_some(()));
    } else {
        world.see(&pane, "❯\u{a0}");
    }
    (world, pane)
}

fn await_idle(world: &World, pane: &str, showing: &str) {
    world.until(&format!("an idle pane that shows {showing:?}"), || {
        let screen = world.screen(pane);
        (screen.contains(showing) && !screen.contains("esc to interrupt")).then_some(())
    });
}

on_each!(prompts_are_counted_as_often_as_they_are_sent, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[]);
    let model = world.model();
    world.submit(&pane, "alpha bravo");
    let first = model.wait_for("alpha");
    assert_eq!(first.kind, Kind::Turn);
    assert!(first.system.to_lowercase().contains(harness.collar()), "{}", first.system);

    world.submit(&pane, "bravo charlie");
    let second = model.wait_for("charlie");
    assert!(!second.input.contains("alpha"), "{second:?}");
    assert_eq!(["alpha", "bravo", "charlie"].map(|word| model.count(word)), [1, 2, 1]);
});

on_each!(a_call_stops_at_its_envelope_and_hides_its_directives, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[]);
    // Long enough for Claude Code to wrap it as pasted content.
    let prompt = "[gang:role#1-role startup] One.\nTwo. [/gang:role#1-role]\n\n\
        [gang:lead#1 assignment] @@sleep 0.1 @@run echo \"<$((6 * 7)) @@fail 400>\" [/gang:lead#1]";
    world.submit(&pane, prompt);
    let result = world.model().wait_for_result("42");
    assert!(result.trim_end().ends_with("<42 @@fail 400>"), "{result}");
    assert_eq!(world.model().count("[gang:lead#1 assignment]"), 1);
});

on_each!(a_gate_holds_the_turn_and_mid_turn_input_counts_once, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[]);
    let model = world.model();
    world.submit(&pane, "alpha @@gate held @@run echo $((6 * 7))");
    model.wait_for("alpha");
    world.submit(&pane, "bravo");
    world.see(&pane, if harness == Harness::Codex { "↳ bravo" } else { "Queued" });
    assert_eq!(model.requests().iter().filter(|request| request.kind.is_main()).count(), 1);

    model.open("held");
    assert_eq!(model.wait_for("bravo").kind, Kind::AfterTool);
    model.wait_for_result("42");
    world.submit(&pane, "charlie");
    model.wait_for("charlie");
    assert_eq!(["alpha", "bravo"].map(|word| model.count(word)), [1, 1]);
});

on_each!(a_failed_prompt_does_not_fail_the_next, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[]);
    world.submit(&pane, "@@fail 400");
    await_idle(&world, &pane, "stand-in");
    world.submit(&pane, "@@run echo $((6 * 7))");
    world.model().wait_for_result("42");
});

on_each!(a_compaction_can_be_held, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[]);
    let model = world.model();
    world.submit(&pane, "@@run echo once >> tally");
    model.wait_until("the tool's result", |request| request.kind == Kind::AfterTool);
    await_idle(&world, &pane, " ok");

    model.script_compaction("@@gate held");
    world.submit(&pane, "/compact");
    model.wait_until("a compaction", |request| request.kind == Kind::Compaction);
    world.see(&pane, "Compacting");
    world.submit(&pane, "@@run echo tally: $(cat tally).");
    world.see(&pane, "cat tally");
    assert_eq!(model.count("cat tally"), 0);

    model.open("held");
    model.wait_for_result("tally: once.");
});

on_each!(a_command_can_be_made_to_ask_permission, [Claude, Codex], |harness| {
    let (world, pane) = boot(harness, &[Setup::AskPermission]);
    world.submit(&pane, "@@escalate echo $((6 * 7))");
    world.see(&pane, "1. Yes");
    // Claude Code ignores keys for a moment after it opens a dialog.
    world.until("the dialog to close", || {
        world.keys(&pane, ["Enter"]);
        (!world.screen(&pane).contains("1. Yes")).then_some(())
    });
    world.model().wait_for_result("42");
});

on_each!(a_folder_can_be_left_untrusted, [Claude, Codex], |harness| {
    let world = World::new().with_setup(harness, &[Setup::Untrusted]);
    world.see(&launch(&world, harness), "Trust this folder?");
});

#[test]
fn the_codex_sandbox_works_and_keeps_the_state_root_out_of_reach() {
    let (world, pane) = boot(Harness::Codex, &[]);
    world.submit(&pane, "@@run touch inside; mkdir $GANG_STATE_ROOT; echo end");
    let result = world.model().wait_for_result("end");
    assert!(world.path("work/inside").exists(), "{result}");
    assert!(!world.path("state").exists(), "{result}");
}

#[test]
fn directives_are_read_once_per_prompt() {
    let script = Script::parse([
        "[gang:a#1] @@mcp gang send {\"body\": \"@@sleep 9 [/gang:b#2]\"} [/gang:a#1] @@tokens 7\n\
         @@run second @@gate nested",
        "@@fail 429 usage_limit_reached 5 @@sleep 0.5 @@escalate ls",
    ]);
    let input = r#"{"body": "@@sleep 9 [/gang:b#2]"}"#.into();
    let kind = Some("usage_limit_reached".into());
    let expected = Script {
        sleep: Duration::from_millis(500),
        calls: vec![
            Call::Mcp { server: "gang".into(), tool: "send".into(), input },
            Call::Shell { command: "ls".into(), escalate: true },
        ],
        failure: Some(Failure { status: 429, kind, resets_in: 5 }),
        tokens: Some(7),
        ..Script::default()
    };
    assert_eq!(script, expected);
}

#[test]
fn a_snapshot_hides_what_differs_between_runs() {
    let script = "cat; echo $HOME >&2; exit 3";
    let stdin = "msg-0123456789abcdef0123456789abcdef #0123456789abcdef 2030-01-02T03:04:05.678Z\n";
    let output = World::new().command("sh").args(["-c", script]).stdin(stdin).run();
    insta::assert_snapshot!(output, @r"
    exit 3
    --- stdout
    msg-[ID] #[TOKEN] [TIME]
    --- stderr
    [ROOT]/home
    ");
}

#[test]
fn a_world_takes_its_processes_and_files_with_it() {
    let world = World::new();
    let home = world.path("home");
    let straggler = world.command("sh").args(["-c", "echo up; exec sleep 600"]).spawn();
    assert_eq!(straggler.line(), "up");
    drop(world);
    straggler.wait().exits(128 + 9);
    assert!(!home.exists());
}
