//! What people, workers and machines do to a job that nobody planned for.

use std::fs;

use serde_json::json;

use super::{adds, world};
use crate::support::Harness::Sim;
use crate::support::is_running;

#[test]
fn a_check_runs_on_the_commit_and_leaves_the_worktree_to_its_worker() {
    let world = world();
    let (begun, written) = (world.path("begun"), world.path("written"));
    let (begun, written) = (begun.display(), written.display());
    let wait = |file| format!("until [ -f {file} ]; do sleep 0.1; done");
    let check = format!(
        "echo two > README; [ -f a ] || exit 0; touch {begun}; {}; [ ! -f late ]",
        wait(&written)
    );
    let work = format!("@@run touch a; gang task done; {}; touch late {written}", wait(&begun));
    let job = world.dispatch([&*work, "--check", &check]);
    job.land();
    assert_eq!(world.read("work/README"), "one\n");
    assert!(job.to("clean").run().exits(3).stderr.contains("uncommitted changes, such as late"));
    fs::remove_file(job.worktree("work").join("late")).unwrap();
    job.to("clean").run().ok();
    assert!(!world.path("state/worktrees").join(&job.id).exists());
}

#[test]
fn no_check_passes_on_what_an_earlier_run_left() {
    let world = world();
    world.commit("work", ".gitignore", "out\n");
    world.commit("work", "gen.sh", "touch out\n");
    let job = world.dispatch(["x", "--check", "sh gen.sh && test -f out"]);
    assert!(job.refusal("work", "sh gen.sh; : > gen.sh").contains("failed with status 1"));
}

#[test]
fn work_is_not_accepted_past_an_answer_or_a_constraint() {
    let world = world();
    let gate = |name: &str| format!("until [ -f ~/{name} ]; do sleep 0.1; done");
    let work = format!(
        "@@run gang task ask 'Drop it?'; touch x; gang task done 2> ~/open; {}; gang task done 2> ~/unread",
        gate("answered")
    );
    let job = world.dispatch([&*work, "--check", &format!("[ ! -f x ] || {}", gate("steered"))]);
    world.until("a refusal", || fs::read(world.path("home/open")).ok().filter(|it| !it.is_empty()));
    job.to("respond").args(["work", "No"]).run().ok();
    world.write("home/answered", "");
    world.arrivals(Sim, "The answer to q1");
    assert!(world.read("home/open").contains("your question is still open"));
    assert!(world.read("home/unread").contains("gang has mail for you"));

    job.work("work", "gang task done");
    job.to("steer").args(["@@run touch y; gang task done\nUse tabs"]).run().ok();
    world.write("home/steered", "");
    job.ready();
    assert!(job.to("steer").args(["More"]).run().exits(3).stderr.contains("follow-up"));
    job.land();
    assert!(world.path("work/y").exists());
}

#[test]
fn the_watchdog_and_a_report_revive_a_dead_runner_with_its_environment() {
    let world = world();
    fs::create_dir(world.path("venv")).unwrap();
    std::os::unix::fs::symlink("/bin/true", world.path("venv/lint")).unwrap();
    let path =
        format!("{}:{}:/usr/bin:/bin", world.path("venv").display(), world.path("bin").display());
    let dispatch = world.gang(["dispatch", "x", "--check", "lint"]).env("PATH", path);
    let id = dispatch.env("API_KEY", "hush").run().ok().stdout.trim().to_owned();
    let job = super::Job { world: &world, id };
    job.worker("work");
    world.kill_panes("#{?@gang_hitch,,#{pane_pid}}");
    world.until("a second runner", || (job.entries("runner_started").len() == 2).then_some(()));
    // One that dies again at the same place is for the operator.
    world.kill_panes("#{?@gang_hitch,,#{pane_pid}}");
    assert!(world.logged("alert", 1)[0]["reason"].as_str().unwrap().contains("runner is gone"));
    assert!(world.gang(["drain", "--wait"]).run().exits(4).stderr.contains("runner is gone"));
    world.gang(["drain", "--clear"]).run().ok();

    // As a Git that was killed with it would leave.
    world.write("work/.git/worktrees/work/index.lock", "");
    job.finish("work", "touch new");
    job.reaches("work", "done");
    job.ready();
    assert!(!json!(job.entries("runner_started")).to_string().contains("API_KEY"));
    job.to("evidence").args([world.path("at-rest")]).run().ok();
    job.to("validate").run().ok();
    assert!(job.entries("runner_started")[3]["text"].as_str().unwrap().contains("API_KEY"));
    assert!(!world.read(format!("state/jobs/{}/job.json", job.id)).contains("hush"));
}

#[test]
fn a_runner_that_dies_with_no_agent_left_raises_an_alert_and_its_git_is_ended() {
    let world = world();
    // A filter holds up the first checkout, as a large repository would.
    world.commit("work", ".gitattributes", "README filter=slow\n");
    let filter = world.write("slow", "mkdir ~/once && echo $$ > ~/pid && exec sleep 300; cat");
    let config = ["config", "filter.slow.smudge", &format!("sh {}", filter.display())];
    world.command("git").args(config).run().ok();
    let job = world.dispatch([&*adds("new")]);
    let pid = || fs::read_to_string(world.path("home/pid")).ok()?.trim().parse().ok();
    let pid = world.until("the checkout", pid);
    world.kill_panes("#{pane_pid}");

    let alert = &world.logged("alert", 1)[0];
    assert!(alert["reason"].as_str().unwrap().contains("runner is gone: no agent"), "{alert}");
    assert!(is_running(pid));
    job.to("resume").run().ok();
    job.land();
    assert!(!is_running(pid));
}

#[test]
fn what_a_person_does_where_a_setup_failed_is_kept() {
    let world = world();
    let setup = ["touch made", "test -f fixed"];
    world.project(json!({"repos": {"r": {"path": world.path("work"), "setup": setup}}}));
    let job = world.dispatch([&*adds("new")]);
    assert!(job.stops(3).contains("the setup"));
    let worktree = job.worktree("r").display().to_string();
    world.commit(&worktree, "fixed", "");
    world.write(format!("{worktree}/notes"), "mine\n");
    assert!(job.to("clean").run().exits(3).stderr.contains("such as notes"));
    job.to("resume").run().ok();
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\nfixed\nnew\nnotes");
}

#[test]
fn a_removed_worktree_is_made_again_from_its_branch() {
    let world = world();
    let job = world.dispatch(["@@run gang task fail 'Not yet'"]);
    job.stops(3);
    let worktree = job.worktree("work").display().to_string();
    world.commit(&worktree, "kept", "");
    job.to("evidence").args([world.path("at-rest")]).run();
    world.git("work", &format!("worktree remove {worktree}"));
    job.to("resume").run().ok();
    job.finish("work", "touch new");
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\nkept\nnew");
}

#[test]
fn a_staging_branch_that_the_user_is_trying_out_is_left_alone() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    let digest = job.ready();
    world.commit("work", "mine", "");
    world.git("work", &format!("checkout --quiet gang/{}/_staged-work", job.id));
    let before = world.checkout("work");
    job.to("land").args(["--approve", &digest]).run().exits(3);
    assert!(job.stops(3).contains("switch to another branch"));
    job.to("clean").args(["--discard"]).run().exits(3);
    assert_eq!(world.checkout("work"), before);
    world.git("work", "checkout --quiet main");
    job.to("resume").run().ok();
    job.land();
}

#[test]
fn a_conflict_with_no_markers_is_not_resolved_by_doing_nothing() {
    let world = world();
    world.commit("work", "logo", "\0one");
    let job = world.dispatch(["@@run printf '\\0theirs' > logo; gang task done"]);
    let digest = job.ready();
    world.commit("work", "logo", "\0mine");
    job.to("land").args(["--approve", &digest]).run().exits(3);
    world.arrivals(Sim, "conflicts with");
    job.work("work", "gang task done");
    assert!(job.stops(4).contains("logo, which cannot be merged"));
    job.to("respond")
        .args(["work", "@@run git show main:logo > logo; touch new; gang task done"])
        .run()
        .ok();
    job.land();
    assert_eq!(world.read("work/logo"), "\0mine");
}

#[test]
fn a_task_can_be_left_out_until_its_work_is_accepted() {
    let world = world();
    let fails = "@@run gang task fail 'Nothing to do'";
    let plan = json!({"a": {"brief": adds("a")}, "b": {"brief": fails}, "c": {"after": ["b"]}});
    let job = world.dispatch(["--plan", &world.plan(plan)]);
    assert!(job.stops(3).contains("b --drop"));
    assert!(job.to("cancel").args(["a"]).run().exits(3).stderr.contains("is done"));
    let leave_out = |task| job.to("cancel").args([task, "--drop"]).run();
    assert!(leave_out("a").exits(3).stderr.contains("has been accepted"));
    assert!(leave_out("b").exits(3).stderr.contains("c comes after it"));
    leave_out("c").ok();
    leave_out("b").ok();
    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\na");
}

#[test]
fn a_dispatch_says_what_would_surprise_at_the_landing() {
    let world = world();
    world.write("work/README", "edited\n");
    world.git("work", "config commit.gpgSign true");
    world.git("work", "update-ref refs/remotes/origin/topic HEAD");
    let refusal = world.gang(["dispatch", "x", "--branch", "topic"]).run().exits(3).stderr;
    assert!(refusal.contains("git branch topic origin/topic"), "{refusal}");
    let plan = world.plan(json!({"a": {"brief": "Purge the cache"}}));
    let warnings = world.gang(["dispatch", "--plan", &plan]).run().ok().stderr;
    for warning in ["`Purge`", "has no check", "uncommitted changes", "not signed"] {
        assert!(warnings.contains(warning), "{warnings}");
    }
}
