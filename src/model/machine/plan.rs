//! Deciding what to do next for an agent, and saying why its mail waits.

use chrono::TimeDelta;

use super::{Machine, PAINT_GRACE, Ready};
use crate::model::agent::{Agent, Errand, Outage, Screen, Status};
use crate::model::event::EventKind;
use crate::model::mail::{Header, Receipt};
use crate::model::observation::{Composer, Happening, Sight, View, Work};
use crate::model::renewal::Renewal;
use crate::model::time::{Time, millis, seconds, spell};
use crate::model::words;

/// Scheduled mail this near is waited for. The watchdog comes round before any that is further.
const LOOKAHEAD: TimeDelta = seconds(10);
/// How long mail may wait on a person before the hitcher hears of it.
const OUTAGE_NOTICE: TimeDelta = seconds(120);
const HOOK_EXPECTED: TimeDelta = millis(100);
const MAX_BATCH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Paste the first of these messages, and as many more as fit in one prompt.
    Type(Vec<Header>),
    /// Paste one of the harness's own commands.
    Command(Errand),
    /// Press the keys that stop a turn.
    Interrupt,
    /// End the harness, and start it again in the same pane.
    Restart,
    Enter {
        mark: String,
    },
    /// Type a space, which counts as the first Enter of a submit.
    Space {
        mark: String,
    },
    Erase {
        lines: usize,
    },
    /// Change the pane's gate, so that no write planned so far can still happen.
    Fence,
    Wait(Wait),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    pub hold: Option<Hold>,
    /// When to look again, unless a hook comes first. `None` leaves it to the watchdog.
    pub again: Option<TimeDelta>,
}

words! {
    /// Why nothing can be typed now.
    pub enum Hold {
        Typing = "earlier input is being confirmed",
        Booting = "the harness is starting",
        Stopped = "the agent is not running",
        StartupUnverified = "its startup message is unverified",
        Dialog = "a dialog is waiting for a person",
        Draft = "a person has a draft in the composer",
        Compacting = "the harness is compacting",
        Renewing = "a compaction, clear or rehitch comes first",
        ClearUnverified = "its clear is unverified",
        Interrupting = "its turn is being interrupted",
        Busy = "a turn is running",
        Unreadable = "the pane shows no composer",
        Unresponsive = "the harness has not reacted to its last input",
        Unreachable = "tmux cannot be asked about the pane",
        Foreground = "another program has the pane",
        InputOff = "input to the pane is switched off in tmux",
    }
}

impl Hold {
    pub fn needs_a_person(self) -> bool {
        use Hold::{ClearUnverified, Dialog, Draft, Foreground, InputOff, StartupUnverified};
        matches!(self, Dialog | Draft | Foreground | InputOff | StartupUnverified | ClearUnverified)
            || matches!(self, Self::Unreadable | Self::Unresponsive)
    }
}

impl Agent {
    /// Whether a command should look again before it leaves on account of this hold. A pane can be
    /// half drawn, and a harness looks busy for an instant while it takes a title.
    pub fn may_soon_shed(&self, hold: Hold) -> bool {
        let flicker = self.verdict.basis.screen == Screen::Busy && self.live.turns.open.is_none();
        hold.needs_a_person() || flicker && matches!(hold, Hold::Busy | Hold::Renewing)
    }

    /// Whether a sender should sit out a repaint before it reports this hold. Just after a hook,
    /// the last prompt can show where the composer belongs.
    pub fn may_be_misread(&self, hold: Hold, now: Time) -> bool {
        let fresh = self.live.last_hook.is_some_and(|(_, at)| (now - at).abs() < PAINT_GRACE);
        matches!(hold, Hold::Unreadable | Hold::Busy) || hold == Hold::Draft && fresh
    }

    /// Whether something is under way that must be followed more closely than the watchdog does.
    fn is_unsettled(&self) -> bool {
        let live = &self.live;
        self.status == Status::Booting
            || live.submit.is_some()
            || live.asking.is_some()
            || live.doubts_dialog()
            || live.spell.as_ref().is_some_and(|spell| spell.told.is_none())
            || live.interrupt.is_some()
            || self.renewal.as_ref().is_some_and(Renewal::is_under_way)
            || live.echo.as_ref().is_some_and(|echo| echo.returned.is_some())
            || live.turns.open.as_ref().is_some_and(|turn| turn.id.is_none())
                && !live.turns.parked.is_empty()
    }
}

impl Machine<'_> {
    /// Whether [`Self::plan`] could ask for anything, so that a look at the pane is worth taking.
    pub fn has_work(&self) -> bool {
        let agent = &*self.agent;
        agent.is_running()
            && (agent.is_unsettled()
                || agent.title_is_due()
                || self.is_repainting()
                || agent.live.echo.is_some() && agent.verdict.basis.screen == Screen::Unsubmitted
                || self.inbox.iter().any(|mail| mail.is_due(self.now + LOOKAHEAD)))
    }

    /// The look that follows a hook can catch the pane half drawn, as when it has just been resized.
    fn is_repainting(&self) -> bool {
        let recent = |(_, at)| self.since(at) < PAINT_GRACE;
        self.agent.verdict.basis.screen == Screen::Unreadable
            && self.agent.live.last_hook.is_some_and(recent)
    }

    /// Just after a submit, a look would only take the processor from the harness.
    pub fn awaits_hook(&self) -> Option<Wait> {
        let submit = self.agent.live.submit.as_ref()?;
        let left = HOOK_EXPECTED - self.since(submit.touched);
        let hook_decides =
            !self.rules.read_back && !self.rules.shows_queue && submit.errand.is_none();
        (hook_decides && left > TimeDelta::zero() && left <= HOOK_EXPECTED)
            .then_some(Wait { hold: Some(Hold::Typing), again: Some(left) })
    }

    pub fn plan(&mut self, view: &View) -> Step {
        if !self.agent.is_running() {
            return Step::Wait(Wait { hold: Some(Hold::Stopped), again: None });
        }
        let now = self.now;
        let unfinished =
            [Self::follow_submit, Self::follow_interrupt, Self::follow_echo, Self::follow_renewal];
        if let Some(step) = unfinished.into_iter().find_map(|follow| follow(self, view)) {
            return step;
        }
        let batch = self.next_batch();
        if batch.is_empty() {
            self.end_outage();
            if let Some(step) = self.follow_title(view) {
                return step;
            }
            let due = self.inbox.iter().filter_map(|mail| mail.not_before).min();
            let due_in = due.map(|due| due - now).filter(|&delay| delay <= LOOKAHEAD);
            let unsettled = self.agent.is_unsettled() || self.is_repainting();
            let poll = unsettled.then(|| self.poll_interval());
            return Step::Wait(Wait { hold: None, again: due_in.into_iter().chain(poll).min() });
        }
        match self.hold(view) {
            Some(hold) => self.held(hold),
            None => {
                self.end_outage();
                Step::Type(batch)
            }
        }
    }

    /// Mail that opens a context goes alone.
    fn next_batch(&self) -> Vec<Header> {
        let note = self.agent.renewing().map(|renewal| &renewal.note);
        let withheld = note.filter(|&note| *note != self.agent.boot.opener);
        let is_due = |mail: &&Header| mail.is_due(self.now) && Some(&mail.id) != withheld;
        let mut due = self.inbox.iter().filter(is_due).peekable();
        let alone = due.peek().is_some_and(|mail| mail.purpose.is_some());
        due.take(if alone { 1 } else { MAX_BATCH }).cloned().collect()
    }

    pub fn hold_at(&self, sight: &Sight) -> Option<Hold> {
        match sight {
            Sight::Live(view) => self.hold(view),
            Sight::Lost(_) => Some(Hold::Stopped),
            Sight::Unreachable(_) => Some(Hold::Unreachable),
        }
    }

    /// What stands between due mail and the composer.
    pub fn hold(&self, view: &View) -> Option<Hold> {
        let agent = &*self.agent;
        let command = agent.pane.as_ref().and_then(|pane| pane.command.as_ref());
        let renewal = agent.renewing().filter(|_| agent.status == Status::Active);
        let overdue = command.is_none() && agent.boot.deadline.is_none_or(|end| end <= self.now);
        Some(match &view.composer {
            _ if !agent.is_running() => Hold::Stopped,
            Composer::Dialog(_) => self.dialog_hold(),
            Composer::Draft(_) | Composer::Folded(..) if overdue => Hold::Draft,
            _ if agent.status == Status::Booting && command.is_none() => Hold::Booting,
            _ if agent.boot.opened == Receipt::Unverified => Hold::StartupUnverified,
            _ if agent.live.submit.is_some() => Hold::Typing,
            _ if agent.live.asking.is_some() => Hold::Dialog,
            _ if command != Some(&view.input.command) => Hold::Foreground,
            _ if view.input.disabled => Hold::InputOff,
            _ if agent.live.unresponsive.as_ref() == Some(&view.fingerprint) => Hold::Unresponsive,
            _ if agent.live.interrupt.is_some() => Hold::Interrupting,
            _ if renewal.is_some_and(Renewal::is_doubtful_clear) => Hold::ClearUnverified,
            _ if self.is_compacting(view) => Hold::Compacting,
            Composer::Missing => Hold::Unreadable,
            Composer::Draft(_) | Composer::Folded(..) => Hold::Draft,
            // A sender stays for the repaint, so that mail to an idle agent is not left queued.
            _ if !self.rules.mid_turn_input && self.lags(view) => Hold::Typing,
            _ if !self.rules.mid_turn_input && self.is_working(view) => Hold::Busy,
            _ if renewal.is_some() => Hold::Renewing,
            _ if self.may_be_stopping(view) => Hold::Typing,
            Composer::Empty => return None,
        })
    }

    pub(super) fn dialog_hold(&self) -> Hold {
        if self.agent.live.doubts_dialog() { Hold::Unreadable } else { Hold::Dialog }
    }

    /// Input that meets an interrupt is both run and handed back. Refusing a dialog interrupts too.
    pub(super) fn may_be_stopping(&self, view: &View) -> bool {
        let live = &self.agent.live;
        let answered = live.answered.is_some_and(|at| self.since(at) < PAINT_GRACE / 2);
        let interrupted = matches!(live.last_hook, Some((Happening::TurnInterrupted, _)));
        self.rules.shows_queue
            && (answered && self.is_working(view) || interrupted && self.lags(view))
    }

    pub(super) fn is_ready(&self, view: &View) -> bool {
        view.composer == Composer::Empty
            && match self.rules.ready {
                Ready::Composer => true,
                Ready::SessionHook => self.agent.boot.announced,
                Ready::PaneTitle => view.titled,
            }
    }

    pub(super) fn is_working(&self, view: &View) -> bool {
        view.work != Work::Idle || self.agent.live.turns.open.is_some()
    }

    /// Either the screen or the hook can be the first to tell.
    pub(super) fn is_compacting(&self, view: &View) -> bool {
        view.work == Work::Compacting || self.agent.live.compacting.is_some()
    }

    pub(super) fn held(&mut self, hold: Hold) -> Step {
        if hold.needs_a_person() && self.agent.status == Status::Active {
            self.note_outage(hold);
        }
        let again = match hold {
            // Until the hook that it waits for has come, looking would only slow the boot.
            Hold::Booting
                if self.rules.ready == Ready::SessionHook && !self.agent.boot.announced =>
            {
                millis(250)
            }
            Hold::Booting if self.agent.live.last_hook.is_none() => {
                let due = self.agent.boot.deadline;
                let taken = due.map_or_default(|due| self.boot_deadline() - due);
                (taken / 50).clamp(millis(20), millis(250))
            }
            _ => self.poll_interval(),
        };
        Step::Wait(Wait { hold: Some(hold), again: Some(again) })
    }

    /// A screen most often changes just after a hook, so polling starts fast and then backs off.
    fn poll_interval(&self) -> TimeDelta {
        let live = &self.agent.live;
        let interrupted = live.interrupt.as_ref().map(|interrupt| interrupt.since);
        let stirred = live.last_hook.map(|(_, at)| at).max(interrupted).max(live.answered);
        let quiet = stirred.map_or(TimeDelta::MAX, |at| self.since(at));
        (quiet / 4).clamp(millis(4), millis(400))
    }

    fn note_outage(&mut self, hold: Hold) {
        let Some(outage) = &mut self.agent.live.outage else {
            self.agent.live.outage =
                Some(Outage { since: self.now, escalated: false, hold: Some(hold) });
            return self.log(self.event(EventKind::InputPending).reason(hold.as_str()));
        };
        let since = outage.since;
        outage.hold = Some(hold);
        if !outage.escalated && self.now - since >= OUTAGE_NOTICE {
            outage.escalated = true;
            self.log(self.event(EventKind::InputObservationOutage).reason(hold.as_str()));
            let (name, waited) = (&self.agent.name, spell(self.since(since)));
            let text = format!(
                "Mail for {name} has waited {waited}: {hold}. It stays queued; \
                 `gang capture {name}` shows the pane."
            );
            self.tell_hitcher(&format!("held-{}", since.timestamp()), text);
        }
    }

    fn end_outage(&mut self) {
        if let Some(Outage { since, escalated: true, .. }) = self.agent.live.outage.take() {
            self.log(self.event(EventKind::InputObservationRecovered));
            let text = format!("{} is taking mail again.", self.agent.name);
            self.tell_hitcher(&format!("released-{}", since.timestamp()), text);
        }
    }
}
