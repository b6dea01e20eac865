//! A council as the operator sees it, with every name that the judges were not given.

use std::fmt::{self, Display};

use serde::Serialize;

use super::council::{Ballot, Defect, Votes, votes};
use super::{Job, Phase, Task, TaskId};
use crate::model::id::TaskName;
use crate::model::text::excerpt;
use crate::model::words;

const MOST: usize = 400;

#[derive(Debug, Serialize)]
pub struct Scoreboard {
    /// How many candidates handed in a change or an answer.
    pub authored: usize,
    pub passing: usize,
    pub winner: Option<TaskName>,
    pub candidates: Vec<Entrant>,
    pub votes: Vec<Opinion>,
    pub chair: Option<Opinion>,
    /// The votes whose first choice did not win.
    pub dissent: Vec<Opinion>,
    pub defects: Vec<Fault>,
}

words! {
    pub enum Placing {
        Working = "working",
        Out = "out",
        Passing = "passing",
        Won = "won",
    }
}

#[derive(Debug, Serialize)]
pub struct Entrant {
    pub task: TaskName,
    pub seat: String,
    pub placing: Placing,
    /// Why it is out.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub votes: Votes,
    /// The file that holds its answer.
    pub answer: Option<std::path::PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Opinion {
    pub task: TaskName,
    pub seat: String,
    pub rank: Vec<TaskName>,
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub number: usize,
    pub of: TaskName,
    pub text: String,
    /// What the chair made of it.
    pub closure: Option<String>,
}

impl Job {
    /// `None` unless the job is a council.
    pub fn scoreboard(&self) -> Option<Scoreboard> {
        self.candidates().next()?;
        let (winner, name) = (self.winner(), |id: TaskId| self.tasks[id].name.clone());
        let opinion = |(task, ballot): (&Task, &Ballot)| Opinion {
            task: task.name.clone(),
            seat: task.seat.to_string(),
            rank: ballot.rank.iter().copied().map(name).collect(),
            reason: ballot.reason.clone(),
        };
        let fault = |Defect { number, of, text }| {
            let closure = self.ruling().and_then(|(_, ruling)| {
                let closed = ruling.closed.iter().find(|(closed, _)| *closed == number);
                let outcome = if self.is_unrepaired() { ", who changed nothing" } else { "" };
                let sent =
                    ruling.fix.contains(&number).then(|| format!("sent to its author{outcome}"));
                sent.or(closed.map(|(_, why)| format!("closed: {why}")))
            });
            Fault { number, of: name(of), text: text.to_owned(), closure }
        };
        let dissents = |(_, ballot): &(_, &Ballot)| winner.is_some_and(|id| ballot.rank[0] != id);
        Some(Scoreboard {
            authored: self.candidates().filter(|&id| self.tasks[id].run.authored).count(),
            passing: self.field().len(),
            winner: winner.map(name),
            candidates: self.candidates().map(|id| self.entrant(id)).collect(),
            votes: self.ballots().map(opinion).collect(),
            chair: self.ruling().map(opinion),
            dissent: self.ballots().filter(dissents).map(opinion).collect(),
            defects: self.defects().into_iter().map(fault).collect(),
        })
    }

    fn entrant(&self, id: TaskId) -> Entrant {
        let Task { name, seat, run, .. } = &self.tasks[id];
        let (placing, reason) = match &run.phase {
            _ if run.won => (Placing::Won, None),
            Phase::Done => (Placing::Passing, None),
            Phase::Failed(why) => (Placing::Out, Some(why.clone())),
            _ => (Placing::Working, None),
        };
        Entrant {
            task: name.clone(),
            seat: seat.to_string(),
            placing,
            reason,
            votes: votes(id, self.ballots().map(|(_, ballot)| ballot)),
            answer: run.answer.as_ref().map(|answer| answer.path.clone()),
        }
    }
}

impl Display for Opinion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank: Vec<_> = self.rank.iter().map(TaskName::as_str).collect();
        write!(f, "{} ({}): {}", self.task, self.seat, rank.join(" > "))?;
        self.reason.iter().try_for_each(|reason| write!(f, "; {}", excerpt(reason, MOST)))
    }
}

impl Display for Scoreboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { authored, passing, candidates, votes, .. } = self;
        let (seats, cast) = (candidates.len(), votes.len());
        write!(f, "council of {seats}: {authored} authored, {passing} passing, {cast} vote(s)")?;
        let width = candidates.iter().map(|it| it.seat.len()).max().unwrap_or_default();
        for Entrant { task, seat, placing, reason, votes: Votes { firsts, points }, .. } in
            candidates
        {
            write!(f, "\n  {task}  {seat:width$}  {placing}")?;
            match reason {
                Some(why) => write!(f, ": {}", excerpt(why, MOST))?,
                None if cast > 0 => write!(f, ", with {firsts} first(s) and {points} point(s)")?,
                None => {}
            }
        }
        for vote in votes {
            let dissents = self.dissent.iter().any(|it| it.task == vote.task);
            write!(f, "\n  {} {vote}", if dissents { "dissent of" } else { "vote of" })?;
        }
        self.chair.iter().try_for_each(|ruling| write!(f, "\n  ruling of {ruling}"))?;
        for Fault { number, of, text, closure } in &self.defects {
            write!(f, "\n  defect {number}, of {of}: {}", excerpt(text, MOST))?;
            closure.iter().try_for_each(|closure| write!(f, " ({})", excerpt(closure, MOST)))?;
        }
        Ok(())
    }
}
