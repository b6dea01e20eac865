//! The step that commits what a worker has handed in.

use std::path::PathBuf;

use super::{Errand, Finding, finding};
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::job::engine::Candidate;
use crate::model::job::{Checkout, TaskId};
use crate::model::text::excerpt;
use crate::work::git::Change;

impl Errand<'_> {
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
        if self.job.progress.runs > 1 {
            worktree.break_locks(&branch)?;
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
        let mut commit = worktree.commit(&branch, &tree, &self.message(id), is_draft)?;
        if !worktree.git.contains(&commit, start)? {
            return Ok(Err(format!("the branch no longer holds the commit {start}")));
        } else if worktree.has_committed(start, private)? {
            let private = private.join(", ");
            return Ok(Err(format!("one of your commits holds a private file ({private})")));
        }
        // A judge's worktree has every branch, and a harness names itself in commits of its own.
        if task.is_contender() && commit != *start {
            commit = worktree.squash(&branch, &commit, start, &self.message(id))?;
        }
        let changed = worktree.git.changed_between(given, &tree)?;
        let guarded = self.docket.guarded(self.job, id)?;
        let is_guarded = |path: &&PathBuf| {
            let path = PathBuf::from(path.to_string_lossy().to_lowercase());
            guarded.iter().any(|guarded| path.starts_with(guarded.to_lowercase()))
        };
        if let Some(path) = changed.iter().find(is_guarded) {
            return Ok(Err(format!(
                "a harness would obey {} outside your sandbox, so it must stay as it was",
                path.display()
            )));
        }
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
        let summary = task.run.summary.as_deref().filter(|_| !task.is_contender());
        let summary = summary.unwrap_or_default().trim();
        let texts = [summary, &task.brief, &job.charter.title];
        let subject =
            excerpt(texts.iter().find_map(|text| text.lines().next()).unwrap_or("Work"), 72);
        let body = summary.strip_prefix(&subject).unwrap_or(summary).trim();
        let trailer = self.trailer(id) + "\n";
        let parts = [&subject, body, &trailer].into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("\n\n")
    }
}
