//! Which of a job's concerns are worth the operator's attention.

use super::{Concern, Job, JobState, Phase, Task, Trouble, Urgency};
use crate::model::alert;

impl Job {
    /// The concerns that have arisen since `earlier`, less those that somebody else will see to.
    pub fn alerts(&self, earlier: &Self) -> Vec<(alert::Trouble, Concern)> {
        if self.progress.told == earlier.progress.told {
            return Vec::new();
        }
        // Such an agent raises an alert of its own.
        let is_agents = |task: &Task| {
            matches!(task.run.phase, Phase::Orphaned(_))
                || matches!(task.run.trouble, Some(Trouble::Dialog(_) | Trouble::Seat(_)))
        };
        let (known, delegated) = (earlier.concerns(), self.coordinator.agent().is_some());
        let trouble = |concern: &Concern| {
            let task = self.tasks.iter().find(|task| Some(&task.name) == concern.task.as_ref());
            match (concern.urgency, task) {
                _ if known.contains(concern) || task.is_some_and(is_agents) => None,
                // Only the operator can land work or approve a command.
                (Urgency::News, None) if self.state() == JobState::Ready => match self.answer() {
                    Some(_) => (!delegated).then_some(alert::Trouble::Answered),
                    None => Some(alert::Trouble::Ready),
                },
                (Urgency::Needed, None) => Some(alert::Trouble::Blocked),
                _ if delegated => None,
                (Urgency::Needed, Some(_)) => Some(alert::Trouble::Blocked),
                (Urgency::Failure, _) => Some(alert::Trouble::Failed),
                (Urgency::News, _) => None,
            }
        };
        self.concerns().into_iter().filter_map(|it| Some((trouble(&it)?, it))).collect()
    }
}
