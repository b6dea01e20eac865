//! Looking at agents.

use super::flags::{Limit, positive};
use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::id::AgentName;
use crate::model::story::Tone;
use crate::team::{Listing, Row, Team};

/// List the agents, what each is doing, and why
#[derive(clap::Args)]
pub struct Roster {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
}

impl Roster {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::find(&settings, &settings.team)?;
        let roster = team.as_ref().map(|team| team.roster(self.limit.get())).transpose()?;
        let roster = roster.unwrap_or_else(|| Listing::of([], 0));
        let watched = team.is_some_and(|team| team.watchdog_available());
        if self.json {
            let mut json = roster.to_json("agents");
            json["watchdog_available"] = watched.into();
            return shell.out.json(&json).and(shell.out.note_cut(&roster));
        } else if roster.total == 0 {
            console::say(format_args!(
                "team `{}` has no agents; `gang up` starts one",
                settings.team
            ));
        }
        let cells = |row: &Row| {
            let Row { name, status, collar, .. } = row;
            let running = row.agent.as_ref().is_some_and(|agent| agent.is_running());
            let remarks = [
                (row.activity.is_some() && !row.process_available)
                    .then_some("[process-unavailable]"),
                (running && !watched).then_some("[watchdog-unavailable]"),
                Some(&row.evidence),
            ];
            let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(" ");
            [name.clone(), status.to_string(), row.doing(), collar.clone(), remarks]
        };
        let tones = |number: usize| {
            let tone = roster.items[number].standing().1;
            [Tone::Plain, tone, tone, Tone::Quiet, Tone::Plain]
        };
        shell.out.toned_table(&roster.items.iter().map(cells).collect::<Vec<_>>(), tones)?;
        shell.out.note_cut(&roster)
    }
}

/// Show one agent's state
#[derive(clap::Args)]
pub struct Status {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// Add the evidence for it
    #[arg(long)]
    why: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        let row = team.status(team.subject(self.name.as_ref())?)?;
        if self.json {
            return shell.out.json(&row);
        }
        let state = format!("{}\t{}", row.status, row.doing());
        let state = shell.out.paint.tone(row.standing().1, state);
        shell.out.line(format_args!("{}\t{state}", row.name))?;
        let mut facts = row.explain().into_iter().filter(|_| self.why);
        facts.try_for_each(|(what, fact)| shell.out.line(format_args!("{what}: {fact}")))
    }
}

/// Print an agent's pane as text
#[derive(clap::Args)]
pub struct Capture {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// Only the last so many lines
    #[arg(short = 'n', long, value_parser = positive)]
    lines: Option<usize>,
    /// Only what has been typed and not submitted
    #[arg(long, conflicts_with = "lines")]
    composer: bool,
}

impl Capture {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        let agent = team.subject(self.name.as_ref())?;
        let text =
            if self.composer { team.draft(&agent) } else { team.capture(&agent, self.lines) };
        shell.out.text(&text?)
    }
}

/// Print the calling agent's name
#[derive(clap::Args)]
pub struct Whoami {}

impl Whoami {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        match Team::open(&settings)?.caller()?.agent() {
            Some(agent) => shell.out.line(&agent.name),
            None => Err(Error::refused("this is not the pane of one of the team's agents")),
        }
    }
}
