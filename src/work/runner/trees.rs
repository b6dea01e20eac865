//! The steps that deal with worktrees and commits.

use std::fs;
use std::io;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use std::os::unix::fs::PermissionsExt;

use super::{Errand, Finding, finding};
use crate::error::{Error, Result};
use crate::model::id::{CollarName, ObjectId};
use crate::model::job::engine::Candidate;
use crate::model::job::{Checkout, Conflict, Repo, RepoId, Staged, TaskId, TaskKind};
use crate::model::text::excerpt;
use crate::store::At;
use crate::work::briefing::ATTACHMENTS;
use crate::work::commands::Bench;
use crate::work::git::{Change, Git, Merge, Worktree};

/// Accepted commits, merged: the result, or whose commit would not go in.
type Combined = std::result::Result<ObjectId, (TaskId, Conflict)>;

impl<'a> Errand<'a> {
    pub fn prepare(&self, id: TaskId) -> Result<Finding> {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let repo = &job.repos[task.repo];
        let (start, authors) = match &task.kind {
            TaskKind::Review { commit, .. } => (commit.clone(), job.work_in(task.repo).collect()),
            TaskKind::Work => match self.combine(repo, &repo.origin, self.newest(id)?)? {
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
        let worktree = self.create(repo, &dir, Some(&job.branch(id)), first)?;
        if *first != start {
            self.switch(repo, &worktree, &start)?;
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

    fn combine(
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
                Merge::Conflict(paths) => return Ok(Err((id, Conflict { onto, paths }))),
            }
        }
        Ok(Ok(onto))
    }

    fn create(
        &self,
        repo: &Repo,
        dir: &Path,
        branch: Option<&str>,
        commit: &ObjectId,
    ) -> Result<Worktree<'a>> {
        let stores = (&self.docket.settings.root, &self.docket.dir);
        let worktree = Worktree::create(stores, &Git::at(&repo.path), dir, branch, commit)?;
        copy_files(repo, dir)?;
        self.bench(dir, None).set_up(&repo.setup)?;
        if !(repo.copy.is_empty() && repo.setup.is_empty()) {
            worktree.note_litter(|_| true)?;
        }
        Ok(worktree)
    }

    fn switch(&self, repo: &Repo, worktree: &Worktree, commit: &ObjectId) -> Result<()> {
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

    fn bench<'b>(&'b self, dir: &'b Path, sandbox: Option<&'b CollarName>) -> Bench<'b> {
        let Self { docket, job, abandoned } = *self;
        Bench { docket, dir, sandbox, timeout: job.policy.check_timeout, abandoned }
    }

    fn worktree(&self, id: TaskId) -> Result<(Worktree<'a>, &'a Checkout)> {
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

    pub fn commit(&self, id: TaskId) -> Result<Finding> {
        match self.candidate(id)? {
            Ok(candidate) => finding(move |engine| engine.committed(id, candidate)),
            Err(flaw) => finding(move |engine| engine.flawed(id, flaw)),
        }
    }

    /// Commits what the worker left. The inner error is a flaw that the worker must put right.
    fn candidate(&self, id: TaskId) -> Result<std::result::Result<Candidate, String>> {
        let (task, branch) = (&self.job.tasks[id], self.job.branch(id));
        let (worktree, Checkout { start, given, .. }) = self.worktree(id)?;
        if worktree.git.branch()?.as_ref() != Some(&branch) {
            return Ok(Err(format!("the worktree is no longer on the branch {branch}")));
        }
        let changes = worktree.work()?;
        let is_nested = |change: &&Change| change.path.to_string_lossy().ends_with('/');
        if let Some(nested) = changes.iter().find(is_nested) {
            return Ok(Err(format!("{} is a Git repository of its own", nested.path.display())));
        }
        let private = &self.job.repos[task.repo].copy;
        let tree = worktree.stage(&changes, private)?;
        // An attempt that was sent back must not land as history, where no diff would show it.
        let (trailer, accepted) = (self.trailer(id), task.run.accepted.as_ref());
        let is_draft = |commit: &ObjectId, message: &str| {
            message.ends_with(&trailer) && accepted.is_none_or(|it| it.commit != *commit)
        };
        let commit = worktree.commit(&branch, &tree, &self.message(id), is_draft)?;
        if !worktree.git.contains(&commit, start)? {
            return Ok(Err(format!("the branch no longer holds the commit {start}")));
        } else if worktree.has_committed(start, private)? {
            let private = private.join(", ");
            return Ok(Err(format!("one of your commits holds a private file ({private})")));
        }
        let changed = worktree.git.changed_between(given, &tree)?;
        let changed = changed.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let unresolved = task.run.conflict.as_ref().map(|it| worktree.marked(&it.onto, &it.paths));
        let unresolved = unresolved.transpose()?.unwrap_or_default();
        Ok(Ok(Candidate { commit, tree, changed, unresolved }))
    }

    fn trailer(&self, id: TaskId) -> String {
        format!("Gang-Task: {}/{}", self.job.id, self.job.tasks[id].name)
    }

    fn message(&self, id: TaskId) -> String {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let summary = task.run.summary.as_deref().unwrap_or_default().trim();
        let texts = [summary, &task.brief, &job.charter.title];
        let subject =
            excerpt(texts.iter().find_map(|text| text.lines().next()).unwrap_or("Work"), 72);
        let body = summary.strip_prefix(&subject).unwrap_or(summary).trim();
        let trailer = self.trailer(id) + "\n";
        let parts = [&subject, body, &trailer].into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("\n\n")
    }

    pub fn check(&self, id: TaskId) -> Result<Finding> {
        let (job, (worktree, _)) = (self.job, self.worktree(id)?);
        let repo = job.tasks[id].repo;
        // A resolved conflict can bring in the work of any task.
        let merged = job.work_in(repo).filter(|_| job.tasks[id].run.conflict.is_some());
        let authors = [id].into_iter().chain(job.foundation(id)).chain(merged);
        let bench = self.bench(&worktree.git.dir, self.docket.sandbox(job, authors)?);
        let before = worktree.work()?;
        let checked = bench.check(&job.checks(repo, [id]))?;
        // The worker may still be there, so an edit to a tracked file is taken to be its own.
        worktree
            .note_litter(|it| it.is_untracked() && !before.iter().any(|b| b.path == it.path))?;
        finding(move |engine| engine.checked(id, checked))
    }

    pub fn baseline(&self, id: RepoId) -> Result<Finding> {
        let (job, repo, dir) =
            (self.job, &self.job.repos[id], self.docket.bench_path(self.job, id));
        let worktree = self.create(repo, &dir, None, &repo.origin)?;
        let bench = self.bench(&dir, self.docket.sandbox(job, job.work_in(id))?);
        let run = |check| bench.record(check).map(|(run, _)| run);
        let runs = job.checks(id, job.work_in(id)).into_iter().map(run).collect::<Result<_>>()?;
        worktree.note_litter(|_| true)?;
        finding(move |engine| engine.measured(id, worktree.git_dir, runs))
    }

    pub fn stage(&self, id: RepoId) -> Result<Finding> {
        let (job, repo) = (self.job, &self.job.repos[id]);
        let git = Git::at(&repo.path);
        let base =
            git.tip(&repo.target)?.map_or_else(|| git.tip(&repo.base), |tip| Ok(Some(tip)))?;
        let base =
            base.ok_or_else(|| Error::failed(format!("the branch {} is gone", repo.base)))?;
        if !git.contains(&base, &repo.origin)? {
            return Err(Error::failed(format!(
                "{} no longer holds {}, where the work began, so landing would bring that back",
                repo.target,
                repo.origin.short()
            ))
            .hint(format!("restore it, or pick the commits from the branches gang/{}/*", job.id)));
        }
        let commit = match self.combine(repo, &base, job.work_in(id))? {
            Ok(commit) => commit,
            Err((owner, conflict)) => {
                return finding(move |engine| engine.conflicted(owner, conflict, None));
            }
        };
        let (branch, ours) = (job.staging_branch(id), repo.staging.staged.as_ref());
        let present = git.tip(&branch)?;
        if let Some(foreign) = present.as_ref().filter(|it| **it != commit)
            && ours.is_none_or(|ours| ours.commit != *foreign)
            && let kept = format!("{branch}-kept-{}", foreign.short())
            && git.tip(&kept)?.is_none()
        {
            git.move_branch(&kept, None, Some(foreign), "gang: keep")?;
        }
        git.move_branch(&branch, present.as_ref(), Some(&commit), "gang: stage")?;
        finding(move |engine| engine.merged(id, Staged { base, commit }))
    }

    pub fn check_staged(&self, id: RepoId) -> Result<Finding> {
        let (job, repo, dir) =
            (self.job, &self.job.repos[id], self.docket.bench_path(self.job, id));
        let ready = repo.staging.bench.as_ref().zip(repo.staging.staged.as_ref());
        let (git_dir, staged) = ready.ok_or_else(|| Error::failed("nothing is staged"))?;
        let worktree = Worktree::open(&self.docket.dir, &dir, git_dir);
        self.switch(repo, &worktree, &staged.commit)?;
        let bench = self.bench(&dir, self.docket.sandbox(job, job.work_in(id))?);
        // Where the work is not confined, its new dependencies can be installed too.
        let setup = repo.setup.iter().map(String::as_str).filter(|_| bench.sandbox.is_none());
        let checked =
            bench.check(&setup.chain(job.checks(id, job.work_in(id))).collect::<Vec<_>>());
        worktree.note_litter(|_| true)?;
        let checked = checked?;
        finding(move |engine| engine.stage_checked(id, checked))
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
