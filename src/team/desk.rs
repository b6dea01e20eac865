//! One agent's state under its lock: fed with what has happened, and stored in a safe order.

use std::mem;

use chrono::Utc;

use super::Team;
use crate::error::{Error, Result};
use crate::harness;
use crate::model::agent::Agent;
use crate::model::event::{Event, EventKind};
use crate::model::id::{HitchId, MessageId};
use crate::model::machine::{Effects, Machine, Rules};
use crate::model::mail::Header;
use crate::store::{AgentDir, Lock};
use crate::tmux::Standby;

pub(super) struct Desk<'a> {
    pub team: &'a Team<'a>,
    pub dir: AgentDir,
    pub agent: Agent,
    pub inbox: Vec<Header>,
    /// The label that the pane is believed to show.
    pub painted: String,
    /// The record on disk, which lacks what has been learnt since the last commit.
    pub stored: Agent,
    /// The client that took the last look.
    pub standby: Option<Standby>,
    rules: Rules,
    effects: Effects,
    /// Hook calls that have been folded in, and can go once that is stored.
    heard: Vec<String>,
    /// Absent for a copy that is only read.
    lock: Option<Lock>,
}

impl Team<'_> {
    /// `None` if the agent has been dropped.
    pub(super) fn desk(&self, id: &HitchId) -> Result<Option<Desk<'_>>> {
        let dir = self.dir.agent(id);
        dir.lock()?.map_or(Ok(None), |lock| Desk::open(self, dir, Some(lock)))
    }

    pub(super) fn desk_of(&self, agent: &Agent) -> Result<Desk<'_>> {
        self.desk(&agent.id)?.ok_or_else(|| dropped(agent))
    }

    /// `None` too if someone else is at it.
    pub(super) fn try_desk(&self, id: &HitchId) -> Result<Option<Desk<'_>>> {
        let dir = self.dir.agent(id);
        dir.try_lock()?.map_or(Ok(None), |lock| Desk::open(self, dir, Some(lock)))
    }

    /// If someone else is at it, a copy: what is learnt there is true, and is not stored.
    pub(super) fn desk_or_copy(&self, id: &HitchId) -> Result<Option<Desk<'_>>> {
        let dir = self.dir.agent(id);
        let lock = dir.try_lock()?;
        Desk::open(self, dir, lock)
    }
}

pub(super) fn dropped(agent: &Agent) -> Error {
    Error::refused(format!("{} has been dropped", agent.name))
}

impl<'a> Desk<'a> {
    pub fn open(team: &'a Team<'a>, dir: AgentDir, lock: Option<Lock>) -> Result<Option<Self>> {
        dir.load()?.map(|agent| Self::new(team, dir, agent, lock)).transpose()
    }

    /// A copy of an agent that has just been read.
    pub fn copy(team: &'a Team<'a>, agent: &Agent) -> Result<Self> {
        Self::new(team, team.dir.agent(&agent.id), agent.clone(), None)
    }

    fn new(team: &'a Team<'a>, dir: AgentDir, agent: Agent, lock: Option<Lock>) -> Result<Self> {
        let (inbox, damaged) = dir.inbox().headers()?;
        // An agent whose collar is broken can still be dropped. Anything more asks for it again.
        let rules = team.collar(&agent).map_or_default(|collar| team.rules(&collar));
        let mut desk = Self {
            team,
            dir,
            painted: agent.label(),
            stored: agent.clone(),
            agent,
            inbox,
            standby: None,
            rules,
            effects: Effects::default(),
            heard: Vec::new(),
            lock,
        };
        for (id, error) in damaged {
            desk.discard(&id, error)?;
        }
        Ok(desk)
    }

    pub fn machine(&mut self) -> Machine<'_> {
        let Self { agent, inbox, rules, effects, .. } = self;
        Machine { agent, inbox, rules, effects, now: Utc::now() }
    }

    pub fn is_copy(&self) -> bool {
        self.lock.is_none()
    }

    /// Whether a commit and a repaint would have nothing to do.
    pub fn is_clean(&self) -> bool {
        self.agent == self.stored
            && self.effects == Effects::default()
            && self.heard.is_empty()
            && self.painted == self.agent.label()
    }

    pub fn reads_back(&self) -> bool {
        self.rules.read_back
    }

    /// Fails a message whose file is damaged, so that the mail behind it can go. The log has its
    /// text.
    pub fn discard(&mut self, id: &MessageId, error: Error) -> Result<()> {
        if !error.damaged {
            return Err(error);
        }
        self.machine().fail_unreadable(id, &error.message);
        Ok(())
    }

    /// Folds in the hook calls that are waiting, and returns whether there were any.
    pub fn hear(&mut self) -> Result<bool> {
        let mut news = false;
        for name in self.dir.signal_names()? {
            if self.heard.contains(&name) {
                continue;
            }
            match self.dir.signal(&name) {
                // A crash came between storing it and removing it.
                _ if self.stored.heard.contains(&name) => {}
                Ok(signal) => {
                    news = true;
                    signal.iter().for_each(|signal| self.machine().hear(signal));
                }
                Err(error) if error.damaged => {
                    let event = Event::about(&self.agent, EventKind::HookFailed);
                    self.effects.events.push(event.reason(error.message));
                }
                Err(error) => return Err(error),
            }
            self.heard.push(name);
        }
        if news {
            self.agent.heard.clone_from(&self.heard);
        }
        Ok(news)
    }

    /// As [`Self::hear`], and the transcript too.
    pub fn catch_up(&mut self) -> Result<bool> {
        let collar = self.team.collar(&self.agent)?;
        // A hook runs before its record is written, so this order never shows a record first.
        let notes = harness::transcript::follow(&collar, &mut self.agent);
        let news = self.hear()?;
        let before = self.agent.live.turns.clone();
        notes.into_iter().for_each(|note| self.machine().read(note));
        self.take_sample()?;
        Ok(news || self.agent.live.turns != before)
    }

    /// Each write here is safe to repeat, and the agent's record, which would stop the repeat,
    /// comes last. So a crash at any point loses nothing.
    pub fn commit(&mut self) -> Result<()> {
        let Effects { events, reports, postponed, outcomes, notices, foreign_submit } =
            mem::take(&mut self.effects);
        let (team, inbox) = (self.team, self.dir.inbox());
        foreign_submit
            .iter()
            .try_for_each(|text| team.dir.keep_foreign_submit(&self.agent.id, text))?;
        team.log().append(&events)?;
        team.report(&self.agent, reports)?;
        postponed.into_iter().try_for_each(|(notice, due)| team.notify_at(notice, Some(due)))?;
        for notice in notices {
            let attended = notice.unless_attended.as_ref().map(|id| inbox.is_attended(id));
            if attended.transpose()? != Some(true) {
                team.notify(notice)?;
            }
        }
        if !outcomes.is_empty() {
            outcomes.iter().try_for_each(|outcome| team.dir.save_receipt(outcome))?;
            inbox.remove(outcomes.iter().map(|outcome| &outcome.id))?;
            team.log().bells.ring()?;
        }
        if self.agent != self.stored {
            self.dir.save(&self.agent)?;
            self.stored.clone_from(&self.agent);
        }
        self.heard.drain(..).try_for_each(|name| self.dir.remove_signal(&name))?;
        if !outcomes.is_empty() || events.iter().any(|e| e.kind == EventKind::ActivityObserved) {
            self.dir.bells().ring()?;
        }
        // Last, so that a crash cannot make an alert sound twice.
        events.iter().filter(|e| e.kind == EventKind::Alert).try_for_each(|e| team.proclaim(e))
    }
}
