//! Whether a turn is running. Turns are told apart by the harness's own IDs, because hooks can be
//! late, repeated or missing.

use std::mem;

use super::{Machine, PAINT_GRACE};
use crate::model::agent::{Parked, Sent, Turn, remember};
use crate::model::mail::Receipt;
use crate::model::observation::{Composer, Failure, Note, View, Work};
use crate::model::time::Time;
use crate::model::witness::Seal;

impl Machine<'_> {
    /// The harness has taken a prompt, which holds `mail`.
    pub(super) fn prompted(&mut self, id: Option<&str>, at: Time, mail: Vec<Sent>) {
        let past = self.is_past(id);
        let turns = &mut self.agent.live.turns;
        let running = turns.open.as_ref().is_some_and(|turn| turn.id.as_deref() == id);
        if self.rules.parks_prompts && id.is_some() && (running || past) {
            turns.parked.push(Parked { mail });
            turns.open.get_or_insert(Turn { id: None, since: at }).since = at;
        } else if !past {
            self.open_turn(id, at);
        }
    }

    fn is_past(&self, id: Option<&str>) -> bool {
        self.agent.live.turns.past.iter().any(|past| Some(past.as_str()) == id)
    }

    fn open_turn(&mut self, id: Option<&str>, since: Time) {
        let live = &mut self.agent.live;
        let earlier = live.turns.open.replace(Turn { id: id.map(str::to_owned), since });
        if let Some(earlier) = earlier.and_then(|turn| turn.id).filter(|old| Some(&**old) != id) {
            remember(&mut live.turns.past, earlier);
        }
        live.turns.failure = None;
        live.stillness = None;
    }

    pub(super) fn end_turn(&mut self, id: Option<&str>, failure: Option<Failure>) {
        let past = self.is_past(id);
        let live = &mut self.agent.live;
        if past {
            // The screen can end a turn before the transcript says why it ended.
            let latest = live.turns.past.back().map(String::as_str) == id;
            if latest && live.turns.open.is_none() && failure.is_some() {
                live.turns.failure = failure;
            }
            return;
        }
        let ended = live.turns.open.take().and_then(|turn| turn.id);
        for id in ended.into_iter().chain(id.map(str::to_owned)) {
            remember(&mut live.turns.past, id);
        }
        live.turns.failure = failure;
        (live.asking, live.compacting) = (None, None);
        if live.turns.parked.is_empty() {
            // It ran, so if its text shows up in the composer now, a person recalled it.
            live.echo.take_if(|echo| echo.returned.is_none() && echo.was_witnessed());
        } else {
            live.turns.open = Some(Turn { id: None, since: self.now });
        }
    }

    pub fn read(&mut self, note: Note) {
        match note {
            Note::Ran { turn, seals } => self.ran(turn.as_deref(), &seals),
            Note::TurnEnded { turn, failure } => self.end_turn(turn.as_deref(), failure),
            Note::Withdrawn => {
                self.agent.live.echo = None;
                self.report_parked("a person pulled it out of the harness's queue to edit it");
            }
            Note::Measured(measured) => return self.measure(measured),
            Note::Gap => self.agent.live.turns.parked.clear(),
        }
        let turns = &mut self.agent.live.turns;
        if self.rules.parks_prompts && turns.parked.is_empty() {
            turns.open.take_if(|turn| turn.id.is_none());
        }
    }

    fn ran(&mut self, turn: Option<&str>, seals: &[Seal]) {
        self.witness(seals);
        let is_this = |parked: &Parked| match parked.mail.first() {
            Some(sent) => sent.is_in(seals),
            None => seals.is_empty(),
        };
        let parked = &mut self.agent.live.turns.parked;
        if let Some(index) = parked.iter().position(is_this) {
            parked.remove(index);
            if turn.is_some() && !self.is_past(turn) {
                self.open_turn(turn, self.now);
            }
        }
    }

    /// Tells the senders of mail that the harness took, queued, and will not now run by itself.
    pub(super) fn report_parked(&mut self, reason: &str) {
        for parked in mem::take(&mut self.agent.live.turns.parked) {
            for sent in parked.mail {
                self.settle(sent, Receipt::Unverified, Some(reason));
            }
        }
    }

    /// Ends a turn whose finish hook will never come, as after Escape or a vetoed prompt.
    pub(super) fn close_silent_turn(&mut self, view: &View) {
        let live = &self.agent.live;
        let Some(turn) = &live.turns.open else { return };
        let at_rest = view.work == Work::Idle
            && !matches!(view.composer, Composer::Dialog(_) | Composer::Missing)
            && view.taken - turn.since > PAINT_GRACE;
        let still_since = live.stillness.as_ref().map_or(self.now, |still| still.since);
        let interrupted = live.interrupt.as_ref().filter(|interrupt| interrupt.presses > 0);
        let (still_since, limit) = match interrupted {
            Some(interrupt) => (still_since.max(interrupt.since), Some(PAINT_GRACE * 2)),
            None => (still_since, self.rules.open_turn_quiet),
        };
        let quiet = limit.is_none_or(|limit| self.since(still_since) > limit);
        if at_rest && (view.resting || quiet) {
            let turns = &mut self.agent.live.turns;
            turns.parked.clear();
            if let Some(id) = turns.open.take().and_then(|turn| turn.id) {
                remember(&mut turns.past, id);
            }
        }
    }
}
