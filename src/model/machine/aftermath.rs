//! What follows from the way a turn ended: a wake's outcome, a wait for a cap to lift, another try
//! at an overloaded provider, or a word about tasks left in the background.

use std::mem;

use chrono::TimeDelta;

use super::{Machine, Notice};
use crate::model::agenda::Report;
use crate::model::agent::{Activity, Sent};
use crate::model::event::EventKind;
use crate::model::gauge::{Background, Figures, Retries, Reviewed};
use crate::model::id::MessageId;
use crate::model::mail::{Office, Receipt, Sender};
use crate::model::observation::{Failure, Happening, Shortage, Signal};
use crate::model::time::{millis, seconds, spell};

const FIRST_RETRY: TimeDelta = millis(100);
const LONGEST_RETRY: TimeDelta = seconds(30);
const CONTINUATION: &str =
    "Your last turn failed because the provider was short of capacity. Carry on from there.";

impl Machine<'_> {
    /// Follows each hook call that is about this agent's own conversation.
    pub(super) fn gauge_hook(&mut self, signal: &Signal) {
        use Happening::{TurnFailed, TurnFinished, TurnInterrupted, TurnStarted};
        self.follow_session();
        match signal.happening {
            TurnStarted | TurnFinished | TurnFailed | TurnInterrupted => {
                let tasks = signal.background_tasks.filter(|&tasks| tasks > 0);
                self.agent.live.aftermath.background =
                    tasks.map(|tasks| Background { tasks, since: signal.at, told: false });
            }
            Happening::CompactionFinished => self.context_compacted(signal.at),
            _ => {}
        }
        self.review_turn();
    }

    /// Follows each new receipt, for the mail whose fate gang itself acts on.
    pub(super) fn gauge_receipt(&mut self, sent: &Sent, reason: Option<&str>) {
        let Sender::Gang { name: office } = sent.from else { return };
        let (id, receipt) = (sent.id.clone(), sent.receipt);
        match office {
            Office::Capacity if receipt == Receipt::Delivered => {
                self.log(self.event(EventKind::CapacitySubmitted).id(id.as_str()));
                let retries = &mut self.agent.live.aftermath.retries;
                retries.iter_mut().for_each(|retries| retries.in_flight = true);
            }
            // What an agent's end leaves undelivered is sent on to the lead.
            Office::Snooze | Office::UsageBand if self.agent.is_running() => {
                let wakes = &mut self.agent.gauges.wakes;
                wakes.retain(|wake| *wake != id);
                if office == Office::Snooze && receipt == Receipt::Delivered {
                    wakes.push(id.clone());
                }
                let reason = reason.map(str::to_owned);
                self.effects.reports.push(Report::Receipt { id, receipt, reason });
            }
            _ => {}
        }
    }

    /// Draws the consequences of the latest turn once the agent has come to rest, and again if
    /// the transcript then says that the turn failed.
    pub(super) fn review_turn(&mut self) {
        let live = &mut self.agent.live;
        let standing = match (&live.turns.open, &live.turns.failure) {
            (Some(_), _) => Reviewed::Running,
            (None, Some(_)) => Reviewed::Failed,
            (None, None) => Reviewed::Finished,
        };
        let earlier = mem::replace(&mut live.aftermath.reviewed, standing);
        match (earlier, standing) {
            (Reviewed::Running, Reviewed::Finished)
            | (Reviewed::Running | Reviewed::Finished, Reviewed::Failed) => {}
            _ => return,
        }
        let failure = live.turns.failure.clone();
        for id in mem::take(&mut self.agent.gauges.wakes) {
            self.effects.reports.push(Report::WakeRan { id, failure: failure.clone() });
        }
        if failure.is_none() && mem::take(&mut self.agent.gauges.capped) {
            self.effects.reports.push(Report::Uncapped);
        }
        self.report_cap();
        self.retry(failure.filter(|failure| failure.shortage == Some(Shortage::Capacity)));
    }

    fn is_short_of(&self, shortage: Shortage) -> bool {
        let turns = &self.agent.live.turns;
        let failure = turns.failure.as_ref().filter(|_| turns.open.is_none());
        failure.is_some_and(|failure| failure.shortage == Some(shortage))
    }

    /// The refusal and the reading that explains it can come in either order.
    pub(super) fn report_cap(&mut self) {
        let allowance = self.agent.gauges.allowance.as_ref();
        let lifts = allowance.and_then(|allowance| allowance.cap_lifts(self.now));
        if let Some(until) = lifts.filter(|_| self.is_short_of(Shortage::Cap)) {
            self.agent.gauges.capped = true;
            self.effects.reports.push(Report::Capped { until });
        }
    }

    fn retry(&mut self, failure: Option<Failure>) {
        let earlier = self.agent.live.aftermath.retries.take();
        if earlier.is_some() {
            self.effects.postponed.clear();
            self.cancel("another turn has run", |mail| mail.from == Office::Capacity.into());
        }
        let Some(failure) = failure else {
            if earlier.is_some() {
                self.log(self.event(EventKind::CapacityCleared));
            }
            return;
        };
        // After the deadline, somebody's own prompt earns a fresh budget.
        let going = earlier.filter(|retries| retries.in_flight || self.now < retries.deadline);
        let Retries { deadline, attempts, .. } = going.unwrap_or_else(|| {
            let deadline = self.now + self.rules.gauges.capacity_timeout;
            let detected = self.event(EventKind::CapacityDetected).deadline(deadline);
            self.log(detected.reason(failure.message));
            Retries { deadline, attempts: 0, in_flight: false }
        });
        let due = self.now + (FIRST_RETRY * (1 << attempts.min(16))).min(LONGEST_RETRY);
        if due < deadline {
            let to = self.agent.id.clone();
            let cause = format!("{to}-{}-{attempts}", deadline.timestamp_millis());
            let id = MessageId::derived("capacity", cause);
            let notice = Notice::new(id, to, Office::Capacity, CONTINUATION.into());
            self.effects.postponed.push((notice, due));
        }
        self.agent.live.aftermath.retries =
            Some(Retries { deadline, attempts: attempts + 1, in_flight: false });
    }

    /// Why the agent is wedged, if its retries have run out of time.
    pub(super) fn out_of_retries(&self) -> Option<String> {
        let retries = self.agent.live.aftermath.retries.as_ref()?;
        (self.now >= retries.deadline && self.is_short_of(Shortage::Capacity)).then(|| {
            let budget = spell(self.rules.gauges.capacity_timeout);
            format!("the provider had no capacity for {budget}; send it mail to try again")
        })
    }

    pub(super) fn watch_background(&mut self) {
        let (now, idle) = (self.now, self.agent.verdict.activity == Activity::Idle);
        let Some(report) = &mut self.agent.live.aftermath.background else { return };
        if idle && !report.told && now - report.since >= self.rules.gauges.background_notice {
            report.told = true;
            let cause = format!("background-{}", report.since.timestamp_millis());
            let facts = Figures::of(self.agent, now).explain_background(now).unwrap_or_default();
            self.tell_hitcher(&cause, format!("{} is idle. {facts}.", self.agent.name));
        }
    }
}
