//! Bringing back agents whose harnesses have died with their tmux server, their machine, or alone.

use std::collections::HashSet;

use chrono::Utc;

use super::desk::Desk;
use super::relaunch::{Relaunch, end_runs};
use super::{Caller, Hitched, Settings, Team};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Pane, Seat, Status};
use crate::model::body::Body;
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::mail::{Content, Envelope, Header, Office, Purpose};
use crate::tmux::{Look, Place};

const NOTICE: &str = "Your harness stopped, and gang has started it again. Commands that you had \
    running are gone; your files and your waiting mail are not. If you were in the middle of \
    something, check how far it got and carry on. Otherwise there is nothing to do.";

/// How it went for one agent. The others are restored whatever happens to it.
pub struct Restored {
    pub name: AgentName,
    pub outcome: Result<Hitched>,
}

impl<'a> Team<'a> {
    /// Restores the named agents or, with no names, every one whose harness is gone. An agent that
    /// is running is left alone, so this is safe to repeat.
    ///
    /// Unless it is named, an agent that `is_kept_elsewhere` is left to whatever keeps it.
    pub fn restore(
        settings: &'a Settings,
        names: &[AgentName],
        is_kept_elsewhere: impl Fn(&Agent) -> bool,
    ) -> Result<Vec<Restored>> {
        let mut team = Self::open(settings)?;
        let (caller, lock) = (team.caller()?, team.dir.lock()?);
        let agents = team.observed()?;
        let named: Vec<_> = names.iter().map(|name| team.agent(name)).collect::<Result<_>>()?;
        let mut lost = match names {
            [] => team.lost(&agents)?.into_iter().filter(|it| !is_kept_elsewhere(it)).collect(),
            _ => named,
        };
        lost.retain(|agent| agent.status == Status::Failed);
        lost.iter().try_for_each(|agent| caller.must_oversee(agent, "restore"))?;
        lost.sort_by_key(|agent| (agent.seat.is_none(), agent.seat.clone(), agent.created_at));
        lost.dedup_by_key(|agent| agent.id.clone());

        // A hitcher that is restored first must not be handed the news of the others' failure.
        let plan = |agent| Ok((Relaunch::new(settings, agent)?, team.recall_failure(agent)?));
        let plans: Vec<Result<_>> = lost.iter().map(plan).collect();
        let planned = lost.iter().zip(&plans).filter(|(_, plan)| plan.is_ok());
        end_runs(&planned.map(|(agent, _)| agent).collect::<Vec<_>>())?;
        let mut windows = Windows::default();
        let mut revive = |agent, plan: Result<_>| team.revive(agent, plan?, &caller, &mut windows);
        let revived: Vec<_> = lost.iter().zip(plans).map(|(a, plan)| revive(a, plan)).collect();
        windows.0.iter().try_for_each(|(seat, pane)| team.tmux.arrange(pane, seat))?;
        drop(lock);

        // Every harness is starting by now, so the waits overlap.
        for (agent, _) in lost.iter().zip(&revived).filter(|(_, revived)| revived.is_ok()) {
            team.nudge(&agent.id)?;
        }
        let conclude = |(agent, opener): (Agent, Result<MessageId>)| Restored {
            outcome: opener.and_then(|opener| team.conclude(&agent.id, &opener, None, Vec::new())),
            name: agent.name,
        };
        Ok(lost.into_iter().zip(revived).map(conclude).collect())
    }

    /// Refuses to start afresh over a team that is waiting to be restored.
    pub fn refuse_if_stopped(&self) -> Result<()> {
        let agents = self.observed()?;
        if agents.is_empty() || self.lost(&agents)?.len() < agents.len() {
            return Ok(());
        }
        let (team, count) = (&self.name, agents.len());
        Err(Error::refused(format!("team `{team}` has stopped, with {count} agent(s) on record"))
            .hint("`gang restore` brings them back where they were; `gang down` discards them"))
    }

    /// Every readable agent as it is now. Unlike a sweep, this waits to store what it finds.
    fn observed(&self) -> Result<Vec<Agent>> {
        let (stored, mut agents) = (self.agents()?.0, Vec::new());
        let live = self.with_live_panes(&stored)?;
        for agent in stored {
            if agent.status == Status::Active && live.contains(&agent.id) {
                agents.push(agent);
                continue;
            }
            let Some(mut desk) = self.desk(&agent.id)? else { continue };
            desk.machine().expire_claim();
            if desk.agent.is_running() {
                desk.look()?;
            }
            desk.commit()?;
            agents.push(desk.agent);
        }
        Ok(agents)
    }

    /// Leaves out a failed agent whose harness still runs: it may be waiting for `--recover`.
    fn lost(&self, agents: &[Agent]) -> Result<Vec<Agent>> {
        let mut lost = agents.to_vec();
        lost.retain(|agent| agent.status == Status::Failed);
        let live = self.with_live_panes(&lost)?;
        lost.retain(|agent| !live.contains(&agent.id));
        Ok(lost)
    }

    fn with_live_panes(&self, agents: &[Agent]) -> Result<HashSet<HitchId>> {
        let (ids, panes): (Vec<_>, Vec<_>) =
            agents.iter().filter_map(|agent| Some((&agent.id, agent.pane.as_ref()?))).unzip();
        let looks = ids.into_iter().zip(self.tmux.survey(&panes)?);
        Ok(looks.filter(|(_, look)| matches!(look, Look::Live(_))).map(|it| it.0.clone()).collect())
    }

    /// Returns the message that opens the new run.
    fn revive(
        &mut self,
        agent: &Agent,
        (mut run, heard): (Relaunch, bool),
        caller: &Caller,
        windows: &mut Windows,
    ) -> Result<MessageId> {
        let place = self.place_again(agent, windows)?;
        let mut desk = self.desk_of(agent)?;
        let opener = match desk.machine().carry_over() {
            Some(waiting) => waiting,
            None => desk.post_notice(&mut run, caller)?,
        };
        let socket = desk.relaunch(run, opener.clone(), &place)?;
        desk.machine().restored(caller.actor(), heard);
        desk.commit()?;
        let seated = agent.seat.clone().zip(desk.agent.pane.clone());
        drop(desk);
        self.tmux.socket = Some(socket);
        if let Some((seat, pane)) = seated.filter(|_| !matches!(place, Place::Again(_))) {
            if windows.last_pane(&seat).is_none() {
                self.tmux.move_window(&self.name, &pane, seat.window)?;
            }
            windows.add(seat, pane);
        }
        Ok(opener)
    }

    fn place_again(&self, agent: &Agent, windows: &Windows) -> Result<Place> {
        let occupants = self.tmux.occupants(&self.name)?;
        let mut hitched = occupants.iter().filter_map(|pane| pane.hitch.as_ref());
        if let Some((_, pane)) = hitched.find(|(id, _)| *id == agent.id) {
            return Ok(Place::Again(pane.clone()));
        }
        // A person may have moved it to another session.
        self.tmux.close(agent.pane.as_slice())?;
        Ok(match agent.seat.as_ref().and_then(|seat| windows.last_pane(seat)) {
            Some(pane) => {
                // Halving the same pane again and again would soon leave no room.
                self.tmux.tile(pane)?;
                Place::Split { beside: pane.id.clone(), vertical: false }
            }
            None if occupants.is_empty() => Place::NewSession,
            None => Place::Window(None),
        })
    }

    /// Takes back the notice of the agent's failure, and returns whether it was too late for that.
    fn recall_failure(&self, agent: &Agent) -> Result<bool> {
        let hitcher = agent.hitched_by.as_ref().map(|id| self.desk(id)).transpose()?;
        let Some(mut desk) = hitcher.flatten() else { return Ok(false) };
        let (waiting, notice) = (desk.inbox.len(), agent.failure_notice());
        desk.machine().cancel("the agent is being restored", |mail| mail.id == notice);
        desk.commit()?;
        Ok(desk.inbox.len() == waiting)
    }
}

impl Desk<'_> {
    fn post_notice(&mut self, run: &mut Relaunch, caller: &Caller) -> Result<MessageId> {
        let id = MessageId::random("restore");
        let header = Header::new(id.clone(), Office::Restore.into(), &self.agent, Utc::now());
        let header = Header { purpose: Some(Purpose::Resume), ..header };
        let text = match run.resume {
            Some(_) => NOTICE.to_owned(),
            None => format!(
                "{NOTICE} Your earlier conversation could not be resumed, so read \
                 `gang log --agent {} --type send_queued --all` for what you were asked to do.",
                self.agent.name
            ),
        };
        let content = Content { message: Body::lossy(&text), startup: run.standing.take() };
        self.team.post(&self.agent, Envelope { header, content }, Some(caller.actor()))?;
        Ok(id)
    }
}

/// The windows made so far, each with its old seat and its newest pane.
#[derive(Default)]
struct Windows(Vec<(Seat, Pane)>);

impl Windows {
    fn last_pane(&self, seat: &Seat) -> Option<&Pane> {
        self.0.iter().find(|(known, _)| known.window == seat.window).map(|(_, pane)| pane)
    }

    fn add(&mut self, seat: Seat, pane: Pane) {
        let earlier = self.0.pop_if(|(known, _)| known.window == seat.window);
        // An agent that was last seen before its window was split knows a smaller layout.
        let earlier =
            earlier.map(|(known, _)| known).filter(|k| k.layout.len() > seat.layout.len());
        self.0.push((earlier.unwrap_or(seat), pane));
    }
}
