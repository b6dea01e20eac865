//! A private Codex app server, which is asked one question and then told to go.

use std::process::Command;
use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};

use super::{DOING, Trust, no_answer};
use crate::error::{Context, Error, Result};
use crate::harness::measure;
use crate::model::pace::Allowance;
use crate::model::reading::Limit;
use crate::model::text::excerpt;
use crate::os::child;

const QUESTION: u32 = 2;

/// Returns the result.
fn ask(mut harness: Command, patience: Duration, mut question: Value) -> Result<Value> {
    question["id"] = QUESTION.into();
    let client = json!({"name": "gang", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        question,
    ];
    let input = requests.map(|request| format!("{request}\n")).concat();
    let answered = |output: &[u8]| answer(output).is_some();
    let output = child::ask(&mut harness, input.as_bytes(), patience, answered).context(DOING)?;
    let mut reply = answer(&output.stdout).ok_or_else(|| no_answer(&output))?;
    if let Some(refusal) = reply["error"]["message"].as_str() {
        return Err(Error::unknown(excerpt(refusal, 300)));
    }
    Ok(reply["result"].take())
}

pub fn trust(harness: Command, patience: Duration) -> Result<Trust> {
    let result = ask(harness, patience, json!({"method": "hooks/list", "params": {}}))?;
    let hooks = result["data"][0]["hooks"].as_array().into_iter().flatten();
    let ours: Vec<_> = hooks.filter(|hook| hook["source"] == "sessionFlags").collect();
    Ok(if ours.is_empty() || ours.iter().any(|hook| hook["enabled"] == false) {
        Trust::Disabled
    } else if ours.iter().all(|hook| hook["trustStatus"] == "trusted") {
        Trust::Given
    } else {
        Trust::Pending
    })
}

pub fn limits(harness: Command, patience: Duration) -> Result<Allowance> {
    let result = ask(harness, patience, json!({"method": "account/rateLimits/read"}))?;
    let limits = match result["rateLimitsByLimitId"].as_object().filter(|all| !all.is_empty()) {
        Some(buckets) => buckets.iter().flat_map(|(id, bucket)| windows(id, bucket)).collect(),
        None => {
            let bucket = &result["rateLimits"];
            windows(bucket["limitId"].as_str().unwrap_or("codex"), bucket).collect()
        }
    };
    Ok(Allowance { at: Utc::now(), limits })
}

fn answer(output: &[u8]) -> Option<Value> {
    let messages = serde_json::Deserializer::from_slice(output).into_iter::<Value>();
    let is_answer = |message: &Value| message["id"] == QUESTION && message["method"].is_null();
    messages.map_while(Result::ok).find(is_answer)
}

fn windows(id: &str, bucket: &Value) -> impl Iterator<Item = Limit> {
    ["primary", "secondary"].into_iter().filter_map(move |rank| {
        let (label, window) = (format!("{id}/{rank}"), &bucket[rank]);
        let minutes = window["windowDurationMins"].as_u64();
        measure::limit(&label, &window["usedPercent"], &window["resetsAt"], minutes)
    })
}
