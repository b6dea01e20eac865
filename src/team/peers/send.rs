//! The sending end: one ssh run for each message or question.

use std::io::ErrorKind;
use std::time::Duration;

use crate::error::{Context, Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::id::{HostName, MessageId};
use crate::model::mail::Sender;
use crate::model::peer::{Hosted, PeerClass, Reply, Request};
use crate::model::text::excerpt;
use crate::os::ssh;
use crate::team::report::already_stored;
use crate::team::{Fate, Report, Send, Team};

/// Longer than a connection and the slowest delivery take together.
const PATIENCE: Duration = Duration::from_secs(55);
/// How much of what another host says is passed on.
const QUOTED: usize = 500;
/// The exit statuses of a refusal. After a breakdown, the message may have been stored.
const REFUSALS: [Option<i32>; 2] = [Some(2), Some(3)];

enum Answer {
    Report(Report),
    /// The host stored nothing from this request; `searched` if it has no earlier copy either.
    Refused {
        cause: String,
        searched: bool,
    },
}

impl Team<'_> {
    pub(in crate::team) fn send_to_peer(&self, host: &HostName, send: Send) -> Result<Report> {
        let caller = self.caller()?;
        let signed = caller.agent().is_some() || send.from.is_some();
        let from = signed.then(|| self.sender(&caller, send.from.as_ref())).transpose()?;
        let (from, name, class) = match &from {
            Some(from @ Sender::Agent { name, .. }) => (from, name, None),
            Some(from @ Sender::Registered { name }) => (from, name, Some(PeerClass::Registered)),
            _ => {
                return Err(Error::refused(
                    "only an agent or a registered sender can write to a host",
                )
                .hint("run `gang sender add NAME`, and send with --as NAME --credential FILE"));
            }
        };
        if let Some(agent) = caller.agent().filter(|agent| !agent.is_running()) {
            return Err(Error::refused(format!("{} is {}", agent.name, agent.status)));
        }
        let repeated = send.retry.is_some();
        let id = send.retry.unwrap_or_else(|| MessageId::random("msg").into());
        if id.host.as_ref().is_some_and(|sent_to| sent_to != host) {
            return Err(Error::usage(format!("{id} was not sent to {host}")));
        }
        // The other host strips a final newline, as this one has already.
        let body = send.body.as_str();
        let body = if body.ends_with('\n') { format!("{body}\n") } else { body.to_owned() };
        let request = Request {
            from: Some(name.clone()),
            class,
            to: Some(send.to.local.clone()),
            body: Some(body),
            ..self.request(host, &id.local)?
        };

        let event = |kind| {
            let event = Event { hitch_id: from.hitch_id().cloned(), ..Event::new(kind) };
            let event = event.name(name.clone()).to(send.to.to_string()).id(id.local.as_str());
            event.actor(caller.actor())
        };
        // If this process is killed, only the log has the ID that makes a retry safe.
        self.record(event(EventKind::PeerSending))?;
        let ask = || self.ask(host, &id.local, &request);
        let (answer, repeated) = match ask()? {
            Answer::Report(Report { receipt: Fate::Unknown, .. }) => {
                let broke = |error: Error| Answer::Report(unknown(host, &id.local, &error.message));
                (ask().unwrap_or_else(broke), true)
            }
            answer => (answer, repeated),
        };
        let sent = answer.judge(host, &id.local, repeated);

        let (status, reason) = match &sent {
            Ok(report) => (report.receipt.to_string(), report.reason.clone()),
            Err(error) => ("refused".to_owned(), Some(error.message.clone())),
        };
        let recorded = self.record(Event { reason, ..event(EventKind::PeerSent) }.status(status));
        let trouble = recorded.err().map(|trouble| already_stored(&trouble));
        sent.map(|report| Report { warning: report.warning.or(trouble), ..report })
    }

    /// The receipt of any message that this team has sent or been sent, from whichever host has it.
    pub fn trace(&self, id: &Hosted<MessageId>, patience: Duration) -> Result<Report> {
        let Some(host) = &id.host else {
            return self.receipt(&id.local, patience).map(Report::from);
        };
        let wait_ms = Some(patience.as_millis().try_into().unwrap_or(u32::MAX));
        let request = Request { wait_ms, ..self.request(host, &id.local)? };
        self.ask(host, &id.local, &request)?.judge(host, &id.local, true)
    }

    fn request(&self, host: &HostName, id: &MessageId) -> Result<Request> {
        let team = self.settings.peers.get(host)?.team.clone();
        let own = self.settings.host.clone().ok_or_else(|| {
            Error::refused("GANG_HOST is not set")
                .hint(format!("set it to the name that {host} has for this host in its GANG_PEERS"))
        })?;
        Ok(Request::about(own, team, id.as_str().parse().map_err(Error::usage)?))
    }

    /// An error means that ssh never ran.
    fn ask(&self, host: &HostName, id: &MessageId, request: &Request) -> Result<Answer> {
        let peer = self.settings.peers.get(host)?;
        let input = serde_json::to_vec(request).context("encode the request")?;
        let limit = PATIENCE + Duration::from_millis(request.wait_ms.unwrap_or_default().into());
        let args = ["peer-receive", "--team", peer.team.as_str()];
        let output = match ssh::run_gang(peer, &args, &input, &self.settings.env, limit) {
            Err(cause) if cause.kind() == ErrorKind::TimedOut => {
                return Ok(Answer::Report(unknown(host, id, "ssh did not finish in time")));
            }
            ran => ran.context("run ssh")?,
        };
        // The account's shell may print something first.
        let mut lines = output.stdout.rsplit(|&byte| byte == b'\n');
        let quote = |text: String| excerpt(&text, QUOTED);
        Ok(match lines.find_map(|line| serde_json::from_slice(line).ok()) {
            Some(Reply::Stored { id: stored, outcome, reason, warning })
                if stored == request.stored_id() =>
            {
                let (reason, warning) = (reason.map(quote), warning.map(quote));
                let id = Hosted { host: Some(host.clone()), local: id.clone() };
                Answer::Report(Report { id, receipt: Fate::Known(outcome), reason, warning })
            }
            Some(Reply::Refused { error, searched })
                if REFUSALS.contains(&output.status.code()) =>
            {
                Answer::Refused { cause: format!("{host} refused: {}", quote(error)), searched }
            }
            Some(Reply::Refused { error, .. }) => Answer::Report(unknown(host, id, &error)),
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                Answer::Report(unknown(host, id, &format!("ssh ended ({}) {said}", output.status)))
            }
        })
    }
}

impl Answer {
    /// `repeated` if the host may have had the message before this request.
    fn judge(self, host: &HostName, id: &MessageId, repeated: bool) -> Result<Report> {
        match self {
            Self::Report(report) => Ok(report),
            Self::Refused { cause, searched: false } if repeated => Ok(unknown(host, id, &cause)),
            Self::Refused { cause, .. } => Err(Error::refused(cause)),
        }
    }
}

fn unknown(host: &HostName, id: &MessageId, reason: &str) -> Report {
    let id = Hosted { host: Some(host.clone()), local: id.clone() };
    Report { id, receipt: Fate::Unknown, reason: Some(excerpt(reason, QUOTED)), warning: None }
}
