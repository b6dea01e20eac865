//! One task of a job: what it is, and where it stands.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::council::Ballot;
use super::owns::Owned;
use super::wake::Wait;
use super::{CheckRun, Effort, Outage, RepoId, Seat, TaskId, TaskKind};
use crate::model::event::FileRef;
use crate::model::id::{HitchId, MessageId, ObjectId, TaskName};
use crate::model::time::Time;
use crate::model::words;

/// How often work or a plan is sent back.
pub(super) const MAX_RETURNS: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub name: TaskName,
    pub kind: TaskKind,
    pub repo: RepoId,
    pub brief: String,
    /// Empty if it may change anything.
    pub owns: Vec<Owned>,
    pub checks: Vec<String>,
    pub after: Vec<TaskId>,
    /// The tasks whose briefs it is shown.
    pub contracts: Vec<TaskId>,
    pub seat: Seat,
    pub run: Run,
}

/// All that changes while a task runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub phase: Phase,
    /// New with each phase, so that the outcome of an earlier phase's step is known for stale.
    pub epoch: u32,
    pub since: Time,
    /// Why the last step broke. The step is taken again once this is cleared.
    pub fault: Option<String>,
    /// It no longer counts for or against the job, like the review of a commit since replaced.
    pub void: bool,

    pub checkout: Option<Checkout>,
    /// The Git directory of a worktree whose setup has failed.
    pub unready: Option<PathBuf>,
    pub conflict: Option<Conflict>,

    /// Present for as long as the team has a record of the agent, alive or not.
    pub worker: Option<Worker>,
    /// An agent may have been hitched that is not on record here yet.
    pub hitching: bool,
    pub conversation: Option<Conversation>,
    pub trouble: Option<Trouble>,
    /// Whether a stall has been answered with a restart since the last report.
    pub restarted: bool,
    /// Mail for the worker that is not yet proven delivered.
    pub letters: Vec<Letter>,
    pub questions: Vec<Question>,

    /// How often its work has been sent back.
    pub returns: u8,
    /// The tree that was last sent back.
    pub refused: Option<ObjectId>,
    /// The worker's own account, which proves nothing.
    pub summary: Option<String>,
    pub findings: Vec<String>,
    pub accepted: Option<Accepted>,
    pub results: Vec<CheckRun>,

    /// It has handed in a change or an answer, whatever became of that.
    pub authored: bool,
    pub answer: Option<FileRef>,
    pub ballot: Option<Ballot>,
    pub won: bool,
    /// Its [`Task::result`] as the judges saw it.
    pub judged: Option<String>,

    /// It has ended, and its worker may finish its turn before the transcript is kept.
    pub winding_down: bool,
    pub transcript: Option<FileRef>,
    pub effort: Effort,
    /// The seats that it has been moved from, and what each had spent on it.
    pub former: Vec<(Seat, Effort)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Pending,
    /// Its worktree is being made, or given a conflict to resolve.
    Preparing,
    Starting,
    Working,
    Committing,
    Checking {
        commit: ObjectId,
        tree: ObjectId,
    },
    /// Its last question is open.
    Asking,
    Waiting(Wait),
    Orphaned(String),
    Done,
    Failed(String),
}

words! {
    /// A phase as people and scripts see it.
    pub enum TaskState {
        Pending = "pending",
        InProgress = "in_progress",
        NeedsInput = "needs_input",
        Blocked = "blocked",
        Waiting = "waiting",
        Orphaned = "orphaned",
        Done = "done",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// Recorded before any agent could rewrite the worktree's `.git` file.
    pub git_dir: PathBuf,
    /// The commit that the task's own must descend from.
    pub start: ObjectId,
    /// The commit or tree that gang handed over. What differs from it is the worker's doing.
    pub given: ObjectId,
}

/// The task's accepted commit does not merge with `onto`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    pub onto: ObjectId,
    pub paths: Vec<String>,
    /// A person has been asked about those of them that were handed in untouched.
    pub escalated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    pub commit: ObjectId,
    pub at: Time,
    pub hitch: Option<HitchId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worker {
    pub id: HitchId,
    pub presence: Presence,
    /// The first message of its harness's present run.
    pub opener: MessageId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Alive,
    Dead,
    /// To be replaced, whatever it looks like.
    Dismissed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub transcript: Option<PathBuf>,
}

/// Why a live worker is getting nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Stalled { since: Time },
    Dialog(Dialog),
    Seat(Outage),
}

words! {
    /// When a harness stopped at something that only a person can answer.
    pub enum Dialog {
        AtStart = "at_start",
        AtWork = "at_work",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub number: u32,
    pub text: String,
    /// The message that carries it, which is chosen before anything is sent.
    pub message: Option<MessageId>,
    pub posted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub need: Need,
    pub text: String,
    pub answer: Option<String>,
    pub acknowledged: bool,
}

words! {
    pub enum Need {
        Input = "input",
        Obstacle = "obstacle",
        /// A review's findings, which the answer waives.
        Waiver = "waiver",
    }
}

impl Task {
    pub fn state(&self) -> TaskState {
        match self.run.phase {
            Phase::Done => TaskState::Done,
            _ if self.run.fault.is_some() => TaskState::Failed,
            Phase::Failed(_) => TaskState::Failed,
            Phase::Pending => TaskState::Pending,
            Phase::Asking if self.question().is_some_and(|q| q.need == Need::Obstacle) => {
                TaskState::Blocked
            }
            Phase::Asking => TaskState::NeedsInput,
            Phase::Waiting(_) => TaskState::Waiting,
            Phase::Orphaned(_) => TaskState::Orphaned,
            Phase::Preparing
            | Phase::Starting
            | Phase::Working
            | Phase::Committing
            | Phase::Checking { .. } => TaskState::InProgress,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.run.phase, Phase::Done | Phase::Failed(_))
    }

    /// Whether its commit is part of the job's result.
    pub fn contributes(&self) -> bool {
        self.is_author() && self.run.answer.is_none()
    }

    /// Whether its commit or its answer is.
    pub fn is_author(&self) -> bool {
        (self.kind == TaskKind::Work || self.run.won) && !self.run.void
    }

    /// Names the answer or the commit that was last accepted from it.
    pub(super) fn result(&self) -> Option<String> {
        let answer = self.run.answer.as_ref().map(|answer| answer.sha256.clone());
        answer.or_else(|| Some(self.run.accepted.as_ref()?.commit.to_string()))
    }

    /// A candidate that has not won.
    pub fn is_contender(&self) -> bool {
        self.kind == TaskKind::Candidate && !self.run.won
    }

    pub fn is_passing(&self) -> bool {
        self.run.won || self.is_contender() && self.run.phase == Phase::Done
    }

    /// Whether it is a candidate that can win, or votes on those.
    pub(super) fn has_say(&self) -> bool {
        self.is_passing() || self.kind.order().is_some()
    }

    /// Each seat that has had it, and what it spent.
    pub fn stints(&self) -> impl Iterator<Item = (&Seat, Effort)> {
        let former = self.run.former.iter().map(|(seat, effort)| (seat, *effort));
        former.chain([(&self.seat, self.run.effort)])
    }

    pub fn was_begun(&self) -> bool {
        self.stints().any(|(_, effort)| effort.turns > 0)
    }

    /// Its worker has a letter coming that has not been counted as a prompt.
    pub fn has_mail_held(&self) -> bool {
        let is_held = |letter: &Letter| letter.message.is_none();
        self.run.phase == Phase::Working && self.run.letters.iter().any(is_held)
    }

    /// The question that is open now.
    pub fn question(&self) -> Option<&Question> {
        self.run.questions.last().filter(|_| self.run.phase == Phase::Asking)
    }

    pub fn live_worker(&self) -> Option<&HitchId> {
        let worker = self.run.worker.as_ref()?;
        (worker.presence == Presence::Alive).then_some(&worker.id)
    }

    /// A waiting task has no slot: it may be waiting for a task that needs one.
    pub(super) fn holds_slot(&self) -> bool {
        use TaskState::{Blocked, InProgress, NeedsInput};
        matches!(self.state(), InProgress | NeedsInput | Blocked)
    }

    pub(super) fn is_prepared(&self) -> bool {
        let Run { checkout, conflict, .. } = &self.run;
        checkout.as_ref().is_some_and(|c| conflict.as_ref().is_none_or(|x| x.onto == c.start))
    }
}
