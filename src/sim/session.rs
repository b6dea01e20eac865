//! A conversation's facts, and the JSON in which hooks, the status line and the transcript get them.

use std::path::PathBuf;

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

const CONTEXT_WINDOW: u64 = 200_000;

#[derive(Default)]
pub struct Session {
    pub id: String,
    pub model: String,
    pub effort: String,
    pub system_prompt: Option<String>,
    pub title: Option<String>,
    pub prompt_id: Option<String>,
    /// The context use, unknown before the first turn.
    pub tokens: Option<u64>,
    /// Records that are yet to be appended, each with its transcript.
    pub unwritten: Vec<(PathBuf, Value)>,
    rate_limits: Option<Value>,
    transcripts: PathBuf,
    cwd: PathBuf,
}

impl Session {
    pub fn new(transcripts: PathBuf, cwd: PathBuf, model: String, effort: String) -> Self {
        Self { id: new_id(), transcripts, cwd, model, effort, ..Self::default() }
    }

    pub fn transcript(&self) -> PathBuf {
        self.transcripts.join(format!("{}.jsonl", self.id))
    }

    pub fn clear(&mut self) {
        (self.id, self.prompt_id, self.tokens) = (new_id(), None, None);
    }

    pub fn next_prompt(&mut self) {
        self.prompt_id = Some(new_id());
    }

    pub fn set_limits(&mut self, percent: f64, reset_seconds: u32) {
        let resets_at = Utc::now().timestamp() + i64::from(reset_seconds);
        self.rate_limits =
            Some(json!({"five_hour": {"used_percentage": percent, "resets_at": resets_at}}));
    }

    pub fn hook(&self, event: &str, fields: Value) -> Value {
        self.payload(merge(fields, json!({"hook_event_name": event, "session_title": self.title})))
    }

    pub fn status_line(&self) -> Value {
        let percent = self.tokens.map(|used| used.min(CONTEXT_WINDOW) * 100 / CONTEXT_WINDOW);
        let facts = json!({
            "model": {"id": self.model, "display_name": self.model},
            "effort": {"level": self.effort},
            "context_window": {
                "context_window_size": CONTEXT_WINDOW,
                "total_input_tokens": self.tokens.unwrap_or(0),
                "total_output_tokens": 0,
                "current_usage": self.usage(),
                "used_percentage": percent,
                "remaining_percentage": percent.map(|used| 100 - used),
            },
        });
        self.payload(merge(
            facts,
            json!({"session_name": self.title, "rate_limits": self.rate_limits}),
        ))
    }

    pub fn record(&mut self, kind: &str, fields: Value) {
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        let common =
            json!({"type": kind, "uuid": new_id(), "sessionId": self.id, "timestamp": now});
        self.unwritten.push((self.transcript(), merge(common, fields)));
    }

    pub fn record_user(&mut self, content: Value, fields: Value) {
        let message = json!({"role": "user", "content": content});
        self.record("user", merge(fields, json!({"promptId": self.prompt_id, "message": message})));
    }

    pub fn record_assistant(&mut self, block: Value, stop_reason: Option<&str>, fields: Value) {
        let message = json!({
            "id": new_id(),
            "role": "assistant",
            "model": self.model,
            "content": [block],
            "stop_reason": stop_reason,
            "usage": self.usage(),
        });
        self.record("assistant", merge(fields, json!({"requestId": new_id(), "message": message})));
    }

    pub fn record_queue(&mut self, operation: &str, content: Option<&str>) {
        self.record("queue-operation", json!({"operation": operation, "content": content}));
    }

    fn usage(&self) -> Option<Value> {
        Some(json!({
            "input_tokens": self.tokens?,
            "output_tokens": 0,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
        }))
    }

    fn payload(&self, fields: Value) -> Value {
        let common = json!({
            "session_id": self.id,
            "transcript_path": self.transcript().to_string_lossy(),
            "cwd": self.cwd.to_string_lossy(),
            "prompt_id": self.prompt_id,
        });
        merge(fields, common)
    }
}

/// Adds the fields of `extra` that have a value.
fn merge(mut object: Value, extra: Value) -> Value {
    if let (Value::Object(fields), Value::Object(extra)) = (&mut object, extra) {
        fields.extend(extra.into_iter().filter(|(_, value)| !value.is_null()));
    }
    object
}

/// A random ID in the form of a UUID.
pub fn new_id() -> String {
    let hex = format!("{:032x}", rand::random::<u128>());
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
