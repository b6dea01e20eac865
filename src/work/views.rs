//! What a job looks like now, in the shapes that commands and the dashboard show. All read-only.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::Docket;
use super::git::Git;
use super::github::{GitHub, Pull};
use super::project::Project;
use crate::error::{Error, Result};
use crate::model::id::{AgentName, JobId, ObjectId, ProjectName, RepoName, TaskName, TeamName};
use crate::model::job::{
    Ailment, CheckRun, Concern, Coordinator, Effort, Job, JobState, KindName, Phase, Question,
    Repo, Scoreboard, Stage, Staged, Steer, TaskId, TaskState, Trouble, Urgency,
};
use crate::model::text::is_unprintable;
use crate::model::time::Time;
use crate::team::Settings;

#[derive(Debug, Serialize)]
pub struct JobView {
    pub id: JobId,
    pub state: JobState,
    /// What `job land` wants, once every repository is staged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub title: String,
    pub project: String,
    pub team: TeamName,
    pub stage: Option<String>,
    pub created_at: Time,
    pub coordinator: Coordinator,
    /// In graph order.
    pub tasks: Vec<TaskView>,
    pub repos: Vec<RepoView>,
    pub concerns: Vec<Concern>,
    pub steers: Vec<Steer>,
    pub seats: BTreeMap<String, Effort>,
    /// The prompts that it may submit in all.
    pub budget: Option<u32>,
    /// What is wrong with each seat that cannot work.
    pub ailments: BTreeMap<String, Ailment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub council: Option<Scoreboard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    pub rating: Option<u8>,
    pub cleaned: bool,
}

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub name: TaskName,
    pub state: TaskState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentName>,
    pub worktree: PathBuf,
    pub branch: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ObjectId>,
    pub kind: KindName,
    pub repo: RepoName,
    pub seat: String,
    pub after: Vec<TaskName>,
    pub since: Time,
    pub stalled: bool,
    /// What it is doing or waiting for; empty if its state says it all.
    pub note: String,
    /// The question that is open now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// The worker's claim.
    pub summary: Option<String>,
    pub findings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct RepoView {
    pub name: RepoName,
    pub path: PathBuf,
    pub target: String,
    pub stage: Stage,
    pub branch: String,
    pub staged: Option<Staged>,
    pub checks: Vec<CheckRun>,
    pub pull_request: Option<String>,
    /// Present only after [`JobView::ask_github`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull: Option<Pull>,
}

/// All that a landing would change, and the digest that approves exactly that.
#[derive(Debug)]
pub struct Diff {
    pub digest: String,
    /// It holds nothing that a terminal would obey.
    pub patch: String,
}

/// Every job of every team, newest first, and what is wrong with those that cannot be read.
pub fn jobs(
    settings: &Settings,
    project: Option<&ProjectName>,
) -> Result<(Vec<JobView>, Vec<Error>)> {
    let (mut views, damaged) = read(settings, &settings.root.jobs()?)?;
    views.retain(|view| project.is_none_or(|name| view.project == name.as_str()));
    // A project with no file is known by its jobs, or from inside its repository.
    if project.is_some() && views.is_empty() {
        Project::select(settings, project)?;
    }
    Ok((views, damaged))
}

/// The same, of these jobs alone.
pub(super) fn read(settings: &Settings, ids: &[JobId]) -> Result<(Vec<JobView>, Vec<Error>)> {
    let (mut views, mut damaged) = (Vec::new(), Vec::new());
    for id in ids {
        let dir = settings.root.job(id);
        let has_runner = dir.has_runner()?;
        match dir.load() {
            Ok(Some(job)) => views.push(Docket::of(settings, &job)?.describe(&job, has_runner)),
            Ok(None) => {}
            Err(error) => damaged.push(error),
        }
    }
    views.sort_by_key(|view| Reverse(view.created_at));
    Ok((views, damaged))
}

impl Docket {
    pub fn view(&self) -> Result<JobView> {
        // In this order, a runner that has just finished is not taken for one that died.
        let has_runner = self.dir.has_runner()?;
        Ok(self.describe(&self.load()?, has_runner))
    }

    pub(super) fn describe(&self, job: &Job, has_runner: bool) -> JobView {
        let (mut state, mut concerns) = (job.state(), job.concerns());
        if state.is_under_way() && !has_runner {
            concerns.insert(0, job.runnerless());
            state = JobState::Attention;
        }
        if job.progress.landing {
            let text = "a landing has begun and has not finished".into();
            concerns.insert(
                0,
                Concern::new(Urgency::Needed, text, format!("`gang job land {}`", job.id)),
            );
        }
        let repo = |(id, repo): (usize, &Repo)| RepoView {
            name: repo.name.clone(),
            path: repo.path.clone(),
            target: repo.target.clone(),
            stage: repo.staging.stage,
            branch: job.staging_branch(id),
            staged: repo.staging.staged.clone(),
            checks: repo.staging.results.clone(),
            pull_request: repo.staging.pull_request.clone(),
            pull: None,
        };
        let answer = self.answer(job).unwrap_or_else(|error| {
            let remedy = "the worktree of the winner may still have it".into();
            concerns.push(Concern::new(Urgency::Failure, error.message, remedy));
            None
        });
        JobView {
            id: job.id.clone(),
            state,
            digest: job.digest(),
            title: job.charter.title.clone(),
            project: job.charter.project.clone(),
            team: job.team.clone(),
            stage: job.charter.stage.clone(),
            created_at: job.created_at,
            coordinator: job.coordinator.clone(),
            tasks: (0..job.tasks.len()).map(|id| self.describe_task(job, id)).collect(),
            repos: job.repos.iter().enumerate().map(repo).collect(),
            concerns,
            steers: job.steers().cloned().collect(),
            seats: job.effort(),
            budget: job.allowance(),
            ailments: if state.is_under_way() { job.progress.ailments.clone() } else { [].into() },
            council: job.scoreboard(),
            answer,
            rating: job.progress.rating,
            cleaned: job.progress.cleaned,
        }
    }

    fn describe_task(&self, job: &Job, id: TaskId) -> TaskView {
        let (task, run) = (&job.tasks[id], &job.tasks[id].run);
        TaskView {
            name: task.name.clone(),
            state: task.state(),
            agent: (run.worker.is_some() || run.hitching).then(|| job.agent_name(id)),
            worktree: self.worktree_path(job, id),
            branch: job.branch(id),
            commit: run.accepted.as_ref().map(|accepted| accepted.commit.clone()),
            kind: task.kind.name(),
            repo: job.repos[task.repo].name.clone(),
            seat: task.seat.to_string(),
            after: task.after.iter().map(|&parent| job.tasks[parent].name.clone()).collect(),
            since: run.since,
            stalled: matches!(run.trouble, Some(Trouble::Stalled { .. })),
            note: note(job, id),
            question: task.question().cloned(),
            summary: run.summary.clone(),
            findings: run.findings.clone(),
        }
    }

    /// The files that a landing would change, and by how much.
    pub fn diffstat(&self) -> Result<String> {
        let stat = |repo: &Repo| {
            let Staged { base, commit } = repo.change()?;
            let stat = Git::at(&repo.path).stat(base, commit);
            Some(stat.map(|stat| format!("{}, onto {}:\n{stat}\n", repo.name, repo.target)))
        };
        self.load()?.repos.iter().filter_map(stat).collect()
    }

    pub fn diff(&self) -> Result<Diff> {
        let job = self.load()?;
        if job.answer().is_some() {
            job.landable()?;
        }
        let digest = job.digest().ok_or_else(|| {
            Error::refused(format!(
                "job {} has nothing staged: its state is {}",
                job.id,
                job.state()
            ))
            .hint(format!("`gang job watch {}` waits for it", job.id))
        })?;
        let mut patch = String::new();
        for repo in &job.repos {
            let Some(Staged { base, commit }) = repo.change() else { continue };
            patch += &format!("# {} {} {base}..{commit}\n", repo.name, repo.target);
            patch += &Git::at(&repo.path).patch(base, commit)?;
        }
        // What the operator approves must not be able to rewrite itself on the screen.
        let hides = |c: char| is_unprintable(c) && !matches!(c, '\n' | '\t');
        let lines = patch.split_inclusive('\n').map(|line| match line.strip_suffix("\r\n") {
            Some(line) => line.replace(hides, "\u{fffd}") + "\r\n",
            None => line.replace(hides, "\u{fffd}"),
        });
        Ok(Diff { digest, patch: lines.collect() })
    }
}

impl JobView {
    /// A council's scoreboard, and then its answer.
    pub fn outcome(&self) -> Vec<String> {
        self.council.iter().map(ToString::to_string).chain(self.answer.clone()).collect()
    }

    /// Adds the checks and open threads of its pull requests, and returns what could not be had.
    pub fn ask_github(&mut self) -> Vec<Error> {
        let ask = |repo: &mut RepoView| {
            let pull = GitHub(&repo.path).pull(repo.pull_request.as_ref()?);
            pull.map(|pull| repo.pull = Some(pull)).err()
        };
        self.repos.iter_mut().filter_map(ask).collect()
    }
}

fn note(job: &Job, id: TaskId) -> String {
    let (task, run) = (&job.tasks[id], &job.tasks[id].run);
    let unfinished = task.after.iter().map(|&parent| &job.tasks[parent]);
    let mut unfinished = unfinished.filter(|parent| parent.run.phase != Phase::Done);
    match (&run.phase, &run.fault, &run.trouble) {
        _ if run.void && task.kind.writes_code() => "left out".into(),
        _ if run.void => "superseded".into(),
        (_, Some(why), _) | (Phase::Failed(why) | Phase::Orphaned(why), ..) => why.clone(),
        (_, _, Some(Trouble::Dialog(_))) => "at a dialog".into(),
        (_, _, Some(Trouble::Stalled { .. })) => "stalled".into(),
        (_, _, Some(Trouble::Seat(outage))) => format!("its seat is {outage}"),
        (Phase::Working, ..) if task.has_mail_held() => "held by the budget".into(),
        (Phase::Pending, ..) => match unfinished.next() {
            Some(parent) => format!("after {}", parent.name),
            None if job.progress.drained => "held by a drain".into(),
            None => match job.ailment(&task.seat) {
                Some(ailment) => format!("its seat is {}", ailment.outage),
                None if job.is_out_of_budget() => "held by the budget".into(),
                None => "waits for a slot".into(),
            },
        },
        (Phase::Preparing, ..) => "preparing its worktree".into(),
        (Phase::Starting, ..) => "starting its agent".into(),
        (Phase::Committing | Phase::Checking { .. }, ..) => "being checked".into(),
        (Phase::Waiting(wait), ..) => match &wait.seen {
            Some(seen) => format!("for {}: {seen}", wait.condition),
            None => format!("for {}", wait.condition),
        },
        (Phase::Asking, ..) => task.question().map_or_default(|it| it.text.clone()),
        (Phase::Working | Phase::Done, ..) => {
            run.former.last().map_or_default(|(seat, _)| format!("moved from {seat}"))
        }
    }
}
