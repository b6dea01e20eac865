//! Bringing back agents whose harnesses have died with their tmux server, their machine, or alone.

use chrono::Utc;

use super::desk::Desk;
use super::relaunch::{Relaunch, end_runs};
use super::{Caller, Hitched, Settings, Team};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Pane, Seat, Status};
use crate::model::body::Body;
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::mail::{Content, Envelope, Header, Office, Purpose};
use crate::os::process;
use crate::tmux::Place;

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
    pub fn restore(settings: &'a Settings, names: &[AgentName]) -> Result<Vec<Restored>> {
        let caller = Self::open(settings)?.caller()?;
        let lock = settings.root.team(&settings.team).lock()?;
        // Opened under the lock, because another restore may have moved it to a new server.
        let mut team = Self::open(settings)?;
        let agents = team.observed()?;
        let named: Vec<_> = names.iter().map(|name| team.agent(name)).collect::<Result<_>>()?;
        let mut lost = match names {
            [] => agents.iter().filter(|agent| is_lost(agent)).cloned().collect(),
            _ => named,
        };
        lost.retain(|agent| agent.status == Status::Failed);
        lost.iter().try_for_each(|agent| caller.must_oversee(agent, "restore"))?;
        lost.sort_by_key(|agent| (agent.seat.is_none(), agent.seat.clone(), agent.created_at));
        lost.dedup_by_key(|agent| agent.id.clone());

        let plans: Vec<_> = lost.iter().map(|agent| Relaunch::new(settings, agent)).collect();
        let planned = lost.iter().zip(&plans).filter(|(_, plan)| plan.is_ok());
        end_runs(&planned.map(|(agent, _)| agent).collect::<Vec<_>>())?;
        // The old socket's directory does not survive a reboot, and tmux remakes only its default.
        if !agents.iter().any(Agent::is_running) && !team.has_server()? {
            team.tmux = settings.tmux.clone();
        }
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
        if agents.is_empty() || !agents.iter().all(is_lost) {
            return Ok(());
        }
        let (team, count) = (&self.name, agents.len());
        Err(Error::refused(format!("team `{team}` has stopped, with {count} agent(s) on record"))
            .hint("`gang restore` brings them back where they were; `gang down` discards them"))
    }

    /// Every readable agent as it is now. One whose lock is held is waited for.
    fn observed(&self) -> Result<Vec<Agent>> {
        let mut agents = Vec::new();
        for observed in self.sweep(self.agents()?.0)? {
            let pane = observed.agent.pane.as_ref().filter(|_| observed.agent.is_running());
            if pane.is_none_or(has_process) {
                agents.push(observed.agent);
            } else if let Some(mut desk) = self.desk(&observed.agent.id)? {
                desk.look().and_then(|_| desk.commit())?;
                agents.push(desk.agent);
            }
        }
        Ok(agents)
    }

    fn has_server(&self) -> Result<bool> {
        Ok(!self.tmux.occupants(&self.name)?.is_empty())
    }

    /// Returns the message that opens the new run.
    fn revive(
        &mut self,
        agent: &Agent,
        mut run: Relaunch,
        caller: &Caller,
        windows: &mut Windows,
    ) -> Result<MessageId> {
        let place = self.place_again(agent, windows)?;
        let heard = self.recall(agent.hitched_by.as_ref(), &agent.failure_notice())?;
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

    /// Takes back a notice that has not been delivered, and returns whether it was too late.
    fn recall(&self, recipient: Option<&HitchId>, notice: &MessageId) -> Result<bool> {
        let Some(mut desk) = recipient.map(|id| self.desk(id)).transpose()?.flatten() else {
            return Ok(false);
        };
        let waiting = desk.inbox.len();
        desk.machine().cancel("the agent has been restored", |mail| mail.id == *notice);
        desk.commit()?;
        Ok(desk.inbox.len() == waiting)
    }
}

impl Desk<'_> {
    fn post_notice(&mut self, run: &mut Relaunch, caller: &Caller) -> Result<MessageId> {
        let id = MessageId::random("restore");
        let header = Header::new(id.clone(), Office::Restore.into(), &self.agent, Utc::now());
        let header = Header { purpose: Some(Purpose::Resume), ..header };
        let content = Content { message: Body::lossy(NOTICE), startup: run.standing.take() };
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

/// A failed agent whose harness still runs may be waiting for `hitch --recover`.
fn is_lost(agent: &Agent) -> bool {
    agent.status == Status::Failed && !agent.pane.as_ref().is_some_and(has_process)
}

fn has_process(pane: &Pane) -> bool {
    process::of_pane(pane).is_some_and(process::is_alive)
}
