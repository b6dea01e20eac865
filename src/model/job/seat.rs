//! Seats: the harnesses and models that take tasks, what keeps one from working, and who takes what.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Job, RepoId, Task, TaskKind};
use crate::model::id::CollarName;
use crate::model::text::option_value;
use crate::model::time::{Time, rfc3339};
use crate::model::words;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seat {
    pub collar: CollarName,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl From<CollarName> for Seat {
    fn from(collar: CollarName) -> Self {
        Self { collar, model: None, effort: None }
    }
}

impl Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.collar)?;
        self.model.iter().try_for_each(|model| write!(f, ":{model}"))
    }
}

impl FromStr for Seat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fault = |why: &str| format!("`{text}` is not a seat, COLLAR[:MODEL]: {why}");
        let mut parts = text.splitn(2, ':').map(str::trim);
        let collar = parts.next().unwrap_or_default().parse().map_err(|why: String| fault(&why))?;
        let model = parts.next().map(option_value).transpose().map_err(fault)?;
        Ok(Self { collar, model, effort: None })
    }
}

words! {
    /// A part that a project can give to a seat of its choice.
    pub enum Role {
        Architect = "architect",
        Worker = "worker",
        Reviewer = "reviewer",
        Judge = "judge",
        Chair = "chair",
    }
}

words! {
    pub enum Outage {
        Capped = "capped",
        LoggedOut = "logged out",
        Missing = "missing",
    }
}

/// Why a seat can do no work just now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ailment {
    pub outage: Outage,
    /// When it is worth trying again.
    pub until: Time,
}

impl Ailment {
    /// Few outages say when they end.
    pub fn new(outage: Outage, lifts: Option<Time>, now: Time) -> Self {
        const RETRY: chrono::TimeDelta = chrono::TimeDelta::minutes(15);
        Self { outage, until: lifts.filter(|&lifts| lifts > now).unwrap_or(now + RETRY) }
    }
}

impl Display for Ailment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, and is tried again at {}", self.outage, rfc3339(self.until))
    }
}

impl Job {
    pub fn ailment(&self, seat: &Seat) -> Option<&Ailment> {
        self.progress.ailments.get(&seat.to_string())
    }

    /// The project's choice for such a task, or else the seat with the least stake in it: one that
    /// has had no such task, and then one whose work is not in question. A healthy seat comes first.
    pub fn seat_for(&self, kind: &TaskKind, repo: RepoId) -> &Seat {
        self.seat_among(kind, repo, |_| true).unwrap_or(&self.policy.seat)
    }

    pub(super) fn seat_among(
        &self,
        kind: &TaskKind,
        repo: RepoId,
        is_eligible: impl Fn(&Seat) -> bool,
    ) -> Option<&Seat> {
        let role = kind.role();
        let stake = |seat: &Seat| {
            let held = || self.tasks.iter().filter(|task| task.seat == *seat && task.repo == repo);
            let alike = held().filter(|task| task.kind.role() == role && !task.run.void).count();
            let authored = held().any(Task::is_author);
            match kind {
                TaskKind::Work | TaskKind::Plan => (0, 0),
                TaskKind::Candidate => (alike, 0),
                TaskKind::Judge { .. } => (alike, held().any(Task::is_passing).into()),
                TaskKind::Chair { .. } => (0, held().filter(|it| it.has_say()).count()),
                TaskKind::Review { .. } => {
                    (authored.into(), held().any(|it| it.kind.role() == Role::Chair).into())
                }
            }
        };
        let chosen = self.policy.roles.get(&role).filter(|_| role != Role::Worker);
        // Not even the project's choice reviews its own work, while there is another.
        let chosen = chosen.filter(|seat| role != Role::Reviewer || stake(seat) == (0, 0));
        let seats = chosen.into_iter().chain(&self.policy.seats);
        let rank = |seat: &&Seat| (self.ailment(seat).is_some(), chosen != Some(seat), stake(seat));
        seats.filter(|seat| is_eligible(seat)).min_by_key(rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_keeps_its_own_colons_and_cannot_pass_for_an_option() {
        let seat: Seat = " local : llama3:8b ".parse().unwrap();
        assert_eq!(seat.to_string(), "local:llama3:8b");
        for bad in ["", ":m", "a:", "a:--yolo", "a b"] {
            assert!(bad.parse::<Seat>().is_err(), "{bad:?}");
        }
    }
}
