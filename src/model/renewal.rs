//! The three ways in which an agent gets a fresh start and keeps its place: compacting its context,
//! clearing it, and restarting its harness. Each ends with a note that tells it how to go on.

use serde::{Deserialize, Serialize};

use super::event::EventKind;
use super::id::{HitchId, MessageId};
use super::mail::{Office, Purpose};
use super::time::Time;
use super::words;

words! {
    pub enum Method {
        Compact = "compaction",
        Clear = "clear",
        Rehitch = "rehitch",
    }
}

words! {
    pub enum Phase {
        /// Waiting for the agent to come to rest.
        Queued = "queued",
        /// Stored before anything is done, so from here on it may have happened.
        Submitted = "submitted",
        /// It has happened, and the note is on its way.
        Continuing = "continuing",
        Completed = "completed",
        Failed = "failed",
        Unverified = "unverified",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renewal {
    pub id: MessageId,
    pub method: Method,
    #[serde(rename = "status")]
    pub phase: Phase,
    /// What it waits for, or why it did not complete.
    pub reason: Option<String>,
    /// Stored in the inbox with the request, and withheld until it is due.
    pub note: MessageId,
    pub requester: Option<HitchId>,
    pub started_at: Time,
    /// The conversation that it was submitted in.
    pub previous_session_id: Option<String>,
    /// A compaction has been seen to run.
    pub begun: bool,
    /// A turn started after the command was submitted, and may have made the harness drop it.
    pub overtaken: bool,
    /// Since when the harness has done nothing about the command.
    pub resting_since: Option<Time>,
}

impl Method {
    pub fn office(self) -> Office {
        match self {
            Self::Compact => Office::Compact,
            Self::Clear => Office::Clear,
            Self::Rehitch => Office::Rehitch,
        }
    }

    pub fn purpose(self) -> Purpose {
        if self == Self::Clear { Purpose::Clear } else { Purpose::Resume }
    }
}

impl Renewal {
    pub fn new(method: Method, requester: Option<HitchId>, now: Time) -> Self {
        let id = MessageId::random(method.office().as_str());
        Self {
            note: MessageId::derived("resume", &id),
            id,
            method,
            phase: Phase::Queued,
            reason: None,
            requester,
            started_at: now,
            previous_session_id: None,
            begun: false,
            overtaken: false,
            resting_since: None,
        }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.phase, Phase::Queued | Phase::Submitted | Phase::Continuing)
    }

    /// Mail must not reach a conversation that may have lost its instructions.
    pub fn is_doubtful_clear(&self) -> bool {
        (self.method, self.phase) == (Method::Clear, Phase::Unverified)
    }

    pub fn holds_mail(&self) -> bool {
        self.is_under_way() || self.is_doubtful_clear()
    }

    /// The event that marks its present phase.
    pub fn event_kind(&self) -> EventKind {
        use EventKind as Kind;
        let [compact, clear, rehitch] = match self.phase {
            Phase::Queued => [Kind::CompactionWaiting, Kind::ClearWaiting, Kind::RehitchWaiting],
            Phase::Submitted | Phase::Continuing => {
                [Kind::CompactionSubmitted, Kind::ClearSubmitted, Kind::RehitchStarted]
            }
            Phase::Completed => {
                [Kind::CompactionCompleted, Kind::ClearCompleted, Kind::RehitchCompleted]
            }
            Phase::Failed => [Kind::CompactionFailed, Kind::ClearFailed, Kind::RehitchFailed],
            Phase::Unverified => {
                [Kind::CompactionUnverified, Kind::ClearUnverified, Kind::RehitchAttention]
            }
            Phase::Cancelled => {
                [Kind::CompactionCancelled, Kind::ClearCancelled, Kind::RehitchCancelled]
            }
        };
        match self.method {
            Method::Compact => compact,
            Method::Clear => clear,
            Method::Rehitch => rehitch,
        }
    }
}
