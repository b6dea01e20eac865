//! Projects and their repositories.

use super::{Shell, console};
use crate::error::Result;
use crate::model::id::{ProjectName, RepoName};
use crate::model::text::excerpt;
use crate::team::{Caller, Settings};
use crate::work::project::{self, Condition, Source};

/// Show and update the repositories that jobs work on
///
/// A project is the file GANG_CONFIG_DIR/projects/NAME.cue, or else the Git repository around the
/// current directory.
#[derive(clap::Subcommand)]
pub enum Project {
    /// List the projects and their repos
    List,
    /// Show each repo's role, instructions and commands
    Show {
        #[command(flatten)]
        which: Which,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show each repo's branch, uncommitted files and distance from its upstream
    Status(Which),
    /// Clone the repos that are missing, and fast-forward the others' base branches
    Sync(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The project [default: that of the current directory]
    name: Option<ProjectName>,
}

impl Which {
    fn select(&self, settings: &Settings) -> Result<project::Project> {
        project::Project::select(settings, self.name.as_ref()).map(|(project, _)| project)
    }
}

impl Project {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = &shell.settings()?;
        match self {
            Self::List => list(settings, shell),
            Self::Show { which, json: true } => shell.out.json(&which.select(settings)?),
            Self::Show { which, .. } => show(&which.select(settings)?, shell),
            Self::Status(which) => {
                each(&which.select(settings)?, shell, |it| it.condition().map(status))
            }
            Self::Sync(which) => {
                Caller::of(settings)?.must_lead("sync a project")?;
                each(&which.select(settings)?, shell, Source::sync)
            }
        }
    }
}

fn list(settings: &Settings, shell: &mut Shell) -> Result<()> {
    let mut projects = Vec::new();
    let (names, strays) = project::names(settings)?;
    strays.iter().for_each(console::warn);
    for name in names {
        match project::Project::read(settings, &name) {
            Ok(project) => projects.extend(project),
            Err(error) => console::warn(error),
        }
    }
    // Outside a repository, there is simply no project by default.
    let here = project::Project::select(settings, None).ok();
    projects.extend(here.map(|(project, _)| project).filter(|project| project.file.is_none()));
    let row = |project: &project::Project| {
        let repos: Vec<_> = project.definition.repos.keys().map(RepoName::as_str).collect();
        [project.name.to_string(), repos.join(", ")]
    };
    shell.out.table(&projects.iter().map(row).collect::<Vec<_>>())
}

fn show(project: &project::Project, shell: &mut Shell) -> Result<()> {
    let definition = &project.definition;
    let mut rows = vec![["project".to_owned(), project.name.to_string()]];
    let mut add = |label: &str, text: &str| {
        rows.extend((!text.is_empty()).then(|| [label.to_owned(), excerpt(text, usize::MAX)]));
    };
    definition
        .probes
        .iter()
        .for_each(|(name, command)| add("probe", &format!("{name}: {command}")));
    definition.axes.iter().for_each(|(name, brief)| add("axis", &format!("{name}: {brief}")));
    definition.seats.iter().for_each(|(role, seat)| add("seat", &format!("{role}: {seat}")));
    add("checks are", if definition.unconfined { "unconfined" } else { "" });
    add("intent file", if definition.require_intent { "required for sensitive work" } else { "" });
    for (name, repo) in &definition.repos {
        add("repo", name.as_str());
        add("  path", &repo.path.to_string_lossy());
        add("  url", repo.url.as_deref().unwrap_or_default());
        add("  base", repo.base.as_deref().unwrap_or("whichever branch is checked out"));
        add("  role", &repo.role);
        add("  instructions", &definition.instructions);
        add("  instructions", &repo.instructions);
        for (label, list) in
            [("  copy", &repo.copy), ("  setup", &repo.setup), ("  check", &repo.checks)]
        {
            list.iter().for_each(|item| add(label, item));
        }
    }
    shell.out.table(&rows)
}

fn status(Condition { branch, uncommitted, drift }: Condition) -> String {
    let dirt = if uncommitted == 0 { "clean".into() } else { format!("{uncommitted} uncommitted") };
    let drift = drift.map(|(ahead, behind)| format!("{ahead} ahead, {behind} behind"));
    let branch = branch.unwrap_or_else(|| "detached".into());
    format!("{branch}\t{dirt}\t{}", drift.as_deref().unwrap_or("no upstream"))
}

/// One repo's trouble does not keep the others from their turn.
fn each(
    project: &project::Project,
    shell: &mut Shell,
    act: fn(&Source) -> Result<String>,
) -> Result<()> {
    let mut faults = Vec::new();
    for (name, repo) in &project.definition.repos {
        match act(repo) {
            Ok(line) => shell.out.prose(format_args!("{name}\t{line}")).and(shell.out.flush())?,
            Err(error) => faults.push(error.about(name)),
        }
    }
    let last = faults.pop();
    faults.iter().for_each(|fault| console::say(format_args!("gang: {fault}")));
    last.map_or(Ok(()), Err)
}
