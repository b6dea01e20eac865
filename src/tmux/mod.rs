//! The only code that runs tmux.

mod dress;
mod input;
mod panes;
mod ring;
mod seat;
mod survey;
mod syntax;
mod widget;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::Duration;

pub use self::input::Standby;
pub use self::panes::{NewPane, Occupant, Place, Spawned};
pub use self::survey::{Capture, Look, Survey};
use crate::error::{Error, Result};
use crate::os::{child, crash};

const PATIENCE: Duration = Duration::from_secs(5);
/// What `sockaddr_un` holds, less its final NUL.
const MAX_SOCKET_PATH: usize = if cfg!(target_os = "macos") { 103 } else { 107 };

#[derive(Clone, Debug)]
pub struct Tmux {
    pub program: OsString,
    /// tmux's own choice when absent.
    pub socket: Option<PathBuf>,
}

/// What a tmux that could be run said.
struct Reply {
    stdout: String,
    /// Present if any command failed.
    complaint: Option<String>,
}

impl Reply {
    fn no_server(&self) -> bool {
        const SIGNS: [&str; 5] = [
            "no server running",
            "(No such file or directory)",
            "(Connection refused)",
            "server exited",
            "lost server",
        ];
        self.complaint.as_ref().is_some_and(|text| SIGNS.iter().any(|sign| text.contains(sign)))
    }

    fn no_session(&self) -> bool {
        let absent = |text: &String| text.contains("can't find") || text.contains("no current");
        self.no_server() || self.complaint.as_ref().is_some_and(absent)
    }

    fn ok(self) -> Result<String> {
        let Some(complaint) = self.complaint else { return Ok(self.stdout) };
        let denied =
            ["Operation not permitted", "Permission denied"].map(|s| complaint.contains(s));
        let error = Error::failed(format!("tmux: {complaint}"));
        Err(if denied.contains(&true) { error.denied() } else { error })
    }
}

impl Tmux {
    fn command<S: AsRef<str>>(&self, chain: &[Vec<S>]) -> Result<Command> {
        let mut command = Command::new(&self.program);
        // Without -u, a client in the C locale gets `_` for everything but ASCII.
        command.arg("-u");
        if let Some(socket) = &self.socket {
            let length = socket.as_os_str().as_bytes().len();
            if length > MAX_SOCKET_PATH {
                return Err(Error::failed(format!(
                    "the tmux socket path {} is too long: {length} bytes, \
                     where this system's limit is {MAX_SOCKET_PATH}",
                    socket.display()
                ))
                .hint("set GANG_TMUX_SOCKET to a shorter path"));
            }
            command.arg("-S").arg(socket);
        }
        command.args(syntax::argv(chain));
        Ok(command)
    }

    fn ask(&self, command: &mut Command, input: &[u8]) -> Result<Reply> {
        self.reply(|| child::run(command, input, PATIENCE))
    }

    fn reply(&self, run: impl FnOnce() -> io::Result<Output>) -> Result<Reply> {
        crash::point("tmux");
        let (program, output) = (self.program.display(), run().map_err(|it| self.explain(it))?);
        let stderr = match String::from_utf8_lossy(&output.stderr).trim() {
            "" => format!("{program} ended with {}", output.status),
            said => said.to_owned(),
        };
        Ok(Reply {
            stdout: String::from_utf8_lossy_owned(output.stdout),
            // tmux exits 0 when it cannot create its socket.
            complaint: (!output.status.success() || output.stderr.starts_with(b"error"))
                .then_some(stderr),
        })
    }

    fn explain(&self, cause: io::Error) -> Error {
        let program = self.program.display();
        match cause.kind() {
            ErrorKind::TimedOut => Error::failed("tmux did not answer within 5s")
                .hint("check whether its server is stopped or a tmux hook is blocking it"),
            ErrorKind::NotFound if which::which(&self.program).is_err() => {
                Error::failed(format!("cannot find {program}"))
                    .hint("install tmux 3.2 or later, or set GANG_TMUX to its path")
            }
            _ => Error::failed(format!("cannot run {program}: {cause}")),
        }
    }

    /// Such as `3.3a`.
    pub fn version(&self) -> Result<String> {
        let said = self.run(&[vec!["-V"]])?.ok()?;
        Ok(said.trim().trim_start_matches("tmux ").to_owned())
    }

    /// Runs the commands in one client, with nothing in between them.
    fn run<S: AsRef<str>>(&self, chain: &[Vec<S>]) -> Result<Reply> {
        self.ask(&mut self.command(chain)?, &[])
    }
}
