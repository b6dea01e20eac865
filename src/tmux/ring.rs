//! Getting the attention of whoever is attached to the server, in any of its sessions.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use nix::fcntl::OFlag;

use super::Tmux;
use crate::error::{Context, Result};

const SHOWN_MILLIS: &str = "5000";

impl Tmux {
    /// Rings each client's bell, and shows it one line of printable text. Returns how many there are.
    pub fn ring(&self, text: &str) -> Result<usize> {
        let format = "#{?client_control_mode,,#{client_tty}}";
        let clients = self.run(&[vec!["list-clients", "-F", format]])?;
        if clients.no_server() || clients.stdout.is_empty() {
            return Ok(0);
        }
        // An option's value is not expanded again, but the status line would still read `#[`.
        let text = text.replace('#', "##");
        let show = |tty| {
            let set = vec!["set-option", "-s", "--", "@gang_alert", &text];
            let show = vec!["display-message", "-d", SHOWN_MILLIS, "-c", tty, "#{@gang_alert}"];
            bell(tty).context(format_args!("ring {tty}")).and(self.run(&[set, show])?.ok())
        };
        let shown: Vec<_> = clients.stdout.split_whitespace().map(show).collect();
        shown.into_iter().map(|shown| shown.map(|_| 1)).sum()
    }
}

/// tmux has no command for this, and a pane's own bell is lost with the pane.
fn bell(tty: &str) -> std::io::Result<()> {
    let flags = OFlag::O_NOCTTY | OFlag::O_NONBLOCK;
    OpenOptions::new().write(true).custom_flags(flags.bits()).open(tty)?.write_all(b"\x07")
}
