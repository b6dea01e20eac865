//! Putting mail in an inbox, and finding out what became of it.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::Team;
use super::pass::Glance;
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Status};
use crate::model::body::Body;
use crate::model::event::{Actor, Event, EventKind};
use crate::model::guest::GuestKind;
use crate::model::id::{HitchId, MessageId};
use crate::model::machine::{Hold, Notice};
use crate::model::mail::{Envelope, Header, Outcome, Receipt};
use crate::model::time::Time;
use crate::store::Attendance;

/// How long a sender waits behind other people's input before it leaves with `queued`.
const TURN_PATIENCE: Duration = Duration::from_secs(5);

/// Whether a sender stays while its recipient's harness starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stay {
    WhileTyping,
    ThroughBoot,
}

impl Team<'_> {
    /// Once this returns, the message will be delivered or its failure reported, come what may.
    pub(super) fn post(
        &self,
        to: &Agent,
        envelope: Envelope,
        actor: Option<Actor>,
    ) -> Result<Attendance> {
        let queued = Event { actor, ..Event::about(to, EventKind::SendQueued) };
        self.record(queued.envelope(envelope.clone()))?;
        self.dir.agent(&to.id).inbox().publish(&envelope)
    }

    /// Sends one of gang's own notices, unless it has been sent before.
    pub fn notify(&self, notice: Notice) -> Result<()> {
        self.notify_at(notice, None)
    }

    pub(super) fn notify_at(&self, notice: Notice, not_before: Option<Time>) -> Result<()> {
        let Notice { id, to, from, text, .. } = notice;
        let dir = self.dir.agent(&to);
        let agent = match dir.load() {
            Ok(Some(agent)) if agent.status != Status::Dropping => agent,
            Ok(_) => return Ok(()),
            Err(error) => {
                let event = Event::new(EventKind::NoticeFailed).hitch_id(to).id(id.as_str());
                return self.record(event.reason(error.message));
            }
        };
        if !dir.inbox().holds(&id)? && self.dir.receipt(&id)?.is_none() {
            let header = Header { not_before, ..Header::new(id, from.into(), &agent, Utc::now()) };
            self.post(&agent, Envelope { header, content: Body::lossy(&text).into() }, None)?;
        }
        self.nudge(&to)
    }

    /// Delivers a message now if that can be done, and returns its receipt either way.
    pub(super) fn attend(
        &self,
        to: &HitchId,
        id: &MessageId,
        attendance: Option<Attendance>,
        stay: Stay,
    ) -> Result<Outcome> {
        let start = Instant::now();
        let held = self.watch(to, |watch| {
            while self.dir.receipt(id)?.is_none() {
                let Some(passed) = watch.pass(Glance::IfNeeded)? else { break };
                let mut typing = passed.agent.live.submit.iter().flat_map(|submit| &submit.mail);
                let ours = typing.any(|sent| sent.id == *id);
                let stays = match passed.wait.hold {
                    Some(Hold::Typing) => ours || start.elapsed() < TURN_PATIENCE,
                    _ if watch.awaits_repaint(&passed) => true,
                    Some(Hold::Booting | Hold::Unreadable) => stay == Stay::ThroughBoot,
                    _ => false,
                };
                if !stays || self.dir.receipt(id)?.is_some() {
                    return Ok(passed.wait.hold);
                }
                watch.pause(TURN_PATIENCE)?;
            }
            Ok(None)
        });
        // From here on, whoever settles the message tells its sender by mail.
        drop(attendance);
        let outcome = |receipt, reason: Option<&str>| Outcome {
            id: id.clone(),
            receipt,
            reason: reason.map(str::to_owned),
        };
        let waiting = self.dir.agent(to).inbox().holds(id)?;
        match self.dir.receipt(id)? {
            Some(settled) => Ok(settled),
            None if waiting => held.map(|hold| outcome(Receipt::Queued, hold.map(Hold::as_str))),
            None => {
                // It was stored just as its recipient's directory was being removed.
                let failed = Outcome::dropped(id.clone());
                self.dir.save_receipt(&failed).map(|()| failed)
            }
        }
    }

    /// The receipt of any message of this team, after waiting so long for it to be final.
    pub fn receipt(&self, id: &MessageId, patience: Duration) -> Result<Outcome> {
        let deadline = Instant::now() + patience;
        let bell = (!patience.is_zero()).then(|| self.log().bells.listen()).transpose()?;
        loop {
            let outcome = self.current_receipt(id)?;
            let left = deadline.saturating_duration_since(Instant::now());
            let settled = matches!(outcome.receipt, Receipt::Delivered | Receipt::Failed);
            match &bell {
                Some(bell) if !settled && !left.is_zero() => bell.wait(left)?,
                _ => return Ok(outcome),
            };
        }
    }

    /// `None` if the message is still waiting, or was never sent in this team.
    pub fn settled(&self, id: &MessageId) -> Result<Option<Outcome>> {
        self.dir.receipt(id)
    }

    fn current_receipt(&self, id: &MessageId) -> Result<Outcome> {
        self.find_receipt(id)?.ok_or_else(|| {
            Error::refused(format!("team `{}` has no message {id}", self.name))
                .hint("`gang log --type send_queued` lists the latest messages")
        })
    }

    pub(super) fn find_receipt(&self, id: &MessageId) -> Result<Option<Outcome>> {
        if let Some(outcome) = self.dir.receipt(id)? {
            return Ok(Some(outcome));
        }
        let agents = self.dir.hitch_ids()?.into_iter().map(|to| self.dir.agent(&to).inbox());
        let mailboxes = self.dir.guest_ids(GuestKind::Mailbox)?;
        for inbox in agents.chain(mailboxes.iter().map(|to| self.dir.guest(to).inbox())) {
            if inbox.holds(id)? {
                return Ok(Some(Outcome::queued(id.clone())));
            }
        }
        // It may have been settled while the inboxes were searched.
        self.dir.receipt(id)
    }
}
