//! Running a command that gang did not write: it may flood, hang, or leave children behind.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::Environment;
use super::child::readable;
use super::process::{self, Family};
use crate::error::{Context, Result};

/// Of a longer output, the end is kept.
const MAX_OUTPUT: usize = 1 << 20;
const POLL: Duration = Duration::from_millis(50);

pub struct Ended {
    /// As a shell reports it. Absent if it had to be stopped.
    pub status: Option<i32>,
    /// Both streams, as they came.
    pub output: Vec<u8>,
}

/// Runs `command` until it exits or `stop` says so, then ends all that it started, which `inherits`
/// recognises by its environment.
pub fn run(
    mut command: Command,
    stop: impl Fn() -> bool,
    inherits: impl Fn(&Environment) -> bool,
) -> Result<Ended> {
    let doing = &format!("run {}", command.get_program().display());
    let (pipe, writer) = io::pipe().context(doing)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone().context(doing)?).stderr(writer);
    // In a group of its own, its `kill 0` cannot reach gang.
    let mut child = command.process_group(0).spawn().context(doing)?;
    drop(command);
    let root = process::lookup(child.id().cast_signed()).map(|entry| entry.process);

    let mut tail = Tail { pipe: OwnedFd::from(pipe).into(), bytes: VecDeque::new() };
    let mut pauses = iter::successors(Some(POLL / 64), |pause| Some(POLL.min(*pause * 2)));
    let mut status = None;
    while status.is_none() && !stop() {
        // The pipe closes a moment before the exit shows, or never if a child holds it.
        if tail.read(POLL).context(doing)? == Some(0) {
            thread::sleep(pauses.next().unwrap_or(POLL));
        }
        status = child.try_wait().context(doing)?;
    }
    Family::of(root, inherits).end()?;
    child.wait().context(doing)?;
    let deadline = Instant::now() + POLL;
    while tail.read(Duration::ZERO).context(doing)? > Some(0) && Instant::now() < deadline {}

    let status = status.and_then(|status| status.code().or(status.signal().map(|n| 128 + n)));
    Ok(Ended { status, output: tail.bytes.into() })
}

struct Tail {
    pipe: File,
    bytes: VecDeque<u8>,
}

impl Tail {
    /// How many bytes came; `None` if the pipe stayed silent.
    fn read(&mut self, patience: Duration) -> io::Result<Option<usize>> {
        if readable(iter::once(&self.pipe), Instant::now() + patience)?.is_none() {
            return Ok(None);
        }
        let mut chunk = [0; 1 << 16];
        let count = self.pipe.read(&mut chunk)?;
        self.bytes.extend(&chunk[..count]);
        self.bytes.drain(..self.bytes.len().saturating_sub(MAX_OUTPUT));
        Ok(Some(count))
    }
}
