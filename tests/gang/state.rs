//! gang's picture of an agent stays true when hooks are missing, late or somebody else's.

use serde_json::json;

use crate::support::{Harness, World, on_each};

/// Starts a turn that lasts until the returned call is made.
fn hold_turn<'a>(world: &'a World, harness: Harness, name: &'a str) -> impl FnOnce() + 'a {
    let file = world.path("tmp").join(name);
    let gate = if harness == Harness::Sim { file.display().to_string() } else { name.to_owned() };
    world.mail("w", &format!("@@quiet @@gate {gate}")).run().ok();
    move || match harness {
        Harness::Sim => std::fs::write(file, "").unwrap(),
        _ => world.model().open(name),
    }
}

on_each!(a_turn_is_busy_until_escape_ends_it, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let _never = hold_turn(&world, harness, "turn");
    world.arrivals(harness, "@@gate");
    // Longer than the grace that a screen gets to show a new turn.
    let waited = world.gang(["wait", "w", "--timeout", "1500ms"]).run().exits(5);
    assert!(waited.stderr.contains("still busy"), "{waited}");

    world.keys(&world.pane("w"), ["Escape"]);
    world.gang(["wait", "w", "--timeout", "20s"]).run().ok();
    world.delivered(&world.mail("w", "afterwards").run().ok().sent().id);
    assert_eq!(world.arrivals(harness, "] afterwards [/"), 1);
});

on_each!(mail_in_mid_turn_runs_next_and_keeps_the_agent_busy, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let finish_first = hold_turn(&world, harness, "first");
    world.arrivals(harness, "first [/");
    let finish_second = hold_turn(&world, harness, "second");
    let receipt =
        if harness == Harness::Codex { "delivery_accepted" } else { "delivery_succeeded" };
    assert_eq!(world.events().iter().rfind(|e| e["type"] == receipt).unwrap()["id"], {
        world.events_of("send_queued")[2]["envelope"]["id"].clone()
    });

    finish_first();
    world.arrivals(harness, "second [/");
    world.gang(["wait", "w", "--timeout", "1500ms"]).run().exits(5);
    finish_second();
    world.idle("w");
    assert_eq!(world.events_of("delivery_succeeded").len(), 3);
});

on_each!(mail_pulled_from_the_native_queue_is_reported_to_its_sender, [Sim, Claude], |harness| {
    let world = World::with_agent(harness);
    world.hitch("sender", Harness::Sim);
    let _never = hold_turn(&world, harness, "turn");
    world.arrivals(harness, "@@gate");
    assert!(world.as_agent("sender", "gang send w parked").contains("\tdelivered"));
    let pane = world.pane("w");
    world.see(&pane, "to edit");
    world.keys(&pane, ["Up"]);

    assert_eq!(world.arrivals(Harness::Sim, "to w is unverified: a person pulled it"), 1);
    assert!(world.gang(["capture", "--composer", "w"]).run().ok().stdout.contains("parked"));
});

#[test]
fn a_late_stop_does_not_end_a_newer_turn() {
    let world = World::with_agent(Harness::Sim);
    let session = world.status("w")["session_id"].clone();
    let hook = |event, turn| {
        let payload = json!({"hook_event_name": event, "session_id": session, "prompt_id": turn});
        format!("echo '{payload}' | gang hook\n")
    };
    let script =
        [hook("UserPromptSubmit", "old"), hook("UserPromptSubmit", "new"), hook("Stop", "old")];
    let why = world.as_agent("w", &(script.concat() + "gang status --why"));
    assert!(why.starts_with("w\tactive\tbusy\n") && why.contains("turn open: since"), "{why}");
}

#[test]
fn a_subagent_and_a_nested_harness_leave_the_session_bound() {
    let world = World::with_agent(Harness::Claude);
    let session = world.status("w")["session_id"].clone();
    let hook = json!([{"hooks": [{"type": "command", "command": "gang hook"}]}]);
    let hooks =
        json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "PostToolUse": hook}});
    world.write("work/hooks.json", hooks.to_string());
    world.send("w", "@@run claude -p --settings hooks.json nested </dev/null", "delivered");
    world.model().wait_for_result("ok");
    world.idle("w");
    let payload = json!({"hook_event_name": "Stop", "session_id": session, "agent_id": "a1"});
    world.send("w", &format!("@@run echo '{payload}' | gang hook; echo sub$?"), "delivered");
    world.model().wait_for_result("sub0");
    world.idle("w");

    let hooks = world.events_of("native_hook");
    let foreign = hooks.iter().filter(|hook| hook["status"] == "foreign-session");
    let foreign: Vec<_> = foreign.map(|hook| &hook["native_event"]).collect();
    assert_eq!(foreign, ["SessionStart", "UserPromptSubmit", "Stop"]);
    assert_eq!(world.status("w")["session_id"], session);
    assert_eq!(world.events_of("session_bound").len(), 1);
}

#[test]
fn a_conversation_is_followed_only_where_its_transcript_says_that_it_moved() {
    let world = World::with_agent(Harness::Sim);
    let old = world.status("w")["session_id"].as_str().unwrap().to_owned();
    let transcript = |id: &str| world.path(format!("home/.gang-sim/transcripts/{id}.jsonl"));
    let submit = |id| {
        let (event, path) = ("UserPromptSubmit", transcript(id));
        let payload = json!({"hook_event_name": event, "session_id": id, "transcript_path": path});
        format!("echo '{payload}' | timeout 9 gang hook; gang status --json\n")
    };
    let record = |from, to| {
        let record = json!({"type": "continued-in", "continuedInSessionId": to});
        format!("echo '{record}' >>{}\n", transcript(from).display())
    };

    world.as_agent("w", &submit("stranger"));
    world.idle("w");
    let status = world.status("w");
    assert_eq!(status["session_id"], old);
    let kept = std::fs::read_to_string(status["foreign_submit"].as_str().unwrap()).unwrap();
    assert!(kept.contains(r#""session_id":"stranger""#), "{kept}");

    world.as_agent(
        "w",
        &[record(&old, "between"), record("between", "new"), submit("new")].concat(),
    );
    let bound = world.until("the move", || world.events_of("session_bound").get(1).cloned());
    assert_eq!(bound["binding"]["session_id"], "new");
}

on_each!(a_clear_typed_by_a_person_is_followed, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let (pane, before) = (world.pane("w"), world.status("w")["session_id"].clone());
    world.submit(&pane, "/clear");
    world.until("a clean screen", || (!world.screen(&pane).contains("startup]")).then_some(()));
    world.delivered(&world.mail("w", "in the new one").run().ok().sent().id);
    assert_eq!(world.events_of("session_bound")[1]["binding"]["previous_session_id"], before);
});

on_each!(a_failed_turn_is_reported_until_the_next_prompt, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    world.send("w", "@@fail 400", "delivered");
    world.until("the failure to be reported", || {
        world.becomes("w", "unknown")["evidence"].to_string().find("native turn failed: ")
    });
    world.gang(["wait", "w"]).run().exits(4);
    world.send("w", "carry on", "delivered");
    world.idle("w");
});

#[test]
fn a_prompt_that_the_harness_alters_is_unverified_and_never_typed_again() {
    let mut world = World::new();
    // Its transcript would vouch for the text.
    world.write("collars/sim.cue", "collar: primitives: transcript: null");
    world.set_env("GANG_COLLARS", world.path("collars"));
    world.hitch("w", Harness::Sim);
    world.send("w", "@@fault garble", "delivered");
    world.idle("w");
    let sent = world.mail("w", "altered").run().exits(5).sent();
    assert_eq!(sent.receipt, "unverified");
    world.gang(["tick"]).run().ok();
    assert_eq!(world.arrivals(Harness::Sim, "altered"), 1);
}

#[test]
fn a_startup_left_in_the_composer_is_recovered_without_retyping() {
    let mut world = World::new();
    world.set_env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "lose-enter=4"]}"#);
    let hitch = world.gang(["hitch", "w", "-c", "sim", "-t", "the task"]).run().exits(5);
    assert!(hitch.stderr.contains("gang hitch w --recover"), "{hitch}");
    world.mail("w", "too early").run().exits(3);

    for _repeat in 0..2 {
        assert_eq!(world.gang(["hitch", "w", "--recover"]).run().ok().stdout, "w\tdelivered\n");
    }
    world.idle("w");
    assert_eq!(world.arrivals(Harness::Sim, "the task"), 1);
}

#[test]
fn a_boot_that_ran_out_of_time_is_recovered_once_the_harness_is_up() {
    let mut world = World::new();
    world.set_env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "blank"]}"#);
    let hitch = world.gang(["hitch", "w", "-c", "sim", "-t", "the task"]).run().exits(4);
    assert!(hitch.stderr.contains("not ready in time"), "{hitch}");
    world.gang(["hitch", "w", "--recover"]).run().exits(4);

    let pane = world.pane("w");
    world.submit(&pane, "@@fault blank=0");
    world.see(&pane, "❯");
    assert_eq!(world.gang(["hitch", "w", "--recover"]).run().ok().stdout, "w\tdelivered\n");
    assert_eq!(world.arrivals(Harness::Sim, "the task"), 1);
}

#[test]
fn a_paste_as_long_as_the_running_prompt_is_still_a_persons_draft() {
    let world = World::with_agent(Harness::Sim);
    let (pane, finish) = (world.pane("w"), world.path("work/finish"));
    let id = world.send("w", &format!("@@gate {}\nsecond line", finish.display()), "delivered");
    world.arrivals(Harness::Sim, "second line");
    world.type_text(&pane, &format!("\x1b[200~{0}\n{0}\x1b[201~", "mine".repeat(5000)));
    world.see(&pane, "+1 lines]");
    // It looks at the pane throughout, for longer than returned text is left there.
    world.gang(["wait", "w", "--timeout", "6s"]).run().exits(5);
    std::fs::write(finish, "").unwrap();
    world.idle("w");

    world.send("w", "behind the draft", "queued");
    assert!(world.gang(["capture", "--composer", "w"]).run().ok().stdout.contains("+1 lines]"));
    assert_eq!(world.gang(["receipt", &id]).run().sent().receipt, "delivered");
}
