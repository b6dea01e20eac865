//! Writing to a pane. Every key that gang ever presses goes through here.

use super::{PATIENCE, Tmux, syntax};
use crate::error::Result;
use crate::model::agent::Pane;
use crate::model::id::Token;
use crate::model::observation::InputState;
use crate::os::child::Primed;

impl Tmux {
    /// Writes `bytes` if the pane is exactly as it was `seen`, and returns whether it did.
    ///
    /// The check, the mark and the write are one step of the tmux server. They go as a paste
    /// because `send-keys` would feed copy mode, and every pane under `synchronize-panes`.
    /// `first` runs while tmux's client starts, and nothing is written unless it succeeds.
    pub fn write(
        &self,
        pane: &Pane,
        seen: &InputState,
        bytes: &[u8],
        mark: &str,
        first: impl FnOnce() -> Result<()>,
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
        let loaded = format!("{buffer}-loaded");
        let write = syntax::script(&[
            // If gang died before it gave the bytes, there is no buffer, and this stops the rest.
            vec!["set-buffer", "-b", &buffer, "-n", &loaded],
            vec!["set-option", "-p", "-t", id, "@gang_mark", mark],
            vec!["paste-buffer", "-d", "-r", "-b", &loaded, "-t", id],
            vec!["display-message", "-p", "written"],
        ]);
        let refuse = syntax::script(&[vec!["delete-buffer", "-b", &buffer]]);
        let command = self.command(&[
            vec!["load-buffer", "-b", &buffer, "-"],
            vec!["if-shell", "-F", "-t", id, &guard, &write, &refuse],
        ])?;
        let client = Primed::new(command, bytes);
        first()?;
        Ok(self.reply(|| client.run(PATIENCE))?.ok()?.lines().any(|line| line == "written"))
    }

    /// Voids every look that has been taken at the pane: no write that relies on one will happen.
    pub fn fence(&self, pane: &Pane) -> Result<()> {
        let gate = Token::random();
        let set = vec!["set-option", "-p", "-t", pane.id.as_str(), "@gang_gate", gate.as_str()];
        self.run(&[syntax::only_for(pane, &[set])])?.ok().map(drop)
    }
}
