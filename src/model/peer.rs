//! Teams on other hosts: how they are enrolled and addressed, and what passes between them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::id::{AgentName, HostName, MessageId, PeerMessageId, RemotePath, SshWord};
use super::mail::Receipt;
use super::text::closest;
use super::{body, words};
use crate::error::{Error, Result};

/// Room for the largest body with every character escaped, and the fields around it.
pub const MAX_REQUEST: usize = 6 * body::MAX_BYTES + (64 << 10);

/// `THING` in this team, or `HOST:THING`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosted<T> {
    pub host: Option<HostName>,
    pub local: T,
}

impl<T> From<T> for Hosted<T> {
    fn from(local: T) -> Self {
        Self { host: None, local }
    }
}

impl<T: FromStr<Err = String>> FromStr for Hosted<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some((host, local)) => Ok(Self { host: Some(host.parse()?), local: local.parse()? }),
            None => text.parse::<T>().map(Self::from),
        }
    }
}

impl<T: Display> Display for Hosted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}:"))?;
        self.local.fmt(f)
    }
}

impl<T: Display> Serialize for Hosted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How to reach a host. Every field is one plain word to ssh and to the remote shell.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peer {
    pub ssh: SshWord,
    pub user: Option<SshWord>,
    pub gang: RemotePath,
    pub team: SshWord,
}

#[derive(Debug, Default)]
pub struct Peers(BTreeMap<HostName, Peer>);

impl Peers {
    pub fn get(&self, host: &HostName) -> Result<&Peer> {
        self.0.get(host).ok_or_else(|| {
            let error = Error::refused(format!("GANG_PEERS has no host named `{host}`"));
            error.hint(match closest(host.as_str(), self.0.keys().map(HostName::as_str)) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("enrol it in the config file: GANG_PEERS={EXAMPLE}"),
            })
        })
    }

    /// How many hosts a reader could take this name for.
    pub fn named_like(&self, name: &str) -> usize {
        self.0.keys().filter(|host| host.as_str().eq_ignore_ascii_case(name)).count()
    }
}

const EXAMPLE: &str = r#"{"HOST": {"ssh": "ALIAS", "gang": "/usr/bin/gang", "team": "gangline"}}"#;

impl FromStr for Peers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let peers = serde_json::from_str(if text.is_empty() { "{}" } else { text });
        let peers = Self(peers.map_err(|cause| format!("{cause}; it takes JSON like {EXAMPLE}"))?);
        match peers.0.keys().find(|host| peers.named_like(host.as_str()) > 1) {
            Some(host) => Err(format!("`{host}` differs from another host only by case")),
            None => Ok(peers),
        }
    }
}

words! {
    /// What a peer's sender is, when it is not an agent.
    pub enum PeerClass {
        Registered = "registered",
    }
}

/// A message or, with no `from`, `to` and `body`, a question about one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The sending host.
    pub host: HostName,
    /// The receiving team.
    pub team: SshWord,
    pub id: PeerMessageId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<PeerClass>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// How long a question may wait for a final receipt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_ms: Option<u32>,
}

impl Request {
    pub fn about(host: HostName, team: SshWord, id: PeerMessageId) -> Self {
        Self { host, team, id, from: None, class: None, to: None, body: None, wait_ms: None }
    }

    /// Each host has IDs of its own, so none can repeat or ask after another's message.
    pub fn stored_id(&self) -> MessageId {
        MessageId::derived("peer", format_args!("{}.{}", self.host, self.id))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Stored {
        id: MessageId,
        outcome: Receipt,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
    Refused {
        error: String,
        /// The team's mail was searched for the ID. If not, an earlier copy may be there.
        #[serde(default)]
        searched: bool,
    },
}

/// Whether a cause would tell a peer how this machine's files are laid out.
pub fn is_private(cause: &str) -> bool {
    cause.contains('/')
}

/// What a peer is told of a cause.
pub fn disclose(cause: String) -> String {
    match is_private(&cause) {
        true => {
            "the cause names a private path; see `gang log` or `gang doctor` on that host".into()
        }
        false => cause,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_enrolled_can_pass_for_an_option_a_command_or_a_label() {
        let enrol = |host: &str, field: &str, value: &str| {
            let mut peer = serde_json::json!({"ssh": "b.lan", "gang": "/bin/gang", "team": "t"});
            peer[field] = value.into();
            serde_json::json!({"a": {"ssh": "a", "gang": "/g", "team": "t"}, host: peer})
                .to_string()
                .parse::<Peers>()
        };
        assert!(enrol("b", "user", "_svc").is_ok());
        for host in ["A", "Self-Declared", "registered", "hitch", "b:c", ""] {
            assert!(enrol(host, "team", "t").is_err(), "{host}");
        }
        let fields =
            [("ssh", "-v"), ("user", "a b"), ("team", "t;x"), ("gang", "gang"), ("x", "y")];
        for (field, value) in fields.into_iter().chain([("gang", "/$HOME/gang")]) {
            assert!(enrol("b", field, value).is_err(), "{field}: {value}");
        }
    }
}
