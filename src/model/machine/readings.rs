//! Folding in a harness's readings, and telling an agent when its context crosses a band.

use super::{Machine, Notice};
use crate::model::agenda::Report;
use crate::model::event::EventKind;
use crate::model::gauge::{Crossing, Sample};
use crate::model::id::MessageId;
use crate::model::mail::Office;
use crate::model::observation::Measured;
use crate::model::pace::Allowance;
use crate::model::reading::{Gap, Reading, ReadingKind};
use crate::model::time::Time;

impl Machine<'_> {
    /// Takes one record of the session log, and logs what is new in it.
    pub(super) fn measure(&mut self, measured: Measured) {
        self.follow_session();
        let mut readings = match measured {
            Measured::Model(model) => return self.agent.gauges.model = Some(model),
            Measured::Readings(readings) => readings,
        };
        for context in readings.iter_mut().filter(|r| r.kind == ReadingKind::Context) {
            context.model.clone_from(&self.agent.gauges.model);
        }
        readings.retain(|reading| self.absorb(reading, reading.at.unwrap_or(self.now)));
        for context in readings.iter_mut().filter(|r| r.kind == ReadingKind::Context) {
            (context.session_id, context.source_offset) = (None, None);
        }
        if !readings.is_empty() {
            self.log(self.event(EventKind::Observation).readings(readings));
        }
    }

    /// Takes the latest status line, which has logged itself. One that is ahead of its session's
    /// first hook is left for later.
    pub fn sample(&mut self, Sample { at, readings }: &Sample) {
        let due = self.agent.is_running() && self.agent.gauges.sampled != Some(*at);
        if due && readings.iter().all(|reading| self.is_current(reading)) {
            self.follow_session();
            self.agent.gauges.sampled = Some(*at);
            for reading in readings {
                self.absorb(reading, *at);
            }
        }
    }

    fn is_current(&self, reading: &Reading) -> bool {
        let current = self.agent.session.as_ref().map(|session| &session.id);
        reading.session_id.is_none() || reading.session_id.as_ref() == current
    }

    /// A new conversation starts with no context reading, and outside every band.
    pub(super) fn follow_session(&mut self) {
        let current = self.agent.session.as_ref().map(|session| &session.id);
        let gauges = &mut self.agent.gauges;
        if gauges.session.as_ref() != current {
            gauges.session = current.cloned();
            (gauges.context, gauges.compacted, gauges.usage) = (None, None, None);
            self.leave_band(None);
        }
    }

    /// The crossing stands until a lower reading comes. Otherwise a context that compaction cannot
    /// bring under a band would be ordered to compact for ever.
    pub(super) fn context_compacted(&mut self, at: Time) {
        (self.agent.gauges.context, self.agent.gauges.compacted) = (None, Some(at));
    }

    /// Returns whether the reading says anything new.
    fn absorb(&mut self, reading: &Reading, at: Time) -> bool {
        if !self.is_current(reading) {
            return true;
        }
        let gauges = &mut self.agent.gauges;
        match reading.kind {
            ReadingKind::Context => self.absorb_context(reading, at),
            ReadingKind::TokenUsage => {
                let previous = std::mem::replace(&mut gauges.usage, reading.usage.clone());
                previous.is_none() || previous != reading.usage
            }
            ReadingKind::ProviderLimits => self.absorb_limits(reading, at),
            ReadingKind::ObservationGap => {
                if reading.reason.as_deref() == Some(Gap::ContextMismatch.as_str()) {
                    let reason = "the session log was rewritten";
                    gauges.context =
                        Some(Reading::unknown(ReadingKind::Context, reading.source, reason));
                }
                true
            }
            ReadingKind::CompactionCheckpoint | ReadingKind::CompactionFinished => true,
        }
    }

    fn absorb_context(&mut self, reading: &Reading, at: Time) -> bool {
        let gauges = &mut self.agent.gauges;
        let figures = |reading: &Reading| (reading.used, reading.limit, reading.model.clone());
        let changed = gauges.context.as_ref().map(figures) != Some(figures(reading));
        let outdated = gauges.compacted.is_some_and(|compacted| at < compacted);
        gauges.model = reading.model.clone().or(gauges.model.take());
        if !outdated {
            gauges.context = Some(reading.clone());
        }
        if reading.percent.is_some() {
            self.cross_bands(reading, outdated);
        }
        changed
    }

    /// An outdated reading can show that the context fell, but is no reason for a notice.
    fn cross_bands(&mut self, reading: &Reading, outdated: bool) {
        let told = self.agent.gauges.crossing.as_ref().filter(|told| told.model == reading.model);
        let told = told.map_or(0, |told| told.level);
        let Some(reached) = self.rules.gauges.context_bands.reached(reading, self.agent) else {
            return self.leave_band(None);
        };
        let (level, model) = (reached.level, reading.model.clone());
        if level == told || level > told && outdated {
            return;
        }
        self.leave_band(Some(Crossing { level, band: reached.name.clone(), model }));
        if level > told {
            self.agent.gauges.crossings += 1;
            let (to, count) = (self.agent.id.clone(), self.agent.gauges.crossings);
            let id = MessageId::derived("band", format_args!("{to}-{count}"));
            let crossed = self.event(EventKind::ContextBandCrossed).id(id.as_str());
            self.log(crossed.status(reached.name));
            self.effects.notices.push(Notice::new(id, to, Office::ContextBand, reached.text));
        }
    }

    fn leave_band(&mut self, next: Option<Crossing>) {
        if std::mem::replace(&mut self.agent.gauges.crossing, next).is_some() {
            self.withdraw_band_notices();
        }
    }

    pub(super) fn withdraw_band_notices(&mut self) {
        self.effects.notices.retain(|notice| notice.from != Office::ContextBand);
        self.cancel("the context that it warned of is gone", |mail| {
            mail.from == Office::ContextBand.into()
        });
    }

    fn absorb_limits(&mut self, reading: &Reading, at: Time) -> bool {
        let allowance = Allowance { at, limits: reading.limits.clone() };
        let bands = &self.rules.gauges.usage_bands;
        let passed = bands.passed(&allowance, &self.agent.profile.collar, self.now);
        self.effects.reports.extend(passed.into_iter().map(Report::Ahead));
        let previous = self.agent.gauges.allowance.replace(allowance);
        self.report_cap();
        previous.is_none_or(|previous| previous.limits != reading.limits)
    }
}
