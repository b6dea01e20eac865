//! The record of one agent: everything gang must remember between two commands.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::alert::Spell;
use super::gauge::{Aftermath, Gauges};
use super::id::{AgentName, CollarName, HitchId, MessageId, PaneId, RoleName, Token};
use super::machine::Hold;
use super::mail::{Receipt, Sender};
use super::observation::{Failure, Happening};
use super::renewal::{Phase, Renewal};
use super::text::sha256;
use super::time::Time;
use super::witness::{Seal, Trace};
use super::words;

words! {
    pub enum Status {
        /// The name is claimed and there is no pane yet.
        Starting = "starting",
        /// The harness is up or coming up, and has not yet taken its first message.
        Booting = "booting",
        Active = "active",
        Dropping = "dropping",
        Failed = "failed",
    }
}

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

/// What the hitcher asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub collar: CollarName,
    pub dir: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub role: Option<RoleName>,
    pub title: Option<String>,
    /// Where the harness keeps its own files, as the agent's environment had it.
    pub native_home: Option<PathBuf>,
}

/// The harness's conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub transcript: Option<PathBuf>,
    /// How much of the transcript has been read; absent until the first read.
    pub offset: Option<u64>,
    pub cwd: Option<PathBuf>,
}

/// One run of the harness, up to its first message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boot {
    /// Suspended while a dialog waits for a person.
    pub deadline: Option<Time>,
    /// The message whose arrival ends the boot.
    pub opener: MessageId,
    pub opened: Receipt,
    /// The conversation that the harness was told to resume, until it confirms that.
    pub resume: Option<String>,
    /// Whether this run has announced its session.
    pub announced: bool,
    /// The process that runs this harness's hooks. A nested harness is another process.
    pub emitter: Option<Process>,
}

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
    #[serde(default)]
    pub hold: Option<Hold>,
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

/// Where a pane is in its session, so that it can be put there again.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seat {
    pub window: u32,
    pub index: u32,
    pub window_name: String,
    /// The whole window's, as tmux writes it.
    pub layout: String,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: HitchId,
    pub name: AgentName,
    pub created_at: Time,
    /// The SHA-256 of the nonce in the harness's environment.
    pub nonce_digest: String,
    pub hitched_by: Option<HitchId>,
    /// Given only by the operator, so that no agent can raise another to it.
    pub lead: bool,
    pub profile: Profile,
    pub status: Status,
    /// Why it is [`Status::Failed`].
    pub failure: Option<String>,
    pub failures: u32,
    pub pane: Option<Pane>,
    pub seat: Option<Seat>,
    /// Whether the last command that had to check its processes could not see them.
    pub processes_hidden: bool,
    pub boot: Boot,
    pub session: Option<Session>,
    /// Earlier conversations, whose late hooks are ignored.
    pub retired_sessions: VecDeque<String>,
    /// The latest compaction, clear or rehitch.
    pub renewal: Option<Renewal>,
    /// A title that has yet to be typed.
    pub title_due: Option<String>,
    pub verdict: Verdict,
    #[serde(default)]
    pub gauges: Gauges,
    pub live: Live,
    /// Typed mail that has no proof, which a late hook can still bring.
    pub awaited: Vec<Sent>,
    /// The hook calls folded in by the last save, lest a crash before their removal repeat them.
    pub heard: Vec<String>,
}

impl Boot {
    pub fn new(opener: MessageId, resume: Option<String>) -> Self {
        let opened = Receipt::Queued;
        Self { deadline: None, opener, opened, resume, announced: false, emitter: None }
    }
}

impl Agent {
    /// An agent that has claimed its name and has no pane yet.
    pub fn new(name: AgentName, profile: Profile, boot: Boot, nonce: &str, now: Time) -> Self {
        Self {
            id: HitchId::random(),
            name,
            created_at: now,
            nonce_digest: sha256(nonce),
            hitched_by: None,
            lead: false,
            profile,
            status: Status::Starting,
            failure: None,
            failures: 0,
            pane: None,
            seat: None,
            processes_hidden: false,
            boot,
            session: None,
            retired_sessions: VecDeque::new(),
            renewal: None,
            title_due: None,
            verdict: Verdict::default(),
            gauges: Gauges::default(),
            live: Live::default(),
            awaited: Vec::new(),
            heard: Vec::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.status, Status::Booting | Status::Active)
    }

    pub fn sender(&self) -> Sender {
        Sender::Agent { name: self.name.clone(), hitch_id: self.id.clone() }
    }

    /// Why the agent reads as it does.
    pub fn reason(&self) -> Option<&str> {
        self.failure.as_deref().or(self.verdict.reason.as_deref())
    }

    /// The name as a pane border shows it.
    pub fn label(&self) -> String {
        let symbol = match (self.status, self.verdict.activity) {
            (Status::Failed, _) | (_, Activity::Blocked | Activity::Wedged) => '!',
            (Status::Active, Activity::Idle) => '~',
            (Status::Active, Activity::Busy | Activity::Compacting) => '-',
            _ => '?',
        };
        format!("{symbol}{}{symbol}", self.name)
    }
}

/// Appends to a list of which only the newest entries matter.
pub(super) fn remember(list: &mut VecDeque<String>, entry: String) {
    const KEPT: usize = 16;
    if !list.contains(&entry) {
        list.push_back(entry);
        list.drain(..list.len().saturating_sub(KEPT));
    }
}
