//! The harness as a state machine: events go in, effects and records come out, and it does no I/O.
//!
//! Whatever the agent is doing (booting, a turn, a compaction) is a list of [`Step`]s, taken one at
//! a time. Mid-turn submit hooks and the status line run beside that list.

mod input;
mod steps;
#[cfg(test)]
pub mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

use super::composer::Composer;
use super::directive::{Directive, Script};
use super::fault::{Fault, Faults};
use super::job::{Job, Outcome};
use super::keys::Key;
use super::screen::History;
use super::session::Session;
use input::Entry;
use steps::{Await, Step};

const LATE_TRUST: Duration = Duration::from_millis(50);

pub enum Event {
    Keys(Vec<Key>),
    Done(Ticket, Outcome),
    Resize,
    Hangup,
}

pub enum Effect {
    Start(Ticket, Job),
    CancelStep,
    Exit(u8),
}

/// Says whom an outcome is for. Steps are numbered so that a cancelled one's is ignored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ticket {
    Step(u64),
    MidTurnSubmit,
    StatusLine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Booting,
    /// Shows a composer, though the session has not started.
    FalseStart,
    Idle,
    Turn,
    Compacting,
    Clearing,
    Exiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Idle,
    Busy,
    Waiting,
}

pub enum Dialog {
    Trust,
    Permission(String),
}

/// What lasts for one turn or compaction.
#[derive(Default)]
struct Turn {
    started: Option<Instant>,
    quiet: bool,
    /// Its result is recorded, so it is too late for Escape.
    settled: bool,
    /// The text that Escape or a veto gives back to the composer.
    returnable: Option<String>,
    tool_id: Option<String>,
    last_reply: String,
    background: u16,
}

#[derive(Default)]
pub struct Agent {
    pub session: Session,
    pub faults: Faults,
    pub phase: Phase,
    pub dialog: Option<Dialog>,
    pub composer: Composer,
    pub history: History,
    pub ghost: String,
    pub status_line: String,
    pub effects: Vec<Effect>,
    script: Script,
    turn: Turn,
    steps: VecDeque<Step>,
    awaited: Option<Await>,
    step_number: u64,
    /// Submitted, and not yet shown to the hook.
    inbox: VecDeque<Entry>,
    /// Submitted mid-turn, and with the hook now.
    vetting: Option<String>,
    /// Passed by the hook, and due to run as the next turn.
    queue: Vec<String>,
    /// Status-line payloads. The first is being run.
    readings: VecDeque<Value>,
}

impl Agent {
    pub fn boot(session: Session, script: Script, faults: Faults, resumed: bool) -> Self {
        let mut agent = Self { session, script, faults, ..Self::default() };
        if agent.faults.has(Fault::LateTrust) {
            agent.phase = Phase::FalseStart;
            agent.steps.push_back(Step::Obey(Directive::Sleep(LATE_TRUST)));
        }
        if agent.faults.has(Fault::Trust) || agent.faults.has(Fault::LateTrust) {
            agent.steps.push_back(Step::Open(Dialog::Trust));
        }
        agent.steps.push_back(Step::StartSession(if resumed { "resume" } else { "startup" }));
        agent.advance();
        agent
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Keys(keys) => keys.into_iter().for_each(|key| {
                self.press(key);
                self.advance();
            }),
            Event::Done(Ticket::Step(number), outcome) if number == self.step_number => {
                self.step_done(&outcome);
            }
            Event::Done(Ticket::MidTurnSubmit, outcome) => self.vetted(&outcome),
            Event::Done(Ticket::StatusLine, outcome) => {
                self.status_line = outcome.output;
                self.readings.pop_front();
                self.start_reading();
            }
            Event::Hangup => self.quit("other"),
            Event::Done(Ticket::Step(_), _) | Event::Resize => {}
        }
        self.advance();
    }

    /// What the status file says, if there is to be one.
    pub fn status(&self) -> Option<Status> {
        match self.phase {
            _ if self.faults.has(Fault::NoStatusFile) => None,
            Phase::Booting | Phase::FalseStart | Phase::Exiting => None,
            _ if self.dialog.is_some() => Some(Status::Waiting),
            Phase::Idle | Phase::Clearing => Some(Status::Idle),
            Phase::Turn | Phase::Compacting => Some(Status::Busy),
        }
    }

    pub fn looks_busy(&self) -> bool {
        matches!(self.phase, Phase::Turn | Phase::Compacting) && !self.turn.quiet
    }

    pub fn queued(&self) -> usize {
        self.queue.len() + self.inbox.len()
    }

    /// Does all that can be done without waiting.
    fn advance(&mut self) {
        while self.awaited.is_none() && self.dialog.is_none() {
            if let Some(step) = self.steps.pop_front() {
                self.take(step);
            } else if self.phase == Phase::Exiting {
                return;
            } else {
                self.phase = Phase::Idle;
                if !self.begin_next() {
                    return;
                }
            }
        }
        self.vet_next();
    }

    fn begin(&mut self, phase: Phase, steps: impl IntoIterator<Item = Step>) {
        self.phase = phase;
        self.steps = steps.into_iter().collect();
        self.turn = Turn { started: Some(Instant::now()), ..Turn::default() };
    }

    /// Drops the step in progress and those after it.
    fn abandon(&mut self) {
        if self.awaited.take().is_some() {
            self.effects.push(Effect::CancelStep);
        }
        self.steps.clear();
        self.dialog = None;
    }

    fn quit(&mut self, reason: &'static str) {
        match self.phase {
            Phase::Exiting => {}
            Phase::Booting | Phase::FalseStart => self.exit([Step::Exit(1)]),
            _ => self.exit([Step::EndSession(reason), Step::Exit(0)]),
        }
    }

    fn exit(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.abandon();
        self.begin(Phase::Exiting, steps);
    }

    fn refresh_status_line(&mut self) {
        self.readings.push_back(self.session.status_line());
        if self.readings.len() == 1 {
            self.start_reading();
        }
    }

    fn start_reading(&mut self) {
        let job = self.readings.front().cloned().map(Job::StatusLine);
        self.effects.extend(job.map(|job| Effect::Start(Ticket::StatusLine, job)));
    }
}
