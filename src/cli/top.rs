//! Opening the dashboard.

use std::io::{self, IsTerminal};

use super::Shell;
use super::paint;
use crate::error::{Error, Result};
use crate::ui;

/// Watch the team, and see who needs you
///
/// Shows every agent, the selected one's pane and the latest events. Keys attach, send, interrupt,
/// compact and drop; `?` lists them.
#[derive(clap::Args)]
pub struct Top {}

impl Top {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        if !io::stdin().is_terminal() || !paint::is_capable(&io::stdout()) {
            return Err(Error::refused("the dashboard needs a terminal, with TERM set")
                .hint("`gang roster` and `gang log --pretty` print the same without one"));
        }
        ui::top(shell.settings()?, shell.out.paint.is_on)
    }
}
