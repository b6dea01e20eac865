//! Registered senders.

use super::Shell;
use super::flags::Limit;
use crate::error::Result;
use crate::model::id::AgentName;
use crate::team::{Listing, Team};

/// Give services, such as CI, names that they can prove with a key file
#[derive(clap::Subcommand)]
pub enum Sender {
    /// Register a sender, and print the path of its key file
    ///
    /// It then sends with `gang send RECIPIENT --as NAME --credential FILE`. Only the operator and
    /// the lead may add or remove one.
    Add {
        /// A name that no agent, mailbox, sender or peer host has
        name: AgentName,
    },
    /// List the registered senders
    List(Limit),
    /// Revoke a sender's key and every copy of it; mail that it has sent still goes
    Remove {
        /// The sender
        name: AgentName,
    },
}

impl Sender {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        match self {
            Self::Add { name } => {
                shell.out.line(Team::open(&settings)?.add_sender(&name)?.display())
            }
            Self::Remove { name } => Team::open(&settings)?.remove_sender(&name),
            Self::List(limit) => {
                let team = Team::find(&settings, &settings.team)?;
                let names = team.map(|team| team.senders()).transpose()?.unwrap_or_default();
                shell.out.list(&Listing::of(names, limit.get()), |name| [name.to_string()])
            }
        }
    }
}
