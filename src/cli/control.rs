//! Acting on agents that are running, and on the team.

use std::io::{self, IsTerminal};
use std::time::Duration;

use super::flags::duration;
use super::progress::Goal;
use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::id::AgentName;
use crate::os::child;
use crate::team::{self, Team, TickSource};

/// Show an agent's pane on this terminal
#[derive(clap::Args)]
pub struct Attach {
    /// The agent [default: the lead, or else the oldest]
    name: Option<AgentName>,
}

impl Attach {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        self.name.iter().try_for_each(|name| team.agent(name).map(drop))?;
        if !io::stdin().is_terminal() {
            return Err(Error::refused("attaching needs a terminal")
                .hint("`gang capture NAME` prints a pane without one"));
        }
        team.attach(self.name.as_ref())
    }
}

/// End an agent and everything it started, and fail its waiting mail
///
/// An agent may drop only those that it hitched, unless it is the lead.
#[derive(clap::Args)]
pub struct Drop {
    /// The agent
    name: AgentName,
}

impl Drop {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        Team::open(&shell.settings()?)?.drop_agent(&self.name)
    }
}

/// End the team and keep its log, whose path is printed
#[derive(clap::Args)]
pub struct Down {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Down {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        let agents = team.check_down()?;
        if !self.yes {
            console::confirm(format_args!("End team `{}` and its {agents} agent(s)?", team.name))?;
        }
        team.down(|log| shell.out.line(log.display()).and(shell.out.flush()))
    }
}

/// Give an agent another name; its hitch ID, mail and history stay with it
#[derive(clap::Args)]
pub struct Rename {
    /// Its present name
    old: AgentName,
    /// A name that is free
    new: AgentName,
}

impl Rename {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        Team::open(&shell.settings()?)?.rename(&self.old, &self.new)
    }
}

/// Wait until an agent is idle and has no mail due
///
/// Exits 4 if the agent or its turn has failed, or it is blocked when time runs out, and 5 if it is
/// still working then.
#[derive(clap::Args)]
pub struct Wait {
    /// The agent
    name: AgentName,
    /// How long to wait; 0 checks once
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
}

impl Wait {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        Goal::Rest(&self.name).pursue(&settings, || team.wait(&self.name, self.timeout))
    }
}

/// Check deadlines and deliver due mail now, as the watchdog does every five seconds
#[derive(clap::Args)]
pub struct Tick {
    /// Only this agent
    #[arg(long, value_name = "NAME|HITCH_ID")]
    agent: Option<AgentName>,
    #[arg(long, hide = true, default_value = "command", value_parser = source)]
    source: TickSource,
    #[arg(long, hide = true, conflicts_with = "agent", required_if_eq("source", "watchdog"))]
    watchdog: Option<String>,
    #[arg(long, hide = true, requires = "watchdog", value_parser = duration)]
    after: Option<Duration>,
}

fn source(word: &str) -> Result<TickSource, &'static str> {
    let known = TickSource::ALL.iter().find(|source| source.as_str() == word);
    known.copied().ok_or("give command, hook or watchdog")
}

impl Tick {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        child::finish_detaching();
        if let Some(unit) = &self.watchdog {
            return team::watchdog_tick(
                || shell.unattended_settings(),
                unit,
                self.after.unwrap_or_default(),
                crate::work::tend,
            );
        }
        let settings = shell.settings()?;
        let Some(team) = Team::find(&settings, &settings.team)? else {
            return self.agent.map_or(Ok(()), |_| Team::open(&settings).map(drop));
        };
        team.tick(self.agent.as_ref(), self.source)
    }
}
