//! Sending a message.

use chrono::Utc;

use super::post::Stay;
use super::{Caller, Team};
use crate::error::{Error, Result};
use crate::harness::input;
use crate::model::agent::{Agent, Status};
use crate::model::body::Body;
use crate::model::id::{AgentName, MessageId};
use crate::model::machine::Hold;
use crate::model::mail::{Envelope, Header, Outcome, Receipt, Sender};
use crate::model::observation::Sight;
use crate::model::time::{Time, rfc3339};

/// Every pass reads the headers of all waiting mail, so there is a limit to it.
const MAX_WAITING: usize = 10_000;

pub struct Send {
    pub to: AgentName,
    /// The name that a caller who is not an agent gives itself.
    pub from: Option<AgentName>,
    pub body: Body,
    pub not_before: Option<Time>,
    pub live_only: bool,
    pub supersede: bool,
}

/// A message that has been stored. It must not be sent again, whatever went wrong afterwards.
pub struct Report {
    pub outcome: Outcome,
    trouble: Option<Error>,
}

impl Send {
    pub fn new(to: AgentName, body: Body) -> Self {
        Self { to, from: None, body, not_before: None, live_only: false, supersede: false }
    }
}

impl Report {
    pub fn warning(&self) -> Option<String> {
        let trouble = &self.trouble.as_ref()?.message;
        Some(format!("{trouble}; the message is stored, so do not send it again"))
    }
}

impl Team<'_> {
    pub fn send(&self, send: Send) -> Result<Report> {
        let caller = self.caller()?;
        let from = sender(&caller, send.from)?;
        let to = self.recipient(&send.to, &from)?;
        input::check(&*self.collar(&to)?, send.body.as_str())?;
        let header = Header::new(MessageId::random("msg"), from.clone(), &to, Utc::now());
        let header = Header { not_before: send.not_before, ..header };
        let (id, due) = (header.id.clone(), header.is_due(header.created_at));
        let envelope = Envelope { header, content: send.body.into() };
        envelope.check_size()?;
        if send.live_only {
            self.check_free(&to)?;
        }

        let attendance = self.post(&to, envelope, Some(caller.actor()))?;
        let deliver = || {
            if send.supersede {
                self.cancel_scheduled(&to, &from, Some(&id))?;
            }
            let outcome = self.attend(&to.id, &id, Some(attendance), Stay::WhileTyping)?;
            self.keep_watch(&to).map(|_| outcome)
        };
        let mut report = match deliver() {
            Ok(outcome) => Report { outcome, trouble: None },
            Err(error) => {
                let queued = Outcome { id: id.clone(), receipt: Receipt::Queued, reason: None };
                let outcome = self.dir.receipt(&id).ok().flatten().unwrap_or(queued);
                Report { outcome, trouble: Some(error) }
            }
        };
        if report.outcome.receipt == Receipt::Queued && !due {
            report.outcome.reason =
                send.not_before.map(|at| format!("scheduled for {}", rfc3339(at)));
        } else if report.outcome.receipt == Receipt::Queued && send.live_only {
            self.withdraw(&to, &report.outcome)?;
        }
        Ok(report)
    }

    /// Cancels the caller's scheduled messages to this agent.
    pub fn clear_scheduled(&self, to: &AgentName, from: Option<AgentName>) -> Result<()> {
        self.cancel_scheduled(&self.agent(to)?, &sender(&self.caller()?, from)?, None)
    }

    fn cancel_scheduled(&self, to: &Agent, from: &Sender, but: Option<&MessageId>) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        desk.machine().cancel("its sender withdrew it", |mail| {
            mail.not_before.is_some() && mail.from.is(from) && Some(&mail.id) != but
        });
        desk.commit()
    }

    fn recipient(&self, name: &AgentName, from: &Sender) -> Result<Agent> {
        let to = self.agent(name)?;
        if from.hitch_id() == Some(&to.id) {
            Err(Error::refused("an agent cannot send to itself"))
        } else if !to.is_running() {
            let why = to.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
            let error = Error::refused(format!("{name} is {}{why}", to.status));
            Err(match to.status {
                Status::Failed => error.hint(format!("`gang restore {name}` brings it back")),
                _ => error,
            })
        } else if to.boot.opened == Receipt::Unverified {
            Err(Error::refused(format!("the startup message of {name} is unverified"))
                .hint(format!("run `gang hitch {name} --recover`")))
        } else if self.dir.agent(&to.id).inbox().ids()?.len() >= MAX_WAITING {
            Err(Error::refused(format!("{name} has {MAX_WAITING} messages waiting, the limit"))
                .hint(format!("`gang queue {name}` shows what holds them")))
        } else {
            Ok(to)
        }
    }

    fn check_free(&self, to: &Agent) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        let hold = match desk.look()? {
            Sight::Live(view) => desk.machine().hold(&view),
            Sight::Lost(_) => Some(Hold::Stopped),
            Sight::Unreachable(_) => Some(Hold::Unreachable),
        };
        desk.commit()?;
        let backlog = desk.inbox.iter().any(|mail| mail.is_due(Utc::now()));
        match hold.map(Hold::as_str).or(backlog.then_some("earlier mail is waiting")) {
            Some(reason) => Err(not_live(to, reason)),
            None => Ok(()),
        }
    }

    /// The composer was free when checked, and was taken before the message could be typed.
    fn withdraw(&self, to: &Agent, queued: &Outcome) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        let waiting = desk.inbox.len();
        desk.machine().cancel("it was sent with --live-only", |mail| mail.id == queued.id);
        desk.commit()?;
        match desk.inbox.len() < waiting {
            true => Err(not_live(to, queued.reason.as_deref().unwrap_or("its composer is taken"))),
            false => Ok(()),
        }
    }
}

fn not_live(to: &Agent, reason: &str) -> Error {
    Error::refused(format!("{} cannot take input now: {reason}", to.name))
        .hint("leave out --live-only to queue the message")
}

fn sender(caller: &Caller, from: Option<AgentName>) -> Result<Sender> {
    match (caller, from) {
        (Caller::Agent(agent), None) => Ok(agent.sender()),
        (Caller::Operator, Some(name)) => Ok(Sender::SelfDeclared { name: name.to_string() }),
        (Caller::Agent(agent), Some(_)) => Err(Error::refused(format!(
            "this is the pane of {}, which signs as itself",
            agent.name
        ))
        .hint("leave out --from")),
        (Caller::Operator, None) => {
            Err(Error::refused("outside an agent's pane, a message needs its sender's name")
                .hint("add --from NAME, for example --from operator"))
        }
    }
}
