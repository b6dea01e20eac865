//! Sending mail and following it.

use std::ffi::OsString;
use std::time::Duration;

use chrono::{Local, Utc};

use super::flags::{Limit, duration};
use super::{Shell, console};
use crate::error::Result;
use crate::model::id::{AgentName, MessageId};
use crate::model::mail::Outcome;
use crate::model::time::{When, rfc3339};
use crate::team::{self, Listing, QueueRow, Team};

/// Send a message, and print its ID and receipt
///
/// The receipt is delivered, accepted or queued (exit 0; never resend), failed (exit 4; safe to
/// resend) or unverified (exit 5; look at the pane first).
#[derive(clap::Args)]
pub struct Send {
    /// The recipient
    name: AgentName,
    /// The text, at most 1 MiB [default: standard input]
    body: Option<OsString>,
    /// Who you are; needed outside an agent's pane, and refused inside one
    #[arg(long, value_name = "SENDER")]
    from: Option<AgentName>,
    /// Deliver after a duration (1h30m), at a local time (HH:MM) or at an RFC3339 time
    #[arg(long, value_name = "WHEN")]
    at: Option<When>,
    /// Refuse, rather than queue, if the recipient cannot take input now
    #[arg(long, conflicts_with = "at")]
    live_only: bool,
    /// Replace your scheduled messages to this recipient
    #[arg(long)]
    supersede: bool,
    /// Send nothing, and cancel your scheduled messages to this recipient
    #[arg(long, conflicts_with_all = ["body", "at", "live_only"])]
    clear: bool,
}

impl Send {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if self.clear {
            return team.clear_scheduled(&self.name, self.from);
        }
        let report = team.send(team::Send {
            to: self.name,
            from: self.from,
            body: console::body(self.body)?,
            not_before: self.at.map(|when| when.resolve(Utc::now(), &Local)),
            live_only: self.live_only,
            supersede: self.supersede,
        })?;
        report.warning().into_iter().for_each(console::warn);
        announce(&report.outcome, shell)
    }
}

pub(super) fn announce(outcome: &Outcome, shell: &mut Shell) -> Result<()> {
    shell.out.line(format_args!("{}\t{}", outcome.id, outcome.receipt))?;
    shell.out.flush()?;
    outcome.check()?;
    outcome.reason.iter().for_each(|why| console::say(format_args!("{}: {why}", outcome.receipt)));
    Ok(())
}

/// Print any message's receipt, with the exit status that send gives it
#[derive(clap::Args)]
pub struct Receipt {
    /// The ID that send printed
    id: MessageId,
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
        let outcome = Team::open(&settings)?.receipt(&self.id, self.wait.unwrap_or_default())?;
        match self.json {
            true => shell.out.json(&outcome).and(outcome.check()),
            false => announce(&outcome, shell),
        }
    }
}

/// List waiting messages, and why they wait
#[derive(clap::Args)]
pub struct Queue {
    /// Only this agent's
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
    let detail = mail.reason.map(str::to_owned).or(mail.due_at.map(rfc3339));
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
