//! A person's terminal: a pane of a session of its own, on the world's tmux server.

use std::fs;

use super::World;

impl World {
    /// Runs a shell command on a terminal of this size, and then prints `exit N` there. Returns the
    /// pane.
    #[track_caller]
    pub fn console(&self, (columns, rows): (u16, u16), command: &str) -> String {
        let script = format!("{command}\necho exit $?; exec cat");
        let record = format!("exec cat >{}/output-#D", self.path("tmp").display());
        let (columns, rows) = (columns.to_string(), rows.to_string());
        let size = ["-x", &columns, "-y", &rows];
        let start = ["new-session", "-d", "-P", "-F", "#{pane_id}"].into_iter().chain(size);
        self.tmux(start.chain(["sh", "-c", &script, ";", "pipe-pane", &record]))
    }

    /// Waits until the terminal has been sent this text, and returns every byte that it was sent.
    #[track_caller]
    pub fn written(&self, pane: &str, text: &str) -> String {
        self.until(&format!("{text:?} to be written to {pane}"), || {
            let bytes = fs::read(self.path(format!("tmp/output-{pane}"))).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|all| all.contains(text))
        })
    }

    /// A terminal that is attached to the default team, as if from outside tmux.
    #[track_caller]
    pub fn attached(&self) -> String {
        let pane = self.console((120, 30), "env -u TMUX -u TMUX_PANE gang attach");
        self.until("a client", || (!self.tmux(["list-clients"]).is_empty()).then_some(()));
        pane
    }
}
