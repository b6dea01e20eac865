//! Asking a harness for its account's limits, with no conversation and no model turn.

mod claude;
mod codex;

use std::process::{Command, Output};
use std::time::Duration;

use crate::collar::{Arg, Collar, QueryFormat};
use crate::error::{Error, Result};
use crate::model::pace::Allowance;
use crate::model::text::excerpt;
use crate::os::Environment;

const PATIENCE: Duration = Duration::from_secs(30);
const DOING: &str = "ask the harness for its limits";

/// `harness` is the harness's program, with `env` as its environment and no arguments.
pub fn limits(collar: &Collar, mut harness: Command, env: &Environment) -> Result<Allowance> {
    let query = collar.readings.limits_query.as_ref();
    let query = query.ok_or_else(|| Error::unknown("its collar has no way to ask for limits"))?;
    harness.args(Arg::fill_all(&query.args, &[])?);
    let allowance = match query.name {
        QueryFormat::ClaudeUsage => claude::limits(harness, env)?,
        QueryFormat::CodexAppServer => codex::limits(harness)?,
    };
    match allowance.limits.is_empty() {
        true => Err(Error::unknown("the account reports no limits")),
        false => Ok(allowance),
    }
}

fn no_answer(output: &Output) -> Error {
    let said = excerpt(&String::from_utf8_lossy(&output.stderr), 300);
    Error::unknown(format!("the harness gave no limits ({}): {said}", output.status))
}
