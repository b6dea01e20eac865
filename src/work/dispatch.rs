//! Making a job. Everything is checked, and every fault reported, before anything exists.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::Utc;
use indexmap::IndexSet;

use super::github::GitHub;
use super::project::{Project, Source};
use super::{Docket, playbook};
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{AgentName, JobId, ProjectName, RepoName, TaskName, Token};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{
    Charter, Coordinator, Issue, Job, Policy, Progress, Repo, Seat, Staging, Task, intent,
};
use crate::model::text::sha256;
use crate::store::{At, open_regular, read_text};
use crate::team::{self, Caller, Hitch, Settings, Team};

const MAX_ATTACHMENT: u64 = 64 << 20;

const AXES: [(&str, &str); 3] = [
    ("standards", "Does the change keep to this repository's conventions, and is it sound code?"),
    ("spec", "Does the change do all that the intent asks, and nothing that it rules out?"),
    ("readiness", "Is it safe to ship? Look at tests, failure handling, security and rollback."),
];

pub struct Dispatch {
    pub objective: Option<Body>,
    pub intent_file: Option<PathBuf>,
    pub issue: Option<u64>,
    pub project: Option<ProjectName>,
    pub repos: Vec<String>,
    pub deps: Vec<String>,
    pub plan: Option<PathBuf>,
    pub branch: Option<String>,
    pub checks: Vec<String>,
    pub stage: Option<String>,
    pub attachments: Vec<PathBuf>,
    pub seat: Seat,
    pub max_parallel: usize,
    pub stall_after: Duration,
    pub check_timeout: Duration,
    pub review: bool,
}

#[derive(Default)]
struct Faults(IndexSet<String>);

impl Faults {
    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.insert(error.to_string().replace("\nhint: ", "; "))).ok()
    }

    fn refuse(self) -> Result<()> {
        match Vec::from_iter(self.0).as_slice() {
            [] => Ok(()),
            [fault] => Err(Error::refused(fault)),
            faults => Err(Error::refused(format!(
                "nothing was dispatched, for {} reasons:\n- {}",
                faults.len(),
                faults.join("\n- ")
            ))),
        }
    }
}

/// Stores the job. It goes no further until it is given a runner.
pub fn dispatch(settings: &Settings, ask: &Dispatch, warnings: &mut Vec<String>) -> Result<Docket> {
    let caller = Caller::of(settings)?;
    let (project, here) = Project::select(settings, ask.project.as_ref())?;
    let mut faults = Faults::default();
    if settings.root.drain()?.covers(project.name.as_str()) {
        faults.0.insert("a drain refuses new workers; `gang drain --clear` ends it".into());
    }
    let (plan, names) = ask.plan(&project, here, &mut faults);
    let sources = || names.iter().map(|name| (name, &project.definition.repos[name]));
    let repos: Vec<_> =
        sources().filter_map(|(name, source)| faults.keep(ask.repo(name, source))).collect();
    if repos.iter().map(|repo| &repo.path).collect::<BTreeSet<_>>().len() < repos.len() {
        faults.0.insert("two of the repos have the same path".into());
    }
    let (intent, issue) = faults.keep(ask.intent(&project, repos.first(), warnings)).unzip();
    let intent = intent.unwrap_or_default();
    let files = ask.attachments(&mut faults);

    let charter = ask.charter(&project, &intent, issue.flatten(), &files);
    let job = ask.job(settings, &caller, &project, charter, repos);
    let names: Vec<_> = names.iter().map(RepoName::as_str).collect();
    let tasks = plan.map(|plan| plan.resolve(&job, &names)).transpose();
    let tasks = tasks.map_err(|found| faults.0.extend(found)).ok().flatten().unwrap_or_default();
    for seat in ask.seats(&tasks) {
        faults.keep(vet(settings, seat, warnings));
    }
    faults.refuse()?;

    let docket = Docket::of(settings, &job)?;
    docket.dir.create()?;
    let intent = docket.dir.keep(intent.as_bytes())?;
    files.values().try_for_each(|bytes| docket.dir.keep(bytes).map(drop))?;
    let by_agent = caller.agent().is_some() || team::is_agent(settings);
    let proposed = if by_agent { ask.proposed(&project, &tasks) } else { Vec::new() };
    docket.advance(job, Some(caller.actor()), |engine| {
        let entry = Entry::new(EntryKind::Dispatched).text(&engine.job.charter.title).file(intent);
        engine.log_command(entry);
        engine.propose(proposed);
        engine.add(tasks);
        Ok(())
    })?;
    Ok(docket)
}

fn vet(settings: &Settings, seat: &Seat, warnings: &mut Vec<String>) -> Result<()> {
    let Seat { collar, model, effort } = seat.clone();
    let hitch = Hitch::new(AgentName::of_runner(&JobId::random()), "/".into());
    Team::vet(settings, &Hitch { collar: Some(collar), model, effort, ..hitch }, warnings)
}

impl Dispatch {
    /// The tasks, unless their file is unreadable, and the repositories that they are in.
    fn plan(
        &self,
        project: &Project,
        here: Option<RepoName>,
        faults: &mut Faults,
    ) -> (Option<Plan>, Vec<RepoName>) {
        let known = &project.definition.repos;
        let find = |name: &String| {
            known.keys().find(|known| known.as_str() == name.trim()).cloned().ok_or_else(|| {
                let names: Vec<_> = known.keys().map(RepoName::as_str).collect();
                Error::refused(format!("project {} has no repo `{name}`", project.name))
                    .hint(format!("its repos are {}", names.join(", ")))
            })
        };
        let whole = self.plan.is_some() || !self.deps.is_empty();
        let mut names: IndexSet<_> = match here {
            _ if !self.repos.is_empty() => {
                self.repos.iter().filter_map(|name| faults.keep(find(name))).collect()
            }
            Some(here) if !whole => [here].into(),
            _ => known.keys().cloned().collect(),
        };
        let task = |name: &RepoName| {
            (name.to_string(), Sketch { repo: Some(name.to_string()), ..Sketch::default() })
        };
        let mut plan = match &self.plan {
            Some(file) => faults.keep(playbook::read(file)),
            None => (!names.is_empty()).then(|| Plan { tasks: names.iter().map(task).collect() }),
        };
        if let Some(plan) = &mut plan {
            faults.0.extend(plan.order(&self.deps.join(",")));
            let used = plan.tasks.values().map(|sketch| {
                names.iter().find(|name| sketch.repo.as_deref() == Some(name.as_str()))
            });
            // Otherwise the plan's own faults will list all that there is to choose from.
            names = used.map(Option::<&RepoName>::cloned).collect::<Option<_>>().unwrap_or(names);
        }
        (plan, names.into_iter().collect())
    }

    fn repo(&self, name: &RepoName, source: &Source) -> Result<Repo> {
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
        let origin = git.tip(&base)?.ok_or_else(|| fault(format!("{base} has no commit")))?;
        if git.tip("gang")?.is_some() {
            return Err(fault("its branch `gang` rules out gang/JOB/TASK".into()).hint("rename it"));
        }
        if let Some(path) = source.copy.iter().find(|path| !git.dir.join(path).is_file()) {
            return Err(fault(format!("`{path}` in `copy` is not a file")));
        }
        let checks: Vec<_> = source.checks.iter().chain(&self.checks).cloned().collect();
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

    fn intent(
        &self,
        project: &Project,
        first: Option<&Repo>,
        warnings: &mut Vec<String>,
    ) -> Result<(String, Option<Issue>)> {
        let mut objective = Vec::from_iter(self.objective.iter().map(|it| it.as_str().to_owned()));
        let mut issue = None;
        if let Some((number, repo)) = self.issue.zip(first) {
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
        if let Some(word) =
            intent::sensitive_word(&objective).filter(|_| self.intent_file.is_none())
        {
            let risk = format!(
                "the objective speaks of `{word}` and has no --intent-file; \
                 `gang dispatch --intent-template` prints one to fill in"
            );
            if project.definition.require_intent {
                return Err(Error::refused(risk));
            }
            warnings.push(risk);
        }
        Ok((text, issue))
    }

    fn attachments(&self, faults: &mut Faults) -> BTreeMap<String, Vec<u8>> {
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

    fn charter(
        &self,
        project: &Project,
        intent: &str,
        issue: Option<Issue>,
        files: &BTreeMap<String, Vec<u8>>,
    ) -> Charter {
        let axes = AXES.map(|(name, brief)| (TaskName::like(name, ""), brief.to_owned()));
        Charter {
            title: intent::title(intent),
            intent: sha256(intent),
            project: project.name.to_string(),
            instructions: project.definition.instructions.clone(),
            stage: self.stage.clone(),
            issue,
            attachments: files.iter().map(|(name, bytes)| (name.clone(), sha256(bytes))).collect(),
            probes: project.definition.probes.clone(),
            axes: axes.into_iter().chain(project.definition.axes.clone()).collect(),
        }
    }

    fn job(
        &self,
        settings: &Settings,
        caller: &Caller,
        project: &Project,
        charter: Charter,
        repos: Vec<Repo>,
    ) -> Job {
        let Self { max_parallel, stall_after, check_timeout, review, .. } = *self;
        let (seat, unconfined) = (self.seat.clone(), project.definition.unconfined);
        Job {
            id: JobId::random(),
            log_id: Token::random(),
            team: settings.team.clone(),
            created_at: Utc::now(),
            charter,
            policy: Policy { seat, max_parallel, stall_after, check_timeout, unconfined, review },
            repos,
            tasks: Vec::new(),
            coordinator: Coordinator::from(caller.actor()),
            progress: Progress::default(),
        }
    }

    /// The default seat need not be installed if nobody will take it.
    fn seats<'a>(&'a self, tasks: &'a [Task]) -> BTreeSet<&'a Seat> {
        let default = (self.review || self.plan.is_none()).then_some(&self.seat);
        tasks.iter().map(|task| &task.seat).chain(default).collect()
    }

    /// The checks that the operator did not write into the project.
    fn proposed(&self, project: &Project, tasks: &[Task]) -> Vec<String> {
        let asked = self.checks.iter().chain(tasks.iter().flat_map(|task| &task.checks));
        let repos = &project.definition.repos;
        let novel = asked.filter(|check| !repos.values().any(|repo| repo.checks.contains(check)));
        novel.cloned().collect::<IndexSet<_>>().into_iter().collect()
    }
}

fn read_intent(file: &Path) -> Result<String> {
    let missing = || Error::refused(format!("there is no file {}", file.display()));
    let text = Body::new(&read_text(file)?.ok_or_else(missing)?)?;
    match intent::faults(text.as_str()).as_slice() {
        [] => Ok(format!("{}\n", text.as_str().trim())),
        faults => Err(Error::refused(faults.join("\n- "))),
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
