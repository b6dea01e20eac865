//! Sending mail and following it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;
use std::{panic, thread};

use chrono::{Local, Utc};

use super::flags::{Limit, duration};
use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::id::{AgentName, MessageId};
use crate::model::peer::Hosted;
use crate::model::story::Tone;
use crate::model::time::{When, rfc3339};
use crate::team::{self, Listing, QueueRow, Report, Settings, Signature, Team};

/// Recipients are served side by side, so that a slow one holds up few others.
const AT_ONCE: usize = 16;

/// Send a message, and print its ID and receipt
///
/// The receipt is delivered, accepted or queued (exit 0; never resend), failed (exit 4; safe to
/// resend) or unverified (exit 5; look at the pane first). If another host does not answer, it is
/// unknown (exit 5; send again with --retry).
///
/// With several recipients, each gets a message of its own, each line ends with a name, and the
/// exit status is the highest of theirs.
#[derive(clap::Args)]
#[command(
    override_usage = "gang send [OPTIONS] <NAME> [BODY]\n       gang send [OPTIONS] --all [BODY]"
)]
pub struct Send {
    /// An agent, a mailbox, or HOST:NAME for an agent on a host in GANG_PEERS; or several, with
    /// commas between them
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Option<OsString>,
    /// The text, at most 1 MiB [default: standard input]
    body: Option<OsString>,
    /// Send to every running agent but yourself, in place of NAME
    #[arg(long, conflicts_with_all = ["body", "retry"])]
    all: bool,
    /// Who you are; needed outside an agent's pane, and refused inside one
    #[arg(long, value_name = "SENDER")]
    from: Option<AgentName>,
    /// Send as a registered sender, proven by its key file, in place of --from
    #[arg(long = "as", value_name = "SENDER", conflicts_with = "from")]
    registered: Option<AgentName>,
    /// The key file for --as [default: GANG_SENDER_CREDENTIAL]
    #[arg(long, value_name = "FILE")]
    credential: Option<PathBuf>,
    /// Deliver after a duration (1h30m), at a local time (HH:MM) or at an RFC3339 time
    #[arg(long, value_name = "WHEN")]
    at: Option<When>,
    /// Refuse, rather than queue, if the recipient cannot take input now
    #[arg(long, conflicts_with = "at")]
    live_only: bool,
    /// Return queued as soon as it is stored; `gang receipt` gives the outcome later
    #[arg(long, conflicts_with = "live_only")]
    no_wait: bool,
    /// Replace your scheduled messages to this recipient
    #[arg(long)]
    supersede: bool,
    /// Send nothing, and cancel your scheduled messages to this recipient
    #[arg(long, conflicts_with_all = ["body", "at", "live_only", "retry"])]
    clear: bool,
    /// Repeat the message with this ID, whose receipt was unknown; it arrives only once
    #[arg(long, value_name = "HOST:ID")]
    retry: Option<Hosted<MessageId>>,
}

impl Send {
    pub(super) fn run(mut self, shell: &mut Shell) -> Result<()> {
        let named = self.names.take_if(|_| !self.all).map(|list| recipients(&list)).transpose()?;
        let settings = shell.settings()?;
        let from = self.signature(&settings)?;
        let team = Team::open(&settings)?;
        let names = named.map_or_else(|| team.everyone_else(), Ok)?;
        let several = self.all || names.len() > 1;
        if several && self.retry.is_some() {
            return Err(Error::usage("--retry repeats one message, to one recipient"));
        } else if several {
            team.check_names(&names)?;
        }
        if self.clear {
            return names.iter().try_for_each(|name| team.clear_scheduled(name, from.clone()));
        }
        // With --all, the one operand is the text.
        let body = console::body(self.body.or(self.names))?;
        let not_before = self.at.map(|when| when.resolve(Utc::now(), &Local));
        let Self { live_only, no_wait, supersede, retry, .. } = self;
        let message = |to: &Hosted<AgentName>| team::Send {
            to: to.clone(),
            from: from.clone(),
            body: body.clone(),
            not_before,
            live_only,
            no_wait,
            supersede,
            retry: retry.clone(),
        };
        if let ([to], false) = (&names[..], several) {
            return announce(&team.send(message(to))?, shell);
        }
        let mut faults = Vec::new();
        for names in names.chunks(AT_ONCE) {
            thread::scope(|scope| {
                let start = |send| scope.spawn(|| Team::open(&settings)?.send(send));
                let sendings: Vec<_> = names.iter().map(message).map(start).collect();
                for (to, sending) in names.iter().zip(sendings) {
                    let sent = sending.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
                    if let Err(error) = sent.and_then(|it| announce_to(&it, Some(to), shell)) {
                        faults.push(error.about(format_args!("to {to}")));
                    }
                }
            });
        }
        super::worst(faults)
    }

    fn signature(&self, settings: &Settings) -> Result<Option<Signature>> {
        let Some(name) = self.registered.clone() else {
            return match self.credential {
                Some(_) => Err(Error::usage("--credential needs --as SENDER")),
                None => Ok(self.from.clone().map(Signature::Declared)),
            };
        };
        let inherited = || settings.sender_credential.clone();
        let key_file = self.credential.clone().or_else(inherited).ok_or_else(|| {
            Error::usage("--as needs the key file that `gang sender add` printed")
                .hint("add --credential FILE, or set GANG_SENDER_CREDENTIAL")
        })?;
        Ok(Some(Signature::Registered { name, key_file }))
    }
}

fn recipients(list: &OsStr) -> Result<Vec<Hosted<AgentName>>> {
    let mut names = Vec::new();
    for name in list.to_string_lossy().split(',').map(str::trim) {
        let invalid = |cause| Error::usage(format!("invalid value '{name}' for '<NAME>': {cause}"));
        let name = name.parse().map_err(invalid)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

pub(super) fn announce(report: &Report, shell: &mut Shell) -> Result<()> {
    announce_to(report, None, shell)
}

fn announce_to(report: &Report, to: Option<&Hosted<AgentName>>, shell: &mut Shell) -> Result<()> {
    report.warning.iter().for_each(console::warn);
    let tone = if report.check().is_ok() { Tone::Good } else { Tone::Bad };
    let (receipt, to) =
        (shell.out.paint.tone(tone, report.receipt), to.map(|to| format!("\t{to}")));
    shell.out.line(format_args!("{}\t{receipt}{}", report.id, to.unwrap_or_default()))?;
    shell.out.flush()?;
    report.check()?;
    report.reason.iter().for_each(|why| console::say(format_args!("{}: {why}", report.receipt)));
    Ok(())
}

/// Print any message's receipt, with the exit status that send gives it
#[derive(clap::Args)]
pub struct Receipt {
    /// The ID that send printed; for HOST:ID, that host is asked
    id: Hosted<MessageId>,
    /// Wait this long for it to be delivered or to fail
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Receipt {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let report = Team::open(&settings)?.trace(&self.id, self.wait.unwrap_or_default())?;
        match self.json {
            true => shell.out.json(&report).and(report.check()),
            false => announce(&report, shell),
        }
    }
}

/// List waiting messages, and why they wait
#[derive(clap::Args)]
pub struct Queue {
    /// Only this agent's or mailbox's
    name: Option<AgentName>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
}

impl Queue {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let listing = match (Team::find(&settings, &settings.team)?, &self.name) {
            (None, None) => Listing::of([], 0),
            _ => Team::open(&settings)?.queue(self.name.as_ref(), self.limit.get())?,
        };
        if self.json {
            shell.out.json(&listing.to_json("messages"))?;
        } else if listing.total > 0 {
            let heading =
                ["ID", "TO", "FROM", "KIND", "STATE", "DETAIL", "TEXT"].map(str::to_owned);
            let rows = [heading].into_iter().chain(listing.items.iter().map(row));
            shell.out.table(&rows.collect::<Vec<_>>())?;
        }
        shell.out.note_cut(&listing)
    }
}

fn row(mail: &QueueRow) -> [String; 7] {
    let detail = mail.reason.clone().or(mail.due_at.map(rfc3339));
    [
        mail.id.to_string(),
        mail.to.to_string(),
        mail.from.to_string(),
        mail.kind.to_owned(),
        mail.state.to_string(),
        detail.unwrap_or_else(|| "-".into()),
        mail.excerpt.clone(),
    ]
}
