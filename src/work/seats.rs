//! The seats of this machine: which there are, whether each can work, and how each has done.

use std::collections::BTreeMap;
use std::thread;

use chrono::Utc;
use serde::Serialize;

use super::agents::ailment;
use super::project::Project;
use crate::error::{Error, Result};
use crate::harness::launch;
use crate::model::id::CollarName;
use crate::model::job::{Ailment, Job, Outage, Role, Seat};
use crate::model::time::Time;
use crate::os::child;
use crate::team::{self, Settings, Team};

#[derive(Debug, Default, Serialize)]
pub struct SeatView {
    pub seat: String,
    pub health: Health,
    pub retry_at: Option<Time>,
    /// The parts that the present project gives it.
    pub roles: Vec<Role>,
    /// The councils that it sat in, and that found a winner.
    pub councils: usize,
    pub wins: usize,
    /// The operator's ratings of jobs whose result it wrote.
    pub ratings: Vec<u8>,
}

/// With no outage it is `ready`, which means only that nothing is known against it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(into = "String")]
pub struct Health(Option<Outage>);

impl From<Health> for String {
    fn from(Health(outage): Health) -> Self {
        outage.map_or("ready", Outage::as_str).into()
    }
}

#[derive(PartialEq, Eq)]
enum Harness {
    Installed,
    Missing,
    /// It is gang itself, and does no real work.
    Scripted,
}

fn harness(settings: &Settings, name: &CollarName) -> Result<Harness> {
    let (collar, gang) = (settings.collars().get(name)?, child::this_program()?);
    Ok(
        match launch::program(&collar, &gang.to_string_lossy(), &settings.env, &settings.root.path)
        {
            Ok(program) if program == gang && *name != settings.collar => Harness::Scripted,
            Ok(_) => Harness::Installed,
            Err(_) => Harness::Missing,
        },
    )
}

pub(super) fn missing(settings: &Settings, seat: &Seat) -> Result<Option<Ailment>> {
    let is_missing = harness(settings, &seat.collar)? == Harness::Missing;
    Ok(is_missing.then(|| Ailment::new(Outage::Missing, None, Utc::now())))
}

/// Every installed harness, led by the project's worker or else by the default one.
pub(super) fn installed(settings: &Settings, worker: Option<&Seat>) -> Result<Vec<Seat>> {
    let mut names = Vec::from_iter(settings.collars().names()?);
    // `gang collars` says what is wrong with one that cannot be read.
    names.retain(|name| harness(settings, name).is_ok_and(|it| it == Harness::Installed));
    names.retain(|name| worker.is_none_or(|worker| worker.collar != *name));
    names.sort_by_key(|name| *name != settings.collar);
    let seats: Vec<_> =
        worker.cloned().into_iter().chain(names.into_iter().map(Seat::from)).collect();
    if seats.is_empty() {
        return Err(Error::refused("no harness is installed").hint("`gang doctor` says more"));
    }
    Ok(seats)
}

/// A job that cannot be read is for `job list` to report.
fn history(settings: &Settings) -> Result<Vec<Job>> {
    let ids = settings.root.jobs()?;
    Ok(ids.iter().filter_map(|id| settings.root.job(id).load().ok()?).collect())
}

/// What jobs and the team's agents have lately found wrong, by the name of the seat.
fn witnessed(settings: &Settings, jobs: &[Job]) -> Result<BTreeMap<String, Ailment>> {
    let recorded = jobs.iter().flat_map(|job| job.progress.ailments.clone());
    let team = Team::find(settings, &settings.team)?;
    let agents = team.map(|team| team.agents()).transpose()?.unwrap_or_default().0;
    let live = agents.iter().filter_map(|agent| {
        let seat =
            Seat { model: agent.profile.model.clone(), ..agent.profile.collar.clone().into() };
        Some((seat.to_string(), ailment(agent, agent.live.last_hook?.1)?))
    });
    Ok(recorded.chain(live).filter(|(_, ailment)| ailment.until > Utc::now()).collect())
}

/// What a new job should know of these seats. Whoever starts one may just have logged in again.
pub(super) fn ailments<'a>(
    settings: &Settings,
    seats: impl IntoIterator<Item = &'a Seat>,
) -> Result<BTreeMap<Seat, Ailment>> {
    let (witnessed, mut found) = (witnessed(settings, &history(settings)?)?, BTreeMap::new());
    for seat in seats {
        let cap = witnessed.get(&seat.to_string()).filter(|it| it.outage == Outage::Capped);
        found.extend(missing(settings, seat)?.or(cap.cloned()).map(|it| (seat.clone(), it)));
    }
    Ok(found)
}

/// What the harness says of its own account. One that cannot say is not held to be capped.
fn asked(settings: &Settings, collar: &CollarName) -> Option<Ailment> {
    let (allowance, now) = (team::query_limits(settings, collar).ok()?, Utc::now());
    let spent = allowance.limits.iter().filter(|limit| limit.used_percent >= 100.0);
    let lifts = spent.filter_map(|limit| limit.reset()).max().filter(|&lifts| lifts > now)?;
    Some(Ailment::new(Outage::Capped, Some(lifts), now))
}

/// Each harness, and each seat that the present project or a past job has named.
pub fn seats(settings: &Settings) -> Result<Vec<SeatView>> {
    let jobs = history(settings)?;
    // Outside a repository, there is simply no project.
    let project = Project::select(settings, None).ok();
    let roles = project.map(|(project, _)| project.roles()).transpose()?.unwrap_or_default();
    let mut collars = settings.collars().names()?;
    collars.retain(|name| harness(settings, name).is_ok_and(|it| it != Harness::Scripted));
    let caps: BTreeMap<_, _> = thread::scope(|scope| {
        let ask = |name| (name, scope.spawn(move || asked(settings, name)));
        let threads: Vec<_> = collars.iter().map(ask).collect();
        threads.into_iter().filter_map(|(name, it)| Some((name, it.join().ok()??))).collect()
    });
    let used = jobs.iter().flat_map(|job| job.tasks.iter().flat_map(|task| task.stints()));
    let named = used.map(|(seat, _)| seat).chain(roles.values()).cloned();
    let all = collars.iter().cloned().map(Seat::from).chain(named);
    let all: BTreeMap<_, _> = all.map(|seat| (seat.to_string(), seat)).collect();

    let witnessed = witnessed(settings, &jobs)?;
    let view = |(name, seat): (String, Seat)| {
        let is_there = matches!(missing(settings, &seat), Ok(None));
        let ailment = caps.get(&seat.collar).or(witnessed.get(&name));
        let ailment = ailment.filter(|it| is_there && it.outage != Outage::Missing);
        let outage = if is_there { ailment.map(|it| it.outage) } else { Some(Outage::Missing) };
        let mut view = SeatView {
            health: Health(outage),
            retry_at: ailment.map(|ailment| ailment.until),
            roles: roles.iter().filter(|(_, it)| **it == seat).map(|(role, _)| *role).collect(),
            seat: name,
            ..SeatView::default()
        };
        jobs.iter().for_each(|job| view.credit(job));
        view
    };
    Ok(all.into_iter().map(view).collect())
}

impl SeatView {
    fn credit(&mut self, job: &Job) {
        let own: Vec<_> = job.tasks.iter().filter(|it| it.seat.to_string() == self.seat).collect();
        if job.winner().is_some() && own.iter().any(|task| task.run.won || task.is_contender()) {
            self.councils += 1;
            self.wins += own.iter().filter(|task| task.run.won).count();
        }
        self.ratings.extend(job.progress.rating.filter(|_| own.iter().any(|it| it.is_author())));
    }
}
