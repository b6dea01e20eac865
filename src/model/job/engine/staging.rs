//! From accepted commits to one checked and reviewed commit in each repository.

use std::path::PathBuf;

use super::acceptance::listed;
use super::{Checked, Engine};
use crate::model::id::{ObjectId, TaskName};
use crate::model::job::entry::{EntryKind, Subject};
use crate::model::job::{
    CheckRun, Conflict, Need, Phase, RepoId, Run, Stage, Staged, Task, TaskId, TaskKind,
};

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

    pub fn measured(&mut self, repo: RepoId, bench: PathBuf, runs: Vec<CheckRun>) {
        self.log_checks(repo, Subject::Base, &self.job.repos[repo].origin.clone(), &runs);
        let staging = &mut self.job.repos[repo].staging;
        (staging.bench, staging.baseline) = (Some(bench), Some(runs));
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
        self.run(owner).conflict = Some(conflict);
        let text = format!(
            "Your accepted work conflicts with other work in: {paths}. gang has begun the merge in \
             your worktree. Edit those files to keep what both sides meant, leave no conflict \
             markers, and report `done` again. gang completes the merge."
        );
        self.reopen(owner, text);
    }

    /// Gives a finished task more to do.
    pub(super) fn reopen(&mut self, id: TaskId, text: String) {
        self.unstage(self.job.tasks[id].repo);
        self.hand_back(id, text);
    }

    /// The reviews that count, with the axis and commit of each.
    pub(super) fn reviews(&self, repo: RepoId) -> Vec<(TaskId, &TaskName, &ObjectId)> {
        let review = |id: TaskId| match &self.job.tasks[id] {
            Task { kind: TaskKind::Review { axis, commit }, repo: of, run, .. } => {
                (*of == repo && !run.void).then_some((id, axis, commit))
            }
            _ => None,
        };
        self.ids().filter_map(review).collect()
    }

    fn void_reviews(&mut self, repo: RepoId, except: Option<&ObjectId>) {
        let stale = self.reviews(repo).into_iter().filter(|(.., commit)| Some(*commit) != except);
        for id in stale.map(|(id, ..)| id).collect::<Vec<_>>() {
            let task = &self.job.tasks[id];
            if task.question().is_some_and(|question| question.need == Need::Waiver) {
                self.end(id, Phase::Done);
            } else if !task.has_ended() {
                self.stop(id, "the commit under review was replaced");
            }
            self.run(id).void = true;
        }
    }

    pub(super) fn order_reviews(&mut self) {
        let passed = self.job.repos.iter().all(|repo| repo.staging.stage == Stage::Passed);
        if !self.job.policy.review || !passed {
            return;
        }
        for repo in 0..self.job.repos.len() {
            let Some(Staged { commit, .. }) = self.job.repos[repo].change().cloned() else {
                continue;
            };
            for (axis, brief) in self.job.charter.axes.clone() {
                if !self.reviews(repo).iter().any(|(_, ordered, _)| **ordered == axis) {
                    let name = self.free_name(&format!("review-{axis}"));
                    let kind = TaskKind::Review { axis, commit: commit.clone() };
                    let (seat, run) = (self.job.policy.seat.clone(), Run::default());
                    let (owns, checks, after, contracts) = Default::default();
                    self.add([Task {
                        name,
                        kind,
                        repo,
                        brief,
                        owns,
                        checks,
                        after,
                        contracts,
                        seat,
                        run,
                    }]);
                }
            }
        }
    }

    fn free_name(&self, stem: &str) -> TaskName {
        let taken = |name: &TaskName| {
            self.job.tasks.iter().any(|task| task.name.as_str().eq_ignore_ascii_case(name.as_str()))
        };
        let mut name = TaskName::like(stem, "");
        for number in 2.. {
            if !taken(&name) {
                break;
            }
            name = TaskName::like(stem, &format!("-{number}"));
        }
        name
    }

    /// Findings hold the job up until a person sends them to a task or waives them.
    pub(super) fn reviewed(&mut self, id: TaskId, findings: Vec<String>) {
        let text: String = findings.iter().map(|finding| format!("- {finding}\n")).collect();
        self.run(id).findings = findings;
        if text.is_empty() {
            self.log(self.about(id, EntryKind::TaskAccepted).claim("no findings"));
            self.end(id, Phase::Done);
        } else {
            self.log(self.about(id, EntryKind::Asked).claim(&text));
            self.raise(id, Need::Waiver, text);
        }
    }
}
