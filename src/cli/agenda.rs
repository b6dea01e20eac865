//! The wakes and the curfew that pace a team's work.

use std::ffi::OsString;
use std::str::FromStr;

use chrono::{Local, Utc};

use super::flags::Limit;
use super::{Shell, console};
use crate::error::Result;
use crate::model::id::{AgentName, MessageId};
use crate::model::time::{When, rfc3339};
use crate::team::{Listing, Team, WakeRow};

/// Have yourself woken when your provider's limit resets, or at a given time
///
/// Prints the wake's ID and due time. It replaces your earlier wake, survives a reboot, and goes to
/// the lead if you are gone. After a provider's cap refuses a turn, gang sets one by itself.
#[derive(clap::Args)]
pub struct Snooze {
    /// With --clear: a failed wake, one that has fallen to the lead, or a usage notice
    #[arg(requires = "clear")]
    id: Option<MessageId>,
    /// After a duration (1h30m), at a local time (HH:MM) or at an RFC3339 time [default: the reset
    /// of the most used window]
    #[arg(long, value_name = "WHEN")]
    at: Option<When>,
    /// What to tell you then
    #[arg(long, value_name = "TEXT")]
    note: Option<OsString>,
    /// List your wakes; for the lead, everyone's and the usage notices that are in doubt
    #[arg(long, conflicts_with_all = ["at", "note"])]
    status: bool,
    /// Cancel your wakes, or the one with this ID
    #[arg(long, conflicts_with_all = ["at", "note", "status"])]
    clear: bool,
    #[command(flatten)]
    limit: Limit,
}

impl Snooze {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if self.status {
            return shell.out.list(&Listing::of(team.wakes()?, self.limit.get()), wake_row);
        } else if self.clear {
            let cleared = team.clear_wakes(self.id.as_ref())?;
            return shell.out.line(format_args!("cleared {cleared}"));
        }
        let note = self.note.map(|note| console::body(Some(note))).transpose()?;
        let (wake, watched) =
            team.snooze(self.at.map(|at| at.resolve(Utc::now(), &Local)), note)?;
        if !watched {
            console::warn("no watchdog could be armed: the wake waits for a hook or a command");
        }
        shell.out.line(format_args!("{}\t{}", wake.id, rfc3339(wake.due_at)))
    }
}

fn wake_row(wake: &WakeRow) -> [String; 5] {
    let name = wake.name.as_ref().map_or("-", AgentName::as_str).to_owned();
    let why = wake.reason.as_ref().map_or_default(|reason| format!("({reason}) "));
    [wake.id.to_string(), name, wake.state.to_owned(), rfc3339(wake.due_at), why + &wake.text]
}

/// Show, set or clear the time at which every agent is told to wind down
///
/// Each agent is told once, and none is stopped. Only the lead or the operator may change it.
#[derive(clap::Args)]
pub struct Curfew {
    /// A duration (8h), a local time (HH:MM), an RFC3339 time, or `clear`
    #[arg(value_name = "WHEN|clear")]
    change: Option<Change>,
}

#[derive(Clone, Copy)]
struct Change(Option<When>);

impl FromStr for Change {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let when = (text != "clear").then(|| text.parse()).transpose();
        when.map(Self).map_err(|forms| format!("{forms}, or `clear`"))
    }
}

impl Curfew {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if let Some(Change(when)) = self.change {
            team.set_curfew(when.map(|when| when.resolve(Utc::now(), &Local)))?;
        }
        shell.out.line(team.curfew()?.map_or_else(|| "none".into(), rfc3339))
    }
}
