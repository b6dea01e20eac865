//! Ending agents, and ending a team.

use std::ffi::OsStr;
use std::path::Path;

use chrono::Utc;

use super::identity::AGENT_ID;
use super::{Caller, Team};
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
        self.end(&[id], &caller)?;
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
        retained(&self.settings.root.retain(&self.log(), &down)?)?;
        let ended = self.end(&ids, &caller).and_then(|()| self.disarm());
        if let Err(error) = &ended {
            self.record(Event::new(EventKind::DownFailed).reason(&error.message))?;
        }
        ended.and_then(|()| self.dir.remove())
    }

    /// Ends the agents together, so that a large team takes no longer than its slowest harness.
    pub(super) fn end(&self, ids: &[HitchId], caller: &Caller) -> Result<()> {
        if caller.agent().is_some_and(|agent| ids.contains(&agent.id)) {
            child::outlive_terminal();
        }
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
        let mut panes: Vec<Pane> =
            desks.iter().filter_map(|desk| desk.agent.pane.clone()).collect();
        if panes.len() < ids.len() {
            // A pane carries its hitch ID, for when the record lacks it or cannot be read.
            let tagged = self.tmux.occupants(&self.name)?.into_iter().filter_map(|pane| pane.hitch);
            panes.extend(tagged.filter(|(id, _)| ids.contains(id)).map(|(_, pane)| pane));
        }

        let inherits = |env: &Environment| {
            env.get(OsStr::new(AGENT_ID)).is_some_and(|id| ids.iter().any(|own| own.as_str() == id))
        };
        let family = Family::of(panes.iter().filter_map(process::of_pane), inherits);
        let closed = self.tmux.close(&panes);
        family.end().and(closed)?;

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
