//! What a person at a world's tmux server can see and do, with no help from gang.

use std::ffi::OsStr;

use super::command::Command;
use super::{World, tools};

impl World {
    /// Runs tmux on this world's server and returns its output, less the final newline.
    #[track_caller]
    pub fn tmux(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let stdout = self.tmux_command(args).run().ok().stdout;
        stdout.strip_suffix('\n').unwrap_or(&stdout).to_owned()
    }

    /// For tmux commands that read stdin or may fail.
    pub fn tmux_command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let tmux = self.command(tools::find("tmux"));
        tmux.args(["-u", "-S"]).args([self.path("tmux.sock")]).args(args)
    }

    /// The ID of an agent's pane.
    #[track_caller]
    pub fn pane(&self, name: &str) -> String {
        let panes = self.tmux(["list-panes", "-a", "-F", "#{pane_id} #{@gang_name}"]);
        match panes.lines().filter_map(|line| line.split_once(' ')).find(|pane| pane.1 == name) {
            Some((id, _)) => id.to_owned(),
            None => panic!("no pane belongs to {name}:\n{panes}"),
        }
    }

    /// The visible text, with lines that tmux wrapped joined again.
    #[track_caller]
    pub fn screen(&self, pane: &str) -> String {
        let screen = self.tmux(["capture-pane", "-p", "-J", "-t", pane]);
        screen.lines().map(|line| line.trim_end_matches(' ')).collect::<Vec<_>>().join("\n")
    }

    /// Waits until the pane shows the text.
    #[track_caller]
    pub fn see(&self, pane: &str, text: &str) {
        self.until(&format!("{text:?} in {pane}"), || self.screen(pane).find(text));
    }

    /// Presses keys by their tmux names, such as `Enter` and `C-u`.
    #[track_caller]
    pub fn keys<'a>(&self, pane: &'a str, keys: impl IntoIterator<Item = &'a str>) {
        self.tmux(["send-keys", "-t", pane].into_iter().chain(keys));
    }

    /// Types the text exactly, with no Enter.
    #[track_caller]
    pub fn type_text(&self, pane: &str, text: &str) {
        // tmux 3.3a crashes on a paste into a dead pane.
        let buffer = format!("typed{pane}");
        let paste = format!("paste-buffer -r -d -b {buffer} -t {pane}");
        let load = self.tmux_command(["load-buffer", "-b", &buffer, "-", ";"]);
        let guarded =
            load.args(["if", "-F", "-t", pane, "#{pane_dead}", "display -p dead", &paste]);
        assert_eq!(guarded.stdin(text).run().ok().stdout, "", "cannot type into {pane}");
    }

    /// Pastes the text and presses Enter, in one write.
    #[track_caller]
    pub fn submit(&self, pane: &str, text: &str) {
        self.type_text(pane, &format!("\x1b[200~{text}\x1b[201~\r"));
    }

    pub(super) fn print_panes(&self) {
        let format = "#{pane_id} #{@gang_name} #{pane_current_command} #{?pane_dead,dead,}";
        for pane in self.tmux_command(["list-panes", "-a", "-F", format]).run().stdout.lines() {
            let id = pane.split_once(' ').map_or(pane, |(id, _)| id);
            let screen = self.tmux_command(["capture-pane", "-p", "-S", "-20", "-t", id]).run();
            eprintln!("=== {pane}\n{}", screen.stdout.trim_end());
        }
    }

    /// The server may be gone already, so tmux's status says nothing.
    pub(super) fn kill_server(&self) {
        if self.path("tmux.sock").exists() {
            self.tmux_command(["kill-server"]).run();
        }
    }
}
