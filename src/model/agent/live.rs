//! What is under way in one run of a harness: its turns, and what has been typed into it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::alert::Spell;
use crate::model::gauge::Aftermath;
use crate::model::id::{MessageId, Token};
use crate::model::machine::Hold;
use crate::model::mail::{Receipt, Sender};
use crate::model::observation::{Failure, Happening};
use crate::model::time::Time;
use crate::model::witness::{Seal, Trace};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turns {
    pub open: Option<Turn>,
    /// Recent turns that are over. Hooks can arrive late, so their order says little.
    pub past: VecDeque<String>,
    /// Prompts that the harness reported mid-turn and has not yet run.
    pub parked: Vec<Parked>,
    /// How the last turn failed, until another begins.
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Unknown for a turn that the harness started from its own queue.
    pub id: Option<String>,
    pub since: Time,
}

/// The mail in one parked prompt; none if a person typed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parked {
    pub mail: Vec<Sent>,
}

/// A message that has been typed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    pub id: MessageId,
    pub from: Sender,
    pub seals: Vec<Seal>,
    pub receipt: Receipt,
    /// When it got that receipt.
    pub since: Time,
}

/// One of the harness's own commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Compact,
    Clear,
    Title(String),
}

/// The one submit in flight. It is stored before anything is typed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submit {
    /// Begins the mark of each write that belongs to this submit.
    pub id: Token,
    /// The pane's gate when the composer was seen free.
    pub gate: String,
    /// The fingerprint of the screen then.
    pub screen: String,
    pub mail: Vec<Sent>,
    /// What it is, if it is not mail.
    pub errand: Option<Errand>,
    /// Shown by a harness that queues the submit. Absent if only a hook may vouch for it.
    pub queue_tag: Option<String>,
    pub trace: Trace,
    pub deadline: Time,
    /// When the last key was written, or the last pause ended.
    pub touched: Time,
    /// A dialog or a compaction is in the way, so the deadline does not run.
    pub paused: bool,
    pub seen_in_composer: bool,
    pub met_dialog: bool,
    /// A harness can show a paste an instant before its keys know of it, and ignore the Enter. Where
    /// that cannot be pressed again, a space goes first: once it shows, the paste has been taken in.
    #[serde(default)]
    pub space_first: bool,
    /// The count that the last Enter made, and a fingerprint of the draft that it was pressed on.
    pub pressed_on: Option<(u32, String)>,
    pub erasures: u32,
}

/// The last thing gang submitted. A veto or an Escape can put it back in the composer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo {
    pub mail: Vec<Sent>,
    pub trace: Trace,
    pub submitted: Time,
    /// Since when the composer has shown it.
    pub returned: Option<Time>,
    pub erasures: u32,
}

/// The screen of a working agent, and since when it has not changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stillness {
    pub fingerprint: String,
    pub since: Time,
}

/// Due mail is waiting on something that only a person can remove.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Time,
    /// Whether the hitcher has been told.
    pub escalated: bool,
    /// What it last waited on.
    pub hold: Option<Hold>,
}

/// A screen that reads as a dialog. So can one that is caught half drawn, for an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub since: Time,
    /// A hook announced it, or it has outlasted any repaint.
    pub sure: bool,
}

/// A request to stop the running turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interrupt {
    /// When it was made, or the keys were last pressed.
    pub since: Time,
    pub presses: u32,
    /// The turn that they were pressed in.
    pub turn: Option<Turn>,
}

/// What was last learnt from one run of the harness. A restart forgets all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    pub turns: Turns,
    pub submit: Option<Submit>,
    pub echo: Option<Echo>,
    pub interrupt: Option<Interrupt>,
    /// Why the last title was not set.
    pub title_failure: Option<String>,
    pub last_hook: Option<(Happening, Time)>,
    /// Since when the harness has been about to ask for permission.
    pub asking: Option<Time>,
    /// The dialog that the last look found.
    pub dialog: Option<Sighting>,
    /// When a dialog was last seen to have closed.
    pub answered: Option<Time>,
    /// Since when hooks have said that a compaction is running.
    pub compacting: Option<Time>,
    pub stillness: Option<Stillness>,
    pub aftermath: Aftermath,
    pub outage: Option<Outage>,
    /// A screen that input has not changed. The harness may yet read that, so none may follow it.
    pub unresponsive: Option<String>,
    /// A submit went unverified and no hook has been heard since.
    pub in_doubt: bool,
    pub spell: Option<Spell>,
    /// Since when it had been without its mail, at the last alert that the team had stalled.
    pub stalled: Option<Time>,
}

impl Live {
    /// Nothing is typed at such a dialog, but neither is anybody called to it yet.
    pub fn doubts_dialog(&self) -> bool {
        self.dialog.is_some_and(|dialog| !dialog.sure)
    }
}
