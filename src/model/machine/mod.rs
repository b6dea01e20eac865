//! The rules of one agent: `(state, observation, now) -> (state, events, next step)`.
//!
//! Whoever holds an agent's lock feeds a [`Machine`] what it has learnt, stores the [`Effects`],
//! and takes the [`Step`] that is asked for. Every step can be taken by any process, so recovering
//! from a crash is nothing more than taking the next one.

mod aftermath;
mod alerts;
mod clock;
mod echo;
mod errand;
mod hooks;
mod interrupt;
mod judge;
mod life;
mod plan;
mod readings;
mod receipts;
mod relaunch;
mod renew;
mod submit;
mod turns;

use chrono::TimeDelta;

pub use self::hooks::Rejection;
pub use self::plan::{Hold, Step, Wait};
pub use self::submit::Typed;
use super::agenda::Report;
use super::agent::Agent;
use super::event::{Event, EventKind};
use super::gauge::GaugeRules;
use super::id::{HitchId, MessageId};
use super::mail::{Header, Office, Outcome};
use super::time::{Time, seconds};

/// How long a harness may take to come up.
pub const BOOT_BUDGET: TimeDelta = seconds(30);
/// How long one input may take to be confirmed.
pub const INPUT_BUDGET: TimeDelta = seconds(30);
/// How far a screen may lag behind the harness's hooks.
pub const PAINT_GRACE: TimeDelta = seconds(1);

/// The ways in which harnesses differ that matter to the rules. A collar supplies them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub ready: Ready,
    /// Paste, see the text in the composer, and only then press Enter.
    pub read_back: bool,
    pub mid_turn_input: bool,
    /// Whether a second Enter can submit the text again, before the harness has repainted.
    pub enter_doubles: bool,
    /// In place of [`BOOT_BUDGET`].
    pub boot_budget: Option<TimeDelta>,
    /// Whether the harness lists input that it has queued.
    pub shows_queue: bool,
    /// Whether a prompt reported mid-turn waits in a queue, and runs with no further hook.
    pub parks_prompts: bool,
    /// How long an open turn may leave the screen unchanged. If absent, an idle screen ends it.
    pub open_turn_quiet: Option<TimeDelta>,
    /// Whether a permission hook means that a person is being asked.
    pub permission_blocks: bool,
    /// Whether a hook says that a compaction has finished.
    pub reports_compaction: bool,
    pub wedge_after: TimeDelta,
    pub gauges: GaugeRules,
}

/// What shows, besides an empty composer, that a new harness will really take input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ready {
    #[default]
    Composer,
    SessionHook,
    PaneTitle,
}

/// Mail from gang itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub id: MessageId,
    pub to: HitchId,
    pub from: Office,
    pub text: String,
    /// Not needed if the command that sent this message is still waiting to report on it.
    pub unless_attended: Option<MessageId>,
}

impl Notice {
    pub fn new(id: MessageId, to: HitchId, from: Office, text: String) -> Self {
        Self { id, to, from, text, unless_attended: None }
    }
}

/// What must be stored along with the changed agent.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub events: Vec<Event>,
    /// For the team's agenda.
    pub reports: Vec<Report>,
    /// Notices that are not due until the given time.
    pub postponed: Vec<(Notice, Time)>,
    /// New receipts. Each of these messages leaves the inbox.
    pub outcomes: Vec<Outcome>,
    pub notices: Vec<Notice>,
    /// The payload of a prompt that was rejected as someone else's.
    pub foreign_submit: Option<String>,
}

pub struct Machine<'a> {
    pub agent: &'a mut Agent,
    /// The agent's waiting mail, in the order of delivery.
    pub inbox: &'a mut Vec<Header>,
    pub rules: &'a Rules,
    pub now: Time,
    pub effects: &'a mut Effects,
}

impl Machine<'_> {
    fn event(&self, kind: EventKind) -> Event {
        Event::about(self.agent, kind)
    }

    fn log(&mut self, event: Event) {
        self.effects.events.push(event);
    }

    fn since(&self, then: Time) -> TimeDelta {
        self.now - then
    }

    /// `cause` names the occasion, so that it is told once.
    fn tell_hitcher(&mut self, cause: &str, text: String) {
        let Some(to) = self.agent.hitched_by.clone() else { return };
        self.effects.notices.push(Notice {
            id: self.agent.notice_id(cause),
            to,
            from: Office::Hitch,
            text,
            unless_attended: Some(self.agent.boot.opener.clone()),
        });
    }
}
