//! Following an agent for a while: in the foreground by a command that wants an outcome, and in the
//! background by a courier for as long as anything is unfinished.

use std::process::Command;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::Team;
use super::pass::{Glance, Passed};
use crate::error::{Context, Result};
use crate::model::id::HitchId;
use crate::model::machine::PAINT_GRACE;
use crate::model::time::Time;
use crate::os::child;
use crate::store::Bell;

/// How soon to look again at a pane that may have been caught half drawn.
pub(super) const SECOND_LOOK: Duration = Duration::from_millis(50);

/// While one exists, hooks leave their calls to it and start nobody else.
pub(super) struct Watch<'a> {
    team: &'a Team<'a>,
    id: &'a HitchId,
    bell: Bell,
    /// When the last pass wanted the next.
    again: Option<TimeDelta>,
    /// Since when every pass has found an obstacle that may be gone in a moment.
    obstructed: Option<Time>,
}

impl<'a> Watch<'a> {
    fn begin(team: &'a Team<'a>, id: &'a HitchId) -> Result<Self> {
        let bell = team.dir.agent(id).bells().listen()?;
        Ok(Self { team, id, bell, again: None, obstructed: None })
    }

    /// `None` if the agent has been dropped.
    pub fn pass(&mut self, glance: Glance) -> Result<Option<Passed>> {
        // If the pass fails, there is surely something left to do.
        self.again = Some(TimeDelta::zero());
        let passed = self.team.pass(self.id, glance)?;
        let wait = passed.as_ref().map_or_default(|passed| passed.wait);
        let obstructed =
            passed.iter().zip(wait.hold).any(|(it, hold)| it.agent.may_soon_shed(hold));
        self.obstructed = obstructed.then(|| self.obstructed.unwrap_or_else(Utc::now));
        self.again = wait.again;
        Ok(passed)
    }

    /// Whether the last pass found an obstacle that may be no more than a half-drawn pane.
    pub fn may_be_repainting(&self) -> bool {
        self.obstructed.is_some_and(|since| (Utc::now() - since).abs() < PAINT_GRACE)
    }

    /// Whether input that this pass could not type may go once the pane is drawn.
    pub fn awaits_repaint(&self, Passed { agent, wait, .. }: &Passed) -> bool {
        self.may_be_repainting() && wait.hold.is_some_and(|it| agent.may_be_misread(it, Utc::now()))
    }

    /// Waits until something happens or the next pass is due.
    pub fn pause(&self, at_most: Duration) -> Result<()> {
        let again = self.again.map(|again| again.to_std().unwrap_or_default());
        let recheck = self.may_be_repainting().then_some(SECOND_LOOK);
        self.bell.wait(again.into_iter().chain(recheck).fold(at_most, Duration::min)).map(drop)
    }
}

impl Team<'_> {
    /// Runs `follow`, then hands whatever it leaves unfinished to a courier.
    pub(super) fn watch<T>(
        &self,
        id: &HitchId,
        follow: impl FnOnce(&mut Watch) -> Result<T>,
    ) -> Result<T> {
        let mut watch = Watch::begin(self, id)?;
        let outcome = follow(&mut watch);
        let unfinished = watch.again.is_some();
        drop(watch);
        // A hook may have rung after the last pass.
        if unfinished || !self.dir.agent(id).signal_names()?.is_empty() {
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
            let mut watch = Watch::begin(self, id)?;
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
