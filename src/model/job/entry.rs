//! The entries of a job's log.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{CheckRun, Exit};
use crate::model::event::{Actor, FileRef};
use crate::model::id::{ObjectId, RepoName, TaskName};
use crate::model::text::excerpt;
use crate::model::words;

words! {
    pub enum EntryKind {
        Dispatched = "dispatched",
        RunnerStarted = "runner_started",
        TaskAdded = "task_added",
        TaskStarted = "task_started",
        WorkerStarted = "worker_started",
        WorkerLost = "worker_lost",
        WorkerStalled = "worker_stalled",
        TranscriptKept = "transcript_kept",
        Reported = "reported",
        ReportRefused = "report_refused",
        Checked = "checked",
        TaskAccepted = "task_accepted",
        TaskFailed = "task_failed",
        TaskResumed = "task_resumed",
        TaskMoved = "task_moved",
        SeatDown = "seat_down",
        SeatUp = "seat_up",
        BudgetGranted = "budget_granted",
        Voted = "voted",
        Won = "won",
        FollowedUp = "followed_up",
        Asked = "asked",
        Answered = "answered",
        Acknowledged = "acknowledged",
        Waiting = "waiting",
        Woken = "woken",
        Steered = "steered",
        SteerRevoked = "steer_revoked",
        CommandsApproved = "commands_approved",
        CommandsDeclined = "commands_declined",
        Conflicted = "conflicted",
        Restaging = "restaging",
        Staged = "staged",
        StepFailed = "step_failed",
        Notice = "notice",
        CoordinatorChanged = "coordinator_changed",
        LandingStarted = "landing_started",
        LandingUndone = "landing_undone",
        PullRequest = "pull_request",
        Landed = "landed",
        Closed = "closed",
        Cancelled = "cancelled",
        Effort = "effort",
        Cleaned = "cleaned",
        Rated = "rated",
    }
}

words! {
    /// What a check was run on.
    pub enum Subject {
        Base = "base",
        Candidate = "candidate",
        Staged = "staged",
    }
}

/// The log adds `seq`, `prev` and `at` when it appends one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: EntryKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<RepoName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// What gang saw or did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What an agent said, which gang does not vouch for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<Actor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<FileRef>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub on: Subject,
    pub command: String,
    pub exit: Exit,
}

impl Entry {
    pub fn new(kind: EntryKind) -> Self {
        let (task, repo, commit, check) = (None, None, None, None);
        Self { kind, task, repo, commit, check, text: None, claim: None, actor: None, refs: vec![] }
    }

    #[must_use]
    pub fn text(self, text: impl Display) -> Self {
        Self { text: Some(text.to_string()), ..self }
    }

    #[must_use]
    pub fn claim(self, claim: impl Display) -> Self {
        Self { claim: Some(claim.to_string()), ..self }
    }

    #[must_use]
    pub fn commit(self, commit: &ObjectId) -> Self {
        Self { commit: Some(commit.clone()), ..self }
    }

    #[must_use]
    pub fn file(self, file: FileRef) -> Self {
        Self { refs: vec![file], ..self }
    }

    #[must_use]
    pub fn check(self, on: Subject, run: &CheckRun) -> Self {
        let check = Check { on, command: run.command.clone(), exit: run.exit };
        Self { check: Some(check), ..self.file(run.output.clone()) }
    }
}

/// One line for a terminal.
impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 400;
        let about = self.task.as_ref().map(TaskName::as_str);
        let about = about.or(self.repo.as_ref().map(RepoName::as_str));
        let check = |Check { on, command, exit }: &Check| format!("{on}: `{command}` {exit}");
        let details = [
            self.commit.as_ref().map(|commit| commit.short().to_owned()),
            self.check.as_ref().map(check),
            self.text.clone(),
            self.claim.as_ref().map(|claim| format!("(claim) {claim}")),
        ];
        let details: Vec<_> = details.iter().flatten().map(|text| excerpt(text, MOST)).collect();
        let line = format!("{:<12} {:<16} {}", about.unwrap_or("-"), self.kind, details.join("  "));
        f.write_str(line.trim_end())
    }
}
