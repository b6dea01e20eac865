//! Writing to a pane. Every key that gang ever presses goes through here.

use super::{Tmux, syntax};
use crate::error::Result;
use crate::model::agent::Pane;
use crate::model::id::Token;
use crate::model::observation::InputState;

impl Tmux {
    /// Writes `bytes` if the pane is exactly as it was `seen`, and returns whether it did.
    ///
    /// The check, the mark and the write are one step of the tmux server. They go as a paste
    /// because `send-keys` would feed copy mode, and every pane under `synchronize-panes`.
    pub fn write(&self, pane: &Pane, seen: &InputState, bytes: &[u8], mark: &str) -> Result<bool> {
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
        let refuse = syntax::script(&[vec!["delete-buffer", "-b", &buffer]]);
        let mut command = self.command(&[
            vec!["load-buffer", "-b", &buffer, "-"],
            vec!["if-shell", "-F", "-t", id, &guard, &write, &refuse],
        ])?;
        Ok(self.ask(&mut command, bytes)?.ok()?.lines().any(|line| line == "written"))
    }

    /// Voids every look that has been taken at the pane: no write that relies on one will happen.
    pub fn fence(&self, pane: &Pane) -> Result<()> {
        let gate = Token::random();
        let set = vec!["set-option", "-p", "-t", pane.id.as_str(), "@gang_gate", gate.as_str()];
        self.run(&[syntax::only_for(pane, &[set])])?.ok().map(drop)
    }
}
