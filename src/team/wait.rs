//! Waiting for an agent to come to rest.

use std::time::{Duration, Instant};

use super::Team;
use super::desk::dropped;
use super::pass::{Glance, Passed};
use crate::error::{Error, Result};
use crate::model::agent::{Activity, Rule, Status};
use crate::model::id::{AgentName, HitchId};
use crate::model::machine::Hold;
use crate::model::mail::Receipt;

/// A hook ends the wait at once. This is for the turns that end with none.
const POLL: Duration = Duration::from_millis(250);

impl Team<'_> {
    /// Returns once the agent is idle with nothing left that would start another turn.
    pub fn wait(&self, name: &AgentName, patience: Duration) -> Result<()> {
        let (agent, deadline) = (self.agent(name)?, Instant::now() + patience);
        self.watch(&agent.id, |watch| {
            loop {
                let passed = watch.pass(Glance::Always)?.ok_or_else(|| dropped(&agent))?;
                let left = deadline.saturating_duration_since(Instant::now());
                if let Some(outcome) = outcome(&passed, left.is_zero()) {
                    return outcome;
                }
                watch.pause(left.min(POLL))?;
            }
        })
    }

    /// Types what is due, and returns once none of it is in flight.
    pub(super) fn settle_input(&self, id: &HitchId) -> Result<()> {
        self.watch(id, |watch| {
            while watch.pass(Glance::IfNeeded)?.is_some_and(|p| p.wait.hold == Some(Hold::Typing)) {
                watch.pause(POLL)?;
            }
            Ok(())
        })
    }
}

fn outcome(Passed { agent, mail_is_due, wait }: &Passed, timed_out: bool) -> Option<Result<()>> {
    let (name, activity) = (&agent.name, agent.verdict.activity);
    let pending = *mail_is_due
        || agent.live.submit.is_some()
        || agent.title_is_due() && wait.hold.is_some()
        || agent.awaited.iter().any(|sent| sent.receipt == Receipt::Accepted);
    let why = agent.reason().map_or_default(|reason| format!(": {reason}"));
    let error = if agent.status == Status::Active && activity == Activity::Idle && !pending {
        return Some(Ok(()));
    } else if agent.status == Status::Failed {
        Error::attention(format!("{name} has failed{why}"))
    } else if agent.verdict.basis.rule == Rule::TurnFailure && !pending && !agent.will_retry() {
        Error::attention(format!("{name} has stopped{why}"))
    } else if !timed_out {
        return None;
    } else if matches!(activity, Activity::Blocked | Activity::Wedged) {
        Error::attention(format!("{name} is {activity}{why}"))
    } else {
        let mail = if pending { " with mail waiting" } else { "" };
        Error::unknown(format!("{name} is still {activity}{mail}{why}"))
            .hint("wait again, or give a longer --timeout")
    };
    Some(Err(error))
}
