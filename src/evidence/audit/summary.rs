//! The last observations of each hitch in the log's tail. Nothing is summed, and no state is taken
//! to have lasted: the log records changes, so silence shows nothing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::event::{Projected, Stamp, UsageReading};
use super::page::{Metadata, Page, project};
use crate::model::agent::Activity;
use crate::model::id::{AgentName, HitchId};
use crate::model::time::Time;
use crate::store::Window;

const UNKNOWN: &str = "unknown";
const LIMITATIONS: [&str; 6] = [
    "last_records_in_append_order_not_current_roster",
    "audit_silence_is_not_freshness",
    "window_usage_and_state_durations_unknown",
    "session_and_source_groups_not_additive",
    "state_intervals_are_discrete_observation_pairs_not_state_durations",
    "before_first_and_after_last_observations_unknown",
];

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    page: Page,
    omitted_head: bool,
    subjects: Vec<Subject>,
    boundaries: Vec<Projected>,
}

/// Here and below, a field of type `()` is always null: it names what cannot be known.
#[derive(Serialize)]
struct Subject {
    hitch_id: HitchId,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<AgentName>,
    last_activity_observation: Option<Projected>,
    last_usage_observations: Vec<UsageObservation>,
    window_usage: (),
    state_duration_seconds: (),
    projected_observation_window: Extent,
    state_intervals: Vec<Interval>,
}

#[derive(Serialize)]
struct UsageObservation {
    #[serde(flatten)]
    stamp: Stamp,
    reading: UsageReading,
}

#[derive(Serialize)]
struct Extent {
    first_projected_observed_at: Option<Time>,
    last_projected_observed_at: Option<Time>,
    first_offset: u64,
    last_offset: u64,
    projected_records: usize,
    observation_times_ordered: bool,
    coverage: &'static str,
    freshness: &'static str,
    before_first: &'static str,
    after_last: &'static str,
}

#[derive(Serialize)]
struct Interval {
    from: Endpoint,
    to: Endpoint,
    observation_spacing_seconds: Option<f64>,
    state_duration_seconds: (),
    intervening_projected_boundaries: usize,
    intervening_gap_records: usize,
    coverage: &'static str,
    reason: Reason,
}

#[derive(Clone, Copy, Serialize)]
struct Endpoint {
    #[serde(flatten)]
    stamp: Stamp,
    activity: Activity,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    ObservationOrderUnverified,
    EndpointAfterReadTime,
    InterveningGapOrBoundary,
    DiscreteObservationsOnly,
}

/// What breaks every subject's intervals, as ascending offsets.
struct Surroundings {
    team_boundaries: Vec<u64>,
    gaps: Vec<u64>,
    read_at: Time,
}

pub fn summary(window: &Window, now: Time) -> Summary {
    let Metadata { mut page, mut events, .. } = project(window, now, |_| true);
    page.schema = "gangline.observability-summary.v1";
    page.limitations.extend(LIMITATIONS);
    let mut by_hitch = BTreeMap::<_, Vec<_>>::new();
    for event in &events {
        by_hitch.entry(event.hitch_id.as_ref()).or_default().push(event);
    }
    let around = Surroundings {
        team_boundaries: boundary_offsets(&by_hitch.remove(&None).unwrap_or_default()),
        gaps: page.gaps.iter().map(|gap| gap.offset).collect(),
        read_at: now,
    };
    let subjects = by_hitch.values().filter_map(|events| subject(events, &around)).collect();
    events.retain(Projected::is_boundary);
    Summary { page, omitted_head: window.offset > 0, subjects, boundaries: events }
}

fn subject(events: &[&Projected], around: &Surroundings) -> Option<Subject> {
    let (first, last) = (events.first()?, events.last()?);
    let times = events.iter().map(|event| event.stamp.observed_at);
    // An absent time sorts first, so one in the middle shows as disorder.
    let ordered = first.stamp.observed_at.is_some() && times.is_sorted();
    let active = events.iter().rev().find(|event| event.activity.is_some());
    Some(Subject {
        hitch_id: first.hitch_id.clone()?,
        name: events.iter().rev().find_map(|event| event.name.clone()),
        last_activity_observation: active.copied().cloned(),
        last_usage_observations: last_usage(events),
        window_usage: (),
        state_duration_seconds: (),
        projected_observation_window: Extent {
            first_projected_observed_at: first.stamp.observed_at,
            last_projected_observed_at: last.stamp.observed_at,
            first_offset: first.stamp.offset,
            last_offset: last.stamp.offset,
            projected_records: events.len(),
            observation_times_ordered: ordered,
            coverage: "partial",
            freshness: UNKNOWN,
            before_first: UNKNOWN,
            after_last: UNKNOWN,
        },
        state_intervals: intervals(events, ordered, around),
    })
}

/// The last reading of each source and session, then each one that names no such pair.
fn last_usage(events: &[&Projected]) -> Vec<UsageObservation> {
    let (mut last, mut unidentified) = (BTreeMap::new(), Vec::new());
    for event in events {
        for reading in &event.usage {
            let observation = UsageObservation { stamp: event.stamp, reading: reading.clone() };
            match reading.origin.stream() {
                Some((source, session)) => {
                    drop(last.insert((source.as_str(), session), observation))
                }
                None => unidentified.push(observation),
            }
        }
    }
    last.into_values().chain(unidentified).collect()
}

fn intervals(events: &[&Projected], ordered: bool, around: &Surroundings) -> Vec<Interval> {
    let own = boundary_offsets(events);
    let endpoints = || {
        let events = events.iter();
        events.filter_map(|event| Some(Endpoint { stamp: event.stamp, activity: event.activity? }))
    };
    let interval = |(from, to): (Endpoint, Endpoint)| {
        let between = |offsets: &[u64]| {
            let through = |end: Endpoint| offsets.partition_point(|at| *at <= end.stamp.offset);
            through(to) - through(from)
        };
        let boundaries = between(&own) + between(&around.team_boundaries);
        let gaps = between(&around.gaps);
        let times = from.stamp.observed_at.zip(to.stamp.observed_at);
        let (reason, spacing) = match times.filter(|(start, end)| ordered && start < end) {
            None => (Reason::ObservationOrderUnverified, None),
            Some((_, end)) if end > around.read_at => (Reason::EndpointAfterReadTime, None),
            Some(_) if boundaries + gaps > 0 => (Reason::InterveningGapOrBoundary, None),
            Some((start, end)) => (Reason::DiscreteObservationsOnly, Some(end - start)),
        };
        Interval {
            from,
            to,
            observation_spacing_seconds: spacing.map(|spacing| spacing.as_seconds_f64()),
            state_duration_seconds: (),
            intervening_projected_boundaries: boundaries,
            intervening_gap_records: gaps,
            coverage: UNKNOWN,
            reason,
        }
    };
    endpoints().zip(endpoints().skip(1)).map(interval).collect()
}

fn boundary_offsets(events: &[&Projected]) -> Vec<u64> {
    events.iter().filter(|event| event.is_boundary()).map(|event| event.stamp.offset).collect()
}
