//! One team's directory.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::AgentDir;
use super::bell::Bells;
use super::file::{self, At, Survive};
use super::guest::GuestDir;
use super::ledger::Ledger;
use super::lock::Lock;
use super::log::Log;
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Pane};
use crate::model::guest::GuestKind;
use crate::model::id::{AgentName, HitchId, MessageId, Token};
use crate::model::mail::{Outcome, Receipt};
use crate::model::time::Time;
use crate::os::crash;
use crate::os::timer::Scheduler;

const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TeamRecord {
    /// Tells this team from an earlier one of the same name.
    pub log_id: Token,
    /// The tmux server that holds the team's panes, whichever one the caller is in.
    pub socket: Option<PathBuf>,
}

/// The timer that is armed now, or why there is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watchdog {
    /// Any other unit's tick has been superseded.
    pub unit: String,
    /// Absent when no timer could be armed.
    pub scheduler: Option<Scheduler>,
    pub due: Time,
    /// Whether a timer has been seen to fire since a command last had to arm one.
    pub proven: bool,
    /// What the last tick found wrong, so that a lasting fault is logged once.
    pub faults: Vec<String>,
}

pub struct TeamDir {
    pub path: PathBuf,
}

impl TeamDir {
    /// Makes what is missing, and takes the lock that orders hitches and `down`.
    pub fn create(&self) -> Result<Lock> {
        loop {
            file::make_dir(&self.path)?;
            let Some(lock) = self.lock()? else { continue };
            for part in ["agents", "names", "receipts", "bells/log", "bells/watchdog"] {
                file::make_dir(&self.path.join(part))?;
            }
            return Ok(lock);
        }
    }

    /// A directory with no record is all that a crash left of a first hitch.
    pub(super) fn exists(&self) -> bool {
        self.path.join("team.json").try_exists().unwrap_or(true)
    }

    /// `None` if the team is gone, perhaps taken down by whoever held the lock.
    pub fn lock(&self) -> Result<Option<Lock>> {
        use std::os::unix::fs::MetadataExt;
        let path = self.path.join("lock");
        let Some(lock) = Lock::wait(&path, PATIENCE)? else { return Ok(None) };
        let held = lock.file.metadata().at("lock", &path)?.ino();
        let current = fs::metadata(&path).found("lock", &path)?;
        Ok(current.is_some_and(|current| current.ino() == held).then_some(lock))
    }

    pub fn load(&self) -> Result<Option<TeamRecord>> {
        file::load(&self.path.join("team.json")).map_err(|error| match error.damaged {
            true => error.hint(
                "restore it from a backup; or close the team's tmux session, \
                 move the team's directory out of the state root, and run `gang up`",
            ),
            false => error,
        })
    }

    pub fn save(&self, record: &TeamRecord) -> Result<()> {
        file::save(&self.path.join("team.json"), record, Survive::PowerLoss)
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.join("log.jsonl")
    }

    pub fn log(&self, record: &TeamRecord) -> Log {
        let bells = Bells(self.path.join("bells/log"));
        Log { id: record.log_id.clone(), path: self.log_path(), bells }
    }

    pub fn agent(&self, id: &HitchId) -> AgentDir {
        AgentDir { path: self.path.join("agents").join(id.as_str()) }
    }

    pub fn hitch_ids(&self) -> Result<Vec<HitchId>> {
        Ok(parsed(file::list(&self.path.join("agents"))?))
    }

    /// Stores a new agent under its name, and returns its lock; `None` if the name is taken.
    pub fn register(&self, agent: &Agent) -> Result<Option<Lock>> {
        let claimed = self.claim(&agent.name, &agent.id)?;
        claimed.then(|| self.agent(&agent.id).create(agent)).transpose()
    }

    /// `false` if the name is taken. The caller holds the team's lock.
    pub fn claim(&self, name: &AgentName, id: &HitchId) -> Result<bool> {
        // A crash can leave a link to an agent that was never made, is gone or has been renamed.
        if let Some(holder) = self.resolve(name)?
            && self.has_left(&holder, name)
        {
            self.release(name, &holder)?;
        }
        let link = self.name_path(name);
        crash::point("claim");
        match std::os::unix::fs::symlink(id.as_str(), &link) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.at("create", &link).map(|()| true),
        }
    }

    fn has_left(&self, holder: &HitchId, name: &AgentName) -> bool {
        match GuestKind::of(holder) {
            Some(_) => self.guest(holder).load().is_ok_and(|guest| guest.is_none()),
            None => self.agent(holder).load().is_ok_and(|a| a.is_none_or(|a| a.name != *name)),
        }
    }

    pub fn guest(&self, id: &HitchId) -> GuestDir {
        GuestDir(self.path.join("guests").join(id.as_str()))
    }

    pub fn guest_ids(&self, kind: GuestKind) -> Result<Vec<HitchId>> {
        let mut ids: Vec<HitchId> = parsed(file::list(&self.path.join("guests"))?);
        ids.retain(|id| GuestKind::of(id) == Some(kind));
        Ok(ids)
    }

    pub fn peer_ledger(&self) -> Ledger {
        Ledger(self.path.clone())
    }

    /// Rung when any mailbox gets mail.
    pub fn mailbox_bells(&self) -> Bells {
        Bells(self.path.join("bells/mailboxes"))
    }

    /// Held by the one server of the team's mailboxes; `None` if there is one already.
    pub fn try_server_lock(&self) -> Result<Option<Lock>> {
        file::make_dir(&self.mailbox_bells().0)?;
        Lock::attempt(&self.path.join("server.lock"))
    }

    pub fn resolve(&self, name: &AgentName) -> Result<Option<HitchId>> {
        let link = self.name_path(name);
        let parse = |target: PathBuf| target.to_string_lossy().parse().map_err(Error::failed);
        fs::read_link(&link).found("read", &link)?.map(parse).transpose()
    }

    pub fn release(&self, name: &AgentName, id: &HitchId) -> Result<()> {
        match self.resolve(name)? {
            Some(holder) if holder == *id => file::remove(&self.name_path(name)),
            _ => Ok(()),
        }
    }

    pub fn names(&self) -> Result<Vec<AgentName>> {
        Ok(parsed(file::list(&self.path.join("names"))?))
    }

    fn name_path(&self, name: &AgentName) -> PathBuf {
        self.path.join("names").join(name.as_str())
    }

    fn receipt_path(&self, id: &MessageId) -> PathBuf {
        self.path.join(format!("receipts/{id}.json"))
    }

    /// A damaged receipt still shows that its message has left the queue.
    pub fn receipt(&self, id: &MessageId) -> Result<Option<Outcome>> {
        match file::load(&self.receipt_path(id)) {
            Err(error) if error.damaged => {
                let reason = Some(format!("{}; `gang log` has its outcome", error.message));
                Ok(Some(Outcome { id: id.clone(), receipt: Receipt::Unverified, reason }))
            }
            loaded => loaded,
        }
    }

    pub fn save_receipt(&self, outcome: &Outcome) -> Result<()> {
        file::save(&self.receipt_path(&outcome.id), outcome, Survive::PowerLoss)
    }

    /// Where the payload of the last prompt that was rejected as not this agent's is kept.
    pub fn foreign_submit(&self, id: &HitchId) -> PathBuf {
        self.path.join(format!("foreign-submits/{id}.json"))
    }

    pub fn keep_foreign_submit(&self, id: &HitchId, payload: &str) -> Result<()> {
        file::make_dir(&self.path.join("foreign-submits"))?;
        let path = self.foreign_submit(id);
        file::Draft::write(&path, payload.as_bytes(), Survive::Crash)?.publish().map(drop)
    }

    /// A record that a power cut damaged described a timer that is gone too.
    pub fn watchdog(&self) -> Option<Watchdog> {
        file::load(&self.path.join("watchdog.json")).ok().flatten()
    }

    pub fn save_watchdog(&self, watchdog: Option<&Watchdog>) -> Result<()> {
        let path = self.path.join("watchdog.json");
        match watchdog {
            Some(watchdog) => file::save(&path, watchdog, Survive::Crash),
            None => file::remove(&path),
        }
    }

    /// What the config file held when it was last seen to be sound.
    pub fn kept_config(&self) -> Option<BTreeMap<String, String>> {
        file::load(&self.path.join("config.json")).ok().flatten()
    }

    pub fn keep_config(&self, config: &BTreeMap<String, String>) -> Result<()> {
        if self.kept_config().as_ref() == Some(config) {
            return Ok(());
        }
        file::save(&self.path.join("config.json"), config, Survive::Crash)
    }

    pub fn lock_watchdog(&self) -> Result<Option<Lock>> {
        Lock::wait(&self.path.join("watchdog.lock"), Duration::from_secs(15))
    }

    pub fn window(&self, name: &AgentName) -> Result<Option<Pane>> {
        file::load(&self.path.join("windows").join(format!("{name}.json")))
    }

    pub fn save_window(&self, name: &AgentName, pane: &Pane) -> Result<()> {
        let dir = self.path.join("windows");
        file::make_dir(&dir)?;
        file::save(&dir.join(format!("{name}.json")), pane, Survive::PowerLoss)
    }

    pub fn windows(&self) -> Result<Vec<Pane>> {
        let dir = self.path.join("windows");
        file::list(&dir)?
            .iter()
            .filter_map(|name| file::load(&dir.join(name)).transpose())
            .collect()
    }

    pub fn watchdog_bells(&self) -> Bells {
        Bells(self.path.join("bells/watchdog"))
    }

    pub fn remove(&self) -> Result<()> {
        file::remove_dir(&self.path)
    }
}

pub(super) fn parsed<T: std::str::FromStr>(names: Vec<String>) -> Vec<T> {
    names.into_iter().filter_map(|name| name.parse().ok()).collect()
}
