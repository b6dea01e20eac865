//! Context, provider limits, and the wakes and curfew that pace a team's work.

use std::ffi::OsString;
use std::str::FromStr;

use chrono::{Local, Utc};

use super::flags::Limit;
use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::gauge::age;
use crate::model::id::{AgentName, CollarName, MessageId};
use crate::model::pace::{Allowance, whole};
use crate::model::time::{When, rfc3339};
use crate::team::{self, Listing, Settings, Team, WakeRow};

const MAX_PAYLOAD: usize = 2 << 20;

/// Show how full an agent's context window is
///
/// Prints the name, the use, the band and the model. Exits 5 if the harness has not said.
#[derive(clap::Args)]
pub struct Context {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// Print one JSON object, with exact counts
    #[arg(long)]
    json: bool,
    /// Keep this agent's context on the team's tmux status line
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "json"])]
    widget: Option<AgentName>,
    /// Take it off the status line
    #[arg(long, conflicts_with_all = ["name", "json", "widget"])]
    clear: bool,
}

impl Context {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if self.clear || self.widget.is_some() {
            return team.set_widget(self.widget.as_ref());
        }
        let context = team.context(team.subject(self.name.as_ref())?)?;
        let name = &context.name;
        if self.json {
            shell.out.json(&context)?;
        } else {
            let [band, model] =
                [&context.band, &context.model].map(|s| s.as_deref().unwrap_or("-"));
            shell.out.line(format_args!("{name}\t{}\t{band}\t{model}", context.brief()))?;
        }
        shell.out.flush()?;
        match &context.reason {
            Some(why) => Err(Error::unknown(format!("the context of {name} is unknown: {why}"))),
            None => Ok(()),
        }
    }
}

/// Show how much of a provider's allowance is spent, and how fast
///
/// With no argument, asks every harness that can be asked; no agent is needed and no model runs.
/// PACE is the used share less the elapsed one. Exits 5 if no limit is known.
#[derive(clap::Args)]
pub struct Limits {
    /// Show what this agent last saw
    name: Option<AgentName>,
    /// Ask only this harness
    #[arg(short, long, conflicts_with = "name")]
    collar: Option<CollarName>,
}

impl Limits {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let known = match (self.name, self.collar) {
            (Some(name), _) => {
                let team = Team::open(&settings)?;
                vec![(name.to_string(), team.limits(team.agent(&name)?)?)]
            }
            (_, Some(collar)) => {
                vec![(collar.to_string(), team::query_limits(&settings, &collar)?)]
            }
            (None, None) => ask_all(&settings)?,
        };
        let heading = ["FROM", "LIMIT", "USED", "ELAPSED", "PACE", "RUNS OUT", "RESETS", "AGE"];
        let rows = known.iter().flat_map(|(from, allowance)| rows(from, allowance));
        shell.out.table(&[heading.map(str::to_owned)].into_iter().chain(rows).collect::<Vec<_>>())
    }
}

/// One harness that is absent or logged out is no reason to hide the others.
fn ask_all(settings: &Settings) -> Result<Vec<(String, Allowance)>> {
    let (collars, mut known) = (settings.collars(), Vec::new());
    for name in collars.names()? {
        if collars.get(&name).is_ok_and(|collar| collar.readings.limits_query.is_none()) {
            continue;
        }
        match team::query_limits(settings, &name) {
            Ok(allowance) => known.push((name.to_string(), allowance)),
            Err(error) => console::say(format_args!("{name}: {}", error.message)),
        }
    }
    match known.is_empty() {
        true => Err(Error::unknown("no harness reported its limits")),
        false => Ok(known),
    }
}

fn rows(from: &str, allowance: &Allowance) -> impl Iterator<Item = [String; 8]> {
    let now = Utc::now();
    allowance.limits.iter().map(move |limit| {
        let [elapsed, points, exhaustion] = match limit.pace(now) {
            Some(pace) => [whole(pace.elapsed_percent) + "%", pace.points(), pace.exhaustion()],
            None => ["-"; 3].map(str::to_owned),
        };
        let (label, used) = (limit.label.clone(), whole(limit.used_percent) + "%");
        let reset = limit.reset().map_or_else(|| "-".into(), rfc3339);
        [from.to_owned(), label, used, elapsed, points, exhaustion, reset, age(allowance.at, now)]
    })
}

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
    let why = wake.reason.as_ref().map(|reason| format!("({reason}) ")).unwrap_or_default();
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

/// Print a status line for the harness's JSON on standard input
///
/// A collar installs this for each agent. There it records the readings, and prints your own
/// status line if you have one.
#[derive(clap::Args)]
pub struct Statusline {
    /// Make it Claude Code's status line outside gang too, unless you have one; prints the file
    #[arg(long)]
    install: bool,
}

impl Statusline {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        if self.install {
            let (path, installed) = team::install_status_line(&shell.settings()?)?;
            let outcome = if installed { "installed in" } else { "kept your status line in" };
            return shell.out.line(format_args!("{outcome} {}", path.display()));
        }
        let payload = console::read_input(MAX_PAYLOAD)?;
        let payload = payload.ok_or_else(|| Error::failed("the JSON is larger than 2 MiB"))?;
        shell.out.bytes(&team::status_line(&shell.unattended_settings()?, &payload)?)
    }
}
