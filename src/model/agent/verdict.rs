//! What an agent is judged to be doing, and on what grounds.

use serde::{Deserialize, Serialize};

use crate::model::renewal::Phase;
use crate::model::words;

words! {
    #[derive(Default)]
    pub enum Activity {
        Idle = "idle",
        Busy = "busy",
        Compacting = "compacting",
        Interrupting = "interrupting",
        Blocked = "blocked",
        Wedged = "wedged",
        #[default]
        Unknown = "unknown",
    }
}

words! {
    /// What the pane looked like, for the log.
    #[derive(Default)]
    pub enum Screen {
        Blocked = "blocked",
        Compacting = "compacting",
        Idle = "idle",
        Busy = "busy",
        Unsubmitted = "unsubmitted",
        Unreadable = "unreadable",
        #[default]
        Unread = "unread",
    }
}

words! {
    /// Which rule decided an activity.
    #[derive(Default)]
    pub enum Rule {
        #[default]
        Screen = "screen",
        OpenTurn = "open-turn",
        InterruptPending = "interrupt-pending",
        CompactionRecord = "compaction-record",
        TurnFailure = "turn-failure",
        Wedge = "wedge",
        ProbeFailure = "probe-failure",
        NativeHook = "native-hook",
        PermissionRequest = "permission-request",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    pub screen: Screen,
    pub rule: Rule,
    /// How the latest compaction stood, unless a clear or a rehitch has come since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compaction: Option<Phase>,
}

impl Basis {
    pub fn is_dialog(self) -> bool {
        self.screen == Screen::Blocked || self.rule == Rule::PermissionRequest
    }
}

/// The latest judgement of what an agent is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub activity: Activity,
    pub reason: Option<String>,
    pub basis: Basis,
}
