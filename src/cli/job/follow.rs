//! A job's log, past and live.

use std::time::Duration;

use chrono::Local;

use super::Which;
use crate::cli::flags::duration;
use crate::cli::{Console, Shell, log};
use crate::error::{Error, Result};
use crate::model::job::JobState;
use crate::model::time::rfc3339;
use crate::work::{Docket, Moment, Timeline};

/// Show a job's progress until it is finished or needs a person
///
/// Exits 0 once it is ready or landed, 3 if it has failed or was cancelled, 4 if it needs a person
/// or is paused, and 5 if it is still running when time is up.
#[derive(clap::Args)]
pub struct Watch {
    #[command(flatten)]
    job: Which,
    /// How long to wait at most
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

impl Watch {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let docket = self.job.open(shell)?;
        watch(&docket, docket.timeline()?, self.timeout, &mut shell.out)
    }
}

/// Merge and check a job's accepted commits again, and wait as `job watch` does
///
/// This happens by itself when the last task is done.
#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    job: Which,
    /// Have the staged commit reviewed, by a fresh agent for each axis
    #[arg(long)]
    review: bool,
}

impl Validate {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let docket = self.job.open(shell)?;
        let mut timeline = docket.timeline()?;
        timeline.skip()?;
        docket.validate(self.review)?;
        watch(&docket, timeline, None, &mut shell.out)
    }
}

fn print_news(timeline: &mut Timeline, out: &mut Console) -> Result<()> {
    for Moment { at, entry, .. } in timeline.news()? {
        out.line(format_args!("{} {entry}", at.with_timezone(&Local).time().format("%H:%M:%S")))?;
    }
    out.flush()
}

fn watch(
    docket: &Docket,
    mut timeline: Timeline,
    patience: Option<Duration>,
    out: &mut Console,
) -> Result<()> {
    let job = docket.watch(patience, || print_news(&mut timeline, out))?;
    let (id, state) = (&job.id, job.state);
    let concerns: String = job.concerns.iter().map(|concern| format!("\n{concern}")).collect();
    match state {
        JobState::Ready | JobState::Landed => {
            let outcome: String = job.outcome().iter().map(|part| format!("{part}\n\n")).collect();
            out.prose(format_args!("{outcome}job {id} is {state}{concerns}"))
        }
        JobState::Failed => Err(Error::refused(format!("job {id} has failed{concerns}"))),
        JobState::Cancelled => Err(Error::refused(format!("job {id} was cancelled"))),
        JobState::Attention | JobState::Paused => {
            Err(Error::attention(format!("job {id} needs a person{concerns}")))
        }
        JobState::Running => {
            Err(Error::unknown(format!("job {id} is still running")).hint("watch it again"))
        }
    }
}

/// Print a job's timeline, and the turns and time that each seat spent
#[derive(clap::Args)]
pub struct Log {
    #[command(flatten)]
    job: Which,
    /// Print each entry as a line of JSON
    #[arg(long)]
    json: bool,
    /// Check that no entry has been changed, removed or cut off; exits 3 naming the first that has
    #[arg(long)]
    verify: bool,
}

impl Log {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let docket = self.job.open(shell)?;
        let mut timeline = docket.timeline()?;
        if self.verify {
            let verdict = log::verify(&shell.settings()?, &timeline.log)?;
            if !self.json {
                return shell.out.line(verdict);
            }
        }
        for Moment { at, entry, line } in timeline.news()? {
            shell.out.line(if self.json { line } else { format!("{} {entry}", rfc3339(at)) })?;
        }
        for (seat, effort) in docket.view()?.seats.iter().filter(|_| !self.json) {
            shell.out.line(format_args!("{seat}: {effort}"))?;
        }
        Ok(())
    }
}

/// Run one job, and show its progress
#[derive(clap::Args)]
pub struct Runner {
    #[command(flatten)]
    job: Which,
}

impl Runner {
    pub(in crate::cli) fn run(self, shell: &mut Shell) -> Result<()> {
        let docket = self.job.open(shell)?;
        let mut timeline = docket.timeline()?;
        docket.run(|| print_news(&mut timeline, &mut shell.out))
    }
}
