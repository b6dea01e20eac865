//! Whatever takes time: hooks, the status line, shell commands and waits. Each gets a thread.

use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;

/// The signals that end a session in good order.
pub const HANGUPS: [Signal; 3] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM];
const GATE_POLL: Duration = Duration::from_millis(10);
/// A command's output is cut off after this many bytes.
const OUTPUT_LIMIT: u64 = 1 << 20;

#[derive(Debug)]
pub enum Job {
    Hook { payload: Value, delay: Duration },
    StatusLine(Value),
    Shell(String),
    Sleep(Duration),
    Gate(PathBuf),
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub code: i32,
    pub output: String,
}

impl Outcome {
    fn new(status: ExitStatus, output: &[u8]) -> Self {
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
        Self { code, output: String::from_utf8_lossy(output).trim_end().to_owned() }
    }
}

/// A job in progress. Dropping it ends a wait.
#[derive(Default)]
pub struct Running {
    group: Option<Pid>,
    _waiter: Option<Sender<()>>,
}

impl Running {
    /// Ends a wait or a shell command. A hook is left to finish.
    pub fn cancel(self) -> nix::Result<()> {
        match self.group.map(|group| killpg(group, Signal::SIGKILL)) {
            // macOS answers EPERM for a group of zombies.
            None | Some(Err(Errno::ESRCH | Errno::EPERM)) => Ok(()),
            Some(result) => result,
        }
    }
}

type Work = Box<dyn FnOnce() -> io::Result<Outcome> + Send>;

pub struct Runner {
    hook: Option<PathBuf>,
    status_line: Option<PathBuf>,
}

impl Runner {
    pub fn new(hook: Option<PathBuf>, status_line: Option<PathBuf>) -> Self {
        Self { hook, status_line }
    }

    /// Starts `job`. One that cannot run ends as it would in a shell, with status 127.
    pub fn start(&self, job: Job, done: impl FnOnce(Outcome) + Send + 'static) -> Running {
        let (waiter, cancelled) = mpsc::channel();
        let pause = move |time| cancelled.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let mut running = Running { group: None, _waiter: Some(waiter) };
        let (hook, status_line) = (self.hook.clone(), self.status_line.clone());
        let work: Work = match job {
            Job::Hook { payload, delay } => Box::new(move || {
                thread::sleep(delay);
                call(hook.as_deref(), "hook", &payload)
            }),
            Job::StatusLine(payload) => {
                Box::new(move || call(status_line.as_deref(), "statusline", &payload))
            }
            Job::Shell(command) => {
                shell(&command, &mut running).unwrap_or_else(|error| Box::new(|| Err(error)))
            }
            Job::Sleep(time) => Box::new(move || {
                pause(time);
                Ok(Outcome::default())
            }),
            Job::Gate(path) => Box::new(move || {
                while !path.exists() && pause(GATE_POLL) {}
                Ok(Outcome::default())
            }),
        };
        thread::spawn(|| {
            done(work().unwrap_or_else(|error| Outcome { code: 127, output: error.to_string() }));
        });
        running
    }
}

/// Runs `program verb` on a payload. The outcome holds its stdout or, if it failed, its stderr.
fn call(program: Option<&Path>, verb: &str, payload: &Value) -> io::Result<Outcome> {
    let Some(program) = program else { return Ok(Outcome::default()) };
    let (stdin, mut feed) = io::pipe()?;
    let (stdout, stderr) = (Stdio::piped(), Stdio::piped());
    let child = spawn(Command::new(program).arg(verb).stdin(stdin).stdout(stdout).stderr(stderr))?;
    let line = format!("{payload}\n");
    // A program is free not to read its payload, so only its own status counts.
    thread::spawn(move || feed.write_all(line.as_bytes()));
    let ended = child.wait_with_output()?;
    let output = if ended.status.success() { ended.stdout } else { ended.stderr };
    Ok(Outcome::new(ended.status, &output))
}

fn shell(command: &str, running: &mut Running) -> io::Result<Work> {
    // With a pipe, a process left in the background would hold the turn open.
    let file = tempfile::tempfile()?;
    let mut sh = Command::new("sh");
    sh.args(["-c", command]).process_group(0);
    let mut child =
        spawn(sh.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?))?;
    running.group = Some(Pid::from_raw(child.id().cast_signed()));
    Ok(Box::new(move || {
        let status = child.wait()?;
        // Such a process shares the file's offset, so a seek here would make it overwrite the start.
        let mut output = vec![0; file.metadata()?.len().min(OUTPUT_LIMIT) as usize];
        let length = file.read_at(&mut output, 0)?;
        output.truncate(length);
        Ok(Outcome::new(status, &output))
    }))
}

/// A child inherits its thread's blocked signals, and must not be deaf to these.
fn spawn(command: &mut Command) -> io::Result<Child> {
    let hangups = SigSet::from_iter(HANGUPS);
    hangups.thread_unblock()?;
    let child = command.spawn();
    hangups.thread_block()?;
    child
}
