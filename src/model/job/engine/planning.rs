//! Graphs that grow while a job runs: by an architect's plan, and by follow-ups.

use super::Engine;
use super::reports::check_size;
use crate::error::{Error, Result};
use crate::model::event::FileRef;
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::plan::Plan;
use crate::model::job::{JobState, MAX_RETURNS, Phase, RepoId, Task, TaskId, TaskKind};

impl Engine<'_> {
    pub fn engage_architect(&mut self) {
        let architect = self.task("architect", TaskKind::Plan, 0);
        self.add([architect]);
    }

    /// Takes a plan, or what kept its file from being read as one. Returns whether it is accepted.
    pub(super) fn plan(
        &mut self,
        id: TaskId,
        plan: Result<Plan, String>,
        file: FileRef,
    ) -> Result<bool> {
        if self.job.tasks[id].kind != TaskKind::Plan {
            return Err(self.job.tasks[id].kind.wrong_report());
        }
        self.log_command(self.about(id, EntryKind::Reported).text("a plan").file(file));
        let repos: Vec<_> = self.job.repos.iter().map(|repo| repo.name.as_str()).collect();
        match plan.map_err(|fault| vec![fault]).and_then(|plan| plan.resolve(self.job, &repos)) {
            Ok(tasks) => self.adopt(id, tasks),
            Err(faults) => self.reject(id, &faults),
        }
        Ok(self.run(id).phase == Phase::Done)
    }

    fn adopt(&mut self, id: TaskId, tasks: Vec<Task>) {
        self.log(
            self.about(id, EntryKind::TaskAccepted).text(format_args!("{} task(s)", tasks.len())),
        );
        self.end(id, Phase::Done);
        let is_novel = |check: &&String| !self.job.repos.iter().any(|it| it.checks.contains(check));
        let checks = tasks.iter().flat_map(|task| &task.checks).filter(is_novel);
        self.propose(checks.cloned().collect::<Vec<_>>());
        self.add(tasks);
    }

    fn reject(&mut self, id: TaskId, faults: &[String]) {
        let faults = format!("\n- {}", faults.join("\n- "));
        self.log(self.about(id, EntryKind::ReportRefused).text(&faults));
        let run = self.run(id);
        run.returns += 1;
        if run.returns > MAX_RETURNS {
            return self
                .fail(id, format!("after {MAX_RETURNS} repairs, the plan is unsound:{faults}"));
        }
        let next = "Put all of that right, and report it with `gang task plan FILE` again.";
        self.hand_back(id, format!("Your plan is not accepted:{faults}\n\n{next}"));
    }

    /// Adds a task that starts from all the work in the repository, and goes to its last author.
    pub fn follow_up(&mut self, repo: RepoId, text: &str) -> Result<()> {
        self.must_be_open().and(check_size(text.len()))?;
        let (id, state) = (&self.job.id, self.job.state());
        if state != JobState::Ready {
            return Err(Error::refused(format!(
                "job {id} has no result yet: its state is {state}"
            ))
            .hint(format!("to tell its agents more, use `gang job steer {id} TEXT`")));
        }
        let mut task = self.task("follow-up", TaskKind::Work, repo);
        (task.brief, task.after) = (text.to_owned(), self.job.work_in(repo).collect());
        if let Some(&last) = task.after.last() {
            task.seat = self.job.tasks[last].seat.clone();
        }
        self.log_command(Entry::new(EntryKind::FollowedUp).text(text));
        self.job.progress.follow_ups.push(text.to_owned());
        self.job.progress.relayed.clear();
        self.add([task]);
        Ok(())
    }
}
