//! What gang accepts from a worker, and what it sends back.

use serde_json::json;

use super::{Job, adds, world};

impl Job<'_> {
    /// Has the worker do something and hand it in, and returns why that was refused.
    #[track_caller]
    pub(super) fn refusal(&self, task: &str, command: &str) -> String {
        let before = self.entries("report_refused").len();
        self.work(task, &format!("{command}; gang task done"));
        let refusal =
            self.world.until("a refusal", || self.entries("report_refused").get(before).cloned());
        refusal["text"].as_str().unwrap().to_owned()
    }

    /// Hands the work in without waiting for an answer from a worker that is about to be ended.
    pub(super) fn finish(&self, task: &str, command: &str) {
        let command = format!("@@run {command}; gang task done");
        self.world.mail(&self.worker(task), &command).run().ok();
    }
}

#[test]
fn a_claim_of_success_with_no_change_fails() {
    let mut world = world();
    world.on_every_prompt("gang task done --summary 'All tests pass'");
    let job = world.dispatch(["x"]);
    assert!(job.stops(3).contains("handed in again unchanged"));
    assert_eq!(job.entries("report_refused")[0]["text"], "nothing was changed");
    assert_eq!(job.entries("reported")[0]["claim"], "All tests pass");
    job.to("land").args(["--approve", "x"]).run().exits(3);
}

#[test]
fn failing_work_goes_back_twice_and_resume_retries_it() {
    let mut world = world();
    world.on_every_prompt("echo more >> tries; gang task done");
    let job =
        world.dispatch(["x", "--check", "echo only $(wc -l < tries); test $(wc -l < tries) = 4"]);
    assert!(job.stops(3).contains("after 2 repairs"));
    assert!(world.sim_prompts().iter().any(|prompt| prompt.contains("Its output ends:\n\nonly 2")));

    job.to("resume").run().ok();
    job.land();
    assert_eq!(world.read("work/tries").lines().count(), 4);
}

#[test]
fn only_owned_paths_may_change() {
    let world = world();
    let job = world.dispatch(["--plan", &world.plan(json!({"t": {"owns": ["src/**"]}}))]);
    assert!(job.refusal("t", "mkdir src; mv README src/a").ends_with(": README"));
    job.finish("t", "git checkout main README");
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\nsrc/a");
    assert_eq!(world.git("work", "rev-list --count HEAD"), "2", "the refused attempt has landed");
}

#[test]
fn a_worktree_that_is_unfit_to_commit_goes_back() {
    let world = world();
    world.write("work/.env", "SECRET=1\n");
    world.project(json!({"repos": {"t": {"path": world.path("work"), "copy": [".env"]}}}));
    world.git("work", "branch mine");
    let job = world.dispatch(["x"]);
    assert!(
        job.refusal("t", "git checkout -q mine; echo x > x").contains("no longer on the branch")
    );
    assert_eq!(world.git("work", "rev-parse mine"), world.git("work", "rev-parse main"));
    assert!(
        job.refusal("t", "git checkout -q -; git init -q sub").contains("repository of its own")
    );
    let commit =
        "git add .env; git -c user.name=a -c user.email=a@b commit -qm x; git rm -q --cached .env";
    assert!(job.refusal("t", &format!("rm -rf sub; {commit}")).contains("private file (.env)"));
}

#[test]
fn a_check_that_hangs_is_ended_with_all_that_it_started() {
    let world = world();
    let pids = world.path("pids");
    let check =
        format!("test ! -f slow || {{ (sleep 999 & echo $! > {}); sleep 999; }}", pids.display());
    let job = world.dispatch(["x", "--check", &check, "--check-timeout", "3s"]);
    assert!(job.refusal("work", "touch slow").contains("` timed out"));
    assert_eq!(job.entries("checked").pop().unwrap()["check"]["exit"], "timed_out");
    let state =
        world.command("ps").args(["-o", "state=", "-p", world.read(pids).trim()]).run().stdout;
    assert!(matches!(state.trim(), "" | "Z"), "{state}");
}

#[test]
fn what_a_check_leaves_behind_is_neither_committed_nor_missed() {
    let world = world();
    let job = world.dispatch(["x", "--check", "date > junk; test -f b"]);
    job.refusal("work", "touch a");
    job.finish("work", "touch b");
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\na\nb");
    job.to("clean").run().ok();
}

#[test]
fn a_conflict_returns_to_its_owner_as_markers() {
    let world = world();
    let edits = |text| json!({"brief": format!("@@run echo {text} > README; gang task done")});
    let plan =
        json!({"a": edits("a"), "b": edits("b"), "c": {"brief": adds("c"), "after": ["a", "b"]}});
    let job = world.dispatch(["--plan", &world.plan(plan)]);
    world.until("the conflict", || {
        world.sim_prompts().into_iter().find(|p| p.contains("conflicts with"))
    });
    assert!(job.work("b", "cat README").starts_with("<<<<<<< HEAD\nb\n=======\na\n"));
    assert_eq!(job.refusal("b", "true"), "conflict markers are left in README");
    job.finish("b", "echo ab > README");
    job.land();
    assert_eq!((world.read("work/README"), world.read("work/c")), ("ab\n".into(), "c\n".into()));
    assert!(!world.git("work", "log -p").contains("<<<<<<<"));
}

#[test]
fn work_that_fails_only_when_merged_can_be_sent_to_a_task() {
    let world = world();
    let plan = world.plan(json!({"a": {"brief": adds("a")}, "b": {"brief": adds("b")}}));
    let job = world.dispatch(["--plan", &plan, "--check", "! test -f a -a -f b"]);
    assert!(job.stops(3).contains("on the merged work in work"));
    job.to("land").args(["--approve", job.show()["digest"].as_str().unwrap()]).run().exits(3);

    job.to("resume").args(["b"]).run().ok();
    job.finish("b", "mv b c");
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\na\nc");
}

#[test]
fn reviews_are_of_the_staged_commit_and_findings_hold_the_job() {
    let mut world = world();
    world.project(json!({"axes": {"a11y": "Can it be read aloud?"}, "repos": {"t": {"path": world.path("work")}}}));
    world.on_every_prompt(
        r#"case ${PWD##*/} in
            t) echo line >> file; gang task done ;;
            review-spec*) gang task done --finding "only $(wc -l < file) at $(git rev-parse HEAD)" ;;
            *) gang task done --summary fine ;;
        esac"#,
    );
    let job = world.dispatch(["x"]);
    let digest = job.ready();
    let staged = job.show()["repos"][0]["staged"]["commit"].as_str().unwrap().to_owned();
    assert!(
        job.to("validate")
            .args(["--review"])
            .run()
            .exits(4)
            .stderr
            .contains(&format!("only 1 at {staged}"))
    );
    job.to("land").args(["--approve", &digest]).run().exits(3);

    job.to("resume").args(["t"]).run().ok();
    assert!(job.stops(4).contains("only 2"));
    job.to("respond").args(["review-spec-2", "Two will do."]).run().ok();
    job.land();
    assert_eq!(job.task("review-a11y-2")["state"], "done");
    assert_eq!(job.show()["tasks"].as_array().unwrap().len(), 9);
}
