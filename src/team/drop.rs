//! Ending agents, and ending a team.

use std::path::Path;

use chrono::Utc;

use super::identity::{AGENT_ID, is_started_by};
use super::{Caller, Settings, Team};
use crate::error::{Error, Result};
use crate::model::agent::Pane;
use crate::model::event::{Event, EventKind};
use crate::model::guest::GuestKind;
use crate::model::id::{AgentName, HitchId};
use crate::model::mail::{Outcome, Receipt};
use crate::os::process::{self, Family};
use crate::os::{Environment, child};
use crate::store::Down;

impl Team<'_> {
    pub fn drop_agent(&self, name: &AgentName) -> Result<()> {
        let (caller, id) = (self.caller()?, self.resolve(name)?);
        if GuestKind::of(&id) == Some(GuestKind::Mailbox) {
            return self.remove_mailbox(name, "drop");
        }
        match self.agent(name) {
            Ok(agent) => caller.must_oversee(&agent, "drop")?,
            Err(error) if error.damaged => caller.must_lead("drop a damaged agent")?,
            Err(error) => return Err(error),
        }
        let ids = [id];
        self.end(&ids, &caller).map_err(|error| self.stop_if_full(&ids, &caller, error))?;
        if self.dir.hitch_ids()?.is_empty() { self.disarm() } else { Ok(()) }
    }

    /// Refuses a caller who may not take the team down, and otherwise counts what that would end.
    pub fn check_down(&self) -> Result<usize> {
        self.caller()?.must_lead("take the team down")?;
        Ok(self.dir.hitch_ids()?.len())
    }

    /// `retained` hears where the log is kept before any agent is stopped.
    pub fn down(&self, retained: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let caller = self.caller()?;
        caller.must_lead("take the team down")?;
        let _lock = self.dir.lock()?.ok_or_else(|| Error::refused("the team is already down"))?;
        // A job's runner would go on hitching.
        self.close_windows()?;
        let ids = self.dir.hitch_ids()?;
        let ppid = std::os::unix::process::parent_id();
        let variable = |name| self.settings.variable(name).map(str::to_owned);
        let down = Down {
            at: Utc::now(),
            team: self.name.clone(),
            agents: ids.len(),
            caller: caller.agent().map(|agent| agent.name.clone()),
            gang_agent_id: variable(AGENT_ID),
            pid: std::process::id(),
            ppid,
            parent_command: process::command_line(ppid.cast_signed()),
            cwd: std::env::current_dir().ok().map(|dir| dir.display().to_string()),
            tmux_pane: variable("TMUX_PANE"),
        };
        let stop_if_full = |error| self.stop_if_full(&ids, &caller, error);
        retained(&self.settings.root.retain(&self.log(), &down).map_err(stop_if_full)?)?;
        let ended = self.end(&ids, &caller).and_then(|()| self.disarm()).map_err(stop_if_full);
        if let Some(error) = ended.as_ref().err().filter(|error| !error.full) {
            self.record(Event::new(EventKind::DownFailed).reason(&error.message))?;
        }
        ended.and_then(|()| self.dir.remove())
    }

    /// Takes down a team that was made for one command, if it came to be started.
    pub fn discard(settings: &Settings) -> Result<()> {
        Team::find(settings, &settings.team)?.map_or(Ok(()), |team| team.down(|_| Ok(())))
    }

    /// Ends the agents together, so that a large team takes no longer than its slowest harness.
    pub(super) fn end(&self, ids: &[HitchId], caller: &Caller) -> Result<()> {
        outlive_own_end(ids, caller);
        let (mut desks, mut damaged) = (Vec::new(), Vec::new());
        for id in ids {
            match self.desk(id) {
                Ok(desk) => desks.extend(desk),
                Err(error) if error.damaged => damaged.push(id),
                Err(error) => return Err(error),
            }
        }
        for desk in &mut desks {
            desk.hear()?;
            desk.machine().begin_drop(caller.actor());
            desk.commit()?;
        }
        self.stop(ids, desks.iter().filter_map(|desk| desk.agent.pane.clone()).collect())?;
        for mut desk in desks {
            desk.hear()?;
            desk.inbox = desk.dir.inbox().headers()?.0;
            desk.machine().finish_drop();
            desk.commit()?;
            desk.dir.remove()?;
            self.dir.release(&desk.agent.name, &desk.agent.id)?;
        }
        damaged.into_iter().try_for_each(|id| self.remove_damaged(id, caller))
    }

    /// Closes the panes and ends the processes. It stores nothing.
    fn stop(&self, ids: &[HitchId], mut panes: Vec<Pane>) -> Result<()> {
        // A pane carries its hitch ID, for when a crash kept it off the record or that is damaged.
        let listed = self.tmux.occupants(&self.name).map(|occupants| {
            for (id, pane) in occupants.into_iter().filter_map(|pane| pane.hitch) {
                let same = |known: &Pane| (&known.id, known.pid) == (&pane.id, pane.pid);
                if ids.contains(&id) && !panes.iter().any(same) {
                    panes.push(pane);
                }
            }
        });
        let inherits = |env: &Environment| is_started_by(env, ids);
        let family = Family::of(panes.iter().filter_map(process::of_pane), inherits);
        let closed = listed.and_then(|()| self.tmux.close(&panes));
        family.end().and(closed)
    }

    /// An agent may be what is filling the disk, so it is stopped even if that cannot be recorded.
    fn stop_if_full(&self, ids: &[HitchId], caller: &Caller, error: Error) -> Error {
        if !error.full {
            return error;
        }
        outlive_own_end(ids, caller);
        let agents = ids.iter().filter_map(|id| self.dir.agent(id).load().ok().flatten());
        if let Err(failure) = self.stop(ids, agents.filter_map(|agent| agent.pane).collect()) {
            return failure;
        }
        let message =
            format!("stopped {} agent(s), but that is not on record: {}", ids.len(), error.message);
        Error { message, ..error }.hint("free some space, then run this again to finish")
    }

    fn remove_damaged(&self, id: &HitchId, caller: &Caller) -> Result<()> {
        let (dir, name) = (self.dir.agent(id), self.name_of(id)?);
        for id in dir.inbox().ids()? {
            let reason = Some("the agent's record was damaged, and it was dropped".into());
            self.dir.save_receipt(&Outcome { id, receipt: Receipt::Unverified, reason })?;
        }
        let event = Event { name: name.clone(), ..Event::new(EventKind::DropFinished) };
        self.record(event.hitch_id(id.clone()).actor(caller.actor()))?;
        dir.remove()?;
        name.map_or(Ok(()), |name| self.dir.release(&name, id))
    }
}

fn outlive_own_end(ids: &[HitchId], caller: &Caller) {
    if caller.agent().is_some_and(|agent| ids.contains(&agent.id)) {
        child::outlive_terminal();
    }
}
