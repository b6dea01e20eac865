//! Ballots, and the count that picks a council's winner.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Job, Phase, Task, TaskId, TaskKind};

/// Each candidate needs a letter.
pub const MAX_CANDIDATES: usize = 26;

/// What a judge or a chair says, in terms of its own labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vote {
    /// Such as `B,A,C`.
    pub rank: String,
    pub reason: Option<String>,
    /// Each as `LABEL: TEXT`. One with no label is the first choice's.
    pub defects: Vec<String>,
    /// A chair's: the numbers of the defects that the winner's author must put right.
    pub fix: Vec<usize>,
    /// A chair's: those that need no change, each as `NUMBER: WHY`.
    pub close: Vec<String>,
}

/// A vote, in terms of tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ballot {
    /// Best first, and never empty.
    pub rank: Vec<TaskId>,
    pub reason: Option<String>,
    pub defects: Vec<(TaskId, String)>,
    pub fix: Vec<usize>,
    pub closed: Vec<(usize, String)>,
}

/// A fault that a judge found. Its number is the same for everyone.
pub struct Defect<'a> {
    pub number: usize,
    pub of: TaskId,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Votes {
    /// The judges who put it first.
    pub firsts: usize,
    /// One for each candidate that a judge put below it.
    pub points: usize,
}

pub fn label(place: usize) -> char {
    ('A'..='Z').nth(place).unwrap_or('?')
}

fn labelled(order: &[TaskId], text: &str) -> Option<TaskId> {
    let is_named = |place: &usize| text.trim().eq_ignore_ascii_case(&label(*place).to_string());
    (0..order.len()).find(is_named).map(|place| order[place])
}

fn labels(order: &[TaskId]) -> String {
    (0..order.len()).map(|place| label(place).to_string()).collect::<Vec<_>>().join(",")
}

impl Vote {
    fn ranking(&self, order: &[TaskId]) -> Result<Vec<TaskId>, String> {
        let mut rank = Vec::new();
        for text in self.rank.split(',') {
            match labelled(order, text) {
                Some(id) if rank.contains(&id) => return Err(format!("{text} is ranked twice")),
                Some(id) => rank.push(id),
                None => return Err(format!("`{text}` is not one of {}", labels(order))),
            }
        }
        Ok(rank)
    }

    /// A judge ranks every candidate.
    pub(super) fn of_judge(self, order: &[TaskId]) -> Result<Ballot, String> {
        let rank = self.ranking(order)?;
        if rank.len() < order.len() {
            return Err(format!("rank all of {}, best first", labels(order)));
        } else if !(self.fix.is_empty() && self.close.is_empty()) {
            return Err("only a chair closes defects".into());
        }
        let defect = |text: &String| {
            let named = text.split_once(':');
            let named = named.and_then(|(label, rest)| Some((labelled(order, label)?, rest)));
            let (of, text) = named.unwrap_or((rank[0], text));
            (of, text.trim().to_owned())
        };
        let defects = self.defects.iter().map(defect).collect();
        Ok(Ballot { rank, reason: self.reason, defects, ..Ballot::default() })
    }

    /// A chair names the winner, gives a reason to overrule the judges, and closes its defects.
    pub(super) fn of_chair(self, order: &[TaskId], job: &Job) -> Result<Ballot, String> {
        let (rank, defects) = (self.ranking(order)?, job.defects());
        let winner = *rank.first().ok_or_else(|| format!("name one of {}", labels(order)))?;
        let closure = |text: &String| {
            let (number, why) = text.split_once(':').filter(|(_, why)| !why.trim().is_empty())?;
            Some((number.trim().parse().ok()?, why.trim().to_owned()))
        };
        let closed: Vec<(usize, _)> = (self.close.iter().map(closure).collect::<Option<_>>())
            .ok_or("close a defect as `NUMBER: why it needs no change`")?;
        let settled: Vec<_> = closed.iter().map(|(number, _)| number).chain(&self.fix).collect();
        let own: Vec<_> = defects.iter().filter(|it| it.of == winner).map(|it| it.number).collect();
        let times = |number: &usize| settled.iter().filter(|it| **it == number).count();

        let mut faults = Vec::new();
        if job.favourite() != Some(winner) && self.reason.is_none() {
            faults.push("to overrule the judges, give a reason".to_owned());
        }
        if !self.defects.is_empty() {
            faults.push("only a judge lists defects".into());
        }
        let unknown = settled.iter().filter(|number| !(1..=defects.len()).contains(**number));
        faults.extend(unknown.map(|number| format!("there is no defect {number}")));
        let open = own.iter().filter(|number| times(number) != 1);
        faults.extend(open.map(|number| format!("either fix or close defect {number}")));
        if !faults.is_empty() {
            return Err(faults.join("; "));
        }
        let fix = own.into_iter().filter(|number| self.fix.contains(number)).collect();
        Ok(Ballot { rank, reason: self.reason, defects: Vec::new(), fix, closed })
    }
}

pub fn votes<'a>(candidate: TaskId, ballots: impl IntoIterator<Item = &'a Ballot>) -> Votes {
    let mut votes = Votes::default();
    for Ballot { rank, .. } in ballots {
        if let Some(place) = rank.iter().position(|&id| id == candidate) {
            votes.firsts += usize::from(place == 0);
            votes.points += rank.len() - 1 - place;
        }
    }
    votes
}

/// The most first places wins, then the most points, then whichever comes first in `field`.
pub fn count(field: &[TaskId], ballots: &[&Ballot]) -> Option<TaskId> {
    field.iter().copied().min_by_key(|&id| Reverse(votes(id, ballots.iter().copied())))
}

/// Two judges sit at once, and a third only if their first choices differ.
pub fn judges_needed(field: usize, ballots: &[&Ballot]) -> usize {
    match ballots {
        _ if field < 2 => 0,
        [one, other, ..] if one.rank.first() != other.rank.first() => 3,
        _ => 2,
    }
}

impl Job {
    pub fn tasks_that(&self, test: impl Fn(&Task) -> bool) -> impl Iterator<Item = TaskId> {
        (0..self.tasks.len()).filter(move |&id| test(&self.tasks[id]))
    }

    pub fn candidates(&self) -> impl Iterator<Item = TaskId> {
        self.tasks_that(|task| task.kind == TaskKind::Candidate)
    }

    pub fn winner(&self) -> Option<TaskId> {
        self.tasks.iter().position(|task| task.run.won)
    }

    /// The candidates that have passed, in the order in which their seats were listed.
    pub fn field(&self) -> Vec<TaskId> {
        let mut field: Vec<_> = self.tasks_that(Task::is_passing).collect();
        let place =
            |id: &TaskId| self.policy.seats.iter().position(|it| *it == self.tasks[*id].seat);
        field.sort_by_key(place);
        field
    }

    /// The judges who have voted, and how.
    pub fn ballots(&self) -> impl Iterator<Item = (&Task, &Ballot)> {
        let judges = self.tasks.iter().filter(|task| matches!(task.kind, TaskKind::Judge { .. }));
        judges.filter_map(|judge| Some((judge, judge.run.ballot.as_ref()?)))
    }

    pub fn ruling(&self) -> Option<(&Task, &Ballot)> {
        let chair = self.tasks.iter().find(|task| matches!(task.kind, TaskKind::Chair { .. }))?;
        Some((chair, chair.run.ballot.as_ref()?))
    }

    /// The judges' choice.
    pub fn favourite(&self) -> Option<TaskId> {
        count(&self.field(), &self.ballots().map(|(_, ballot)| ballot).collect::<Vec<_>>())
    }

    pub fn defects(&self) -> Vec<Defect<'_>> {
        let found = self.ballots().flat_map(|(_, ballot)| &ballot.defects);
        found.zip(1..).map(|((of, text), number)| Defect { number, of: *of, text }).collect()
    }

    /// The defects that the chair has sent to the winner's author.
    pub fn upheld(&self) -> impl Iterator<Item = String> {
        let fix = self.ruling().map_or(&[][..], |(_, ruling)| &ruling.fix);
        let upheld = self.defects().into_iter().filter(move |it| fix.contains(&it.number));
        upheld.map(|defect| defect.text.to_owned())
    }

    /// Whether the winner was sent defects, and handed in the same again.
    pub fn is_unrepaired(&self) -> bool {
        let is_same =
            |task: &Task| task.run.phase == Phase::Done && task.result() == task.run.judged;
        self.upheld().next().is_some() && self.winner().is_some_and(|id| is_same(&self.tasks[id]))
    }

    /// Whether the field is closed.
    pub(super) fn is_judging(&self) -> bool {
        self.tasks.iter().any(|task| task.run.won || task.kind.order().is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ballot(rank: &[TaskId]) -> Ballot {
        Ballot { rank: rank.to_vec(), ..Ballot::default() }
    }

    #[test]
    fn firsts_beat_points_and_points_beat_the_order_of_seats() {
        let cases: [(&[&[TaskId]], usize, TaskId); 4] = [
            (&[&[1, 0, 2, 3], &[1, 2, 0, 3]], 2, 1),
            (&[&[3, 0, 1, 2], &[0, 1, 2, 3], &[3, 0, 1, 2]], 3, 3),
            (&[&[0, 2, 1, 3], &[1, 2, 0, 3], &[2, 0, 1, 3]], 3, 2),
            (&[&[2, 0, 1, 3], &[1, 2, 0, 3], &[0, 1, 2, 3]], 3, 0),
        ];
        for (ranks, judges, winner) in cases {
            let ballots: Vec<_> = ranks.iter().map(|rank| ballot(rank)).collect();
            let ballots: Vec<_> = ballots.iter().collect();
            assert_eq!(judges_needed(4, &ballots), judges, "{ranks:?}");
            assert_eq!(count(&[0, 1, 2, 3], &ballots), Some(winner), "{ranks:?}");
        }
        assert_eq!((judges_needed(1, &[]), count(&[7], &[])), (0, Some(7)));
    }

    #[test]
    fn a_judge_ranks_each_label_once() {
        let cast = |rank: &str| {
            let defects = vec!["a: slow".into(), "note: untested".into()];
            Vote { rank: rank.into(), defects, ..Vote::default() }.of_judge(&[5, 3])
        };
        let ballot = cast("b, A").unwrap();
        assert_eq!(ballot.rank, [3, 5]);
        assert_eq!(ballot.defects, [(5, "slow".into()), (3, "note: untested".into())]);
        for bad in ["", "A", "A,A", "A,C", "A,B,A"] {
            assert!(cast(bad).is_err(), "{bad:?}");
        }
    }
}
