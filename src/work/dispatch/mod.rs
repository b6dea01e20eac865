//! Making a job. Everything is checked, and every fault reported, before anything exists.

mod draft;
mod goal;
mod inputs;
mod sequel;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use chrono::Utc;
use indexmap::IndexSet;

use self::draft::Draft;
pub use self::goal::Goal;
use self::goal::Route;
pub use self::inputs::IssueRef;
use super::Docket;
use super::project::Project;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{JobId, ProjectName, RepoName, TaskName, Token};
use crate::model::job::{
    Charter, Coordinator, Issue, Job, Policy, Progress, Repo, Seat, Task, intent, reason,
};
use crate::model::text::sha256;
use crate::team::{self, Caller, Settings};

const DRAINED: &str = "a drain refuses new workers; `gang drain --clear` ends it";
const MAX_PARALLEL: usize = 4;
const AXES: [(&str, &str); 3] = [
    ("standards", "Does the change keep to this repository's conventions, and is it sound code?"),
    ("spec", "Does the change do all that the intent asks, and nothing that it rules out?"),
    ("readiness", "Is it safe to ship? Look at tests, failure handling, security and rollback."),
];

pub struct Dispatch {
    pub objective: Option<Body>,
    pub intent_file: Option<PathBuf>,
    pub issue: Option<IssueRef>,
    pub project: Option<ProjectName>,
    pub repos: Vec<String>,
    pub deps: Vec<String>,
    pub plan: Option<PathBuf>,
    pub branch: Option<String>,
    pub checks: Vec<String>,
    pub stage: Option<String>,
    pub attachments: Vec<PathBuf>,
    pub seat: Seat,
    pub max_parallel: Option<usize>,
    pub budget: Option<u32>,
    pub stall_after: Duration,
    pub check_timeout: Duration,
    pub review: bool,
    pub goal: Option<Goal>,
}

#[derive(Default)]
struct Faults(IndexSet<String>);

impl Faults {
    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.insert(reason(&error))).ok()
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
    ask.draft(settings, &caller, warnings)?.0.store(settings, &caller)
}

/// Checks a goal as a dispatch would, and returns its contract and route.
pub fn preview(settings: &Settings, ask: &Dispatch, warnings: &mut Vec<String>) -> Result<String> {
    let (draft, route) = ask.draft(settings, &Caller::of(settings)?, warnings)?;
    route.map_or(Ok(String::new()), |route| route.preview(&draft.job))
}

impl Dispatch {
    fn draft(
        &self,
        settings: &Settings,
        caller: &Caller,
        warnings: &mut Vec<String>,
    ) -> Result<(Draft, Option<Route>)> {
        let (project, here) = Project::select(settings, self.project.as_ref())?;
        let mut faults = Faults::default();
        if settings.root.drain()?.covers(project.name.as_str()) {
            faults.0.insert(DRAINED.into());
        }
        let mut names = self.repo_names(&project, here, &mut faults);
        let route = self.goal.as_ref().map(|goal| goal.route(settings, self, names.len()));
        let mut route = route.transpose()?;
        let plan = self.plan(route.as_ref(), &mut names, &mut faults);
        let contract = route.as_ref().map(|route| &route.contract);
        let checks = contract.map_or(&self.checks, |contract| &contract.checks).clone();
        let repo = |name| faults.keep(self.repo(name, &project.definition.repos[name], &checks));
        let repos: Vec<_> = names.iter().filter_map(repo).collect();
        if repos.iter().map(|repo| &repo.path).collect::<BTreeSet<_>>().len() < repos.len() {
            faults.0.insert("two of the repos have the same path".into());
        }
        let intent = self.intent(&project, contract, plan.as_ref(), &repos, warnings);
        let (intent, issue) = faults.keep(intent).unwrap_or_default();
        let files = self.attachments(&mut faults);

        let charter = self.charter(&project, &intent, issue, &files);
        let mut job = self.job(settings, caller, &project, charter, repos);
        if let Some(route) = &mut route {
            route.staff(settings, &project, &mut job, &mut faults)?;
            let room = MAX_PARALLEL.max(job.policy.seats.len());
            job.policy.max_parallel = self.max_parallel.unwrap_or(room);
        }
        let names: Vec<_> = names.iter().map(RepoName::as_str).collect();
        let tasks = plan.map(|plan| plan.resolve(&job, &names)).transpose();
        let tasks =
            tasks.map_err(|found| faults.0.extend(found)).ok().flatten().unwrap_or_default();
        warnings.extend(faults.keep(inputs::surprises(&job, &tasks)).unwrap_or_default());
        let by_agent = caller.agent().is_some() || team::is_agent(settings);
        let proposed = if by_agent { proposed(&project, &checks, &tasks) } else { Vec::new() };
        let (files, ailments) = (files.into_values().collect(), BTreeMap::new());
        let mut draft = Draft { job, tasks, intent, files, proposed, ailments };
        draft.vet(settings, &mut faults, warnings);
        faults.refuse().map(|()| (draft, route))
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
            contract: None,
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
        let Self { budget, stall_after, check_timeout, review, .. } = *self;
        let max_parallel = self.max_parallel.unwrap_or(MAX_PARALLEL);
        let (seats, roles) = Default::default();
        let (seat, unconfined) = (self.seat.clone(), project.definition.unconfined);
        Job {
            id: JobId::random(),
            log_id: Token::random(),
            team: settings.team.clone(),
            created_at: Utc::now(),
            charter,
            policy: Policy {
                seat,
                seats,
                roles,
                budget,
                max_parallel,
                stall_after,
                check_timeout,
                unconfined,
                review,
            },
            repos,
            tasks: Vec::new(),
            coordinator: Coordinator::from(caller.actor()),
            progress: Progress::default(),
        }
    }
}

/// The checks that the operator did not write into the project.
fn proposed(project: &Project, checks: &[String], tasks: &[Task]) -> Vec<String> {
    let asked = checks.iter().chain(tasks.iter().flat_map(|task| &task.checks));
    let repos = &project.definition.repos;
    asked.filter(|check| !repos.values().any(|repo| repo.checks.contains(check))).cloned().collect()
}
