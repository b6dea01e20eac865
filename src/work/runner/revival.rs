//! Replacing a runner that has died while nobody is looking.
//!
//! No environment is stored, as it may hold secrets. So the new runner takes that of a harness,
//! which has it from the old one.

use chrono::Utc;

use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::alert::Trouble;
use crate::model::id::JobId;
use crate::model::job::{Job, Task};
use crate::os::{Environment, process};
use crate::team::{Settings, Team};
use crate::work::Docket;

/// The watchdog's care for one job: it has a runner, or gets one, or the operator is told.
pub fn tend(settings: &Settings, id: &JobId) -> Result<()> {
    if settings.root.job(id).has_runner()? { Ok(()) } else { Docket::open(settings, id)?.tend() }
}

fn environment(agent: &Agent) -> Option<Environment> {
    let harness = agent.pane.as_ref().and_then(process::of_pane)?;
    process::environment(harness.pid).filter(|_| agent.is_running() && process::is_alive(harness))
}

impl Docket {
    fn tend(&self) -> Result<()> {
        let _lock = self.dir.lock_command()?;
        let Some(team) = self.team()? else { return Ok(()) };
        if self.dir.has_runner()? || !team.has_charge(&self.id)? {
            return Ok(());
        }
        let job = self.load()?;
        if job.is_at_rest(Utc::now()) {
            return self.discharge();
        }
        self.revive(&team, &job).or_else(|error| self.alert_runnerless(&job, &error))
    }

    fn revive(&self, team: &Team, job: &Job) -> Result<()> {
        let witnesses =
            job.tasks.iter().filter_map(Task::live_worker).chain(job.coordinator.agent());
        let env =
            witnesses.filter_map(|id| team.on_record(id).ok()?).find_map(|it| environment(&it));
        // Without its variables, checks would fail good work and harnesses would lack their keys.
        let env = env.ok_or_else(|| Error::failed("no agent is left that has its environment"))?;
        self.update(None, |engine| engine.revive())?;
        self.within(env)?.start_runner()
    }

    /// For a worker that has just reported. A tool's own process may lack the harness's environment.
    pub(in crate::work) fn revive_for(&self, job: &Job, agent: &Agent) -> Result<()> {
        if self.dir.has_runner()? {
            return Ok(());
        }
        let env = environment(agent).unwrap_or_else(|| self.settings.env.clone());
        let revived = self.within(env).and_then(|docket| docket.ensure_runner());
        revived.or_else(|error| self.alert_runnerless(job, &error))
    }

    fn within(&self, env: Environment) -> Result<Self> {
        Self::open(&Settings::load(env, None)?, &self.id)
    }

    /// From here on the job is the operator's to resume, and not the watchdog's.
    pub(super) fn alert_runnerless(&self, job: &Job, cause: &Error) -> Result<()> {
        let mut concern = job.runnerless();
        concern.text += &format!(": {}", cause.message);
        self.alert(job, Trouble::Failed, concern.line()).and_then(|()| self.discharge())
    }

    pub(super) fn discharge(&self) -> Result<()> {
        self.team()?.map_or(Ok(()), |team| team.discharge(&self.id))
    }
}
