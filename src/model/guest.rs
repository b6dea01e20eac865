//! Guests hold a name in a team by a secret rather than by a pane: registered senders, which only
//! write, and the mailboxes of outside agents.

use serde::{Deserialize, Serialize};

use super::grant::Grant;
use super::id::{AgentName, HitchId};
use super::mail::Sender;
use super::secret::{Digest, Secret};
use super::time::Time;
use super::webhook::Subscription;
use super::words;

words! {
    /// The word starts the guest's ID, so a name's link alone says what holds the name.
    pub enum GuestKind {
        Sender = "sender",
        Mailbox = "outside",
    }
}

impl GuestKind {
    /// `None` for an agent's ID.
    pub fn of(id: &HitchId) -> Option<Self> {
        let (prefix, _) = id.as_str().split_once('-')?;
        Self::ALL.iter().copied().find(|kind| kind.as_str() == prefix)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Sender => "registered sender",
            Self::Mailbox => "mailbox",
        }
    }
}

/// One record holds the credential and all that came of it, so one write revokes them together.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guest {
    pub id: HitchId,
    pub name: AgentName,
    pub created_at: Time,
    credential: Digest,
    pub(super) grants: Vec<Grant>,
    pub(super) subscriptions: Vec<Subscription>,
}

impl Guest {
    pub fn new(kind: GuestKind, name: AgentName, now: Time) -> (Self, Secret) {
        Self::issue(HitchId::random_with(kind.as_str()), name, now)
    }

    /// The same guest with a new credential, and nothing that the old one obtained.
    pub fn rotated(self) -> (Self, Secret) {
        Self::issue(self.id, self.name, self.created_at)
    }

    fn issue(id: HitchId, name: AgentName, created_at: Time) -> (Self, Secret) {
        let secret = Secret::mint(&id);
        let credential = secret.digest();
        (Self { id, name, created_at, credential, grants: vec![], subscriptions: vec![] }, secret)
    }

    pub fn has_credential(&self, offered: &Secret) -> bool {
        self.credential == offered.digest()
    }

    pub fn sender(&self) -> Sender {
        let name = self.name.clone();
        match GuestKind::of(&self.id) {
            Some(GuestKind::Mailbox) => Sender::Outside { name, hitch_id: self.id.clone() },
            _ => Sender::Registered { name },
        }
    }
}
