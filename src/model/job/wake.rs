//! What a task can wait for, and whether it has come about.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{Job, Phase};
use crate::model::id::{JobId, TaskName};
use crate::model::time::{Time, rfc3339};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Until(Time),
    Task { job: JobId, task: TaskName },
    Check { run: u64, name: String },
    Probe(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub condition: Condition,
    pub deadline: Time,
    /// When to look again.
    pub next: Time,
    pub looks: u32,
    /// What the last look found.
    pub seen: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sighting {
    Met,
    NotYet(String),
    Never(String),
}

impl Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Until(time) => write!(f, "the time {}", rfc3339(*time)),
            Self::Task { job, task } => write!(f, "the task {job}/{task}"),
            Self::Check { run, name } => write!(f, "the check `{name}` of GitHub run {run}"),
            Self::Probe(name) => write!(f, "the probe `{name}`"),
        }
    }
}

impl Job {
    /// How this job's task looks to one that waits for it.
    pub fn sight(&self, name: &TaskName) -> Sighting {
        let id = match self.task_named(name) {
            Ok(id) => id,
            Err(error) => return Sighting::Never(error.message),
        };
        if self.tasks[id].run.phase == Phase::Done {
            return Sighting::Met;
        }
        let mut chain = self.ancestors(id).into_iter().chain([id]).map(|id| &self.tasks[id]);
        match chain.find(|task| matches!(task.run.phase, Phase::Failed(_))) {
            Some(failed) => Sighting::Never(format!(
                "{} has failed; `gang job resume {}` retries it",
                failed.name, self.id
            )),
            None => Sighting::NotYet(format!("it is {}", self.tasks[id].state())),
        }
    }
}

/// A GitHub Actions run, as `gh run view --json status,jobs` prints it.
#[derive(Debug, Deserialize)]
pub struct HostedRun {
    status: String,
    jobs: Vec<HostedJob>,
}

#[derive(Debug, Deserialize)]
struct HostedJob {
    name: String,
    status: String,
    conclusion: Option<String>,
}

impl HostedRun {
    pub fn sight(&self, name: &str) -> Sighting {
        const OVER: &str = "completed";
        let named: Vec<_> = self.jobs.iter().filter(|job| job.name == name).collect();
        match named[..] {
            // A job is listed only once those that it needs are over.
            [] if self.status != OVER => Sighting::NotYet("it has not started".into()),
            [] => {
                let names: Vec<_> = self.jobs.iter().map(|job| job.name.as_str()).collect();
                Sighting::Never(format!("the run ended without it, and has: {}", names.join(", ")))
            }
            [job] if job.status != OVER => Sighting::NotYet(format!("it is {}", job.status)),
            [job] => match job.conclusion.as_deref().unwrap_or_default() {
                "success" => Sighting::Met,
                other => Sighting::Never(format!("it ended as `{other}`; fix or rerun it")),
            },
            _ => Sighting::Never(format!("{} checks have that name; rename them", named.len())),
        }
    }
}
