//! How a start went, and what a person can do about one that has stopped short.

use super::Team;
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Screen, Status};
use crate::model::alert::TRUST_HOOKS;
use crate::model::mail::{Outcome, Receipt};

/// [`hook_fault`], where there is room for only a few words.
pub(super) const NO_HOOKS: &str = "it runs none of gang's hooks; see `gang doctor`";

/// An agent that has a pane, however its startup then went.
pub struct Hitched {
    pub agent: Agent,
    pub startup: Outcome,
    pub warnings: Vec<String>,
    pub(super) may_review_hooks: bool,
}

impl Hitched {
    /// An error unless the agent has its first message.
    pub fn check(&self) -> Result<()> {
        let name = &self.agent.name;
        let reason = self.startup.reason.as_deref().unwrap_or("it has not been typed");
        Err(match (&self.agent.failure, self.startup.receipt) {
            (Some(failure), _) => {
                Error::attention(format!("{name} failed: {failure}")).hint(format!(
                    "`gang doctor` checks its harness; then `gang restore {name}` tries again, \
                     or `gang drop {name}` frees its name"
                ))
            }
            (_, Receipt::Delivered | Receipt::Accepted) => return Ok(()),
            (_, Receipt::Queued) => {
                let hooks = self.may_review_hooks.then(|| format!(", and {TRUST_HOOKS}"));
                Error::attention(format!("{name} is waiting: {reason}")).hint(format!(
                    "see to it in `gang attach {name}`{}; its first message then follows",
                    hooks.unwrap_or_default()
                ))
            }
            (_, Receipt::Unverified) => hook_fault(&self.agent).unwrap_or_else(|| {
                Error::unknown(format!("the first message to {name} is unverified: {reason}")).hint(
                    format!(
                        "if `gang capture {name}` shows it in the composer, \
                         run `gang hitch {name} --recover`"
                    ),
                )
            }),
            (_, Receipt::Failed) => {
                Error::attention(format!("the first message to {name} failed: {reason}"))
            }
        })
    }
}

impl Team<'_> {
    /// Whether the dialog that holds this agent up, or the next, may be a review of gang's hooks.
    pub(super) fn may_review_hooks(&self, agent: &Agent) -> bool {
        agent.status == Status::Booting
            && self.collar(agent).is_ok_and(|collar| collar.hooks.review.is_some())
    }
}

/// The fault of a harness that took its first message and ran no hook, as after a skipped review.
pub(super) fn hook_fault(agent: &Agent) -> Option<Error> {
    let name = &agent.name;
    let unheard = agent.is_running()
        && agent.boot.opened == Receipt::Unverified
        && agent.live.last_hook.is_none()
        && matches!(agent.verdict.basis.screen, Screen::Idle | Screen::Busy);
    unheard.then(|| {
        Error::unknown(format!("{name} runs none of gang's hooks, so it can be sent no mail"))
            .hint(format!("run `gang drop {name}` and hitch it again; {TRUST_HOOKS}, and if not, see `gang doctor`"))
    })
}
