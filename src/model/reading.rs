//! Measurements that a harness reports, as the log keeps them. What was not reported stays absent.

use serde::{Deserialize, Serialize};

use super::time::Time;
use super::words;

words! {
    pub enum ReadingKind {
        /// How full the context window is.
        Context = "context",
        TokenUsage = "token-usage",
        /// How much of the account's allowance is spent.
        ProviderLimits = "provider-limits",
        CompactionCheckpoint = "compaction-checkpoint",
        CompactionFinished = "compaction-finished",
        /// Its `reason` is a [`Gap`].
        ObservationGap = "observation-gap",
    }
}

words! {
    pub enum ReadingSource {
        SessionLog = "session-log",
        StatusLine = "status-line",
    }
}

words! {
    pub enum ReadingStatus {
        Observed = "observed",
        /// Some counters are missing.
        Partial = "partial",
        Unknown = "unknown",
    }
}

words! {
    /// Why a session log's readings may not be continuous.
    pub enum Gap {
        WindowSkipped = "source-window-skipped",
        ContextMismatch = "source-context-mismatch",
    }
}

words! {
    /// What a [`Usage`]'s counters add up.
    pub enum Semantics {
        SessionCumulative = "session-cumulative",
        LastRequest = "last-request",
    }
}

words! {
    /// Whether input tokens already include the cached ones.
    pub enum CacheInclusion {
        Unverified = "unverified",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub kind: ReadingKind,
    pub source: ReadingSource,
    pub status: ReadingStatus,
    /// The source's own timestamp.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Where its record ends in the session log; for a skipped window, where reading resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// From 0 to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// One window of a provider's allowance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub label: String,
    pub used_percent: f64,
    /// In Unix seconds.
    pub reset_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_minutes: Option<u32>,
}

/// A snapshot of raw counters. Neither two snapshots nor two counters may be added together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub semantics: Semantics,
    pub cache_inclusion: CacheInclusion,
    /// Where in the source the counters were.
    pub fields: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
}

impl Reading {
    /// An observed reading with no figures yet.
    pub fn new(kind: ReadingKind, source: ReadingSource) -> Self {
        Self {
            kind,
            source,
            status: ReadingStatus::Observed,
            at: None,
            reason: None,
            model: None,
            session_id: None,
            source_offset: None,
            used: None,
            limit: None,
            percent: None,
            limits: Vec::new(),
            usage: None,
        }
    }

    pub fn unknown(kind: ReadingKind, source: ReadingSource, reason: &str) -> Self {
        let reason = Some(reason.to_owned());
        Self { status: ReadingStatus::Unknown, reason, ..Self::new(kind, source) }
    }
}
