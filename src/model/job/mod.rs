//! The record of one job: a graph of tasks over some repositories, and how far each has come.

mod alerts;
mod budget;
pub mod contract;
pub mod council;
pub mod engine;
pub mod entry;
pub mod intent;
mod kind;
pub mod owns;
pub mod plan;
mod repo;
mod scoreboard;
mod seat;
mod standing;
mod task;
pub mod wake;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::budget::Effort;
use self::contract::Contract;
pub use self::kind::{KindName, TaskKind};
pub use self::repo::*;
pub use self::scoreboard::Scoreboard;
pub use self::seat::{Ailment, Outage, Role, Seat};
pub use self::standing::{Concern, JobState, Urgency, reason};
pub use self::task::*;
use super::event::{Actor, FileRef};
use super::id::{AgentName, HitchId, JobId, RepoName, TaskName, TeamName, Token};
use super::text::{closest, sha256};
use super::time::Time;
use crate::error::{Error, Result};

/// A position in [`Job::tasks`].
pub type TaskId = usize;
/// A position in [`Job::repos`].
pub type RepoId = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub log_id: Token,
    pub team: TeamName,
    pub created_at: Time,
    pub charter: Charter,
    pub policy: Policy,
    pub repos: Vec<Repo>,
    /// Only ever added to. Each comes after all that it depends on.
    pub tasks: Vec<Task>,
    pub coordinator: Coordinator,
    pub progress: Progress,
}

/// What was asked for. It never changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charter {
    pub title: String,
    /// The SHA-256 of the intent, which is kept in a file of its own.
    pub intent: String,
    pub project: String,
    pub instructions: String,
    /// The stage of a larger effort that this job is, in the dispatcher's words.
    pub stage: Option<String>,
    pub issue: Option<Issue>,
    /// The SHA-256 of each attached file, by its name.
    pub attachments: BTreeMap<String, String>,
    pub probes: BTreeMap<String, String>,
    /// What to ask a reviewer, by the name of the axis.
    pub axes: BTreeMap<TaskName, String>,
    /// Present for a goal or a council.
    pub contract: Option<Contract>,
}

impl Charter {
    pub fn has_chair(&self) -> bool {
        self.contract.as_ref().is_some_and(|contract| contract.chair)
    }

    pub fn takes_answers(&self) -> bool {
        self.contract.as_ref().is_some_and(|contract| contract.answer)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    /// The repository whose pull request closes it.
    pub repo: RepoName,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// For tasks that name none.
    pub seat: Seat,
    /// Those among which gang may choose. With none, each task keeps the seat that it was given.
    pub seats: Vec<Seat>,
    pub roles: BTreeMap<Role, Seat>,
    /// The prompts that gang may submit before it asks for more.
    pub budget: Option<u32>,
    pub max_parallel: usize,
    pub stall_after: std::time::Duration,
    pub check_timeout: std::time::Duration,
    pub unconfined: bool,
    pub review: bool,
}

/// Who is told when the job needs something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Coordinator {
    Operator,
    Agent { name: AgentName, hitch_id: HitchId },
    Released,
}

impl Coordinator {
    pub fn agent(&self) -> Option<&HitchId> {
        if let Self::Agent { hitch_id, .. } = self { Some(hitch_id) } else { None }
    }
}

impl From<Actor> for Coordinator {
    fn from(actor: Actor) -> Self {
        match actor {
            Actor::Agent { name, hitch_id } => Self::Agent { name, hitch_id },
            _ => Self::Operator,
        }
    }
}

/// All that changes while a job runs and belongs to no one task or repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The last number given out. One series orders every epoch and letter.
    pub serial: u32,
    /// How many runners have taken the job up.
    pub runs: u32,
    /// The serial at which the watchdog last replaced one.
    pub revived_at: Option<u32>,
    /// The first runner's PATH. No other value of its environment is kept: it may be a secret.
    pub path: Option<String>,
    pub variables: BTreeSet<String>,
    pub drained: bool,
    /// How often the budget has been renewed.
    pub grants: u32,
    /// What is known against each seat, by its name.
    pub ailments: BTreeMap<String, Ailment>,
    pub steers: Vec<Steer>,
    pub follow_ups: Vec<String>,
    /// The repositories whose owners have been sent a review's findings.
    pub relayed: BTreeSet<RepoId>,
    /// Commands that an agent proposed. No check runs until the operator has approved them.
    pub unapproved: Vec<String>,
    /// The keys of the present concerns, of which the coordinator has been told.
    pub told: Vec<String>,
    /// Mail that is still to go to the coordinator.
    pub notices: Vec<(u32, String)>,
    /// A landing has begun, so nothing else may change what was approved.
    pub landing: bool,
    pub ending: Option<Ending>,
    pub cleaned: bool,
    pub rating: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    pub id: String,
    pub text: String,
    pub revoked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Landed,
    /// It had an answer, and so nothing to land, when it was cleaned.
    Answered,
    Cancelled,
}

impl Job {
    pub fn task_named(&self, name: &TaskName) -> Result<TaskId> {
        self.tasks.iter().position(|task| task.name == *name).ok_or_else(|| {
            let names = self.tasks.iter().map(|task| task.name.as_str());
            let nearest = closest(name.as_str(), names).unwrap_or_default();
            Error::refused(format!("job {} has no task named `{name}`", self.id))
                .hint(format!("did you mean `{nearest}`? `gang job show {}` lists them", self.id))
        })
    }

    pub fn agent_name(&self, task: TaskId) -> AgentName {
        AgentName::of_task(&self.id, &self.tasks[task].name)
    }

    pub fn branch(&self, task: TaskId) -> String {
        format!("gang/{}/{}", self.id, self.tasks[task].name)
    }

    /// No task's name starts with an underscore.
    pub fn staging_branch(&self, repo: RepoId) -> String {
        format!("gang/{}/_staged-{}", self.id, self.repos[repo].name)
    }

    /// The branch on the remote that a pull request comes from.
    pub fn pull_branch(&self, repo: RepoId) -> String {
        let Repo { name, base, target, .. } = &self.repos[repo];
        if target == base { format!("gang/{}-{name}", self.id) } else { target.clone() }
    }

    /// The tasks whose commits make up the result in this repository, in graph order.
    pub fn work_in(&self, repo: RepoId) -> impl Iterator<Item = TaskId> {
        let contributes = move |task: &Task| task.repo == repo && task.contributes();
        (0..self.tasks.len()).filter(move |&id| contributes(&self.tasks[id]))
    }

    /// Everything that `task` comes after, however indirectly, in graph order.
    pub fn ancestors(&self, task: TaskId) -> Vec<TaskId> {
        let mut found = vec![false; task + 1];
        found[task] = true;
        for id in (0..=task).rev() {
            if found[id] {
                self.tasks[id].after.iter().for_each(|&parent| found[parent] = true);
            }
        }
        (0..task).filter(|&id| found[id]).collect()
    }

    /// The tasks whose commits this one's worktree starts with.
    pub fn foundation(&self, task: TaskId) -> Vec<TaskId> {
        let repo = self.tasks[task].repo;
        let mut ancestors = self.ancestors(task);
        ancestors.retain(|&id| self.tasks[id].repo == repo && self.tasks[id].contributes());
        ancestors
    }

    /// The repository's checks and those of these tasks, each once.
    pub fn checks(&self, repo: RepoId, tasks: impl IntoIterator<Item = TaskId>) -> Vec<&str> {
        let own = tasks.into_iter().flat_map(|id| &self.tasks[id].checks);
        let all = self.repos[repo].checks.iter().chain(own).map(String::as_str);
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Names exactly what a landing would do. Absent until every repository is staged.
    pub fn digest(&self) -> Option<String> {
        let line = |repo: &Repo| {
            let current = !matches!(repo.staging.stage, Stage::Open | Stage::Merging);
            let Staged { base, commit } = repo.staging.staged.as_ref().filter(|_| current)?;
            Some(format!("{} {} {base} {commit}\n", repo.name, repo.target))
        };
        self.repos.iter().map(line).collect::<Option<String>>().map(sha256)
    }

    /// Names the commands that wait for the operator's approval.
    pub fn commands_digest(&self) -> Option<String> {
        let commands = &self.progress.unapproved;
        (!commands.is_empty()).then(|| sha256(commands.join("\0")))
    }

    pub fn steers(&self) -> impl Iterator<Item = &Steer> {
        self.progress.steers.iter().filter(|steer| !steer.revoked)
    }

    /// The winning answer, if that is the job's result.
    pub fn answer(&self) -> Option<&FileRef> {
        let run = &self.tasks[self.winner()?].run;
        run.answer.as_ref().filter(|_| run.phase == Phase::Done)
    }

    /// Whether another candidate than this one can still win.
    fn has_rival(&self, id: TaskId) -> bool {
        let is_in = |other: TaskId| !matches!(self.tasks[other].run.phase, Phase::Failed(_));
        self.candidates().any(|other| other != id && is_in(other))
    }
}
