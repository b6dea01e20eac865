//! Landing, and all that it refuses.

use std::fs;

use serde_json::json;

use super::{adds, world};

#[test]
fn a_wrong_digest_or_none_is_refused() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    let (digest, before) = (job.ready(), world.checkout("work"));
    assert!(job.to("land").run().exits(3).stderr.contains("--approve"));
    for wrong in ["", &digest[..12], &"0".repeat(64)] {
        job.to("land").args(["--approve", wrong]).run().exits(3);
    }
    assert_eq!(world.checkout("work"), before);
    job.land();
    job.to("land").args(["--approve", &digest]).run().exits(3);
}

#[test]
fn a_person_at_a_terminal_is_shown_the_change_and_asked() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    job.ready();
    job.to("evidence").args([world.path("at-rest")]).run().ok();
    let command = format!("gang job land {0}; gang job land {0}; echo status $?; cat", job.id);
    let pane = world.tmux(["new-session", "-d", "-P", "-F", "#{pane_id}", "-s", "mine", &command]);
    world.see(&pane, "[y/N]");
    assert!(world.screen(&pane).contains("new | 1 +"));
    world.keys(&pane, ["n", "Enter"]);
    world.see(&pane, "cancelled");
    assert!(!world.path("work/new").exists());
    world.keys(&pane, ["y", "Enter"]);
    world.see(&pane, "status 0");
    assert!(world.path("work/new").exists());
}

#[test]
fn a_changed_staging_commit_is_refused_and_kept() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    let (digest, before) = (job.ready(), world.checkout("work"));
    let branch = job.show()["repos"][0]["branch"].as_str().unwrap().to_owned();
    let other = world.git("work", &format!("commit-tree {branch}^{{tree}} -p {branch} -m other"));
    world.git("work", &format!("branch -f {branch} {other}"));
    assert!(job.to("land").args(["--approve", &digest]).run().exits(3).stderr.contains("validate"));
    assert_eq!(world.checkout("work"), before);

    job.to("validate").run().ok();
    job.to("land").args(["--approve", &digest]).run().ok();
    assert!(world.git("work", &format!("branch --contains {other}")).contains("-kept-"));
}

#[test]
fn a_moved_target_is_staged_and_checked_again_for_a_new_digest() {
    let world = world();
    let job = world.dispatch([&*adds("new"), "--check", "test -f new"]);
    let old = job.ready();
    world.commit("work", "mine", "mine\n");
    let before = world.checkout("work");
    assert!(job.to("land").args(["--approve", &old]).run().exits(3).stderr.contains("has moved"));
    assert_ne!(job.ready(), old);
    job.to("land").args(["--approve", &old]).run().exits(3);
    assert_eq!(world.checkout("work"), before);

    job.land();
    assert_eq!(world.git("work", "ls-files"), "README\nmine\nnew");
    assert_eq!(
        job.entries("checked").last().unwrap()["commit"],
        world.git("work", "rev-parse HEAD")
    );
}

#[test]
fn commits_that_the_user_dropped_are_not_brought_back() {
    let world = world();
    world.commit("work", "secret", "oops\n");
    let job = world.dispatch([&*adds("new")]);
    let digest = job.ready();
    world.git("work", "reset --quiet --hard HEAD~");
    job.to("land").args(["--approve", &digest]).run().exits(3);
    job.land();
    assert_eq!(world.git("work", "log --format= --name-only"), "new\nREADME");
    job.to("clean").run().ok();

    let job = world.dispatch(["@@run echo more >> new; gang task done"]);
    let digest = job.ready();
    world.git("work", "reset --quiet --hard HEAD~");
    job.to("land").args(["--approve", &digest]).run().exits(3);
    assert!(job.stops(3).contains("no longer holds"));
}

#[test]
fn an_undone_landing_removes_only_a_branch_that_it_made() {
    let world = world();
    world.shop();
    let [first, second] = ["a", "b"]
        .map(|file| world.dispatch([&*adds(file), "--project", "shop", "--branch", "feat"]));
    let stale = second.ready();
    for job in [&first, &second] {
        let (digest, before) = (job.ready(), world.git("api", "branch --list -v feat"));
        let lock = world.write("web/.git/refs/heads/feat.lock", "");
        job.to("land").args(["--approve", &digest]).run().exits(1);
        fs::remove_file(lock).unwrap();
        assert_eq!(world.git("api", "branch --list -v feat"), before);
        job.land();
        second.to("land").args(["--approve", &stale]).run().exits(3);
    }
    assert_eq!(world.git("api", "ls-tree --name-only feat"), "README\na\nb");
}

#[test]
fn uncommitted_changes_are_refused_if_in_the_way_and_otherwise_kept() {
    let world = world();
    world.commit("work", "other", "one\n");
    let job = world.dispatch(["@@run echo two > README; mkdir d; touch d/f local; gang task done"]);
    let digest = job.ready();
    world.write("work/.git/info/exclude", "local\n");
    for file in ["README", "d", "local"] {
        let path = world.write(format!("work/{file}"), "mine\n");
        let refusal = job.to("land").args(["--approve", &digest]).run().exits(3).stderr;
        assert!(refusal.contains(&format!("in the way: {file}\n")), "{refusal}");
        assert_eq!(world.read(&path), "mine\n");
        fs::remove_file(path).unwrap();
        world.git("work", "checkout README");
    }
    world.write("work/other", "staged\n");
    world.git("work", "add other");
    world.write("work/other", "edited\n");
    job.land();
    assert_eq!(world.git("work", "status --porcelain"), "MM other");
    assert_eq!(world.read("work/README"), "two\n");
}

#[test]
fn a_target_that_is_not_checked_out_moves_alone() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    job.ready();
    world.git("work", "checkout --quiet -b elsewhere");
    let before = world.checkout("work");
    job.land();
    assert_eq!(world.checkout("work"), before);
    assert_eq!(world.git("work", "ls-tree --name-only main"), "README\nnew");
}

#[test]
fn neither_an_agent_nor_a_check_can_land() {
    let world = world();
    world.gang(["up"]).run().ok();
    let job = world.dispatch([&*adds("new")]);
    let land = format!("gang job land {} --approve {}", job.id, job.ready());
    world.gang(["hitch", "far", "--team", "other"]).run().ok();
    assert!(world.as_agent("lead", &land).contains("only the operator"));
    let bare = "env -u GANG_AGENT_ID -u GANG_AGENT_DIR -u GANG_AGENT_NONCE -u GANG_CHECK";
    assert!(world.as_agent("lead", &format!("{bare} {land}")).ends_with("exit 3\n"));
    let out = world.path("far.out");
    let from_afar = format!("@@run {bare} {land}; echo $? > {}", out.display());
    world.mail("far", &from_afar).args(["--team", "other"]).run().ok();
    world
        .until("the other team's agent", || fs::read_to_string(&out).ok().filter(|it| it == "3\n"));

    let refused = |command: &str| format!("{command} 2>&1 | grep 'check may not'");
    let checks = [refused(&land), refused(&format!("{bare} {land}")), refused("gang drop lead")];
    let other = world.dispatch([&*adds("more"), "--check", &checks.join(" && ")]);
    other.ready();
    assert!(!world.path("work/new").exists());
}

#[test]
fn when_the_second_repo_fails_the_first_is_put_back() {
    let world = world();
    world.shop();
    let job = world.dispatch([&*adds("new"), "--project", "shop"]);
    let digest = job.ready();
    world.write("api/scratch", "mine\n");
    let before = ["api", "web"].map(|repo| world.checkout(repo));
    for lock in ["web/.git/refs/heads/main.lock", "web/.git/index.lock"] {
        let lock = world.write(lock, "");
        let failure = job.to("land").args(["--approve", &digest]).run().exits(1).stderr;
        assert!(
            failure.contains("web did not land") && failure.contains("api is as it was"),
            "{failure}"
        );
        fs::remove_file(lock).unwrap();
        assert_eq!(["api", "web"].map(|repo| world.checkout(repo)), before);
    }
    assert!(world.git("api", "reflog main").contains("undo the landing"));
    job.land();
    assert!(world.path("api/new").exists() && world.path("web/new").exists());
}

#[test]
fn a_landing_that_is_killed_anywhere_is_finished_by_the_next() {
    let world = world();
    world.shop();
    for step in 1..=6 {
        let file = format!("new{step}");
        let job = world.dispatch([&*adds(&file), "--project", "shop"]);
        let land = job.to("land").args(["--approve", &job.ready()]);
        land.env("GANG_CRASH_AT", format!("land-step:{step}")).run().exits(137);
        job.to("cancel").run().exits(3);
        job.land();
        for repo in ["api", "web"] {
            assert!(world.path(repo).join(&file).exists());
            assert_eq!(world.git(repo, "status --porcelain"), "");
        }
    }
}

#[test]
fn no_hook_runs_from_dispatch_to_clean() {
    let world = world();
    let names = "pre-commit post-commit post-checkout post-merge pre-merge-commit commit-msg \
                 reference-transaction post-index-change";
    let hook =
        world.write("hook", format!("#!/bin/sh\necho $0 >> {}\n", world.path("ran").display()));
    let plant = format!(
        "@@run mkdir hooks; for name in {names}; do install {} hooks/$name; done; gang task done",
        hook.display()
    );
    world.git("work", "config core.hooksPath hooks");
    let plan = json!({"a": {"brief": plant}, "b": {"brief": adds("b")}, "c": {"brief": adds("c"), "after": ["a", "b"]}});
    let job = world.dispatch(["--plan", &world.plan(plan), "--check", "true"]);
    job.land();
    job.to("clean").run().ok();
    assert!(!world.path("ran").exists());
    world.commit("work", "mine", "");
    assert!(world.read("ran").contains("pre-commit"));
}
