//! Seeing one submit through: from the stored intent to a receipt, whatever happens in between.

use super::errand::Ending;
use super::plan::{Hold, Step, Wait};
use super::{INPUT_BUDGET, Machine, PAINT_GRACE, Rules};
use crate::model::agent::{Echo, Sent, Status, Submit};
use crate::model::event::EventKind;
use crate::model::id::Token;
use crate::model::mail::{Header, Receipt};
use crate::model::observation::{Composer, Cursor, View, Work};
use crate::model::text::fingerprint;
use crate::model::time::{Time, millis, seconds};
use crate::model::witness::{Seal, Trace, ink};

/// Far longer than any harness takes to show a paste that it has received.
const PASTE_LAG: chrono::TimeDelta = seconds(10);
pub(super) const MAX_ENTERS: u32 = 4;
pub(super) const MAX_ERASURES: u32 = 8;

/// What is about to be pasted.
pub struct Typed {
    pub id: Token,
    pub mail: Vec<(Header, Vec<Seal>)>,
    pub trace: Trace,
}

impl Submit {
    pub(super) fn new(id: Token, mail: Vec<Sent>, trace: Trace, view: &View, now: Time) -> Self {
        Self {
            id,
            gate: view.input.gate.clone(),
            screen: view.fingerprint.clone(),
            mail,
            errand: None,
            queue_tag: None,
            trace,
            deadline: now + INPUT_BUDGET,
            touched: now,
            paused: false,
            seen_in_composer: false,
            met_dialog: false,
            space_first: false,
            pressed_on: None,
            erasures: 0,
        }
    }

    /// The mark that tmux records along with a write that brings the Enters to this count.
    pub(super) fn mark(&self, enters: u32) -> String {
        format!("{}.{enters}", self.id)
    }

    /// The ID of the submit that left this mark.
    pub(super) fn behind(mark: &str) -> Option<Token> {
        mark.split_once('.')?.0.parse().ok()
    }

    /// How many times Enter has been pressed; `None` if not even the paste was written.
    fn enters(&self, view: &View) -> Option<u32> {
        view.input.mark.strip_prefix(self.id.as_str())?.strip_prefix('.')?.parse().ok()
    }

    /// Each Enter gets longer than the last to take effect.
    pub(super) fn is_press_due(&self, enters: u32, now: Time, view: &View, rules: &Rules) -> bool {
        let waited = now - self.touched;
        // An Enter that changed the draft was taken as a line break, so it has had its effect.
        let unanswered = rules.enter_doubles && self.pressed_on == Some(self.before(enters, view));
        // A space that falls where a line wraps may never show, and cannot have submitted anything.
        let excused = self.is_space(enters) && waited >= PAINT_GRACE;
        let pause = millis(if rules.enter_doubles { 60 } else { 400 }) * enters.cast_signed();
        waited >= pause && (!unanswered || excused) || self.erasures > 0
    }

    pub(super) fn press(&mut self, enters: u32, now: Time, view: &View) -> Step {
        (self.touched, self.pressed_on) = (now, Some(self.before(enters + 1, view)));
        let mark = self.mark(enters + 1);
        if self.is_space(enters + 1) { Step::Space { mark } } else { Step::Enter { mark } }
    }

    fn is_space(&self, press: u32) -> bool {
        self.space_first && press == 1
    }

    /// What this press should change. A space moves only the cursor.
    fn before(&self, press: u32, view: &View) -> (u32, String) {
        let Cursor { x, y, .. } = view.input.cursor;
        let seen = match &view.composer {
            _ if self.is_space(press) => format!("{x},{y}"),
            // A space that shows late must not pass for the effect of the Enter after it.
            Composer::Draft(text) | Composer::Folded(text, _) => {
                fingerprint(text.trim_end_matches(' '))
            }
            _ => String::new(),
        };
        (press, seen)
    }

    pub(super) fn erase(&mut self, now: Time) -> Step {
        (self.touched, self.erasures) = (now, self.erasures + 1);
        Step::Erase { lines: self.trace.newlines + 1 }
    }

    /// A harness that had stalled obeys the Enters before the erasure, and needs time to say so.
    pub(super) fn is_withdrawn(&self, now: Time) -> bool {
        self.erasures > 0 && now - self.touched > PAINT_GRACE * 2
    }

    /// The composer was empty an instant before the paste, so any lone placeholder is this one.
    pub(super) fn is_shown(&self, view: &View) -> bool {
        match &view.composer {
            Composer::Draft(draft) if self.erasures > 0 => self.trace.contains(draft),
            Composer::Draft(draft) => self.trace.is(draft),
            Composer::Folded(_, extent) => !self.met_dialog || self.trace.fits(*extent),
            _ => false,
        }
    }
}

impl Machine<'_> {
    /// Records the intent to type, and returns the mark for the write.
    pub fn begin_submit(&mut self, typed: Typed, view: &View) -> String {
        let first = typed.mail.first().map(|(header, _)| header);
        let queue_tag = first
            .filter(|header| self.rules.shows_queue && header.purpose.is_none())
            .map(|header| ink(&header.opening_tag()));
        let mail = typed.mail.into_iter().map(|(Header { id, from, .. }, seals)| Sent {
            id,
            from,
            seals,
            receipt: Receipt::Queued,
            since: self.now,
        });
        // What the harness has queued can come back to the composer at any time, in front of this.
        let trace = match self.agent.live.echo.as_ref().filter(|echo| echo.is_queued()) {
            Some(queued) => typed.trace.after(&queued.trace),
            None => typed.trace,
        };
        let submit = Submit::new(typed.id, mail.collect(), trace, view, self.now);
        let submit = Submit { queue_tag, space_first: self.rules.enter_doubles, ..submit };
        for sent in &submit.mail {
            self.log(self.event(EventKind::InputStarted).id(sent.id.as_str()));
        }
        let mark = submit.mark(u32::from(!self.rules.read_back));
        self.agent.live.submit = Some(submit);
        mark
    }

    /// Forgets a submit that is known not to have reached the composer. Its mail is still waiting.
    pub fn release_submit(&mut self) {
        self.end_errand(Ending::Withdrawn);
        let Some(Submit { mail, trace, .. }) = self.agent.live.submit.take() else { return };
        for sent in &mail {
            self.log(self.event(EventKind::InputFinished).id(sent.id.as_str()).status("not-typed"));
        }
        // A recovery that came to nothing leaves its message as unproven as it was.
        if mail.iter().any(|sent| sent.receipt == Receipt::Unverified) {
            self.agent.awaited.extend(mail.iter().cloned());
            self.agent.live.echo = Some(Echo::new(mail, trace, self.now));
        }
    }

    /// Takes back an erasure that was refused. If the text goes now, it was not gang that took it.
    pub fn missed_erasure(&mut self) {
        let live = &mut self.agent.live;
        let typing = live.submit.as_mut().map(|submit| &mut submit.erasures);
        if let Some(erasures) = typing.or(live.echo.as_mut().map(|echo| &mut echo.erasures)) {
            *erasures = erasures.saturating_sub(1);
        }
    }

    pub(super) fn finish_submit<'r>(
        &mut self,
        verdict: impl Fn(&Sent) -> (Receipt, Option<&'r str>),
    ) -> Vec<Sent> {
        let Some(Submit { mail, trace, .. }) = self.agent.live.submit.take() else { return vec![] };
        let mut settled = Vec::new();
        for sent in mail {
            let (receipt, reason) = verdict(&sent);
            let finished = self.event(EventKind::InputFinished).id(sent.id.as_str());
            self.log(finished.status(receipt.as_str()));
            self.agent.live.in_doubt |= receipt == Receipt::Unverified;
            settled.push(self.settle(sent, receipt, reason));
        }
        self.agent.live.echo = Some(Echo::new(settled.clone(), trace, self.now));
        settled
    }

    /// A key could answer a dialog that is not painted yet, or meet an interrupt.
    pub(super) fn may_press(&self, view: &View) -> bool {
        self.agent.live.asking.is_none() && !self.may_be_stopping(view)
    }

    /// The next step for the submit in flight; `None` once there is none.
    pub(super) fn follow_submit(&mut self, view: &View) -> Option<Step> {
        let now = self.now;
        let booting = self.agent.status == Status::Booting;
        let announced = self.agent.boot.announced;
        let in_time = self.agent.boot.deadline.is_some_and(|limit| now < limit);
        let may_retype = booting && in_time && !self.is_working(view);
        let may_press = self.may_press(view);
        let dialog_hold = self.dialog_hold();
        let submit = self.agent.live.submit.as_mut()?;
        let Some(enters) = submit.enters(view) else {
            // A gang that died may have left a tmux client behind that is about to paste.
            if view.input.gate == submit.gate {
                return Some(Step::Fence);
            }
            self.release_submit();
            return None;
        };

        // A harness can paint once more as it stalls, and the next paste would join the unread one.
        let unread = enters == 0 && !submit.paused && view.composer == Composer::Empty;
        let ignored = !submit.seen_in_composer && (unread || submit.screen == view.fingerprint);
        if now >= submit.deadline && ignored {
            self.agent.live.unresponsive = Some(view.fingerprint.clone());
        }
        if submit.errand.is_some() {
            return self.follow_errand(view, enters);
        }

        let dialog = matches!(view.composer, Composer::Dialog(_));
        submit.met_dialog |= dialog && dialog_hold == Hold::Dialog;
        let shown = submit.is_shown(view);
        let in_the_way = match view.work {
            _ if dialog => (enters == 0 || booting).then_some(dialog_hold),
            Work::Compacting if !shown && submit.queue_tag.is_none() => Some(Hold::Compacting),
            _ => None,
        };
        if let Some(hold) = in_the_way {
            submit.paused = true;
            return Some(self.held(hold));
        } else if std::mem::take(&mut submit.paused) {
            (submit.touched, submit.deadline) = (now, now + INPUT_BUDGET);
        }

        submit.seen_in_composer |= shown;
        let waited = now - submit.touched;
        let empty = view.composer == Composer::Empty;
        let queued = submit.queue_tag.as_ref().is_some_and(|tag| view.queue.contains(tag));
        let swallowed = submit.met_dialog && !submit.seen_in_composer && waited > PAINT_GRACE;
        // A harness that is loading can paint a composer and then stop listening for a while.
        let missed = may_retype && enters == 0 && !submit.seen_in_composer && waited > PASTE_LAG;
        let press_due = submit.is_press_due(enters, now, view, self.rules);

        if shown && may_press && press_due && enters < MAX_ENTERS {
            return Some(submit.press(enters, now, view));
        } else if shown && may_press && press_due && !booting && submit.erasures < MAX_ERASURES {
            return Some(submit.erase(now));
        } else if empty && queued {
            self.finish_submit(|_| (Receipt::Accepted, None));
        } else if empty && submit.is_withdrawn(now) {
            self.give_up(Receipt::Failed, "the harness would not submit it, so it was withdrawn");
        } else if empty && (missed || swallowed && (enters == 0 || booting && announced)) {
            // The paste is gone, and nothing that followed can have submitted it.
            self.release_submit();
        } else if now >= submit.deadline || shown && press_due && may_press {
            let reason = match view.composer {
                Composer::Empty => "it left the composer, but no submit hook reported it",
                _ if shown => "it is still in the composer",
                _ => "no submit hook reported it, and the composer does not show it",
            };
            self.give_up(Receipt::Unverified, reason);
        } else {
            // A hook wakes the waiter at once. Only the screen has to be polled.
            let screen_decides = enters == 0 || submit.queue_tag.is_some() && self.is_working(view);
            let soonest = if screen_decides { millis(1) } else { millis(100) };
            let again = Some((waited / 4).clamp(soonest, millis(250)));
            return Some(Step::Wait(Wait { hold: Some(Hold::Typing), again }));
        }
        None
    }

    fn give_up(&mut self, receipt: Receipt, reason: &str) {
        let mail = self.finish_submit(|_| (receipt, Some(reason)));
        let hitcher = self.agent.hitched_by.as_ref();
        if let Some(sent) = mail.iter().find(|sent| sent.from.hitch_id() != hitcher) {
            let (id, name) = (&sent.id, &self.agent.name);
            let text = format!("Message {id} to {name} is {receipt}: {reason}.");
            self.tell_hitcher(id.as_str(), text);
        }
    }
}
