//! Cleaning removes what gang made and nothing that matters.

use std::fs;
use std::os::unix::fs::symlink;

use super::{Job, adds, world};

impl Job<'_> {
    #[track_caller]
    fn is_kept_for(&self, reason: &str) {
        let inventory =
            || self.world.git("work", "for-each-ref") + &self.world.git("work", "worktree list");
        let before = inventory();
        let refusal = self.to("clean").run().exits(3).stderr;
        assert!(refusal.contains(reason), "{refusal}");
        assert_eq!(inventory(), before);
    }
}

#[test]
fn work_that_is_not_landed_is_kept_unless_discarded() {
    let world = world();
    let job = world.dispatch(["x"]);
    job.work("work", "echo x > x");
    job.is_kept_for("not over");
    job.to("clean").args(["--discard"]).run().exits(3);

    job.to("cancel").run().ok();
    assert_eq!(world.gang(["roster"]).run().ok().stdout, "");
    job.is_kept_for("uncommitted changes, such as x");
    let worktree = job.worktree("work");
    world.commit(worktree.to_str().unwrap(), "x", "x\n");
    job.is_kept_for("not merged");

    assert!(job.to("clean").args(["--discard"]).run().ok().stdout.starts_with("discarded"));
    assert!(!worktree.exists());
    job.to("log").args(["--verify"]).run().ok();
}

#[test]
fn a_ready_job_stays_ready_and_later_work_in_a_landed_one_is_kept() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    job.ready();
    job.is_kept_for("not merged");
    job.land();

    let worktree = job.worktree("work");
    let worktree = worktree.to_str().unwrap();
    world.write(format!("{worktree}/README"), "edited\n");
    job.is_kept_for("uncommitted");
    world.git(worktree, "checkout --quiet --detach");
    world.commit(worktree, "README", "edited\n");
    job.is_kept_for("not merged");
    world.git(worktree, "branch mine");
    job.to("clean").run().ok();
    job.to("clean").run().ok();
    assert_eq!(world.git("work", "branch --format=%(refname:short)"), "main\nmine");
}

#[test]
fn a_worktree_that_leads_to_the_main_checkout_is_refused() {
    let world = world();
    let job = world.dispatch([&*adds("new")]);
    job.land();
    job.to("cancel").run().exits(3);
    job.to("evidence").args([world.path("at-rest")]).run().ok();
    let worktree = job.worktree("work");
    fs::remove_dir_all(&worktree).unwrap();
    symlink(world.path("work"), &worktree).unwrap();
    job.is_kept_for("not a worktree that gang made");
    job.to("clean").args(["--discard"]).run().exits(3);
    assert_eq!(world.git("work", "status --porcelain"), "");
}

#[test]
fn what_gang_did_not_make_survives_even_a_discard() {
    let world = world();
    let job = world.dispatch(["x"]);
    job.worker("work");
    job.to("cancel").run().ok();
    let notes = world.write(job.worktree("work").with_file_name("notes"), "mine\n");
    world.git("work", &format!("branch gang/{}/mine", job.id));
    world.git("work", "worktree add --quiet --detach ../unplugged");
    fs::remove_dir_all(world.path("unplugged")).unwrap();

    job.to("clean").args(["--discard"]).run().ok();
    assert!(notes.exists() && !job.worktree("work").exists());
    assert!(world.git("work", "worktree list").contains("unplugged"));
    assert_eq!(
        world.git("work", "branch --format=%(refname:short)"),
        format!("gang/{}/mine\nmain", job.id)
    );
}

#[test]
fn a_submodule_is_neither_looked_into_nor_thrown_away() {
    let world = world();
    let link = format!("160000,{},lib", world.git("work", "rev-parse HEAD"));
    world.git("work", &format!("update-index --add --cacheinfo {link}"));
    world.git("work", "commit --quiet -m lib");
    let job = world.dispatch(["x"]);
    job.work("work", "git init -q lib && echo mine > lib/notes");
    job.to("cancel").run().ok();
    job.is_kept_for("its submodule lib");
}
