//! Giving messages their receipts, and telling senders of the ones they would want to act on.

use std::mem;

use super::{INPUT_BUDGET, Machine, Notice, PAINT_GRACE};
use crate::model::agent::Sent;
use crate::model::event::EventKind;
use crate::model::id::MessageId;
use crate::model::mail::{Header, Office, Outcome, Receipt, Sender};
use crate::model::observation::View;
use crate::model::witness::Seal;

/// How many unproven messages a late hook can still vouch for.
const MAX_AWAITED: usize = 256;

impl Sent {
    pub(super) fn is_in(&self, seals: &[Seal]) -> bool {
        !self.seals.is_empty() && self.seals.iter().all(|seal| seals.contains(seal))
    }
}

impl Machine<'_> {
    /// Marks as delivered, and returns, the typed mail that a prompt with these seals holds.
    pub(super) fn witness(&mut self, seals: &[Seal]) -> Vec<Sent> {
        let late: Vec<_> = self.agent.awaited.extract_if(.., |sent| sent.is_in(seals)).collect();
        if !late.is_empty() {
            self.agent.live.echo.take_if(|echo| echo.erasures > 0);
        }
        let mut proven: Vec<_> =
            late.into_iter().map(|sent| self.settle(sent, Receipt::Delivered, None)).collect();
        let submit = self.agent.live.submit.as_ref();
        if submit.is_some_and(|submit| submit.mail.iter().any(|sent| sent.is_in(seals))) {
            let mail = self.finish_submit(|sent| match sent.is_in(seals) {
                true => (Receipt::Delivered, None),
                false => (Receipt::Unverified, Some("the harness reported different text")),
            });
            proven.extend(mail.into_iter().filter(|sent| sent.receipt == Receipt::Delivered));
        }
        proven
    }

    pub(super) fn settle(&mut self, sent: Sent, receipt: Receipt, reason: Option<&str>) -> Sent {
        let previous = sent.receipt;
        let sent = Sent { receipt, since: self.now, ..sent };
        let kind = match receipt {
            Receipt::Queued => EventKind::SendQueued,
            Receipt::Accepted => EventKind::DeliveryAccepted,
            Receipt::Delivered => EventKind::DeliverySucceeded,
            Receipt::Unverified => EventKind::DeliveryUnverified,
            Receipt::Failed => EventKind::DeliveryFailed,
        };
        self.record(&sent.id, kind, receipt, reason);
        self.tell_sender(&sent, previous, reason);
        self.gauge_receipt(&sent, reason);

        let agent = &mut *self.agent;
        agent.awaited.retain(|awaited| awaited.id != sent.id);
        // A harness that had stalled may yet turn out to have submitted what gang then erased.
        let erased = receipt == Receipt::Failed && previous != Receipt::Delivered;
        if matches!(receipt, Receipt::Accepted | Receipt::Unverified)
            || erased && !sent.seals.is_empty()
        {
            agent.awaited.push(sent.clone());
            agent.awaited.drain(..agent.awaited.len().saturating_sub(MAX_AWAITED));
        }
        let echoed = agent.live.echo.iter_mut().flat_map(|echo| &mut echo.mail);
        echoed.filter(|echoed| echoed.id == sent.id).for_each(|echoed| echoed.receipt = receipt);
        if sent.id == agent.boot.opener {
            self.opened(receipt);
        }
        sent
    }

    fn record(&mut self, id: &MessageId, kind: EventKind, receipt: Receipt, reason: Option<&str>) {
        let reason = reason.map(str::to_owned);
        let mut event = self.event(kind).id(id.as_str());
        event.reason.clone_from(&reason);
        self.log(event);
        self.inbox.retain(|header| header.id != *id);
        self.effects.outcomes.push(Outcome { id: id.clone(), receipt, reason: reason.clone() });
        self.note_settled(id, receipt, reason.as_deref());
    }

    fn tell_sender(&mut self, sent: &Sent, previous: Receipt, reason: Option<&str>) {
        let (id, name) = (&sent.id, &self.agent.name);
        let reason = reason.unwrap_or_default();
        let text = match (previous, sent.receipt) {
            (_, Receipt::Failed) => {
                format!("Your message {id} to {name} failed: {reason}. It is safe to send again.")
            }
            (_, Receipt::Unverified) => format!(
                "Your message {id} to {name} is unverified: {reason}. \
                 Look at `gang capture {name}` before you send it again."
            ),
            (Receipt::Unverified | Receipt::Failed, Receipt::Delivered) => {
                format!("Your message {id} to {name} was delivered after all. Do not resend it.")
            }
            _ => return,
        };
        let Some(to) = sent.from.hitch_id().filter(|to| **to != self.agent.id) else { return };
        self.effects.notices.push(Notice {
            id: MessageId::derived("outcome", format_args!("{id}-{}", sent.receipt)),
            to: to.clone(),
            from: Office::Delivery,
            text,
            unless_attended: (previous == Receipt::Queued).then(|| id.clone()),
        });
    }

    /// Takes back the waiting messages that `unwanted` picks. One being typed is past recall.
    pub fn cancel(&mut self, reason: &str, unwanted: impl Fn(&Header) -> bool) {
        let typing = self.agent.live.submit.iter().flat_map(|submit| &submit.mail);
        let typing: Vec<_> = typing.map(|sent| &sent.id).collect();
        let picked = self.inbox.iter().filter(|mail| unwanted(mail) && !typing.contains(&&mail.id));
        for id in picked.map(|mail| mail.id.clone()).collect::<Vec<_>>() {
            self.record(&id, EventKind::SendCancelled, Receipt::Failed, Some(reason));
        }
    }

    pub fn fail_unreadable(&mut self, id: &MessageId, reason: &str) {
        // Without its header, its sender is not known.
        let header = self.inbox.iter().find(|mail| mail.id == *id);
        let from = header.map_or(Office::Delivery.into(), |header| header.from.clone());
        self.fail_untyped(id.clone(), from, reason);
    }

    fn fail_untyped(&mut self, id: MessageId, from: Sender, reason: &str) {
        let sent = Sent { id, from, seals: vec![], receipt: Receipt::Queued, since: self.now };
        self.settle(sent, Receipt::Failed, Some(reason));
    }

    /// Fails all mail that has not been typed.
    pub(super) fn fail_inbox(&mut self, reason: &str) {
        for Header { id, from, .. } in mem::take(self.inbox) {
            self.fail_untyped(id, from, reason);
        }
    }

    /// Gives up on all typed mail that the harness will now never run.
    pub(super) fn abandon_typed(&mut self, reason: &str) {
        self.finish_submit(|_| (Receipt::Unverified, Some(reason)));
        self.report_parked(reason);
        self.doubt_accepted(reason, |_| true);
    }

    /// A harness at rest, with nothing in its queue, has lost whatever it accepted and never ran.
    pub(super) fn expire_accepted(&mut self, view: &View) {
        let live = &self.agent.live;
        let handed_back = live.echo.as_ref().is_some_and(|echo| echo.is_shown(view));
        let just_stopped = live.last_hook.is_some_and(|(_, at)| self.since(at) < PAINT_GRACE * 2);
        if !(self.is_working(view) || handed_back || just_stopped) && view.queue.is_empty() {
            let cutoff = self.now - INPUT_BUDGET;
            self.doubt_accepted("it left the harness's queue unrun", |sent| sent.since < cutoff);
        }
    }

    fn doubt_accepted(&mut self, reason: &str, due: impl Fn(&Sent) -> bool) {
        let doubted = |sent: &mut Sent| sent.receipt == Receipt::Accepted && due(sent);
        for sent in self.agent.awaited.extract_if(.., doubted).collect::<Vec<_>>() {
            self.settle(sent, Receipt::Unverified, Some(reason));
        }
    }
}
