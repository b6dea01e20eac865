//! Checks run on a commit, in a checkout that is made for them and that nobody else has touched.

use std::path::Path;

use super::{Errand, Finding, finding};
use crate::error::{Error, Result};
use crate::model::id::ObjectId;
use crate::model::job::engine::Checked;
use crate::model::job::{Phase, RepoId, TaskId};
use crate::work::commands::Bench;
use crate::work::git::Git;

impl Errand<'_> {
    pub fn baseline(&self, id: RepoId) -> Result<Finding> {
        let (job, dir) = (self.job, self.docket.bench_path(self.job, id));
        let bench = self.bench(&dir, self.docket.sandbox(job, job.work_in(id))?);
        let runs = self.borrow(id, &dir, || {
            self.set_up(&job.repos[id], &self.create(id, &dir, None, &job.repos[id].origin)?)?;
            let run = |check| bench.record(check).map(|(run, _)| run);
            job.checks(id, job.work_in(id)).into_iter().map(run).collect()
        })?;
        finding(move |engine| engine.measured(id, runs))
    }

    pub fn check(&self, id: TaskId) -> Result<Finding> {
        let (job, task) = (self.job, &self.job.tasks[id]);
        let Phase::Checking { commit, .. } = &task.run.phase else {
            return Err(Error::failed("nothing is committed"));
        };
        // A resolved conflict can bring in the work of any task.
        let merged = job.work_in(task.repo).filter(|_| task.run.conflict.is_some());
        let authors = [id].into_iter().chain(job.foundation(id)).chain(merged);
        let dir = self.docket.trial_path(job, id);
        let bench = self.bench(&dir, self.docket.sandbox(job, authors)?);
        let checked = self.try_out(task.repo, commit, &bench, job.checks(task.repo, [id]))?;
        finding(move |engine| engine.checked(id, checked))
    }

    pub fn check_staged(&self, id: RepoId) -> Result<Finding> {
        let (job, dir) = (self.job, self.docket.bench_path(self.job, id));
        let staged = job.repos[id].staging.staged.as_ref();
        let staged = staged.ok_or_else(|| Error::failed("nothing is staged"))?;
        let bench = self.bench(&dir, self.docket.sandbox(job, job.work_in(id))?);
        let checked = self.try_out(id, &staged.commit, &bench, job.checks(id, job.work_in(id)))?;
        finding(move |engine| engine.stage_checked(id, checked))
    }

    fn try_out(
        &self,
        id: RepoId,
        commit: &ObjectId,
        bench: &Bench,
        checks: Vec<&str>,
    ) -> Result<Checked> {
        let repo = &self.job.repos[id];
        self.borrow(id, bench.dir, || {
            if bench.sandbox.is_some() && !repo.setup.is_empty() {
                let worktree = self.create(id, bench.dir, None, &repo.origin)?;
                self.set_up(repo, &worktree)?;
                self.switch(repo, &worktree, commit)?;
                return bench.check(&checks);
            }
            // Where the work is not confined, its new dependencies can be installed too.
            self.create(id, bench.dir, None, commit)?;
            bench.check(&repo.setup.iter().map(String::as_str).chain(checks).collect::<Vec<_>>())
        })
    }

    /// Removes the worktree that `work` makes, so that no later check can pass on what it left.
    fn borrow<T>(&self, id: RepoId, dir: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = work();
        // One that stays is replaced by the next check, and reported by `job clean`.
        Git::at(&self.job.repos[id].path).discard_worktree(&self.docket.settings.root, dir).ok();
        outcome
    }
}
