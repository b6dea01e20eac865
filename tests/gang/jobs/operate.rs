//! Questions, constraints, waits, stalls, drains, coordinators and the log.

use std::fs;

use serde_json::json;

use super::{Job, adds, world};
use crate::support::Harness::Sim;
use crate::support::timestamp;

#[test]
fn a_question_gets_one_answer_which_is_stored_until_it_is_acknowledged() {
    let world = world();
    let job = world.dispatch(["@@run gang task ask 'Tabs or spaces?'"]);
    assert!(job.stops(4).contains("work asks: Tabs or spaces?"));
    assert!(job.work("work", "gang task ask 'And another?'").ends_with("exit 3\n"));
    assert!(
        job.work("work", &format!("gang job respond {} work Tabs", job.id)).ends_with("exit 3\n")
    );

    job.to("respond").args(["work"]).stdin("Spaces\r\n").run().ok();
    assert!(
        job.to("respond")
            .args(["work", "Tabs"])
            .run()
            .exits(3)
            .stderr
            .contains("q1 has its answer")
    );
    assert_eq!(world.arrivals(Sim, "The answer to q1:\n\nSpaces\n"), 1);
    assert!(job.work("work", "gang task show").contains("Answer, not yet acknowledged: Spaces"));
    assert!(
        job.work("work", "gang task ack q1; gang task ack q1").contains("do not act on it again")
    );
    assert_eq!(job.entries("acknowledged").len(), 1);

    job.work("work", "gang task block 'No network'");
    assert_eq!(job.task("work")["state"], "blocked");
    job.to("respond").args(["work", "@@run gang task fail 'Still none'"]).run().ok();
    assert!(job.stops(3).contains("gave up: Still none"));
    world.gang(["task", "done"]).run().exits(3);
}

#[test]
fn a_constraint_reaches_present_and_future_tasks_until_it_is_revoked() {
    let world = world();
    let job = world.dispatch(["--plan", &world.plan(json!({"a": {}, "b": {"after": ["a"]}}))]);
    job.worker("a");
    assert_eq!(job.to("steer").args(["No new crates"]).run().ok().stdout, "s1\n");
    job.to("steer").args(["Use tabs"]).run().ok();
    job.to("steer").args(["--revoke", "s2"]).run().ok();
    job.to("steer").args(["--revoke", "s2"]).run().exits(3);
    world.arrivals(Sim, "The constraint s2 is withdrawn");
    job.finish("a", "touch a");
    job.worker("b");
    assert_eq!((world.arrivals(Sim, "No new crates"), world.arrivals(Sim, "Use tabs")), (2, 1));
}

#[test]
fn a_time_a_probe_and_a_task_each_wake_a_worker() {
    let world = world();
    world.project(
        json!({"probes": {"live": "test -f live"}, "repos": {"r": {"path": world.path("work")}}}),
    );
    let other = world.dispatch(["x"]);
    let plan = world.plan(json!({"a": {}, "b": {"brief": adds("b")}, "c": {"after": ["a"]}}));
    let job = world.dispatch(["--plan", &plan, "--max-parallel", "1"]);
    for bad in ["--probe 'rm -rf x'", "--task a", "--task c", "--task j0000000/a"] {
        assert!(job.work("a", &format!("gang task wait {bad}")).ends_with("exit 3\n"), "{bad}");
    }
    // It gives up its slot to the task that it waits for.
    job.work("a", "gang task wait --task b");
    world.arrivals(Sim, &format!("the task {}/b is over", job.id));
    job.work("a", "gang task wait --until 300ms");
    world.arrivals(Sim, "Your wait for the time");

    // A probe runs in the user's checkout, where the worker cannot answer it.
    job.work("a", "touch live; gang task wait --probe live");
    world.until("a look", || {
        job.task("a")["note"].as_str().unwrap().contains("status 1").then_some(())
    });
    world.gang(["drop", &job.worker("a")]).run().ok();
    world.write("work/live", "");
    job.to("resume").args(["a"]).run().ok();
    world.arrivals(Sim, "the probe `live` is over");

    job.work("a", &format!("gang task wait --task {}/r --deadline 1s", other.id));
    assert!(job.stops(4).contains("deadline has passed"));
    job.to("respond")
        .args(["a", &format!("@@run gang task wait --task {}/r", other.id)])
        .run()
        .ok();
    job.reaches("a", "waiting");
    other.to("cancel").args(["r"]).run().ok();
    other.stops(3);
    assert!(job.stops(4).contains(&format!("`gang job resume {}` retries it", other.id)));
}

#[test]
fn a_stall_is_reported_restarted_once_and_then_escalated() {
    let world = world();
    let job = world.dispatch(["x", "--stall-after", "1s"]);
    assert!(job.stops(4).contains("is stalled"));
    assert_eq!(
        (&job.task("work")["state"], &job.task("work")["stalled"]),
        (&json!("in_progress"), &json!(true))
    );
    let first = world.status(&job.worker("work"));

    job.to("resume").run().ok();
    assert!(job.stops(4).contains("is stalled"));
    let second = world.status(&job.worker("work"));
    assert!(first["hitch_id"] != second["hitch_id"] && first["session_id"] == second["session_id"]);
    job.to("resume").run().ok();
    assert_eq!(job.task("work")["state"], "needs_input");
}

#[test]
fn a_dialog_needs_a_person_and_is_never_answered() {
    let world = world();
    let job = world.dispatch(["@@ask touch new; gang task done"]);
    assert!(job.stops(4).contains("gang attach"));
    let agent = job.task("work")["agent"].as_str().unwrap().to_owned();
    world.see(&world.pane(&agent), "esc to cancel");
    world.keys(&world.pane(&agent), ["Enter"]);
    job.reaches("work", "done");
}

#[test]
fn a_drain_refuses_new_workers_and_ends_nobody() {
    let world = world();
    let job = world.dispatch([
        "--plan",
        &world.plan(json!({"a": {}, "b": {"brief": adds("b"), "after": ["a"]}})),
    ]);
    job.worker("a");
    let drain = |args: &[&str]| world.gang(["drain"]).args(args).run();
    drain(&["--project", "nothing"]).exits(3);
    assert!(
        drain(&["--wait", "--timeout", "0"]).exits(5).stderr.contains(&format!("{}/a", job.id))
    );
    assert!(world.gang(["dispatch", "x"]).run().exits(3).stderr.contains("drain"));

    job.work("a", "gang task ask why");
    world.gang(["drop", &job.worker("a")]).run().ok();
    job.to("respond").args(["a", &adds("a")]).run().ok();
    drain(&["--wait"]).ok();
    assert_eq!(job.show()["state"], "paused");
    assert_eq!(drain(&["--status"]).ok().stdout, "draining every project\n");
    drain(&["--clear"]).ok();
    job.ready();
}

#[test]
fn a_coordinator_is_told_once_and_its_own_checks_wait_for_the_operator() {
    let world = world();
    ["boss", "heir"].iter().for_each(|name| drop(world.hitch(name, Sim)));
    let ran = world.path("ran");
    let said =
        world.as_agent("boss", &format!("gang dispatch x --check 'touch {}'", ran.display()));
    let job = Job { world: &world, id: said.lines().next().unwrap().to_owned() };
    let id = &job.id;
    job.work("work", "gang task ask 'Which port?'");
    assert_eq!(world.arrivals(Sim, "work asks: Which port?"), 1);
    assert!(
        world
            .as_agent("heir", &format!("gang job cancel {id} || gang job adopt {id}"))
            .ends_with("exit 3\n")
    );
    assert!(
        world.as_agent("boss", &format!("gang job respond {id} work 80")).ends_with("exit 0\n")
    );
    job.work("work", "touch new; gang task done");

    let concern = job.stops(4);
    let digest = concern.split("--approve ").nth(1).unwrap()[..64].to_owned();
    assert!(
        world
            .as_agent("boss", &format!("gang job resume {id} --approve {digest}"))
            .ends_with("exit 3\n")
    );
    job.to("resume").args(["--approve", "0"]).run().exits(3);
    assert!(!ran.exists());

    world.gang(["drop", "boss"]).run().ok();
    assert_eq!(world.as_agent("heir", &format!("gang job adopt {id}")), "exit 0\n");
    job.to("adopt").run().exits(3);
    job.to("resume").args(["--approve", &digest]).run().ok();
    job.ready();
    assert!(ran.exists());
    assert_eq!(world.arrivals(Sim, "the work is staged and checked"), 1);
    world.as_agent("heir", &format!("gang job adopt {id} --release"));
    job.to("adopt").run().ok();
}

#[test]
fn the_log_is_a_chain_in_time_order_that_outlasts_the_team_and_backs_the_evidence() {
    let world = world();
    let job = world.dispatch([&*adds("new"), "--check", "echo fine"]);
    job.land();
    let manifest = job.to("evidence").args([world.path("bundle")]).run().ok().stdout;
    world.gang(["down", "--yes"]).run().ok();

    let verify = world
        .gang(["evidence", "verify", "--assignment", &job.id, manifest.trim()])
        .run()
        .exits(5)
        .json();
    assert_eq!(
        (&verify["status"], &verify["checks"][0]["status"]),
        (&json!("incomplete"), &json!("pass"))
    );
    assert_eq!(verify["commit"], world.git("work", "rev-parse HEAD"));
    assert!(verify["issues"].to_string().contains("names no CI run"), "{verify}");

    let log = job.log();
    assert!(log.iter().map(|entry| timestamp(&entry["at"])).is_sorted());
    let refs: Vec<_> = log.iter().filter_map(|entry| entry["refs"].get(0)).collect();
    assert_eq!(refs.len(), 5, "the intent, three checks and a transcript");
    for file in refs {
        assert_eq!(
            file["sha256"],
            gang::model::text::sha256(fs::read(file["path"].as_str().unwrap()).unwrap())
        );
    }
    assert!(job.to("log").run().ok().stdout.contains("(claim) Add new"));
    assert_eq!(job.show()["seats"]["sim"]["turns"], 1);

    job.to("log").args(["--verify"]).run().ok();
    let path = format!("state/jobs/{}/log.jsonl", job.id);
    world.write(&path, world.read(&path).replacen("task_started", "task_resumed", 1));
    job.to("log").args(["--verify"]).run().exits(3);
}

#[test]
fn a_job_is_rated_and_saved_as_a_plan_with_no_path_of_this_machine() {
    let world = world();
    let brief = format!("See {}/README\n{}", world.path("work").display(), adds("new"));
    let job = world.dispatch([
        "Tidy up",
        "--plan",
        &world.plan(json!({"a": {"brief": brief, "owns": ["new"]}})),
    ]);
    job.ready();
    job.to("rate").args(["6"]).run().exits(2);
    job.to("rate").args(["4"]).run().ok();
    assert_eq!(job.show()["rating"], 4);

    let saved = job.to("save").args(["again"]).run().ok().stdout;
    job.to("save").args(["again"]).run().exits(3);
    assert!(world.read(saved.trim()).contains("See ./README"));
    let preview = world.gang(["goal", "--playbook", "again", "--preview"]).run().ok().stdout;
    assert!(preview.contains(r#""outcome": "Tidy up""#), "{preview}");
    world.dispatch(["--plan", saved.trim()]).ready();
}
