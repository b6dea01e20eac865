//! Keeping agents going: fresh contexts, restarts, interrupts and titles.

use std::ffi::OsString;

use super::progress::Goal;
use super::{Shell, console, mail};
use crate::error::{Error, Result};
use crate::model::id::AgentName;
use crate::model::text::title;
use crate::team::{Renewed, Restored, Team};
use crate::work;

/// Compact an agent's context once it is idle, then give it a note to resume from
///
/// Its other mail waits behind the note. Prints an ID and `queued` if the agent is busy, and
/// otherwise waits for the outcome: exit 4 if it failed, and 5 if it is unconfirmed.
#[derive(clap::Args)]
pub struct Compact {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// One line that says where its saved state is and what to do next
    #[arg(long, value_name = "TEXT")]
    note: Option<OsString>,
    /// Stop a running compaction, or give up a compaction, clear or rehitch that is queued or
    /// unverified, and release the agent's mail
    #[arg(long, conflicts_with = "note")]
    interrupt: bool,
}

impl Compact {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if !self.interrupt {
            let note = self.note.map(|note| console::body(Some(note))).transpose()?;
            return announce(&team.compact(self.name.as_ref(), note)?, shell);
        }
        let agent = team.abandon_renewal(&team.subject(self.name.as_ref())?)?;
        let screen = agent.verdict.basis.screen;
        match agent.renewal {
            Some(it) => shell.out.line(format_args!("{}\t{}; screen {screen}", it.id, it.phase)),
            None => shell.out.line(format_args!("-\tinterrupted; screen {screen}")),
        }
    }
}

/// Start your own conversation afresh when this turn ends, with your instructions and a note
///
/// Your name, teammates and waiting mail stay. Only an agent can run this, on itself.
#[derive(clap::Args)]
pub struct Clear {
    /// One line that says where your saved state is and what to do next
    #[arg(long, value_name = "TEXT")]
    note: OsString,
}

impl Clear {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let note = console::body(Some(self.note))?;
        announce(&Team::open(&shell.settings()?)?.clear(note)?, shell)
    }
}

/// Restart your own harness when this turn ends, in the same pane and conversation
///
/// Whatever you left running is ended. Only an agent can run this, on itself.
#[derive(clap::Args)]
pub struct Rehitch {
    /// One line that says where your saved state is and what to do next
    #[arg(long, value_name = "TEXT")]
    note: OsString,
    /// Run the harness's own update first; if that fails, nothing is restarted
    #[arg(long)]
    upgrade: bool,
}

impl Rehitch {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let note = console::body(Some(self.note))?;
        announce(&Team::open(&shell.settings()?)?.rehitch(note, self.upgrade)?, shell)
    }
}

fn announce(renewed: &Renewed, shell: &mut Shell) -> Result<()> {
    shell.out.line(renewed.summary())?;
    renewed.check()
}

/// Stop an agent's turn; a dialog is never answered
#[derive(clap::Args)]
pub struct Interrupt {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// Mail it this once it has stopped, and print the receipt
    #[arg(short, long, value_name = "REASON")]
    message: Option<OsString>,
}

impl Interrupt {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        let reason = self.message.map(|reason| console::body(Some(reason))).transpose()?;
        let outcome = team.interrupt(&team.subject(self.name.as_ref())?, reason)?;
        outcome.map_or(Ok(()), |outcome| mail::announce(&outcome.into(), shell))
    }
}

/// Name an agent's conversation in its harness, now or when it is next idle
#[derive(clap::Args)]
#[command(override_usage = "gang title [OPTIONS] [NAME] <TEXT>")]
pub struct Title {
    /// The agent [default: the calling one], and then the title as one argument of one line
    #[arg(value_name = "[NAME] TEXT", required = true, num_args = 1..=2, value_parser = title)]
    operands: Vec<String>,
}

impl Title {
    pub(super) fn run(mut self, shell: &mut Shell) -> Result<()> {
        let text = self.operands.pop().unwrap_or_default();
        let name =
            self.operands.pop().map(AgentName::try_from).transpose().map_err(Error::usage)?;
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        let submitted = team.title(&team.subject(name.as_ref())?, text)?;
        shell.out.line(if submitted { "submitted" } else { "queued" })
    }
}

/// Bring agents back after their tmux server, their machine or their harness has died
///
/// Each returns to its conversation, directory, model, effort, role and place, and gets the mail
/// that was waiting. It has the environment of this shell. Agents that are running are left alone.
/// Interrupted jobs go on, and restart those of their workers that have something to do.
#[derive(clap::Args)]
pub struct Restore {
    /// Only these agents [default: all whose harness is gone]
    #[arg(value_name = "NAME")]
    names: Vec<AgentName>,
}

impl Restore {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let restore = || Team::restore(&settings, &self.names, |it| work::employs(&settings, it));
        let restored = Goal::Restore.pursue(&settings, restore)?;
        let jobs = if self.names.is_empty() { work::recover(&settings)? } else { Vec::new() };
        if restored.is_empty() && jobs.is_empty() {
            console::say("no agent needs restoring");
        }
        let mut faults = Vec::new();
        for Restored { name, outcome } in restored {
            match outcome {
                Ok(hitched) => {
                    hitched.warnings.iter().for_each(console::warn);
                    shell.out.line(format_args!("{name}\t{}", hitched.startup.receipt))?;
                    faults.extend(hitched.check().err());
                }
                Err(error) => faults.push(error.about(format_args!("{name} cannot be restored"))),
            }
        }
        for (job, outcome) in jobs {
            match outcome {
                Ok(()) => shell.out.line(format_args!("job {job}\tresumed"))?,
                Err(error) => faults.push(error.about(format_args!("job {job} cannot be resumed"))),
            }
        }
        shell.out.flush()?;
        super::worst(faults)
    }
}
