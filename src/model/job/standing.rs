//! Where a job stands as a whole, and what it needs from a person.

use serde::Serialize;

use super::{
    Dialog, Ending, Job, MAX_RETURNS, Need, Phase, Repo, Stage, Task, TaskId, TaskKind, TaskState,
    Trouble,
};
use crate::error::{Error, Result};
use crate::model::alert::TRUST_HOOKS;
use crate::model::id::TaskName;
use crate::model::time::rfc3339;
use crate::model::words;

words! {
    pub enum JobState {
        Running = "running",
        Attention = "attention",
        Paused = "paused",
        Ready = "ready",
        Landed = "landed",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl JobState {
    /// Whether the job has work left that needs a runner.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Attention | Self::Paused)
    }
}

words! {
    pub enum Urgency {
        /// Work is held up until a person acts.
        Needed = "needed",
        Failure = "failure",
        News = "news",
    }
}

/// Something that the coordinator should know, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Concern {
    pub urgency: Urgency,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskName>,
    pub text: String,
    pub remedy: String,
}

impl std::fmt::Display for Concern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n  next: {}", self.sentence(), self.remedy)
    }
}

impl Concern {
    pub fn new(urgency: Urgency, text: String, remedy: String) -> Self {
        Self { urgency, task: None, text, remedy }
    }

    pub fn sentence(&self) -> String {
        let subject = self.task.as_ref().map_or_default(|task| format!("{task} "));
        subject + self.text.trim_end()
    }

    pub fn line(&self) -> String {
        format!("{}; next: {}", self.sentence(), self.remedy)
    }
}

/// An error and its hint, to stand within a sentence.
pub fn reason(error: &Error) -> String {
    let hint = error.hint.as_ref().map_or_default(|hint| format!("; {hint}"));
    format!("{}{hint}", error.message)
}

impl Job {
    pub fn state(&self) -> JobState {
        let problems = self.problems();
        let has = |urgency| problems.iter().any(|problem| problem.urgency == urgency);
        let busy = |task: &Task| match task.state() {
            TaskState::InProgress => !task.has_mail_held(),
            TaskState::Waiting => true,
            // It is not over until its worktree is gone.
            _ => task.is_stumped() && task.run.checkout.is_some() && task.run.fault.is_none(),
        };
        let staging = |repo: &Repo| {
            matches!(repo.staging.stage, Stage::Merging | Stage::Checking)
                && repo.staging.fault.is_none()
        };
        match self.progress.ending {
            Some(Ending::Landed) => JobState::Landed,
            Some(Ending::Answered) => JobState::Ready,
            Some(Ending::Cancelled) => JobState::Cancelled,
            None if has(Urgency::Needed) => JobState::Attention,
            None if self.tasks.iter().any(busy) || self.repos.iter().any(staging) => {
                JobState::Running
            }
            None if self.pause().is_some() => JobState::Paused,
            None if has(Urgency::Failure) => JobState::Failed,
            None if self.answer().is_some() => JobState::Ready,
            None if self.repos.iter().all(|repo| repo.staging.stage == Stage::Passed) => {
                JobState::Ready
            }
            None => JobState::Running,
        }
    }

    pub fn must_be_over(&self) -> Result<()> {
        let (id, state) = (&self.id, self.state());
        if !state.is_under_way() {
            return Ok(());
        }
        Err(Error::refused(format!("job {id} is not over: its state is {state}")).hint(format!(
            "wait for it with `gang job watch {id}`, or stop it with `gang job cancel {id}`"
        )))
    }

    /// The digest to approve, or why there is nothing to land.
    pub fn landable(&self) -> Result<String> {
        let (id, state) = (&self.id, self.state());
        if self.answer().is_some() {
            return Err(Error::refused(format!(
                "job {id} ended in an answer, and changed nothing"
            ))
            .hint(format!("`gang job show {id}` prints it")));
        }
        self.digest().filter(|_| state == JobState::Ready).ok_or_else(|| {
            Error::refused(format!("job {id} is not ready to land: its state is {state}"))
                .hint(format!("`gang job show {id}` says more"))
        })
    }

    pub(super) fn is_startable(&self, id: TaskId) -> bool {
        let task = &self.tasks[id];
        let done = |&parent: &TaskId| self.tasks[parent].run.phase == Phase::Done;
        task.state() == TaskState::Pending
            && (task.run.checkout.is_some() || task.after.iter().all(done))
    }

    pub fn concerns(&self) -> Vec<Concern> {
        let id = &self.id;
        let news = |text: &str, remedy| Some(Concern::new(Urgency::News, text.into(), remedy));
        let standing = match (self.state(), self.digest()) {
            _ if self.progress.ending.is_some() => return Vec::new(),
            (JobState::Ready, Some(digest)) => news(
                match self
                    .repos
                    .iter()
                    .all(|it| it.change().is_none() || !it.staging.results.is_empty())
                {
                    true => "the work is staged and checked",
                    false => "the work is staged, and has no check",
                },
                format!(
                    "`gang job diff {id}`; the operator lands it with `gang job land {id} --approve {digest}`"
                ),
            ),
            (JobState::Ready, None) => news(
                "the council has its answer",
                format!(
                    "`gang job show {id}` prints it, and `gang job clean {id}` puts the job away"
                ),
            ),
            (JobState::Paused, _) => self.pause(),
            _ => None,
        };
        self.problems().into_iter().chain(standing).collect()
    }

    pub fn runnerless(&self) -> Concern {
        let remedy = format!("`gang job resume {}`", self.id);
        Concern::new(Urgency::Needed, "its runner is gone".into(), remedy)
    }

    /// What holds the job back, given that nothing is running.
    fn pause(&self) -> Option<Concern> {
        let resume = format!("`gang job resume {}`", self.id);
        let (text, remedy) = if let Some(task) = self.tasks.iter().find(|task| task.is_stumped())
            && let Phase::Failed(why) = &task.run.phase
        {
            (
                format!("nothing was started: {why}"),
                format!("{resume} lets the architect try again"),
            )
        } else if self.is_out_of_budget() {
            let seats = self.effort().into_iter().map(|(seat, it)| format!("\n    {seat}: {it}"));
            let (spent, seats) = (self.allowance()?, seats.collect::<String>());
            (
                format!("its budget of {spent} prompt(s) is spent:{seats}"),
                format!("{resume} grants {} more", self.policy.budget?),
            )
        } else {
            let seat = &self.tasks[(0..self.tasks.len()).find(|&id| self.is_startable(id))?].seat;
            let Some(ailment) = self.ailment(seat).filter(|_| !self.progress.drained) else {
                let (text, remedy) = ("a drain holds its tasks back", "`gang drain --clear`");
                return Some(Concern::new(Urgency::News, text.into(), remedy.into()));
            };
            (format!("the seat {seat} is {ailment}"), format!("wait, or try it now with {resume}"))
        };
        Some(Concern::new(Urgency::Needed, text, remedy))
    }

    fn problems(&self) -> Vec<Concern> {
        let approval = self.commands_digest().map(|digest| {
            let commands = self.progress.unapproved.join("\n    ");
            Concern::new(
                Urgency::Needed,
                format!("an agent proposed these checks, which need approval:\n    {commands}"),
                format!("the operator runs `gang job resume {} --approve {digest}`, or --decline to go on without them", self.id),
            )
        });
        let tasks = (0..self.tasks.len()).filter_map(|id| self.task_problem(id));
        let repos = self.repos.iter().filter_map(|repo| self.repo_problem(repo));
        approval.into_iter().chain(tasks).chain(repos).collect()
    }

    fn task_problem(&self, id: TaskId) -> Option<Concern> {
        use Urgency::{Failure, Needed, News};
        let task = &self.tasks[id];
        let (job, name, run) = (&self.id, &task.name, &task.run);
        let resume = || format!("`gang job resume {job} {name}`");
        let respond = || format!("`gang job respond {job} {name} TEXT`");
        let attach = || format!("`gang attach {}`", self.agent_name(id));
        let (urgency, text, remedy) = match (&run.phase, &run.fault, &run.trouble) {
            _ if run.void => return None,
            (Phase::Done, Some(why), _) => (News, format!("is done, but: {why}"), resume()),
            (Phase::Failed(_), None, _) if task.is_stumped() => return None,
            (Phase::Failed(_), None, _) if task.is_contender() && self.has_rival(id) => return None,
            (Phase::Failed(why), None, _) if task.kind == TaskKind::Work && self.tasks.len() > 1 => (
                Failure,
                format!("failed: {why}"),
                format!("{}, or go on without it: `gang job cancel {job} {name} --drop`", resume()),
            ),
            (Phase::Failed(why), ..) | (_, Some(why), _) => {
                (Failure, format!("failed: {why}"), resume())
            }
            (Phase::Orphaned(why), ..) => (Needed, format!("lost its agent: {why}"), resume()),
            (_, _, Some(Trouble::Dialog(Dialog::AtStart))) => (
                Needed,
                "is held up at a dialog as it starts".into(),
                format!("answer it in {}, and {TRUST_HOOKS}", attach()),
            ),
            (_, _, Some(Trouble::Dialog(Dialog::AtWork))) => {
                (Needed, "is held up at a dialog".into(), attach())
            }
            (_, _, Some(Trouble::Seat(outage))) => (
                Needed,
                format!("has stopped: its seat {} is {outage}", task.seat),
                format!("wait, or try again with {}, which takes a healthy seat if the job has one", resume()),
            ),
            (_, _, Some(Trouble::Stalled { since })) => (
                Needed,
                format!("is stalled, with no progress since {}", rfc3339(*since)),
                format!("look with {}, or restart it with {}", attach(), resume()),
            ),
            _ => task.question().map(|question| match question.need {
                Need::Input => (Needed, format!("asks: {}", question.text), respond()),
                Need::Obstacle => (Needed, format!("is blocked: {}", question.text), respond()),
                Need::Waiver => (
                    Needed,
                    format!("found:\n{}", question.text),
                    format!(
                        "send them to a task with `gang job resume {job} TASK`, or waive them with {}",
                        respond()
                    ),
                ),
            })?,
        };
        let remedy = match task.is_contender() && !task.has_ended() {
            true => format!("{remedy}; `gang job cancel {job} {name}` goes on without it"),
            false => remedy,
        };
        Some(Concern { urgency, task: Some(name.clone()), text, remedy })
    }

    fn repo_problem(&self, repo: &Repo) -> Option<Concern> {
        let (job, name) = (&self.id, &repo.name);
        let (text, remedy) = match (&repo.staging.fault, repo.failure()) {
            (Some(fault), _) => {
                (format!("{name} cannot be staged: {fault}"), format!("`gang job resume {job}`"))
            }
            (None, failure) => (
                failure?,
                format!(
                    "send it to a task with `gang job resume {job} TASK`, \
                     or check again with `gang job validate {job}`"
                ),
            ),
        };
        Some(Concern::new(Urgency::Failure, text, remedy))
    }
}

impl Task {
    /// An architect whose every plan was sent back.
    fn is_stumped(&self) -> bool {
        self.kind == TaskKind::Plan && self.run.returns > MAX_RETURNS
    }
}

impl Repo {
    /// How the staged commit failed its checks.
    pub(super) fn failure(&self) -> Option<String> {
        let run = self.staging.results.last().filter(|_| self.staging.stage == Stage::Failed)?;
        let (name, output) = (&self.name, run.output.path.display());
        Some(format!("on the merged work in {name}, `{}` {}; see {output}", run.command, run.exit))
    }
}
