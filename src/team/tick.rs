//! A tick that is asked for, by a person or a hook.

use super::Team;
use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::id::AgentName;
use crate::model::words;

words! {
    pub enum TickSource {
        Command = "command",
        Hook = "hook",
        Watchdog = "watchdog",
    }
}

impl Team<'_> {
    /// Checks one agent or all, and sees what is due through before it returns.
    pub fn tick(&self, only: Option<&AgentName>, source: TickSource) -> Result<()> {
        let (agents, damaged) = match only {
            Some(agent) => (vec![self.identify(agent)?], Vec::new()),
            None => self.agents()?,
        };
        self.record(Event::new(EventKind::Tick).source(source.as_str()))?;
        if let Some(agent) = agents.iter().find(|agent| agent.is_running()) {
            self.keep_watch(agent)?;
        }
        let mut faults: Vec<_> = damaged.into_iter().map(|damaged| damaged.error).collect();
        faults.extend(self.keep_agenda().err());
        let swept = self.sweep(agents)?;
        faults.extend(only.is_none().then(|| self.notice_stall(&swept).err()).flatten());
        for observed in swept {
            let acted = match observed.has_work {
                true => self.settle_input(&observed.agent.id),
                false => self.act_on(&observed),
            };
            faults.extend(observed.fault.into_iter().chain(acted.err()));
        }
        for fault in &faults {
            self.record_tick_failure(source, fault)?;
        }
        faults.into_iter().next().map_or(Ok(()), Err)
    }

    pub fn record_tick_failure(&self, source: TickSource, error: &Error) -> Result<()> {
        self.record(
            Event::new(EventKind::TickFailed).source(source.as_str()).reason(&error.message),
        )
    }
}
