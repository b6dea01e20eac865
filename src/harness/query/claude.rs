//! Claude Code's `/usage`, which prints prose but leaves its figures in the global configuration.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use chrono::DateTime;
use serde_json::Value;

use super::{DOING, no_answer};
use crate::error::{Context, Error, Result};
use crate::harness::measure;
use crate::model::pace::{Allowance, Window};
use crate::model::reading::Limit;
use crate::os::{Environment, child, variable};

pub fn limits(mut harness: Command, env: &Environment, patience: Duration) -> Result<Allowance> {
    let output = child::run(&mut harness, &[], patience).context(DOING)?;
    let result: Value = serde_json::from_slice(&output.stdout).map_err(|_| no_answer(&output))?;
    // With the user's `verbose` setting, the result is the last of a list of messages.
    let result = result.as_array().and_then(|messages| messages.last()).unwrap_or(&result);
    if result["num_turns"] != 0 {
        return Err(Error::unknown("the harness took /usage for a prompt, not for a command"));
    }
    let home = variable(env, "CLAUDE_CONFIG_DIR").or(variable(env, "HOME"));
    let path = Path::new(home.ok_or_else(|| Error::usage("HOME is not set"))?).join(".claude.json");
    let doing = format!("read {}", path.display());
    let config: Value =
        serde_json::from_slice(&std::fs::read(&path).context(&doing)?).context(&doing)?;
    cached(&config["cachedUsageUtilization"])
        .ok_or_else(|| Error::unknown("the harness has no usage figures, as with an API key"))
}

fn cached(cache: &Value) -> Option<Allowance> {
    let at = DateTime::from_timestamp_millis(cache["fetchedAtMs"].as_f64()? as i64)?;
    let usage = &cache["utilization"];
    let limit = |label: &str, window: Window, used: &Value, entry: &Value| {
        measure::limit(label, used, &entry["resets_at"], Some(window.minutes().into()))
    };
    let named = [("five_hour", Window::FiveHour), ("seven_day", Window::Weekly)];
    let named = named.into_iter().filter_map(|(label, window)| {
        limit(label, window, &usage[label]["utilization"], &usage[label])
    });
    let listed = usage["limits"].as_array().into_iter().flatten().filter_map(|entry| {
        let (label, window) = match entry["kind"].as_str()? {
            "session" => ("five_hour".to_owned(), Window::FiveHour),
            "weekly_all" => ("seven_day".to_owned(), Window::Weekly),
            "weekly_scoped" => {
                let model = entry["scope"]["model"]["display_name"].as_str()?;
                (format!("seven_day/{model}"), Window::Weekly)
            }
            _ => return None,
        };
        limit(&label, window, &entry["percent"], entry)
    });
    let mut limits: Vec<Limit> = named.chain(listed).collect();
    limits.sort_by(|a, b| a.label.cmp(&b.label));
    limits.dedup_by(|a, b| a.label == b.label);
    Some(Allowance { at, limits })
}
