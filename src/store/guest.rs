//! The directory of a registered sender or a mailbox.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file::{self, At, Survive};
use super::inbox::Inbox;
use super::ledger::Ledger;
use super::lock::Lock;
use crate::error::{Error, Result};
use crate::model::guest::Guest;
use crate::model::secret::Secret;

const PATIENCE: Duration = Duration::from_secs(15);

pub struct GuestDir(pub(super) PathBuf);

impl GuestDir {
    /// The guest does not exist until its record is saved.
    pub fn create(&self) -> Result<()> {
        file::make_dir(&self.0.join("inbox"))?;
        self.0.ancestors().skip(1).take(2).try_for_each(file::sync_dir)
    }

    /// `None` if the guest has been removed.
    pub fn load(&self) -> Result<Option<Guest>> {
        file::load(&self.0.join("guest.json"))
    }

    pub fn save(&self, guest: &Guest) -> Result<()> {
        file::save(&self.0.join("guest.json"), guest, Survive::PowerLoss)
    }

    /// Held to change the record or the inbox. `None` if the guest has been removed.
    pub fn lock(&self) -> Result<Option<Lock>> {
        Lock::wait(&self.0.join("lock"), PATIENCE)
    }

    pub fn inbox(&self) -> Inbox {
        Inbox(self.0.join("inbox"))
    }

    pub fn ledger(&self) -> Ledger {
        Ledger(self.0.clone())
    }

    /// Where a registered sender's key is kept.
    pub fn key_path(&self) -> PathBuf {
        self.0.join("key")
    }

    pub fn revoke(&self) -> Result<()> {
        file::remove(&self.0.join("guest.json"))?;
        file::sync_dir(&self.0)
    }

    pub fn remove(&self) -> Result<()> {
        file::remove_dir(&self.0)
    }
}

/// Writes `secret` to a new private file, which stays only if `activate` then succeeds.
pub fn hand_over(
    secret: &Secret,
    path: &Path,
    activate: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut file = match file::private().write(true).create_new(true).open(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::refused(format!("{} already exists", path.display()))
                .hint("name a new file: a credential never replaces one"));
        }
        opened => opened.at("create", path)?,
    };
    let written = writeln!(file, "{}", secret.reveal()).and_then(|()| file.sync_all());
    written.at("write", path).and_then(|()| activate()).or_else(|e| file::remove(path).and(Err(e)))
}
