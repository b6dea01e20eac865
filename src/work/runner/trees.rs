//! The steps that make worktrees ready for their agents.

use std::fs;
use std::io;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use std::os::unix::fs::PermissionsExt;

use super::{Errand, Finding, finding};
use crate::error::{Error, Result};
use crate::model::id::{CollarName, ObjectId};
use crate::model::job::{Checkout, Conflict, Repo, RepoId, TaskId, TaskKind};
use crate::store::At;
use crate::work::briefing::{ATTACHMENTS, OTHER_REPOS};
use crate::work::commands::Bench;
use crate::work::git::{Git, Merge, Worktree};

/// Accepted commits, merged: the result, or whose commit would not go in.
pub type Combined = std::result::Result<ObjectId, (TaskId, Conflict)>;

impl<'a> Errand<'a> {
    pub fn prepare(&self, id: TaskId) -> Result<Finding> {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let repo = &job.repos[task.repo];
        if task.kind.is_scratch() {
            return self.furnish(id);
        }
        let (start, authors) = match &task.kind {
            TaskKind::Review { commit, .. } => (commit.clone(), job.work_in(task.repo).collect()),
            _ => match self.combine(repo, &repo.origin, self.newest(id)?)? {
                Ok(start) => (start, job.foundation(id)),
                Err((owner, conflict)) => {
                    return finding(move |engine| engine.conflicted(owner, conflict, Some(id)));
                }
            },
        };
        // Setup is never confined, so it must not see what was written in a sandbox.
        let wary = !repo.setup.is_empty() && self.docket.sandbox(job, authors)?.is_some();
        let first = if wary { &repo.origin } else { &start };
        let dir = self.docket.worktree_path(job, id);
        // Somebody may have been at work in one whose setup failed.
        let worktree = match task.run.unready.as_ref().filter(|_| dir.exists()) {
            Some(git_dir) => Worktree::open(&self.docket.dir, &dir, git_dir),
            None => self.create(task.repo, &dir, Some(&job.branch(id)), first)?,
        };
        if let Err(error) = self.set_up(repo, &worktree) {
            return finding(move |engine| engine.unready(id, worktree.git_dir, &error));
        } else if task.run.unready.is_some() {
            worktree.advance(&start)?;
        } else if *first != start {
            self.switch(repo, &worktree, &start)?;
        }
        self.attach(&dir)?;
        let checkout = Checkout { git_dir: worktree.git_dir, given: start.clone(), start };
        finding(move |engine| engine.prepared(id, checkout))
    }

    /// Makes a directory for reading. It is a worktree only so that the harness trusts it.
    fn furnish(&self, id: TaskId) -> Result<Finding> {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let (repo, dir) = (&job.repos[task.repo], self.docket.worktree_path(job, id));
        let stores = (&self.docket.settings.root, &self.docket.dir);
        let start = repo.origin.clone();
        let worktree = Worktree::create(stores, &Git::at(&repo.path), &dir, None, &start)?;
        if let Some(order) = task.kind.order() {
            let place = |name: &str, bytes: &[u8]| place(&dir, name, bytes, 0o600);
            self.docket.exhibit(job, order, &worktree.git, place)?;
        }
        for other in job.repos.iter().filter(|other| other.name != repo.name) {
            let copy = dir.join(OTHER_REPOS).join(other.name.as_str());
            Git::at(&other.path).export(&other.origin, &copy)?;
        }
        self.attach(&dir)?;
        let checkout = Checkout { git_dir: worktree.git_dir, given: start.clone(), start };
        finding(move |engine| engine.prepared(id, checkout))
    }

    /// The tasks of the foundation whose commits are not already in another's.
    fn newest(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let mut tasks = self.job.foundation(id);
        let commit = |id: &TaskId| Some(&self.job.tasks[*id].run.accepted.as_ref()?.commit);
        if tasks.len() > 1 {
            let git = Git::at(&self.job.repos[self.job.tasks[id].repo].path);
            let tips = git.independent(&tasks.iter().filter_map(commit).collect::<Vec<_>>())?;
            tasks.retain(|id| commit(id).is_some_and(|commit| tips.contains(commit)));
        }
        Ok(tasks)
    }

    pub fn combine(
        &self,
        repo: &Repo,
        base: &ObjectId,
        tasks: impl IntoIterator<Item = TaskId>,
    ) -> Result<Combined> {
        let (git, mut onto) = (Git::at(&repo.path), base.clone());
        for id in tasks {
            let Some(accepted) = &self.job.tasks[id].run.accepted else { continue };
            let message = format!("Merge {}\n", self.job.branch(id));
            match git.merge(&onto, &accepted.commit, &message, accepted.at)? {
                Merge::Clean(commit) => onto = commit,
                Merge::Conflict(paths) => {
                    return Ok(Err((id, Conflict { onto, paths, escalated: false })));
                }
            }
        }
        Ok(Ok(onto))
    }

    /// With the repository's private files, and not yet set up.
    pub fn create(
        &self,
        repo: RepoId,
        dir: &Path,
        branch: Option<&str>,
        commit: &ObjectId,
    ) -> Result<Worktree<'a>> {
        let (repo, stores) =
            (&self.job.repos[repo], (&self.docket.settings.root, &self.docket.dir));
        let worktree = Worktree::create(stores, &Git::at(&repo.path), dir, branch, commit)?;
        if !repo.copy.is_empty() {
            copy_files(repo, dir)?;
            worktree.note_litter(|_| true)?;
        }
        Ok(worktree)
    }

    /// What the setup leaves, even if it fails, is nobody's work.
    pub fn set_up(&self, repo: &Repo, worktree: &Worktree) -> Result<()> {
        if repo.setup.is_empty() {
            return Ok(());
        }
        let work = worktree.work()?;
        let outcome = self.bench(&worktree.git.dir, None).set_up(&repo.setup);
        worktree.note_litter(|it| !work.iter().any(|earlier| earlier.path == it.path)).and(outcome)
    }

    /// Makes a worktree that somebody has removed again, with all that its branch holds.
    pub fn rebuild(&self, id: TaskId) -> Result<Finding> {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let (repo, dir) = (&job.repos[task.repo], self.docket.worktree_path(job, id));
        if task.kind.is_scratch() || Git::at(&repo.path).tip(&job.branch(id))?.is_none() {
            return self.prepare(id);
        }
        let worktree = self.create(task.repo, &dir, None, &repo.origin)?;
        let made = self.set_up(repo, &worktree).and_then(|()| worktree.adopt(&job.branch(id)));
        if let Err(error) = made.and_then(|()| copy_files(repo, &dir)) {
            return Git::at(&repo.path)
                .discard_worktree(&self.docket.settings.root, &dir)
                .and(Err(error));
        }
        worktree.note_litter(|_| true)?;
        self.attach(&dir)?;
        finding(move |engine| engine.rebuilt(id, worktree.git_dir))
    }

    pub fn switch(&self, repo: &Repo, worktree: &Worktree, commit: &ObjectId) -> Result<()> {
        worktree.reset(commit)?;
        copy_files(repo, &worktree.git.dir)?;
        worktree.note_litter(|_| true)
    }

    fn attach(&self, dir: &Path) -> Result<()> {
        let attachments = &self.job.charter.attachments;
        for (name, digest) in attachments {
            place(dir, &format!("{ATTACHMENTS}/{name}"), &self.docket.dir.kept(digest)?, 0o600)?;
        }
        if attachments.is_empty() { Ok(()) } else { place(dir, ".gang/.gitignore", b"*\n", 0o600) }
    }

    pub fn bench<'b>(&'b self, dir: &'b Path, sandbox: Option<&'b CollarName>) -> Bench<'b> {
        let Self { docket, job, abandoned } = *self;
        Bench { docket, dir, sandbox, timeout: job.policy.check_timeout, abandoned }
    }

    pub fn worktree(&self, id: TaskId) -> Result<(Worktree<'a>, &'a Checkout)> {
        let checkout = self.job.tasks[id].run.checkout.as_ref();
        let checkout = checkout.ok_or_else(|| Error::failed("the task has no worktree"))?;
        let dir = self.docket.worktree_path(self.job, id);
        Ok((Worktree::open(&self.docket.dir, &dir, &checkout.git_dir), checkout))
    }

    pub fn confront(&self, id: TaskId) -> Result<Finding> {
        let (worktree, checkout) = self.worktree(id)?;
        let mut checkout = checkout.clone();
        if let Some(Conflict { onto, .. }) = &self.job.tasks[id].run.conflict {
            worktree.begin_merge(onto)?;
            checkout.given = worktree.git.merge_trees(&worktree.head()?, onto)?.0;
            checkout.start = onto.clone();
        }
        finding(move |engine| engine.prepared(id, checkout))
    }
}

fn copy_files(repo: &Repo, dir: &Path) -> Result<()> {
    for name in &repo.copy {
        let source = repo.path.join(name);
        let mode = fs::metadata(&source).at("read", &source)?.permissions().mode();
        place(dir, name, &fs::read(&source).at("read", &source)?, mode & 0o700 | 0o600)?;
    }
    Ok(())
}

/// Writes a file in a worktree, whose links must not lead it anywhere else.
fn place(dir: &Path, name: &str, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let dir = Dir::open_ambient_dir(dir, ambient_authority())?;
        dir.create_dir_all(Path::new(name).parent().unwrap_or(Path::new("")))?;
        if dir.symlink_metadata(name).is_ok() {
            dir.remove_file(name)?;
        }
        let mut file =
            dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(mode))?;
        io::Write::write_all(&mut file, bytes)
    };
    write().at("write", &dir.join(name))
}
