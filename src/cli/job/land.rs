//! Seeing what a job would change, and approving it.

use std::io::{self, IsTerminal};

use super::Which;
use crate::cli::{Shell, console};
use crate::error::{Error, Result};
use crate::work::{Docket, Landing};

/// Print all that landing a job would change, and last the digest that approves exactly that
#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    job: Which,
}

impl Diff {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let diff = self.job.open(shell)?.diff()?;
        shell.out.text(&diff.patch)?;
        shell.out.line(format_args!("# digest {}", diff.digest))
    }
}

/// Fast-forward each repo's branch to the job's staged commit; only the operator may
///
/// Refuses if the staged commit or the branch has moved, or uncommitted files are in the way. A
/// branch that has moved is staged and checked again, for a new digest. If one repo fails to land,
/// the others are put back. No Git hook runs.
#[derive(clap::Args)]
pub struct Land {
    #[command(flatten)]
    job: Which,
    /// The digest from `job diff` [default: ask on the terminal]
    #[arg(long, value_name = "DIGEST")]
    approve: Option<String>,
    /// Push the commits and open pull requests with gh instead
    #[arg(long)]
    pr: bool,
}

impl Land {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let docket = self.job.open(shell)?;
        let digest = match self.approve {
            Some(digest) => digest,
            None => ask(&docket, self.pr)?,
        };
        let landing = if self.pr { Landing::PullRequest } else { Landing::FastForward };
        docket.land(digest.trim(), landing)?.iter().try_for_each(|line| shell.out.prose(line))
    }
}

/// Returns the digest of what the person agreed to.
fn ask(docket: &Docket, pr: bool) -> Result<String> {
    let (digest, id) = (docket.landable()?, &docket.id);
    if !io::stdin().is_terminal() {
        return Err(Error::refused("there is no terminal to ask on")
            .hint(format!("read `gang job diff {id}`, and add --approve with its digest")));
    }
    console::say(format_args!("{}digest {digest}", docket.diffstat()?));
    let verb = if pr { "Open pull requests for" } else { "Land" };
    console::confirm(format_args!("{verb} job {id}?")).map(|()| digest)
}
