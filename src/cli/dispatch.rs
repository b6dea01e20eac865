//! Starting jobs, and holding them back.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::flags::{duration, positive};
use super::{Shell, console};
use crate::error::Result;
use crate::model::id::{CollarName, ProjectName};
use crate::model::job::{Seat, intent};
use crate::model::text::{option_value, title};
use crate::model::time::Span;
use crate::team::Settings;
use crate::work::{self, Docket, drain};

/// Give work to agents in worktrees of their own, and print the job's ID
///
/// There is one task for each repo, or for each task of a plan. The team is started if need be.
/// Your checkout does not change until `gang job land`.
#[derive(clap::Args)]
pub struct Dispatch {
    /// What is to be done
    #[arg(required_unless_present_any = ["stdin", "issue", "intent_file", "plan", "intent_template"])]
    objective: Option<OsString>,
    /// Read the objective from standard input
    #[arg(long, conflicts_with = "objective")]
    stdin: bool,
    /// An order among the tasks: 'a>b' starts b once a is done
    #[arg(long, value_name = "A>B,...")]
    deps: Vec<String>,
    /// A CUE or JSON file of tasks
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Print a blank intent file
    #[arg(long, exclusive = true)]
    intent_template: bool,
    /// Take the objective from this GitHub issue, which the pull request then closes; with several
    /// repos, give REPO#N
    #[arg(long, value_name = "N")]
    issue: Option<work::IssueRef>,
    /// Which stage of a larger effort this is, such as design; workers are told
    #[arg(long, value_name = "LABEL", value_parser = title)]
    stage: Option<String>,
    /// The harness for tasks that name none [default: GANG_COLLAR]
    #[arg(short, long)]
    collar: Option<CollarName>,
    /// The model, as the harness names it
    #[arg(short, long, value_parser = option_value)]
    model: Option<String>,
    /// The reasoning effort
    #[arg(short, long, requires = "model", value_parser = option_value)]
    effort: Option<String>,
    /// Have the staged result reviewed, by a fresh agent for each axis
    #[arg(long)]
    review: bool,
    #[command(flatten)]
    terms: Terms,
}

// What every job has, however its tasks come about.
#[derive(clap::Args)]
pub(super) struct Terms {
    /// The project [default: that of the current directory]
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// The repos to work in [default: the current one, or with --project all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    repos: Vec<String>,
    /// The branch to start from and land on; a new one starts from the base [default: the base]
    #[arg(long)]
    branch: Option<String>,
    /// A shell command that the work must pass, besides the project's; repeat for more
    #[arg(long = "check", value_name = "COMMAND")]
    checks: Vec<String>,
    /// A file that spells out the objective, its invariants and its limits
    #[arg(long, value_name = "FILE")]
    intent_file: Option<PathBuf>,
    /// Give every worker a private copy of this file; repeat for more
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// How many tasks may be at work at once [default: 4, or one for each seat]
    #[arg(long, value_name = "N", value_parser = positive)]
    max_parallel: Option<usize>,
    /// Pause after this many prompts [default: 40 for a goal or a council, else no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    budget: Option<u32>,
    /// Report a worker that shows no progress for this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = period)]
    stall_after: Duration,
    /// Fail a check or a setup command that runs for this long
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = period)]
    check_timeout: Duration,
}

impl Terms {
    pub(super) fn ask(self, seat: Seat) -> work::Dispatch {
        work::Dispatch {
            objective: None,
            intent_file: self.intent_file,
            issue: None,
            project: self.project,
            repos: self.repos,
            deps: Vec::new(),
            plan: None,
            branch: self.branch,
            checks: self.checks,
            stage: None,
            attachments: self.attach,
            seat,
            max_parallel: self.max_parallel,
            budget: self.budget,
            stall_after: self.stall_after,
            check_timeout: self.check_timeout,
            review: false,
            goal: None,
        }
    }
}

/// Prints the ID of the job that `store` leaves work in, and gives that job a runner.
pub(super) fn launch(
    shell: &mut Shell,
    store: impl FnOnce(&Settings, &mut Vec<String>) -> Result<Docket>,
) -> Result<()> {
    let mut warnings = Vec::new();
    let docket = store(&shell.settings()?, &mut warnings)?;
    warnings.iter().for_each(console::warn);
    shell.out.line(&docket.id)?;
    docket.proceed()
}

fn period(text: &str) -> Result<Duration, String> {
    text.parse::<Span>()?.positive().and_then(|_| duration(text))
}

impl Dispatch {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        if self.intent_template {
            return shell.out.text(&intent::template());
        }
        let settings = shell.settings()?;
        let objective =
            (self.stdin || self.objective.is_some()).then(|| console::body(self.objective));
        let collar = self.collar.unwrap_or_else(|| settings.collar.clone());
        let ask = work::Dispatch {
            objective: objective.transpose()?,
            issue: self.issue,
            deps: self.deps,
            plan: self.plan,
            stage: self.stage,
            review: self.review,
            ..self.terms.ask(Seat { collar, model: self.model, effort: self.effort })
        };
        launch(shell, |settings, warnings| work::dispatch(settings, &ask, warnings))
    }
}

/// Start no new workers for jobs, and let the present ones finish
///
/// Dispatches are refused and tasks stay pending. Answers are still stored.
#[derive(clap::Args)]
pub struct Drain {
    /// Only this project
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Return once no task is in progress
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, exit 5 and name who is left; nobody is stopped
    #[arg(long, value_name = "DURATION", requires = "wait", value_parser = duration)]
    timeout: Option<Duration>,
    /// Show what is drained and which tasks are in progress
    #[arg(long, conflicts_with_all = ["wait", "clear"])]
    status: bool,
    /// End the drain
    #[arg(long, conflicts_with = "wait")]
    clear: bool,
}

impl Drain {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let (settings, project) = (&shell.settings()?, self.project.as_ref());
        if self.clear {
            return drain::clear(settings, project);
        } else if !self.status {
            drain::begin(settings, project)?;
            let patience = self.timeout.unwrap_or(Duration::MAX);
            return if self.wait { drain::wait(settings, project, patience) } else { Ok(()) };
        }
        let drain = settings.root.drain()?;
        let names: Vec<_> = drain.projects.iter().map(ProjectName::as_str).collect();
        shell.out.line(match (drain.everywhere, names.as_slice()) {
            (true, _) => "draining every project".to_owned(),
            (false, []) => "not draining".to_owned(),
            (false, names) => format!("draining {}", names.join(", ")),
        })?;
        let remaining = drain::remaining(settings, project)?;
        remaining
            .iter()
            .try_for_each(|(job, task)| shell.out.line(format_args!("{job}/{task}\tin_progress")))
    }
}
