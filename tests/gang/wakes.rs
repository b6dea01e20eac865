//! Timed work: wakes that an agent asks for, wakes after a provider's cap, and the curfew.

use chrono::Utc;
use serde_json::Value;

use crate::support::{Harness, World, on_each, timestamp};

fn life(world: &World, name: &str) -> Vec<String> {
    let stage = |event: &Value| Some(event["type"].as_str()?.strip_prefix("snooze_")?.to_owned());
    world.events().iter().filter(|event| event["name"] == name).filter_map(stage).collect()
}

fn listed(world: &World) -> String {
    world.gang(["snooze", "--status"]).run().ok().stdout
}

/// An event is logged just before the state that it describes is stored.
fn shows(world: &World, text: &str) {
    world.until(&format!("{text:?} among the wakes"), || listed(world).find(text));
}

fn make_overdue(world: &World) {
    let (agenda, lock) = (world.team_file("agenda.json"), world.team_file("agenda.lock"));
    world.edit_record(&agenda, &lock, |it| it["wakes"][0]["due"] = "2020-01-01T00:00:00Z".into());
}

fn with_worker() -> World {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world
}

on_each!(
    a_capped_agent_is_woken_at_the_reset_with_nobody_present,
    [Sim, Claude, Codex],
    |harness| {
        let world = World::new().with(harness);
        let mut hitch = world.gang(["hitch", "w", "-c", harness.collar()]);
        if harness == Harness::Claude {
            // It reports limits only to a subscriber.
            hitch = hitch.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
        }
        hitch.run().ok();
        world.idle("w");
        let cap = match harness {
            Harness::Sim => "@@limits 100 8 @@fail rate_limit",
            _ => "@@limits 100 @@fail 429 usage_limit_reached 8",
        };
        world.send("w", cap, "delivered");

        // From here on, no gang command is run: the test only reads the log and the model's requests.
        world.logged("snooze_completed", 1);
        assert_eq!(world.arrivals(harness, "The provider's cap that stopped w was to lift at"), 1);
        assert_eq!(life(&world, "w"), ["scheduled", "completed"]);
        let reset = timestamp(&world.events_of("snooze_scheduled")[0]["deadline"]);
        let sent = world.events_of("send_queued");
        let [.., refused, wake] = &sent[..] else { panic!("{sent:?}") };
        assert!(
            (reset - timestamp(&refused["at"])).num_seconds() >= 7
                && timestamp(&wake["at"]) >= reset
        );
    }
);

#[test]
fn a_cap_that_no_reading_explains_sets_no_wake_and_a_later_success_cancels_one() {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "@@limits 50 @@fail rate_limit", "delivered");
    world.until("the reading", || world.status("w")["pace"].as_array().map(drop));
    world.becomes("w", "unknown");
    assert_eq!(listed(&world), "");

    world.send("w", "@@limits 100 @@fail rate_limit", "delivered");
    shows(&world, "after a provider's cap");
    world.send("w", "there is credit now", "delivered");
    world.until("no wake", || listed(&world).is_empty().then_some(()));
    assert_eq!(life(&world, "w"), ["scheduled", "cleared"]);
}

#[test]
fn a_wake_that_meets_a_cap_is_rearmed_and_one_that_fails_is_kept() {
    let mut world = World::new();
    let rules = r#"[{"when": "note: capped", "then": "@@limits 100 @@fail rate_limit"},
                    {"when": "note: broken", "then": "@@fail 400"}]"#;
    let script = world.write("script.json", rules);
    world.set_env("GANG_LAUNCH_ARGS", serde_json::json!({"sim": ["--script", script]}).to_string());
    world.hitch("w", Harness::Sim);

    world.as_agent("w", "gang snooze --at 1s --note broken");
    shows(&world, "(API Error: 400) broken");

    world.as_agent("w", "gang snooze --at 1s --note capped");
    let rearmed = world.logged("snooze_rearmed", 1).remove(0);
    assert!((timestamp(&rearmed["deadline"]) - Utc::now()).num_minutes() > 50);
    shows(&world, rearmed["id"].as_str().unwrap());
    let stages = ["scheduled", "failed", "cleared", "scheduled", "cap_rejected", "rearmed"];
    assert_eq!(life(&world, "w"), stages);
}

#[test]
fn an_agent_sets_replaces_and_clears_its_own_wake() {
    let world = with_worker();
    world.gang(["snooze", "--at", "1h"]).run().fails(3, "only an active agent");
    assert!(world.as_agent("w", "gang snooze").ends_with("give one with --at\nexit 5\n"));
    assert!(world.as_agent("w", "gang snooze --at 2001-01-01T00:00:00Z").ends_with("exit 2\n"));

    world.send("w", "@@limits 10 7200", "delivered");
    let reset =
        world.until("the reading", || world.status("w")["pace"][0].get("reset_at").cloned());
    let set = world.as_agent("w", "gang snooze --note 'see plan.md'");
    let (id, due) = set.lines().next().unwrap().split_once('\t').unwrap();
    assert_eq!(due, reset);
    let seen = world.as_agent("lead", "gang snooze --status");
    assert_eq!(seen, format!("{id}  w  scheduled  {due}  see plan.md\nexit 0\n"));
    world.gang(["snooze", "--clear", id]).run().fails(3, "ask w to");

    world.as_agent("lead", "gang snooze --at 3h");
    world.as_agent("w", "gang snooze --at 1h");
    assert_eq!(world.as_agent("w", "gang snooze --status").lines().count(), 2);
    assert_eq!(world.as_agent("w", "gang snooze --clear"), "cleared 1\nexit 0\n");
    assert_eq!(life(&world, "w"), ["scheduled", "cleared", "scheduled", "cleared"]);
    assert_eq!(listed(&world).lines().count(), 1);
}

#[test]
fn a_wake_outlives_its_agent_and_the_tmux_server() {
    let world = with_worker();
    world.as_agent("w", "gang snooze --at 1h --note 'see plan.md'");
    world.gang(["drop", "w"]).run().ok();
    world.stop_tmux();
    world.gang(["drop", "lead"]).run().ok();
    make_overdue(&world);

    world.gang(["up"]).run().ok();
    world.logged("snooze_completed", 1);
    let said = "which w set for 2020-01-01T00:00:00Z. w is gone, so its work is yours to place. \
                The note: see plan.md";
    assert_eq!(world.arrivals(Harness::Sim, said), 1);
    assert_eq!(life(&world, "w"), ["scheduled", "completed"]);
}

#[test]
fn a_restored_agent_gets_the_wake_that_came_due_while_it_was_down() {
    let world = with_worker();
    world.as_agent("w", "gang snooze --at 1h --note 'see plan.md'");
    world.stop_tmux();
    make_overdue(&world);
    world.gang(["tick"]).run().ok();
    world.gang(["restore"]).run().ok();
    world.logged("snooze_completed", 1);
    assert_eq!(world.notices("snooze").iter().map(|(to, _)| to).collect::<Vec<_>>(), ["w"]);
}

#[test]
fn a_resumed_conversations_old_cap_is_not_the_new_agents() {
    let world = World::with_agent(Harness::Codex);
    world.send("w", "@@limits 100 @@fail 429 usage_limit_reached", "delivered");
    shows(&world, "after a provider's cap");
    let session = world.status("w")["session_id"].as_str().unwrap().to_owned();
    world.gang(["drop", "w"]).run().ok();
    world.gang(["hitch", "again", "-c", "codex", "--resume", &session]).run().ok();
    world.idle("again");
    world.gang(["context", "again"]).run().ok();
    assert!(life(&world, "again").is_empty());
}

#[test]
fn a_queued_wake_passes_to_the_lead_at_a_drop_and_can_be_withdrawn() {
    let world = with_worker();
    world.as_agent("w", "gang snooze --at 1h");
    world.idle("w");
    for pane in [world.pane("lead"), world.pane("w")] {
        world.type_text(&pane, "a draft");
        world.see(&pane, "a draft");
    }
    make_overdue(&world);
    world.gang(["tick"]).run().ok();
    world.gang(["drop", "w"]).run().ok();
    world.until("the lead's copy", || (world.notices("snooze").len() == 2).then_some(()));

    let id = world.events_of("snooze_rearmed")[0]["id"].as_str().unwrap().to_owned();
    world.gang(["snooze", "--clear", &id]).run().ok();
    assert_eq!(world.gang(["queue"]).run().ok().stdout, "");
    assert_eq!(life(&world, "w"), ["scheduled", "rearmed", "cleared"]);
}

#[test]
fn a_sandboxed_codex_reads_its_gauges_and_snoozes_without_approval() {
    let world = World::with_agent(Harness::Codex);
    let call = |call: &str, result: &str| {
        world.send("w", &format!("@@limits 12 @@mcp gang {call}"), "delivered");
        world.model().wait_for_result(result);
        world.idle("w");
    };
    call("context {}", r#""source":"session-log""#);
    call("limits {}", r#""window":"five_hour""#);
    call(r#"snooze {"at": "1s", "note": "see plan.md"}"#, r#""due_at""#);
    world.logged("snooze_completed", 1);
    assert_eq!(world.arrivals(Harness::Codex, "The note: see plan.md"), 1);
}

#[test]
fn a_curfew_tells_each_agent_once_and_stops_none() {
    let world = with_worker();
    let curfew = |args: &[&str]| world.gang(["curfew"]).args(args).run();
    assert_eq!(curfew(&[]).ok().stdout, "none\n");
    curfew(&["soon"]).fails(2, "or `clear`");
    assert!(world.as_agent("w", "gang curfew 1h").ends_with("exit 3\n"));
    assert!(world.as_agent("lead", "gang curfew 1h").ends_with("exit 0\n"));
    world.gang(["tick"]).run().ok();
    assert_eq!(world.notices("curfew"), []);

    let deadline = curfew(&["1s"]).ok().stdout;
    world.arrivals(Harness::Sim, &format!("The curfew of team gangline was {}", deadline.trim()));
    world.hitch("late", Harness::Sim);
    for _ in 0..2 {
        world.gang(["tick"]).run().ok();
    }
    let told: Vec<_> = world.notices("curfew").into_iter().map(|(to, _)| to).collect();
    assert_eq!(told, ["lead", "w", "late"]);
    assert_eq!(curfew(&[]).ok().stdout, deadline);
    assert_eq!(curfew(&["clear"]).ok().stdout, "none\n");
    assert_eq!(world.events_of("curfew_cleared")[0]["actor"]["kind"], "operator_shell");
}

#[test]
fn a_damaged_agenda_is_reported_and_mail_goes_on() {
    let world = World::with_agent(Harness::Sim);
    std::fs::write(world.team_file("agenda.json"), "{").unwrap();
    world.gang(["curfew"]).run().fails(1, "remove the file");
    world.send("w", "@@limits 100 @@fail rate_limit", "delivered");
    world.logged("tick_failed", 1);
    world.send("w", "next", "delivered");
    world.idle("w");
}
