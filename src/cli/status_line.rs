//! Being a harness's status line.

use super::{Shell, console};
use crate::error::{Error, Result};
use crate::team;

const MAX_PAYLOAD: usize = 2 << 20;

/// Print a status line for the harness's JSON on standard input
///
/// A collar installs this for each agent. There it records the readings, and prints your own
/// status line if you have one.
#[derive(clap::Args)]
pub struct Statusline {
    /// Make it Claude Code's status line outside gang too, unless you have one; prints the file
    #[arg(long)]
    install: bool,
}

impl Statusline {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        if self.install {
            let (path, installed) = team::install_status_line(&shell.settings()?)?;
            let outcome = if installed { "installed in" } else { "kept your status line in" };
            return shell.out.line(format_args!("{outcome} {}", path.display()));
        }
        let payload = console::read_input(MAX_PAYLOAD)?;
        let payload = payload.ok_or_else(|| Error::failed("the JSON is larger than 2 MiB"))?;
        shell.out.bytes(&team::status_line(&shell.unattended_settings()?, &payload)?)
    }
}
