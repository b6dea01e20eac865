//! The rules of a job: `(job, facts, now) -> (job, log entries, next steps)`.
//!
//! Whoever holds a job's lock tells an [`Engine`] what has happened and lets it [`Engine::settle`].
//! The steps to take are then read off the stored job alone, by [`Job::steps`]. So a step is on
//! record before it is taken, and a new runner recovers by doing what the last one would have.

mod acceptance;
mod control;
mod council;
mod endings;
mod planning;
mod reports;
mod reviews;
mod seating;
mod staging;
mod steps;
#[cfg(test)]
mod tests;
mod waits;
mod workers;

pub use self::acceptance::{Candidate, Checked};
pub use self::reports::Report;
pub use self::steps::{Lane, RepoStep, Step, TaskStep};
pub use self::workers::{Facts, Seen};
use super::entry::{Entry, EntryKind};
use super::{
    Coordinator, Job, Letter, Phase, Presence, RepoId, Run, Task, TaskId, TaskKind, Trouble,
};
use crate::model::event::Actor;
use crate::model::id::TaskName;
use crate::model::text::fingerprint;
use crate::model::time::Time;

pub struct Engine<'a> {
    pub job: &'a mut Job,
    pub now: Time,
    /// Whose command this is, unless it is the runner's own doing.
    pub actor: Option<Actor>,
    pub entries: &'a mut Vec<Entry>,
}

impl Engine<'_> {
    /// Draws every conclusion that needs no further fact.
    pub fn settle(&mut self, drained: bool) {
        self.job.progress.drained = drained;
        if self.job.progress.ending.is_none() {
            self.watch_waits();
            self.deliberate();
            self.begin_staging();
            self.order_reviews();
            self.mind_seats();
            self.admit();
            self.address_letters();
        }
        self.tell_coordinator();
    }

    /// Grows the graph, at dispatch or while the job runs.
    pub fn add(&mut self, tasks: impl IntoIterator<Item = Task>) {
        for task in tasks {
            if task.contributes() {
                self.unstage(task.repo);
            }
            let (id, seat) = (self.job.tasks.len(), task.seat.to_string());
            self.job.tasks.push(task);
            self.enter(id, Phase::Pending);
            self.log(self.about(id, EntryKind::TaskAdded).text(seat));
        }
    }

    /// A task of gang's own making, with a name that is free and the seat that suits it.
    fn task(&self, stem: &str, kind: TaskKind, repo: RepoId) -> Task {
        let is_free = |name: &TaskName| {
            !self
                .job
                .tasks
                .iter()
                .any(|task| task.name.as_str().eq_ignore_ascii_case(name.as_str()))
        };
        let mut name = TaskName::like(stem, "");
        for number in 2.. {
            if is_free(&name) {
                break;
            }
            name = TaskName::like(stem, &format!("-{number}"));
        }
        let seat = self.job.seat_for(&kind, repo).clone();
        let (brief, owns, checks, after, contracts, run) = Default::default();
        Task { name, kind, repo, brief, owns, checks, after, contracts, seat, run }
    }

    pub fn log(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Logs what the actor asked for, as against what followed from it.
    pub fn log_command(&mut self, entry: Entry) {
        self.log(Entry { actor: self.actor.clone(), ..entry });
    }

    fn about(&self, id: TaskId, kind: EntryKind) -> Entry {
        Entry { task: Some(self.job.tasks[id].name.clone()), ..Entry::new(kind) }
    }

    fn about_repo(&self, id: RepoId, kind: EntryKind) -> Entry {
        Entry { repo: Some(self.job.repos[id].name.clone()), ..Entry::new(kind) }
    }

    fn serial(&mut self) -> u32 {
        self.job.progress.serial += 1;
        self.job.progress.serial
    }

    fn run(&mut self, id: TaskId) -> &mut Run {
        &mut self.job.tasks[id].run
    }

    fn ids(&self) -> std::ops::Range<TaskId> {
        0..self.job.tasks.len()
    }

    fn enter(&mut self, id: TaskId, phase: Phase) {
        let (epoch, now) = (self.serial(), self.now);
        let run = self.run(id);
        if run.phase == Phase::Working {
            run.effort.millis += (now - run.since).num_milliseconds().max(0);
        }
        run.hitching |= phase == Phase::Starting;
        (run.phase, run.epoch, run.since) = (phase, epoch, now);
        (run.fault, run.trouble, run.winding_down) = (None, None, false);
    }

    /// Ends a task as done or failed.
    fn end(&mut self, id: TaskId, phase: Phase) {
        self.enter(id, phase);
        let run = self.run(id);
        run.winding_down = run.worker.is_some() || run.conversation.is_some();
        if run.phase == Phase::Done {
            run.letters.clear();
        }
    }

    fn fail(&mut self, id: TaskId, reason: String) {
        self.log(self.about(id, EntryKind::TaskFailed).text(&reason));
        self.end(id, Phase::Failed(reason));
    }

    /// Has the task wait for a new agent, whatever becomes of its present one.
    fn dismiss(&mut self, id: TaskId) {
        self.run(id).worker.iter_mut().for_each(|worker| worker.presence = Presence::Dismissed);
        self.enter(id, Phase::Pending);
    }

    /// The letter goes out once the task is working.
    fn write(&mut self, id: TaskId, text: String) {
        let letter = Letter { number: self.serial(), text, message: None, posted: false };
        self.run(id).letters.push(letter);
    }

    /// Gives a task more to do: at once if it has a worker and a slot, and else when it gets them.
    fn hand_back(&mut self, id: TaskId, text: String) {
        self.write(id, text);
        self.carry_on(id);
    }

    fn carry_on(&mut self, id: TaskId) {
        let task = &self.job.tasks[id];
        let at_once = task.holds_slot() && task.live_worker().is_some();
        self.enter(id, if at_once { Phase::Working } else { Phase::Pending });
    }

    fn admit(&mut self) {
        // A task that its seat has stopped keeps no other seat from working.
        let runs = |task: &&Task| !matches!(task.run.trouble, Some(Trouble::Seat(_)));
        let mut taken = self.job.tasks.iter().filter(|task| task.holds_slot()).filter(runs).count();
        for id in self.ids() {
            let task = &self.job.tasks[id];
            let refused = self.job.progress.drained && task.live_worker().is_none()
                || self.job.ailment(&task.seat).is_some();
            let has_room = taken < self.job.policy.max_parallel;
            if has_room && !refused && self.job.is_startable(id) && self.job.can_prompt() {
                taken += 1;
                self.enter(id, if task.is_prepared() { Phase::Starting } else { Phase::Preparing });
                self.log(self.about(id, EntryKind::TaskStarted));
            }
        }
    }

    /// Each concern is told once, for as long as it lasts.
    fn tell_coordinator(&mut self) {
        let told = std::mem::take(&mut self.job.progress.told);
        for concern in self.job.concerns() {
            let text = concern.to_string();
            let key = fingerprint(&text);
            if !told.contains(&key) {
                let entry = Entry { task: concern.task, ..Entry::new(EntryKind::Notice) };
                self.log(entry.text(format_args!("{}; next: {}", concern.text, concern.remedy)));
                if matches!(self.job.coordinator, Coordinator::Agent { .. }) {
                    let notice = (self.serial(), format!("Job {}: {text}", self.job.id));
                    self.job.progress.notices.push(notice);
                }
            }
            self.job.progress.told.push(key);
        }
    }
}
