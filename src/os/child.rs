//! Starting other programs: for an answer within a time limit, or to outlive this process.

use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};

use super::crash;
use super::running::Running;
use crate::error::{Context, Result};
use crate::model::text::excerpt;

/// Marks gang's own background processes, which belong to the team and not to whoever started them.
pub const DETACHED: &str = "GANG_DETACHED";

/// The path of this program, which stays good when an upgrade replaces the file.
pub fn this_program() -> Result<PathBuf> {
    let path = env::current_exe().context("find the gang binary")?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Ok(replaced.map(PathBuf::from).unwrap_or(path))
}

/// Runs `command` to its end, or kills it and gives [`io::ErrorKind::TimedOut`].
///
/// The input is complete before the child starts, so it gets all of it even if gang is killed.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    start(command, input)?.finish(limit)
}

/// The first half of a [`run`].
pub fn start(command: &mut Command, input: &[u8]) -> io::Result<Running> {
    Running::start(command, whole(input)?)
}

/// As [`run`], for a program that must get to its end even if gang is killed. It writes to files,
/// since a pipe that has lost its reader would kill it at its next word.
pub fn run_through(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let (stdout, stderr, start) = (scratch_file()?, scratch_file()?, Instant::now());
    command.stdin(whole(input)?).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        if start.elapsed() > limit {
            return child.kill().and(child.wait()).and(Err(io::ErrorKind::TimedOut.into()));
        }
        let pause = start.elapsed() / 16;
        thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
    let read = |mut file: fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Output { status: child.wait()?, stdout: read(stdout)?, stderr: read(stderr)? })
}

fn whole(input: &[u8]) -> io::Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let mut file = scratch_file()?;
    file.write_all(input)?;
    file.rewind().map(|()| file.into())
}

/// In memory where that can be, so that gang can still see its panes when the disk is full.
fn scratch_file() -> io::Result<fs::File> {
    cfg_select! {
        target_os = "linux" => {
            use nix::sys::memfd::{MFdFlags, memfd_create};
            Ok(memfd_create("input", MFdFlags::MFD_CLOEXEC)?.into())
        }
        _ => tempfile::tempfile(),
    }
}

/// As [`run`], for a server that stops at the end of its input, even with work in hand. The input
/// must be short, and is held open until the output so far is `answered`.
pub fn ask(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
    answered: impl Fn(&[u8]) -> bool,
) -> io::Result<Output> {
    let (mut server, start) = (Running::start(command, Stdio::piped())?, Instant::now());
    server.feed(input);
    server.hear(limit, answered)?;
    server.finish(limit.saturating_sub(start.elapsed()))
}

/// The start of what a program that has failed said on standard error, as one line.
pub fn complaint(output: &Output) -> String {
    excerpt(&String::from_utf8_lossy(&output.stderr), 300)
}

/// The position of the first file that can be read without blocking; `None` at the deadline.
pub fn readable<'a>(
    files: impl Iterator<Item = &'a fs::File>,
    deadline: Instant,
) -> io::Result<Option<usize>> {
    let mut fds: Vec<_> = files.map(|file| PollFd::new(file.as_fd(), PollFlags::POLLIN)).collect();
    loop {
        let left = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        match poll(&mut fds, PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)) {
            Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
            Ok(_) => return Ok(fds.iter().position(|fd| fd.any().unwrap_or(true))),
        }
    }
}

/// Starts `command`, which must be a gang that calls [`finish_detaching`], and does not wait.
pub fn detach(command: &mut Command) -> io::Result<()> {
    detach_holding(command, Stdio::null())
}

/// As [`detach`]. The child keeps `held` open for as long as it lives.
pub fn detach_holding(command: &mut Command, held: impl Into<Stdio>) -> io::Result<()> {
    crash::point("detach");
    command.env(DETACHED, "1").current_dir("/");
    let mut child = command.stdin(held).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A server lives long enough to collect zombies.
    thread::Builder::new().spawn(move || child.wait()).map(drop)
}

/// Lets go of the terminal and of any pipe that the parent's parent is waiting on.
pub fn finish_detaching() {
    if env::var_os(DETACHED).is_none() {
        return;
    }
    // The first fails only for a group leader, and the second only for an invalid mask.
    nix::unistd::setsid().ok();
    SigSet::empty().thread_set_mask().ok();
    let inherited = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let inherited: Vec<i32> =
        inherited.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in inherited.into_iter().filter(|&fd| fd > 2) {
        // One of them was the listing's own, and is closed already.
        nix::unistd::close(fd).ok();
    }
}

/// For a short command that must clean up after itself: Ctrl-C takes effect only once it has ended.
pub fn defer_interrupts() {
    // This fails only for an invalid mask.
    interrupts().thread_block().ok();
}

/// For a long one: Ctrl-C runs `stop` on another thread, and the command is left to wind up.
pub fn on_interrupt(stop: impl Fn() + Send + 'static) {
    defer_interrupts();
    std::thread::spawn(move || {
        while interrupts().wait().is_ok() {
            stop();
        }
    });
}

fn interrupts() -> SigSet {
    SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP])
}

/// Lets this process finish its work even though that ends the harness it was started from, which
/// may pass its own end on to its children.
pub fn outlive_terminal() {
    // This fails for a group leader.
    nix::unistd::setsid().ok();
    defer_interrupts();
}
