//! The step that makes a repository's one result.

use super::trees::Combined;
use super::{Errand, Finding, finding};
use crate::error::{Error, Result};
use crate::model::id::ObjectId;
use crate::model::job::{RepoId, Staged};
use crate::work::git::{Git, Merge};

impl Errand<'_> {
    pub fn stage(&self, id: RepoId) -> Result<Finding> {
        let (job, repo) = (self.job, &self.job.repos[id]);
        let git = Git::at(&repo.path);
        let base = git.landing_point(repo)?;
        let base =
            base.ok_or_else(|| Error::failed(format!("the branch {} is gone", repo.base)))?;
        let combined = match git.contains(&base, &repo.origin)? {
            true => self.combine(repo, &base, job.work_in(id))?,
            false => self.transplant(id, &base)?,
        };
        let commit = match combined {
            Ok(commit) => commit,
            Err((owner, conflict)) => {
                return finding(move |engine| engine.conflicted(owner, conflict, None));
            }
        };
        let (branch, ours) = (job.staging_branch(id), repo.staging.staged.as_ref());
        let present = git.tip(&branch)?;
        if let Some(other) = present.as_ref().filter(|it| **it != commit) {
            if let Some(checkout) = git.checkout_of(&branch)? {
                let place = checkout.dir.display();
                return Err(Error::failed(format!("{branch} has to move, and {place} is on it"))
                    .hint("switch to another branch there"));
            }
            let kept = format!("{branch}-kept-{}", other.short());
            if ours.is_none_or(|ours| ours.commit != *other) && git.tip(&kept)?.is_none() {
                git.move_branch(&kept, None, Some(other), "gang: keep")?;
            }
        }
        git.move_branch(&branch, present.as_ref(), Some(&commit), "gang: stage")?;
        finding(move |engine| engine.merged(id, Staged { base, commit }))
    }

    /// For a target whose history was rewritten. A merge would bring back what the user dropped,
    /// so the job's own change becomes one new commit.
    fn transplant(&self, id: RepoId, base: &ObjectId) -> Result<Combined> {
        let (job, repo) = (self.job, &self.job.repos[id]);
        let work = match self.combine(repo, &repo.origin, job.work_in(id))? {
            Ok(work) => work,
            conflict => return Ok(conflict),
        };
        let message = format!("{}\n\nGang-Job: {}\n", job.charter.title, job.id);
        match Git::at(&repo.path).replay(&repo.origin, &work, base, &message, job.created_at)? {
            Merge::Clean(commit) => Ok(Ok(commit)),
            Merge::Conflict(paths) => Err(Error::failed(format!(
                "{} no longer holds {}, where the work began, and differs from that in {}",
                repo.target,
                repo.origin.short(),
                paths.join(", ")
            ))
            .hint(format!("restore it, or pick the commits from the branches gang/{}/*", job.id))),
        }
    }
}
