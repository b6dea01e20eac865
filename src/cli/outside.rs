//! Mailboxes for agents that run somewhere else.

use std::path::PathBuf;

use super::{Shell, console};
use crate::error::Result;
use crate::mcp::outside::{self, Client, Issuer, Loopback, Options, RedirectUri};
use crate::model::id::AgentName;
use crate::model::text::option_value;
use crate::team::{Settings, Team};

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
    Serve(Box<Serve>),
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
            Self::Serve(serve) => serve.run(&settings, shell),
        }
    }
}

/// Serve the team's mailboxes as MCP over HTTP, and print the URL
///
/// A client presents a mailbox's credential as its bearer token or, given --client-id, gets a token
/// by OAuth. The server runs until it is stopped or the team is taken down.
#[derive(clap::Args)]
pub struct Serve {
    /// A loopback address and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    listen: Loopback,
    /// The HTTPS origin at which your proxy offers this server
    #[arg(long, value_name = "ORIGIN")]
    issuer: Option<Issuer>,
    /// The ID of the one OAuth client
    #[arg(long, value_name = "ID", value_parser = option_value)]
    #[arg(requires_all = ["issuer", "redirect_uri"])]
    client_id: Option<String>,
    /// That client's redirect URI, exactly as it sends it
    #[arg(long, value_name = "URL", requires = "client_id")]
    redirect_uri: Option<RedirectUri>,
    /// Let every mailbox read the files under this absolute path; may be repeated
    #[arg(long, value_name = "DIR")]
    allow_read: Vec<PathBuf>,
}

impl Serve {
    fn run(self, settings: &Settings, shell: &mut Shell) -> Result<()> {
        let Self { listen, issuer, client_id, redirect_uri, allow_read } = self;
        let client = client_id.zip(redirect_uri).map(|(id, redirect)| Client { id, redirect });
        let listening =
            |address| shell.out.line(format_args!("http://{address}/mcp")).and(shell.out.flush());
        let options = Options { listen, issuer, client, allow_read };
        outside::serve(settings, options, listening, |trouble| console::warn(trouble))
    }
}
