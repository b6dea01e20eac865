//! Runs a program under a deadline and presents what it printed.

use std::ffi::OsStr;
use std::fmt;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::Value;

use super::tools;

/// A command that has not started. Its stdin is empty unless given.
#[must_use]
pub struct Command {
    process: process::Command,
    stdin: Vec<u8>,
    root: PathBuf,
    patience: Duration,
}

impl Command {
    pub(super) fn new(process: process::Command, root: &Path, patience: Duration) -> Self {
        Self { process, stdin: Vec::new(), root: root.to_owned(), patience }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.process.args(args);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = bytes.as_ref().to_owned();
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.process.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.process.env_remove(name);
        self
    }

    pub fn cwd(mut self, directory: impl AsRef<Path>) -> Self {
        self.process.current_dir(directory);
        self
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn spawn(self) -> Running {
        let Self { mut process, stdin, root, patience } = self;
        let args: Vec<_> = process.get_args().collect();
        let label = format!("{} {args:?}", process.get_program().display());
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = process.spawn().unwrap_or_else(|error| panic!("{label}: {error}"));

        let mut pipe = child.stdin.take().unwrap();
        thread::spawn(move || {
            // A command may rightly exit without reading its input.
            if let Err(error) = pipe.write_all(&stdin) {
                assert_eq!(error.kind(), ErrorKind::BrokenPipe);
            }
        });
        let stdout = lines(child.stdout.take().unwrap());
        let stderr = lines(child.stderr.take().unwrap());
        Running { child, stdout, stderr, label, root, patience }
    }
}

/// The lines of a pipe as they come, each with its newline.
fn lines(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        let mut line = Vec::new();
        while pipe.read_until(b'\n', &mut line).unwrap() > 0
            && sender.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
        {
            line.clear();
        }
    });
    receiver
}

/// A command that has started. If it is never waited for, it ends with its world.
pub struct Running {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    label: String,
    root: PathBuf,
    patience: Duration,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Takes the next line of stdout, without its newline.
    #[track_caller]
    pub fn line(&self) -> String {
        match self.stdout.recv_timeout(self.patience) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(error) => {
                let stderr: String = self.stderr.try_iter().collect();
                panic!("{} printed no further line ({error})\n{stderr}", self.label)
            }
        }
    }

    /// Ends the command with SIGKILL.
    #[track_caller]
    pub fn kill(mut self) -> Output {
        self.child.kill().unwrap();
        self.wait()
    }

    /// Waits as `$(...)` does: a detached child that keeps the pipes open counts as a hang.
    #[track_caller]
    pub fn wait(self) -> Output {
        let patience = self.patience;
        self.wait_up_to(patience)
    }

    #[track_caller]
    pub fn wait_up_to(mut self, patience: Duration) -> Output {
        let deadline = Instant::now() + patience;
        let (stdout, stdout_closed) = drain(&self.stdout, deadline);
        let (stderr, stderr_closed) = drain(&self.stderr, deadline);
        assert!(stdout_closed && stderr_closed, "{} hangs\n{stdout}{stderr}", self.label);
        let status = self.child.wait().unwrap();
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Output { stdout, stderr, code, label: self.label, root: self.root }
    }
}

/// What is left in a pipe, and whether it closed before the deadline.
fn drain(pipe: &Receiver<String>, deadline: Instant) -> (String, bool) {
    let mut text = String::new();
    loop {
        match pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => text += &line,
            Err(end) => return (text, end == RecvTimeoutError::Disconnected),
        }
    }
}

/// A finished command. `Display` gives a snapshot that is the same on every run.
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    /// As a shell reports it: 128 + N after signal N.
    pub code: i32,
    label: String,
    root: PathBuf,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit {code} from {self:?}");
        self
    }

    /// Insists that standard error holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} from {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}) from {self:?}"),
        }
    }

    fn transcript(&self) -> String {
        let mut text = format!("exit {}\n", self.code);
        for (name, stream) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !stream.is_empty() {
                let end = if stream.ends_with('\n') { "" } else { "[no newline]\n" };
                text += &format!("--- {name}\n{stream}{end}");
            }
        }
        text
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n{}", self.label, self.transcript())
    }
}

/// What differs between runs, and what a snapshot shows in its place.
const VOLATILE: [(&str, &str); 6] = [
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[UUID]"),
    (r"\b[0-9a-f]{64}\b", "[SHA256]"),
    (r"\b[0-9a-f]{32}\b", "[ID]"),
    (r"\b[0-9a-f]{16}\b", "[TOKEN]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?", "[TIME]"),
    (r"\b\d\d:\d\d:\d\d(\.\d+)?\b", "[TIME]"),
];

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let root = self.root.to_str().unwrap();
        let mut text = self.transcript().replace(root, "[ROOT]").replace(tools::GANG, "[GANG]");
        for (pattern, name) in VOLATILE {
            text = Regex::new(pattern).unwrap().replace_all(&text, name).into_owned();
        }
        f.write_str(&text)
    }
}
