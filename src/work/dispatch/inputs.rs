//! Reading and checking what a dispatch names: its plan, repositories, intent and attachments.

use super::{Dispatch, Faults, Route};
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::RepoName;
use crate::model::job::contract::{Contract, Profile};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{Issue, Job, Repo, Staging, Task, intent};
use crate::store::{At, open_regular, read_text};
use crate::work::git::Git;
use crate::work::github::GitHub;
use crate::work::playbook;
use crate::work::project::{Project, Source};
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

const MAX_ATTACHMENT: u64 = 64 << 20;

/// An issue's number, and its repo if that is not plain.
#[derive(Clone)]
pub struct IssueRef {
    repo: Option<RepoName>,
    number: u64,
}

impl FromStr for IssueRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (repo, number) = text.rsplit_once('#').unwrap_or(("", text));
        let repo = (!repo.is_empty()).then(|| repo.parse()).transpose()?;
        Ok(Self { repo, number: number.parse().map_err(|_| "an issue is N or REPO#N")? })
    }
}

/// What is likely to surprise whoever lands the work.
pub(super) fn surprises(job: &Job, tasks: &[Task]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (id, Repo { name, path, base, checks, .. }) in job.repos.iter().enumerate() {
        let git = Git::at(path);
        let is_checked = tasks.iter().any(|task| task.repo == id && !task.checks.is_empty());
        if checks.is_empty() && !is_checked && !job.charter.takes_answers() {
            found.push(format!("{name} has no check, so any change passes; add one with --check"));
        }
        if git.branch()?.as_ref() == Some(base) && git.is_edited()? {
            found.push(format!("{name} has uncommitted changes, which the agents will not see"));
        }
        if git.signs_commits()? {
            found.push(format!("{name} has commit.gpgSign, but gang's commits are not signed"));
        }
    }
    Ok(found)
}

impl Dispatch {
    /// The repositories that the job may work in.
    pub(super) fn repo_names(
        &self,
        project: &Project,
        here: Option<RepoName>,
        faults: &mut Faults,
    ) -> Vec<RepoName> {
        let known = &project.definition.repos;
        let find = |name: &String| {
            known.keys().find(|known| known.as_str() == name.trim()).cloned().ok_or_else(|| {
                let names: Vec<_> = known.keys().map(RepoName::as_str).collect();
                Error::refused(format!("project {} has no repo `{name}`", project.name))
                    .hint(format!("its repos are {}", names.join(", ")))
            })
        };
        let whole = self.plan.is_some() || !self.deps.is_empty();
        let names: IndexSet<_> = match here {
            _ if !self.repos.is_empty() => {
                self.repos.iter().filter_map(|name| faults.keep(find(name))).collect()
            }
            Some(here) if !whole => [here].into(),
            _ => known.keys().cloned().collect(),
        };
        names.into_iter().collect()
    }

    /// The tasks, if they are known by now. The repositories are cut down to theirs.
    pub(super) fn plan(
        &self,
        route: Option<&Route>,
        names: &mut Vec<RepoName>,
        faults: &mut Faults,
    ) -> Option<Plan> {
        let task = |name: &RepoName| {
            (name.to_string(), Sketch { repo: Some(name.to_string()), ..Sketch::default() })
        };
        let mut plan = match (&self.plan, route) {
            (Some(file), _) => faults.keep(playbook::read(file)),
            (_, Some(route)) if route.contract.profile != Profile::Focused => route.plan.clone(),
            _ => (!names.is_empty()).then(|| Plan { tasks: names.iter().map(task).collect() }),
        };
        if let Some(plan) = &mut plan {
            faults.0.extend(plan.order(&self.deps.join(",")));
            let used = plan.tasks.values().map(|sketch| {
                names
                    .iter()
                    .find(|name| sketch.repo.as_deref().map(str::trim) == Some(name.as_str()))
            });
            // Otherwise the plan's own faults will list all that there is to choose from.
            if let Some(used) =
                used.map(Option::<&RepoName>::cloned).collect::<Option<IndexSet<_>>>()
            {
                *names = used.into_iter().collect();
            }
        }
        plan
    }

    pub(super) fn repo(&self, name: &RepoName, source: &Source, checks: &[String]) -> Result<Repo> {
        let git = source.git()?;
        let fault = |fault: String| Error::refused(format!("repo {name}: {fault}"));
        let base = match &self.branch {
            Some(branch)
                if !git.is_branch_name(branch)? || branch.split('/').next() == Some("gang") =>
            {
                return Err(Error::refused(format!("`{branch}` cannot be a job's branch")));
            }
            Some(branch) if git.tip(branch)?.is_some() => branch.clone(),
            _ => source.base(&git)?,
        };
        if let Some(branch) = self.branch.as_ref().filter(|branch| **branch != base)
            && let Some(theirs) = git.remote_branch(branch)?
        {
            return Err(fault(format!("{branch} exists only as {theirs}"))
                .hint(format!("run `git branch {branch} {theirs}` there first")));
        }
        let origin = git.tip(&base)?.ok_or_else(|| {
            fault(format!("it has no local branch {base} with a commit"))
                .hint("make a first commit, or name a branch that `git branch` lists")
        })?;
        if git.tip("gang")?.is_some() {
            return Err(fault("its branch `gang` rules out gang/JOB/TASK".into()).hint("rename it"));
        }
        if let Some(path) = source.copy.iter().find(|path| !git.dir.join(path).is_file()) {
            return Err(fault(format!(
                "`copy` names {}, which is not a file",
                git.dir.join(path).display()
            )));
        }
        let checks: Vec<_> = source.checks.iter().chain(checks).cloned().collect();
        if checks.iter().any(|check| check.trim().is_empty()) {
            return Err(Error::refused("a check is empty, and would pass whatever was written"));
        }
        let Source { role, instructions, copy, setup, .. } = source.clone();
        let (name, target) = (name.clone(), self.branch.clone().unwrap_or_else(|| base.clone()));
        let (path, staging) = (git.dir, Staging::default());
        Ok(Repo {
            name,
            path,
            role,
            instructions,
            copy,
            setup,
            checks,
            base,
            target,
            origin,
            staging,
        })
    }

    pub(super) fn intent(
        &self,
        project: &Project,
        contract: Option<&Contract>,
        plan: Option<&Plan>,
        repos: &[Repo],
        warnings: &mut Vec<String>,
    ) -> Result<(String, Option<Issue>)> {
        let agreed = contract.map(|contract| Body::new(&contract.objective())).transpose()?;
        let objective = agreed.as_ref().or(self.objective.as_ref());
        let mut objective = Vec::from_iter(objective.map(|it| it.as_str().to_owned()));
        let mut issue = None;
        if let Some(IssueRef { repo, number }) = self.issue.clone().filter(|_| !repos.is_empty()) {
            let here = || project.repo_at(&std::env::current_dir().ok()?);
            let name =
                repo.or_else(|| if let [only] = repos { Some(only.name.clone()) } else { here() });
            let repo =
                repos.iter().find(|repo| Some(&repo.name) == name.as_ref()).ok_or_else(|| {
                    Error::refused(format!(
                        "it is not clear which of the job's repos has issue {number}"
                    ))
                    .hint(format!("name one, as in --issue '{}#{number}'", repos[0].name))
                })?;
            let found = GitHub(&repo.path).issue(number)?;
            let text = format!("{}\n\n{}", found.title, found.body.trim());
            objective.push(Body::lossy(&text).as_str().to_owned());
            issue = Some(Issue { number, url: found.url, repo: repo.name.clone() });
        }
        let objective = objective.join("\n\n");
        let text = match (&self.intent_file, &self.plan) {
            (Some(file), _) if objective.is_empty() => read_intent(file)?,
            (Some(file), _) => format!("{objective}\n\n{}", read_intent(file)?),
            (None, Some(_)) if objective.is_empty() => intent::of_objective("Carry out the plan."),
            (None, _) => intent::of_objective(&objective),
        };
        if text.len() > intent::MAX_BYTES {
            return Err(Error::refused("the intent is larger than 256 KiB")
                .hint("give long material to the workers with --attach"));
        }
        let briefs = plan.iter().flat_map(|plan| plan.tasks.values()).map(|task| &task.brief);
        let risky =
            [&objective].into_iter().chain(briefs).find_map(|it| intent::sensitive_word(it));
        if let Some(word) = risky.filter(|_| self.intent_file.is_none()) {
            let risk = format!(
                "the work speaks of `{word}` and has no --intent-file; \
                 `gang dispatch --intent-template` prints one to fill in"
            );
            if project.definition.require_intent {
                return Err(Error::refused(risk));
            }
            warnings.push(risk);
        }
        Ok((text, issue))
    }

    pub(super) fn attachments(&self, faults: &mut Faults) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for path in &self.attachments {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let bytes = faults.keep(read_attachment(path)).unwrap_or_default();
            if files.insert(name.clone(), bytes).is_some() {
                faults.0.insert(format!("two attachments are named {name}"));
            }
        }
        files
    }
}

fn read_intent(file: &Path) -> Result<String> {
    let missing = || Error::refused(format!("there is no file {}", file.display()));
    let text = Body::new(&read_text(file)?.ok_or_else(missing)?)?;
    match intent::faults(text.as_str()).as_slice() {
        [] => Ok(format!("{}\n", text.as_str().trim())),
        faults => {
            let cause = format!("{} is incomplete: {}", file.display(), faults.join("; "));
            Err(Error::refused(cause).hint(
                "write None where there is nothing to say; \
                 `gang dispatch --intent-template` prints a blank one",
            ))
        }
    }
}

fn read_attachment(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(MAX_ATTACHMENT + 1).read_to_end(&mut bytes).at("read", path)?;
    match bytes.len() as u64 > MAX_ATTACHMENT {
        true => Err(Error::refused(format!("{} is larger than 64 MiB", path.display()))),
        false => Ok(bytes),
    }
}
