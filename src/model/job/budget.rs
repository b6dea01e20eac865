//! What a job has spent, and what it may still spend.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Job, Phase, Task};
use crate::model::time::spell;

/// The prompts that gang has submitted, and the time that agents have worked on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    pub turns: u32,
    pub millis: i64,
}

impl Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} turn(s), {}", self.turns, spell(TimeDelta::seconds(self.millis / 1000)))
    }
}

impl Job {
    /// For each seat that has had a prompt.
    pub fn effort(&self) -> BTreeMap<String, Effort> {
        let mut seats = BTreeMap::<_, Effort>::new();
        for (seat, effort) in self.tasks.iter().flat_map(Task::stints) {
            let sum = seats.entry(seat.to_string()).or_default();
            (sum.turns, sum.millis) = (sum.turns + effort.turns, sum.millis + effort.millis);
        }
        seats.retain(|_, effort| effort.turns > 0);
        seats
    }

    /// The prompts that the job may submit in all.
    pub fn allowance(&self) -> Option<u32> {
        self.policy.budget.map(|block| block.saturating_mul(self.progress.grants + 1))
    }

    /// An agent that is being started is owed its first prompt.
    pub(super) fn can_prompt(&self) -> bool {
        let spent = |task: &Task| {
            let owed = matches!(task.run.phase, Phase::Preparing | Phase::Starting);
            task.stints().map(|(_, effort)| effort.turns).sum::<u32>() + u32::from(owed)
        };
        self.allowance()
            .is_none_or(|allowance| self.tasks.iter().map(spent).sum::<u32>() < allowance)
    }

    /// Whether there is a prompt to submit, and no budget for it.
    pub fn is_out_of_budget(&self) -> bool {
        let wants = |id: usize| self.is_startable(id) || self.tasks[id].has_mail_held();
        !self.can_prompt() && (0..self.tasks.len()).any(wants)
    }
}
