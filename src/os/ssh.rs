//! Both ends of OpenSSH: running a command on a peer, and knowing that sshd ran this one.

use std::io;
use std::process::{Command, Output};
use std::time::Duration;

use nix::unistd::geteuid;

use super::process::{self, Entry};
use super::{Environment, child};
use crate::model::peer::Peer;

/// Nobody is there to answer a prompt, and the peer gets nothing of this host's but the input.
/// Keys, ports, jump hosts and shared connections are left to the user's ssh config.
const OPTIONS: [&str; 6] =
    ["-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oConnectTimeout=15"];

pub fn run_gang(
    peer: &Peer,
    args: &[&str],
    input: &[u8],
    env: &Environment,
    limit: Duration,
) -> io::Result<Output> {
    let mut ssh = Command::new("ssh");
    ssh.env_clear().envs(env).args(OPTIONS);
    ssh.args(peer.user.iter().flat_map(|user| ["-l", user.as_str()]));
    child::run(ssh.args([peer.ssh.as_str(), peer.gang.as_str()]).args(args), input, limit)
}

/// Whether this is the command of this account's sshd session, under root's sshd. Any caller
/// can set `SSH_CONNECTION`, so the environment is no evidence.
pub fn started_by_sshd() -> bool {
    let is_sshd = |entry: Option<Entry>, user: u32| {
        entry.is_some_and(|entry| {
            matches!(entry.name.as_str(), "sshd" | "sshd-session")
                && process::owner(entry.process.pid) == Some(user)
        })
    };
    // sshd runs `SHELL -c COMMAND`. Some shells become the command; Debian's sh stays its parent.
    let is_wrapper = |entry: &Entry| {
        let words = process::command_line(entry.process.pid).unwrap_or_default();
        matches!(&words[..], [_, option, _] if option == "-c")
    };
    let mut ancestors = process::ancestors().peekable();
    ancestors.next_if(is_wrapper);
    is_sshd(ancestors.next(), geteuid().as_raw()) && is_sshd(ancestors.next(), 0)
}
