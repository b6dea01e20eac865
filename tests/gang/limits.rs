//! Provider limits and their bands, turns that a provider fails, and agents that seem stuck.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Harness, TIMEOUT, World, on_each};

/// Has a scripted agent report this use of a five-hour window that is half gone.
fn spend(world: &World, name: &str, percent: f64) {
    world.mail(name, &format!("@@limits {percent} 9000")).run().ok();
    let used = || world.status(name)["pace"][0]["used_percent"].clone();
    world.until("the reading", || (used() == percent).then_some(()));
}

fn table(output: &str) -> Vec<Vec<&str>> {
    output.lines().skip(1).map(|row| row.split_whitespace().collect()).collect()
}

#[test]
fn an_agents_limits_are_shown_with_their_pace() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["limits", "w"]).run().fails(5, "has reported no limits");
    spend(&world, "w", 20.0);
    let shown = world.gang(["limits", "w"]).run().ok().stdout;
    assert_eq!(
        table(&shown)[0][..8],
        ["w", "five_hour", "20%", "50%", "-30", "after", "the", "reset"]
    );
    world.gang(["limits", "-c", "sim"]).run().fails(5, "no way to ask");
    world.gang(["limits"]).run().fails(5, "cannot find `codex`");
}

#[test]
fn codex_is_asked_for_its_limits_with_no_agent_and_no_turn() {
    let world = World::new().with(Harness::Codex);
    world.gang(["limits", "-c", "codex"]).run().fails(5, "authentication required");

    let claims = json!({"https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}});
    let made_up = format!("e30.{}.e30", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens = json!({
        "id_token": made_up, "access_token": made_up, "refresh_token": "none", "account_id": "a",
    });
    let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": Utc::now()});
    world.write("home/.codex/auth.json", login.to_string());
    let config = fs::read_to_string(world.path("home/.codex/config.toml")).unwrap();
    let url = world.model().url();
    world.write("home/.codex/config.toml", format!("chatgpt_base_url = \"{url}\"\n{config}"));

    let shown = world.gang(["limits"]).run().ok();
    assert_eq!(table(&shown.stdout)[0][..5], ["codex", "codex/primary", "42%", "20%", "+22"]);
    assert!(shown.stderr.starts_with("claude: cannot find"), "{shown}");
    assert!(world.model().requests().is_empty() && !world.path("home/.codex/sessions").exists());
}

#[test]
fn claude_code_is_asked_for_its_limits_and_a_stale_answer_never_refuses_a_hitch() {
    let world = World::new().with(Harness::Claude);
    world.gang(["limits", "-c", "claude"]).run().fails(5, "no usage figures");

    let reset = Utc::now() + TimeDelta::days(4);
    let scope = json!({"model": {"display_name": "Opus"}});
    let utilization = json!({
        "five_hour": null,
        "seven_day": {"utilization": 53, "resets_at": reset},
        "limits": [
            {"kind": "weekly_all", "percent": 53, "resets_at": reset},
            {"kind": "weekly_scoped", "percent": 91, "resets_at": reset, "scope": scope},
        ],
    });
    let path = world.path("home/.claude.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let fetched = (Utc::now() - TimeDelta::hours(2)).timestamp_millis();
    config["cachedUsageUtilization"] = json!({"fetchedAtMs": fetched, "utilization": utilization});
    fs::write(path, config.to_string()).unwrap();

    let shown = world.gang(["limits", "-c", "claude"]).run().ok().stdout;
    let rows = table(&shown);
    assert_eq!(rows[0][..5], ["claude", "seven_day", "53%", "43%", "+10"]);
    assert_eq!((rows.len(), rows[1][1], &rows[1][7][..2]), (2, "seven_day/Opus", "2h"));
    assert!(world.model().requests().is_empty());

    world.overlay(Harness::Claude, r#"hitch_guard: {models: ["opus"], weekly: 0.9, refuse: true}"#);
    let hitched = world.gang(["hitch", "w", "-m", "opus"]).run().ok();
    assert!(hitched.stderr.contains("seven_day/Opus was 91% used"), "{hitched}");
}

#[test]
fn a_guard_warns_of_a_costly_model_or_refuses_it() {
    let world = World::with_lead();
    let guard = |refuse| {
        let fields = format!(r#"models: ["sim-large"], five_hour: 0.55, refuse: {refuse}"#);
        world.overlay(Harness::Sim, &format!("hitch_guard: {{{fields}}}"));
    };
    let hitch = |name, model| world.gang(["hitch", name, "-m", model]).run();
    guard(true);
    assert!(hitch("a", "sim-large").ok().stderr.contains("usage was not checked"));
    spend(&world, "lead", 55.0);
    hitch("b", "sim-large").fails(3, "five_hour was 55% used");
    assert_eq!(hitch("b", "sim-small").ok().stderr, "");
    guard(false);
    assert!(hitch("c", "sim-large").ok().stderr.contains("sim-large is costly"));
}

#[test]
fn the_lead_hears_of_each_usage_band_once_per_window() {
    let world = World::new();
    let bands = r#"usage_bands: five_hour: [
        {name: "a", ahead: 0.1}, {name: "b", ahead: 0.15},
        {name: "c", ahead: 0.2, note: "Slow down, or {{snooze_command}}."},
        {name: "d", ahead: 0.4, message: "{{band}} {{threshold_percent}} {{pace_points}}"},
    ]"#;
    world.overlay(Harness::Sim, bands);
    world.hitch("w", Harness::Sim);
    spend(&world, "w", 75.0);
    world.gang(["up", "-c", "sim"]).run().ok();
    spend(&world, "lead", 76.0);
    spend(&world, "w", 95.0);
    world.gang(["tick"]).run().ok();

    world.arrivals(Harness::Sim, "] d 40 +45 [");
    let notices = world.notices("usage-band");
    assert_eq!(notices.iter().map(|(to, _)| to).collect::<Vec<_>>(), ["lead"; 3]);
    let measure = "The five_hour limit of sim is 75% used with 50% of its time gone (+25 points).";
    assert!(notices[0].1.starts_with(measure), "{notices:?}");
    assert!(notices[1].1.contains(" Slow down, or gang snooze --at 2"), "{notices:?}");
    assert_eq!(world.events_of("usage_band_crossed").len(), 4);
}

#[test]
fn a_usage_notice_in_doubt_is_listed_until_it_is_cleared() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.send("lead", "@@fault lose-enter=9", "delivered");
    world.idle("lead");
    spend(&world, "w", 75.0);
    let listed = || Some(world.gang(["snooze", "--status"]).run().ok().stdout);
    let row = world.until("the doubt", || listed().filter(|rows| rows.contains("uncertain")));
    let id = row.split(' ').next().unwrap();
    assert!(world.as_agent("w", &format!("gang snooze --clear {id}")).ends_with("exit 3\n"));
    world.gang(["snooze", "--clear", id]).run().ok();
    assert_eq!(listed().unwrap(), "");
}

on_each!(a_provider_short_of_capacity_is_tried_again, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let overload = match harness {
        Harness::Sim => "@@fail overloaded",
        Harness::Claude => "@@fail 529",
        _ => "@@fail 503 server_is_overloaded",
    };
    world.send("w", overload, "delivered");
    world.logged("capacity_cleared", 1);
    world.idle("w");
    assert_eq!(world.arrivals(harness, "short of capacity. Carry on"), 1);
    for kind in ["capacity_detected", "capacity_submitted"] {
        assert_eq!(world.events_of(kind).len(), 1, "{kind}");
    }
});

#[test]
fn retries_end_at_their_deadline_and_leave_the_agent_wedged() {
    let mut world = World::new();
    let script =
        world.write("script.json", r#"[{"when": "capacity#", "then": "@@fail overloaded"}]"#);
    world.set_env("GANG_LAUNCH_ARGS", json!({"sim": ["--script", script]}).to_string());
    world.set_env("GANG_CAPACITY_TIMEOUT", "3s");
    world.hitch("w", Harness::Sim);
    world.send("w", "@@fail overloaded", "delivered");
    world.gang(["wait", "w", "--timeout", TIMEOUT]).run().fails(4, "had no capacity for 3s");
    assert_eq!(world.status("w")["activity"], "wedged");
    // Waits that double from 100 ms fit no more than four tries into that time.
    assert!((1..=4).contains(&world.notices("capacity").len()));

    world.send("w", "again", "delivered");
    world.idle("w");
    assert_eq!(world.events_of("capacity_cleared").len(), 1);
}

on_each!(a_refused_turn_is_blocked_and_is_not_retried, [Sim, Codex], |harness| {
    let world = World::with_agent(harness);
    let refusal =
        if harness == Harness::Sim { "@@fail refused" } else { "@@fail 400 cyber_policy" };
    world.send("w", refusal, "delivered");
    let refused = |row: &Value| row["evidence"].to_string().contains("native turn refused: ");
    let row = world.until("the refusal", || Some(world.status("w")).filter(refused));
    assert_eq!(row["activity"], "blocked");
    world.send("w", "something else", "delivered");
    world.idle("w");
    assert_eq!(world.notices("capacity"), []);
});

#[test]
fn a_busy_screen_that_never_changes_is_wedged() {
    let world = World::new();
    world.overlay(Harness::Sim, r#"primitives: busy: params: wedge_after: "1s""#);
    world.hitch("w", Harness::Sim);
    world.send("w", "@@gate open", "delivered");
    assert_eq!(world.becomes("w", "wedged")["evidence"], "its busy screen has not changed for 1s");
    world.write("work/open", "");
    world.idle("w");
}

#[test]
fn a_background_report_qualifies_idle_and_its_hitcher_is_told_once() {
    let mut world = World::new();
    world.set_env("GANG_BACKGROUND_IDLE_NOTICE", "1s");
    world.hitch("boss", Harness::Sim);
    world.as_agent("boss", "gang hitch w -c sim");
    world.idle("w");
    world.send("w", "@@background 2", "delivered");
    world.idle("w");
    let row = world.status("w");
    assert_eq!((&row["activity"], &row["background_tasks"]), (&json!("idle"), &json!(2)));
    assert!(world.gang(["roster"]).run().ok().stdout.contains("idle (2 bg "));
    let why = world.gang(["status", "w", "--why"]).run().ok().stdout;
    assert!(why.contains("their present state is unknown"), "{why}");

    world.arrivals(Harness::Sim, "w is idle. 2 background task(s) were reported at ");
    world.idle("boss");
    world.gang(["tick"]).run().ok();
    assert_eq!(world.notices("hitch").len(), 1);
    world.send("w", "next", "delivered");
    assert_eq!(world.status("w")["background_tasks"], Value::Null);
}

#[test]
fn claude_code_reports_its_background_tasks() {
    let world = World::with_agent(Harness::Claude);
    let call = r#"@@tool Bash {"command": "sleep 600", "run_in_background": true}"#;
    world.send("w", call, "delivered");
    world.until("the report", || (world.status("w")["background_tasks"] == 1).then_some(()));
}

#[test]
fn a_hitcher_hears_once_of_each_stop_that_nothing_will_end() {
    let world = World::new();
    world.hitch("boss", Harness::Sim);
    world.as_agent("boss", "gang hitch w -c sim");
    world.idle("w");
    for (told, class) in ["server_error", "refused", "rate_limit"].into_iter().enumerate() {
        world.send("w", &format!("@@fail {class}"), "delivered");
        world.logged("alert", told + 1);
        let notice = world.until("the notice", || world.notices("hitch").get(told).cloned());
        assert!(notice.0 == "boss" && notice.1.contains(class), "{notice:?}");
    }
    world.send("w", "@@limits 100 @@fail rate_limit", "delivered");
    world.logged("snooze_scheduled", 1);
    world.gang(["tick"]).run().ok();
    world.arrivals(Harness::Sim, "w has stopped, and will not go on by itself");
    assert_eq!(world.notices("hitch").len(), 3);
}
