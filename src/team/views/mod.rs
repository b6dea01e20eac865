//! What the team looks like now, in the shapes that commands and tools print.

mod pane;
mod queue;
mod roster;
mod standing;

use serde::Serialize;

pub use self::queue::QueueRow;
pub use self::roster::{Row, RowKind};
use super::sweep::Observed;
use super::{Team, TickSource};
use crate::error::Result;
use crate::model::agent::Agent;

/// The first entries of a list, and how long all of it is.
pub struct Listing<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Listing<T> {
    pub fn of(all: impl IntoIterator<Item = T>, limit: usize) -> Self {
        let mut items: Vec<_> = all.into_iter().collect();
        let total = items.len();
        items.truncate(limit);
        Self { items, total }
    }

    pub fn truncated(&self) -> bool {
        self.items.len() < self.total
    }

    pub fn to_json(&self, key: &str) -> serde_json::Value
    where
        T: Serialize,
    {
        serde_json::json!({key: self.items, "total": self.total, "truncated": self.truncated()})
    }
}

impl Team<'_> {
    /// Observes the agents, and gets going whatever turns out to be waiting.
    fn refresh(&self, agents: Vec<Agent>) -> Result<Vec<Observed>> {
        let swept = self.sweep(agents)?;
        match self.follow_up(&swept) {
            // The view is never needed more than when the disk is full.
            Err(error) if error.full => Ok(swept),
            followed => followed.map(|()| swept),
        }
    }

    fn follow_up(&self, swept: &[Observed]) -> Result<()> {
        swept.iter().try_for_each(|observed| self.act_on(observed))?;
        if let Some(running) = swept.iter().find(|observed| observed.agent.is_running())
            && !self.keep_watch(&running.agent)?
        {
            self.keep_agenda().or_else(|e| self.record_tick_failure(TickSource::Command, &e))?;
        }
        Ok(())
    }
}
