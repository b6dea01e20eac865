//! Looking at an agent's pane, and keeping its border true.

use chrono::{TimeDelta, Utc};

use super::Team;
use super::desk::Desk;
use crate::error::Result;
use crate::harness::screen;
use crate::model::agent::{Agent, Pane, Rule};
use crate::model::observation::{Sight, View};
use crate::model::text::excerpt;
use crate::model::time::{Time, millis};
use crate::os::process;
use crate::tmux::{Look, Standby, Survey};

const LAST_LINES: usize = 5;
/// How long a look that was taken ahead of its use stays good.
const FORESIGHT: TimeDelta = millis(100);

/// What tmux said of a pane, or why it said nothing, and when it was asked.
pub(super) struct Glimpse {
    look: Result<Look, String>,
    taken: Time,
}

/// A glimpse that was taken while gang did other things, of an agent as it then was.
pub(super) struct Foresight {
    agent: Agent,
    glimpse: Glimpse,
    standby: Option<Standby>,
}

impl Foresight {
    fn serves(&self, agent: &Agent) -> bool {
        match self.glimpse.look {
            Ok(_) => self.agent == *agent && Utc::now() - self.glimpse.taken < FORESIGHT,
            // A server that has just given no answer would only be waited out again.
            Err(_) => self.agent.id == agent.id,
        }
    }
}

/// The answer to a survey of so many panes.
fn glimpses(survey: Survey, panes: usize, taken: Time) -> Result<(Vec<Glimpse>, Option<Standby>)> {
    let (looks, standby) = match survey.finish() {
        Ok((looks, standby)) => (looks.into_iter().map(Ok).collect(), standby),
        // That says something about the caller, and nothing about the agents.
        Err(error) if error.denied => return Err(error),
        Err(error) => (vec![Err(error.message); panes], None),
    };
    Ok((looks.into_iter().map(|look| Glimpse { look, taken }).collect(), standby))
}

impl Team<'_> {
    /// One call to tmux for all the panes, with `meanwhile` done in the time that it takes.
    pub(super) fn glimpse_while<T>(
        &self,
        panes: &[&Pane],
        meanwhile: impl FnOnce() -> T,
    ) -> (Result<Vec<Glimpse>>, T) {
        let (taken, survey, done) = (Utc::now(), Survey::begin(&self.tmux, panes), meanwhile());
        (glimpses(survey, panes.len(), taken).map(|(seen, _)| seen), done)
    }

    fn glimpse_to_write<T>(
        &self,
        pane: &Pane,
        meanwhile: impl FnOnce() -> T,
    ) -> (Result<(Glimpse, Option<Standby>)>, T) {
        let (taken, survey) = (Utc::now(), Survey::before_writing(&self.tmux, pane));
        let done = meanwhile();
        (glimpses(survey, 1, taken).map(|(mut seen, standby)| (seen.remove(0), standby)), done)
    }

    /// Takes the look that the agent's next pass will need while `meanwhile` runs.
    pub(super) fn look_ahead<T>(&self, agent: &Agent, meanwhile: impl FnOnce() -> T) -> T {
        // What becomes of a submit can be told only from a look that is known to follow it.
        let Some(pane) = agent.pane.as_ref().filter(|_| agent.live.submit.is_none()) else {
            return meanwhile();
        };
        let (seen, done) = self.glimpse_to_write(pane, || {
            self.prepare_to_read(agent);
            meanwhile()
        });
        let foresight = |(glimpse, standby)| Foresight { agent: agent.clone(), glimpse, standby };
        // If it failed, the pass looks for itself and reports that.
        self.foresight.set(seen.ok().map(foresight));
        done
    }

    /// Compiles the patterns that every reading of the agent's screen needs.
    pub(super) fn prepare_to_read(&self, agent: &Agent) {
        // The reading itself reports a collar that is broken.
        self.collar(agent).and_then(|collar| screen::prepare(&collar)).ok();
    }
}

impl Desk<'_> {
    pub fn look(&mut self) -> Result<Sight> {
        let sight = self.look_to_write();
        self.standby = None;
        sight
    }

    /// Keeps tmux's client for the write that may follow.
    pub fn look_to_write(&mut self) -> Result<Sight> {
        let early = self.team.foresight.take().filter(|early| early.serves(&self.stored));
        let (glimpse, standby) = match (early, &self.agent.pane) {
            (Some(early), _) => (early.glimpse, early.standby),
            (None, Some(pane)) => self.team.glimpse_to_write(pane, || ()).0?,
            (None, None) => return Ok(Sight::Unreachable("it has no pane".into())),
        };
        self.standby = standby;
        self.observe(&glimpse)
    }

    pub fn observe(&mut self, glimpse: &Glimpse) -> Result<Sight> {
        // After the look, so that a hook which changed the pane's gate before it is known too.
        self.catch_up()?;
        self.see(glimpse)
    }

    pub fn see(&mut self, glimpse: &Glimpse) -> Result<Sight> {
        let sight = self.interpret(glimpse)?;
        self.machine().see(&sight);
        Ok(sight)
    }

    fn interpret(&mut self, Glimpse { look, taken }: &Glimpse) -> Result<Sight> {
        let (agent, tmux) = (&self.agent, &self.team.tmux);
        let Some(pane) = &agent.pane else {
            return Ok(Sight::Unreachable("it has no pane".into()));
        };
        Ok(match look {
            Ok(Look::Live(capture)) => {
                let collar = self.team.collar(agent)?;
                let view = screen::read(&collar, capture, *taken)?;
                let resting = agent.live.turns.open.is_some() && screen::is_resting(&collar, agent);
                self.agent.seat = Some(capture.seat.clone());
                self.painted = if capture.dressed { capture.label.clone() } else { String::new() };
                Sight::Live(View { resting, ..view })
            }
            Ok(Look::Dead(how)) => {
                let text = tmux.text(pane, LAST_LINES).unwrap_or_default();
                Sight::Lost(format!("the harness {how}{}", last_words(&text)))
            }
            Ok(Look::Gone) => Sight::Lost("its pane was closed".into()),
            Ok(Look::NoServer) if server_lives(pane) => Sight::Unreachable(format!(
                "its tmux server runs but has lost its socket; `kill -USR1 {}` makes a new one",
                pane.server_pid
            )),
            Ok(Look::NoServer) => Sight::Lost("its tmux server is gone".into()),
            Err(reason) => Sight::Unreachable(reason.clone()),
        })
    }

    /// Call it after the commit: the border shows what is stored.
    pub fn repaint(&mut self) {
        let Some(pane) = self.agent.pane.as_ref().filter(|_| self.painted != self.agent.label())
        else {
            return;
        };
        // A server that has just given no answer would only be waited out again, for every agent.
        if self.agent.verdict.basis.rule == Rule::ProbeFailure {
            return;
        }
        let tmux = &self.team.tmux;
        let dressed = if self.painted.is_empty() { tmux.dress(pane) } else { Ok(()) };
        // A stale border harms nothing, and the next sweep sees it and tries again.
        if dressed.and_then(|()| tmux.paint(pane, &self.agent)).is_ok() {
            self.painted = self.agent.label();
        }
    }
}

fn server_lives(pane: &Pane) -> bool {
    let harness = process::of_pane(pane).filter(|&harness| process::is_alive(harness));
    harness.and_then(|harness| process::lookup(harness.pid)).is_some_and(|entry| {
        entry.parent == pane.server_pid && process::lookup(pane.server_pid).is_some()
    })
}

fn last_words(text: &str) -> String {
    let said =
        |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("Pane is dead");
    let lines: Vec<_> = text.lines().filter(said).map(|line| excerpt(line, 200)).collect();
    match &lines[lines.len().saturating_sub(LAST_LINES)..] {
        [] => String::new(),
        last => format!("; its last lines: {}", last.join(" | ")),
    }
}
