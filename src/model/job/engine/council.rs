//! From rival candidates to one winner, by judges who know them only by letters.

use super::Engine;
use crate::error::{Error, Result};
use crate::model::event::FileRef;
use crate::model::job::council::{Vote, judges_needed};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Phase, RepoId, TaskId, TaskKind};
use crate::model::text::sha256;

/// A council works in one repository.
const REPO: RepoId = 0;

impl Engine<'_> {
    /// Gives each seat a candidate, whose number says nothing of the seat.
    pub fn convene(&mut self) {
        let mut seats: Vec<_> = self.job.policy.seats.iter().cloned().enumerate().collect();
        seats.sort_by_cached_key(|(place, _)| self.lot("seat", *place));
        for ((_, seat), number) in seats.into_iter().zip(1..) {
            let mut task = self.task(&format!("candidate-{number}"), TaskKind::Candidate, REPO);
            task.seat = seat;
            self.add([task]);
        }
    }

    /// As good as random, to whoever has not read the job's record.
    fn lot(&self, draw: &str, ticket: usize) -> String {
        sha256(format!("{} {draw} {ticket}", self.job.log_id))
    }

    /// Calls the next judge or the chair, or names the winner.
    pub(super) fn deliberate(&mut self) {
        let sits = |id: TaskId| self.job.tasks[id].kind.order().is_some();
        let is_due = |id: TaskId| match &self.job.tasks[id] {
            task if task.kind == TaskKind::Candidate => !task.has_ended(),
            task => sits(id) && task.run.ballot.is_none(),
        };
        if self.job.winner().is_some() || self.ids().any(is_due) {
            return;
        }
        let Some(favourite) = self.job.favourite() else { return };
        let ballots: Vec<_> = self.job.ballots().map(|(_, ballot)| ballot).collect();
        let wanted = ballots.len() + 1..=judges_needed(self.job.field().len(), &ballots);
        match self.job.ruling() {
            _ if !wanted.is_empty() => {
                for number in wanted {
                    self.call(&format!("judge-{number}"), |order| TaskKind::Judge { order });
                }
            }
            Some((_, ruling)) => self.crown(ruling.rank[0]),
            None if self.job.charter.has_chair() => {
                self.call("chair", |order| TaskKind::Chair { order });
            }
            None => self.crown(favourite),
        }
    }

    /// Readers favour what they read first, so no two in a row are given the same one first.
    fn call(&mut self, name: &str, kind: impl FnOnce(Vec<TaskId>) -> TaskKind) {
        let mut order = self.job.field();
        order.sort_by_cached_key(|&id| self.lot(name, id));
        let previous = self.job.tasks.iter().rev().find_map(|task| task.kind.order());
        if previous.is_some_and(|previous| previous.first() == order.first()) {
            order.rotate_left(1);
        }
        let task = self.task(name, kind(order), REPO);
        self.add([task]);
    }

    fn crown(&mut self, id: TaskId) {
        let judged = self.job.tasks[id].result();
        let run = self.run(id);
        (run.won, run.judged) = (true, judged);
        self.log(self.about(id, EntryKind::Won).text(&self.job.tasks[id].seat));
        let defects: String = self.job.upheld().map(|defect| format!("\n- {defect}")).collect();
        if !defects.is_empty() {
            let next = "Put them right, and report `done` again.";
            self.reopen(
                id,
                format!("Your work was chosen, with these defects:{defects}\n\n{next}"),
            );
        }
    }

    pub(super) fn vote(&mut self, id: TaskId, vote: Vote) -> Result<()> {
        let ballot = match &self.job.tasks[id].kind {
            TaskKind::Judge { order } => vote.of_judge(order),
            TaskKind::Chair { order } => vote.of_chair(order, self.job),
            other => return Err(other.wrong_report()),
        };
        let ballot = ballot.map_err(|fault| Error::refused(fault).hint("vote again"))?;
        let rank: Vec<_> = ballot.rank.iter().map(|&id| self.job.tasks[id].name.as_str()).collect();
        let voted = self.about(id, EntryKind::Voted).text(rank.join(" > "));
        self.log_command(Entry { claim: ballot.reason.clone(), ..voted });
        self.run(id).ballot = Some(ballot);
        self.end(id, Phase::Done);
        Ok(())
    }

    pub(super) fn answer(&mut self, id: TaskId, answer: FileRef) -> Result<()> {
        let task = &self.job.tasks[id];
        if task.kind != TaskKind::Candidate || !self.job.charter.takes_answers() {
            return Err(task.kind.wrong_report());
        }
        self.log_command(
            self.about(id, EntryKind::TaskAccepted).text("an answer").file(answer.clone()),
        );
        let run = self.run(id);
        (run.answer, run.authored) = (Some(answer), true);
        self.end(id, Phase::Done);
        Ok(())
    }
}
