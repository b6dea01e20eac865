//! Following an agent for a while: in the foreground by a command that wants an outcome, and in the
//! background by a courier for as long as anything is unfinished.

use std::process::Command;
use std::time::Duration;

use chrono::TimeDelta;

use super::Team;
use super::pass::{Glance, Passed};
use crate::error::{Context, Result};
use crate::model::id::HitchId;
use crate::os::child;
use crate::store::Bell;

/// While one exists, hooks leave their calls to it and start nobody else.
pub(super) struct Watch<'a> {
    team: &'a Team<'a>,
    id: &'a HitchId,
    bell: Bell,
    /// When the last pass wanted the next.
    again: Option<TimeDelta>,
}

impl Watch<'_> {
    /// `None` if the agent has been dropped.
    pub fn pass(&mut self, glance: Glance) -> Result<Option<Passed>> {
        // If the pass fails, there is surely something left to do.
        self.again = Some(TimeDelta::zero());
        let passed = self.team.pass(self.id, glance)?;
        self.again = passed.as_ref().and_then(|passed| passed.wait.again);
        Ok(passed)
    }

    /// Waits until something happens or the next pass is due.
    pub fn pause(&self, at_most: Duration) -> Result<()> {
        let again = self.again.map(|again| again.to_std().unwrap_or_default());
        self.bell.wait(again.map_or(at_most, |again| again.min(at_most))).map(drop)
    }
}

impl Team<'_> {
    /// Runs `follow`, then hands whatever it leaves unfinished to a courier.
    pub(super) fn watch<T>(
        &self,
        id: &HitchId,
        follow: impl FnOnce(&mut Watch) -> Result<T>,
    ) -> Result<T> {
        let dir = self.dir.agent(id);
        let mut watch = Watch { team: self, id, bell: dir.bells().listen()?, again: None };
        let outcome = follow(&mut watch);
        let unfinished = watch.again.is_some();
        drop(watch);
        // A hook may have rung after the last pass.
        if unfinished || !dir.signal_names()?.is_empty() {
            self.nudge(id)?;
        }
        outcome
    }

    /// Makes sure that a courier takes a fresh look at the agent.
    pub(super) fn nudge(&self, id: &HitchId) -> Result<()> {
        let dir = self.dir.agent(id);
        if dir.try_courier_lock()?.is_none() {
            return dir.bells().ring().map(drop);
        }
        let mut courier = Command::new(child::this_program()?);
        courier.args(["courier", id.as_str()]).env_clear().envs(self.background_env());
        child::detach(&mut courier).context("start a courier")
    }

    /// The work of `gang courier`.
    pub fn courier(&self, id: &HitchId) -> Result<()> {
        let dir = self.dir.agent(id);
        while let Some(lock) = dir.try_courier_lock()? {
            let mut watch = Watch { team: self, id, bell: dir.bells().listen()?, again: None };
            let mut glance = Glance::Always;
            while watch.pass(glance)?.is_some() && watch.again.is_some() {
                watch.pause(Duration::MAX)?;
                glance = Glance::IfNeeded;
            }
            drop((watch, lock));
            // Anyone who rang just now counted on this courier, and started no other.
            if self.pass(id, Glance::IfNeeded)?.is_none_or(|passed| passed.wait.again.is_none()) {
                break;
            }
        }
        Ok(())
    }
}
