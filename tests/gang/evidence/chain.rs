//! A chain passes while it is whole, and not once any edge of it is broken.

use std::fs;

use serde_json::{Value, json};

use super::case::{Case, MANIFEST, OTHER_ID, SECRET, evidence, record, verdict};
use crate::support::{Harness, World, on_each};

const FAIL: &str = "fail";
const INCOMPLETE: &str = "incomplete";

on_each!(a_real_commit_verifies_here_and_in_a_copied_bundle, [Claude, Codex], |harness| {
    let (world, case) = Case::committed_by(harness);
    let view = case.is(&world, "ci", "pass", "");
    assert_eq!(view["commit"], case.get("code")["commit"]);
    assert_eq!(view["coverage"]["session_code"], "native_tool_result_commit");
    assert_eq!(view["coverage"]["required_checks"], "explicit_manifest_policy");
    let model = world.model().wait_for("git -C repo commit").json["model"].clone();
    assert_eq!(view["coverage"]["observed_model"], model);
    let checks = json!([
        {"record": "test", "kind": "test", "status": "pass", "argv": ["sh", "check.sh"],
            "cwd": "repo", "exit_code": 0},
        {"record": "ci", "kind": "ci", "status": "pass", "run_id": 7, "attempt": 2, "job": "unit"},
    ]);
    assert_eq!(view["checks"], checks);
    let end = view["native"]["result_end_byte"].as_u64().unwrap() as usize;
    let line = case.files["transcript"][..end].lines().last().unwrap();
    let located = ["tool_call", "result_record"].map(|key| view["native"][key].as_str().unwrap());
    assert!(located.iter().all(|id| line.contains(id)), "{view}");

    evidence(&world, "collect", &[MANIFEST, "bundle"]).ok();
    let restore = "mkdir -m 700 ../tmp/kept && cp -a bundle/. ../tmp/kept/ && rm -rf bundle proof";
    world.command("sh").args(["-c", restore]).run().ok();
    let restored = verdict(&world, "ci", "../tmp/kept/manifest.json", "pass", "");
    for key in ["coverage", "checks", "native"] {
        assert_eq!(restored[key], view[key]);
    }
});

/// A copy whose transcript has had `edit` applied to its records.
fn edited(case: &Case, edit: impl FnOnce(&mut Vec<Value>)) -> Case {
    let lines = case.files["transcript"].lines();
    let mut records = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    edit(&mut records);
    let mut case = case.clone();
    case.file("transcript", records.iter().map(|record| format!("{record}\n")).collect::<String>());
    case
}

fn last<'a>(records: &'a mut [Value], pointer: &str, value: &str) -> &'a mut Value {
    let is_it = |record: &&mut Value| record.pointer(pointer).is_some_and(|found| found == value);
    records.iter_mut().rfind(is_it).expect(value)
}

on_each!(a_turn_must_finish_and_its_tool_must_name_the_commit, [Claude, Codex], |harness| {
    let (world, case) = Case::committed_by(harness);
    let text = |id: &str, key: &str| case.get(id)[key].as_str().unwrap();
    let (transcript, commit) = (&case.files["transcript"], text("code", "commit"));
    let reading = |transcript: &str| {
        let mut case = case.clone();
        case.file("transcript", transcript);
        case
    };
    let by_tree = reading(&transcript.replace(commit, text("code", "tree")));
    let view = by_tree.is(&world, "ci", "pass", "");
    assert_eq!(view["coverage"]["session_code"], "native_tool_result_tree");
    reading(&format!("\u{feff}{}\r\n", transcript.replace('\n', "\r\n")))
        .is(&world, "ci", "pass", "");

    let first_turn = transcript.lines().find_map(|line| {
        let record: Value = serde_json::from_str(line).unwrap();
        record.get("promptId").or(record.pointer("/payload/turn_id")).cloned()
    });
    let mut breaks = vec![
        (case.with("run/turn", "other"), INCOMPLETE, "not in the transcript"),
        (case.with("run/turn", first_turn), INCOMPLETE, "no result of native_call"),
        (case.with("run/session", "other"), FAIL, "another session"),
        (case.with("run/harness", "other"), INCOMPLETE, "cannot read this harness"),
        (case.with("code/native_call", "other"), INCOMPLETE, "no result of native_call"),
        (reading(&transcript.replace(commit, OTHER_ID)), INCOMPLETE, "no result"),
        (reading(&transcript.replace(commit, &format!("{commit}0"))), INCOMPLETE, "no result"),
        (reading(&format!("{transcript}{{\"type\":")), INCOMPLETE, "cut short"),
        (reading(&format!("{SECRET}\n{transcript}")), INCOMPLETE, "no record"),
    ];
    breaks.extend(match harness {
        Harness::Codex => codex_breaks(&case),
        _ => claude_breaks(&world, &case),
    });
    for (broken, status, why) in breaks {
        broken.is(&world, "ci", status, why);
    }
});

type Breaks = Vec<(Case, &'static str, &'static str)>;

fn codex_breaks(case: &Case) -> Breaks {
    let set = |kind, key: &str, value: Value| {
        edited(case, |records| last(records, "/payload/type", kind)["payload"][key] = value)
    };
    let late = edited(case, |records| {
        let output = last(records, "/payload/type", "function_call_output");
        let output = std::mem::replace(output, json!({}));
        records.push(output);
    });
    vec![
        (set("task_complete", "type", "other".into()), INCOMPLETE, "finishing"),
        (set("task_complete", "turn_id", "other".into()), INCOMPLETE, "finishing"),
        (set("task_complete", "type", "turn_aborted".into()), FAIL, "aborted"),
        (set("task_complete", "error", json!({"message": SECRET})), FAIL, "failed"),
        (set("function_call_output", "type", "message".into()), INCOMPLETE, "no result"),
        (late, INCOMPLETE, "no result"),
        (edited(case, |records| drop(records.remove(0))), INCOMPLETE, "names no session"),
    ]
}

fn claude_breaks(world: &World, case: &Case) -> Breaks {
    const BLOCK: &str = "/message/content/0/type";
    // A prompt is `typed` or `queued`, as it happens to arrive; its origin is the same.
    let (prompt, answer) = (("/origin/kind", "human"), ("/message/stop_reason", "end_turn"));
    let (call, result) = ((BLOCK, "tool_use"), (BLOCK, "tool_result"));
    let set = |(pointer, found), at: &str, value: Value| {
        edited(case, |records| {
            let (parent, key) = at.rsplit_once('/').unwrap();
            last(records, pointer, found).pointer_mut(parent).unwrap()[key] = value;
        })
    };
    let repeated = |changes: Value| {
        edited(case, |records| {
            let mut copy = last(records, answer.0, answer.1).as_object().unwrap().clone();
            copy.extend(changes.as_object().unwrap().clone());
            records.push(copy.into());
        })
    };
    repeated(json!({})).is(world, "ci", "pass", "");
    let queued_early = edited(case, |records| {
        let mut next = last(records, prompt.0, prompt.1).clone();
        (next["uuid"], next["promptId"]) = ("next".into(), "next".into());
        next["timestamp"] = "2999-01-01T00:00:00Z".into();
        let end = records.iter().rposition(|record| record["subtype"] == "turn_duration");
        records.insert(end.unwrap(), next);
    });
    queued_early.is(world, "ci", "pass", "");

    let continued = repeated(json!({"uuid": "later", "timestamp": "2999-01-01T00:00:00Z"}));
    vec![
        (set(("/subtype", "turn_duration"), "/subtype", "other".into()), INCOMPLETE, "finishing"),
        (set(answer, answer.0, "max_tokens".into()), INCOMPLETE, "finishing"),
        (continued, INCOMPLETE, "finishing"),
        (repeated(json!({"requestId": "other"})), FAIL, "same UUID"),
        (set(prompt, "/isCompactSummary", true.into()), INCOMPLETE, "not in the transcript"),
        (set(call, "/message/content/0/id", "other".into()), INCOMPLETE, "no result"),
        (set(result, "/message/content/0/is_error", true.into()), INCOMPLETE, "no result"),
        (set(result, "/isSidechain", true.into()), INCOMPLETE, "no result"),
        (set(result, "/promptId", "other".into()), INCOMPLETE, "finishing"),
        (set(result, "/sessionId", "other".into()), FAIL, "another session"),
        (set(result, "/timestamp", Value::Null), INCOMPLETE, "no time"),
    ]
}

#[test]
fn no_broken_edge_passes() {
    let (world, case) = Case::committed_by(Harness::Sim);
    let (null, none) = (Value::Null, json!([]));
    let elsewhere = "https://github.com/acme/fork/actions/runs/7/job/1";
    for (place, value, status, why) in [
        ("top/version", json!(2), FAIL, "version"),
        ("top/scope/assignment", json!("other"), FAIL, "another assignment"),
        ("top/target_code", null.clone(), INCOMPLETE, "no target_code"),
        ("top/target_code", json!("run"), FAIL, "wrong kind"),
        ("top/required_checks/tests/0", json!(["sh"]), INCOMPLETE, "a test in required_checks"),
        ("top/required_checks/jobs/0", json!("optional"), INCOMPLETE, "a job in required_checks"),
        ("code/tree", json!(OTHER_ID), FAIL, "names another tree"),
        ("code/commit", json!(OTHER_ID), FAIL, "does not hash"),
        ("code/commit", json!(SECRET), FAIL, "40 lowercase hex"),
        ("code/tests", none.clone(), INCOMPLETE, "no test"),
        ("code/reviews", none.clone(), INCOMPLETE, "no review"),
        ("code/ci", none.clone(), INCOMPLETE, "no CI run"),
        ("code/tests", json!(["test", "lost"]), INCOMPLETE, "lost: the record is missing"),
        ("test/run", json!("other"), FAIL, "another run"),
        ("test.json/run", json!("other"), FAIL, "another run"),
        ("test.json/id", json!("other"), FAIL, "another test"),
        ("test.json/input_tree", json!(OTHER_ID), FAIL, "another tree"),
        ("test.json/exit_code", json!(1), FAIL, "status 0"),
        ("test.json/exit_code", json!(SECRET), FAIL, "wrong kind"),
        ("test.json/exit_code", null.clone(), INCOMPLETE, "unknown"),
        ("test.json/outcome", json!("timed_out"), FAIL, "status 0"),
        ("test.json/argv", none.clone(), INCOMPLETE, "no argv"),
        ("test.json/output_artifact", null.clone(), INCOMPLETE, "not retained"),
        ("test.json/version", json!(2), FAIL, "version"),
        ("test.json/s3cret", json!(1), FAIL, "unknown field"),
        ("review.json/reviewer", json!(" wren \u{200b} WORKER"), FAIL, "is the implementer"),
        ("review.json/reviewer", json!(" "), INCOMPLETE, "no name"),
        ("review.json/id", json!("other"), FAIL, "another review"),
        ("review.json/commit", json!(OTHER_ID), FAIL, "another commit"),
        ("review.json/repository", json!("acme/fork"), FAIL, "another repository"),
        ("review.json/verdict", json!("changes_requested"), FAIL, "does not approve"),
        ("review.json/unresolved", json!([SECRET]), FAIL, "unresolved"),
        ("review.json/unresolved", null.clone(), INCOMPLETE, "does not list"),
        ("review.json/report_artifact", null.clone(), INCOMPLETE, "not retained"),
        ("ci/attempt", json!(1), FAIL, "another attempt"),
        ("ci/run_id", json!(8), FAIL, "another run"),
        ("ci/required_jobs", none, INCOMPLETE, "requires no job"),
        ("jobs/jobs/0/name", json!("other"), INCOMPLETE, "job is missing"),
        ("jobs/jobs/1/name", json!("unit"), FAIL, "several jobs"),
        ("jobs/total_count", json!(3), INCOMPLETE, "one page of several"),
        ("jobs/jobs/0/head_sha", json!(OTHER_ID), FAIL, "another commit"),
        ("jobs/jobs/0/html_url", json!(elsewhere), FAIL, "URL"),
        ("jobs/jobs/0/conclusion", json!("skipped"), FAIL, "did not succeed"),
        ("jobs/jobs/0/status", json!("in_progress"), INCOMPLETE, "not concluded"),
    ] {
        case.with(place, value).is(&world, "ci", status, why);
    }
    let both = case.with("code/tests", json!([])).with("ci/attempt", 1);
    assert_eq!(both.is(&world, "ci", FAIL, "attempt")["issues"][0]["status"], INCOMPLETE);
    assert_eq!(evidence(&world, "show", &[MANIFEST]).ok().json()["status"], FAIL);
    case.is(&world, "retention", "not_exercised", "no such stage");
}

#[test]
fn every_artifact_must_be_there_to_the_byte() {
    let (world, case) = Case::committed_by(Harness::Sim);
    for (id, text) in &case.files {
        let withheld = case.declaring(id, "status", "withheld").declaring(id, "path", SECRET);
        withheld.is(&world, "deployment", INCOMPLETE, &format!("{id}: the artifact is withheld"));

        case.write(&world);
        let path = world.write(format!("work/proof/files/{id}"), format!("#{}", &text[1..]));
        verdict(&world, "deployment", MANIFEST, FAIL, &format!("{id}: the artifact does not have"));
        fs::remove_file(path).unwrap();
        verdict(&world, "deployment", MANIFEST, INCOMPLETE, &format!("{id}: the artifact's file"));
    }
}

#[test]
fn a_deployment_is_of_the_verified_commit_and_was_accepted() {
    let (world, case) = Case::committed_by(Harness::Sim);
    let view = case.is(&world, "deployment", "pass", "");
    assert_eq!(view["coverage"]["deployment"], "matching_retained_readback");
    assert_eq!(case.is(&world, "ci", "pass", "")["coverage"]["deployment"], "not_exercised");

    let digest = "0".repeat(64);
    for (place, value, status, why) in [
        ("top/target_deployment", Value::Null, INCOMPLETE, "no target_deployment"),
        ("ci/attempt", json!(1), FAIL, "another attempt"),
        ("deploy/code", json!("other"), FAIL, "other code"),
        ("host/id", json!("other"), FAIL, "another deployment"),
        ("host/assignment", json!("other"), FAIL, "another assignment"),
        ("host/repository", json!("acme/fork"), FAIL, "another repository"),
        ("host/installed/sha256", json!(digest), FAIL, "installed build"),
        ("host/acceptance/build/commit", json!(OTHER_ID), FAIL, "accepted build"),
        ("host/acceptance/status", json!("fail"), FAIL, "acceptance failed"),
        ("host/acceptance/exit_code", json!(1), FAIL, "acceptance failed"),
        ("host/acceptance/status", json!("unknown"), INCOMPLETE, "unknown"),
        ("host/acceptance/exit_code", Value::Null, INCOMPLETE, "unknown"),
        ("host/review_artifact", Value::Null, INCOMPLETE, "not retained"),
    ] {
        let view = case.with(place, value).is(&world, "deployment", status, why);
        assert_eq!(view["coverage"]["deployment"], "not_exercised");
    }
    let builds = ["candidate", "installed", "acceptance/build"].map(|b| format!("host/{b}/commit"));
    let stale = builds.iter().fold(case, |case, place| case.with(place, OTHER_ID));
    let view = stale.is(&world, "deployment", FAIL, "candidate is of another commit");
    assert_eq!(view["deployment"]["installed"]["commit"], OTHER_ID);
}

#[test]
fn a_manifest_is_strict_and_is_never_quoted() {
    let world = World::new();
    let verify = |records: Value| {
        let mut manifest = Case::empty().manifest();
        manifest["records"] = records;
        world.write(format!("work/{MANIFEST}"), format!("\u{feff}{manifest:#}\r\n"));
        let output = evidence(&world, "verify", &[MANIFEST]);
        assert!(!format!("{output:?}").contains(SECRET), "{output:?}");
        output
    };
    let review = |id, artifact| record(id, "review", json!({"result_artifact": artifact}));
    let mut mislabelled = review("r", "a");
    mislabelled["kind"] = "test".into();
    for (records, code, why) in [
        (json!([review("r", "a"), review("r", "a")]), 5, "no target_code"),
        (json!([review("r", "a"), review("r", "b")]), 3, "different records have the ID r"),
        (json!([review("../s3cret", "a")]), 3, "an ID starts with"),
        (json!([mislabelled]), 3, "one payload"),
        (json!([record("r", "review", json!({}))]), 1, "missing field `result_artifact`"),
        (json!([record("r", "review", json!({SECRET: 1}))]), 1, "an unknown field at line"),
        (json!([record("r", SECRET, json!({}))]), 1, "wrong kind"),
        (json!(SECRET), 1, "wrong kind"),
    ] {
        let stderr = verify(records).exits(code).stderr;
        assert!(stderr.contains(why), "{stderr}");
    }
}
