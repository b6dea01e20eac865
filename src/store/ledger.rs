//! What was sent under each ID that a sender chose, so that a repeat can be told from a reuse.
//!
//! An entry is a link from the ID to the message's digest: it is there whole or not at all.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::Duration;

use super::file::{self, At};
use super::lock::Lock;
use crate::error::Result;
use crate::model::id::MessageId;

const PATIENCE: Duration = Duration::from_secs(15);

/// The directory that holds `sent/` and its lock.
pub struct Ledger(pub(super) PathBuf);

impl Ledger {
    /// Held from looking for an earlier copy until this one is stored. `None` if the owner is gone.
    pub fn lock(&self) -> Result<Option<Lock>> {
        Lock::wait(&self.0.join("sent.lock"), PATIENCE)
    }

    pub fn contradicts(&self, id: &MessageId, digest: &str) -> Result<bool> {
        let link = self.0.join("sent").join(id.as_str());
        let noted = fs::read_link(&link).found("read", &link)?;
        Ok(noted.is_some_and(|noted| noted.as_os_str() != digest))
    }

    /// Replaces the entry of an attempt that stored nothing.
    pub fn note(&self, id: &MessageId, digest: &str) -> Result<()> {
        let dir = self.0.join("sent");
        let link = dir.join(id.as_str());
        file::make_dir(&dir)?;
        file::remove(&link)?;
        symlink(digest, &link).at("create", &link)
    }
}
