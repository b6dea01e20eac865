//! One run of Git, with all that an agent could have written switched off.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use super::{Git, object, text};
use crate::error::{Context, Error, Result};
use crate::model::id::ObjectId;
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::os::child;
use crate::team::CHECK;

/// A clone or a checkout may rightly take long, but not for ever.
const PATIENCE: Duration = Duration::from_hours(1);

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // A repository nested in a worktree has a configuration that an agent wrote.
    "submodule.recurse=false",
    "diff.ignoreSubmodules=dirty",
    "gc.auto=0",
    "maintenance.auto=false",
    "checkout.workers=0",
];

/// These may ask for a password on the terminal, themselves or through a filter.
const MAY_PROMPT: [&str; 4] = ["clone", "fetch", "push", "read-tree"];

/// Stopped halfway, these would leave changes that look like somebody's work.
const CHANGES_FILES: [&str; 3] = ["checkout", "merge", "read-tree"];

/// Git sets these for its hooks and aliases, and they would lead gang to another repository.
pub const LOCATING: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// One call, not yet made.
pub(super) struct Call<'a> {
    command: Command,
    verb: &'a str,
    input: &'a [u8],
}

impl<'a> Call<'a> {
    pub(super) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Has it use another index than the checkout's own.
    pub(super) fn index(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self
    }

    /// Has the next runner end it, should it outlive this one. It would otherwise go on writing in
    /// `worktree` while that is made again and checked.
    pub(super) fn disposable(mut self, worktree: &Path) -> Self {
        self.command.env(CHECK, worktree);
        self
    }

    pub(super) fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub(super) fn output(&mut self) -> Result<Output> {
        let dir = self.command.get_current_dir().unwrap_or(Path::new("")).to_owned();
        let run = if CHANGES_FILES.contains(&self.verb) { child::run_through } else { child::run };
        run(&mut self.command, self.input, PATIENCE)
            .context(format_args!("run git in {}", dir.display()))
    }

    pub(super) fn failure(&self, output: &Output) -> Error {
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        Error::failed(format!(
            "git {}: {}",
            self.verb,
            excerpt(&String::from_utf8_lossy(said), 600)
        ))
    }

    /// Status 1 is an answer, no, and any higher one a failure.
    pub(super) fn answer(mut self) -> Result<(bool, Vec<u8>)> {
        let output = self.output()?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, output.stdout)),
            _ => Err(self.failure(&output)),
        }
    }

    pub(super) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub(super) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub(super) fn text(self) -> Result<String> {
        self.bytes().map(|bytes| text(&bytes))
    }

    pub(super) fn text_if_any(self) -> Result<Option<String>> {
        self.answer().map(|(found, bytes)| found.then(|| text(&bytes)))
    }

    pub(super) fn object(self) -> Result<ObjectId> {
        object(self.text()?)
    }
}

impl Git {
    /// `words` is gang's own text. Anything else is added as an argument.
    pub(super) fn call<'a>(&self, words: &'a str) -> Call<'a> {
        let mut command = Command::new("git");
        command.current_dir(&self.dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        for name in LOCATING {
            command.env_remove(name);
        }
        // Looking at a checkout must not write to its index.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1");
        command.env("GIT_TERMINAL_PROMPT", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(&self.dir);
        }
        command.args(words.split(' '));
        let verb = words.split(' ').next().unwrap_or(words);
        // Out of the terminal's reach, it is not hung up on while it holds a lock.
        if !MAY_PROMPT.contains(&verb) {
            command.process_group(0);
        }
        Call { command, verb, input: &[] }
    }

    /// A call that writes a commit as the user, or as gang where Git does not know who that is.
    pub(super) fn call_signed<'a>(&self, words: &'a str, at: Option<Time>) -> Result<Call<'a>> {
        let mut call = self.call(words);
        let known = self.call("var GIT_COMMITTER_IDENT").output()?.status.success();
        for role in ["AUTHOR", "COMMITTER"] {
            if !known {
                call.command.env(format!("GIT_{role}_NAME"), "gang");
                call.command.env(format!("GIT_{role}_EMAIL"), "gang@localhost");
            }
            if let Some(at) = at {
                call.command.env(format!("GIT_{role}_DATE"), format!("@{} +0000", at.timestamp()));
            }
        }
        Ok(call)
    }
}
