//! How a job ends: landed or cancelled, and then cleaned.

use super::Engine;
use crate::error::{Error, Result};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Ending, JobState, Phase, Prior, RepoId, TaskId, TaskKind};

impl Engine<'_> {
    pub fn cancel(&mut self, only: Option<TaskId>) -> Result<()> {
        if self.job.progress.ending == Some(Ending::Cancelled) {
            return Ok(());
        }
        self.must_be_open()?;
        if let Some(id) = only {
            let (job, task) = (&self.job.id, &self.job.tasks[id]);
            if task.run.phase == Phase::Done {
                return Err(Error::refused(format!("the task {} is done", task.name))
                    .hint(format!("`gang job cancel {job}` keeps all of the job from landing")));
            }
            self.log_command(self.about(id, EntryKind::Cancelled));
        }
        for id in only.map_or(self.ids(), |id| id..id + 1) {
            if !self.job.tasks[id].has_ended() {
                self.stop(id, "it was cancelled");
            }
            self.run(id).winding_down = false;
        }
        if only.is_none() {
            self.finish(Ending::Cancelled, Entry::new(EntryKind::Cancelled));
        }
        Ok(())
    }

    /// Has the job go on without a task, of which nothing was accepted.
    pub fn waive(&mut self, id: TaskId) -> Result<()> {
        let (job, task) = (&*self.job, &self.job.tasks[id]);
        let mut others = job.tasks.iter().filter(|it| it.contributes() && it.name != task.name);
        let objection = match others.clone().find(|other| other.after.contains(&id)) {
            _ if task.kind != TaskKind::Work => Some("the job depends on its report".into()),
            _ if task.run.accepted.is_some() => Some("its work has been accepted".into()),
            Some(later) => Some(format!("{} comes after it", later.name)),
            None => others.next().is_none().then(|| "it is the job's only work".into()),
        };
        if let Some(why) = objection {
            return Err(Error::refused(format!("{} cannot be left out: {why}", task.name)));
        }
        self.cancel(Some(id))?;
        self.run(id).void = true;
        Ok(())
    }

    /// Fails a task without waiting for its worker's turn to end.
    pub(super) fn stop(&mut self, id: TaskId, why: &str) {
        self.fail(id, why.to_owned());
        self.run(id).winding_down = false;
    }

    fn finish(&mut self, ending: Ending, entry: Entry) {
        for (seat, effort) in self.job.effort() {
            self.log(Entry::new(EntryKind::Effort).text(format_args!("{seat}: {effort}")));
        }
        self.log_command(entry);
        self.job.progress.ending = Some(ending);
    }

    /// Refuses unless the job is ready and this is its digest.
    pub fn begin_landing(&mut self, digest: &str) -> Result<()> {
        let id = &self.job.id;
        if self.job.landable()? != digest {
            return Err(Error::refused(format!(
                "that is not the digest of what job {id} has staged"
            ))
            .hint(format!("`gang job diff {id}` shows the change and its digest")));
        }
        self.job.progress.landing = true;
        self.log_command(Entry::new(EntryKind::LandingStarted).text(digest));
        Ok(())
    }

    pub fn moving(&mut self, repo: RepoId, moved: Option<Prior>) {
        self.job.repos[repo].staging.moved = moved;
    }

    pub fn pull_opened(&mut self, repo: RepoId, url: String) {
        self.log(self.about_repo(repo, EntryKind::PullRequest).text(&url));
        self.job.repos[repo].staging.pull_request = Some(url);
    }

    /// A landing that could not be wholly undone stays begun.
    pub fn abandon_landing(&mut self, why: &str) {
        self.job.progress.landing = self.job.repos.iter().any(|repo| repo.staging.moved.is_some());
        self.log(Entry::new(EntryKind::LandingUndone).text(why));
    }

    pub fn landed(&mut self) {
        self.job.progress.landing = false;
        let digest = self.job.digest().unwrap_or_default();
        self.finish(Ending::Landed, Entry::new(EntryKind::Landed).text(digest));
    }

    /// Without its worktrees a job can go no further.
    pub fn begin_cleaning(&mut self) -> Result<()> {
        self.job.must_be_over()?;
        match self.job.progress.ending {
            Some(_) => {}
            None if self.job.answer().is_some() && self.job.state() == JobState::Ready => {
                self.finish(Ending::Answered, Entry::new(EntryKind::Closed));
            }
            None => self.cancel(None)?,
        }
        Ok(())
    }

    pub fn cleaned(&mut self, discarded: &[String]) {
        self.job.progress.cleaned = true;
        let text = (!discarded.is_empty()).then(|| format!("discarded: {}", discarded.join("; ")));
        self.log_command(Entry { text, ..Entry::new(EntryKind::Cleaned) });
    }

    pub fn rate(&mut self, rating: u8) -> Result<()> {
        self.job.must_be_over()?;
        self.job.progress.rating = Some(rating);
        self.log_command(Entry::new(EntryKind::Rated).text(rating));
        Ok(())
    }
}
