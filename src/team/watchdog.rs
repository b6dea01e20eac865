//! The timer that makes a tick happen every few seconds with no daemon.

use std::time::{Duration, Instant};
use std::{env, thread};

use chrono::{TimeDelta, Utc};

use super::{Settings, Team, TickSource};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Status};
use crate::model::event::{Event, EventKind};
use crate::model::id::{JobId, Token};
use crate::model::text::fingerprint;
use crate::model::time::seconds;
use crate::os::timer::{self, Job, Scheduler};
use crate::os::{child, process};
use crate::store::{Root, Watchdog};

const INTERVAL: TimeDelta = seconds(5);

/// The timer's own tick. Until it has armed the next, this process is all that there is of the
/// watchdog. So it tries again for as long as a fault such as a full disk stops it.
///
/// `tend` is called for each job that has been put in the watchdog's charge.
pub fn watchdog_tick(
    settings: impl Fn() -> Result<Settings>,
    unit: &str,
    after: Duration,
    tend: impl Fn(&Settings, &JobId) -> Result<()>,
) -> Result<()> {
    let attempt = |after, report: bool| {
        let settings = settings()?;
        let Some(team) = Team::find(&settings, &settings.team)? else { return Ok(()) };
        team.fire(unit, after, |job| tend(&settings, job)).or_else(|error| match report {
            true => team.record_tick_failure(TickSource::Watchdog, &error).and(Err(error)),
            false => Err(error),
        })
    };
    let mut ticked = attempt(after, true);
    while ticked.is_err() && armed_unit().is_some_and(|armed| armed == unit) {
        thread::sleep(INTERVAL.to_std().unwrap_or_default());
        ticked = attempt(Duration::ZERO, false);
    }
    ticked.and(timer::retire(unit))
}

/// A timer's environment names its team outright, so this needs no settings.
fn armed_unit() -> Option<String> {
    let root = Root { path: env::var_os("GANG_STATE_ROOT")?.into() };
    Some(root.team(&env::var("GANG_SESSION").ok()?.parse().ok()?).watchdog()?.unit)
}

impl Team<'_> {
    pub fn watchdog_available(&self) -> bool {
        self.dir.watchdog().is_some_and(|watchdog| self.is_armed(&watchdog))
    }

    /// A clock that has been set back makes a timer look far off, and that is as bad as overdue.
    fn is_armed(&self, watchdog: &Watchdog) -> bool {
        watchdog.scheduler.is_some_and(|scheduler| !scheduler.has_lost_job(&self.dir.path))
            && (Utc::now() - watchdog.due).abs() <= INTERVAL * 2
    }

    /// A timer that has been superseded, even while it waits, does nothing.
    fn fire(&self, unit: &str, after: Duration, tend: impl Fn(&JobId) -> Result<()>) -> Result<()> {
        let current = || self.dir.watchdog().filter(|watchdog| watchdog.unit == unit);
        if !after.is_zero() {
            let (bell, due) = (self.dir.watchdog_bells().listen()?, Instant::now() + after);
            while current().is_some() && bell.wait(due.saturating_duration_since(Instant::now()))? {
            }
        }
        let lock = self.dir.lock_watchdog()?;
        let Some(fired) = current() else { return Ok(()) };
        let ((agents, damaged), charges) = (self.agents()?, self.dir.charges()?);
        let has_agents = agents.iter().any(|agent| agent.status != Status::Failed);
        // The next timer comes first, so that no fault below can be the watchdog's last.
        let next = match has_agents || !charges.is_empty() {
            true => Some(self.arm(Some(&fired), true)?),
            false => self.dir.save_watchdog(None).map(|()| None)?,
        };
        drop(lock);
        if !fired.proven {
            self.record(Event::new(EventKind::Tick).source(TickSource::Watchdog.as_str()))?;
        }

        let mut faults: Vec<_> = damaged.into_iter().map(|damaged| damaged.error).collect();
        match self.sweep(agents) {
            Ok(swept) => {
                faults.extend(self.notice_stall(&swept).err());
                faults.extend(swept.into_iter().flat_map(|observed| {
                    self.act_on(&observed).err().into_iter().chain(observed.fault)
                }));
            }
            Err(error) => faults.push(error),
        }
        faults.extend(self.keep_agenda().err());
        faults.extend(charges.iter().filter_map(|job| tend(job).err()));
        self.record_new_faults(&faults, next)
    }

    fn record_new_faults(&self, faults: &[Error], next: Option<Watchdog>) -> Result<()> {
        let names: Vec<_> = faults.iter().map(|fault| fingerprint(&fault.message)).collect();
        let Some(next) = next.filter(|next| next.faults != names) else { return Ok(()) };
        for (fault, _) in faults.iter().zip(&names).filter(|(_, name)| !next.faults.contains(name))
        {
            self.record_tick_failure(TickSource::Watchdog, fault)?;
        }
        let _lock = self.dir.lock_watchdog()?;
        match self.dir.watchdog() {
            Some(current) => self.dir.save_watchdog(Some(&Watchdog { faults: names, ..current })),
            None => Ok(()),
        }
    }

    /// Keeps the watchdog ticking for this job, whether or not the team has an agent.
    pub fn take_charge(&self, job: &JobId) -> Result<()> {
        self.dir.add_charge(job)?;
        self.keep_armed(|| true).map(drop)
    }

    /// Waits for a `gang down` that is under way, which ends every charge.
    pub fn has_charge(&self, job: &JobId) -> Result<bool> {
        let _lock = self.dir.lock()?;
        Ok(self.dir.charges()?.contains(job))
    }

    pub fn discharge(&self, job: &JobId) -> Result<()> {
        self.dir.remove_charge(job)
    }

    /// Arms the timer unless it is armed, and returns whether it now is. `agent` is any that runs.
    pub(super) fn keep_watch(&self, agent: &Agent) -> Result<bool> {
        self.keep_armed(|| agent.pane.as_ref().is_some_and(process::can_see))
    }

    fn keep_armed(&self, sees_processes: impl FnOnce() -> bool) -> Result<bool> {
        if self.watchdog_available() {
            return Ok(true);
        }
        let _lock = self.dir.lock_watchdog()?;
        let previous = self.dir.watchdog();
        if previous.as_ref().is_some_and(|previous| self.is_armed(previous)) {
            return Ok(true);
        }
        // A process started inside a sandbox dies with it.
        if !sees_processes() {
            let reason = "this command cannot see the machine's processes";
            return self.note_unavailable(previous.as_ref(), reason).map(|_| false);
        }
        Ok(self.arm(previous.as_ref(), false)?.scheduler.is_some())
    }

    /// The caller holds the watchdog's lock.
    fn arm(&self, previous: Option<&Watchdog>, proven: bool) -> Result<Watchdog> {
        self.dir.keep_config(&self.settings.file)?;
        let unit = format!("gang-{}-{}", self.name, Token::random());
        let job = Job {
            unit: &unit,
            delay: INTERVAL.to_std().unwrap_or_default(),
            program: &child::this_program()?,
            args: &["tick", "--source", "watchdog", "--watchdog", &unit],
            env: &self.background_env(),
            dir: &self.dir.path,
        };
        let preferred = match previous.map(|previous| (previous.scheduler, previous.proven)) {
            // A scheduler that has failed once is not asked again every few seconds.
            Some((Some(working), _)) if proven => working,
            // It took the job and never ran it, as a host's does for a container.
            Some((Some(_), false)) => Scheduler::Sleeper,
            _ => Scheduler::native(),
        };
        let mut schedulers = vec![preferred, Scheduler::Sleeper];
        schedulers.dedup();
        for scheduler in schedulers {
            let faults = previous.map_or_default(|previous| previous.faults.clone());
            let (scheduler_used, due) = (Some(scheduler), Utc::now() + INTERVAL);
            let armed =
                Watchdog { unit: unit.clone(), scheduler: scheduler_used, due, proven, faults };
            self.dir.save_watchdog(Some(&armed))?;
            match scheduler.arm(&job) {
                Ok(()) if previous.is_some_and(|previous| previous.scheduler.is_none()) => {
                    return self.record(Event::new(EventKind::WatchdogAvailable)).map(|()| armed);
                }
                Ok(()) => return Ok(armed),
                Err(error) => {
                    self.record(Event::new(EventKind::WatchdogFailed).reason(error.message))?
                }
            }
        }
        self.note_unavailable(previous, "no timer could be started")
    }

    fn note_unavailable(&self, previous: Option<&Watchdog>, reason: &str) -> Result<Watchdog> {
        if previous.is_none_or(|previous| previous.scheduler.is_some()) {
            self.record(Event::new(EventKind::WatchdogUnavailable).reason(reason))?;
        }
        let (unit, due, faults) = (String::new(), Utc::now(), Vec::new());
        let none = Watchdog { unit, scheduler: None, due, proven: false, faults };
        self.dir.save_watchdog(Some(&none)).map(|()| none)
    }

    /// Stops the timer, unless it has a charge or an agent has been hitched meanwhile.
    pub(super) fn disarm(&self) -> Result<()> {
        let _lock = self.dir.lock_watchdog()?;
        let Some(watchdog) = self.dir.watchdog() else { return Ok(()) };
        if !(self.dir.hitch_ids()?.is_empty() && self.dir.charges()?.is_empty()) {
            return Ok(());
        }
        self.dir.save_watchdog(None)?;
        self.dir.watchdog_bells().ring()?;
        // A timer that cannot be stopped finds itself superseded when it fires.
        if let Some(scheduler) = watchdog.scheduler {
            scheduler.cancel(&watchdog.unit).ok();
        }
        Ok(())
    }
}
