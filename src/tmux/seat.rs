//! Putting panes back where they were. Each step is only tried: a place that has since been taken,
//! or a layout that no longer fits, is no reason to be without the agent.

use super::{Tmux, syntax};
use crate::error::Result;
use crate::model::agent::{Pane, Seat};
use crate::model::id::TeamName;

impl Tmux {
    pub fn move_window(&self, team: &TeamName, pane: &Pane, index: u32) -> Result<()> {
        let target = format!("{}{index}", syntax::session(team));
        self.run(&[vec!["move-window", "-d", "-s", pane.id.as_str(), "-t", &target]]).map(drop)
    }

    pub fn tile(&self, pane: &Pane) -> Result<()> {
        self.run(&[vec!["select-layout", "-t", pane.id.as_str(), "tiled"]]).map(drop)
    }

    /// Gives the pane's window its old name and layout.
    pub fn arrange(&self, pane: &Pane, seat: &Seat) -> Result<()> {
        let (id, name) = (pane.id.as_str(), seat.window_name.replace('#', "##"));
        let rename = vec!["rename-window", "-t", id, "--", &name];
        self.run(&[rename, vec!["select-layout", "-t", id, "--", &seat.layout]]).map(drop)
    }
}
