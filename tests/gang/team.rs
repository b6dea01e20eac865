//! The main job: agents on different harnesses start each other and exchange mail.

use crate::support::{Harness, World, on_each};

/// The text of a stored message as its recipient's model must see it, tags and all.
fn envelopes(world: &World) -> Vec<(String, String)> {
    let render = |event: &serde_json::Value| {
        let text = |pointer| event.pointer(pointer).and_then(|value| value.as_str());
        let label = format!("{}#{}", text("/envelope/from/name")?, text("/envelope/token")?);
        let purpose = text("/envelope/purpose").map(|p| format!(" {p}")).unwrap_or_default();
        let body = text("/envelope/message/text")?;
        let route = format!("{} -> {}", text("/envelope/from/name")?, text("/envelope/to")?);
        Some((route, format!("[gang:{label}{purpose}] {body} [/gang:{label}]")))
    };
    world.events_of("send_queued").iter().map(|event| render(event).unwrap()).collect()
}

#[test]
fn a_claude_lead_hitches_a_sandboxed_codex_worker_that_replies() {
    let world = World::new().with(Harness::Claude).with(Harness::Codex);
    let reply = r#"@@mcp gang send_message {"to": "lead", "body": "the sum is 4"}"#;
    let task = format!("@@run gang hitch worker -c codex -r worker -t 'add 2 and 2 {reply}'");
    world.gang(["up", "--task", &task]).run().ok();

    world.model().wait_for("] the sum is 4 [/gang:worker#");
    world.model().wait_for_result(r#""receipt":"delivered""#);
    world.idle("worker");
    world.idle("lead");

    let envelopes = envelopes(&world);
    let routes: Vec<_> = envelopes.iter().map(|(route, _)| route).collect();
    assert_eq!(routes, ["hitch -> lead", "lead -> worker", "worker -> lead"]);
    for (route, envelope) in &envelopes {
        assert_eq!(world.model().count(envelope), 1, "{route}");
    }
    assert_eq!(world.events_of("delivery_succeeded").len(), 3);
    assert_eq!(world.status("worker")["hitched_by"], world.status("lead")["hitch_id"]);
    world.gang(["log", "--verify"]).run().ok();
}

#[test]
fn codex_keeps_its_sandbox_and_a_blocked_gang_names_the_way_round() {
    let world = World::with_agent(Harness::Codex);
    let gang = world.path("bin/gang");
    world.send("w", &format!("@@run {} roster", gang.display()), "delivered");
    let result = world.model().wait_for_result("your sandbox blocks this command");
    assert!(result.contains("send_message") && result.contains("GANG_CODEX_PERMISSION_PROFILE"));
}

#[test]
fn starting_an_agent_through_mcp_stays_behind_the_approval_of_codex() {
    let world = World::with_agent(Harness::Codex);
    world.send("w", r#"@@mcp gang hitch {"name": "helper", "collar": "sim"}"#, "delivered");
    world.becomes("w", "blocked");
    world.gang(["status", "helper"]).run().exits(3);

    world.keys(&world.pane("w"), ["Enter"]);
    world.model().wait_for_result(r#""name":"helper""#);
    assert_eq!(world.status("helper")["hitched_by"], world.status("w")["hitch_id"]);
}

on_each!(an_agent_gets_its_instructions_and_then_takes_mail, [Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.write("config/DOCTRINE.md", "\u{feff}Never push on a Friday.\r\n");
    let hitch = ["hitch", "w", "-c", harness.collar(), "-r", "reviewer", "-t", "review it"];
    assert_eq!(world.gang(hitch).run().ok().stdout, "w\tdelivered\n");
    let request = world.model().wait_for(" assignment] review it [/gang:hitch#").json.to_string();
    for part in ["# Working in a gang team", "Never push on a Friday.", "# Role: reviewer"] {
        assert_eq!(request.matches(part).count(), 1, "{part}");
    }

    world.idle("w");
    world.send("w", "second", "delivered");
    assert_eq!(world.arrivals(harness, "] second [/gang:self-declared:op#"), 1);
});

on_each!(a_conversation_can_be_resumed_by_a_new_agent, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let session = world.status("w")["session_id"].as_str().unwrap().to_owned();
    world.gang(["drop", "w"]).run().ok();

    world.gang(["hitch", "again", "-c", harness.collar(), "--resume", &session]).run().ok();
    assert_eq!(world.status("again")["session_id"], session);

    let unknown = "00000000-0000-4000-8000-000000000000";
    let lost = world.gang(["hitch", "lost", "-c", harness.collar(), "--resume", unknown]).run();
    assert!(lost.exits(4).stderr.contains("exited with status 1"));
});

#[test]
fn a_harness_has_as_long_to_list_its_models_as_it_has_to_start() {
    let world = World::new();
    let slow = world.script("bin/slow", "#!/bin/sh\nsleep 20\n");
    world.overlay(Harness::Sim, &format!(r#"launch: {{command: {slow:?}, ready_within: "1s"}}"#));
    world.gang(["models", "-c", "sim"]).run().fails(1, "for its models: timed out");
}

on_each!(models_lists_the_native_catalog_and_guards_the_effort, [Sim, Claude, Codex], |harness| {
    let world = World::new().with(harness);
    let models = world.gang(["models", "-c", harness.collar()]).run().ok().stdout;
    let listed = models.lines().find(|line| line.contains("high")).expect(&models);
    let model = listed.split(' ').next().unwrap();

    let hitch =
        |effort| world.gang(["hitch", "w", "-c", harness.collar(), "-m", model, "-e", effort]);
    assert!(hitch("heroic").run().exits(3).stderr.contains("high"));
    hitch("high").run().ok();
    if harness != Harness::Sim {
        assert!(world.model().wait_for("startup]").json.to_string().contains(r#""effort":"high""#));
    }
});
