//! Asking a harness about its account's limits and its hooks, with no conversation and no model turn.

mod claude;
mod codex;

use std::process::{Command, Output};

use super::patience;
use crate::collar::{Arg, Collar, HookReview, QueryFormat, ReviewFormat};
use crate::error::{Error, Result};
use crate::model::pace::Allowance;
use crate::os::{Environment, child};

const DOING: &str = "ask the harness";

/// `harness` is the harness's program, with `env` as its environment and no arguments.
pub fn limits(collar: &Collar, mut harness: Command, env: &Environment) -> Result<Allowance> {
    let query = collar.readings.limits_query.as_ref();
    let query = query.ok_or_else(|| Error::unknown("its collar has no way to ask for limits"))?;
    harness.args(Arg::fill_all(&query.args, &[])?);
    let allowance = match query.name {
        QueryFormat::ClaudeUsage => claude::limits(harness, env, patience(collar))?,
        QueryFormat::CodexAppServer => codex::limits(harness, patience(collar))?,
    };
    match allowance.limits.is_empty() {
        true => Err(Error::unknown("the account reports no limits")),
        false => Ok(allowance),
    }
}

/// Whether a harness will run gang's hooks.
pub enum Trust {
    Given,
    /// It will ask a person first.
    Pending,
    Disabled,
}

pub fn trust(
    collar: &Collar,
    review: &HookReview,
    mut harness: Command,
    gang: &str,
) -> Result<Trust> {
    for args in [&review.args, &collar.hooks.install_args] {
        harness.args(Arg::fill_all(args, &[("gang", gang)])?);
    }
    match review.name {
        ReviewFormat::CodexAppServer => codex::trust(harness, patience(collar)),
    }
}

fn no_answer(output: &Output) -> Error {
    let said = child::complaint(output);
    Error::unknown(format!("the harness gave no answer ({}): {said}", output.status))
}
