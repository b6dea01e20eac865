//! Mailboxes for agents that run somewhere else.

use std::path::PathBuf;

use super::Shell;
use crate::error::Result;
use crate::model::id::AgentName;
use crate::team::Team;

/// Give agents that have no pane a mailbox, which they reach over MCP
#[derive(clap::Subcommand)]
pub enum Outside {
    /// Make a mailbox, and write its credential to a new file
    ///
    /// Only the operator and the lead may register, rotate, remove or serve.
    Register(Issue),
    /// Replace a mailbox's credential; its grants and subscriptions end, and its mail stays
    Rotate(Issue),
    /// Revoke a mailbox's credential, and fail its waiting mail
    Remove {
        /// The mailbox
        name: AgentName,
    },
}

#[derive(clap::Args)]
pub struct Issue {
    /// The mailbox
    name: AgentName,
    /// Where to write the credential; the file must not exist
    #[arg(long, value_name = "PATH")]
    credential_file: PathBuf,
}

impl Outside {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        match self {
            Self::Register(issue) => team.register_mailbox(&issue.name, &issue.credential_file),
            Self::Rotate(issue) => team.rotate_mailbox(&issue.name, &issue.credential_file),
            Self::Remove { name } => team.remove_mailbox(&name, "outside remove"),
        }
    }
}
