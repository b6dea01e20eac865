//! Where a harness reports its context and its provider's limits, besides its transcript.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{LimitsQuery, Pointer};
use crate::model::reading::Semantics;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Readings {
    pub status_line: Option<StatusLine>,
    pub limits_query: Option<LimitsQuery>,
}

/// The JSON that the harness gives to `gang statusline`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusLine {
    pub fields: StatusFields,
    /// By the label that each is to have.
    #[serde(default)]
    pub limits: BTreeMap<String, LimitFields>,
    pub settings: Option<StatusSettings>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusFields {
    pub session: Option<Pointer>,
    pub model: Option<Pointer>,
    /// The counts that add up to the context in use.
    pub used: Vec<Pointer>,
    pub limit: Pointer,
    /// The harness's own figure, which may be of less than the whole window.
    pub percent: Option<Pointer>,
    pub usage: Option<UsageFields>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsageFields {
    /// The object in which `input` and `output` are keys.
    pub within: Pointer,
    pub input: String,
    pub output: String,
    pub semantics: Semantics,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitFields {
    pub used_percent: Pointer,
    /// Unix seconds, or an RFC 3339 time.
    pub reset_at: Pointer,
    pub window_minutes: Option<u32>,
}

/// The JSON settings in which a user has a status line of their own: the first that has one counts.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusSettings {
    /// The key of `{"type": "command", "command": ...}`.
    pub key: String,
    /// The launch option that takes settings, inline or as a file.
    pub flag: Option<String>,
    /// Files under the agent's directory.
    #[serde(default)]
    pub project: Vec<String>,
    /// A file under the harness's home.
    pub user: String,
}
