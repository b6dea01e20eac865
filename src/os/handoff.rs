//! Passing a harness's command line and environment to its pane through a named pipe.
//!
//! Through tmux they would be limited in size, expanded as formats and visible to `ps`. Through a
//! file, secrets would touch the disk.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, io, thread};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::SigSet;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde::{Deserialize, Serialize};

use super::crash;
use crate::error::{Context, Error, Result};

const PATIENCE: Duration = Duration::from_secs(20);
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
    /// Keeps the pane waiting. If this process dies, the pane finds the pipe at its end.
    _writer: File,
}

impl Handoff {
    pub fn create(path: PathBuf) -> Result<Self> {
        // A gang that was killed leaves its pipe behind; if it cannot go, the next call says why.
        fs::remove_file(&path).ok();
        let open = || {
            mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            let _reader = reader(&path)?;
            File::options().write(true).open(&path)
        };
        let _writer = open().context(format_args!("create {}", path.display()))?;
        Ok(Self { path, _writer })
    }

    pub fn give(self, launch: &Launch) -> Result<()> {
        const DOING: &str = "pass the launch to the new pane";
        let (bytes, path) = (serde_json::to_vec(launch).context(DOING)?, self.path.clone());
        crash::point("launch");
        let (done, outcome) = mpsc::channel();
        // Opening a pipe waits for its reader without any time limit.
        thread::spawn(move || done.send(fs::write(path, bytes)));
        outcome.recv_timeout(PATIENCE).context(DOING)?.context(DOING)
    }
}

impl Drop for Handoff {
    fn drop(&mut self) {
        // An empty pipe holds nothing, and goes with the agent's directory in any case.
        fs::remove_file(&self.path).ok();
    }
}

/// Opens the pipe without waiting for a writer.
fn reader(path: &Path) -> io::Result<File> {
    let pipe = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    Ok(pipe)
}

/// The pane's side: becomes the harness.
pub fn take(path: &Path) -> Result<!> {
    const DOING: &str = "read the launch from the gang that made this pane";
    let mut bytes = Vec::new();
    reader(path).and_then(|mut pipe| pipe.read_to_end(&mut bytes)).context(DOING)?;
    if bytes.is_empty() {
        return Err(Error::failed("the gang that made this pane ended before the launch"));
    }
    let launch: Launch = serde_json::from_slice(&bytes).context(DOING)?;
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
