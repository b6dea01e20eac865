//! The steps that make and check a repository's one result.

use super::{Errand, Finding, finding};
use crate::error::{Error, Result};
use crate::model::job::{RepoId, Staged};
use crate::work::git::{Git, Worktree};

impl Errand<'_> {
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
