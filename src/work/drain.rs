//! Draining: letting the workers that there are finish, and starting no more.

use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::model::id::{JobId, ProjectName, TaskName};
use crate::model::job::TaskState;
use crate::store::Drain;
use crate::team::{Caller, Settings};
use crate::work::{Docket, views};

const POLL: Duration = Duration::from_millis(200);

pub fn begin(settings: &Settings, project: Option<&ProjectName>) -> Result<()> {
    change(settings, |drain| {
        match project {
            Some(name) => drop(drain.projects.insert(known(settings, name)?)),
            None => drain.everywhere = true,
        }
        Ok(())
    })
}

pub fn clear(settings: &Settings, project: Option<&ProjectName>) -> Result<()> {
    change(settings, |drain| match project {
        None => {
            *drain = Drain::default();
            Ok(())
        }
        Some(_) if drain.everywhere => {
            Err(Error::refused("every project is drained").hint("leave out --project to end that"))
        }
        Some(name) if drain.projects.remove(name) => Ok(()),
        Some(name) => known(settings, name).map(drop),
    })
}

fn known(settings: &Settings, name: &ProjectName) -> Result<ProjectName> {
    super::jobs(settings, Some(name)).map(|_| name.clone())
}

fn change(settings: &Settings, change: impl FnOnce(&mut Drain) -> Result<()>) -> Result<()> {
    Caller::of(settings)?.must_lead("drain")?;
    let lock = settings.root.lock_jobs()?;
    let mut drain = settings.root.drain()?;
    change(&mut drain)?;
    settings.root.save_drain(&drain)?;
    drop(lock);
    // So that each job shows its new state by the time that this returns.
    let (jobs, _) = views::read(settings, &settings.root.open_jobs()?)?;
    for job in jobs.iter().filter(|job| job.state.is_under_way()) {
        Docket::open(settings, &job.id)?.update(None, |_| Ok(()))?;
    }
    Ok(())
}

/// The tasks that are at work.
pub fn remaining(
    settings: &Settings,
    project: Option<&ProjectName>,
) -> Result<Vec<(JobId, TaskName)>> {
    let (mut jobs, damaged) = views::read(settings, &settings.root.open_jobs()?)?;
    damaged.into_iter().try_for_each(Err)?;
    jobs.retain(|job| project.is_none_or(|name| job.project == name.as_str()));
    if let Some(name) = project.filter(|_| jobs.is_empty()) {
        known(settings, name)?;
    }
    let tasks = jobs.iter().flat_map(|job| job.tasks.iter().map(move |task| (job, task)));
    let working = tasks.filter(|(_, task)| task.state == TaskState::InProgress);
    Ok(working.map(|(job, task)| (job.id.clone(), task.name.clone())).collect())
}

pub fn wait(settings: &Settings, project: Option<&ProjectName>, patience: Duration) -> Result<()> {
    let start = Instant::now();
    loop {
        let left = remaining(settings, project)?;
        for (job, _) in &left {
            if !settings.root.job(job).has_runner()?
                && Docket::open(settings, job)?.view()?.state.is_under_way()
            {
                return Err(Error::attention(format!(
                    "job {job} cannot finish: its runner is gone"
                ))
                .hint(format!("`gang job resume {job}` starts another")));
            }
        }
        if left.is_empty() {
            return Ok(());
        } else if start.elapsed() >= patience {
            let left: Vec<_> = left.iter().map(|(job, task)| format!("{job}/{task}")).collect();
            return Err(Error::unknown(format!("still at work: {}", left.join(", "))).hint(
                "the drain stands, and nobody was stopped; wait again, or `gang job cancel`",
            ));
        }
        thread::sleep(POLL);
    }
}
