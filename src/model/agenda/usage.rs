//! Telling the lead of each usage band once per window, however many agents share the account.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Clerk, find};
use crate::model::agent::Agent;
use crate::model::band::Ahead;
use crate::model::event::{Event, EventKind};
use crate::model::id::{HitchId, MessageId};
use crate::model::machine::Notice;
use crate::model::mail::{Office, Receipt};
use crate::model::time::{Time, seconds};

/// Providers give slightly different times for one reset.
const SAME_RESET: TimeDelta = seconds(600);

/// Kept until a lead is known to have it, or its window resets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageNotice {
    pub id: MessageId,
    pub text: String,
    pub reset_at: Time,
    pub recipient: Option<HitchId>,
    /// Why it may not have arrived.
    pub doubt: Option<String>,
}

impl Clerk<'_> {
    pub(super) fn cross(&mut self, agent: &Agent, ahead: Ahead) {
        let same_window = |other: &&Ahead| {
            (&other.collar, other.window) == (&ahead.collar, ahead.window)
                && (other.reset_at - ahead.reset_at).abs() <= SAME_RESET
        };
        let earlier: Vec<_> = self.agenda.crossed.iter().filter(same_window).collect();
        if earlier.iter().any(|other| other.band == ahead.band) {
            return;
        }
        let crossed = Event::about(agent, EventKind::UsageBandCrossed).status(&ahead.band);
        self.errands.events.push(crossed.reason(&ahead.text).deadline(ahead.reset_at));
        let notices = &mut self.agenda.notices;
        if !notices.iter().any(|other| other.recipient.is_none() && other.text == ahead.text) {
            let (id, text, reset_at) =
                (MessageId::random("usage"), ahead.text.clone(), ahead.reset_at);
            notices.push(UsageNotice { id, text, reset_at, recipient: None, doubt: None });
        }
        self.agenda.crossed.push(ahead);
    }

    pub(super) fn send_notices(&mut self, agents: &[Agent], lead: Option<&Agent>) {
        let now = self.now;
        self.agenda.crossed.retain(|ahead| ahead.reset_at + SAME_RESET > now);
        self.agenda.notices.retain(|notice| notice.reset_at > now);
        for notice in &mut self.agenda.notices {
            match (&notice.recipient, lead) {
                (None, Some(lead)) => {
                    notice.recipient = Some(lead.id.clone());
                    let (id, text) = (notice.id.clone(), notice.text.clone());
                    let mail = Notice::new(id, lead.id.clone(), Office::UsageBand, text);
                    self.errands.notices.push(mail);
                }
                (Some(recipient), _) if find(agents, recipient).is_none() => {
                    (notice.id, notice.recipient) = (MessageId::random("usage"), None);
                    notice.doubt = None;
                }
                _ => {}
            }
        }
    }

    pub(super) fn notice_settled(&mut self, id: &MessageId, receipt: Receipt, why: Option<&str>) {
        self.agenda.notices.retain(|notice| notice.id != *id || receipt != Receipt::Delivered);
        for notice in self.agenda.notices.iter_mut().filter(|notice| notice.id == *id) {
            notice.doubt = why.map(str::to_owned);
        }
    }

    /// Returns whether there was such a notice.
    pub fn clear_notice(&mut self, id: &MessageId) -> bool {
        let cleared = self.agenda.notices.extract_if(.., |notice| notice.id == *id).next();
        let Some(UsageNotice { id, recipient, .. }) = cleared else { return false };
        self.errands.withdrawn.extend(recipient.map(|recipient| (recipient, id)));
        true
    }
}
