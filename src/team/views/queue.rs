//! Waiting mail, and why it waits.

use chrono::Utc;
use serde::Serialize;

use super::Listing;
use crate::error::Result;
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::machine::Hold;
use crate::model::mail::{Header, Purpose, Sender};
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::model::words;
use crate::store::Inbox;
use crate::team::Team;
use crate::team::sweep::Observed;

words! {
    pub enum MailState {
        Ready = "ready",
        Scheduled = "scheduled",
        Blocked = "blocked",
        Unknown = "unknown",
    }
}

#[derive(Debug, Serialize)]
pub struct QueueRow {
    pub id: MessageId,
    pub to: AgentName,
    pub hitch_id: HitchId,
    pub from: Sender,
    pub kind: &'static str,
    pub created_at: Time,
    pub state: MailState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub excerpt: String,
}

impl QueueRow {
    fn ready(inbox: &Inbox, header: Header) -> Self {
        let text = match inbox.content(&header.id) {
            Ok(content) => content.map(|content| excerpt(content.message.as_str(), 60)),
            Err(error) => Some(excerpt(&error.message, 60)),
        };
        Self {
            state: MailState::Ready,
            reason: None,
            due_at: header.not_before,
            id: header.id,
            to: header.to,
            hitch_id: header.recipient,
            from: header.from,
            kind: header.purpose.map_or("message", Purpose::as_str),
            created_at: header.created_at,
            excerpt: text.unwrap_or_default(),
        }
    }
}

impl Team<'_> {
    pub fn queue(&self, only: Option<&AgentName>, limit: usize) -> Result<Listing<QueueRow>> {
        let mailboxes = self.mailboxes(only)?;
        let mut agents = match only {
            None => self.agents()?.0,
            Some(name) if mailboxes.is_empty() => vec![self.agent(name)?],
            Some(_) => Vec::new(),
        };
        agents.retain(|agent| !self.dir.agent(&agent.id).inbox().ids().is_ok_and(|i| i.is_empty()));
        let swept = self.refresh(agents)?;
        let mut waiting = Vec::new();
        for observed in &swept {
            let (headers, _) = self.dir.agent(&observed.agent.id).inbox().headers()?;
            waiting.extend(headers.into_iter().map(|header| (observed, header)));
        }
        let Listing { items, total } = Listing::of(waiting, limit);
        let rows = items.into_iter().map(|(observed, header)| self.queue_row(observed, header));
        let mut listing = Listing { items: rows.collect(), total };
        for mailbox in mailboxes {
            let inbox = self.dir.guest(&mailbox.id).inbox();
            let Listing { items, total } =
                Listing::of(inbox.headers()?.0, limit - listing.items.len());
            listing.items.extend(items.into_iter().map(|header| QueueRow::ready(&inbox, header)));
            listing.total += total;
        }
        Ok(listing)
    }

    fn queue_row(&self, observed: &Observed, header: Header) -> QueueRow {
        let Observed { agent, hold, fault, .. } = observed;
        let fault = fault.as_ref().map(|fault| excerpt(&fault.message, usize::MAX));
        let due = header.is_due(Utc::now());
        QueueRow {
            state: match hold {
                _ if !due => MailState::Scheduled,
                None => MailState::Ready,
                Some(Hold::Unreachable | Hold::Unreadable) => MailState::Unknown,
                Some(_) => MailState::Blocked,
            },
            reason: hold.filter(|_| due).map(|hold| fault.unwrap_or_else(|| hold.to_string())),
            to: agent.name.clone(),
            ..QueueRow::ready(&self.dir.agent(&agent.id).inbox(), header)
        }
    }
}
