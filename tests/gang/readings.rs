//! Context readings, from a status line and from a session log, and the bands on them.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Harness, World, on_each};

fn context(world: &World) -> Value {
    world.gang(["context", "w", "--json"]).run().json()
}

/// Has `w` run a turn that uses about so many tokens, and waits for the reading.
fn fill(world: &World, tokens: u64) -> Value {
    world.mail("w", &format!("@@tokens {tokens}")).run().ok();
    // The stand-in's reply is one token more.
    let is_it = |context: &Value| context["used"].as_u64().is_some_and(|n| n.abs_diff(tokens) < 2);
    let seen = world.until("the reading", || Some(context(world)).filter(is_it));
    world.idle("w");
    seen
}

fn readings(world: &World, kind: &str) -> Vec<Value> {
    let observations = world.events_of("observation");
    let all = observations.iter().flat_map(|event| event["readings"].as_array().unwrap());
    all.filter(|reading| reading["kind"] == kind).cloned().collect()
}

fn crossings(world: &World) -> Vec<Value> {
    world.events_of("context_band_crossed").iter().map(|event| event["status"].clone()).collect()
}

on_each!(a_band_notice_fires_once_per_crossing, [Sim, Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.gang(["hitch", "w", "-c", harness.collar(), "--context-bands", "10,90"]).run().ok();
    world.idle("w");
    let notices = || world.arrivals(harness, "; band early). At the next good stopping point");

    let seen = fill(&world, 60_000);
    assert_eq!((&seen["status"], &seen["band"]), (&json!("observed"), &json!("early")));
    assert_eq!(notices(), 1);
    fill(&world, 61_000);
    fill(&world, 60_500);
    assert_eq!((crossings(&world).len(), notices()), (1, 1));

    assert_eq!(fill(&world, 2000)["band"], Value::Null);
    fill(&world, 62_000);
    world.until("the second notice", || (notices() == 2).then_some(()));
    assert_eq!(crossings(&world), ["early", "early"]);

    let row = world.status("w");
    assert!(row["observed_model"].is_string() && row["context"]["percent"].as_f64() > Some(10.0));
    let usage = readings(&world, "token-usage").pop().unwrap();
    let (source, semantics) = match harness {
        Harness::Codex => ("session-log", "session-cumulative"),
        _ => ("status-line", "last-request"),
    };
    assert_eq!([&usage["source"], &usage["usage"]["semantics"]], [source, semantics]);
    assert_eq!(usage["session_id"], row["session_id"]);
});

on_each!(compaction_and_clear_forget_the_old_reading, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let pane = world.pane("w");
    fill(&world, 50_000);
    world.submit(&pane, "/compact");
    world.until("a smaller context", || {
        (context(&world)["used"].as_u64() < Some(40_000)).then_some(())
    });
    world.idle("w");
    fill(&world, 3000);
    if harness == Harness::Codex {
        for kind in ["compaction-checkpoint", "compaction-finished"] {
            assert!(readings(&world, kind)[0]["source_offset"].is_u64(), "{kind}");
        }
    } else {
        world.submit(&pane, "/clear");
        world.until("no reading", || (context(&world)["status"] == "unknown").then_some(()));
        let unknown = world.gang(["context", "w", "--json"]).run().exits(5).json();
        assert!(unknown["reason"].is_string() && unknown["used"].is_null());
    }
});

#[test]
fn a_collar_chooses_bands_by_model_and_words_their_notices() {
    let world = World::new();
    let message = "{{agent_name}} {{band}} {{threshold_percent}} {{used_percent}} {{model}} \
                   {{used_tokens}}/{{limit_tokens}} {{compact_command}}";
    let bands =
        format!(r#"context_bands: "*-small": [{{name: "only", at: 0.07, message: "{message}"}}]"#);
    world.overlay(Harness::Sim, &bands);
    let hitch = |args: &[&str]| world.gang(["hitch", "w", "-c", "sim"]).args(args).run();
    hitch(&["--context-bands", "10,20"]).fails(3, "an early and a late band");
    for bad in ["20,10", "10", "0,5", "10,101", "a,b", "nan,nan"] {
        hitch(&["--context-bands", bad]).fails(2, "two rising percentages");
    }
    hitch(&["-m", "sim-small"]).ok();
    fill(&world, 14_000);
    let said = "w only 7 7 sim-small 14000/200000 gang compact --note 'Resume from FILE'";
    assert_eq!(world.arrivals(Harness::Sim, said), 1);
    let line = world.gang(["context", "w"]).run().ok().stdout;
    assert_eq!(line, "w\t7% (14k/200k)\tonly\tsim-small\n");
}

#[test]
fn a_jump_past_both_bands_is_one_order_to_compact() {
    let world = World::with_agent(Harness::Sim);
    fill(&world, 190_000);
    assert_eq!(world.arrivals(Harness::Sim, "band late). Compact now"), 1);
    assert_eq!(fill(&world, 130_000)["band"], "early");
    assert_eq!(crossings(&world), ["late"]);
}

#[test]
fn a_band_notice_that_still_waits_at_a_compaction_is_cancelled() {
    let world = World::with_agent(Harness::Sim);
    let pane = world.pane("w");
    world.send("w", "@@gate open @@tokens 190000", "delivered");
    world.type_text(&pane, "/compact");
    world.see(&pane, "/compact");
    world.write("work/open", "");
    world.until("the notice", || world.notices("context-band").pop());
    world.becomes("w", "idle");
    // Its hook must be heard before the emptied composer is seen.
    let lock = fs::File::open(world.agent_dir("w").join("lock")).unwrap();
    lock.lock().unwrap();
    world.keys(&pane, ["Enter"]);
    world.see(&pane, "Compacted");
    drop(lock);
    world.logged("send_cancelled", 1);
    world.idle("w");
    assert!(!world.sim_prompts().concat().contains("Compact now"));
}

#[test]
fn a_mistake_in_a_collars_bands_is_found_before_any_agent_starts() {
    let world = World::new();
    for (fields, cause) in [
        (r#"context_bands: "*": [{name: "a", at: 60}]"#, "fraction from 0 to 1"),
        (r#"context_bands: "*": [{name: "a", at: 0.6}, {name: "b", at: 0.5}]"#, "must rise"),
        (r#"context_bands: "*": [{name: "a", at: 1, message: "{{used}}"}]"#, "{{used}}"),
        (r#"usage_bands: weekly: [{name: "a", ahead: 0, note: "{{model}}"}]"#, "{{model}}"),
        (r#"usage_bands: daily: []"#, "five_hour"),
        (r#"hitch_guard: models: ["m"]"#, "needs a five_hour or a weekly"),
    ] {
        world.overlay(Harness::Sim, fields);
        let refused = world.gang(["hitch", "w", "-c", "sim"]).run();
        assert!(refused.code != 0 && refused.stderr.contains(cause), "{refused}");
        assert!(refused.stderr.contains("sim.cue:"), "{refused}");
    }
}

#[test]
fn the_widget_follows_an_agent_and_leaves_the_status_line_as_it_was() {
    let world = World::with_agent(Harness::Sim);
    world.tmux(["set", "-g", "status-right", "mine #[bold];x"]);
    let shown = || world.show(&world.pane("w"), "#{T:status-right}");
    let options = || world.tmux(["show-options", "-t", "gangline"]);
    let before = options();
    world.gang(["context", "--widget", "x"]).run().fails(3, "did you mean `w`");
    world.gang(["context", "--widget", "w"]).run().ok();
    fill(&world, 50_000);
    world.until("the widget", || (shown() == "w 25% (50k/200k) mine #[bold];x").then_some(()));
    world.gang(["context", "--clear"]).run().ok();
    assert_eq!(options(), before);
}

#[test]
fn a_status_line_is_logged_on_change_and_needs_no_lock_of_the_agents() {
    let world = World::with_agent(Harness::Sim);
    let (session, lock) = (&world.status("w")["session_id"], world.agent_dir("w").join("lock"));
    for used in [7, 8] {
        let window = json!({"context_window_size": 100, "current_usage": {"input_tokens": used}});
        let payload = json!({"session_id": session, "context_window": window});
        world.write(format!("work/{used}.json"), payload.to_string());
    }
    let each = "for n in 7 7 8 8 7; do gang statusline <$n.json; done";
    let shown = world.as_agent("w", &format!("flock {} sh -c '{each}'", lock.display()));
    assert!(shown.ends_with("context 8% (8/100)\ncontext 7% (7/100)\nexit 0\n"), "{shown}");
    let mut logged = readings(&world, "context");
    logged.retain(|reading| reading["limit"] == 100);
    assert_eq!(logged.iter().map(|reading| &reading["used"]).collect::<Vec<_>>(), [7, 8, 7]);

    let log = world.team_file("log.jsonl");
    let again = "gang statusline <7.json";
    world.as_agent("w", &format!("{again}; : >{}; {again}", log.display()));
    assert!(readings(&world, "context").iter().any(|reading| reading["used"] == 7));
}

#[test]
fn the_users_own_status_line_survives_in_claude_code() {
    let world = World::new().with(Harness::Claude);
    let line = |command: &str| json!({"type": "command", "command": command});
    let path = world.path("home/.claude/settings.json");
    let mut settings: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    settings["statusLine"] = line("echo mine: $(gang statusline)");
    fs::write(path, settings.to_string()).unwrap();
    let pane = world.hitch("w", Harness::Claude);
    fill(&world, 50_000);
    world.see(&pane, "mine: claude-");
    world.see(&pane, "(50k/");

    let project = json!({"statusLine": line("echo the project has its own")});
    world.write("work/.claude/settings.json", project.to_string());
    fill(&world, 51_000);
    world.see(&pane, "the project has its own");
}

#[test]
fn install_fills_an_absent_status_line_and_changes_nothing_else() {
    let world = World::new();
    let install = || world.gang(["statusline", "--install"]);
    let path = world.path("home/.claude/settings.json");
    assert_eq!(install().run().ok().stdout, format!("installed in {}\n", path.display()));
    let settings: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let command = settings["statusLine"]["command"].as_str().unwrap();
    let payload = r#"{"model": {"id": "m"}, "rate_limits": {"five_hour": {"used_percentage": 4.6, "resets_at": 9}}}"#;
    let shown = world.command("sh").args(["-c", command]).stdin(payload).run().ok().stdout;
    assert_eq!(shown, "m · context unknown · five_hour 5%\n");
    assert!(install().run().ok().stdout.starts_with("kept"));

    let theirs = "\r\n\t\"z\": 1.50,\r\n\t\"a\": {}\r\n}\r\n";
    let real = world.write("dotfiles/claude.json", format!("\u{feff}{{{theirs}"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, world.path("work/settings.json")).unwrap();
    let elsewhere = || install().env("CLAUDE_CONFIG_DIR", world.path("work")).run();
    elsewhere().ok();
    let text = fs::read_to_string(&real).unwrap();
    assert!(text.ends_with(theirs), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["statusLine"], settings["statusLine"]);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    fs::write(&real, "{oops").unwrap();
    elsewhere().fails(1, "is not a JSON object");
    assert_eq!(fs::read_to_string(&real).unwrap(), "{oops");
}

fn rollout(world: &World) -> PathBuf {
    let record = fs::read(world.agent_dir("w").join("agent.json")).unwrap();
    let record: Value = serde_json::from_slice(&record).unwrap();
    record["record"]["session"]["transcript"].as_str().unwrap().into()
}

#[test]
fn a_session_log_that_is_rewritten_or_outruns_the_reader_leaves_a_gap() {
    let world = World::with_agent(Harness::Codex);
    fill(&world, 54_320);
    assert!(readings(&world, "context").iter().all(|reading| reading["source_offset"].is_null()));
    let path = rollout(&world);
    let at = fs::read_to_string(&path).unwrap().rfind(r#""total_tokens":54321},"last_usage_in"#);
    let file = fs::File::options().write(true).open(&path).unwrap();
    file.write_all_at(br#""total_tokens":1"#, at.unwrap() as u64).unwrap();
    world.until("the mismatch", || (context(&world)["status"] == "unknown").then_some(()));
    world.gang(["context", "w"]).run().fails(5, "rewritten");

    let info = json!({
        "total_token_usage": {"input_tokens": -1, "output_tokens": 2},
        "last_token_usage": {"total_tokens": 77},
        "model_context_window": 1000,
    });
    let record = json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}});
    let padding = "x".repeat(9 << 20) + "\n";
    let mut file = fs::File::options().append(true).open(&path).unwrap();
    let resumed = file.metadata().unwrap().len() + padding.len() as u64;
    let lock = fs::File::open(world.agent_dir("w").join("lock")).unwrap();
    lock.lock().unwrap();
    writeln!(file, "{padding}{record}").unwrap();
    drop(lock);
    world.until("the next reading", || (context(&world)["used"] == 77).then_some(()));

    let gaps = readings(&world, "observation-gap");
    let reasons: Vec<_> = gaps.iter().map(|gap| &gap["reason"]).collect();
    assert_eq!(reasons, ["source-context-mismatch", "source-window-skipped"]);
    assert_eq!((&gaps[1]["source_offset"], &gaps[1]["at"]), (&json!(resumed), &Value::Null));
    assert_eq!(readings(&world, "token-usage").pop().unwrap()["status"], "unknown");
}
