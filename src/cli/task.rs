//! A worker's reports on its task.

use std::ffi::OsString;

use super::{Shell, console};
use crate::error::Result;
use crate::model::job::engine::Report;
use crate::model::time::When;
use crate::team::Caller;
use crate::work::{Assignment, WaitFor};

/// Report on the task of a job that you are the worker of
#[derive(clap::Subcommand)]
pub enum Task {
    /// Hand the work in; gang commits and checks it, and mails you if it is not accepted
    Done {
        /// What you changed and how you checked it; it becomes the commit message
        #[arg(long, value_name = "TEXT")]
        summary: Option<OsString>,
        /// For a review: a fault that should stop the change from landing; repeat for more
        #[arg(long = "finding", value_name = "TEXT")]
        findings: Vec<OsString>,
    },
    /// Ask a question; the answer comes as mail
    Ask(Said),
    /// Say that something outside the worktree is in the way
    Block(Said),
    /// Give the task up
    Fail(Said),
    /// Confirm that you have an answer
    Ack {
        /// The answer's ID
        id: String,
    },
    Wait(Wait),
    /// Print the assignment, its constraints and its answers
    Show,
}

#[derive(clap::Args)]
pub struct Said {
    /// The text [default: standard input]
    text: Option<OsString>,
}

/// Rest until one condition holds; gang then mails you
///
/// A condition that can no longer be met, or whose deadline passes, becomes a question to a person.
#[derive(clap::Args)]
pub struct Wait {
    /// A duration, a local HH:MM or an RFC3339 time
    #[arg(long, value_name = "TIME")]
    until: Option<When>,
    /// Until this task is done
    #[arg(long, value_name = "JOB/TASK")]
    task: Option<String>,
    /// Until a check of this GitHub Actions run succeeds
    #[arg(long, value_name = "ID", requires = "check_name")]
    github_run: Option<u64>,
    /// The exact name of that check
    #[arg(long, value_name = "NAME", requires = "github_run")]
    check_name: Option<String>,
    /// Until this probe of the project exits 0
    #[arg(long, value_name = "NAME")]
    probe: Option<String>,
    /// When to give up [default: after 24h]
    #[arg(long, value_name = "TIME")]
    deadline: Option<When>,
}

fn text(argument: Option<OsString>) -> Result<String> {
    console::body(argument).map(String::from)
}

impl Task {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let caller = Caller::of(&settings)?;
        let assignment = Assignment::of(&settings, caller.agent())?;
        let report = match self {
            Self::Done { summary, findings } => Report::Done {
                summary: summary.filter(|it| !it.is_empty()).map(Some).map(text).transpose()?,
                findings: findings.into_iter().map(Some).map(text).collect::<Result<_>>()?,
            },
            Self::Ask(said) => Report::Ask(text(said.text)?),
            Self::Block(said) => Report::Block(text(said.text)?),
            Self::Fail(said) => Report::Fail(text(said.text)?),
            Self::Ack { id } => Report::Ack(id),
            Self::Wait(Wait { until, task, github_run, check_name, probe, deadline }) => {
                let wait = WaitFor { until, task, github_run, check_name, probe, deadline };
                return shell.out.line(assignment.wait(wait)?);
            }
            Self::Show => return shell.out.prose(assignment.show()?),
        };
        shell.out.line(assignment.report(report)?)
    }
}
