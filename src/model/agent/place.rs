//! Where an agent runs: its pane, and the process in that.

use serde::{Deserialize, Serialize};

use crate::model::id::{PaneId, Token};

/// A PID alone is reused; with its start time it names one process of one boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub started: u64,
}

/// Where a [`Process`] means something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Realm {
    pub boot: String,
    pub pid_namespace: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    /// The generation of the tmux server: a restarted one reuses pane IDs.
    pub server: Token,
    pub server_pid: i32,
    pub id: PaneId,
    /// As tmux sees it, which may be from another PID namespace.
    pub pid: i32,
    /// Absent when the gang that hitched it could not see tmux's processes.
    pub process: Option<(Realm, Process)>,
    /// The foreground program when the harness became ready. Nothing else is ever typed into.
    pub command: Option<String>,
}

/// Where a pane is in its session, so that it can be put there again.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seat {
    pub window: u32,
    pub index: u32,
    pub window_name: String,
    /// The whole window's, as tmux writes it.
    pub layout: String,
}
