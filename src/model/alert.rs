//! What the operator is told of without asking.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::agent::{Activity, Agent, Rule, Status};
use super::mail::{Header, Receipt};
use super::observation::Shortage;
use super::time::{Time, seconds};
use super::words;

/// Long enough for a person to finish the line that they are typing.
const STALL_GRACE: TimeDelta = seconds(20);
/// A harness's review does not say whose hooks they are, and skipping it looks like the safe choice.
pub const TRUST_HOOKS: &str = "if it asks about hooks, trust gang's";

words! {
    pub enum Trouble {
        Blocked = "blocked",
        Failed = "failed",
        Wedged = "wedged",
        /// Its turn ended in an error that gang will not retry.
        Errored = "errored",
        Capped = "capped",
        /// Nobody in the team is working, and mail for this agent has not arrived.
        Stalled = "stalled",
        /// A job waits to be landed.
        Ready = "ready",
        /// A council has its answer.
        Answered = "answered",
    }
}

impl Trouble {
    /// What follows an agent's or a job's name in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Blocked => "needs you",
            Self::Failed => "has failed",
            Self::Wedged => "is stuck",
            Self::Errored => "stopped on an error",
            Self::Capped => "has hit its usage cap",
            Self::Stalled => "has undelivered mail, and the team is idle",
            Self::Ready => "is ready to land",
            Self::Answered => "has its answer",
        }
    }
}

/// One spell of trouble, of which the operator hears once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spell {
    pub trouble: Trouble,
    pub since: Time,
    pub told: Option<Time>,
}

impl Agent {
    pub fn trouble(&self) -> Option<Trouble> {
        let shortage = self.live.turns.failure.as_ref().and_then(|failure| failure.shortage);
        match (self.status, self.verdict.activity) {
            (Status::Failed, _) => Some(Trouble::Failed),
            (Status::Starting | Status::Dropping, _) => None,
            (_, Activity::Blocked) => Some(Trouble::Blocked),
            (_, Activity::Wedged) => Some(Trouble::Wedged),
            _ if self.verdict.basis.rule != Rule::TurnFailure || self.will_retry() => None,
            _ if shortage == Some(Shortage::Cap) => Some(Trouble::Capped),
            _ => Some(Trouble::Errored),
        }
    }

    pub fn is_at_work(&self) -> bool {
        use Activity::{Busy, Compacting, Interrupting};
        let working = matches!(self.verdict.activity, Busy | Compacting | Interrupting);
        let about_to =
            self.status != Status::Active || self.live.submit.is_some() || self.will_retry();
        self.trouble().is_none() && (working || about_to)
    }

    /// Since when it has been without mail that it should have had, if that is too long. Mail that
    /// waits on a trouble of the agent's own is no further cause.
    pub fn starved_since(&self, inbox: &[Header], now: Time) -> Option<Time> {
        let waiting = inbox.iter().map(|mail| mail.not_before.unwrap_or(mail.created_at));
        let doubtful = (self.awaited.iter().rfind(|sent| sent.receipt == Receipt::Unverified))
            .filter(|_| self.live.in_doubt);
        let since = waiting.chain(doubtful.map(|sent| sent.since)).min()?;
        (self.trouble().is_none() && now - since >= STALL_GRACE).then_some(since)
    }
}
