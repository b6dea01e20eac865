//! Looking at what a task waits for.

use std::time::Duration;

use super::{Errand, Finding, finding};
use crate::error::Result;
use crate::model::job::wake::{Condition, Sighting};
use crate::model::job::{Phase, TaskId};
use crate::model::text::excerpt;
use crate::work::Docket;
use crate::work::commands::{Bench, tail};
use crate::work::github::GitHub;

const PROBE_TIMEOUT: Duration = Duration::from_mins(2);

impl Errand<'_> {
    pub fn look(&self, id: TaskId) -> Result<Finding> {
        // A network that is down now may be up again before the deadline.
        let sighting = self.sight(id).unwrap_or_else(|error| Sighting::NotYet(error.message));
        finding(move |engine| engine.looked(id, sighting))
    }

    fn sight(&self, id: TaskId) -> Result<Sighting> {
        let Self { docket, job, abandoned } = *self;
        let Phase::Waiting(wait) = &job.tasks[id].run.phase else { return Ok(Sighting::Met) };
        // The user's checkout, because in the worktree a probe's script would be the worker's.
        let dir = &job.repos[job.tasks[id].repo].path;
        Ok(match &wait.condition {
            Condition::Until(time) if *time <= chrono::Utc::now() => Sighting::Met,
            Condition::Until(_) => Sighting::NotYet("it has not come".into()),
            Condition::Task { job, task } => {
                Docket::open(&docket.settings, job)?.load()?.sight(task)
            }
            Condition::Check { run, name } => GitHub(dir).run(*run)?.sight(name),
            Condition::Probe(name) => {
                let bench = Bench { docket, dir, sandbox: None, timeout: PROBE_TIMEOUT, abandoned };
                match bench.run(&job.charter.probes[name])? {
                    (exit, _) if exit.passed() => Sighting::Met,
                    (exit, output) => {
                        Sighting::NotYet(excerpt(&format!("it {exit} {}", tail(&output)), 200))
                    }
                }
            }
        })
    }
}
