//! Seats that cannot work, and where their tasks go.

use std::mem;

use super::Engine;
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Ailment, Outage, Phase, Seat, Task, TaskId, TaskState, Trouble};

impl Engine<'_> {
    pub fn afflict(&mut self, seat: &Seat, ailment: Ailment) {
        if self.job.ailment(seat).is_none() {
            self.log(Entry::new(EntryKind::SeatDown).text(format_args!("{seat} is {ailment}")));
            self.job.progress.ailments.insert(seat.to_string(), ailment);
        }
    }

    pub(super) fn cure(&mut self, seat: &str) {
        if self.job.progress.ailments.remove(seat).is_some() {
            self.log(Entry::new(EntryKind::SeatUp).text(format_args!("{seat} is tried again")));
        }
    }

    /// The task's agent could not be started, for want of its harness.
    pub fn unseated(&mut self, id: TaskId, ailment: Ailment) {
        self.afflict(&self.job.tasks[id].seat.clone(), ailment);
        self.enter(id, Phase::Pending);
    }

    /// The task's agent has stopped in the middle of it. Only work in a worktree is worth a wait,
    /// and a council waits for none of its seats while another can still win.
    pub(super) fn cut_short(&mut self, id: TaskId, outage: Outage) {
        let task = &self.job.tasks[id];
        if task.is_contender() && self.job.has_rival(id) {
            self.stop(id, &format!("its seat {} is {outage}", task.seat));
        } else if task.kind.writes_code() || !self.reseat(id) {
            self.run(id).trouble = Some(Trouble::Seat(outage));
        }
    }

    /// Moves whatever has not begun off the seats that cannot take it.
    pub(super) fn mind_seats(&mut self) {
        for (seat, Ailment { until, .. }) in self.job.progress.ailments.clone() {
            if until <= self.now {
                self.cure(&seat);
                // Only a new turn can show whether the seat works again.
                let is_stopped = |task: &Task| {
                    matches!(task.run.trouble, Some(Trouble::Seat(_)))
                        && task.seat.to_string() == seat
                };
                for id in Vec::from_iter(self.job.tasks_that(is_stopped)) {
                    self.dismiss(id);
                }
            }
        }
        for id in self.ids() {
            let task = &self.job.tasks[id];
            if task.state() == TaskState::Pending && !(task.was_begun() && task.kind.writes_code())
            {
                self.reseat(id);
            }
        }
    }

    /// Gives the task to a healthy seat, if its own is not one and there is one. A new agent then
    /// takes over its worktree.
    pub(super) fn reseat(&mut self, id: TaskId) -> bool {
        let task = &self.job.tasks[id];
        let Some(Ailment { outage, .. }) = self.job.ailment(&task.seat) else { return false };
        let seat = self.job.seat_for(&task.kind, task.repo).clone();
        if self.job.ailment(&seat).is_some() || self.job.policy.seats.is_empty() {
            return false;
        }
        self.transfer(id, seat, &format!("is {outage}"));
        true
    }

    /// Gives a judge's or a chair's task to a healthy seat that has not had it, if there is one.
    /// Nothing is lost with its agent, and the whole council waits for it.
    pub(super) fn relieve(&mut self, id: TaskId, why: &str) -> bool {
        let (job, task) = (&*self.job, &self.job.tasks[id]);
        let is_fresh =
            |seat: &Seat| job.ailment(seat).is_none() && task.stints().all(|(had, _)| had != seat);
        let seat = task.kind.order().and_then(|_| job.seat_among(&task.kind, task.repo, is_fresh));
        seat.cloned().map(|seat| self.transfer(id, seat, why)).is_some()
    }

    fn transfer(&mut self, id: TaskId, seat: Seat, why: &str) {
        let text = format!("to {seat}, because {} {why}", self.job.tasks[id].seat);
        self.log(self.about(id, EntryKind::TaskMoved).text(text));
        self.dismiss(id);
        let task = &mut self.job.tasks[id];
        let stint = (mem::replace(&mut task.seat, seat), mem::take(&mut task.run.effort));
        task.run.former.push(stint);
        task.run.conversation = None;
    }
}
