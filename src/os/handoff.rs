//! Passing a harness's command line and environment to its pane through a named pipe.
//!
//! Through tmux they would be limited in size, expanded as formats and visible to `ps`. Through a
//! file, secrets would touch the disk.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use nix::sys::signal::SigSet;
use nix::sys::stat::Mode;
use nix::unistd::{alarm, mkfifo};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};

const PATIENCE_SECONDS: u32 = 20;
/// These describe the terminal, so the pane's values are right and the caller's are not.
const FROM_PANE: [&str; 7] =
    ["TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<String>,
    pub dir: OsString,
    pub env: Vec<(OsString, OsString)>,
}

/// The hitching side of the pipe.
pub struct Handoff {
    pub path: PathBuf,
}

impl Handoff {
    pub fn create(path: PathBuf) -> Result<Self> {
        // A gang that was killed leaves its pipe behind; if it cannot go, the next call says why.
        fs::remove_file(&path).ok();
        mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)
            .context(format_args!("create {}", path.display()))?;
        Ok(Self { path })
    }

    pub fn give(self, launch: &Launch) -> Result<()> {
        const DOING: &str = "pass the launch to the new pane";
        let (bytes, path) = (serde_json::to_vec(launch).context(DOING)?, self.path.clone());
        let (done, outcome) = mpsc::channel();
        // Opening a pipe waits for its reader without any time limit.
        thread::spawn(move || done.send(fs::write(path, bytes)));
        let patience = Duration::from_secs(PATIENCE_SECONDS.into());
        outcome.recv_timeout(patience).context(DOING)?.context(DOING)
    }
}

impl Drop for Handoff {
    fn drop(&mut self) {
        // An empty pipe holds nothing, and goes with the agent's directory in any case.
        fs::remove_file(&self.path).ok();
    }
}

/// The pane's side: becomes the harness.
pub fn take(path: &Path) -> Result<Infallible> {
    const DOING: &str = "read the launch from the gang that made this pane";
    alarm::set(PATIENCE_SECONDS);
    let launch: Launch = serde_json::from_slice(&fs::read(path).context(DOING)?).context(DOING)?;
    alarm::cancel();
    SigSet::empty().thread_set_mask().context("reset the signal mask")?;

    let mut command = Command::new(&launch.program);
    command.args(launch.args).env_clear().envs(launch.env).env("PWD", &launch.dir);
    for name in FROM_PANE {
        match env::var_os(name) {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Err(command.current_dir(&launch.dir).exec()).context(format_args!(
        "run {} in {}",
        launch.program.display(),
        launch.dir.display()
    ))
}
