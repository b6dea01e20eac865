//! Settling gang's own text when a harness puts it back in the composer.

use super::plan::{Hold, Step, Wait};
use super::submit::MAX_ERASURES;
use super::{Machine, PAINT_GRACE};
use crate::model::agent::{Echo, Sent, Submit};
use crate::model::mail::Receipt;
use crate::model::observation::{Composer, View};
use crate::model::time::{Time, millis};
use crate::model::witness::Trace;

impl Echo {
    pub(super) fn new(mail: Vec<Sent>, trace: Trace, submitted: Time) -> Self {
        Self { mail, trace, submitted, returned: None, erasures: 0 }
    }

    pub(super) fn is_shown(&self, view: &View) -> bool {
        match &view.composer {
            Composer::Draft(draft) if self.erasures > 0 => self.trace.contains(draft),
            Composer::Draft(draft) => self.trace.is(draft),
            Composer::Folded(_, extent) => self.trace.fits(*extent),
            _ => false,
        }
    }

    pub(super) fn was_witnessed(&self) -> bool {
        self.is_all(Receipt::Delivered)
    }

    /// Whether the harness has it in its queue, and has not run it.
    pub(super) fn is_queued(&self) -> bool {
        self.is_all(Receipt::Accepted)
    }

    fn is_all(&self, receipt: Receipt) -> bool {
        !self.mail.is_empty() && self.mail.iter().all(|sent| sent.receipt == receipt)
    }
}

impl Machine<'_> {
    /// Clears away gang's own text when a veto or an Escape has put it back in the composer.
    pub(super) fn follow_echo(&mut self, view: &View) -> Option<Step> {
        let now = self.now;
        // Text that opens a context is worth more than a free composer: `--recover` submits it.
        let keep = self.agent.boot.opened == Receipt::Unverified
            || self.agent.renewing().is_some_and(|r| r.is_doubtful_clear() && !self.holds(&r.note));
        let in_turn = self.agent.live.turns.open.is_some();
        let at_rest = !self.is_working(view) && self.agent.live.asking.is_none();
        let echo = self.agent.live.echo.as_mut()?;
        if echo.is_shown(view) && !keep && echo.erasures < MAX_ERASURES {
            let fresh = now - echo.submitted < PAINT_GRACE;
            // A person's paste of as many lines looks the same, and so does a recalled prompt.
            // Only the way in which the turn ends can show that this is neither.
            if in_turn && !fresh && echo.was_witnessed() && echo.erasures == 0 {
                echo.returned = None;
                let again = Some(millis(250));
                return Some(Step::Wait(Wait { hold: Some(Hold::Draft), again }));
            }
            let shown_for = now - *echo.returned.get_or_insert(now);
            if shown_for < PAINT_GRACE * 2 {
                // Most often the harness has just not repainted since it took the text.
                let hold = Some(if fresh { Hold::Typing } else { Hold::Draft });
                let again = Some((shown_for / 2).clamp(millis(2), millis(250)));
                return Some(Step::Wait(Wait { hold, again }));
            }
            if echo.is_queued() && echo.erasures == 0 {
                let wait = Wait { hold: Some(Hold::Draft), again: Some(millis(250)) };
                return if at_rest { self.resubmit_queue(view) } else { Some(Step::Wait(wait)) };
            }
            echo.erasures += 1;
            return Some(Step::Erase { lines: echo.trace.newlines + 1 });
        }
        echo.returned = None;
        match view.composer {
            Composer::Empty if echo.erasures > 0 => {
                let mut mail = self.agent.live.echo.take()?.mail;
                // A harness with a queue reports a prompt as it runs it, so that was only a copy.
                mail.retain(|sent| !(self.rules.shows_queue && sent.receipt == Receipt::Delivered));
                // An Enter that went unanswered may have been obeyed before the erasure.
                mail.retain(|it| !(self.rules.enter_doubles && it.receipt == Receipt::Unverified));
                let reason = "a hook or an Escape returned it to the composer, so it was withdrawn";
                self.agent
                    .live
                    .turns
                    .parked
                    .retain(|parked| mail.is_empty() || parked.mail != mail);
                for sent in mail {
                    self.settle(sent, Receipt::Failed, Some(reason));
                }
            }
            // A person is at work here, and whatever the composer holds from now on is theirs.
            Composer::Draft(_) | Composer::Folded(..) if !keep => self.agent.live.echo = None,
            _ => {}
        }
        None
    }

    /// Refusing a dialog makes a harness hand back its whole queue. Nobody meant to refuse that
    /// mail, so the last submit is taken up again, with all of it, and presses its next Enter.
    fn resubmit_queue(&mut self, view: &View) -> Option<Step> {
        let id = Submit::behind(&view.input.mark)?;
        let trace = self.agent.live.echo.take()?.trace;
        let queued = self.agent.awaited.extract_if(.., |sent| sent.receipt == Receipt::Accepted);
        self.agent.live.submit = Some(Submit::new(id, queued.collect(), trace, view, self.now));
        self.follow_submit(view)
    }
}
