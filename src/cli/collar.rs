//! Working on one collar.

use super::Shell;
use crate::error::Result;
use crate::model::id::CollarName;
use crate::team;

/// Test a collar against its harness
#[derive(clap::Args)]
pub struct Collar {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Probe an installed harness in a private throwaway tmux session; spends a few model turns
    ///
    /// The harness runs in the current directory, with your account and the hooks that a hitch
    /// installs. Each probe is passed, skipped (the collar lacks the action), failed (exit 4) or
    /// unknown (exit 5: a dialog, such as a review of hooks, needs a person).
    Check {
        /// The collar, as `gang collars` lists it
        name: CollarName,
    },
}

impl Collar {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let Action::Check { name } = self.action;
        team::check_collar(&shell.settings()?, &name, |probe, finding| {
            let (name, finding) = (probe.as_str(), finding.as_str());
            shell.out.line(format_args!("{name:<9}  {finding:<7}  {}", probe.claim()))?;
            shell.out.flush()
        })
    }
}
