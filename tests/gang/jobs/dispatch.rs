//! From an objective or a plan to workers.

use serde_json::{Value, json};

use super::{Job, adds, world};

#[test]
fn three_commands_turn_an_objective_into_a_commit() {
    let world = world();
    let before = world.checkout("work");
    let job = world.dispatch([&*adds("new"), "--check", "test -f new"]);
    let digest = job.ready();
    assert_eq!(world.checkout("work"), before);

    let diff = job.to("diff").run().ok().stdout;
    assert!(diff.contains("+++ b/new\n") && diff.ends_with(&format!("{digest}\n")), "{diff}");
    job.to("land").args(["--approve", &digest]).run().ok();
    assert_eq!(world.read("work/new"), "new\n");
    assert_eq!(world.git("work", "status --porcelain"), "");
    assert_eq!(world.git("work", "log -1 --format=%s"), "Add new");

    let task = job.task("work");
    assert_eq!(task["commit"], world.git("work", "rev-parse HEAD"));
    assert_eq!(task["branch"], format!("gang/{}/work", job.id));
    let checks = job.entries("checked");
    let result =
        |on: &str| &checks.iter().find(|it| it["check"]["on"] == on).unwrap()["check"]["exit"];
    assert_eq!(["base", "candidate", "staged"].map(|on| &result(on)["status"]), [1, 0, 0]);

    job.to("clean").run().ok();
    assert_eq!(world.git("work", "branch --format=%(refname:short)"), "main");
    assert_eq!(world.git("work", "worktree list").lines().count(), 1);
    assert_eq!(world.gang(["roster"]).run().ok().stdout, "");
    assert_eq!(world.gang(["job", "list", "--json"]).run().json()["jobs"][0]["state"], "landed");
}

#[test]
fn every_fault_is_reported_at_once_and_nothing_is_made() {
    let world = world();
    world.shop();
    let plan = world.plan(json!({
        "a": {"repo": "api", "after": ["b"]},
        "b": {"repo": "api", "after": ["a"]},
        "c": {"repo": "api", "owns": ["src/**"], "after": ["dd"]},
        "d": {"repo": "api", "owns": ["src/core/x.rs", "../x"]},
        "e f": {"repo": "db"},
    }));
    let args = ["dispatch", "x", "--project", "shop", "--plan", &plan, "--attach", "nothing"];
    let faults = world.gang(args).run().exits(3).stderr;
    for fault in [
        "cycle: a after b after a",
        "no task `dd`",
        "overlap",
        "`../x`",
        "`db`",
        "task name",
        "nothing",
    ] {
        assert!(faults.contains(fault), "{fault} in {faults}");
    }
    let args = [
        "dispatch",
        "x",
        "--project",
        "shop",
        "--repos",
        "api,db",
        "--deps",
        "api>api",
        "-c",
        "simm",
    ];
    let faults = world.gang(args).run().exits(3).stderr;
    for fault in ["no repo `db`", "cycle", "no collar named `simm`"] {
        assert!(faults.contains(fault), "{fault} in {faults}");
    }
    world.gang(["dispatch", "x", "-m", "sim-large", "-e", "heroic"]).run().exits(3);
    world.gang(["dispatch", "x", "--project", "shpo"]).run().exits(3);
    world.gang(["dispatch", "x"]).cwd(world.path("home")).run().exits(3);

    assert!(!world.path("state").exists() && !world.path("tmux.sock").exists());
    assert_eq!(world.git("api", "branch --format=%(refname:short)"), "main");
    world.gang(["job", "show", "j0000000"]).run().exits(3);
    world.gang(["job", "list", "--project", "shpo"]).run().exits(3);
}

#[test]
fn a_task_starts_from_the_merge_of_those_before_it() {
    let world = world();
    let both = "@@run cat a b > c && gang task show > c.brief && gang task done";
    let plan = world.plan(json!({
        "a": {"brief": adds("a"), "owns": ["a"]},
        "b": {"brief": adds("b"), "owns": ["b"]},
        "c": {"brief": both, "after": ["a", "b"]},
    }));
    world.dispatch(["--plan", &plan]).land();
    assert_eq!(world.read("work/c"), "a\nb\n");
    assert!(world.read("work/c.brief").contains("b, merged into your worktree. It says: Add b"));
}

#[test]
fn a_contract_shares_a_brief_and_does_not_wait() {
    let world = world();
    let plan =
        world.plan(json!({"a": {"brief": "Export frobnicate()"}, "b": {"contracts": ["a"]}}));
    let job = world.dispatch(["--plan", &plan]);
    assert!(job.work("b", "gang task show").contains("- a: Export frobnicate()"));
    assert_eq!(job.task("a")["state"], "in_progress");
}

#[test]
fn a_worker_gets_the_intent_the_instructions_and_private_files_that_are_never_committed() {
    let world = world();
    world.write("work/conf/.env", "SECRET=1\n");
    world.project(json!({"instructions": "Be brief.", "repos": {"app": {
        "path": world.path("work"), "role": "REST API", "instructions": "No tabs.",
        "copy": ["conf/.env"], "setup": ["echo built > cache"],
    }}}));
    let template = world.gang(["dispatch", "--intent-template"]).run().ok().stdout;
    let blank = world.write("blank.md", &template);
    assert!(
        world
            .gang(["dispatch", "--intent-file"])
            .args([blank])
            .run()
            .exits(3)
            .stderr
            .contains("is empty")
    );
    let filled = format!(
        "\u{feff}{}",
        template.replace("-->\n", "-->\nKeep totals.\n").replace('\n', "\r\n")
    );
    let (intent, notes) = (world.write("intent.md", filled), world.write("notes.txt", "noted\n"));
    let (intent, notes) = (intent.to_str().unwrap(), notes.to_str().unwrap());
    let job = world.dispatch(["--intent-file", intent, "--attach", notes, "--stage", "design"]);

    let seen =
        job.work("app", "cat conf/.env cache .gang/attachments/notes.txt; echo B=2 >> conf/.env");
    assert_eq!(seen, "SECRET=1\nbuilt\nnoted\nexit 0\n");
    let digest = job.entries("dispatched")[0]["refs"][0]["sha256"].as_str().unwrap().to_owned();
    let prompts = world.sim_prompts().concat();
    for part in ["Be brief.", "No tabs.", "(REST API)", "(design)", "Keep totals.", &digest] {
        assert!(prompts.contains(part), "{part}");
    }
    job.work("app", "echo x > x; git add conf/.env; gang task done");
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\nx");
    assert_eq!(world.read("work/conf/.env"), "SECRET=1\n");
}

#[test]
fn a_sensitive_objective_without_an_intent_is_warned_of_or_refused() {
    let world = world();
    let dispatch = || world.gang(["dispatch", "Rotate the production secrets"]).run();
    assert!(dispatch().ok().stderr.contains("--intent-template"));
    world.project(json!({"require_intent": true, "repos": {"app": {"path": world.path("work")}}}));
    assert!(dispatch().exits(3).stderr.contains("--intent-template"));
}

#[test]
fn a_new_branch_is_made_only_by_landing() {
    let world = world();
    let job = world.dispatch([&*adds("new"), "--branch", "feature/x"]);
    job.ready();
    assert_eq!(world.git("work", "branch --list feature/x"), "");
    job.land();
    assert_eq!(world.git("work", "ls-tree --name-only feature/x"), "README\nnew");
    assert!(!world.path("work/new").exists());
}

#[test]
fn odd_paths_and_texts_stay_text() {
    let world = world();
    let repo = "it's #{a} $(b) repo";
    world.repo(repo);
    let objective =
        "@@run echo x > '-a $(b) é'; gang task done --summary '$(touch owned)'\n-- `id`";
    let id = world
        .gang(["dispatch", "--stdin"])
        .stdin(objective)
        .cwd(world.path(repo))
        .run()
        .ok()
        .stdout;
    Job { world: &world, id: id.trim().to_owned() }.land();
    assert_eq!(world.read(format!("{repo}/-a $(b) é")), "x\n");
    assert_eq!(world.git(repo, "log -1 --format=%s"), "$(touch owned)");
}

#[test]
fn a_plan_of_a_hundred_tasks_completes_within_its_slots() {
    let world = world();
    let task = |n: usize| {
        let after = Vec::from_iter(n.checked_sub(10).map(|n| format!("t{n}")));
        (
            format!("t{n}"),
            json!({"brief": adds(&format!("f{n}")), "owns": [format!("f{n}")], "after": after}),
        )
    };
    let plan = world.plan(Value::Object((0..100).map(task).collect()));
    let job = world.dispatch(["--plan", &plan, "--max-parallel", "3"]);
    // Each wait has its own deadline, so a slow machine only has to keep moving.
    let mut accepted = 0;
    while job.to("watch").args(["--timeout", "50s"]).run().code == 5 {
        let before = std::mem::replace(&mut accepted, job.entries("task_accepted").len());
        assert!(accepted > before, "it is stuck");
    }
    job.land();
    assert_eq!(world.git("work", "ls-files").lines().count(), 101);

    let (mut at_work, mut most) = (0, 0);
    for entry in job.log() {
        at_work += i32::from(entry["type"] == "task_started")
            - i32::from(entry["type"] == "task_accepted");
        most = most.max(at_work);
    }
    assert_eq!((most, job.entries("worker_started").len()), (3, 100));
}
