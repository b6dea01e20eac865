//! Starting agents.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::progress::Goal;
use super::{Shell, console};
use crate::error::Result;
use crate::model::band::Thresholds;
use crate::model::id::{AgentName, CollarName, RoleName};
use crate::model::text::{option_value, title};
use crate::team::{self, Hitched, Placement, Settings, Team};

/// Start a team with its lead, and attach to it from a terminal
#[derive(clap::Args)]
#[command(mut_arg("role", |role| role.default_value("lead")))]
pub struct Up {
    /// The lead's name
    #[arg(default_value = "lead")]
    name: AgentName,
    #[command(flatten)]
    agent: AgentOptions,
}

/// Start an agent and give it its instructions and task
///
/// Prints the agent's name and the receipt of its first message. If a trust or login dialog comes
/// up, gang exits 4 and leaves it for a person; the message follows once it is answered.
#[derive(clap::Args)]
pub struct Hitch {
    /// The new agent's name
    name: AgentName,
    #[command(flatten)]
    agent: AgentOptions,
    /// Make the agent's window at this free tmux index
    #[arg(long, value_name = "INDEX", conflicts_with_all = ["split", "recover"])]
    window: Option<u16>,
}

#[derive(clap::Args)]
struct AgentOptions {
    /// The harness to run [default: GANG_COLLAR]
    #[arg(short, long)]
    collar: Option<CollarName>,
    /// The directory to work in [default: the current one]
    #[arg(short, long)]
    dir: Option<PathBuf>,
    /// The model, as the harness names it
    #[arg(short, long, value_parser = option_value)]
    model: Option<String>,
    /// The reasoning effort; refused if `gang models` lists the model without it
    #[arg(short, long, requires = "model", value_parser = option_value)]
    effort: Option<String>,
    /// The percentages of its context at which the agent is advised, then told, to compact
    #[arg(long, value_name = "EARLY,LATE", conflicts_with = "recover")]
    context_bands: Option<Thresholds>,
    /// The agent's first assignment
    #[arg(short, long)]
    task: Option<OsString>,
    /// Read the assignment from standard input
    #[arg(long, conflicts_with = "task")]
    stdin: bool,
    /// The role whose brief the agent gets
    #[arg(short, long)]
    role: Option<RoleName>,
    /// The title of the harness's conversation [default: NAME@TEAM: the start of the task]
    #[arg(long, value_name = "TEXT", value_parser = title)]
    title: Option<String>,
    /// Share this agent's window, side by side, instead of making a new one
    #[arg(long, value_name = "NAME")]
    split: Option<AgentName>,
    /// Split top and bottom
    #[arg(long, requires = "split")]
    vertical: bool,
    /// Continue the harness's conversation with this ID
    #[arg(long, value_name = "SESSION", value_parser = option_value)]
    resume: Option<String>,
    /// Carry on with a startup that ran out of time or was left in the composer
    #[arg(long, conflicts_with_all = [
        "collar", "dir", "model", "task", "stdin", "role", "title", "split", "resume",
    ])]
    recover: bool,
}

impl Up {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.vetted_settings()?;
        let existing = Team::find(&settings, &settings.team)?.filter(|_| !self.agent.recover);
        existing.iter().try_for_each(Team::refuse_if_stopped)?;
        let attaches = io::stdin().is_terminal() && !self.agent.stdin;
        let hitched = self.agent.start(&settings, self.name, None)?;
        if !attaches || !hitched.agent.is_running() {
            return announce(&hitched, shell);
        }
        // Whatever holds up the startup, the person is about to see it.
        Team::open(&settings)?.attach(Some(&hitched.agent.name))
    }
}

impl Hitch {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let hitched = self.agent.start(&shell.vetted_settings()?, self.name, self.window)?;
        announce(&hitched, shell)
    }
}

fn announce(hitched: &Hitched, shell: &mut Shell) -> Result<()> {
    shell.out.line(format_args!("{}\t{}", hitched.agent.name, hitched.startup.receipt))?;
    hitched.check()
}

impl AgentOptions {
    fn start(self, settings: &Settings, name: AgentName, window: Option<u16>) -> Result<Hitched> {
        if self.recover {
            let team = Team::open(settings)?;
            return Goal::Start(&name).pursue(settings, || team.recover(&name));
        }
        let task = (self.stdin || self.task.is_some()).then(|| console::body(self.task));
        let hitch = team::Hitch {
            collar: self.collar,
            dir: self.dir.unwrap_or_else(|| ".".into()),
            model: self.model,
            effort: self.effort,
            context_bands: self.context_bands,
            role: self.role,
            title: self.title,
            task: task.transpose().map_err(|error| error.about("the task is refused"))?,
            resume: self.resume,
            placement: match self.split {
                Some(beside) => Placement::Split { beside, vertical: self.vertical },
                None => Placement::Window(window.map(u32::from)),
            },
            name: name.clone(),
        };
        let hitched = Goal::Start(&name).pursue(settings, || Team::hitch(settings, hitch))?;
        hitched.warnings.iter().for_each(console::warn);
        Ok(hitched)
    }
}
