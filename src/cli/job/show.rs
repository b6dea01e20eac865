//! Where jobs stand.

use super::Which;
use crate::cli::flags::Limit;
use crate::cli::{Console, Shell, console};
use crate::error::Result;
use crate::model::id::ProjectName;
use crate::model::job::TaskState;
use crate::model::text::excerpt;
use crate::team::Listing;
use crate::work::{self, JobView, RepoView, TaskView};

/// List the jobs of every team, newest first
#[derive(clap::Args)]
pub struct List {
    /// Only this project's
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
}

impl List {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let (jobs, damaged) = work::jobs(&shell.settings()?, self.project.as_ref())?;
        damaged.iter().for_each(console::warn);
        let listing = Listing::of(jobs, self.limit.get());
        if self.json {
            return shell.out.json(&listing.to_json("jobs"));
        }
        shell.out.list(&listing, |job| {
            let done = job.tasks.iter().filter(|task| task.state == TaskState::Done).count();
            let progress = format!("{done}/{}", job.tasks.len());
            [
                job.id.to_string(),
                job.state.to_string(),
                progress,
                job.project.clone(),
                job.title.clone(),
            ]
        })
    }
}

/// Show a job's tasks, what it needs, and how its pull requests are doing
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    job: Which,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let mut job = self.job.open(shell)?.view()?;
        job.ask_github().iter().for_each(console::warn);
        if self.json { shell.out.json(&job) } else { print(&job, &mut shell.out) }
    }
}

fn print(job: &JobView, out: &mut Console) -> Result<()> {
    out.prose(format_args!("{}\t{}\t{}\n", job.id, job.state, job.title))?;
    let row = |task: &TaskView| {
        let commit = task.commit.as_ref().filter(|_| task.note.is_empty());
        let note = commit.map_or_else(|| excerpt(&task.note, 200), |it| it.short().to_owned());
        [
            task.name.to_string(),
            task.state.to_string(),
            task.repo.to_string(),
            task.seat.clone(),
            note,
        ]
    };
    out.table(&job.tasks.iter().map(row).collect::<Vec<_>>())?;

    let steers =
        job.steers.iter().map(|it| format!("constraint {}: {}", it.id, excerpt(&it.text, 200)));
    let digest = job.digest.iter().map(|digest| format!("digest {digest}"));
    let spent: u32 = job.seats.values().map(|effort| effort.turns).sum();
    let budget = job.budget.map(|budget| format!("{spent} of {budget} prompt(s) spent"));
    let ailments =
        job.ailments.iter().map(|(seat, ailment)| format!("the seat {seat} is {ailment}"));
    let facts = budget.into_iter().chain(ailments).chain(steers);
    let facts: Vec<_> = facts.chain(job.repos.iter().flat_map(describe)).chain(digest).collect();
    if !facts.is_empty() {
        out.prose(format_args!("\n{}", facts.join("\n")))?;
    }
    job.outcome().iter().try_for_each(|part| out.prose(format_args!("\n{part}")))?;
    job.concerns.iter().try_for_each(|concern| out.prose(format_args!("\n{concern}")))
}

fn describe(repo: &RepoView) -> Vec<String> {
    let Some(staged) = &repo.staged else { return Vec::new() };
    let (name, target) = (&repo.name, &repo.target);
    let mut lines = vec![format!("{name}: {} is staged for {target}", staged.commit.short())];
    lines.extend(
        repo.checks.iter().map(|run| format!("  `{}` {}", excerpt(&run.command, 80), run.exit)),
    );
    if repo.checks.is_empty() {
        lines.push("  no check has run on it".into());
    }
    lines.extend(repo.pull_request.iter().map(|url| format!("  pull request {url}")));
    if let Some(pull) = &repo.pull {
        lines.push(format!("    it is {}, with {} check(s)", pull.state, pull.checks.len()));
        lines.extend(pull.checks.iter().map(|(name, result)| format!("    {name}: {result}")));
        let thread = |(path, text): &(String, String)| {
            format!("    open thread on {path}: {}", excerpt(text, 200))
        };
        lines.extend(pull.open_threads.iter().map(thread));
    }
    lines
}
