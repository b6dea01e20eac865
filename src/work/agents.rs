//! What the team knows of a job's workers, in the engine's terms.

use std::thread;
use std::time::{Duration, Instant};

use chrono::Utc;

use super::Docket;
use crate::error::Result;
use crate::model::agent::{Activity, Agent, Rule, Sent, Status};
use crate::model::id::HitchId;
use crate::model::job::engine::{Engine, Facts, Seen};
use crate::model::job::{Ailment, Conversation, Dialog, Job, Outage, Run, TaskId};
use crate::model::mail::{Office, Receipt};
use crate::model::observation::Shortage;
use crate::model::time::Time;
use crate::os::process;
use crate::team::Team;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// Hooks and the watchdog keep a record current, so tmux is asked only if its process is gone.
    Cheap,
    Thorough,
}

pub(super) fn seen(agent: &Agent) -> Seen {
    let Agent { live, verdict, boot, .. } = agent;
    let signs = [live.last_hook.map(|(_, at)| at), live.stillness.as_ref().map(|it| it.since)];
    let at_dialog = verdict.activity == Activity::Blocked
        && verdict.basis.rule != Rule::TurnFailure
        && !live.doubts_dialog();
    // A conversation that never got its assignment is not worth resuming.
    let session = agent.session.clone().filter(|_| boot.opened == Receipt::Delivered);
    Seen {
        id: agent.id.clone(),
        lost: (!agent.is_running())
            .then(|| agent.failure.clone().unwrap_or_else(|| format!("it is {}", agent.status))),
        opener: boot.opener.clone(),
        conversation: session.map(|it| Conversation { id: it.id, transcript: it.transcript }),
        active_at: signs.into_iter().flatten().max().unwrap_or(agent.created_at),
        dialog: at_dialog.then_some(if agent.status == Status::Booting {
            Dialog::AtStart
        } else {
            Dialog::AtWork
        }),
        ailment: ailment(agent, Utc::now()),
    }
}

/// What the agent's last turn found wrong with its seat, taken as news of `now`.
pub(super) fn ailment(agent: &Agent, now: Time) -> Option<Ailment> {
    let turns = &agent.live.turns;
    let failure = turns.failure.as_ref().filter(|_| turns.open.is_none() && agent.is_running())?;
    match failure.shortage? {
        Shortage::Cap => {
            let lifts = agent.gauges.allowance.as_ref().and_then(|it| it.cap_lifts(now));
            Some(Ailment::new(Outage::Capped, lifts, now))
        }
        Shortage::Login => Some(Ailment::new(Outage::LoggedOut, None, now)),
        Shortage::Capacity => None,
    }
}

/// The record, brought up to date if it may be stale.
pub(super) fn refresh(team: &Team, agent: Agent, look: Look) -> Result<Agent> {
    let alive = agent.pane.as_ref().and_then(process::of_pane).is_some_and(process::is_alive);
    if !agent.is_running() || alive && look == Look::Cheap {
        return Ok(agent);
    }
    Ok(team.status(agent.clone())?.agent.unwrap_or(agent))
}

/// Whether a letter is still to be typed, or waits in the harness's own queue.
pub(super) fn has_unread(team: &Team, worker: &HitchId, run: &Run) -> Result<bool> {
    const PATIENCE: Duration = Duration::from_secs(5);
    const POLL: Duration = Duration::from_millis(20);
    let Some(mut agent) = team.on_record(worker)? else { return Ok(false) };
    let is_letter = |sent: &Sent| sent.from == Office::Job.into();
    // One that is being typed either began this turn or will follow it, and a hook will say which.
    let start = Instant::now();
    while agent.live.submit.iter().flat_map(|it| &it.mail).any(is_letter)
        && start.elapsed() < PATIENCE
    {
        thread::sleep(POLL);
        agent = refresh(team, agent, Look::Thorough)?;
    }
    let (submit, echo) = (agent.live.submit.iter(), agent.live.echo.iter());
    let typed = submit.flat_map(|it| &it.mail).chain(echo.flat_map(|it| &it.mail));
    let typed: Vec<_> = typed.map(|sent| &sent.id).collect();
    for id in run.letters.iter().filter_map(|letter| letter.message.as_ref()) {
        if !typed.contains(&id) && team.settled(id)?.is_none() {
            return Ok(true);
        }
    }
    // A receipt may have come since the record was read.
    let Some(agent) = team.on_record(worker)? else { return Ok(false) };
    let is_queued = |agent: &Agent| {
        let accepted = agent.awaited.iter().filter(|sent| sent.receipt == Receipt::Accepted);
        accepted
            .chain(agent.live.turns.parked.iter().flat_map(|parked| &parked.mail))
            .any(is_letter)
    };
    // The record may not show yet that the harness has taken it from there.
    let is_unsure = is_queued(&agent) || agent.live.submit.is_some();
    Ok(is_unsure && is_queued(&refresh(team, agent, Look::Thorough)?))
}

fn facts(team: &Team, run: &Run, look: Look) -> Result<Facts> {
    let mut facts = Facts::default();
    if let Some(worker) = &run.worker
        && let Some(agent) = team.on_record(&worker.id)?
    {
        facts.agent = Some(seen(&refresh(team, agent, look)?));
    }
    for id in run.letters.iter().filter_map(|letter| letter.message.as_ref()) {
        facts.receipts.extend(team.settled(id)?.map(|outcome| (outcome.id, outcome.receipt)));
    }
    Ok(facts)
}

impl Docket {
    pub(super) fn observe(&self, engine: &mut Engine, look: Look) -> Result<()> {
        let team = self.team()?;
        for id in 0..engine.job.tasks.len() {
            let run = &engine.job.tasks[id].run;
            match team.as_ref().map(|team| facts(team, run, look)).transpose() {
                Ok(facts) => engine.observe(id, facts.unwrap_or_default()),
                // One unreadable record is that task's trouble, and the others work on.
                Err(error) if error.damaged => engine.unobservable(id, &error),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Whether this agent was hitched for the task, whatever the job's record says so far.
    pub(super) fn is_for(&self, job: &Job, task: TaskId, agent: &Agent) -> bool {
        let worktree = self.worktree_path(job, task).canonicalize();
        agent.name == job.agent_name(task) && worktree.is_ok_and(|dir| dir == agent.profile.dir)
    }
}
