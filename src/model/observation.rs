//! What gang can learn about a harness, in terms that no longer depend on which harness it is.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::agent::Process;
use super::reading::Reading;
use super::time::Time;
use super::witness::{Extent, Seal};
use super::words;

words! {
    /// What a native hook means.
    pub enum Happening {
        SessionStarted = "session-started",
        TurnStarted = "turn-started",
        Activity = "activity",
        PermissionRequested = "permission-requested",
        TurnFinished = "turn-finished",
        TurnInterrupted = "turn-interrupted",
        TurnFailed = "turn-failed",
        CompactionStarted = "compaction-started",
        CompactionFinished = "compaction-finished",
    }
}

/// One native hook call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub at: Time,
    pub happening: Happening,
    pub native_event: String,
    /// The harness process that ran the hook, where processes are visible.
    pub emitter: Option<Process>,
    pub session: Option<String>,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// Set when a subagent, not the agent itself, is the subject.
    pub subagent: bool,
    pub turn: Option<String>,
    /// Why a session started or a compaction ran, in the harness's word.
    pub source: Option<String>,
    /// The envelopes in a submitted prompt.
    pub seals: Vec<Seal>,
    pub failure: Option<Failure>,
    pub background_tasks: Option<usize>,
    /// The agent's session, if its transcript or a restart of its harness shows that this one follows.
    pub continues: Option<String>,
    /// The whole payload of a prompt that may be someone else's, to show why it was ignored.
    pub payload: Option<String>,
}

impl Signal {
    pub fn new(at: Time, happening: Happening) -> Self {
        Self {
            at,
            happening,
            native_event: String::new(),
            emitter: None,
            session: None,
            transcript: None,
            cwd: None,
            subagent: false,
            turn: None,
            source: None,
            seals: Vec::new(),
            failure: None,
            background_tasks: None,
            continues: None,
            payload: None,
        }
    }
}

/// Why a turn ended without a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub class: Option<String>,
    pub message: String,
    /// The provider refused the content, so trying again will not help.
    pub refusal: bool,
    pub shortage: Option<Shortage>,
}

words! {
    /// What a turn lacked, where that is no fault of its prompt.
    pub enum Shortage {
        /// The account's allowance, until its reset.
        Cap = "cap",
        Capacity = "capacity",
        /// Credentials that the provider accepts.
        Login = "login",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Measured {
    /// The model that later readings are of.
    Model(String),
    Readings(Vec<Reading>),
}

/// A fact from the harness's transcript that no hook reports.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// A prompt reached the model: as the start of `turn`, or taken into the running one.
    Ran {
        turn: Option<String>,
        seals: Vec<Seal>,
    },
    /// A person pulled the harness's queued prompts back into the composer.
    Withdrawn,
    TurnEnded {
        turn: Option<String>,
        failure: Option<Failure>,
    },
    Measured(Measured),
    /// Some of the transcript could not be read, so its silence proves nothing.
    Gap,
}

/// One look at an agent's pane.
#[derive(Clone, Debug, PartialEq)]
pub enum Sight {
    Live(View),
    /// The harness has exited or its pane is gone.
    Lost(String),
    /// tmux did not answer, which says nothing about the harness.
    Unreachable(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub taken: Time,
    pub composer: Composer,
    pub work: Work,
    /// Whether the harness has put its own title on the pane.
    pub titled: bool,
    /// The ink of the harness's display of queued input.
    pub queue: String,
    /// Whether the harness's status file says that no turn is running.
    pub resting: bool,
    pub fingerprint: String,
    pub input: InputState,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Composer {
    Empty,
    Draft(String),
    /// A draft that is one paste, folded into a placeholder, and nothing else.
    Folded(String, Extent),
    /// A question for a person, named by a hash so that its text stays out of the log.
    Dialog(String),
    #[default]
    Missing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Work {
    #[default]
    Idle,
    Busy,
    Compacting,
}

/// What tmux knows about input to the pane. Typing is conditional on all of it being unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputState {
    /// The program in the pane's foreground.
    pub command: String,
    pub disabled: bool,
    pub cursor: Cursor,
    /// Changed by anyone who needs every earlier look to be void, such as a hook that announces a
    /// dialog.
    pub gate: String,
    /// The mark of the last write, set by tmux in the same step. It tells a later process whether
    /// a gang that died had typed or not.
    pub mark: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub x: usize,
    pub y: usize,
    pub visible: bool,
}
