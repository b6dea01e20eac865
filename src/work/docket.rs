//! One job's record: found, changed under its lock, and stored in a safe order.

use std::path::PathBuf;

use chrono::Utc;

use crate::error::{Error, Result};
use crate::model::alert::Trouble;
use crate::model::event::{Actor, Event, EventKind};
use crate::model::id::JobId;
use crate::model::job::engine::Engine;
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Job, RepoId, TaskId};
use crate::model::text::closest;
use crate::store::JobDir;
use crate::team::{Settings, Team};

pub struct Docket {
    pub id: JobId,
    /// They select the job's team, whichever one the caller has selected.
    pub(super) settings: Settings,
    pub(super) dir: JobDir,
}

impl Docket {
    pub fn open(settings: &Settings, id: &JobId) -> Result<Self> {
        let Some(job) = settings.root.job(id).load()? else {
            let ids = settings.root.jobs()?;
            let nearest = closest(id.as_str(), ids.iter().map(JobId::as_str));
            return Err(Error::refused(format!("there is no job `{id}`")).hint(match nearest {
                Some(nearest) => format!("did you mean `{nearest}`? `gang job list` lists them"),
                None => "start one with `gang dispatch`".to_owned(),
            }));
        };
        Self::of(settings, &job)
    }

    pub(super) fn of(settings: &Settings, job: &Job) -> Result<Self> {
        let settings = Settings::load(settings.env.clone(), Some(&job.team))?;
        Ok(Self { id: job.id.clone(), dir: settings.root.job(&job.id), settings })
    }

    pub(super) fn load(&self) -> Result<Job> {
        let gone = || Error::failed(format!("the record of job {} is gone", self.id));
        self.dir.load()?.ok_or_else(gone)
    }

    /// `None` if the team has been taken down.
    pub(super) fn team(&self) -> Result<Option<Team<'_>>> {
        Team::find(&self.settings, &self.settings.team)
    }

    /// Changes the job. If `change` fails, nothing is stored.
    pub(super) fn update<T>(
        &self,
        actor: Option<Actor>,
        change: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<(T, Job)> {
        let _lock = self.dir.lock()?;
        self.advance(&self.load()?, actor, change)
    }

    /// The log comes first, and the record, which would stop a repeat, last.
    pub(super) fn advance<T>(
        &self,
        stored: &Job,
        actor: Option<Actor>,
        change: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<(T, Job)> {
        let (mut job, mut entries) = (stored.clone(), Vec::new());
        let mut engine = Engine { job: &mut job, now: Utc::now(), actor, entries: &mut entries };
        let outcome = change(&mut engine)?;
        engine.settle(self.settings.root.drain()?.covers(&stored.charter.project));
        self.dir.log(&job).append(&entries)?;
        if job != *stored {
            self.dir.save(&job)?;
            self.dir.bells().ring()?;
        }
        for (trouble, concern) in job.alerts(stored) {
            self.alert(&job, trouble, concern.line())?;
        }
        Ok((outcome, job))
    }

    /// What it is about has happened, so that must not be reported as having failed with it.
    pub(super) fn alert(&self, job: &Job, trouble: Trouble, reason: String) -> Result<()> {
        let alert = Event::new(EventKind::Alert).job(job.id.clone()).status(trouble.as_str());
        let raised =
            self.team().and_then(|it| it.map_or(Ok(()), |it| it.alert(alert.reason(reason))));
        raised.or_else(|error| {
            let failed = Entry::new(EntryKind::StepFailed).text(format_args!("alert: {error}"));
            self.dir.log(job).append(&[failed])
        })
    }

    pub(super) fn intent(&self, job: &Job) -> Result<String> {
        Ok(String::from_utf8_lossy_owned(self.dir.kept(&job.charter.intent)?))
    }

    /// The winning answer, if that is the job's result.
    pub(super) fn answer(&self, job: &Job) -> Result<Option<String>> {
        let bytes = job.answer().map(|answer| self.dir.kept(&answer.sha256)).transpose()?;
        Ok(bytes.map(String::from_utf8_lossy_owned))
    }

    /// Both harnesses with a trust dialog carry a repository's trust over to its linked worktrees,
    /// wherever those lie. So they lie outside the user's checkout. None lies beside another, where
    /// a command's `../api` would be some other worker's code.
    pub(super) fn worktree_path(&self, job: &Job, task: TaskId) -> PathBuf {
        self.dir.worktrees.join(task.to_string()).join(job.tasks[task].name.as_str())
    }

    /// Where the task's commit is checked.
    pub(super) fn trial_path(&self, job: &Job, task: TaskId) -> PathBuf {
        self.dir.worktrees.join(format!("_check-{}", job.tasks[task].name))
    }

    pub(super) fn bench_path(&self, job: &Job, repo: RepoId) -> PathBuf {
        self.dir.worktrees.join(format!("_bench-{}", job.repos[repo].name))
    }
}
