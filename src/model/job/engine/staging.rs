//! From accepted commits to one checked and reviewed commit in each repository.

use super::acceptance::listed;
use super::{Checked, Engine};
use crate::model::id::ObjectId;
use crate::model::job::entry::{EntryKind, Subject};
use crate::model::job::{CheckRun, Conflict, Phase, RepoId, Stage, Staged, TaskId};

impl Engine<'_> {
    pub(super) fn set_stage(&mut self, repo: RepoId, stage: Stage) {
        let epoch = self.serial();
        let staging = &mut self.job.repos[repo].staging;
        (staging.stage, staging.epoch, staging.fault) = (stage, epoch, None);
    }

    /// More work is coming, so what was staged and reviewed is out of date.
    pub(super) fn unstage(&mut self, repo: RepoId) {
        self.set_stage(repo, Stage::Open);
        self.void_reviews(repo, None);
    }

    pub(super) fn begin_staging(&mut self) {
        let mut work = self.job.tasks.iter().filter(|task| task.contributes()).peekable();
        if work.peek().is_some() && work.all(|task| task.run.phase == Phase::Done) {
            for repo in 0..self.job.repos.len() {
                if self.job.repos[repo].staging.stage == Stage::Open {
                    self.set_stage(repo, Stage::Merging);
                }
            }
        }
    }

    pub fn measured(&mut self, repo: RepoId, runs: Vec<CheckRun>) {
        self.log_checks(repo, Subject::Base, &self.job.repos[repo].origin.clone(), &runs);
        self.job.repos[repo].staging.baseline = Some(runs);
    }

    pub fn merged(&mut self, repo: RepoId, staged: Staged) {
        let entry = self.about_repo(repo, EntryKind::Staged).commit(&staged.commit);
        self.log(entry.text(format_args!("on {}", staged.base.short())));
        self.void_reviews(repo, Some(&staged.commit));
        let unchecked = staged.commit == staged.base
            || self.job.checks(repo, self.job.work_in(repo)).is_empty();
        let staging = &mut self.job.repos[repo].staging;
        (staging.staged, staging.results) = (Some(staged), Vec::new());
        self.set_stage(repo, if unchecked { Stage::Passed } else { Stage::Checking });
    }

    pub fn stage_checked(&mut self, repo: RepoId, checked: Checked) {
        if let Some(Staged { commit, .. }) = self.job.repos[repo].staging.staged.clone() {
            self.log_checks(repo, Subject::Staged, &commit, &checked.runs);
        }
        self.set_stage(repo, checked.failure().map_or(Stage::Passed, |_| Stage::Failed));
        self.job.repos[repo].staging.results = checked.runs;
    }

    fn log_checks(&mut self, repo: RepoId, on: Subject, commit: &ObjectId, runs: &[CheckRun]) {
        for run in runs {
            self.log(self.about_repo(repo, EntryKind::Checked).commit(commit).check(on, run));
        }
    }

    /// `owner`'s commit did not merge, for the staging or for the worktree of `held`.
    pub fn conflicted(&mut self, owner: TaskId, conflict: Conflict, held: Option<TaskId>) {
        held.into_iter().for_each(|held| self.enter(held, Phase::Pending));
        // Two dependents can run into the same conflict.
        if self.run(owner).phase != Phase::Done {
            return;
        }
        let paths = listed(&conflict.paths);
        self.log(self.about(owner, EntryKind::Conflicted).commit(&conflict.onto).text(&paths));
        let text = format!(
            "Your accepted work conflicts with other work in: {paths}. gang has begun the merge in \
             your worktree. Edit those files to keep what both sides meant, leave no conflict \
             markers, and report `done` again. gang completes the merge. A file that is binary, or \
             that one side deleted, has no markers: the other side's is `git show {}:PATH`.",
            conflict.onto
        );
        self.run(owner).conflict = Some(conflict);
        self.reopen(owner, text);
    }

    /// Gives a finished task more to do.
    pub(super) fn reopen(&mut self, id: TaskId, text: String) {
        self.unstage(self.job.tasks[id].repo);
        self.hand_back(id, text);
    }
}
