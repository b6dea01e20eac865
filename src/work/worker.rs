//! The calling agent's own task.

use std::io::Read;
use std::path::Path;

use cap_std::fs::Dir;
use chrono::{Local, Utc};

use super::Docket;
use super::agents::{has_unread, seen};
use super::git::{Change, Worktree};
use super::playbook;
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::body::Body;
use crate::model::event::Actor;
use crate::model::job::engine::Report;
use crate::model::job::wake::Condition;
use crate::model::job::{Job, Phase, Presence, TaskId, reason};
use crate::model::time::When;
use crate::store::{At, open_beneath};
use crate::team::Settings;

/// Of an answer or a plan. An answer has to fit in a follow-up's intent.
const MAX_FILE: u64 = 128 << 10;

pub struct Assignment<'a> {
    docket: Docket,
    task: TaskId,
    agent: &'a Agent,
}

/// A wake condition as a worker gives it.
#[derive(Default)]
pub struct WaitFor {
    pub until: Option<When>,
    /// `JOB/TASK`, or a task of the same job.
    pub task: Option<String>,
    pub github_run: Option<u64>,
    pub check_name: Option<String>,
    pub probe: Option<String>,
    pub deadline: Option<When>,
}

/// The job and the task whose worktree the agent is in.
fn workplace(settings: &Settings, agent: &Agent) -> Result<Option<(Docket, Job, TaskId)>> {
    let mut names = agent.profile.dir.iter().rev().filter_map(|name| name.to_str());
    let (task, job) =
        (names.next().and_then(|it| it.parse().ok()), names.nth(1).and_then(|it| it.parse().ok()));
    let Some((task, job)) = task.zip(job) else { return Ok(None) };
    let Some(job) = settings.root.job(&job).load()? else { return Ok(None) };
    let Ok(task) = job.task_named(&task) else { return Ok(None) };
    Ok(Some((Docket::of(settings, &job)?, job, task)))
}

/// Whether a job decides when this agent runs. Only the job knows whether its task is finished.
pub fn employs(settings: &Settings, agent: &Agent) -> bool {
    workplace(settings, agent).ok().flatten().is_some_and(|(docket, job, task)| {
        let worker = job.tasks[task].run.worker.as_ref();
        worker.is_some_and(|worker| worker.id == agent.id) || docket.is_for(&job, task, agent)
    })
}

impl<'a> Assignment<'a> {
    pub fn of(settings: &Settings, agent: Option<&'a Agent>) -> Result<Self> {
        let refused = || {
            Error::refused("only the worker of a job's task can do this")
                .hint("`gang job list` shows the jobs, and `gang job respond` answers a worker")
        };
        let agent = agent.ok_or_else(refused)?;
        let (docket, job, task) = workplace(settings, agent)?.ok_or_else(refused)?;
        Some(Self { docket, task, agent }).filter(|it| it.is_held(&job)).ok_or_else(refused)
    }

    fn is_held(&self, job: &Job) -> bool {
        let run = &job.tasks[self.task].run;
        match &run.worker {
            Some(worker) if worker.id == self.agent.id => worker.presence != Presence::Dismissed,
            _ => run.phase == Phase::Starting && self.docket.is_for(job, self.task, self.agent),
        }
    }

    /// Returns at once, with what to tell the worker.
    pub fn report(&self, report: Report) -> Result<&'static str> {
        let has_unread = report.is_final() && self.has_unread_mail()?;
        let actor = Actor::Agent { name: self.agent.name.clone(), hitch_id: self.agent.id.clone() };
        let reported = self.docket.update(Some(actor), |engine| match self.is_held(engine.job) {
            true => engine.report(self.task, seen(self.agent), has_unread, report),
            false => Err(Error::refused("the task has been given to another agent")),
        });
        let (reply, job) = reported?;
        self.docket.revive_for(&job, self.agent).map(|()| reply)
    }

    fn has_unread_mail(&self) -> Result<bool> {
        let (job, team) = (self.docket.load()?, self.docket.team()?);
        let run = &job.tasks[self.task].run;
        let team = team.filter(|_| run.phase == Phase::Working);
        team.map_or(Ok(false), |team| has_unread(&team, &self.agent.id, run))
    }

    /// gang may be outside the agent's sandbox, so it reads nothing outside the agent's directory.
    fn read(&self, file: &Path) -> Result<String> {
        let (top, mut text) = (&self.agent.profile.dir, String::new());
        let mut read = || {
            let dir = Dir::open_ambient_dir(top, cap_std::ambient_authority())?;
            let file = open_beneath(&dir, file.strip_prefix(top).unwrap_or(file))?;
            file.take(MAX_FILE + 1).read_to_string(&mut text)
        };
        let hint = "name a UTF-8 text file of up to 128 KiB inside your directory";
        match read().at("read", file) {
            Ok(length) if length as u64 <= MAX_FILE => Ok(text),
            Ok(_) => Err(Error::refused(format!("{} is too large", file.display())).hint(hint)),
            Err(error) => Err(Error::refused(error.message).hint(hint)),
        }
    }

    pub fn answer(&self, file: &Path) -> Result<&'static str> {
        let answer = Body::new(&self.read(file)?)?;
        let (job, top) = (self.docket.load()?, &self.agent.profile.dir);
        let task = Some(&job.tasks[self.task])
            .filter(|it| it.kind.writes_code() && job.charter.takes_answers());
        let checkout = task.and_then(|task| task.run.checkout.as_ref());
        let worktree = checkout.map(|it| Worktree::open(&self.docket.dir, top, &it.git_dir));
        let is_answer = |it: &Change| it.is_untracked() && top.join(&it.path) == top.join(file);
        if let Some((worktree, checkout)) = worktree.as_ref().zip(checkout)
            && (worktree.head()? != checkout.start || !worktree.work()?.iter().all(is_answer))
        {
            return Err(Error::refused("an answer changes nothing, and your worktree has changes")
                .hint("undo all but the new file that holds your answer"));
        }
        let reply =
            self.report(Report::Answer(self.docket.dir.keep(answer.as_str().as_bytes())?))?;
        // The job has its own copy now, so this one need not stop `job clean`.
        worktree.map_or(Ok(()), |worktree| worktree.note_litter(is_answer)).map(|()| reply)
    }

    pub fn plan(&self, file: &Path) -> Result<&'static str> {
        let text = self.read(file)?;
        let plan = playbook::parse(file, text.trim_start_matches('\u{feff}'));
        let plan = plan.map_err(|error| reason(&error));
        self.report(Report::Plan(plan, self.docket.dir.keep(text.as_bytes())?))
    }

    pub fn wait(&self, wait: WaitFor) -> Result<&'static str> {
        let resolve = |when: When| when.resolve(Utc::now(), &Local);
        let condition = match (wait.until, wait.task, wait.github_run, wait.check_name, wait.probe)
        {
            (Some(until), None, None, None, None) => Condition::Until(resolve(until)),
            (None, Some(task), None, None, None) => self.other_task(&task)?,
            (None, None, Some(run), Some(name), None) => Condition::Check { run, name },
            (None, None, None, None, Some(probe)) => Condition::Probe(probe),
            _ => {
                let choices = "a time, a task, a GitHub run with a check's name, or a probe";
                return Err(Error::usage(format!("give one condition: {choices}")));
            }
        };
        self.report(Report::Wait { condition, deadline: wait.deadline.map(resolve) })
    }

    fn other_task(&self, text: &str) -> Result<Condition> {
        let (job, task) = text.split_once('/').unwrap_or((self.docket.id.as_str(), text));
        let (job, task) = (job.parse().map_err(Error::usage)?, task.parse().map_err(Error::usage)?);
        Docket::open(&self.docket.settings, &job)?.load()?.task_named(&task)?;
        Ok(Condition::Task { job, task })
    }

    pub fn show(&self) -> Result<String> {
        let job = self.docket.load()?;
        let state = job.tasks[self.task].state();
        Ok(format!("{}\n\nThe task is {state}.", self.docket.dossier(&job, self.task)?))
    }
}
