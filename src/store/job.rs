//! One job's directory, and what all jobs share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bell::Bells;
use super::file::{self, At, Draft, Survive};
use super::lock::Lock;
use super::log::Log;
use super::root::Root;
use super::team::{TeamDir, parsed};
use crate::error::{Error, Result};
use crate::model::event::FileRef;
use crate::model::id::{JobId, ProjectName};
use crate::model::job::Job;
use crate::model::text::sha256;

const PATIENCE: Duration = Duration::from_mins(1);
/// Enough for a runner that is being killed to be gone.
const RUNNER_PATIENCE: Duration = Duration::from_secs(5);

/// An empty file beside the record of a job that has ended, and has no step left to take.
const ENDED: &str = "ended";

/// The files of a worktree that gang's own commands left there, each with its size and time.
pub type Litter = BTreeMap<String, (u64, i64, i64)>;

/// Where no new worker may start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drain {
    pub everywhere: bool,
    pub projects: BTreeSet<ProjectName>,
}

impl Drain {
    pub fn covers(&self, project: &str) -> bool {
        self.everywhere || self.projects.iter().any(|name| name.as_str() == project)
    }
}

pub struct JobDir {
    pub path: PathBuf,
    /// Apart from the records, so that no agent's directory lies among them.
    pub worktrees: PathBuf,
}

impl Root {
    pub fn job(&self, id: &JobId) -> JobDir {
        let (path, worktrees) = (self.path.join("jobs"), self.path.join("worktrees"));
        JobDir { path: path.join(id.as_str()), worktrees: worktrees.join(id.as_str()) }
    }

    pub fn jobs(&self) -> Result<Vec<JobId>> {
        Ok(parsed(file::list(&self.path.join("jobs"))?))
    }

    /// Leaves out jobs that have ended, without reading them. A crash can leave one in.
    pub fn open_jobs(&self) -> Result<Vec<JobId>> {
        let mut ids = self.jobs()?;
        ids.retain(|id| !self.job(id).path.join(ENDED).exists());
        Ok(ids)
    }

    /// Orders changes to the drain, and to a repository's list of worktrees, which Git does not.
    pub fn lock_jobs(&self) -> Result<Lock> {
        file::make_dir(&self.path)?;
        wait(self.path.join("jobs.lock"), PATIENCE)
    }

    pub fn drain(&self) -> Result<Drain> {
        Ok(file::load(&self.path.join("drain.json"))?.unwrap_or_default())
    }

    pub fn save_drain(&self, drain: &Drain) -> Result<()> {
        file::save(&self.path.join("drain.json"), drain, Survive::PowerLoss)
    }
}

impl TeamDir {
    /// The jobs whose runners have started in this team, and have not left of their own accord.
    pub fn charges(&self) -> Result<Vec<JobId>> {
        Ok(parsed(file::list(&self.path.join("charges"))?))
    }

    pub fn add_charge(&self, job: &JobId) -> Result<()> {
        let dir = self.path.join("charges");
        file::make_dir(&dir).and_then(|()| touch(&dir.join(job.as_str())))
    }

    pub fn remove_charge(&self, job: &JobId) -> Result<()> {
        file::remove(&self.path.join("charges").join(job.as_str()))
    }
}

impl JobDir {
    /// Fails rather than share a directory with an earlier job.
    pub fn create(&self) -> Result<()> {
        let jobs = self.path.parent().unwrap_or(&self.path);
        file::make_dir(jobs)?;
        let mut builder = fs::DirBuilder::new();
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&self.path).at("create", &self.path)?;
        for part in ["bells", "files", "litter"] {
            file::make_dir(&self.path.join(part))?;
        }
        file::make_dir(&self.worktrees)?;
        file::sync_dir(jobs)
    }

    pub fn load(&self) -> Result<Option<Job>> {
        file::load(&self.path.join("job.json"))
    }

    pub fn save(&self, job: &Job) -> Result<()> {
        file::save(&self.path.join("job.json"), job, Survive::PowerLoss)?;
        let is_over = job.progress.ending.is_some() && job.is_at_rest(chrono::Utc::now());
        if is_over { touch(&self.path.join(ENDED)) } else { Ok(()) }
    }

    /// The record as it is stored, for telling cheaply whether it has changed.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let path = self.path.join("job.json");
        fs::read(&path).at("read", &path)
    }

    /// Held while the record is changed.
    pub fn lock(&self) -> Result<Lock> {
        wait(self.path.join("lock"), PATIENCE)
    }

    /// Held by the runner for as long as it lives.
    pub fn lock_runner(&self) -> Result<Lock> {
        wait(self.path.join("runner.lock"), RUNNER_PATIENCE)
    }

    pub fn has_runner(&self) -> Result<bool> {
        Lock::is_held(&self.path.join("runner.lock"))
    }

    /// Held by a command that starts a runner, lands the job or cleans it.
    pub fn lock_command(&self) -> Result<Lock> {
        wait(self.path.join("command.lock"), PATIENCE)
    }

    pub fn bells(&self) -> Bells {
        Bells(self.path.join("bells"))
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.join("log.jsonl")
    }

    pub fn log(&self, job: &Job) -> Log {
        Log { id: job.log_id.clone(), path: self.log_path(), bells: self.bells() }
    }

    /// Stores a file under its own digest.
    pub fn keep(&self, bytes: &[u8]) -> Result<FileRef> {
        let sha256 = sha256(bytes);
        let path = self.path.join("files").join(&sha256);
        Draft::write(&path, bytes, Survive::PowerLoss)?.publish()?;
        Ok(FileRef { path, sha256 })
    }

    pub fn kept(&self, digest: &str) -> Result<Vec<u8>> {
        let path = self.path.join("files").join(digest);
        let changed = || Error::failed(format!("{} has been changed", path.display()));
        Some(fs::read(&path).at("read", &path)?).filter(|b| sha256(b) == digest).ok_or_else(changed)
    }

    pub fn litter(&self, worktree: &str) -> Result<Litter> {
        Ok(file::load(&self.path.join("litter").join(worktree))?.unwrap_or_default())
    }

    pub fn save_litter(&self, worktree: &str, litter: &Litter) -> Result<()> {
        file::save(&self.path.join("litter").join(worktree), litter, Survive::PowerLoss)
    }
}

fn touch(path: &Path) -> Result<()> {
    file::private().append(true).create(true).open(path).at("create", path).map(drop)
}

fn wait(path: PathBuf, patience: Duration) -> Result<Lock> {
    let gone = || Error::failed(format!("the directory of {} is gone", path.display()));
    Lock::wait(&path, patience)?.ok_or_else(gone)
}
