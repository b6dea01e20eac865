//! The allowlist. A projection is built only of the types here, and none of them holds a bare
//! string: each field is a number, a time, one of gang's own words, or a checked identifier.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::evidence::id::Id;
use crate::model::agent::Activity;
use crate::model::event::EventKind;
use crate::model::id::{AgentName, CollarName, HitchId};
use crate::model::reading::{
    CacheInclusion, Gap, ReadingKind, ReadingSource, ReadingStatus, Semantics,
};
use crate::model::time::Time;

/// The events across which an agent's state cannot be assumed to have held.
const BOUNDARIES: &[EventKind] = &[
    EventKind::SessionBound,
    EventKind::HitchClaimed,
    EventKind::HitchReady,
    EventKind::HitchFailed,
    EventKind::DropStarted,
    EventKind::DropFinished,
    EventKind::ClearRequested,
    EventKind::ClearCompleted,
    EventKind::ClearUnverified,
    EventKind::RehitchStarted,
    EventKind::RehitchFailed,
    EventKind::CompactionRequested,
    EventKind::CompactionCompleted,
    EventKind::CompactionFailed,
    EventKind::CompactionUnverified,
    EventKind::WatchdogAvailable,
    EventKind::WatchdogUnavailable,
    EventKind::WatchdogFailed,
    EventKind::TickFailed,
    EventKind::InputObservationOutage,
    EventKind::InputObservationRecovered,
];

/// Where a record is in the log, and when it was appended.
#[derive(Clone, Copy, Serialize)]
pub struct Stamp {
    pub offset: u64,
    pub end_offset: u64,
    pub observed_at: Option<Time>,
}

#[derive(Clone, Serialize)]
pub struct Projected {
    #[serde(flatten)]
    pub stamp: Stamp,
    #[serde(rename = "type")]
    kind: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hitch_id: Option<HitchId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binding: Option<Binding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<UsageReading>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub native_boundaries: Vec<NativeBoundary>,
}

#[derive(Clone, Serialize)]
struct Binding {
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_session_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    collar: Option<CollarName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hitched_by: Option<HitchId>,
}

#[derive(Clone, Serialize)]
pub struct UsageReading {
    pub status: ReadingStatus,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Counters>,
}

#[derive(Clone, Serialize)]
pub struct NativeBoundary {
    pub kind: BoundaryKind,
    #[serde(flatten)]
    origin: Origin,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum BoundaryKind {
    Compaction(ReadingKind),
    Gap(Gap),
}

#[derive(Clone, Serialize)]
pub struct Origin {
    #[serde(serialize_with = "or_unknown")]
    pub source: Option<ReadingSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_at: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Counters {
    #[serde(serialize_with = "or_unknown")]
    pub semantics: Option<Semantics>,
    #[serde(serialize_with = "or_unknown")]
    cache_inclusion: Option<CacheInclusion>,
    #[serde(serialize_with = "or_unknown")]
    pub fields: Option<Fields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Fields {
    #[serde(rename = "info.total_token_usage")]
    SessionLog,
    #[serde(rename = "context_window.total_input_tokens,total_output_tokens")]
    StatusLine,
}

impl Projected {
    /// `None` for an event that projections leave out.
    pub fn new(stamp: Stamp, kind: EventKind, record: &Value) -> Option<Self> {
        let readings = record["readings"].as_array().filter(|_| kind == EventKind::Observation);
        let readings = || readings.into_iter().flatten();
        let binding = (kind == EventKind::SessionBound).then_some(&record["binding"]);
        let event = Self {
            stamp,
            kind,
            hitch_id: field(record, "hitch_id"),
            name: field(record, "name"),
            activity: (kind == EventKind::ActivityObserved)
                .then(|| field(record, "activity").unwrap_or(Activity::Unknown)),
            binding: binding.map(|binding| Binding {
                session_id: field(binding, "session_id"),
                previous_session_id: field(binding, "previous_session_id"),
                collar: field(binding, "collar"),
                hitched_by: field(binding, "hitched_by"),
            }),
            usage: readings().filter_map(UsageReading::new).collect(),
            native_boundaries: readings().filter_map(NativeBoundary::new).collect(),
        };
        (event.is_boundary() || event.activity.is_some() || !event.usage.is_empty())
            .then_some(event)
    }

    pub fn is_boundary(&self) -> bool {
        BOUNDARIES.contains(&self.kind) || !self.native_boundaries.is_empty()
    }
}

impl UsageReading {
    fn new(reading: &Value) -> Option<Self> {
        let usage = Some(&reading["usage"]).filter(|usage| usage.is_object());
        (field(reading, "kind") == Some(ReadingKind::TokenUsage)).then(|| Self {
            status: field(reading, "status").unwrap_or(ReadingStatus::Unknown),
            origin: Origin::new(reading),
            usage: usage.map(|usage| Counters {
                semantics: field(usage, "semantics"),
                cache_inclusion: field(usage, "cache_inclusion"),
                fields: field(usage, "fields"),
                input_tokens: field(usage, "input_tokens"),
                output_tokens: field(usage, "output_tokens"),
                cached_input_tokens: field(usage, "cached_input_tokens"),
            }),
        })
    }
}

impl NativeBoundary {
    fn new(reading: &Value) -> Option<Self> {
        let kind = match field(reading, "kind")? {
            kind @ (ReadingKind::CompactionCheckpoint | ReadingKind::CompactionFinished) => {
                BoundaryKind::Compaction(kind)
            }
            ReadingKind::ObservationGap => BoundaryKind::Gap(field(reading, "reason")?),
            _ => return None,
        };
        Some(Self { kind, origin: Origin::new(reading) })
    }
}

impl Origin {
    fn new(reading: &Value) -> Self {
        Self {
            source: field(reading, "source"),
            session_id: field(reading, "session_id"),
            source_offset: field(reading, "source_offset"),
            source_at: field(reading, "at"),
        }
    }

    /// What readings must share to be readings of the same counters.
    pub fn stream(&self) -> Option<(ReadingSource, Id)> {
        self.source.zip(self.session_id.clone())
    }
}

/// A value that is not of its type is treated as absent, so that no text passes in its place.
pub fn field<T: DeserializeOwned>(record: &Value, key: &str) -> Option<T> {
    T::deserialize(&record[key]).ok()
}

fn or_unknown<S: Serializer>(word: &Option<impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
    match word {
        Some(word) => word.serialize(to),
        None => to.serialize_str("unknown"),
    }
}
