//! Tasks that wait for something to come about.

use chrono::TimeDelta;

use super::Engine;
use crate::error::{Error, Result};
use crate::model::job::entry::EntryKind;
use crate::model::job::wake::{Condition, Sighting, Wait};
use crate::model::job::{Need, Phase, TaskId};
use crate::model::time::{Time, rfc3339, seconds};

const DEFAULT_PATIENCE: TimeDelta = TimeDelta::hours(24);
/// Looks come at 1s, 2s, 4s and so on, up to 64s apart.
const MAX_DOUBLINGS: u32 = 6;

impl Engine<'_> {
    pub(super) fn wait(
        &mut self,
        id: TaskId,
        condition: Condition,
        deadline: Option<Time>,
    ) -> Result<()> {
        self.check_condition(id, &condition)?;
        let next = if let Condition::Until(time) = condition { time } else { self.now };
        let deadline = deadline.unwrap_or(next + DEFAULT_PATIENCE);
        if deadline < next {
            return Err(Error::refused("the deadline would pass before the wait could end"));
        }
        let text = format!("for {condition}, until {} at most", rfc3339(deadline));
        self.log_command(self.about(id, EntryKind::Waiting).text(text));
        self.enter(id, Phase::Waiting(Wait { condition, deadline, next, looks: 0, seen: None }));
        Ok(())
    }

    fn check_condition(&self, id: TaskId, condition: &Condition) -> Result<()> {
        let probes = &self.job.charter.probes;
        match condition {
            Condition::Probe(name) if !probes.contains_key(name) => {
                let names: Vec<_> = probes.keys().map(String::as_str).collect();
                Err(Error::refused(format!("the project has no probe `{name}`"))
                    .hint(format!("its probes are: [{}]", names.join(", "))))
            }
            Condition::Task { job, task } if *job == self.job.id => {
                match self.depends_on(self.job.task_named(task)?, id) {
                    true => Err(Error::refused(format!("{task} cannot finish before you do"))),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Whether `task` is held up by `other`, through the graph or through waits.
    fn depends_on(&self, task: TaskId, other: TaskId) -> bool {
        let (mut visited, mut pending) = (vec![false; self.job.tasks.len()], vec![task]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut visited[id], true) {
                pending.extend(self.job.tasks[id].after.iter().copied().chain(self.awaited(id)));
            }
        }
        visited[other]
    }

    /// The task of this same job that `id` waits for.
    fn awaited(&self, id: TaskId) -> Option<TaskId> {
        match &self.job.tasks[id].run.phase {
            Phase::Waiting(Wait { condition: Condition::Task { job, task }, .. }) => {
                self.job.task_named(task).ok().filter(|_| *job == self.job.id)
            }
            _ => None,
        }
    }

    /// Within a job there is no need to wait for the next look.
    pub(super) fn watch_waits(&mut self) {
        for id in self.ids() {
            match self.awaited(id).map(|other| self.job.sight(&self.job.tasks[other].name)) {
                None | Some(Sighting::NotYet(_)) => {}
                Some(sighting) => self.looked(id, sighting),
            }
        }
    }

    pub fn looked(&mut self, id: TaskId, sighting: Sighting) {
        let now = self.now;
        let Phase::Waiting(wait) = &mut self.run(id).phase else { return };
        let condition = wait.condition.to_string();
        let why = match sighting {
            Sighting::Met => {
                self.log(self.about(id, EntryKind::Woken).text(&condition));
                return self.hand_back(id, format!("Your wait for {condition} is over. Carry on."));
            }
            Sighting::NotYet(seen) if now < wait.deadline => {
                let pause = seconds(1 << wait.looks.min(MAX_DOUBLINGS));
                (wait.next, wait.looks) = (wait.deadline.min(now + pause), wait.looks + 1);
                return wait.seen = Some(seen);
            }
            Sighting::NotYet(seen) => format!("its deadline has passed, and {seen}"),
            Sighting::Never(why) => why,
        };
        let text = format!("The wait for {condition} cannot end well: {why}. What should it do?");
        self.log(self.about(id, EntryKind::Asked).text(&text));
        self.raise(id, Need::Input, text);
    }
}
