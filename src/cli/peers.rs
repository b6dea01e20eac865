//! Letting another host send mail here.

use std::path::PathBuf;

use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::id::HostName;
use crate::model::peer::{MAX_REQUEST, Reply, disclose, is_private};
use crate::os::child;
use crate::team::{self, Fate, Report};

/// Print the authorized_keys line that lets another host send mail to this team
///
/// The line allows the key to run peer-receive as that host, and nothing else. It carries those of
/// the present settings that a bare login would lack.
#[derive(clap::Args)]
pub struct Authorize {
    /// A host in GANG_PEERS
    host: HostName,
    /// The public half of a key that the host uses for this alone
    pubkey_file: PathBuf,
}

impl Authorize {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let (settings, host) = (shell.settings()?, &self.host);
        shell.out.line(team::authorize_peer(&settings, host, &self.pubkey_file)?)?;
        shell.out.flush()?;
        let own = settings.host.as_ref().map_or("THIS_HOST", HostName::as_str);
        let (gang, team) = (child::this_program()?, &settings.team);
        console::say(format_args!(
            "Add that line to ~/.ssh/authorized_keys here. Then, on {host}:\n\
             1. In ~/.ssh/config, give this host an ALIAS with that key as its IdentityFile, and \
             IdentitiesOnly yes.\n\
             2. Put this host's own key in ~/.ssh/known_hosts: gang answers no prompt of ssh's.\n\
             3. In gang's config file, set\n   GANG_HOST={host}\n   \
             GANG_PEERS={{\"{own}\": {{\"ssh\": \"ALIAS\", \"gang\": {gang:?}, \"team\": \"{team}\"}}}}"
        ));
        Ok(())
    }
}

/// Take one request from another host on standard input, and print one reply
///
/// sshd runs this for the key that peer-authorize named. A message whose ID has come before is not
/// delivered again: the reply is the first copy's receipt.
#[derive(clap::Args)]
pub struct Receive {
    /// The host whose key was used
    #[arg(long, value_name = "HOST")]
    peer: Option<HostName>,
}

impl Receive {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let mut searched = false;
        let received = shell.settings().and_then(|settings| {
            let admitted = team::admit_peer(&settings, self.peer()?, read_request)?;
            searched = true;
            admitted.serve()
        });
        // Standard error goes to the peer as well.
        let received = received.map(report_for_peer).map_err(error_for_peer);
        // A hint names commands, which the sender would run on the wrong host.
        let reply = match &received {
            Ok(Report { id, receipt: Fate::Known(outcome), reason, warning }) => Reply::Stored {
                id: id.local.clone(),
                outcome: *outcome,
                reason: reason.clone(),
                warning: warning.clone(),
            },
            Ok(report) => return report.check(),
            Err(error) => Reply::Refused { error: error.message.clone(), searched },
        };
        shell.out.json(&reply).and(shell.out.flush())?;
        received?.check()
    }

    fn peer(&self) -> Result<&HostName> {
        // This is the command that a sender asks for, which sshd should have replaced.
        self.peer.as_ref().ok_or_else(|| {
            Error::usage(
                "--peer is missing: ssh used a key that `gang peer-authorize` has not bound to a host",
            )
        })
    }
}

fn report_for_peer(report: Report) -> Report {
    Report { reason: report.reason.map(disclose), warning: report.warning.map(disclose), ..report }
}

fn error_for_peer(Error { kind, message, hint, .. }: Error) -> Error {
    Error { hint: hint.filter(|hint| !is_private(hint)), ..Error::new(kind, disclose(message)) }
}

fn read_request() -> Result<Vec<u8>> {
    let too_large = || Error::refused("the request is larger than 6 MiB + 64 KiB");
    console::read_input(MAX_REQUEST)?.ok_or_else(too_large)
}
