//! Commands that gang and harnesses run, and people do not.

use std::path::PathBuf;

use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::id::HitchId;
use crate::os::{child, handoff};
use crate::team::{self, Settings, Team, TickSource};

/// Far more than a prompt of the largest message, however it is escaped.
const MAX_PAYLOAD: usize = 16 << 20;

/// Never fails: a harness would show that as its own error, or even drop the prompt.
pub fn hook() {
    let too_large = || Error::failed("the hook's payload is larger than 16 MiB");
    let payload = console::read_input(MAX_PAYLOAD).and_then(|read| read.ok_or_else(too_large));
    let settings = Settings::load_unattended(std::env::vars_os().collect(), None);
    if let Err(error) = settings.and_then(|settings| team::hook(&settings, payload)) {
        console::say(format_args!("gang hook: {error}"));
    }
}

/// Become the harness of a new pane
#[derive(clap::Args)]
pub struct Launch {
    pipe: PathBuf,
}

impl Launch {
    pub(super) fn run(self) -> Result<()> {
        match handoff::take(&self.pipe)? {}
    }
}

/// Follow one agent until nothing is left unfinished
#[derive(clap::Args)]
pub struct Courier {
    hitch: HitchId,
}

impl Courier {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        child::finish_detaching();
        let settings = shell.unattended_settings()?;
        let team = Team::open(&settings)?;
        team.courier(&self.hitch)
            .or_else(|error| team.record_tick_failure(TickSource::Hook, &error))
    }
}

/// Pass one alert on to the operator
#[derive(clap::Args)]
pub struct Herald {}

impl Herald {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        child::finish_detaching();
        Team::open(&shell.settings()?)?.herald()
    }
}
