//! Registering and removing guests. They take their names from the same stock as agents.

use std::path::{Path, PathBuf};

use chrono::Utc;

use super::Team;
use crate::error::{Error, Result};
use crate::model::event::{Actor, Event, EventKind};
use crate::model::guest::{Guest, GuestKind};
use crate::model::id::{AgentName, HitchId};
use crate::store::{Lock, hand_over};

impl Team<'_> {
    /// The guest of this kind that holds the name.
    pub(super) fn guest(&self, kind: GuestKind, name: &AgentName) -> Result<Option<Guest>> {
        self.guest_id(kind, name)?.map_or(Ok(None), |id| self.dir.guest(&id).load())
    }

    fn guest_id(&self, kind: GuestKind, name: &AgentName) -> Result<Option<HitchId>> {
        Ok(self.dir.resolve(name)?.filter(|id| GuestKind::of(id) == Some(kind)))
    }

    /// The guests of one kind by name, whether or not their records can be read.
    pub(super) fn guests(&self, kind: GuestKind) -> Result<Vec<(AgentName, HitchId)>> {
        // Most teams have none, and need not read every name to learn that.
        if self.dir.guest_ids(kind)?.is_empty() {
            return Ok(Vec::new());
        }
        let held = |name: AgentName| Ok(self.guest_id(kind, &name)?.map(|id| (name, id)));
        self.dir.names()?.into_iter().filter_map(|name| held(name).transpose()).collect()
    }

    /// Why the name cannot be used as an agent's, if a guest holds it.
    pub(super) fn held_by_guest(&self, name: &AgentName) -> Option<Error> {
        let kind = GuestKind::of(&self.dir.resolve(name).ok()??)?;
        let error = Error::refused(format!("`{name}` is the name of a {}", kind.noun()));
        Some(error.hint(format!("use another name, or free it with `gang {kind} remove {name}`")))
    }

    pub(super) fn no_such_guest(&self, kind: GuestKind, name: &AgentName) -> Error {
        Error::refused(format!("team `{}` has no {} named `{name}`", self.name, kind.noun())).hint(
            match kind {
                GuestKind::Sender => "`gang sender list` lists them",
                GuestKind::Mailbox => "`gang roster` lists them as outside",
            },
        )
    }

    /// Refuses a caller who may not hand out or revoke credentials, and takes the team's lock.
    pub(super) fn administer(&self, command: &'static str) -> Result<Administration> {
        let caller = self.caller()?;
        caller.must_lead("hand out or revoke a credential")?;
        let lock = self.dir.lock()?.ok_or_else(|| Error::refused("the team is down"))?;
        Ok(Administration { command, actor: caller.actor(), _lock: lock })
    }

    /// Returns the guest's ID and where its secret is: in `file`, or else in the team's state.
    pub(super) fn admit_guest(
        &self,
        kind: GuestKind,
        name: &AgentName,
        file: Option<&Path>,
    ) -> Result<(HitchId, PathBuf)> {
        let (guest, secret) = Guest::new(kind, name.clone(), Utc::now());
        if self.settings.peers.named_like(name.as_str()) > 0 {
            return Err(Error::refused(format!("`{name}` is the name of a host in GANG_PEERS"))
                .hint("use another name"));
        } else if !self.dir.claim(name, &guest.id)? {
            return Err(self.name_taken(name));
        }
        let dir = self.dir.guest(&guest.id);
        let path = file.map_or_else(|| dir.key_path(), Path::to_owned);
        match dir.create().and_then(|()| hand_over(&secret, &path, || dir.save(&guest))) {
            Ok(()) => Ok((guest.id, path)),
            Err(error) => dir.remove().and(self.dir.release(name, &guest.id)).and(Err(error)),
        }
    }

    /// Revokes first and frees the name last, so a removal that was cut short can be run again.
    /// The record is never read, so a damaged guest can be removed too.
    pub(super) fn remove_guest(&self, kind: GuestKind, name: &AgentName) -> Result<HitchId> {
        let id = self.guest_id(kind, name)?.ok_or_else(|| self.no_such_guest(kind, name))?;
        let dir = self.dir.guest(&id);
        if let Some(_lock) = dir.lock()? {
            dir.revoke()?;
            for message in dir.inbox().ids()? {
                self.fail_fetch(name, &id, message, "the mailbox was removed")?;
            }
            dir.remove()?;
        }
        self.dir.release(name, &id).map(|()| id)
    }
}

/// One command's leave to change the team's guests.
pub(super) struct Administration {
    command: &'static str,
    actor: Actor,
    _lock: Lock,
}

impl Administration {
    pub fn event(&self, kind: EventKind, name: &AgentName, id: HitchId) -> Event {
        let event = Event::new(kind).hitch_id(id).name(name.clone());
        event.command(self.command).actor(self.actor.clone())
    }
}
