//! Projects: the repositories that jobs work on, and what to run in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::collar::cue;
use crate::error::{Context, Error, Result};
use crate::model::id::{ProjectName, RepoName, TaskName};
use crate::model::job::{Role, Seat};
use crate::model::text::closest;
use crate::store::{At, read_text};
use crate::team::Settings;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    project: Definition,
}

#[derive(Debug, Serialize)]
pub struct Project {
    pub name: ProjectName,
    /// Absent for a repository that is a project by default.
    pub file: Option<PathBuf>,
    #[serde(flatten)]
    pub definition: Definition,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    pub instructions: String,
    pub repos: BTreeMap<RepoName, Source>,
    pub probes: BTreeMap<String, String>,
    /// More axes of review, each with what its reviewer is to look at.
    pub axes: BTreeMap<TaskName, String>,
    /// Who plays each part in goals and councils.
    pub seats: BTreeMap<Role, String>,
    pub unconfined: bool,
    pub require_intent: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub path: PathBuf,
    pub url: Option<String>,
    /// By default, whichever branch is checked out.
    pub base: Option<String>,
    pub role: String,
    pub instructions: String,
    pub copy: Vec<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Condition {
    /// Absent if HEAD is detached.
    pub branch: Option<String>,
    pub uncommitted: usize,
    /// The commits that the base is ahead of and behind its upstream, as of the last fetch.
    pub drift: Option<(usize, usize)>,
}

fn dir(settings: &Settings) -> PathBuf {
    settings.config_dir.join("projects")
}

/// The projects, and what is wrong with each file that was meant to be one and cannot be.
pub fn names(settings: &Settings) -> Result<(Vec<ProjectName>, Vec<Error>)> {
    let (dir, mut names, mut strays) = (dir(settings), Vec::new(), Vec::new());
    for entry in fs::read_dir(&dir).found("list", &dir)?.into_iter().flatten() {
        let file = entry.at("list", &dir)?.file_name().to_string_lossy().into_owned();
        let is_meant = [".cue", ".json"].iter().any(|it| file.to_lowercase().ends_with(it));
        match file.strip_suffix(".cue").and_then(|name| name.parse().ok()) {
            Some(name) => names.push(name),
            None if is_meant && !file.starts_with('.') => strays.push(
                Error::refused(format!("{} is no project's name", dir.join(file).display())).hint(
                    "call it NAME.cue, in ASCII letters, digits and `._-`; JSON is valid in it",
                ),
            ),
            None => {}
        }
    }
    names.sort_unstable();
    Ok((names, strays))
}

impl Project {
    /// The named project, or else that of the current directory and the repository that it is in.
    pub fn select(
        settings: &Settings,
        name: Option<&ProjectName>,
    ) -> Result<(Self, Option<RepoName>)> {
        let Some(name) = name else {
            return Self::here(settings).map(|(project, repo)| (project, Some(repo)));
        };
        if let Some(project) = Self::read(settings, name)? {
            return Ok((project, None));
        }
        if let Some((project, _)) = Self::here(settings).ok().filter(|(it, _)| it.name == *name) {
            return Ok((project, None));
        }
        let (names, _) = names(settings)?;
        let hint = match closest(name.as_str(), names.iter().map(ProjectName::as_str)) {
            Some(nearest) => format!("did you mean `{nearest}`? `gang project list` lists them"),
            None => format!("describe it in {}/{name}.cue", dir(settings).display()),
        };
        Err(Error::refused(format!("there is no project named `{name}`")).hint(hint))
    }

    pub fn read(settings: &Settings, name: &ProjectName) -> Result<Option<Self>> {
        let file = dir(settings).join(format!("{name}.cue"));
        let Some(text) = read_text(&file)? else { return Ok(None) };
        let mut definition =
            cue::parse(&file.to_string_lossy(), &text)?.decode::<Document>()?.project;
        let fault = |fault: String| Error::failed(format!("{}: {fault}", file.display()));
        if definition.repos.is_empty() {
            return Err(fault("the project has no repos".into()));
        }
        for (name, source) in &mut definition.repos {
            source.tidy(settings).map_err(|cause| fault(format!("repo {name}: {cause}")))?;
        }
        let project = Self { name: name.clone(), file: Some(file.clone()), definition };
        project.roles().map_err(|error| fault(error.message))?;
        Ok(Some(project))
    }

    pub(super) fn roles(&self) -> Result<BTreeMap<Role, Seat>> {
        let seat =
            |(role, seat): (&Role, &String)| Ok((*role, seat.parse().map_err(Error::refused)?));
        self.definition.seats.iter().map(seat).collect()
    }

    /// The repo that a directory is in, by whichever of its worktrees.
    pub(super) fn repo_at(&self, dir: &Path) -> Option<RepoName> {
        let (own, repos) = (Git::at(dir).common_dir().ok()?, &self.definition.repos);
        let shares = |source: &Source| Git::at(&source.path).common_dir().is_ok_and(|it| it == own);
        let is_exact =
            |source: &Source| source.path.canonicalize().is_ok_and(|it| dir.starts_with(it));
        let sharing = repos.iter().filter(|(_, source)| shares(source));
        sharing.min_by_key(|(_, source)| !is_exact(source)).map(|(name, _)| name.clone())
    }

    fn here(settings: &Settings) -> Result<(Self, RepoName)> {
        let here = std::env::current_dir().context("find the current directory")?;
        let top = Git::at(&here).top().map_err(|error| {
            Error::refused(format!("there is no project here: {}", error.message))
                .hint("go to a Git repository, or name one of `gang project list`")
        })?;
        // To pass over a project would be to drop its checks.
        let ((names, strays), mut holders) = (names(settings)?, Vec::new());
        strays.into_iter().try_for_each(Err)?;
        for name in names {
            let Some(mut project) = Self::read(settings, &name)? else { continue };
            let Some(repo) = project.repo_at(&top) else { continue };
            if let Some(source) = project.definition.repos.get_mut(&repo) {
                source.git()?;
                // It may be another worktree of that repository.
                source.path.clone_from(&top);
            }
            holders.push((project, repo));
        }
        if holders.len() > 1 {
            let names: Vec<_> = holders.iter().map(|(project, _)| project.name.as_str()).collect();
            let names = names.join(", ");
            return Err(Error::refused(format!("this repository is in the projects {names}"))
                .hint("name the one that you mean"));
        }
        Ok(holders.pop().unwrap_or_else(|| {
            let name = top.file_name().unwrap_or_default().to_string_lossy();
            let repo = RepoName::from(TaskName::like(&name, ""));
            let repos = [(repo.clone(), Source { path: top.clone(), ..Source::default() })].into();
            let definition = Definition { repos, ..Definition::default() };
            (Self { name: repo.clone().into(), file: None, definition }, repo)
        }))
    }
}

impl Source {
    fn tidy(&mut self, settings: &Settings) -> Result<(), String> {
        self.path = self.path.to_string_lossy().trim().into();
        self.base = self.base.as_deref().map(|base| base.trim().to_owned());
        if let Some((rest, home)) = self.path.strip_prefix("~").ok().zip(settings.variable("HOME"))
        {
            self.path = Path::new(home).join(rest);
        }
        if !self.path.is_absolute() {
            return Err("it needs a `path` that starts with / or ~/".into());
        }
        for path in &mut self.copy {
            *path = path.trim().trim_start_matches("./").to_owned();
            let inside = |part| matches!(part, Component::Normal(name) if name != ".git");
            if path.is_empty() || !Path::new(path).components().all(inside) {
                return Err(format!("`{path}` in `copy` is not a path inside the repository"));
            }
        }
        Ok(())
    }

    /// The checkout, which must be the top of a repository.
    pub(super) fn git(&self) -> Result<Git> {
        let path = self.path.display();
        let Some(dir) = self.path.canonicalize().found("find", &self.path)? else {
            return Err(Error::refused(format!("{path} does not exist"))
                .hint("`gang project sync` clones a repo that has a `url`"));
        };
        let git = Git::at(&dir);
        match git.top()? == dir {
            true => Ok(git),
            false => Err(Error::refused(format!("{path} is not the top of a Git repository"))),
        }
    }

    pub(super) fn base(&self, git: &Git) -> Result<String> {
        self.base.clone().map_or_else(|| git.branch(), |base| Ok(Some(base)))?.ok_or_else(|| {
            Error::refused(format!("{} is on no branch", self.path.display()))
                .hint("check one out, or give the repo a `base`")
        })
    }

    pub fn condition(&self) -> Result<Condition> {
        let git = self.git()?;
        let branch = git.branch()?;
        let mut drift = None;
        if let Some(base) = self.base.as_ref().or(branch.as_ref())
            && let Some((tip, upstream)) = git.tip(base)?.zip(git.upstream(base)?)
        {
            drift = Some((git.ahead(&tip, &upstream)?, git.ahead(&upstream, &tip)?));
        }
        Ok(Condition { branch, uncommitted: git.changes()?.len(), drift })
    }

    /// Clones the repository or fast-forwards its base, and says which.
    pub fn sync(&self) -> Result<String> {
        if let Some(url) = self.url.as_ref().filter(|_| !self.path.exists()) {
            return Git::clone_into(url, self.base.as_deref(), &self.path)
                .map(|()| "cloned".into());
        }
        let git = self.git()?;
        let base = self.base(&git)?;
        if git.upstream(&base)?.is_some() {
            git.fetch(&git.remote(&base)?)?;
        }
        let Some((tip, upstream)) = git.tip(&base)?.zip(git.upstream(&base)?) else {
            return Ok(format!("{base} has no upstream"));
        };
        if git.contains(&tip, &upstream)? {
            return Ok(format!("{base} is up to date"));
        } else if !git.contains(&upstream, &tip)? {
            return Err(Error::refused(format!("{base} and its upstream have diverged"))
                .hint("merge or rebase it yourself"));
        }
        git.check_move(&base, &tip, &upstream)?;
        git.move_files(&base, &tip, &upstream)?;
        git.move_branch(&base, Some(&tip), Some(&upstream), "gang: sync")
            .or_else(|error| git.move_files(&base, &upstream, &tip).and(Err(error)))?;
        Ok(format!("{base} is fast-forwarded to {}", upstream.short()))
    }
}
