//! Stopping a turn. The keys that do it mean something else to an idle harness or to a dialog, so
//! they are pressed only while work and a composer are both in view.

use chrono::TimeDelta;

use super::Machine;
use super::plan::{Hold, Step};
use crate::model::agent::Interrupt;
use crate::model::event::EventKind;
use crate::model::observation::{Composer, View};
use crate::model::time::seconds;

/// The first press may only have closed a popup or left an editing mode.
const PRESS_AGAIN: TimeDelta = seconds(4);
const MAX_PRESSES: u32 = 3;

impl Machine<'_> {
    pub fn request_interrupt(&mut self) {
        self.log(self.event(EventKind::InterruptRequested));
        self.agent.live.interrupt = Some(Interrupt { since: self.now, presses: 0, turn: None });
    }

    pub fn pressed_interrupt(&mut self) {
        let live = &mut self.agent.live;
        if let Some(interrupt) = &mut live.interrupt {
            let (since, turn) = (self.now, live.turns.open.clone());
            *interrupt = Interrupt { since, presses: interrupt.presses + 1, turn };
        }
    }

    pub(super) fn follow_interrupt(&mut self, view: &View) -> Option<Step> {
        let live = &self.agent.live;
        let Interrupt { since, presses, turn } = live.interrupt.as_ref()?;
        let working = self.is_working(view);
        let undrawn = *presses == 0 && live.compacting.is_some();
        // A harness with queued input starts its next turn at once, and that one is left to run.
        if !(working || undrawn) || *presses > 0 && *turn != live.turns.open {
            (self.agent.live.interrupt, self.agent.live.compacting) = (None, None);
            self.log(self.event(EventKind::InterruptCompleted));
            return None;
        }
        let due = *presses == 0 || *presses < MAX_PRESSES && self.since(*since) > PRESS_AGAIN;
        Some(match self.hold(view) {
            Some(Hold::Interrupting) if due && working && view.composer != Composer::Missing => {
                Step::Interrupt
            }
            hold => self.held(hold.unwrap_or(Hold::Interrupting)),
        })
    }
}
