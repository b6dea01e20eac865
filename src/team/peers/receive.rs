//! The receiving end: the forced command of a peer's key.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::event::{Event, EventKind};
use crate::model::id::{AgentName, HostName, MessageId};
use crate::model::mail::{Outcome, Sender};
use crate::model::peer::{Request, is_private};
use crate::model::text::excerpt;
use crate::os::ssh;
use crate::team::post::Stay;
use crate::team::{Report, Settings, Team};

/// A request that its host may make of this team.
pub struct Admitted<'a> {
    team: Team<'a>,
    request: Request,
}

/// Checks one request from the holder of `peer`'s key, and looks at no mail.
pub fn admit_peer<'a>(
    settings: &'a Settings,
    peer: &HostName,
    read: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Admitted<'a>> {
    if !ssh::started_by_sshd() {
        return Err(Error::refused("peer-receive runs only as the command of an sshd session")
            .hint("install the line that `gang peer-authorize` prints"));
    }
    settings.peers.get(peer)?;
    let request: Request = serde_json::from_slice(&read()?).map_err(|cause| {
        Error::refused(format!("the request is malformed: {}", excerpt(&cause.to_string(), 200)))
    })?;
    if request.host != *peer {
        let claimed = &request.host;
        return Err(Error::refused(format!("this key is {peer}'s, but GANG_HOST is {claimed}")));
    } else if request.team.as_str() != settings.team.as_str() {
        let (own, wanted) = (&settings.team, &request.team);
        return Err(Error::refused(format!("this key reaches team `{own}`, not `{wanted}`")));
    }
    let team = Team::open(settings)?;
    if team.caller()?.agent().is_some() {
        return Err(Error::refused("an agent cannot speak for a peer"));
    }
    Ok(Admitted { team, request })
}

impl Admitted<'_> {
    /// A refusal means that the team has no copy of this message.
    pub fn serve(self) -> Result<Report> {
        let Self { team, request } = self;
        let id = request.stored_id();
        let served = team.answer_peer(&id, request);
        let trouble = match &served {
            Ok(report) => report.warning.as_ref(),
            Err(error) => Some(&error.message),
        };
        if let Some(cause) = trouble.filter(|cause| is_private(cause)) {
            // A log that is broken too must not change what the peer hears of its message.
            team.record(Event::new(EventKind::OutsideSendUnknown).id(id.as_str()).reason(cause))
                .ok();
        }
        served
    }
}

impl Team<'_> {
    fn answer_peer(&self, id: &MessageId, request: Request) -> Result<Report> {
        match request {
            Request { from: Some(name), to: Some(to), body: Some(body), wait_ms: None, .. } => {
                let from = Sender::Peer { name, host: request.host, peer_class: request.class };
                self.post_once(&self.dir.peer_ledger(), id, from, &to, Body::new(&body)?)?;
                Ok(self.see_through(id, || self.deliver(id, &to)))
            }
            Request { from: None, to: None, body: None, class: None, wait_ms, .. } => {
                let patience = Duration::from_millis(wait_ms.unwrap_or_default().into());
                self.receipt(id, patience).map(Report::from)
            }
            _ => Err(Error::refused("the request is malformed: a message has from, to and body")),
        }
    }

    /// A repeat comes here too, since the first copy's process may have died before delivering it.
    fn deliver(&self, id: &MessageId, to: &AgentName) -> Result<Outcome> {
        match self.agent(to) {
            Ok(to) if self.dir.agent(&to.id).inbox().holds(id)? => {
                let outcome = self.attend(&to.id, id, None, Stay::WhileTyping)?;
                self.keep_watch(&to).map(|_| outcome)
            }
            // It has been settled, or its recipient has been renamed since the first copy came.
            _ => self.receipt(id, Duration::ZERO),
        }
    }
}
