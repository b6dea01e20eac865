//! Alerts: on the operator's terminal and through GANG_NOTIFY, once for each cause.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Harness, Setup, World, on_each};

fn notifying(world: World) -> World {
    world.write("config/config", "GANG_NOTIFY=cat >>~/alerts; echo \"$GANG_ALERT\" >>~/lines\n");
    world
}

/// Waits until the user's command has had this many alerts, and insists that no more are raised by
/// further looks at the team.
#[track_caller]
fn alerts(world: &World, count: usize) -> Vec<Value> {
    let read = |file| fs::read_to_string(world.path("home").join(file)).unwrap_or_default();
    world.until("the alert", || (read("lines").lines().count() >= count).then_some(()));
    for _ in 0..3 {
        world.gang(["tick"]).run().ok();
    }
    assert_eq!(world.events_of("alert").len(), count);
    read("alerts").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

on_each!(a_dialog_rings_once, [Sim, Claude, Codex], |harness| {
    let world = notifying(World::new().with_setup(harness, &[Setup::AskPermission]));
    world.hitch("w", harness);
    let client = world.attached();
    let ask = match harness {
        Harness::Sim => "@@ask touch made",
        Harness::Codex => "@@escalate touch made",
        _ => "@@run touch made",
    };
    world.send("w", ask, "delivered");
    let written =
        world.written(&client, "gangline: w needs you: a dialog waits in `gang attach w`");
    let alert = &alerts(&world, 1)[0];
    let fields = ["type", "team", "name", "status"].map(|field| alert[field].as_str().unwrap());
    assert_eq!(fields, ["alert", "gangline", "w", "blocked"]);
    assert!(written.contains('\x07'));
});

#[test]
fn a_clock_that_is_set_back_does_not_put_off_an_alert() {
    let world = notifying(World::with_agent(Harness::Sim));
    world.send("w", "@@ask true", "delivered");
    alerts(&world, 1);
    let dir = world.agent_dir("w");
    world.edit_record(&dir.join("agent.json"), &dir.join("lock"), |agent| {
        agent["live"]["spell"] = json!({"trouble": "blocked", "since": "2999-01-01T00:00:00Z"});
    });
    assert_eq!(alerts(&world, 2)[1]["status"], "blocked");
}

#[test]
fn each_new_cause_rings_again() {
    let world = notifying(World::with_agent(Harness::Sim));
    let steps = [
        ("@@ask true", "blocked"),
        ("@@ask true", "blocked"),
        ("@@fail authentication_failed", "errored"),
        ("@@limits 100 @@fail rate_limit", "capped"),
        ("@@exit 9", "failed"),
    ];
    for (count, (prompt, status)) in (1..).zip(steps) {
        world.send("w", prompt, "delivered");
        assert_eq!(alerts(&world, count)[count - 1]["status"], status);
        if status == "blocked" {
            world.keys(&world.pane("w"), ["Enter"]);
            world.idle("w");
        }
    }
}

#[test]
fn an_idle_team_with_undelivered_mail_rings_once() {
    let world = notifying(World::with_agent(Harness::Sim));
    let pane = world.pane("w");
    world.type_text(&pane, "a forgotten draft");
    world.see(&pane, "a forgotten draft");
    world.send("w", "one", "queued");
    world.send("w", "two", "queued");
    let alert = &alerts(&world, 1)[0];
    assert_eq!(alert["status"], "stalled");
    assert_eq!(alert["reason"], "a person has a draft in the composer");
}

#[test]
fn a_panes_last_words_stay_text_in_tmux_and_in_the_shell() {
    const WORDS: &str = "#(touch a) #[bold] #{pid} %H $(touch b)";
    let world = notifying(World::with_agent(Harness::Sim));
    let client = world.attached();
    world.tmux(["resize-window", "-t", &client, "-x", "400"]);
    world.send("w", &format!("@@say one\n@@say two\n@@say {WORDS}\n@@exit 1"), "delivered");
    world.written(&client, "gangline: w has failed");
    world.see(&client, &format!("| {WORDS}"));
    assert!(alerts(&world, 1)[0]["reason"].as_str().unwrap().contains(WORDS));
    assert!(fs::read_to_string(world.path("home/lines")).unwrap().contains(WORDS));
}

#[test]
fn a_command_that_hangs_holds_nothing_up_and_its_failure_is_logged() {
    let world = World::with_agent(Harness::Sim);
    let script = "touch ~/begun; until [ -e ~/go ]; do sleep 0.1; done; echo no route >&2; exit 6";
    world.write("config/config", format!("GANG_NOTIFY={script}"));
    world.send("w", "@@ask true", "delivered");
    world.until("the command", || world.path("home/begun").exists().then_some(()));
    world.keys(&world.pane("w"), ["Enter"]);
    world.idle("w");
    world.send("w", "still served", "delivered");
    assert_eq!(world.events_of("alert_failed").len(), 0);
    world.write("home/go", "");
    let failed = world.until("its failure", || world.events_of("alert_failed").pop());
    assert_eq!(failed["reason"], "GANG_NOTIFY failed (exit status: 6): no route");
}
