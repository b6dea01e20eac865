//! Operating a job, and who may.

use super::Docket;
use super::agents::Look;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::event::Actor;
use crate::model::id::{JobId, TaskName};
use crate::model::job::engine::Engine;
use crate::model::job::{Coordinator, Job, Phase, Presence, TaskId};
use crate::team::{self, Caller, Settings};

fn find(engine: &Engine, task: Option<&TaskName>) -> Result<Option<TaskId>> {
    task.map(|name| engine.job.task_named(name)).transpose()
}

impl Docket {
    /// Refuses any agent but the job's coordinator and the team's lead.
    pub(super) fn overseer(&self, job: &Job, verb: &str) -> Result<Actor> {
        let caller = Caller::of(&self.settings)?;
        if caller.agent().is_none_or(|agent| job.coordinator.agent() != Some(&agent.id)) {
            caller.must_lead(&format!("{verb} job {}, which you do not coordinate", self.id))?;
        }
        Ok(caller.actor())
    }

    /// Refuses every agent, of whichever team, and every check.
    pub(super) fn operator(&self, verb: &str) -> Result<Actor> {
        match Caller::of(&self.settings)? {
            Caller::Operator if !team::is_agent(&self.settings) => Ok(Actor::OperatorShell),
            _ => Err(Error::refused(format!("only the operator may {verb}"))
                .hint("ask the operator to run this from a shell of their own")),
        }
    }

    /// Changes the job for an overseer, in the light of what its workers are doing now.
    pub(super) fn direct<T>(
        &self,
        verb: &str,
        change: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<T> {
        let actor = self.overseer(&self.load()?, verb)?;
        let change = |engine: &mut Engine| {
            self.observe(engine, Look::Thorough).and_then(|()| change(engine))
        };
        self.update(Some(actor), change).map(|(outcome, _)| outcome)
    }

    /// What has been stored stands, even if no runner can be had for it.
    pub fn proceed(&self) -> Result<()> {
        self.ensure_runner().map_err(|error| {
            error.hint(format!("it is stored, and `gang job resume {}` goes on from here", self.id))
        })
    }

    pub fn respond(&self, task: &TaskName, answer: &Body) -> Result<()> {
        self.direct("answer for", |engine| {
            engine.respond(engine.job.task_named(task)?, answer.as_str())
        })?;
        self.proceed()
    }

    /// Returns the constraint's ID.
    pub fn steer(&self, text: &Body, warnings: &mut Vec<String>) -> Result<String> {
        self.direct("steer", |engine| {
            let done =
                engine.job.tasks.iter().filter(|it| it.is_author() && it.run.phase == Phase::Done);
            let done = done.map(|task| task.name.as_str()).collect::<Vec<_>>().join(", ");
            warnings.extend((!done.is_empty()).then(|| format!("it comes too late for {done}")));
            engine.steer(text.as_str())
        })
    }

    pub fn revoke(&self, id: &str) -> Result<()> {
        self.direct("steer", |engine| engine.revoke(id))
    }

    pub fn resume(&self, task: Option<&TaskName>) -> Result<()> {
        self.direct("resume", |engine| engine.resume(find(engine, task)?))?;
        self.ensure_runner()
    }

    /// Lets the checks run that an agent proposed.
    pub fn approve(&self, digest: &str) -> Result<()> {
        self.update(Some(self.operator("approve commands")?), |engine| engine.approve(digest))?;
        self.proceed()
    }

    pub fn decline(&self, digest: &str) -> Result<()> {
        self.update(Some(self.operator("decline commands")?), |engine| engine.decline(digest))?;
        self.proceed()
    }

    pub fn validate(&self, review: bool) -> Result<()> {
        self.direct("validate", |engine| engine.validate(review))?;
        self.proceed()
    }

    /// Returns once the agents are gone.
    pub fn cancel(&self, task: Option<&TaskName>, leave_out: bool) -> Result<()> {
        let only = self.direct("cancel", |engine| {
            let only = find(engine, task)?;
            match only {
                Some(id) if leave_out => engine.waive(id)?,
                _ => engine.cancel(only)?,
            }
            Ok(only)
        })?;
        self.proceed()?;
        let is_gone = |job: &Job, id: TaskId| {
            let task = &job.tasks[id];
            let run = &task.run;
            run.worker.is_none() && !run.hitching || run.fault.is_some() || !task.has_ended()
        };
        self.await_runner(|job| only.is_some_and(|id| is_gone(job, id))).map(drop)
    }

    pub fn adopt(&self) -> Result<()> {
        let caller = Caller::of(&self.settings)?;
        let (successor, team) = (Coordinator::from(caller.actor()), self.team()?);
        let adopt = |engine: &mut Engine| {
            let job = &*engine.job;
            let own = caller.agent().map(|agent| &agent.id);
            let present = match (&job.coordinator, &team) {
                (Coordinator::Operator, _) if own.is_some() => Some("the operator".to_owned()),
                (Coordinator::Agent { hitch_id, .. }, Some(team)) if own != Some(hitch_id) => {
                    let agent = team.on_record(hitch_id)?.map(|agent| team.status(agent));
                    let agent = agent.transpose()?.and_then(|row| row.agent);
                    agent.filter(|agent| agent.is_running()).map(|agent| agent.name.to_string())
                }
                _ => None,
            };
            if let Some(present) = present {
                return Err(Error::refused(format!("{present} coordinates job {}", job.id))
                    .hint(format!("it can let go with `gang job adopt {} --release`", job.id)));
            } else if own.is_some() && job.tasks.iter().any(|task| task.live_worker() == own) {
                return Err(Error::refused("a worker may not coordinate its own job"));
            }
            engine.appoint(successor);
            Ok(())
        };
        let (_, job) = self.update(Some(caller.actor()), adopt)?;
        // Only a runner can send the new coordinator its notices.
        if job.progress.notices.is_empty() { Ok(()) } else { self.proceed() }
    }

    pub fn release(&self) -> Result<()> {
        self.direct("release", |engine| {
            engine.appoint(Coordinator::Released);
            Ok(())
        })
    }

    pub fn rate(&self, rating: u8) -> Result<()> {
        self.update(Some(self.operator("rate a job")?), |engine| engine.rate(rating)).map(drop)
    }
}

/// Takes up each of the selected team's jobs that a crash or a reboot interrupted.
pub fn recover(settings: &Settings) -> Result<Vec<(JobId, Result<()>)>> {
    let recover = |id: &JobId| {
        let Some(job) = settings.root.job(id).load()? else { return Ok(false) };
        if job.team != settings.team || job.is_at_rest(chrono::Utc::now()) && !job.has_fault() {
            return Ok(false);
        }
        let docket = Docket::of(settings, &job)?;
        docket.direct("restore", |engine| {
            engine.recover();
            Ok(())
        })?;
        // These have nothing to do yet, and their conversations are on record for when they have.
        let job = docket.load()?;
        let resting =
            job.tasks.iter().filter(|it| matches!(it.run.phase, Phase::Asking | Phase::Waiting(_)));
        for worker in resting.filter_map(|task| task.run.worker.as_ref()) {
            if let Some(team) = docket.team()?.filter(|_| worker.presence == Presence::Dead)
                && let Some(agent) = team.on_record(&worker.id)?
            {
                team.drop_agent(&agent.name)?;
            }
        }
        docket.ensure_runner().map(|()| true)
    };
    let outcomes = settings.root.open_jobs()?.into_iter().map(|id| (recover(&id), id));
    let taken_up = outcomes.filter(|(outcome, _)| !matches!(outcome, Ok(false)));
    Ok(taken_up.map(|(outcome, id)| (id, outcome.map(drop))).collect())
}
