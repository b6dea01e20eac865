//! Who a message is from, and the registered senders by which a service proves its name.

use std::path::{Path, PathBuf};

use super::{Caller, Team};
use crate::error::{Error, Result};
use crate::model::event::EventKind;
use crate::model::guest::GuestKind;
use crate::model::id::AgentName;
use crate::model::mail::Sender;
use crate::model::secret::Secret;
use crate::store::read_text;

#[derive(Clone)]
pub enum Signature {
    /// Any name, with no proof.
    Declared(AgentName),
    Registered {
        name: AgentName,
        key_file: PathBuf,
    },
}

impl Team<'_> {
    /// Returns the path of the new sender's key.
    pub fn add_sender(&self, name: &AgentName) -> Result<PathBuf> {
        let admin = self.administer("sender add")?;
        let (id, key_file) = self.admit_guest(GuestKind::Sender, name, None)?;
        self.record(admin.event(EventKind::SenderAdded, name, id)).map(|()| key_file)
    }

    pub fn remove_sender(&self, name: &AgentName) -> Result<()> {
        let admin = self.administer("sender remove")?;
        let id = self.remove_guest(GuestKind::Sender, name)?;
        self.record(admin.event(EventKind::SenderRemoved, name, id))
    }

    pub fn senders(&self) -> Result<Vec<AgentName>> {
        Ok(self.guests(GuestKind::Sender)?.into_iter().map(|(name, _)| name).collect())
    }

    pub(super) fn sender(&self, caller: &Caller, signature: Option<&Signature>) -> Result<Sender> {
        match (caller, signature) {
            (Caller::Agent(agent), None) => Ok(agent.sender()),
            (Caller::Agent(agent), Some(signature)) => {
                let name = &agent.name;
                let error = format!("this is the pane of {name}, which signs as itself");
                Err(Error::refused(error).hint(match signature {
                    Signature::Declared(_) => "leave out --from",
                    Signature::Registered { .. } => "leave out --as",
                }))
            }
            (Caller::Operator, Some(Signature::Declared(name))) => {
                Ok(Sender::SelfDeclared { name: name.to_string() })
            }
            (Caller::Operator, Some(Signature::Registered { name, key_file })) => {
                self.registered(name, key_file)
            }
            (Caller::Operator, None) => {
                Err(Error::refused("outside an agent's pane, a message needs its sender's name")
                    .hint("add --from NAME, for example --from operator"))
            }
        }
    }

    fn registered(&self, name: &AgentName, key_file: &Path) -> Result<Sender> {
        let kind = GuestKind::Sender;
        let sender = self.guest(kind, name)?.ok_or_else(|| self.no_such_guest(kind, name))?;
        // The path is not quoted: a likely mistake is to give the key in its place.
        let key = read_text(key_file)?.ok_or_else(|| {
            Error::refused("the key file does not exist")
                .hint("--credential and GANG_SENDER_CREDENTIAL take the file's path, not the key")
        })?;
        if sender.has_credential(&Secret::offered(&key)) {
            return Ok(sender.sender());
        }
        let current = self.dir.guest(&sender.id).key_path();
        Err(Error::refused(format!("{} is not the key of `{name}`", key_file.display()))
            .hint(format!("its present key was issued as {}", current.display())))
    }
}
