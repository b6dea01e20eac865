//! Observing many agents with one call to tmux.

use super::desk::Desk;
use super::look::Glimpse;
use super::{Caller, Team};
use crate::error::{Error, Result};
use crate::model::agent::{Activity, Agent, Status};
use crate::model::machine::Hold;

pub(super) struct Observed {
    pub agent: Agent,
    /// What would keep a message from it now.
    pub hold: Option<Hold>,
    pub has_work: bool,
    /// What kept this one agent from being observed, or what was seen from being stored.
    pub fault: Option<Error>,
}

impl Observed {
    /// An agent that leaves nothing for the observer to do.
    pub fn passive(agent: Agent, hold: Option<Hold>, fault: Option<Error>) -> Self {
        Self { agent, hold, has_work: false, fault }
    }
}

impl Team<'_> {
    /// Brings each agent's state up to date. It types nothing, and waits for no lock: whoever
    /// holds one is storing the same.
    pub(super) fn sweep(&self, agents: Vec<Agent>) -> Result<Vec<Observed>> {
        let watched = |agent: &Agent| agent.is_running() && agent.pane.is_some();
        let panes = agents.iter().filter(|agent| watched(agent)).flat_map(|agent| &agent.pane);
        let (glimpses, copies) = self.glimpse_while(&panes.collect::<Vec<_>>(), || {
            agents.iter().for_each(|agent| self.prepare_to_read(agent));
            agents.iter().map(|agent| self.copy_if_quiet(agent)).collect::<Vec<_>>()
        });
        let (mut glimpses, mut swept) = (glimpses?.into_iter(), Vec::new());
        for (agent, copy) in agents.into_iter().zip(copies) {
            let glimpse = watched(&agent).then(|| glimpses.next()).flatten();
            if let Some(unchanged) = copy.and_then(|copy| copy.confirm(glimpse.as_ref()?)) {
                swept.push(unchanged);
                continue;
            }
            swept.push(match self.observe(&agent, glimpse) {
                Ok(Some(observed)) => observed,
                Ok(None) => Observed::passive(agent, Some(Hold::Typing), None),
                Err(error) if error.denied => return Err(error),
                Err(error) => Observed::passive(agent, Some(Hold::Unreachable), Some(error)),
            });
        }
        Ok(swept)
    }

    /// Most idle agents have no news, and need no lock to show it. Their files are read while tmux
    /// answers. Whatever is amiss with one is found again, and dealt with, under its lock.
    fn copy_if_quiet(&self, agent: &Agent) -> Option<Desk<'_>> {
        let idle = agent.verdict.activity == Activity::Idle;
        let mut copy = idle.then(|| Desk::copy(self, agent))?.ok()?;
        copy.catch_up().ok()?;
        copy.is_clean().then_some(copy)
    }

    fn observe(&self, agent: &Agent, glimpse: Option<Glimpse>) -> Result<Option<Observed>> {
        let Some(mut desk) = self.desk_or_copy(&agent.id)? else { return Ok(None) };
        // Its pane may be between two runs of the harness, or on its way out.
        if desk.is_copy() && (desk.agent.renewing().is_some() || !desk.agent.is_running()) {
            return Ok(None);
        }
        let pane = |agent: &Agent| agent.pane.as_ref().map(|pane| (pane.id.clone(), pane.pid));
        let hold = match glimpse.filter(|_| pane(&desk.agent) == pane(agent)) {
            Some(glimpse) => {
                let sight = desk.observe(&glimpse)?;
                desk.machine().hold_at(&sight)
            }
            None => {
                desk.hear()?;
                desk.machine().expire_claim();
                Some(Hold::Stopped)
            }
        };
        // A failure is raised only here, so that a restore which finds it rings no bell.
        desk.machine().review_trouble();
        let stores = !desk.is_copy();
        if stores {
            match desk.commit() {
                // What was seen is true, though it cannot be kept.
                Err(error) if error.full => {
                    return Ok(Some(Observed::passive(desk.agent, hold, Some(error))));
                }
                stored => stored?,
            }
            desk.repaint();
        }
        let has_work = stores && desk.machine().has_work();
        Ok(Some(Observed { agent: desk.agent, hold, has_work, fault: None }))
    }

    /// Does what a sweep found to be waiting. A drop holds the lock to its end, so an agent that is
    /// seen dropping was left so by a crash.
    pub(super) fn act_on(&self, observed: &Observed) -> Result<()> {
        let id = &observed.agent.id;
        if observed.agent.status == Status::Dropping && observed.hold == Some(Hold::Stopped) {
            self.end(std::slice::from_ref(id), &Caller::Operator)
        } else if observed.has_work {
            self.nudge(id)
        } else {
            Ok(())
        }
    }
}

impl Desk<'_> {
    /// `None` unless the pane shows that the stored state still holds, with nothing to be done.
    fn confirm(mut self, glimpse: &Glimpse) -> Option<Observed> {
        let sight = self.see(glimpse).ok()?;
        let hold = self.machine().hold_at(&sight);
        let unchanged = self.is_clean() && !self.machine().has_work();
        unchanged.then(|| Observed::passive(self.agent, hold, None))
    }
}
