//! Submitting one of the harness's own commands.
//!
//! No hook witnesses a command, so the screen does: it must be seen in the composer before Enter is
//! pressed, and seen gone afterwards.

use super::Machine;
use super::plan::{Hold, Step, Wait};
use super::submit::{MAX_ENTERS, MAX_ERASURES};
use crate::model::agent::{Agent, Echo, Errand, Status, Submit};
use crate::model::event::EventKind;
use crate::model::id::Token;
use crate::model::observation::{Composer, View, Work};
use crate::model::renewal::Phase;
use crate::model::time::millis;
use crate::model::witness::Trace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Taken,
    /// Known not to have been submitted, and worth another try.
    Withdrawn,
    Refused,
    Lost,
}

impl Agent {
    /// A title is the least urgent input, and is not looked after until a turn has ended.
    pub fn title_is_due(&self) -> bool {
        self.title_due.is_some() && self.status == Status::Active && self.live.turns.open.is_none()
    }
}

impl Machine<'_> {
    pub fn request_title(&mut self, title: String) {
        self.agent.profile.title = Some(title.clone());
        (self.agent.title_due, self.agent.live.title_failure) = (Some(title), None);
    }

    pub(super) fn follow_title(&mut self, view: &View) -> Option<Step> {
        let title = self.agent.title_due.clone().filter(|_| self.agent.title_is_due())?;
        match self.hold(view) {
            None if !self.has_native_work(view) => Some(Step::Command(Errand::Title(title))),
            // The screen lags behind the hook that ended the turn.
            None if view.work == Work::Busy => Some(self.held(Hold::Busy)),
            _ => None,
        }
    }

    /// Records the intent to paste `command`, and returns the mark for the write.
    pub fn begin_errand(
        &mut self,
        errand: Errand,
        id: Token,
        command: &str,
        view: &View,
    ) -> String {
        match errand {
            Errand::Compact | Errand::Clear => self.submit_renewal(),
            Errand::Title(_) => self.agent.title_due = None,
        }
        let submit = Submit::new(id, Vec::new(), Trace::of(command), view, self.now);
        let mark = submit.mark(0);
        // To some harnesses, a command with a space after it is no command.
        let space_first = self.rules.enter_doubles && command.ends_with(' ');
        self.agent.live.submit = Some(Submit { errand: Some(errand), space_first, ..submit });
        mark
    }

    /// The next step for a command that has been pasted; `None` once it is settled.
    pub(super) fn follow_errand(&mut self, view: &View, enters: u32) -> Option<Step> {
        let (now, working) = (self.now, self.is_working(view));
        let abandoned = self.agent.renewal.as_ref().is_none_or(|r| r.phase != Phase::Submitted);
        let may_press = self.may_press(view);
        let submit = self.agent.live.submit.as_mut()?;
        let renews = !matches!(submit.errand, Some(Errand::Title(_)));
        let shown = submit.is_shown(view);
        submit.seen_in_composer |= shown;
        let waited = now - submit.touched;
        let press = shown && may_press && submit.is_press_due(enters, now, view, self.rules);
        // In a turn, one harness would drop the command and another would run it at any time.
        let withdraw =
            submit.erasures > 0 || enters >= MAX_ENTERS || renews && (working || abandoned);
        let gone = view.composer == Composer::Empty && submit.seen_in_composer;

        let ending = if press && !withdraw {
            return Some(submit.press(enters, now, view));
        } else if press && submit.erasures < MAX_ERASURES {
            return Some(submit.erase(now));
        } else if gone && enters > 0 && submit.is_withdrawn(now) {
            if enters >= MAX_ENTERS { Ending::Refused } else { Ending::Withdrawn }
        } else if gone && enters > 0 && submit.erasures == 0 {
            Ending::Taken
        } else if enters == 0 && (gone || now >= submit.deadline && submit.seen_in_composer) {
            Ending::Withdrawn
        } else if now >= submit.deadline {
            if enters == 0 { Ending::Refused } else { Ending::Lost }
        } else {
            let again = Some((waited / 4).clamp(millis(1), millis(250)));
            return Some(Step::Wait(Wait { hold: Some(Hold::Typing), again }));
        };
        self.end_errand(ending);
        None
    }

    /// A hook has shown that the harness is acting on the renewal's command. One that is only pasted
    /// is a second try, and has yet to be taken out of the composer.
    pub(super) fn errand_ran(&mut self) {
        let entered = self.agent.live.submit.as_ref().filter(|submit| submit.pressed_on.is_some());
        let errand = entered.and_then(|submit| submit.errand.as_ref());
        if matches!(errand, Some(Errand::Compact | Errand::Clear)) {
            self.end_errand(Ending::Taken);
        }
    }

    pub(super) fn end_errand(&mut self, ending: Ending) {
        const REFUSED: &str = "the harness would not take the command";
        const LOST: &str = "the command was not seen to leave the composer";
        let submit = self.agent.live.submit.take_if(|submit| submit.errand.is_some());
        let Some(Submit { errand: Some(errand), trace, .. }) = submit else { return };
        // An Escape puts a running compaction's command back in the composer.
        if ending != Ending::Taken || errand == Errand::Compact {
            self.agent.live.echo = Some(Echo::new(Vec::new(), trace, self.now));
        }
        let submitted = self.agent.renewal.as_ref().is_some_and(|r| r.phase == Phase::Submitted);
        match (errand, ending) {
            (Errand::Title(title), Ending::Withdrawn) => {
                self.agent.title_due.get_or_insert(title);
            }
            (Errand::Title(_), Ending::Taken) => {}
            (Errand::Title(_), Ending::Lost) => self.title_failed(LOST),
            (Errand::Title(_), Ending::Refused) => self.title_failed(REFUSED),
            _ if !submitted => {}
            (_, Ending::Taken) => {}
            (_, Ending::Withdrawn) => self.enter(Phase::Queued, Some("its command was withdrawn")),
            (_, Ending::Refused) => self.end_renewal(Phase::Failed, REFUSED),
            (_, Ending::Lost) => self.end_renewal(Phase::Unverified, LOST),
        }
    }

    /// Gives up an errand that cannot even be typed.
    pub fn refuse_errand(&mut self, errand: &Errand, reason: &str) {
        match errand {
            Errand::Compact | Errand::Clear => self.end_renewal(Phase::Failed, reason),
            Errand::Title(_) => {
                self.agent.title_due = None;
                self.title_failed(reason);
            }
        }
    }

    fn title_failed(&mut self, reason: &str) {
        self.agent.live.title_failure = Some(reason.to_owned());
        self.log(self.event(EventKind::Observation).reason(format!("automatic title: {reason}")));
    }
}
