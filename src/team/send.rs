//! Sending a message: to an agent, to a mailbox, or to another host.

use chrono::Utc;

use super::post::Stay;
use super::report::{Fate, Report, already_stored};
use super::senders::Signature;
use super::{Caller, Team};
use crate::error::{Error, Result};
use crate::harness::input;
use crate::model::agent::{Agent, Status};
use crate::model::body::Body;
use crate::model::guest::{Guest, GuestKind};
use crate::model::id::{AgentName, HostName, MessageId};
use crate::model::machine::Hold;
use crate::model::mail::{Envelope, Header, Outcome, Receipt, Sender};
use crate::model::peer::Hosted;
use crate::model::time::{Time, rfc3339};
use crate::store::Inbox;

/// Every pass reads the headers of all waiting mail, so there is a limit to it.
const MAX_WAITING: usize = 10_000;

pub struct Send {
    pub to: Hosted<AgentName>,
    /// Who a caller that is not an agent says it is.
    pub from: Option<Signature>,
    pub body: Body,
    pub not_before: Option<Time>,
    pub live_only: bool,
    /// Leaves the typing to a courier.
    pub no_wait: bool,
    pub supersede: bool,
    /// The ID of an earlier try at this message, to which another host gave no answer.
    pub retry: Option<Hosted<MessageId>>,
}

impl Send {
    pub fn new(to: AgentName, body: Body) -> Self {
        Self::to(to.into(), body)
    }

    pub fn to(to: Hosted<AgentName>, body: Body) -> Self {
        let (live_only, no_wait, supersede) = (false, false, false);
        Self { to, from: None, body, not_before: None, live_only, no_wait, supersede, retry: None }
    }
}

enum Route {
    Agent(Box<Agent>),
    Mailbox(Guest),
    Peer(HostName),
}

impl Team<'_> {
    /// A report means that the message is stored, or may be, whatever went wrong afterwards.
    pub fn send(&self, send: Send) -> Result<Report> {
        // Only a proven caller is told who is on the team.
        let route = self.route(&send.to).or_else(|error| self.caller().and(Err(error)))?;
        let timed = send.not_before.is_some() || send.live_only || send.supersede;
        if timed && !matches!(route, Route::Agent(_)) {
            return Err(untimed(&send.to));
        } else if send.retry.is_some() && !matches!(route, Route::Peer(_)) {
            return Err(Error::usage("only a message to HOST:NAME can be retried"));
        } else if send.no_wait && matches!(route, Route::Peer(_)) {
            return Err(Error::usage("only HOST itself can store a message to HOST:NAME")
                .hint("leave out --no-wait"));
        }
        match route {
            Route::Agent(to) => self.send_to_agent(&to, send),
            Route::Mailbox(to) => {
                let (caller, from) = self.author(send.from.as_ref())?;
                self.send_to_mailbox(&caller, from, &to, send.body)
            }
            Route::Peer(host) => self.send_to_peer(&host, send),
        }
    }

    fn author(&self, signature: Option<&Signature>) -> Result<(Caller, Sender)> {
        let caller = self.caller()?;
        self.sender(&caller, signature).map(|from| (caller, from))
    }

    /// Every running agent but the caller, oldest first.
    pub fn everyone_else(&self) -> Result<Vec<Hosted<AgentName>>> {
        let (caller, (agents, _)) = (self.caller()?, self.agents()?);
        let others = agents.into_iter().filter(|agent| agent.is_running() && !caller.is(agent));
        Some(others.map(|agent| agent.name.into()).collect::<Vec<_>>())
            .filter(|others| !others.is_empty())
            .ok_or_else(|| Error::refused("no other agent is running").hint("see `gang roster`"))
    }

    /// Refuses a list with a name that nobody has, before anyone on it is sent anything.
    pub fn check_names(&self, names: &[Hosted<AgentName>]) -> Result<()> {
        names.iter().try_for_each(|name| self.route(name).map(drop))
    }

    fn route(&self, to: &Hosted<AgentName>) -> Result<Route> {
        if let Some(host) = &to.host {
            return self.settings.peers.get(host).map(|_| Route::Peer(host.clone()));
        }
        self.agent(&to.local).map(|agent| Route::Agent(Box::new(agent))).or_else(|error| {
            self.guest(GuestKind::Mailbox, &to.local)?.map(Route::Mailbox).ok_or(error)
        })
    }

    fn send_to_agent(&self, to: &Agent, send: Send) -> Result<Report> {
        let (id, due) = (MessageId::random("msg"), send.not_before <= Some(Utc::now()));
        let store = || {
            let (caller, from) = self.author(send.from.as_ref())?;
            let mut envelope = self.address(id.clone(), from.clone(), to, send.body)?;
            envelope.header.not_before = send.not_before;
            if send.live_only {
                self.check_free(to)?;
            }
            self.post(to, envelope, Some(caller.actor())).map(|attendance| (from, attendance))
        };
        let types = due && !send.no_wait;
        let (from, attendance) = if types { self.look_ahead(to, store) } else { store() }?;
        let mut report = self.see_through(&id, || {
            if send.supersede {
                self.cancel_scheduled(to, &from, Some(&id))?;
            }
            let outcome = if send.no_wait {
                drop(attendance);
                self.nudge(&to.id).map(|()| Outcome::queued(id.clone()))?
            } else {
                self.attend(&to.id, &id, Some(attendance), Stay::WhileTyping)?
            };
            self.keep_watch(to).map(|_| outcome)
        });
        let queued = report.receipt == Fate::Known(Receipt::Queued);
        if queued && !due {
            report.reason = send.not_before.map(|at| format!("scheduled for {}", rfc3339(at)));
        } else if queued && send.live_only {
            self.withdraw(to, &report)?;
        }
        Ok(report)
    }

    /// Takes the steps that follow storing a message. If they fail, it still has its receipt.
    pub(super) fn see_through(
        &self,
        id: &MessageId,
        steps: impl FnOnce() -> Result<Outcome>,
    ) -> Report {
        steps().map(Report::from).unwrap_or_else(|trouble| {
            let outcome = match self.find_receipt(id) {
                Ok(Some(outcome)) => outcome,
                // It was stored just as its recipient's directory was being removed.
                Ok(None) => return Outcome::dropped(id.clone()).into(),
                Err(_) => Outcome::queued(id.clone()),
            };
            Report { warning: Some(already_stored(&trouble)), ..outcome.into() }
        })
    }

    /// Cancels the caller's scheduled messages to this agent.
    pub fn clear_scheduled(&self, to: &Hosted<AgentName>, from: Option<Signature>) -> Result<()> {
        let Route::Agent(agent) = self.route(to)? else { return Err(untimed(to)) };
        self.cancel_scheduled(&agent, &self.author(from.as_ref())?.1, None)
    }

    fn cancel_scheduled(&self, to: &Agent, from: &Sender, but: Option<&MessageId>) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        desk.machine().cancel("its sender withdrew it", |mail| {
            mail.not_before.is_some() && mail.from.is(from) && Some(&mail.id) != but
        });
        desk.commit()
    }

    /// The envelope for a message that this agent can be sent.
    pub(super) fn address(
        &self,
        id: MessageId,
        from: Sender,
        to: &Agent,
        body: Body,
    ) -> Result<Envelope> {
        check_recipient(to, &from)?;
        check_room(&self.dir.agent(&to.id).inbox(), &to.name)?;
        input::check(&*self.collar(to)?, body.as_str())?;
        let header = Header::new(id, from, to, Utc::now());
        let envelope = Envelope { header, content: body.into() };
        envelope.check_size().map(|()| envelope)
    }

    fn check_free(&self, to: &Agent) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        let sight = desk.look()?;
        let hold = desk.machine().hold_at(&sight);
        desk.commit()?;
        let backlog = desk.inbox.iter().any(|mail| mail.is_due(Utc::now()));
        match hold.map(Hold::as_str).or(backlog.then_some("earlier mail is waiting")) {
            Some(reason) => Err(not_live(to, reason)),
            None => Ok(()),
        }
    }

    /// The composer was free when checked, and was taken before the message could be typed.
    fn withdraw(&self, to: &Agent, queued: &Report) -> Result<()> {
        let mut desk = self.desk_of(to)?;
        let waiting = desk.inbox.len();
        desk.machine().cancel("it was sent with --live-only", |mail| mail.id == queued.id.local);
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

fn untimed(to: &Hosted<AgentName>) -> Error {
    Error::usage(format!("mail to {to} cannot be scheduled, withdrawn or kept from waiting"))
        .hint("--at, --live-only, --supersede and --clear are for this team's own agents")
}

fn check_recipient(to: &Agent, from: &Sender) -> Result<()> {
    let name = &to.name;
    if from.hitch_id() == Some(&to.id) {
        Err(Error::refused("an agent cannot send to itself"))
    } else if !to.is_running() {
        // The reason can quote the pane, which only this machine's users may read.
        let why = to.reason().filter(|_| !from.is_remote()).map(|reason| format!(": {reason}"));
        let error = Error::refused(format!("{name} is {}{}", to.status, why.unwrap_or_default()));
        Err(match to.status {
            Status::Failed => error.hint(format!("`gang restore {name}` brings it back")),
            _ => error,
        })
    } else if to.boot.opened == Receipt::Unverified {
        Err(Error::refused(format!("the startup message of {name} is unverified"))
            .hint(format!("run `gang hitch {name} --recover`")))
    } else {
        Ok(())
    }
}

pub(super) fn check_room(inbox: &Inbox, name: &AgentName) -> Result<()> {
    if inbox.ids()?.len() < MAX_WAITING {
        return Ok(());
    }
    Err(Error::refused(format!("{name} has {MAX_WAITING} messages waiting, the limit"))
        .hint(format!("`gang queue {name}` shows what holds them")))
}
