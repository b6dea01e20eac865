//! Jobs on the real harnesses, each in its default sandbox.

use serde_json::{Value, json};

use super::Job;
use crate::support::{Harness, World, on_each};

impl World {
    /// As if the user had once answered each harness's trust dialog in the repository itself.
    fn trust(&self, repo: &str) {
        let path = self.path(repo);
        if let Ok(text) = std::fs::read_to_string(self.path("home/.claude.json")) {
            let mut state: Value = serde_json::from_str(&text).unwrap();
            state["projects"][path.to_str().unwrap()] = json!({"hasTrustDialogAccepted": true});
            self.write("home/.claude.json", state.to_string());
        }
        if let Ok(text) = std::fs::read_to_string(self.path("home/.codex/config.toml")) {
            self.write(
                "home/.codex/config.toml",
                format!("{text}\n[projects.{path:?}]\ntrust_level = \"trusted\"\n"),
            );
        }
    }
}

/// The directive for a report: by shell, or by MCP where a sandbox blocks that.
fn report(harness: Harness, verb: &str, field: &str, text: &str) -> String {
    match (harness, field) {
        (Harness::Codex, _) => format!("@@mcp gang task_{verb} {}", json!({field: text})),
        (_, "summary") => format!("@@run gang task {verb} --summary '{text}'"),
        _ => format!("@@run gang task {verb} '{text}'"),
    }
}

impl Job<'_> {
    /// The stand-in model makes one call for each prompt, so the test gives it the next.
    pub(super) fn then(&self, task: &str, directive: &str) {
        self.world.mail(&self.worker(task), directive).run().ok();
    }
}

on_each!(three_tasks_over_two_repos_are_asked_repaired_and_landed, [Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.shop();
    ["api", "web"].iter().for_each(|repo| world.trust(repo));
    let before = ["api", "web"].map(|repo| world.checkout(repo));
    let check = "grep -q right cli || { printf '@%s\\n' '@run echo right > cli'; exit 1; }";
    let plan = world.plan(json!({
        "core": {"repo": "api", "brief": report(harness, "ask", "text", "Which port?"), "owns": ["core"]},
        "cli": {"repo": "api", "brief": "@@run cp core cli", "owns": ["cli"], "after": ["core"], "checks": [check]},
        "page": {"repo": "web", "brief": "@@run echo page > page"},
    }));
    let job =
        world.dispatch(["Serve it", "--project", "shop", "--plan", &plan, "-c", harness.collar()]);
    let done = report(harness, "done", "summary", "Did it");

    assert!(job.stops(4).contains("core asks: Which port?"));
    job.worker("core");
    job.to("respond").args(["core", "@@run echo 8080 > core"]).run().ok();
    world.model().wait_for("The answer to q1");
    job.then("core", &report(harness, "ack", "id", "q1"));
    job.then("core", &done);
    job.then("page", &done);
    job.then("cli", &done);
    world.model().wait_for("Your work is not accepted");
    job.then("cli", &done);

    job.ready();
    assert_eq!(["api", "web"].map(|repo| world.checkout(repo)), before);
    job.land();
    assert_eq!(
        ["api/core", "api/cli", "web/page"].map(|file| world.read(file)),
        ["8080\n", "right\n", "page\n"]
    );
    assert_eq!((job.entries("report_refused").len(), job.entries("acknowledged").len()), (1, 1));
    assert_eq!(world.model().count("The answer to q1"), 1);
    assert!(world.events_of("hitch_blocked").is_empty());

    let manifest = job.to("evidence").args([world.path("bundle")]).run().ok().stdout;
    let verify = world.gang(["evidence", "verify", "--assignment", &job.id, manifest.trim()]);
    assert_eq!(verify.run().exits(5).json()["status"], "incomplete");
    job.to("clean").run().ok();
});

on_each!(an_orphan_continues_its_conversation, [Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.repo("work");
    let job = world.dispatch(["@@run echo half > new", "-c", harness.collar()]);
    job.worker("work");
    world.tmux(["kill-server"]);
    job.to("resume").run().ok();
    assert!(world.model().wait_for("You were restarted").json.to_string().contains("echo half"));
    job.then("work", &report(harness, "done", "summary", "Did it"));
    job.land();
});

#[test]
fn what_a_sandboxed_worker_wrote_never_runs_outside_its_sandbox() {
    let world = World::new().with(Harness::Codex);
    world.repo("work");
    world.commit("work", "setup.sh", "true\n");
    world.git("work", "config core.hooksPath hooks");
    let mut project = json!({"repos": {"r": {
        "path": world.path("work"), "setup": ["sh setup.sh"], "checks": ["test ! -f check.sh || sh check.sh"],
    }}});
    world.project(project.clone());
    let outside = world.path("outside");
    let script =
        world.write("script", format!("#!/bin/sh\necho $0 >> {}\necho tried\n", outside.display()));
    let files = "check.sh setup.sh hooks/pre-commit hooks/post-checkout hooks/post-merge hooks/reference-transaction";
    let plant =
        format!("@@run mkdir hooks; for f in {files}; do install {} $f; done", script.display());
    // The second task has no sandbox of its own, and builds on the first.
    let plan = json!({"a": {"collar": "codex", "brief": plant}, "b": {"collar": "sim", "brief": super::adds("b"), "after": ["a"]}});
    let job = world.dispatch(["--plan", &world.plan(plan)]);
    job.then("a", "@@mcp gang task_done {}");
    job.land();
    job.to("clean").run().ok();

    let ran = job.entries("checked").into_iter().filter(|it| it["check"]["on"] != "base");
    let outputs: Vec<_> =
        ran.map(|it| world.read(it["refs"][0]["path"].as_str().unwrap())).collect();
    assert!(outputs.len() == 3 && outputs.iter().all(|it| it.ends_with("tried\n")), "{outputs:?}");
    assert!(!outside.exists());

    project["unconfined"] = true.into();
    project["repos"]["r"]["setup"] = json!([]);
    world.project(project);
    let job = world.dispatch(["@@run touch more", "-c", "codex"]);
    job.then("r", "@@mcp gang task_done {}");
    job.ready();
    assert!(world.read(outside).starts_with("check.sh\n"));
}

#[test]
fn a_sandboxed_worker_reaches_no_other_harness_and_no_other_repos_setup() {
    let world = World::new().with(Harness::Codex);
    world.shop();
    world.trust("api");
    world.project(json!({"repos": {
        "api": {"path": world.path("api")},
        "web": {"path": world.path("web"), "setup": ["test ! -e ../api"], "checks": ["test ! -e ../api"]},
    }}));
    let plan = json!({
        "api": {"repo": "api", "collar": "codex", "brief": "@@run mkdir .claude; touch a .claude/settings.json"},
        "web": {"repo": "web", "collar": "sim", "brief": super::adds("b"), "after": ["api"]},
    });
    let job = world.dispatch(["--project", "shop", "--plan", &world.plan(plan)]);
    job.then("api", "@@mcp gang task_done {}");
    world.model().wait_for("would obey .claude/settings.json outside your sandbox");
    job.then("api", "@@run rm -r .claude");
    job.then("api", "@@mcp gang task_done {}");
    job.land();
    assert_eq!(world.git("api", "ls-files"), "README\na");
}
