//! What is to be done next. Every step is safe to take again.

use std::collections::BTreeSet;

use super::Engine;
use crate::error::{Error, Result};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Job, Phase, RepoId, Stage, TaskId, reason};
use crate::model::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Task {
        id: TaskId,
        epoch: u32,
        step: TaskStep,
    },
    Repo {
        id: RepoId,
        epoch: u32,
        step: RepoStep,
    },
    /// Mail the coordinator the notice with this number.
    Notify(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskStep {
    /// Make the worktree.
    Prepare,
    /// Leave a conflict in the worktree, as markers.
    Confront,
    /// See to it that the task has a live worker.
    Start,
    /// Mail the worker the letter with this number.
    Post(u32),
    Commit,
    Check,
    /// Look at what the task waits for.
    Look,
    /// Let the worker finish its turn, and keep its transcript.
    Retain,
    /// End the worker, and remove a worktree that was only for reading.
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepoStep {
    /// Run the checks on the base, to tell a fault of the work from one that was there before.
    Baseline,
    Merge,
    Check,
}

/// The steps of one lane are taken one at a time, and different lanes side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Task(TaskId),
    Repo(RepoId),
    Coordinator,
}

impl Step {
    pub fn lane(self) -> Lane {
        match self {
            Self::Task { id, .. } => Lane::Task(id),
            Self::Repo { id, .. } => Lane::Repo(id),
            Self::Notify(_) => Lane::Coordinator,
        }
    }
}

impl Job {
    pub fn steps(&self, now: Time) -> Vec<Step> {
        let (tasks, repos) = (0..self.tasks.len(), 0..self.repos.len());
        let lanes = tasks.map(Lane::Task).chain(repos.map(Lane::Repo)).chain([Lane::Coordinator]);
        lanes.filter_map(|lane| self.step(lane, now)).collect()
    }

    /// Whether the job can do without a runner.
    pub fn is_at_rest(&self, now: Time) -> bool {
        !self.state().is_under_way() && self.steps(now).is_empty()
    }

    /// Whether a step has broken, as one does when a crash takes its program from under it.
    pub fn has_fault(&self) -> bool {
        let (tasks, repos) = (self.tasks.iter(), self.repos.iter());
        let mut faults = tasks.map(|it| &it.run.fault).chain(repos.map(|it| &it.staging.fault));
        self.progress.ending.is_none() && faults.any(Option::is_some)
    }

    fn step(&self, lane: Lane, now: Time) -> Option<Step> {
        Some(match lane {
            Lane::Task(id) => {
                Step::Task { id, epoch: self.tasks[id].run.epoch, step: self.task_step(id, now)? }
            }
            Lane::Repo(id) => {
                Step::Repo { id, epoch: self.repos[id].staging.epoch, step: self.repo_step(id)? }
            }
            Lane::Coordinator => Step::Notify(self.progress.notices.first()?.0),
        })
    }

    fn task_step(&self, id: TaskId, now: Time) -> Option<TaskStep> {
        let task = &self.tasks[id];
        let run = &task.run;
        match &run.phase {
            _ if run.fault.is_some() => None,
            Phase::Preparing if run.checkout.is_none() => Some(TaskStep::Prepare),
            Phase::Preparing => Some(TaskStep::Confront),
            Phase::Starting => Some(TaskStep::Start),
            Phase::Working => {
                let letter = run.letters.iter().find(|letter| !letter.posted)?;
                letter
                    .message
                    .as_ref()
                    .and(task.live_worker())
                    .map(|_| TaskStep::Post(letter.number))
            }
            Phase::Committing => Some(TaskStep::Commit),
            Phase::Checking { .. } => self.may_check().then_some(TaskStep::Check),
            Phase::Waiting(wait) => (wait.next <= now).then_some(TaskStep::Look),
            Phase::Done | Phase::Failed(_) if run.winding_down => Some(TaskStep::Retain),
            Phase::Done | Phase::Failed(_) => {
                let has_scratch = task.kind.is_scratch() && run.checkout.is_some();
                (run.worker.is_some() || run.hitching || has_scratch).then_some(TaskStep::Release)
            }
            Phase::Pending | Phase::Asking | Phase::Orphaned(_) => None,
        }
    }

    fn repo_step(&self, id: RepoId) -> Option<RepoStep> {
        let staging = &self.repos[id].staging;
        // The first worker is not made to share the machine with a second checkout.
        let begun = || self.work_in(id).any(|task| self.tasks[task].was_begun());
        let has_checks = || !self.checks(id, self.work_in(id)).is_empty();
        match staging.stage {
            _ if staging.fault.is_some() || self.progress.ending.is_some() => None,
            _ if !self.may_check() => None,
            _ if staging.baseline.is_none() && begun() && has_checks() => Some(RepoStep::Baseline),
            Stage::Merging => Some(RepoStep::Merge),
            Stage::Checking => Some(RepoStep::Check),
            Stage::Open | Stage::Passed | Stage::Failed => None,
        }
    }

    fn may_check(&self) -> bool {
        self.progress.unapproved.is_empty()
    }

    /// Whether the outcome of a step that was begun earlier would still be of use.
    pub fn wants(&self, step: Step, now: Time) -> bool {
        const BASELINE: RepoStep = RepoStep::Baseline;
        match (self.step(step.lane(), now), step) {
            // The base is the same in every epoch.
            (Some(Step::Repo { step: BASELINE, .. }), Step::Repo { step: BASELINE, .. }) => true,
            (wanted, step) => wanted == Some(step),
        }
    }
}

impl Engine<'_> {
    /// Takes in what a step found, or why it broke, unless the job has moved on meanwhile.
    pub fn conclude(&mut self, step: Step, outcome: Result<impl FnOnce(&mut Self)>) {
        if !self.job.wants(step, self.now) {
            return;
        }
        let why = match outcome {
            Ok(take_in) => return take_in(self),
            Err(error) => reason(&error),
        };
        let entry = match step.lane() {
            Lane::Task(id) => {
                self.run(id).fault = Some(why.clone());
                self.about(id, EntryKind::StepFailed)
            }
            Lane::Repo(id) => {
                self.job.repos[id].staging.fault = Some(why.clone());
                self.about_repo(id, EntryKind::StepFailed)
            }
            Lane::Coordinator => {
                self.notified();
                Entry::new(EntryKind::StepFailed)
            }
        };
        self.log(entry.text(why));
    }

    pub fn notified(&mut self) {
        self.job.progress.notices.remove(0);
    }

    /// Refuses to replace, unasked, a runner that may die at the same step for ever.
    pub fn revive(&mut self) -> Result<()> {
        let progress = &mut self.job.progress;
        match progress.revived_at.replace(progress.serial) == Some(progress.serial) {
            true => Err(Error::failed("it was restarted, and died before the job had moved on")),
            false => Ok(()),
        }
    }

    /// A later runner has the environment of whoever started it, so the log says what that lacks.
    pub fn runner_started(&mut self, path: Option<String>, variables: BTreeSet<String>) {
        let progress = &mut self.job.progress;
        let lost: Vec<_> = progress.variables.difference(&variables).map(String::as_str).collect();
        let text =
            (!lost.is_empty()).then(|| format!("without {}, which the first had", lost.join(", ")));
        if progress.runs == 0 {
            (progress.path, progress.variables) = (path, variables);
        }
        progress.runs += 1;
        self.log(Entry { text, ..Entry::new(EntryKind::RunnerStarted) });
    }
}
