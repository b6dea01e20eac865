//! A job's runner: it takes the steps that the record calls for, and stores what they find.
//!
//! It keeps nothing that the record lacks but the list of its own threads, so it can die anywhere.

mod commits;
mod hands;
mod revival;
mod stages;
mod trees;
mod trials;
mod waits;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use chrono::Utc;
use indexmap::IndexSet;

pub use self::revival::tend;
use super::Docket;
use super::agents::Look;
use crate::error::{Error, Result};
use crate::model::id::AgentName;
use crate::model::job::Job;
use crate::model::job::engine::{Engine, Lane, RepoStep, Step, TaskStep};
use crate::model::job::entry::{Entry, EntryKind};
use crate::os::crash;
use crate::team::{Settings, Team};

/// Reports and finished steps ring the bell. This is for deaths, stalls and clocks, which do not.
const TICK: Duration = Duration::from_millis(500);
const START_PATIENCE: Duration = Duration::from_secs(30);

/// What a step found, as the call that tells the engine.
type Finding = Box<dyn FnOnce(&mut Engine) + Send>;

fn finding(tell: impl FnOnce(&mut Engine) + Send + 'static) -> Result<Finding> {
    Ok(Box::new(tell))
}

/// One step being taken, on the job as it was when the step was called for.
struct Errand<'a> {
    docket: &'a Docket,
    job: &'a Job,
    abandoned: &'a AtomicBool,
}

/// A step in flight. Dropping it tells its thread to give up.
struct Flight {
    step: Step,
    abandoned: Arc<AtomicBool>,
}

impl Flight {
    fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.abandon();
    }
}

impl Errand<'_> {
    fn take(&self, step: Step) -> Result<Finding> {
        match step {
            Step::Task { id, step: TaskStep::Start | TaskStep::Confront, .. }
                if !self.docket.worktree_path(self.job, id).exists() =>
            {
                self.rebuild(id)
            }
            Step::Task { id, step, .. } => match step {
                TaskStep::Prepare => self.prepare(id),
                TaskStep::Confront => self.confront(id),
                TaskStep::Start => self.start(id),
                TaskStep::Post(letter) => self.post(id, letter),
                TaskStep::Commit => self.commit(id),
                TaskStep::Check => self.check(id),
                TaskStep::Look => self.look(id),
                TaskStep::Retain => self.retain(id),
                TaskStep::Release => self.release(id),
            },
            Step::Repo { id, step, .. } => match step {
                RepoStep::Baseline => self.baseline(id),
                RepoStep::Merge => self.stage(id),
                RepoStep::Check => self.check_staged(id),
            },
            Step::Notify(_) => self.notify(),
        }
    }
}

impl Docket {
    /// Starts a runner in a window of the team, unless the job has one or needs none.
    pub(super) fn ensure_runner(&self) -> Result<()> {
        let _lock = self.dir.lock_command()?;
        self.start_runner()
    }

    /// The caller holds the command lock.
    pub(super) fn start_runner(&self) -> Result<()> {
        let (window, bell) = (AgentName::of_runner(&self.id), self.dir.bells().listen()?);
        let (job, has_runner) = {
            let _lock = self.dir.lock()?;
            (self.load()?, self.dir.has_runner()?)
        };
        // A runner holds its lock for a moment after its tmux server has died.
        let has_window = || self.team()?.map_or(Ok(false), |team| team.has_window(&window));
        if job.is_at_rest(Utc::now()) || has_runner && has_window()? {
            return Ok(());
        }
        // The checks and the harnesses are where the dispatcher's PATH found them.
        let paths = job.progress.path.as_deref().into_iter().chain(self.settings.variable("PATH"));
        let dirs: IndexSet<_> = paths.flat_map(|path| path.split(':')).collect();
        let mut env = self.settings.env.clone();
        env.extend(
            (!dirs.is_empty()).then(|| ("PATH".into(), Vec::from_iter(dirs).join(":").into())),
        );
        Team::open_window(
            &Settings::load(env, Some(&job.team))?,
            &window,
            vec!["runner".into(), self.id.to_string()],
        )?;
        let deadline = Instant::now() + START_PATIENCE;
        while self.load()?.progress.runs == job.progress.runs {
            if !bell.wait(deadline.saturating_duration_since(Instant::now()))? {
                return Err(Error::failed(format!("the runner of job {} did not start", self.id))
                    .hint(format!("`gang job resume {}` tries again", self.id)));
            }
        }
        Ok(())
    }

    /// The work of `gang runner`. It calls `show` whenever there may be news in the log.
    pub fn run(&self, show: impl FnMut() -> Result<()>) -> Result<()> {
        self.drive(show).or_else(|error| {
            // The window closes with the runner, so the log is the place for its last words.
            let entry = Entry::new(EntryKind::StepFailed).text(format_args!("runner: {error}"));
            let job = self.load()?;
            self.dir.log(&job).append(&[entry])?;
            self.alert_runnerless(&job, &error).and(Err(error))
        })
    }

    fn drive(&self, mut show: impl FnMut() -> Result<()>) -> Result<()> {
        let (lock, bell) = (self.dir.lock_runner()?, self.dir.bells().listen()?);
        self.team()?.map_or(Ok(()), |team| team.take_charge(&self.id))?;
        let ((), job) = self.update(None, |engine| {
            let names = self.settings.env.keys().map(|name| name.to_string_lossy().into_owned());
            engine
                .runner_started(self.settings.variable("PATH").map(str::to_owned), names.collect());
            Ok(())
        })?;
        if job.progress.runs > 1 {
            self.end_commands()?;
        }
        let (sender, receiver) = mpsc::channel::<(Step, Result<Finding>)>();
        thread::scope(|scope| {
            let mut flights = HashMap::<Lane, Flight>::new();
            let mut last: Option<(Vec<u8>, Arc<Job>)> = None;
            loop {
                let guard = self.dir.lock()?;
                let landed: Vec<_> = receiver.try_iter().collect();
                let any_landed = !landed.is_empty();
                // Few of the changes are anyone else's, and a large record is slow to parse.
                let stored = match last.take() {
                    Some((bytes, job)) if bytes == self.dir.bytes()? => job,
                    _ => Arc::new(self.load()?),
                };
                let ((), job) = self.advance(&stored, None, |engine| {
                    for (step, outcome) in landed {
                        let flight = flights.remove(&step.lane());
                        // It may have come to be wanted again since it gave up.
                        if flight.is_some_and(|it| !it.abandoned.load(Ordering::Relaxed)) {
                            engine.conclude(step, outcome);
                        }
                    }
                    self.observe(engine, Look::Cheap)
                })?;
                let now = Utc::now();
                if flights.is_empty() && job.is_at_rest(now) {
                    self.discharge()?;
                    // Whoever changes the job next must find that it has no runner.
                    drop((lock, guard));
                    return self.dir.bells().ring().and_then(|_| show());
                }
                let job = Arc::new(job);
                last = Some((self.dir.bytes()?, Arc::clone(&job)));
                drop(guard);
                if any_landed {
                    crash::point("job-recorded");
                }

                flights.values().filter(|it| !job.wants(it.step, now)).for_each(Flight::abandon);
                for step in job.steps(now) {
                    flights.entry(step.lane()).or_insert_with(|| {
                        let flight = Flight { step, abandoned: Arc::default() };
                        let (job, abandoned) = (Arc::clone(&job), Arc::clone(&flight.abandoned));
                        let sender = sender.clone();
                        scope.spawn(move || {
                            let outcome = Errand { docket: self, job: &job, abandoned: &abandoned }
                                .take(step);
                            crash::point("job-acted");
                            // If either fails, the next tick finds the outcome or the same fault.
                            sender.send((step, outcome)).ok();
                            self.dir.bells().ring().ok();
                        });
                        flight
                    });
                }
                show()?;
                bell.wait(TICK)?;
            }
        })
    }

    /// Waits until the runner has left, or has done `enough`.
    pub(super) fn await_runner(&self, enough: impl Fn(&Job) -> bool) -> Result<Job> {
        const PATIENCE: Duration = Duration::from_secs(50);
        let (bell, deadline) = (self.dir.bells().listen()?, Instant::now() + PATIENCE);
        loop {
            let (has_runner, job) = (self.dir.has_runner()?, self.load()?);
            if !has_runner || enough(&job) {
                return Ok(job);
            } else if Instant::now() > deadline {
                return Err(Error::unknown(format!(
                    "the runner of job {} is still at work",
                    self.id
                ))
                .hint("try again"));
            }
            bell.wait(TICK)?;
        }
    }
}
