//! From a worktree to an accepted commit. A worker's word counts for nothing here.

use std::path::PathBuf;

use super::Engine;
use crate::error::Error;
use crate::model::id::ObjectId;
use crate::model::job::entry::{EntryKind, Subject};
use crate::model::job::{Accepted, CheckRun, Checkout, MAX_RETURNS, Need, Phase, Presence, TaskId};

const PATHS_SHOWN: usize = 20;

/// What a worker handed in, as gang committed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// The paths that differ from what it was given.
    pub changed: Vec<String>,
    /// The paths of its conflict that still hold markers.
    pub unresolved: Vec<String>,
}

/// Checks that were run in order, up to the first that failed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    pub runs: Vec<CheckRun>,
    /// The end of the last one's output.
    pub tail: String,
}

impl Checked {
    pub fn failure(&self) -> Option<&CheckRun> {
        self.runs.last().filter(|run| !run.exit.passed())
    }
}

pub(super) fn listed(paths: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = paths.iter().take(PATHS_SHOWN).map(AsRef::as_ref).collect();
    let more = paths.len().checked_sub(PATHS_SHOWN + 1).map(|n| format!(" and {} more", n + 1));
    shown.join(", ") + &more.unwrap_or_default()
}

impl Engine<'_> {
    pub fn prepared(&mut self, id: TaskId, checkout: Checkout) {
        let run = self.run(id);
        (run.checkout, run.unready) = (Some(checkout), None);
        self.enter(id, Phase::Starting);
    }

    /// The worktree is there, and its setup is to be tried again.
    pub fn unready(&mut self, id: TaskId, git_dir: PathBuf, error: &Error) {
        self.log(self.about(id, EntryKind::StepFailed).text(&error.message));
        let run = self.run(id);
        (run.unready, run.fault) = (Some(git_dir), Some(error.message.clone()));
    }

    /// The worktree has been made again, so any merge that was open in it is to be begun again.
    pub fn rebuilt(&mut self, id: TaskId, git_dir: PathBuf) {
        let run = self.run(id);
        run.checkout.iter_mut().for_each(|checkout| checkout.git_dir.clone_from(&git_dir));
        let next = if run.conflict.is_some() { Phase::Preparing } else { Phase::Starting };
        run.worker.iter_mut().for_each(|worker| worker.presence = Presence::Dismissed);
        self.enter(id, next);
    }

    /// The worktree is in no state to be committed, or its history is not fit to land.
    pub fn flawed(&mut self, id: TaskId, flaw: String) {
        self.send_back(id, None, flaw, "");
    }

    pub fn committed(&mut self, id: TaskId, candidate: Candidate) {
        let Candidate { commit, tree, changed, unresolved } = candidate;
        self.run(id).authored |= !changed.is_empty();
        let task = &self.job.tasks[id];
        let conflict = task.run.conflict.as_ref();
        let is_owned = |path: &&String| {
            task.owns.is_empty()
                || task.owns.iter().any(|owned| owned.covers(path))
                || conflict.is_some_and(|conflict| conflict.paths.contains(path))
        };
        let strays: Vec<_> = changed.iter().filter(|path| !is_owned(path)).collect();
        // Where Git can mark nothing, as in a binary file, doing nothing would pass for a choice.
        let unasked = conflict.filter(|conflict| !conflict.escalated).into_iter();
        let untouched: Vec<_> =
            unasked.flat_map(|it| &it.paths).filter(|it| !changed.contains(it)).collect();
        let reason = if task.run.refused.as_ref() == Some(&tree) {
            return self.fail(id, "its work was sent back, and handed in again unchanged".into());
        } else if !unresolved.is_empty() {
            format!("conflict markers are left in {}", listed(&unresolved))
        } else if !untouched.is_empty() {
            let text = format!(
                "Both this task and other work changed {}, which cannot be merged, and it has \
                 left that as it found it. Which side should be kept?",
                listed(&untouched)
            );
            self.log(self.about(id, EntryKind::Asked).text(&text));
            self.run(id).conflict.iter_mut().for_each(|conflict| conflict.escalated = true);
            return self.raise(id, Need::Input, text);
        } else if changed.is_empty() && conflict.is_none() {
            "nothing was changed".to_owned()
        } else if !strays.is_empty() {
            let given = task.run.checkout.as_ref().map_or("", |checkout| checkout.given.short());
            format!("paths that the task does not own differ from {given}: {}", listed(&strays))
        } else if self.job.checks(task.repo, [id]).is_empty() {
            return self.accept(id, commit);
        } else {
            return self.enter(id, Phase::Checking { commit, tree });
        };
        self.send_back(id, Some(tree), reason, "");
    }

    pub fn checked(&mut self, id: TaskId, checked: Checked) {
        let Phase::Checking { commit, tree } = self.run(id).phase.clone() else { return };
        for run in &checked.runs {
            let entry = self.about(id, EntryKind::Checked).commit(&commit);
            self.log(entry.check(Subject::Candidate, run));
        }
        self.run(id).results.clone_from(&checked.runs);
        let Some(CheckRun { command, exit, .. }) = checked.failure() else {
            return self.accept(id, commit);
        };
        let baseline = &self.job.repos[self.job.tasks[id].repo].staging.baseline;
        let before = baseline.iter().flatten().find(|run| run.command == *command);
        let before = before.map(|run| format!(" (on the base it {})", run.exit));
        let reason = format!("the check `{command}` {exit}{}", before.unwrap_or_default());
        self.send_back(id, Some(tree), reason, &checked.tail);
    }

    fn accept(&mut self, id: TaskId, commit: ObjectId) {
        if let Some(late) = self.run(id).letters.iter_mut().rfind(|it| it.message.is_none()) {
            late.text += "\n\nThis came after your report. See that your work keeps to it, and \
                          report `done` again.";
            return self.carry_on(id);
        }
        self.log(self.about(id, EntryKind::TaskAccepted).commit(&commit));
        let at = self.now;
        let run = self.run(id);
        let hitch = run.worker.as_ref().map(|worker| worker.id.clone());
        (run.accepted, run.conflict) = (Some(Accepted { commit, at, hitch }), None);
        (run.returns, run.refused, run.answer) = (0, None, None);
        self.end(id, Phase::Done);
    }

    fn send_back(&mut self, id: TaskId, tree: Option<ObjectId>, reason: String, output: &str) {
        self.log(self.about(id, EntryKind::ReportRefused).text(&reason));
        let (most, repairs) = match self.job.tasks[id].is_contender() {
            true => (1, "repair"),
            false => (MAX_RETURNS, "repairs"),
        };
        let run = self.run(id);
        if run.returns >= most {
            return self.fail(id, format!("after {most} {repairs}, {reason}"));
        }
        (run.returns, run.refused) = (run.returns + 1, tree);
        let output = match output.trim() {
            "" => String::new(),
            output => format!("Its output ends:\n\n{output}\n\n"),
        };
        let next = "Put that right and report `done` again, with a summary of the whole task; \
                    or report `fail` if you cannot.";
        self.hand_back(id, format!("Your work is not accepted: {reason}.\n\n{output}{next}"));
    }
}
