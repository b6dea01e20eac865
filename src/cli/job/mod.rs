//! Operating jobs.

mod follow;
mod land;
mod show;

use std::ffi::OsString;
use std::path::PathBuf;

pub use self::follow::Runner;
use super::dispatch::launch;
use super::{Shell, console};
use crate::error::Result;
use crate::model::id::{JobId, ProjectName, RepoName, TaskName};
use crate::work::Docket;

/// Follow, answer, land and clean up the jobs that `dispatch`, `goal` and `council` start
///
/// An agent may change only a job that it coordinates, unless it is the lead.
#[derive(clap::Subcommand)]
pub enum Job {
    List(show::List),
    Show(show::Show),
    Watch(follow::Watch),
    /// Answer a task's open question; a second answer is refused
    Respond {
        #[command(flatten)]
        job: Which,
        /// The task that asked
        task: TaskName,
        /// The answer [default: standard input]
        text: Option<OsString>,
    },
    /// Put a lasting constraint on present and future tasks, and print its ID
    Steer {
        #[command(flatten)]
        job: Which,
        /// The constraint [default: standard input]
        text: Option<OsString>,
        /// Withdraw the constraint with this ID
        #[arg(long, value_name = "ID", conflicts_with = "text")]
        revoke: Option<String>,
    },
    /// Do what the state of a job or a task calls for
    ///
    /// Starts a runner if there is none, looks at a wait now, restarts an orphan in its
    /// conversation, restarts a stalled worker once, retries what failed, moves work off a seat that
    /// has stopped it, and renews a spent budget. A finished task that is named is sent what the
    /// staged checks and the reviewers found.
    Resume {
        #[command(flatten)]
        job: Which,
        /// Only this task
        task: Option<TaskName>,
        /// Instead, allow the checks that an agent proposed, by the digest that `job show` gives
        #[arg(long, value_name = "DIGEST", conflicts_with = "task")]
        approve: Option<String>,
        /// Instead, go on without those checks
        #[arg(long, value_name = "DIGEST", conflicts_with_all = ["task", "approve"])]
        decline: Option<String>,
    },
    Validate(follow::Validate),
    Diff(land::Diff),
    Land(land::Land),
    /// Stop a job's agents, or one task's, and keep their work
    Cancel {
        #[command(flatten)]
        job: Which,
        /// Only this task
        task: Option<TaskName>,
        /// Go on without that task, so that the other tasks' work can land
        #[arg(long, requires = "task")]
        drop: bool,
    },
    /// Remove a job's worktrees and branches, and keep its records
    ///
    /// Refuses, and removes nothing, if any of them holds unmerged commits or uncommitted changes.
    Clean {
        #[command(flatten)]
        job: Which,
        /// Throw that work away
        #[arg(long)]
        discard: bool,
    },
    Log(follow::Log),
    /// Write a bundle for `gang evidence verify --assignment JOB`, and print its manifest's path
    Evidence {
        #[command(flatten)]
        job: Which,
        /// A directory that does not exist yet
        dir: PathBuf,
        /// The repo whose commit is to be verified [default: the first that changed]
        #[arg(long, value_name = "NAME")]
        repo: Option<RepoName>,
    },
    /// Become a job's coordinator, if the present one is gone or has let go
    Adopt {
        #[command(flatten)]
        job: Which,
        /// Let go of the job instead
        #[arg(long)]
        release: bool,
    },
    /// Ask for more, starting from a job's result, and print the ID of the job to follow
    ///
    /// Work that is ready gets one more task. Work that has landed, or an answer, gets a new job.
    FollowUp {
        #[command(flatten)]
        job: Which,
        /// What else is wanted [default: standard input]
        text: Option<OsString>,
        /// The repo to work in, if the job has several
        #[arg(long, value_name = "NAME")]
        repo: Option<RepoName>,
    },
    /// Rate a job's outcome; `gang seats` shows the ratings of each seat's work
    Rate {
        #[command(flatten)]
        job: Which,
        /// From 1, poor, to 5
        #[arg(value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
        rating: u8,
    },
    /// Keep a job's terms and tasks for `gang goal --playbook`, and print the file's path
    Save {
        #[command(flatten)]
        job: Which,
        /// The playbook's name
        name: ProjectName,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The job's ID
    job: JobId,
}

impl Which {
    fn open(&self, shell: &Shell) -> Result<Docket> {
        Docket::open(&shell.settings()?, &self.job)
    }
}

impl Job {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        match self {
            Self::List(args) => args.run(shell),
            Self::Show(args) => args.run(shell),
            Self::Watch(args) => args.run(shell),
            Self::Respond { job, task, text } => {
                job.open(shell)?.respond(&task, &console::body(text)?)
            }
            Self::Steer { job, revoke: Some(id), .. } => job.open(shell)?.revoke(&id),
            Self::Steer { job, text, .. } => {
                let mut warnings = Vec::new();
                let id = job.open(shell)?.steer(&console::body(text)?, &mut warnings)?;
                warnings.iter().for_each(console::warn);
                shell.out.line(id)
            }
            Self::Resume { job, approve: Some(digest), .. } => job.open(shell)?.approve(&digest),
            Self::Resume { job, decline: Some(digest), .. } => job.open(shell)?.decline(&digest),
            Self::Resume { job, task, .. } => job.open(shell)?.resume(task.as_ref()),
            Self::Validate(args) => args.run(shell),
            Self::Diff(args) => args.run(shell),
            Self::Land(args) => args.run(shell),
            Self::Cancel { job, task, drop } => job.open(shell)?.cancel(task.as_ref(), drop),
            Self::Clean { job, discard } => {
                let discarded = job.open(shell)?.clean(discard)?;
                discarded.iter().try_for_each(|it| shell.out.prose(format_args!("discarded: {it}")))
            }
            Self::Log(args) => args.run(shell),
            Self::Evidence { job, dir, repo } => {
                job.open(shell)?.evidence(&dir, repo.as_ref())?;
                shell.out.line(dir.join("manifest.json").display())
            }
            Self::Adopt { job, release: true } => job.open(shell)?.release(),
            Self::Adopt { job, .. } => job.open(shell)?.adopt(),
            Self::FollowUp { job, text, repo } => {
                let (docket, text) = (job.open(shell)?, console::body(text)?);
                launch(shell, |_, warnings| docket.follow_up(&text, repo.as_ref(), warnings))
            }
            Self::Rate { job, rating } => job.open(shell)?.rate(rating),
            Self::Save { job, name } => {
                let path = job.open(shell)?.save(&name)?;
                shell.out.line(path.display())
            }
        }
    }
}
