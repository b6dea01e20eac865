//! Making a job. Everything is checked, and every fault reported, before anything exists.

mod inputs;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use chrono::Utc;
use indexmap::IndexSet;

use super::Docket;
use super::project::Project;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{AgentName, JobId, ProjectName, RepoName, TaskName, Token};
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{
    Charter, Coordinator, Issue, Job, Policy, Progress, Repo, Seat, Task, intent,
};
use crate::model::text::sha256;
use crate::team::{self, Caller, Hitch, Settings, Team};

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
