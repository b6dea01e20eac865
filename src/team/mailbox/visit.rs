//! A mailbox as its outside agent sees it. Each request is one visit, and proves itself anew.

use std::collections::HashSet;

use chrono::Utc;
use serde::Serialize;

use super::KIND;
use crate::error::{Error, Kind, Result};
use crate::model::body::Body;
use crate::model::event::{Event, EventKind};
use crate::model::grant::{Audience, Authority, Tokens};
use crate::model::guest::{Guest, GuestKind};
use crate::model::id::{AgentName, MessageId};
use crate::model::mail::{Header, Outcome, Receipt, Sender};
use crate::model::secret::Secret;
use crate::model::text::sha256;
use crate::model::time::Time;
use crate::model::webhook::{SigningKey, Subscription};
use crate::store::{GuestDir, Lock};
use crate::team::{Fate, Report, Team};

/// One fetch ends with the message that reaches either limit.
const FETCH_MESSAGES: usize = 100;
const FETCH_BYTES: usize = 1 << 20;

/// What a request presents, and the OAuth client that the server has, if any.
#[derive(Clone)]
pub struct Pass {
    pub bearer: Secret,
    pub audience: Option<Audience>,
}

/// It holds the mailbox's lock, so nothing is done with a credential once its revocation returns.
pub struct Visit<'a> {
    team: &'a Team<'a>,
    mailbox: Guest,
    authority: Authority,
    _lock: Lock,
}

#[derive(Serialize)]
pub struct Fetched {
    messages: Vec<Letter>,
    /// Whether others wait behind these.
    more: bool,
}

#[derive(Serialize)]
struct Letter {
    id: MessageId,
    from: Sender,
    body: String,
    created_at: Time,
}

impl Team<'_> {
    /// The mailbox that `secret` names, under its lock, if `proves` accepts it. A stranger never
    /// gets as far as the lock.
    fn enter<T>(
        &self,
        secret: &Secret,
        proves: impl Fn(&Guest) -> Option<T>,
    ) -> Result<Option<(Guest, T, Lock)>> {
        let Some(id) = secret.holder().filter(|id| GuestKind::of(id) == Some(KIND)) else {
            return Ok(None);
        };
        let dir = self.dir.guest(&id);
        if dir.load()?.as_ref().and_then(&proves).is_none() {
            return Ok(None);
        }
        let lock = dir.lock()?;
        Ok(dir.load()?.and_then(|mailbox| {
            let proof = proves(&mailbox)?;
            Some((mailbox, proof, lock?))
        }))
    }

    /// `None` if the pass is not good, or no longer.
    pub fn visit(&self, pass: &Pass) -> Result<Option<Visit<'_>>> {
        let admit = |guest: &Guest| guest.admit(&pass.bearer, pass.audience.as_ref(), Utc::now());
        let entered = self.enter(&pass.bearer, admit)?;
        Ok(entered.map(|(mailbox, authority, _lock)| Visit {
            team: self,
            mailbox,
            authority,
            _lock,
        }))
    }

    /// An OAuth code, if this is a mailbox's credential.
    pub fn consent(
        &self,
        credential: &Secret,
        audience: Audience,
        challenge: String,
    ) -> Result<Option<Secret>> {
        let entered =
            self.enter(credential, |guest| guest.has_credential(credential).then_some(()));
        let Some((mut mailbox, (), _lock)) = entered? else { return Ok(None) };
        let code = mailbox.consent(audience, challenge, Utc::now());
        self.dir.guest(&mailbox.id).save(&mailbox).map(|()| Some(code))
    }

    /// New tokens for a code and its verifier, or for a refresh token.
    pub fn redeem(
        &self,
        token: &Secret,
        verifier: Option<&str>,
        audience: &Audience,
    ) -> Result<Option<Tokens>> {
        let entered = self.enter(token, |guest| guest.has_grant_of(token).then_some(()))?;
        let Some((mut mailbox, (), _lock)) = entered else { return Ok(None) };
        let tokens = mailbox.redeem(token, verifier, audience, Utc::now());
        self.dir.guest(&mailbox.id).save(&mailbox).map(|()| tokens)
    }
}

impl Visit<'_> {
    fn dir(&self) -> GuestDir {
        self.team.dir.guest(&self.mailbox.id)
    }

    /// The oldest waiting mail, which stays until it is acknowledged.
    pub fn fetch(&self) -> Result<Fetched> {
        let inbox = self.dir().inbox();
        let (headers, mut unreadable) = inbox.headers()?;
        let (mut headers, mut messages, mut bytes) = (headers.into_iter(), Vec::new(), 0);
        while messages.len() < FETCH_MESSAGES
            && bytes < FETCH_BYTES
            && let Some(Header { id, from, created_at, .. }) = headers.next()
        {
            match inbox.content(&id) {
                Ok(content) => messages.extend(content.map(|content| {
                    let body = content.message.as_str().to_owned();
                    bytes += body.len();
                    Letter { id, from, body, created_at }
                })),
                Err(error) => unreadable.push((id, error)),
            }
        }
        for (id, error) in unreadable {
            if !error.damaged {
                return Err(error);
            }
            self.team.fail_fetch(&self.mailbox.name, &self.mailbox.id, id, &error.message)?;
        }
        Ok(Fetched { messages, more: headers.next().is_some() })
    }

    /// Marks as delivered whichever of these are waiting in this mailbox.
    pub fn acknowledge(&self, ids: &[MessageId]) -> Result<()> {
        let mut waiting = self.dir().inbox().ids()?;
        let ids: HashSet<_> = ids.iter().collect();
        waiting.retain(|id| ids.contains(id));
        let delivered = |id| Outcome { id, receipt: Receipt::Delivered, reason: None };
        let outcomes: Vec<_> = waiting.into_iter().map(delivered).collect();
        let Guest { name, id, .. } = &self.mailbox;
        self.team.settle_mail(name, id, EventKind::OutsideAcknowledged, &outcomes)
    }

    /// Stores a message for an agent, and leaves its delivery to a courier.
    pub fn send(&self, to: &AgentName, body: Body, key: &str) -> Result<Report> {
        let Self { team, mailbox, .. } = self;
        let id = MessageId::derived("msg", &sha256(format!("{} {key}", mailbox.id))[..32]);
        let queued = Report::from(Outcome::queued(id.clone()));
        let posted = team.post_once(&self.dir().ledger(), &id, mailbox.sender(), to, body);
        if let Err(error) = posted.as_ref()
            && error.kind != Kind::Refused
        {
            let event = Event::new(EventKind::OutsideSendUnknown).hitch_id(mailbox.id.clone());
            let event = event.name(mailbox.name.clone()).to(to.as_str()).id(id.as_str());
            let trouble = team.record(event.reason(&error.message)).err();
            let warning = Some(trouble.as_ref().unwrap_or(error).message.clone());
            return Ok(Report { receipt: Fate::Unknown, warning, ..queued });
        }
        posted?;
        let start = || {
            let to = team.agent(to)?;
            team.nudge(&to.id).and(team.keep_watch(&to))
        };
        Ok(Report { warning: start().err().map(|error: Error| error.message), ..queued })
    }

    pub fn subscription(
        &self,
        url: String,
        key: SigningKey,
        expires: Option<Time>,
    ) -> Subscription {
        let (id, authority) = (self.mailbox.subscription_id(&url), self.authority.clone());
        Subscription { id, url, key, expires, authority }
    }

    pub fn subscribe(mut self, subscription: Subscription) -> Result<()> {
        self.mailbox.subscribe(subscription, Utc::now())?;
        self.dir().save(&self.mailbox)
    }

    pub fn unsubscribe(mut self, url: &str) -> Result<()> {
        self.mailbox.unsubscribe(&self.mailbox.subscription_id(url));
        self.dir().save(&self.mailbox)
    }
}
