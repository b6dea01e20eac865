//! `gang doctor`: each problem has its fix, and only one that stops a team fails it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Harness, Setup, World};

/// Insists on the exit status, and on a finding that has this health and holds each of the texts.
#[track_caller]
fn finds(world: &World, status: i32, health: &str, texts: &[&str]) {
    let report = world.gang(["doctor", "--json"]).run().exits(status).json();
    let findings = report["findings"].as_array().unwrap();
    for finding in findings {
        let is_problem = finding["health"] == "warning" || finding["health"] == "broken";
        assert_eq!(finding["fix"].is_string(), is_problem, "{finding}");
    }
    let holds = |finding: &serde_json::Value| {
        finding["health"] == health && texts.iter().all(|text| finding.to_string().contains(text))
    };
    assert!(findings.iter().any(holds), "{report:#}");
}

fn scripted() -> World {
    let mut world = World::new();
    world.set_env("GANG_COLLAR", "sim");
    world
}

#[test]
fn a_machine_with_no_harness_is_broken_and_nothing_is_made() {
    let world = World::new();
    finds(&world, 1, "broken", &["default harness", "install it"]);
    let output = world.gang(["doctor"]).run().exits(1).says("one problem stops a team");
    assert!(output.stdout.starts_with("ok       tmux ") && output.stdout.contains(" fix: "));
    assert!(!world.path("state").exists());
}

#[test]
fn claude_has_its_version_and_its_hooks_checked() {
    let world = World::new().with(Harness::Claude);
    finds(&world, 0, "ok", &["(Claude Code)"]);
    world.write("home/.claude/settings.json", "\u{feff}{\"disableAllHooks\": true}\r\n");
    finds(&world, 1, "broken", &["switched off", "remove disableAllHooks"]);
}

#[test]
fn codex_is_asked_whether_it_trusts_the_hooks() {
    let world = World::new().with_setup(Harness::Codex, &[Setup::HookReview]);
    finds(&world, 0, "warning", &["default harness", "GANG_COLLAR=codex"]);
    finds(&world, 0, "warning", &["does not trust gang's hooks yet", "gang hitch NAME -c codex"]);
    world.gang(["hitch", "w", "-c", "codex"]).run().exits(4);
    finds(&world, 0, "warning", &["w is blocked", "gang attach w"]);
    crate::dialogs::trust_hooks(&world, &world.pane("w"));
    world.idle("w");
    finds(&world, 0, "ok", &["it trusts gang's hooks"]);
    finds(&world, 0, "ok", &["watchdog", "runs "]);
}

#[test]
fn a_skipped_review_of_hooks_is_named_wherever_a_person_looks_next() {
    let world = World::new().with_setup(Harness::Codex, &[Setup::HookReview]);
    world.write("config/config", "GANG_NOTIFY=echo \"$GANG_ALERT\" >>~/heard");
    let hears = |text: &str| {
        let heard = || fs::read_to_string(world.path("home/heard")).ok();
        world.until(text, || heard().filter(|heard| heard.contains(text)));
    };
    let advice = "if it asks about hooks, trust gang's";
    world.gang(["hitch", "w", "-c", "codex"]).run().exits(4).says(advice);
    hears(&format!("gangline: w needs you: a dialog waits; {advice}\n"));

    world.keys(&world.pane("w"), ["Escape"]);
    hears("it runs none of gang's hooks; see `gang doctor`");
    let fault = "w runs none of gang's hooks";
    finds(&world, 0, "warning", &[fault, "gang drop w", advice]);
    world.gang(["hitch", "w", "--recover"]).run().exits(5).says(fault).says(advice);

    world.gang(["drop", "w"]).run().ok();
    world.gang(["hitch", "w", "-c", "codex"]).run().exits(4);
    crate::dialogs::trust_hooks(&world, &world.pane("w"));
    world.deliver("w", "it is heard now");
}

#[test]
fn tmux_must_be_there_and_new_enough() {
    let mut world = scripted();
    world.set_env("GANG_TMUX", "old-tmux");
    finds(&world, 1, "broken", &["cannot find old-tmux", "install tmux"]);
    world.script("bin/old-tmux", "#!/bin/sh\necho tmux 3.1c\n");
    finds(&world, 1, "broken", &["3.1c is too old"]);
    world.set_env("GANG_TMUX", "tmux");
    world.set_env("GANG_TMUX_SOCKET", world.path("s".repeat(120)));
    finds(&world, 1, "broken", &["too long", "shorter path"]);
}

#[test]
fn settings_and_instructions_are_checked() {
    let mut world = scripted();
    world.write("config/config", "GANG_COLAR=sim\n");
    finds(&world, 1, "broken", &["config:1", "did you mean GANG_COLLAR?"]);
    world.write("config/config", "GANG_NOTIFY=echo 'open\n");
    finds(&world, 0, "warning", &["GANG_NOTIFY cannot run"]);
    world.set_env("GANG_SESION", "api");
    finds(&world, 0, "warning", &["GANG_SESION", "rename it GANG_SESSION"]);
    world.write("config/DOCTRINE.md", b"\xff");
    finds(&world, 1, "broken", &["DOCTRINE.md", "save it as UTF-8"]);
}

#[test]
fn permissions_and_a_missing_watchdog_are_reported() {
    let mut world = scripted();
    world.hitch("w", Harness::Sim);
    finds(&world, 0, "ok", &["state is private"]);
    for (path, fix) in [("state", "chmod 700"), ("config", "chmod o-w")] {
        fs::set_permissions(world.path(path), Permissions::from_mode(0o777)).unwrap();
        finds(&world, 0, "warning", &[fix]);
    }
    // A timer that is firing just now writes the record again.
    world.until("the watchdog to be missed", || {
        fs::remove_file(world.path("state/teams/gangline/watchdog.json")).ok();
        world.gang(["doctor"]).run().ok().stdout.find("fix: run `gang tick`")
    });
    world.set_env("GANG_STATE_ROOT", world.write("file", "").join("state"));
    finds(&world, 1, "broken", &["not a directory that you can write to"]);
}

#[test]
fn a_test_alert_reaches_the_users_command() {
    let mut world = scripted();
    let unheard = world.gang(["doctor", "--alert"]).run().ok().stdout;
    assert!(unheard.contains("the test alert reached nobody"), "{unheard}");
    world.set_env("GANG_NOTIFY", "echo \"$GANG_ALERT\" >~/heard");
    world.gang(["doctor", "--alert"]).run().ok();
    let heard = fs::read_to_string(world.path("home/heard")).unwrap();
    assert_eq!(heard, "gangline: gang is testing: alerts reach you here\n");
}
