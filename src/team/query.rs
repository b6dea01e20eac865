//! Running a harness outside any pane, to ask it something.

use std::path::Path;
use std::process::Command;

use super::Settings;
use super::environment::inherited;
use super::launch::gang_path;
use crate::collar::Collar;
use crate::error::Result;
use crate::harness::catalog::{self, Model};
use crate::harness::{launch, query};
use crate::model::id::CollarName;
use crate::model::pace::Allowance;

/// What the harness's own catalog lists.
pub fn models(settings: &Settings, name: &CollarName) -> Result<Vec<Model>> {
    let collar = settings.collars().get_checked(name)?;
    catalog::models(&collar, harness_command(settings, &collar, Path::new("."))?)
}

/// What the harness itself says of its account.
pub fn query_limits(settings: &Settings, name: &CollarName) -> Result<Allowance> {
    let collar = settings.collars().get_checked(name)?;
    query::limits(&collar, harness_command(settings, &collar, Path::new("."))?, &settings.env)
}

/// The harness's program outside any pane, with no arguments and no agent's identity.
pub(super) fn harness_command(settings: &Settings, collar: &Collar, dir: &Path) -> Result<Command> {
    let env = inherited(settings)?;
    let mut harness = Command::new(launch::program(collar, &gang_path()?, &env, dir)?);
    harness.env_clear().envs(env).current_dir(dir);
    Ok(harness)
}
