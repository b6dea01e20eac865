//! The record of one agent: everything gang must remember between two commands.

mod live;
mod place;
mod verdict;

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::live::{
    Echo, Errand, Interrupt, Live, Outage, Parked, Sent, Sighting, Stillness, Submit, Turn, Turns,
};
pub use self::place::{Pane, Process, Realm, Seat};
pub use self::verdict::{Activity, Basis, Rule, Screen, Verdict};
use super::gauge::Gauges;
use super::id::{AgentName, CollarName, HitchId, MessageId, RoleName};
use super::mail::{Receipt, Sender};
use super::renewal::Renewal;
use super::text::sha256;
use super::time::Time;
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
