//! Running the operator's commands: setup, checks and probes.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Docket;
use super::git::LOCATING;
use crate::collar::Arg;
use crate::error::{Error, Result};
use crate::harness::launch;
use crate::model::id::{CollarName, Token};
use crate::model::job::engine::Checked;
use crate::model::job::{CheckRun, Exit, Job, Seat, TaskId};
use crate::os::process::Family;
use crate::os::{Environment, child, supervise};
use crate::team::CHECK;

const TAIL_BYTES: usize = 4 << 10;
/// The outer shell stays, and with it the mark that the command cannot unset.
const SHELL: [&str; 4] = ["/bin/sh", "-c", r#"/bin/sh -c "$1"; exit $?"#, "gang-check"];

/// Where and how commands run.
pub(super) struct Bench<'a> {
    pub docket: &'a Docket,
    pub dir: &'a Path,
    /// The collar whose sandbox confines them.
    pub sandbox: Option<&'a CollarName>,
    pub timeout: Duration,
    /// Set once their outcome is no longer wanted.
    pub abandoned: &'a AtomicBool,
}

impl Docket {
    /// The sandbox of the first of these tasks that has one. Work that was written in a sandbox is
    /// run in it, whoever built on that work.
    pub(super) fn sandbox<'a>(
        &self,
        job: &'a Job,
        authors: impl IntoIterator<Item = TaskId>,
    ) -> Result<Option<&'a CollarName>> {
        let collars = self.settings.collars();
        let authors = authors.into_iter().filter(|_| !job.policy.unconfined);
        for (Seat { collar, .. }, _) in authors.flat_map(|id| job.tasks[id].stints()) {
            if collars.get(collar)?.options.sandbox_args.is_some() {
                return Ok(Some(collar));
            }
        }
        Ok(None)
    }

    /// The paths from which some harness takes commands, if a sandboxed seat has had this task.
    pub(super) fn guarded(&self, job: &Job, task: TaskId) -> Result<Vec<String>> {
        if self.sandbox(job, [task])?.is_none() {
            return Ok(Vec::new());
        }
        let collars = self.settings.collars();
        // A collar that cannot be read starts no agent.
        let readable = collars.names()?.into_iter().filter_map(|name| collars.get(&name).ok());
        Ok(readable.flat_map(|collar| collar.options.project_config.clone()).collect())
    }

    /// Ends the commands that a runner left behind when it died.
    pub(super) fn end_commands(&self) -> Result<()> {
        let marks = [&self.dir.path, &self.dir.worktrees];
        Family::of([], |env| marks.iter().any(|mark| is_marked(env, mark))).end()
    }
}

fn is_marked(env: &Environment, mark: &Path) -> bool {
    env.get(OsStr::new(CHECK)).is_some_and(|own| Path::new(own).starts_with(mark))
}

/// The end of a command's output, from the start of a line.
pub(super) fn tail(output: &[u8]) -> String {
    let start = output.len().saturating_sub(TAIL_BYTES);
    let text = String::from_utf8_lossy(&output[start..]);
    text.split_once('\n').filter(|_| start > 0).map_or(&*text, |(_, rest)| rest).to_owned()
}

impl Bench<'_> {
    pub fn run(&self, script: &str) -> Result<(Exit, Vec<u8>)> {
        let mark: PathBuf = self.docket.dir.path.join(Token::random().as_str());
        let mut argv = self.confinement()?.into_iter().chain(SHELL.map(OsString::from));
        let mut command = Command::new(argv.next().unwrap_or_default());
        command.args(argv).arg(script).current_dir(self.dir).env("PWD", self.dir).env(CHECK, &mark);
        for name in LOCATING.into_iter().chain(["TMUX", "TMUX_PANE"]) {
            command.env_remove(name);
        }
        let start = Instant::now();
        let abandoned = || self.abandoned.load(Ordering::Relaxed);
        let stop = || abandoned() || start.elapsed() > self.timeout;
        let ended = supervise::run(command, stop, |env| is_marked(env, &mark))?;
        if abandoned() {
            return Err(Error::failed(format!("`{script}` was stopped")));
        }
        Ok((ended.status.map_or(Exit::TimedOut, Exit::Status), ended.output))
    }

    /// The words that go before a command to confine it.
    fn confinement(&self) -> Result<Vec<OsString>> {
        let Some(name) = self.sandbox else { return Ok(Vec::new()) };
        let (settings, gang) = (&self.docket.settings, child::this_program()?);
        let (collar, gang) = (settings.collars().get(name)?, gang.to_string_lossy());
        // Not from the worktree, where a relative PATH would find a program that an agent wrote.
        let program = launch::program(&collar, &gang, &settings.env, &settings.root.path)?;
        let args = collar.options.sandbox_args.as_deref().unwrap_or_default();
        let args = Arg::fill_all(args, &[("gang", &gang), ("dir", &self.dir.to_string_lossy())])?;
        Ok([program.into()].into_iter().chain(args.into_iter().map(OsString::from)).collect())
    }

    /// Runs a command, and keeps its output.
    pub fn record(&self, script: &str) -> Result<(CheckRun, String)> {
        let (exit, output) = self.run(script)?;
        let run = CheckRun { command: script.into(), exit, output: self.docket.dir.keep(&output)? };
        Ok((run, tail(&output)))
    }

    pub fn check(&self, scripts: &[impl AsRef<str>]) -> Result<Checked> {
        let mut checked = Checked::default();
        for script in scripts {
            let (run, tail) = self.record(script.as_ref())?;
            checked.runs.push(run);
            checked.tail = tail;
            if checked.failure().is_some() {
                break;
            }
        }
        Ok(checked)
    }

    pub fn set_up(&self, scripts: &[String]) -> Result<()> {
        match self.check(scripts)?.failure() {
            Some(CheckRun { command, exit, output }) => Err(Error::failed(format!(
                "the setup `{command}` {exit}; see {}",
                output.path.display()
            ))),
            None => Ok(()),
        }
    }
}
