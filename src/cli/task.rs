//! A worker's reports on its task.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Shell, console};
use crate::error::{Context, Result};
use crate::model::job::council;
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
        /// For a council's question: the file in your directory that holds your answer
        #[arg(long, value_name = "FILE", conflicts_with = "findings")]
        answer: Option<PathBuf>,
    },
    /// As an architect, hand in the plan; gang mails you if it is not accepted
    Plan {
        /// A CUE or JSON file of tasks, in your directory
        file: PathBuf,
    },
    Vote(Vote),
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

/// As a council's judge, rank the candidates; as its chair, name the winner
#[derive(clap::Args)]
pub struct Vote {
    /// Their letters, best first
    #[arg(long, value_name = "B,A,C")]
    rank: String,
    /// Why; a chair needs one to overrule the judges
    #[arg(long, value_name = "TEXT")]
    reason: Option<OsString>,
    /// For a judge: a fault, as 'B: TEXT', or with no letter of the first choice; repeat for more
    #[arg(long = "defect", value_name = "TEXT")]
    defects: Vec<OsString>,
    /// For a chair: the number of a defect that the winner's author must put right; repeat for more
    #[arg(long, value_name = "N")]
    fix: Vec<usize>,
    /// For a chair: a defect that needs no change, as 'N: WHY'; repeat for more
    #[arg(long, value_name = "TEXT")]
    close: Vec<OsString>,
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

fn texts(arguments: Vec<OsString>) -> Result<Vec<String>> {
    arguments.into_iter().map(Some).map(text).collect()
}

fn optional(argument: Option<OsString>) -> Result<Option<String>> {
    argument.filter(|it| !it.is_empty()).map(Some).map(text).transpose()
}

fn located(file: &Path) -> Result<PathBuf> {
    file.canonicalize().context(format_args!("find {}", file.display()))
}

impl Task {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let caller = Caller::of(&settings)?;
        let assignment = Assignment::of(&settings, caller.agent())?;
        let report = match self {
            Self::Done { answer: Some(file), .. } => {
                return shell.out.line(assignment.answer(&located(&file)?)?);
            }
            Self::Done { summary, findings, .. } => {
                Report::Done { summary: optional(summary)?, findings: texts(findings)? }
            }
            Self::Plan { file } => return shell.out.line(assignment.plan(&located(&file)?)?),
            Self::Vote(Vote { rank, reason, defects, fix, close }) => Report::Vote(council::Vote {
                rank,
                reason: optional(reason)?,
                defects: texts(defects)?,
                fix,
                close: texts(close)?,
            }),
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
