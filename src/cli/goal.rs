//! Putting several models to one problem.

use std::ffi::OsString;
use std::path::PathBuf;

use super::dispatch::{Terms, launch};
use super::{Shell, console};
use crate::error::Result;
use crate::model::id::ProjectName;
use crate::model::job::Seat;
use crate::model::job::contract::Profile;
use crate::model::time::rfc3339;
use crate::work::{self, SeatView};

/// Have an objective carried out and reviewed, by a route that suits it, and print the job's ID
///
/// `focused` is one task and one review. `council` is the best of several attempts. `planned` has
/// an architect split the work into tasks. Your checkout does not change until `gang job land`.
#[derive(clap::Args)]
pub struct Goal {
    /// What is to come of it
    #[arg(required_unless_present_any = ["stdin", "contract", "playbook"])]
    objective: Option<OsString>,
    /// Read the objective from standard input
    #[arg(long, conflicts_with = "objective")]
    stdin: bool,
    /// auto, focused, council or planned [default: auto]
    #[arg(long)]
    profile: Option<Profile>,
    /// Print the outcome contract and the route, and start nothing
    #[arg(long)]
    preview: bool,
    /// Run a contract that --preview printed, as you have edited it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["objective", "stdin", "playbook"])]
    contract: Option<PathBuf>,
    /// Take the terms and the tasks that `gang job save` kept under this name
    #[arg(long, value_name = "NAME")]
    playbook: Option<ProjectName>,
    #[command(flatten)]
    panel: Panel,
}

/// Have several seats try alone and blind judges pick the best, and print the job's ID
///
/// The winning change is staged for `gang job land`. If the first line of the prompt is a question
/// and there is no --check, `gang job watch` prints the winning answer instead.
#[derive(clap::Args)]
pub struct Council {
    /// What is to be done, or answered
    #[arg(required_unless_present = "stdin")]
    prompt: Option<OsString>,
    /// Read the prompt from standard input
    #[arg(long, conflicts_with = "prompt")]
    stdin: bool,
    #[command(flatten)]
    panel: Panel,
    /// Ask for an answer instead of a change, however the prompt is worded
    #[arg(long, conflicts_with = "checks")]
    answer: bool,
}

#[derive(clap::Args)]
struct Panel {
    /// Who may take part, each as `COLLAR` or `COLLAR:MODEL` [default: every installed harness]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    seats: Vec<Seat>,
    /// In a council, have a chair decide after the judges, and another seat verify the result
    #[arg(long)]
    chair: bool,
    /// Have a seat other than its authors review the result
    #[arg(long)]
    review: bool,
    #[command(flatten)]
    terms: Terms,
}

impl Panel {
    fn ask(self, shell: &Shell, goal: work::Goal) -> Result<work::Dispatch> {
        let Self { seats, chair, review, terms } = self;
        let goal = Some(work::Goal { seats, chair, review, ..goal });
        Ok(work::Dispatch { goal, ..terms.ask(shell.settings()?.collar.into()) })
    }
}

impl Goal {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let Self { objective, stdin, profile, preview, contract, playbook, panel } = self;
        let objective = (stdin || objective.is_some()).then(|| console::body(objective));
        let goal = work::Goal { contract, playbook, profile, ..work::Goal::default() };
        let ask = work::Dispatch { objective: objective.transpose()?, ..panel.ask(shell, goal)? };
        if !preview {
            return launch(shell, |settings, warnings| work::dispatch(settings, &ask, warnings));
        }
        let mut warnings = Vec::new();
        let contract = work::preview(&shell.settings()?, &ask, &mut warnings)?;
        warnings.iter().for_each(console::warn);
        shell.out.prose(contract.trim_end())
    }
}

impl Council {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let objective = Some(console::body(self.prompt)?);
        let profile = Some(Profile::Council);
        let goal =
            work::Goal { profile, verbatim: true, answer: self.answer, ..work::Goal::default() };
        let ask = work::Dispatch { objective, ..self.panel.ask(shell, goal)? };
        launch(shell, |settings, warnings| work::dispatch(settings, &ask, warnings))
    }
}

/// List the seats that goals and councils can use, with the health, wins and ratings of each
///
/// A seat is missing, capped, logged out, or ready if nothing is known against it. No model runs.
#[derive(clap::Args)]
pub struct Seats {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Seats {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let seats = work::seats(&shell.settings()?)?;
        if self.json {
            return shell.out.json(&serde_json::json!({"seats": seats}));
        }
        let row = |view: &SeatView| {
            let SeatView { seat, health, retry_at, roles, councils, wins, ratings } = view;
            let sum: f64 = ratings.iter().copied().map(f64::from).sum();
            let rating = match ratings.len() {
                0 => "unrated".to_owned(),
                count => format!("rated {:.1} in {count}", sum / count as f64),
            };
            let roles = roles.iter().map(ToString::to_string);
            let notes = roles.chain(retry_at.map(|at| format!("tried again at {}", rfc3339(at))));
            let notes = notes.collect::<Vec<_>>().join(", ");
            [seat.clone(), (*health).into(), format!("won {wins} of {councils}"), rating, notes]
        };
        shell.out.table(&seats.iter().map(row).collect::<Vec<_>>())
    }
}
