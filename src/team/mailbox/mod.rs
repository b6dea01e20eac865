//! Mailboxes, as the team sees them: names for agents that have no pane and fetch their own mail.

mod lookout;
mod visit;

use std::path::Path;

use chrono::Utc;

pub use self::lookout::{Lookout, Subscriber};
pub use self::visit::{Pass, Visit};
use super::send::check_room;
use super::views::RowKind;
use super::{Caller, Report, Row, Team};
use crate::error::Result;
use crate::model::body::Body;
use crate::model::event::{Event, EventKind};
use crate::model::guest::{Guest, GuestKind};
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::machine::Notice;
use crate::model::mail::{Envelope, Header, Office, Outcome, Receipt, Sender};
use crate::store::{Lock, hand_over};

const KIND: GuestKind = GuestKind::Mailbox;

impl Team<'_> {
    pub fn register_mailbox(&self, name: &AgentName, credential_file: &Path) -> Result<()> {
        let admin = self.administer("outside register")?;
        let (id, _) = self.admit_guest(KIND, name, Some(credential_file))?;
        self.record(admin.event(EventKind::OutsideRegistered, name, id))
    }

    pub fn rotate_mailbox(&self, name: &AgentName, credential_file: &Path) -> Result<()> {
        let admin = self.administer("outside rotate")?;
        let mailbox = self.guest(KIND, name)?.ok_or_else(|| self.no_such_guest(KIND, name))?;
        let _lock = self.lock_mailbox(&mailbox)?;
        let (mailbox, secret) = mailbox.rotated();
        hand_over(&secret, credential_file, || self.dir.guest(&mailbox.id).save(&mailbox))?;
        self.record(admin.event(EventKind::OutsideRotated, name, mailbox.id))
    }

    /// `command` is what the caller typed, for the log.
    pub fn remove_mailbox(&self, name: &AgentName, command: &'static str) -> Result<()> {
        let admin = self.administer(command)?;
        let id = self.remove_guest(KIND, name)?;
        self.record(admin.event(EventKind::OutsideRemoved, name, id))
    }

    fn lock_mailbox(&self, mailbox: &Guest) -> Result<Lock> {
        let dir = self.dir.guest(&mailbox.id);
        let lock = dir.lock()?;
        dir.load()?.and(lock).ok_or_else(|| self.no_such_guest(KIND, &mailbox.name))
    }

    /// Every mailbox that can be read, or only the one of this name.
    pub(super) fn mailboxes(&self, only: Option<&AgentName>) -> Result<Vec<Guest>> {
        if let Some(name) = only {
            return self.guest(KIND, name).map(Vec::from_iter);
        }
        // The roster reports the others.
        let load = |id: &HitchId| self.dir.guest(id).load().ok().flatten();
        Ok(self.dir.guest_ids(KIND)?.iter().filter_map(load).collect())
    }

    pub(super) fn mailbox_rows(&self) -> Result<Vec<Row>> {
        let row = |(name, id): (AgentName, HitchId)| {
            let fault = self.dir.guest(&id).load().transpose()?.err();
            Some(Row { kind: RowKind::Mailbox, ..Row::paneless(name.to_string(), id, fault) })
        };
        Ok(self.guests(KIND)?.into_iter().filter_map(row).collect())
    }

    pub(super) fn send_to_mailbox(
        &self,
        caller: &Caller,
        from: Sender,
        to: &Guest,
        body: Body,
    ) -> Result<Report> {
        let (id, name) = (MessageId::random("msg"), to.name.clone());
        let header = Header::addressed(id.clone(), from, name.clone(), to.id.clone(), Utc::now());
        let envelope = Envelope { header, content: body.into() };
        envelope.check_size()?;
        let (_lock, inbox) = (self.lock_mailbox(to)?, self.dir.guest(&to.id).inbox());
        check_room(&inbox, &name)?;
        let queued = Event::new(EventKind::SendQueued).hitch_id(to.id.clone()).name(name);
        self.record(queued.envelope(envelope.clone()).actor(caller.actor()))?;
        inbox.publish(&envelope)?;
        let announce = || self.dir.mailbox_bells().ring().map(|_| Outcome::queued(id.clone()));
        Ok(self.see_through(&id, announce))
    }

    /// Settles a message that will never be fetched. The caller holds the mailbox's lock.
    pub(super) fn fail_fetch(
        &self,
        name: &AgentName,
        mailbox: &HitchId,
        id: MessageId,
        reason: &str,
    ) -> Result<()> {
        let inbox = self.dir.guest(mailbox).inbox();
        // A damaged header names nobody to tell.
        let header = inbox.header(&id).ok().flatten();
        if let Some(sender) = header.as_ref().and_then(|header| header.from.hitch_id()) {
            self.notify(Notice {
                id: MessageId::derived("outcome", format_args!("{id}-{}", Receipt::Failed)),
                to: sender.clone(),
                from: Office::Delivery,
                text: format!("Your message {id} to {name} failed: {reason}."),
                unless_attended: None,
            })?;
        }
        let outcome = Outcome { id, receipt: Receipt::Failed, reason: Some(reason.to_owned()) };
        self.settle_mail(name, mailbox, EventKind::DeliveryFailed, &[outcome])
    }

    /// Each step is safe to repeat, and the removal, which would stop the repeat, comes last.
    fn settle_mail(
        &self,
        name: &AgentName,
        mailbox: &HitchId,
        kind: EventKind,
        outcomes: &[Outcome],
    ) -> Result<()> {
        let event = |Outcome { id, reason, .. }: &Outcome| {
            let event = Event { reason: reason.clone(), ..Event::new(kind) };
            event.hitch_id(mailbox.clone()).name(name.clone()).id(id.as_str())
        };
        self.log().append(&outcomes.iter().map(event).collect::<Vec<_>>())?;
        outcomes.iter().try_for_each(|outcome| self.dir.save_receipt(outcome))?;
        self.dir.guest(mailbox).inbox().remove(outcomes.iter().map(|outcome| &outcome.id))?;
        self.log().bells.ring().map(drop)
    }
}
