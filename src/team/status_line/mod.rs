//! Being a harness's status line: noting its readings, and leaving the user's own line on show.

mod install;

use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use chrono::Utc;

pub use self::install::install_status_line;
use super::hook::own_team;
use super::{Settings, Team};
use crate::collar::{Collar, Collars};
use crate::error::{Context, Error, Result};
use crate::harness::status_line;
use crate::model::agent::Agent;
use crate::model::event::{Event, EventKind};
use crate::model::gauge::Sample;
use crate::model::reading::Reading;
use crate::os::{child, process};

/// Set for the user's own status line, which may well call gang's in turn.
const CHAINED: &str = "GANG_STATUSLINE_CHAINED";
const PATIENCE: Duration = Duration::from_secs(30);

/// What the harness is to show for this payload.
pub fn status_line(settings: &Settings, payload: &[u8]) -> Result<Vec<u8>> {
    let own = if settings.variable(CHAINED).is_none() { own_team(settings)? } else { None };
    let agent = own.as_ref().map(|(team, id)| team.dir.agent(id).load()).transpose()?.flatten();
    if let Some(((team, _), agent)) = own.zip(agent)
        && let Some(shown) = team.status_line(&agent, payload)?
    {
        return Ok(shown);
    }
    let collar = bundled_collar(settings)?;
    let formats = collar.readings.status_line.iter();
    let readings: Result<Vec<_>> = formats.map(|f| status_line::decode(f, payload)).collect();
    Ok(line(&readings?.concat()))
}

fn line(readings: &[Reading]) -> Vec<u8> {
    (status_line::render(readings) + "\n").into_bytes()
}

/// Outside an agent nothing names the harness, so it is the bundled one that has such a setting.
fn bundled_collar(settings: &Settings) -> Result<Rc<Collar>> {
    let collars = settings.collars();
    for name in collars.names()?.iter().filter(|name| Collars::is_bundled(name)) {
        let collar = collars.get(name)?;
        if collar.readings.status_line.as_ref().is_some_and(|line| line.settings.is_some()) {
            return Ok(collar);
        }
    }
    Err(Error::failed("no bundled collar has a status line"))
}

impl Team<'_> {
    /// `None` if the agent's harness has no status line, so that this is some other's.
    fn status_line(&self, agent: &Agent, payload: &[u8]) -> Result<Option<Vec<u8>>> {
        let collar = self.collar(agent)?;
        let Some(format) = &collar.readings.status_line else { return Ok(None) };
        let readings = status_line::decode(format, payload)?;
        let usual = line(&readings);
        if let Err(error) = self.take_sample(agent, readings) {
            let failed = Event::about(agent, EventKind::HookFailed).source("status-line");
            self.record(failed.reason(error.message))?;
        }

        let args = self.settings.launch_args.get(&agent.profile.collar).map_or(&[][..], |a| a);
        let theirs = format.settings.as_ref();
        let theirs = theirs.and_then(|own| status_line::users_command(own, &agent.profile, args));
        let Some(command) = theirs else { return Ok(Some(usual)) };
        // The harness gives it to bash where there is one, so it may rely on that.
        let mut shell = Command::new(which::which("bash").unwrap_or_else(|_| "sh".into()));
        let output = child::run(shell.args(["-c", &command]).env(CHAINED, "1"), payload, PATIENCE);
        Ok(Some(output.context("run your own status line")?.stdout))
    }

    fn take_sample(&self, agent: &Agent, readings: Vec<Reading>) -> Result<()> {
        let (at, dir) = (Utc::now(), self.dir.agent(&agent.id));
        // A harness that the agent started for itself has the agent's environment too.
        let nested = agent.boot.emitter.is_some_and(|own| process::invoker() != Some(own));
        let bound = agent.session.as_ref().map(|session| &session.id);
        let foreign = readings.iter().any(|reading| reading.session_id.as_ref() != bound);
        if !agent.is_running() || nested && foreign {
            return Ok(());
        }
        self.prove(agent)?;
        let event = Event::about(agent, EventKind::Observation).readings(readings.clone());
        let sample = Sample { at, readings };
        // Whoever is following the agent, or else the watchdog, finds the sample by itself.
        if dir.log_sample(sample, event, &self.log())?
            && !dir.bells().ring()?
            && let Some(mut desk) = self.try_desk(&agent.id)?
        {
            desk.take_sample()?;
            desk.commit()?;
        }
        Ok(())
    }
}

impl super::desk::Desk<'_> {
    pub fn take_sample(&mut self) -> Result<()> {
        self.dir.sample()?.iter().for_each(|sample| self.machine().sample(sample));
        Ok(())
    }
}
