//! Messages: who sent one, how it is wrapped for the recipient, and what became of it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::body::{self, Body};
use super::id::{AgentName, HitchId, HostName, MessageId, Token};
use super::peer::PeerClass;
use super::time::Time;
use super::words;
use crate::error::{Error, Result};

words! {
    /// The names that gang signs its own messages with. No agent can take one.
    pub enum Office {
        Hitch = "hitch",
        Startup = "startup",
        Contract = "contract",
        Doctrine = "doctrine",
        Role = "role",
        Delivery = "delivery",
        Compact = "compact",
        Clear = "clear",
        Rehitch = "rehitch",
        Restore = "restore",
        Interrupt = "interrupt",
        Curfew = "curfew",
        Job = "job",
        Snooze = "snooze",
        Capacity = "capacity",
        ContextBand = "context-band",
        UsageBand = "usage-band",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Sender {
    /// A registered agent, proven by its nonce and its processes.
    Agent { name: AgentName, hitch_id: HitchId },
    /// Anyone who can run gang and said `--from`.
    SelfDeclared { name: String },
    /// A holder of this registered sender's key.
    Registered { name: AgentName },
    /// A holder of this mailbox's credential, or of a grant made with it.
    Outside { name: AgentName, hitch_id: HitchId },
    /// Whoever the holder of this host's ssh key said it was.
    Peer {
        name: AgentName,
        host: HostName,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        peer_class: Option<PeerClass>,
    },
    #[serde(rename = "gangline")]
    Gang { name: Office },
}

impl Sender {
    /// `None` for all but this team's own agents.
    pub fn hitch_id(&self) -> Option<&HitchId> {
        match self {
            Self::Agent { hitch_id, .. } => Some(hitch_id),
            _ => None,
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Outside { .. } | Self::Peer { .. })
    }

    /// An agent stays the same sender across a rename.
    pub fn is(&self, other: &Self) -> bool {
        self == other || self.hitch_id().is_some_and(|id| Some(id) == other.hitch_id())
    }
}

impl From<Office> for Sender {
    fn from(name: Office) -> Self {
        Self::Gang { name }
    }
}

impl Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent { name, .. } | Self::Outside { name, .. } => write!(f, "{name}"),
            Self::Registered { name } => write!(f, "registered:{name}"),
            Self::Peer { name, host, peer_class: None } => write!(f, "{host}:{name}"),
            Self::Peer { name, host, peer_class: Some(class) } => {
                write!(f, "{host}:{class}:{name}")
            }
            Self::SelfDeclared { name } => write!(f, "self-declared:{name}"),
            Self::Gang { name } => write!(f, "{name}"),
        }
    }
}

words! {
    /// Marks a message that opens a context. It goes ahead of all other mail.
    pub enum Purpose {
        Startup = "startup",
        Assignment = "assignment",
        Resume = "resume",
        Clear = "clear",
    }
}

words! {
    pub enum Receipt {
        /// Stored, and not yet submitted.
        Queued = "queued",
        /// Submitted, and shown in the harness's own queue.
        Accepted = "accepted",
        /// The harness's submit hook reported this exact envelope.
        Delivered = "delivered",
        /// It may have been submitted, and no proof followed.
        Unverified = "unverified",
        /// Known not to have reached the model.
        Failed = "failed",
    }
}

/// A message's receipt, and why if it is not `delivered`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub id: MessageId,
    pub receipt: Receipt,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Outcome {
    pub fn dropped(id: MessageId) -> Self {
        Self { id, receipt: Receipt::Failed, reason: Some("the agent was dropped".into()) }
    }

    pub fn queued(id: MessageId) -> Self {
        Self { id, receipt: Receipt::Queued, reason: None }
    }

    /// An error unless the message has arrived or is on its way.
    pub fn check(&self) -> Result<()> {
        let (id, reason) = (&self.id, self.reason.as_deref().unwrap_or_default());
        match self.receipt {
            Receipt::Queued | Receipt::Accepted | Receipt::Delivered => Ok(()),
            Receipt::Failed => {
                Err(Error::attention(format!("{id} failed: {reason}"))
                    .hint("it is safe to send again"))
            }
            Receipt::Unverified => Err(Error::unknown(format!("{id} is unverified: {reason}"))
                .hint("look at the recipient's pane with `gang capture` before you send it again")),
        }
    }
}

/// All that scheduling needs to know of a message, so that waiting mail is never read whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub id: MessageId,
    pub token: Token,
    pub from: Sender,
    pub to: AgentName,
    pub recipient: HitchId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    pub created_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Time>,
}

impl Header {
    pub fn new(id: MessageId, from: Sender, to: &Agent, now: Time) -> Self {
        Self::addressed(id, from, to.name.clone(), to.id.clone(), now)
    }

    pub fn addressed(
        id: MessageId,
        from: Sender,
        to: AgentName,
        recipient: HitchId,
        now: Time,
    ) -> Self {
        Self {
            id,
            token: Token::random(),
            from,
            to,
            recipient,
            purpose: None,
            created_at: now,
            not_before: None,
        }
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.not_before.is_none_or(|due| due <= now)
    }

    /// The order of delivery.
    pub fn rank(&self) -> (bool, Time, &MessageId) {
        (self.purpose.is_none(), self.created_at, &self.id)
    }

    pub fn opening_tag(&self) -> String {
        opening_tag(&self.from, self.token.as_str(), self.purpose)
    }
}

/// The instructions that an agent keeps for its whole life. They may show what an envelope looks
/// like, so their tags are disarmed only if they are put in one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub contract: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doctrine: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
}

impl Standing {
    pub fn parts(&self) -> impl Iterator<Item = (Office, &String)> {
        let parts = [
            (Office::Contract, Some(&self.contract)),
            (Office::Doctrine, self.doctrine.as_ref()),
            (Office::Role, self.role.as_ref()),
        ];
        parts.into_iter().filter_map(|(office, body)| Some((office, body?)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub message: Body,
    /// For a harness that takes no system prompt, or has just been cleared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup: Option<Standing>,
}

impl From<Body> for Content {
    fn from(message: Body) -> Self {
        Self { message, startup: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Envelope {
    #[serde(flatten)]
    pub header: Header,
    #[serde(flatten)]
    pub content: Content,
}

impl Envelope {
    /// The text that the recipient sees.
    pub fn render(&self) -> String {
        let Header { token, from, purpose, .. } = &self.header;
        let standing = self.content.startup.iter().flat_map(Standing::parts);
        let mut parts: Vec<_> = standing
            .map(|(office, text)| {
                let (token, body) = (format!("{token}-{office}"), Body::lossy(text));
                wrap(&office.into(), &token, Some(Purpose::Startup), &body)
            })
            .collect();
        parts.push(wrap(from, token.as_str(), *purpose, &self.content.message));
        parts.join("\n\n")
    }

    pub fn check_size(&self) -> Result<()> {
        let text = self.render();
        let escapes = text.bytes().filter(|byte| b"\"\\\n\t".contains(byte)).count();
        if text.len() + escapes + 2 > body::MAX_BYTES { Err(body::too_large()) } else { Ok(()) }
    }
}

fn opening_tag(from: &Sender, token: &str, purpose: Option<Purpose>) -> String {
    match purpose {
        Some(purpose) => format!("[gang:{from}#{token} {purpose}]"),
        None => format!("[gang:{from}#{token}]"),
    }
}

fn wrap(from: &Sender, token: &str, purpose: Option<Purpose>, body: &Body) -> String {
    format!("{} {} [/gang:{from}#{token}]", opening_tag(from, token, purpose), body.as_str())
}
