//! Writing to a pane. Every key that gang ever presses goes through here.

use std::slice;

use super::{PATIENCE, Tmux, syntax};
use crate::error::{Error, Result};
use crate::model::agent::Pane;
use crate::model::id::Token;
use crate::model::observation::InputState;
use crate::os::running::Running;

/// A client that has looked at a pane, and waits for more to do. Starting another would be most of
/// the cost of a write.
pub struct Standby(pub(super) Running);

impl Tmux {
    /// Writes `bytes` if the pane is exactly as it was `seen`, and returns whether it did.
    ///
    /// The check, the mark and the write are one step of the tmux server. They go as a paste
    /// because `send-keys` would feed copy mode, and every pane under `synchronize-panes`.
    pub fn write(
        &self,
        pane: &Pane,
        seen: &InputState,
        bytes: &[u8],
        mark: &str,
        standby: Option<Standby>,
    ) -> Result<bool> {
        let (id, buffer) = (pane.id.as_str(), format!("gang-{}", Token::random()));
        let (x, y) = (seen.cursor.x.to_string(), seen.cursor.y.to_string());
        let guard = syntax::guard(
            pane,
            &[
                // A paste into a dead pane crashes tmux 3.3a.
                ("pane_dead", "0"),
                ("pane_input_off", "0"),
                ("pane_current_command", &seen.command),
                ("cursor_x", &x),
                ("cursor_y", &y),
                ("cursor_flag", if seen.cursor.visible { "1" } else { "0" }),
                ("@gang_gate", &seen.gate),
                ("@gang_mark", &seen.mark),
            ],
        );
        let write = syntax::script(&[
            vec!["set-option", "-p", "-t", id, "@gang_mark", mark],
            vec!["paste-buffer", "-d", "-r", "-b", &buffer, "-t", id],
            vec!["display-message", "-p", "written"],
        ]);
        let refuse = syntax::script(&[
            vec!["delete-buffer", "-b", &buffer],
            vec!["display-message", "-p", "refused"],
        ]);
        let guarded = vec!["if-shell", "-F", "-t", id, &guard, &write, &refuse];
        let script = syntax::literal(bytes, Running::MOUTHFUL).map(|bytes| {
            let guarded = syntax::script(slice::from_ref(&guarded));
            format!("set-buffer -b {buffer} -- {bytes} ; {guarded}\n")
        });
        let reply = match standby.zip(script.filter(|it| it.len() <= Running::MOUTHFUL)) {
            Some((Standby(mut client), script)) => self.reply(|| {
                client.feed(script.as_bytes());
                client.finish(PATIENCE)
            }),
            None => {
                let load = vec!["load-buffer", "-b", &buffer, "-"];
                self.ask(&mut self.command(&[load, guarded])?, bytes)
            }
        };
        // A client that is told to stop exits 0 in silence, though its server may go on to write.
        match reply?.ok()?.lines().find(|line| ["written", "refused"].contains(line)) {
            Some(answer) => Ok(answer == "written"),
            None => Err(Error::failed("tmux did not say whether it had typed")),
        }
    }

    /// Voids every look that has been taken at the pane: no write that relies on one will happen.
    pub fn fence(&self, pane: &Pane) -> Result<()> {
        let gate = Token::random();
        let set = vec!["set-option", "-p", "-t", pane.id.as_str(), "@gang_gate", gate.as_str()];
        self.run(&[syntax::only_for(pane, &[set])])?.ok().map(drop)
    }
}
