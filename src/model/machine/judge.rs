//! Judging what an agent is doing, from its screen where there is one and from its hooks.

use super::{INPUT_BUDGET, Machine, PAINT_GRACE};
use crate::model::agent::{Activity, Basis, Rule, Screen, Sighting, Stillness, Verdict};
use crate::model::event::EventKind;
use crate::model::observation::{Composer, Happening, Sight, View, Work};
use crate::model::renewal::{Method, Renewal};
use crate::model::time::spell;

impl Machine<'_> {
    pub fn see(&mut self, sight: &Sight) {
        if !self.agent.is_running() {
            return;
        }
        self.absorb_clock_jump();
        match sight {
            Sight::Lost(reason) => self.fail(reason.clone()),
            Sight::Unreachable(reason) => {
                let basis = self.basis(Screen::Unread, Rule::ProbeFailure);
                let reason = Some(reason.clone());
                self.conclude(Verdict { activity: Activity::Unknown, reason, basis }, None);
            }
            Sight::Live(view) => {
                self.agent.live.unresponsive.take_if(|screen| *screen != view.fingerprint);
                self.track_stillness(view);
                self.expire_announcements(view);
                self.close_silent_turn(view);
                self.expire_accepted(view);
                self.watch_boot(view);
                self.judge(Some(view));
                self.watch_background();
            }
        }
    }

    /// Only a working agent's screen is remembered, so that an idle one costs no writes.
    fn track_stillness(&mut self, view: &View) {
        let fresh = Stillness { fingerprint: view.fingerprint.clone(), since: self.now };
        let known = self.agent.live.stillness.take();
        // While polling fast, leave the record be: a second's lag means nothing to its readers.
        let kept = known.filter(|known| {
            known.fingerprint == fresh.fingerprint || self.since(known.since) < PAINT_GRACE
        });
        self.agent.live.stillness = self.is_working(view).then(|| kept.unwrap_or(fresh));
    }

    /// A hook announces a dialog or a compaction, but none says that it was dismissed.
    fn expire_announcements(&mut self, view: &View) {
        let patience = PAINT_GRACE * if self.rules.permission_blocks { 5 } else { 1 };
        let shown = matches!(view.composer, Composer::Dialog(_));
        let live = &mut self.agent.live;
        let earlier = live.dialog.take();
        if shown {
            let Sighting { since, sure } =
                earlier.unwrap_or(Sighting { since: view.taken, sure: false });
            let sure = sure || live.asking.is_some() || view.taken - since >= PAINT_GRACE / 2;
            live.dialog = Some(Sighting { since, sure });
        } else if earlier.is_some() {
            live.answered = Some(view.taken);
        }
        live.asking.take_if(|since| shown && *since < view.taken || view.taken - *since > patience);
        live.compacting
            .take_if(|since| view.work == Work::Idle && view.taken - *since > PAINT_GRACE * 2);
    }

    /// Sets the activity. With no view, it rests on the hooks alone.
    pub fn judge(&mut self, view: Option<&View>) {
        if self.agent.is_running() {
            self.review_turn();
            let (activity, rule, reason) = self.weigh(view);
            let basis = self.basis(view.map_or(Screen::Unread, screen), rule);
            self.conclude(Verdict { activity, reason, basis }, view);
            self.review_trouble();
        }
    }

    fn basis(&self, screen: Screen, rule: Rule) -> Basis {
        let compaction = self.agent.renewal.as_ref().filter(|it| it.method == Method::Compact);
        Basis { screen, rule, compaction: compaction.map(|compaction| compaction.phase) }
    }

    fn weigh(&self, view: Option<&View>) -> (Activity, Rule, Option<String>) {
        let (name, live) = (&self.agent.name, &self.agent.live);
        let composer = view.map(|view| &view.composer);
        let (work, source) = match view {
            Some(view) if !self.lags(view) => (view.work, Rule::Screen),
            _ => (Work::Idle, Rule::NativeHook),
        };
        let still_for = live.stillness.as_ref().map(|still| self.since(still.since));

        if let Some(Composer::Dialog(hash)) = composer {
            let reason = format!("dialog {hash} needs a person; answer it in `gang attach {name}`");
            (Activity::Blocked, Rule::Screen, Some(reason))
        } else if live.asking.is_some() && self.rules.permission_blocks {
            let reason = format!("the harness asks for permission; see `gang attach {name}`");
            (Activity::Blocked, Rule::PermissionRequest, Some(reason))
        } else if let Some(interrupt) = &live.interrupt {
            let overdue = interrupt.presses > 0 && self.since(interrupt.since) > INPUT_BUDGET;
            let reason = overdue.then(|| "an interrupt has not stopped its turn".to_owned());
            let activity = if overdue { Activity::Wedged } else { Activity::Interrupting };
            (activity, Rule::InterruptPending, reason)
        } else if work != Work::Idle && still_for >= Some(self.rules.wedge_after) {
            let limit = spell(self.rules.wedge_after);
            let reason = format!("its busy screen has not changed for {limit}");
            (Activity::Wedged, Rule::Wedge, Some(reason))
        } else if work == Work::Compacting || live.compacting.is_some() {
            (Activity::Compacting, source, None)
        } else if work == Work::Busy {
            (Activity::Busy, source, None)
        } else if live.turns.open.is_some() {
            (Activity::Busy, if view.is_some() { Rule::OpenTurn } else { source }, None)
        } else if self.agent.renewing().is_some_and(Renewal::is_doubtful_clear) {
            let reason = format!(
                "its clear is unverified; `gang hitch {name} --recover` submits the note, \
                 and `gang compact {name} --interrupt` releases its mail without it"
            );
            (Activity::Unknown, Rule::CompactionRecord, Some(reason))
        } else if let Some(failure) = &live.turns.failure {
            let spent = self.out_of_retries();
            let (activity, verb) = match failure.refusal {
                true => (Activity::Blocked, "refused"),
                false if spent.is_some() => (Activity::Wedged, "failed"),
                false => (Activity::Unknown, "failed"),
            };
            let class = failure.class.as_ref().map_or_default(|class| format!("{class}: "));
            let spent = spent.map_or_default(|spent| format!("; {spent}"));
            let reason = format!("native turn {verb}: {class}{}{spent}", failure.message);
            (activity, Rule::TurnFailure, Some(reason))
        } else if composer == Some(&Composer::Missing) {
            (Activity::Unknown, Rule::Screen, Some("the pane shows no composer".into()))
        } else if live.in_doubt {
            (Activity::Unknown, source, Some("its last input is unverified".into()))
        } else {
            (Activity::Idle, source, None)
        }
    }

    /// Whether the screen may still be showing work that a hook has just declared over.
    pub(super) fn lags(&self, view: &View) -> bool {
        use Happening::{CompactionFinished, TurnFailed, TurnFinished, TurnInterrupted};
        self.agent.live.last_hook.is_some_and(|(happening, at)| {
            matches!(happening, TurnFinished | TurnFailed | TurnInterrupted | CompactionFinished)
                && view.work != Work::Idle
                && view.taken - at < PAINT_GRACE
        })
    }

    fn conclude(&mut self, verdict: Verdict, view: Option<&View>) {
        let previous = &self.agent.verdict;
        if (previous.activity, &previous.reason) != (verdict.activity, &verdict.reason) {
            let observed = self.event(EventKind::ActivityObserved);
            let mut event = observed.activity(verdict.activity).basis(verdict.basis);
            event.reason.clone_from(&verdict.reason);
            let by_hook = matches!(verdict.basis.rule, Rule::NativeHook | Rule::PermissionRequest);
            event.fingerprint = view.filter(|_| !by_hook).map(|view| view.fingerprint.clone());
            self.log(event);
        }
        self.agent.verdict = verdict;
    }
}

fn screen(view: &View) -> Screen {
    match (&view.composer, view.work) {
        (Composer::Dialog(_), _) => Screen::Blocked,
        (_, Work::Compacting) => Screen::Compacting,
        (_, Work::Busy) => Screen::Busy,
        (Composer::Missing, _) => Screen::Unreadable,
        (Composer::Draft(_) | Composer::Folded(..), _) => Screen::Unsubmitted,
        (Composer::Empty, _) => Screen::Idle,
    }
}
