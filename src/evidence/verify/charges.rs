//! The two exports behind a usage record. Only the fields named here are ever read from them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::evidence::amount::Amount;
use crate::evidence::id::Id;
use crate::model::time::Time;

/// What a harness reported about one phase of a session.
#[derive(Deserialize)]
pub struct Summary {
    pub session: Session,
    pub hitch_id: Option<String>,
    boundaries: Vec<Boundary>,
    pub generation_ids: Vec<Id>,
    context: Option<Context>,
    requested_native_model: Option<String>,
    requested_native_effort: Option<String>,
    pub repairs: Option<u64>,
    pub owner_code_edits: Option<Edits>,
    #[serde(default)]
    frontier_assistance: Value,
    #[serde(default)]
    frontier_assistance_before_first_result: Value,
    cumulative_usage: Option<Snapshot>,
    usage: Option<Snapshot>,
    pub phase_usage_delta: Option<Tokens>,
}

#[derive(Deserialize)]
pub struct Session {
    pub id: Id,
}

#[derive(Deserialize)]
struct Boundary {
    #[serde(rename = "type")]
    kind: String,
    utc: Time,
}

#[derive(Deserialize)]
struct Context {
    model: Option<String>,
    effort: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Edits {
    Any(bool),
    Count(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Snapshot {
    total_token_usage: Option<Tokens>,
    last_token_usage: Option<Tokens>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tokens {
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_output_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Assistance {
    Unavailable,
    Reported,
    NoneReportedBeforeFirstResult,
}

impl Summary {
    /// When the phase started and completed, if it did both, in that order.
    pub fn span(&self) -> Option<(Time, Time)> {
        let [start, end] = &self.boundaries[..] else { return None };
        let whole = start.kind == "task_started" && end.kind == "task_complete";
        (whole && start.utc <= end.utc).then_some((start.utc, end.utc))
    }

    pub fn model(&self) -> Option<&String> {
        let seen = self.context.as_ref().and_then(|context| context.model.as_ref());
        seen.or(self.requested_native_model.as_ref())
    }

    pub fn effort(&self) -> Option<&String> {
        let seen = self.context.as_ref().and_then(|context| context.effort.as_ref());
        seen.or(self.requested_native_effort.as_ref())
    }

    pub fn cumulative(&self) -> Option<Snapshot> {
        self.cumulative_usage.or(self.usage)
    }

    pub fn assistance(&self) -> Assistance {
        let before = &self.frontier_assistance_before_first_result;
        if reports(&self.frontier_assistance) || reports(before) {
            Assistance::Reported
        } else if before.is_null() {
            Assistance::Unavailable
        } else {
            Assistance::NoneReportedBeforeFirstResult
        }
    }
}

/// What a provider charged for that phase.
#[derive(Deserialize)]
pub struct Charges {
    pub native_session: Id,
    pub phase: Id,
    #[serde(default)]
    complete: bool,
    #[serde(default)]
    failure: Value,
    pub rows: Vec<Row>,
}

impl Charges {
    pub fn is_whole(&self) -> bool {
        self.complete && !reports(&self.failure)
    }
}

/// A lookup that failed has no more than its status, so the rest waits to be decoded.
#[derive(Deserialize)]
pub struct Row {
    pub http_status: Option<u16>,
    #[serde(flatten)]
    pub answer: Value,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Generation {
    #[serde(skip_serializing)]
    pub requested_id: Id,
    pub id: Id,
    pub created_at: Time,
    model: String,
    provider_name: String,
    #[serde(rename(deserialize = "total_cost_usd"))]
    pub actual_usd: Amount,
}

/// Whether a field that may hold a flag, a count, a list or a sentence says that there was any.
fn reports(field: &Value) -> bool {
    match field {
        Value::Null => false,
        Value::Bool(any) => *any,
        Value::Number(count) => count.as_u64() != Some(0),
        Value::String(text) => !["", "none"].contains(&text.trim().to_lowercase().as_str()),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}
