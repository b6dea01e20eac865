//! What a coordinator and the operator can do to a job.

use super::Engine;
use super::reports::check_size;
use crate::error::{Error, Result};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{
    Coordinator, JobState, Need, Phase, RepoId, Stage, Steer, Task, TaskId, Trouble,
};

impl Engine<'_> {
    pub(super) fn must_be_open(&self) -> Result<()> {
        let id = &self.job.id;
        if self.job.progress.ending.is_some() {
            Err(Error::refused(format!("job {id} is {}", self.job.state())))
        } else if self.job.progress.landing {
            Err(Error::refused(format!("job {id} has begun to land"))
                .hint(format!("`gang job land {id}` finishes that, or undoes it")))
        } else {
            Ok(())
        }
    }

    /// Returns the constraint's ID.
    pub fn steer(&mut self, text: &str) -> Result<String> {
        self.must_be_open().and(check_size(text.len()))?;
        let is_open = |task: &Task| task.run.phase != Phase::Done && !task.run.void;
        if !self.job.tasks.iter().any(is_open) {
            let id = &self.job.id;
            return Err(Error::refused(format!(
                "every task of job {id} is done, so none would hear"
            ))
            .hint(format!("`gang job follow-up {id} TEXT` asks for more")));
        }
        let id = format!("s{}", self.job.progress.steers.len() + 1);
        self.job.progress.steers.push(Steer { id: id.clone(), text: text.into(), revoked: false });
        self.log_command(Entry::new(EntryKind::Steered).text(format_args!("{id}: {text}")));
        self.tell_workers(&format!("A lasting constraint on your work, {id}:\n\n{text}"));
        Ok(id)
    }

    pub fn revoke(&mut self, id: &str) -> Result<()> {
        self.must_be_open()?;
        let mut steers = self.job.progress.steers.iter_mut();
        let steer = steers.find(|steer| steer.id == id && !steer.revoked).ok_or_else(|| {
            Error::refused(format!("no constraint `{id}` is in force"))
                .hint(format!("`gang job show {}` lists them", self.job.id))
        })?;
        steer.revoked = true;
        self.log_command(Entry::new(EntryKind::SteerRevoked).text(id));
        self.tell_workers(&format!("The constraint {id} is withdrawn."));
        Ok(())
    }

    /// Any worker that is started later finds the constraints in its first message.
    fn tell_workers(&mut self, text: &str) {
        for id in self.ids() {
            let task = &self.job.tasks[id];
            let has_agent = task.live_worker().is_some() || task.run.phase == Phase::Starting;
            if has_agent && task.run.phase != Phase::Done {
                self.write(id, text.to_owned());
            }
        }
    }

    /// Does what the state of one task, or of the whole job, calls for.
    pub fn resume(&mut self, only: Option<TaskId>) -> Result<()> {
        self.must_be_open()?;
        if self.job.state() == JobState::Paused {
            self.job.progress.ailments.clone().keys().for_each(|seat| self.cure(seat));
        }
        // A candidate that is out stays out, unless it is asked for in time or all of them are.
        let stays_out = |id: &TaskId| {
            let task = &self.job.tasks[*id];
            let is_out = task.is_contender() && task.has_ended() && task.run.fault.is_none();
            is_out && (self.job.is_judging() || only.is_none() && self.job.has_rival(*id))
        };
        let ids = only.map_or(self.ids(), |id| id..id + 1);
        for id in ids.filter(|id| !stays_out(id)).collect::<Vec<_>>() {
            self.resume_task(id);
        }
        if self.job.is_out_of_budget() {
            self.job.progress.grants += 1;
            let text = format!("{} prompt(s) in all", self.job.allowance().unwrap_or_default());
            self.log_command(Entry::new(EntryKind::BudgetGranted).text(text));
        }
        match only {
            Some(id) if self.run(id).phase == Phase::Done => self.return_objections(id),
            Some(_) => {}
            None => {
                for repo in 0..self.job.repos.len() {
                    self.job.repos[repo].staging.fault = None;
                    if self.job.repos[repo].staging.stage == Stage::Failed {
                        self.restage(repo, "its checks are tried again");
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes up what a crash or a reboot interrupted, and retries nothing that failed by itself.
    pub fn recover(&mut self) {
        self.job.repos.iter_mut().for_each(|repo| repo.staging.fault = None);
        for id in self.ids() {
            let run = self.run(id);
            if run.fault.is_some() || matches!(run.phase, Phase::Orphaned(_)) {
                self.resume_task(id);
            }
        }
    }

    fn resume_task(&mut self, id: TaskId) {
        let (now, task) = (self.now, &self.job.tasks[id]);
        let (begun, is_scratch, seat) =
            (task.was_begun(), task.kind.is_scratch(), task.seat.to_string());
        let run = self.run(id);
        let unseated = matches!(run.trouble, Some(Trouble::Seat(_)));
        let stalled = matches!(run.trouble, Some(Trouble::Stalled { .. }));
        let how = match &mut run.phase {
            _ if run.fault.take().is_some() => "its last step is tried again",
            _ if run.void => return,
            Phase::Waiting(wait) => return wait.next = now,
            Phase::Orphaned(_) => {
                self.enter(id, Phase::Pending);
                "its agent is restarted"
            }
            Phase::Failed(why) => {
                let text = format!("Your task had failed: {why}.\nIt is reopened: try again.");
                (run.returns, run.refused) = (0, None);
                if is_scratch {
                    // Its worktree may be on its way out.
                    run.checkout = None;
                    self.dismiss(id);
                } else {
                    self.enter(id, Phase::Pending);
                }
                if begun {
                    self.write(id, text);
                }
                "it is tried again"
            }
            Phase::Working if unseated => {
                if self.reseat(id) {
                    return;
                }
                self.cure(&seat);
                self.dismiss(id);
                "its seat is tried again"
            }
            Phase::Working if stalled && run.restarted => {
                let text = "It stalled again after a restart. What should it do?";
                self.raise(id, Need::Input, text.into());
                "it stalled twice, and needs a person"
            }
            Phase::Working if stalled => {
                run.restarted = true;
                self.dismiss(id);
                "its stalled agent is restarted"
            }
            _ => return,
        };
        self.log_command(self.about(id, EntryKind::TaskResumed).text(how));
    }

    /// Sends a finished task what the checks and the reviewers hold against the merged work.
    fn return_objections(&mut self, id: TaskId) {
        let task = &self.job.tasks[id];
        let reviews = self.reviews(task.repo).into_iter().map(|(id, ..)| &self.job.tasks[id]);
        let findings = reviews.filter_map(|review| {
            let open = review.question().filter(|question| question.need == Need::Waiver)?;
            Some(format!("{} found:\n{}", review.name, open.text))
        });
        let objections: Vec<_> =
            self.job.repos[task.repo].failure().into_iter().chain(findings).collect();
        if objections.is_empty() || !task.is_author() {
            return;
        }
        let text = objections.join("\n\n");
        self.log_command(self.about(id, EntryKind::TaskResumed).text(&text));
        let next = "Put right what is yours to, and report `done` again.";
        self.reopen(id, format!("Your work was accepted, but {text}\n\n{next}"));
    }

    /// Holds all checks back until the operator approves these commands.
    pub fn propose(&mut self, commands: impl IntoIterator<Item = String>) {
        let unapproved = &mut self.job.progress.unapproved;
        for command in commands {
            if !unapproved.contains(&command) {
                unapproved.push(command);
            }
        }
    }

    fn take_proposed(&mut self, digest: &str) -> Result<Vec<String>> {
        if self.job.commands_digest().as_deref() != Some(digest) {
            return Err(Error::refused(
                "that is not the digest of commands that wait for approval",
            )
            .hint(format!("`gang job show {}` has the commands and their digest", self.job.id)));
        }
        Ok(std::mem::take(&mut self.job.progress.unapproved))
    }

    /// Strikes the proposed commands out, so that no task or playbook has them.
    pub fn decline(&mut self, digest: &str) -> Result<()> {
        let (commands, job) = (self.take_proposed(digest)?, &mut *self.job);
        let lists = job.tasks.iter_mut().map(|task| &mut task.checks);
        let lists = lists.chain(job.repos.iter_mut().map(|repo| &mut repo.checks));
        for checks in lists.chain(job.charter.contract.iter_mut().map(|it| &mut it.checks)) {
            checks.retain(|check| !commands.contains(check));
        }
        self.log_command(Entry::new(EntryKind::CommandsDeclined).text(commands.join("\n")));
        Ok(())
    }

    pub fn approve(&mut self, digest: &str) -> Result<()> {
        let commands = self.take_proposed(digest)?.join("\n");
        self.log_command(Entry::new(EntryKind::CommandsApproved).text(commands));
        Ok(())
    }

    pub fn validate(&mut self, review: bool) -> Result<()> {
        self.must_be_open()?;
        let mut work = self.job.tasks.iter().filter(|task| task.contributes());
        if let Some(task) = work.find(|task| task.run.phase != Phase::Done) {
            return Err(Error::refused(format!("the task {} is {}", task.name, task.state()))
                .hint("a job is validated by itself once its last task is done"));
        }
        if !self.job.tasks.iter().any(|task| task.contributes()) {
            return Err(Error::refused(format!("job {} has no change to validate", self.job.id)));
        }
        self.job.policy.review |= review;
        (0..self.job.repos.len()).for_each(|repo| self.restage(repo, "it is validated again"));
        Ok(())
    }

    pub fn restage(&mut self, repo: RepoId, why: &str) {
        self.log_command(self.about_repo(repo, EntryKind::Restaging).text(why));
        self.set_stage(repo, Stage::Merging);
    }

    /// The new coordinator is told of every present concern.
    pub fn appoint(&mut self, coordinator: Coordinator) {
        let text = match &coordinator {
            Coordinator::Agent { name, .. } => name.as_str(),
            Coordinator::Operator => "the operator",
            Coordinator::Released => "released",
        };
        self.log_command(Entry::new(EntryKind::CoordinatorChanged).text(text));
        self.job.progress.notices.clear();
        if matches!(coordinator, Coordinator::Agent { .. }) {
            self.job.progress.told.clear();
        }
        self.job.coordinator = coordinator;
    }
}
