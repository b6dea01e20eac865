//! One agent's directory.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::bell::Bells;
use super::file::{self, At, Draft, Survive};
use super::inbox::Inbox;
use super::lock::Lock;
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::observation::Signal;
use crate::os::crash;

/// Longer than any holder needs, even one that is waiting out a frozen tmux.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct AgentDir {
    pub path: PathBuf,
}

impl AgentDir {
    /// Makes the directory whole before it gets its name, with the agent already in it and locked.
    pub(super) fn create(&self, agent: &Agent) -> Result<Lock> {
        let draft = Self { path: self.path.with_file_name(format!(".{}", agent.id)) };
        for part in ["inbox", "signals", "bells", "bin"] {
            file::make_dir(&draft.path.join(part))?;
        }
        draft.save(agent)?;
        let lock = draft.lock()?.ok_or_else(|| Error::refused("the team has been taken down"))?;
        crash::point("publish");
        std::fs::rename(&draft.path, &self.path).at("create", &self.path)?;
        self.path.parent().map_or(Ok(()), file::sync_dir).map(|()| lock)
    }

    /// `None` if the agent has been dropped.
    pub fn load(&self) -> Result<Option<Agent>> {
        file::load(&self.path.join("agent.json"))
    }

    pub fn save(&self, agent: &Agent) -> Result<()> {
        file::save(&self.path.join("agent.json"), agent, Survive::PowerLoss)
    }

    /// `None` if the agent has been dropped.
    pub fn lock(&self) -> Result<Option<Lock>> {
        Lock::wait(&self.path.join("lock"), PATIENCE)
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::attempt(&self.path.join("lock"))
    }

    /// Held by the one background process that follows this agent's unfinished business.
    pub fn try_courier_lock(&self) -> Result<Option<Lock>> {
        Lock::attempt(&self.path.join("courier.lock"))
    }

    pub fn inbox(&self) -> Inbox {
        Inbox(self.path.join("inbox"))
    }

    pub fn bells(&self) -> Bells {
        Bells(self.path.join("bells"))
    }

    pub fn post_signal(&self, signal: &Signal) -> Result<()> {
        let nanos = signal.at.timestamp_nanos_opt().unwrap_or_default();
        let name = format!("signals/{nanos:020}-{}.json", std::process::id());
        file::save(&self.path.join(name), signal, Survive::Crash)
    }

    /// The names of the hook calls not yet folded in, oldest first.
    pub fn signal_names(&self) -> Result<Vec<String>> {
        file::list(&self.path.join("signals"))
    }

    pub fn signal(&self, name: &str) -> Result<Option<Signal>> {
        file::load(&self.path.join("signals").join(name))
    }

    pub fn remove_signal(&self, name: &str) -> Result<()> {
        file::remove(&self.path.join("signals").join(name))
    }

    /// Writes a private file for the harness to read.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Draft::write(&self.path.join(name), text.as_bytes(), Survive::Crash)?.publish().map(drop)
    }

    /// A directory that holds `gang` and nothing else, so that it shadows nothing on a `PATH`.
    pub fn provide(&self, gang: &Path) -> Result<PathBuf> {
        let (dir, link) = (self.path.join("bin"), self.path.join("bin/gang"));
        file::remove(&link)?;
        std::os::unix::fs::symlink(gang, &link).at("create", &link)?;
        Ok(dir)
    }

    pub fn remove(&self) -> Result<()> {
        file::remove_dir(&self.path)
    }
}
