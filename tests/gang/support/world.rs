//! One test's private machine: its files, its environment, its tmux server and its model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::command::Command;
use super::model::Model;
use super::{DEADLINE, tools};

const LOG: &str = "state/teams/gangline/log.jsonl";

/// A scratch directory that holds `home`, `work`, `state`, `config`, `bin` and `tmux.sock`.
/// Dropping it ends everything that was started in it.
pub struct World {
    root: PathBuf,
    env: BTreeMap<String, OsString>,
    model: Model,
    /// How long a command may take.
    pub(super) patience: Duration,
}

impl World {
    pub fn new() -> Self {
        // Short, because it holds sockets; not in /tmp, which Codex's sandbox may write to.
        let scratch = tempfile::Builder::new().prefix("gang-").tempdir_in("/var/tmp").unwrap();
        let root = scratch.keep().canonicalize().unwrap();
        let mut world =
            Self { root, env: BTreeMap::new(), model: Model::start(), patience: DEADLINE };

        for directory in ["bin", "config", "home", "run", "tmp", "work"] {
            fs::create_dir(world.path(directory)).unwrap();
        }
        for (name, path) in [
            ("HOME", "home"),
            ("TMPDIR", "tmp"),
            ("TMUX_TMPDIR", "run"),
            ("XDG_RUNTIME_DIR", "run"),
            ("GANG_CONFIG_DIR", "config"),
            ("GANG_STATE_ROOT", "state"),
            ("GANG_TMUX_SOCKET", "tmux.sock"),
        ] {
            world.set_env(name, world.path(path));
        }
        world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
        world.set_env("SHELL", "/bin/bash");
        world.set_env("TERM", "xterm-256color");
        world.set_env("LANG", "C.UTF-8");
        world.set_env("TZ", "UTC");

        symlink(tools::GANG, world.path("bin/gang")).unwrap();
        world.provide("tmux");
        world.provide("git");
        world
    }

    /// Puts an outside program on this world's `PATH`.
    #[track_caller]
    pub fn provide(&self, tool: &str) {
        let link = self.path("bin").join(tool);
        if !link.exists() {
            symlink(tools::find(tool), link).unwrap();
        }
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file such as `config/CONTRACT.md`, with its directories.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// As [`Self::write`], for a program.
    pub fn script(&self, relative: impl AsRef<Path>, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.write(relative, text);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Any program, to be run in `work` with this world's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut process = process::Command::new(program);
        process.env_clear().envs(&self.env).current_dir(self.path("work"));
        Command::new(process, &self.root, self.patience)
    }

    pub fn gang(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        self.command(self.path("bin/gang")).args(args)
    }

    /// The default team's log.
    pub fn events(&self) -> Vec<Value> {
        // A last line with no newline is still being written.
        let log = self.log();
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    fn log(&self) -> String {
        match fs::read(self.path(LOG)) {
            Ok(bytes) => String::from_utf8_lossy_owned(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => format!("cannot read the log: {error}\n"),
        }
    }

    /// Polls for something that has no event to wait on.
    #[track_caller]
    pub fn until<T>(&self, what: &str, probe: impl FnMut() -> Option<T>) -> T {
        match poll(probe) {
            Some(found) => found,
            None => panic!("timed out waiting for {what}"),
        }
    }

    fn print_evidence(&self) {
        self.print_panes();
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        eprintln!("=== last events\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        eprintln!("=== model requests\n{}", self.model);
    }

    /// Kills the processes that have this world's `HOME`, and says whether there were any.
    fn kill_stragglers(&self) -> bool {
        let mut mark = OsString::from("HOME=");
        mark.push(self.path("home"));
        let mut system = System::new().unwrap();
        let environ = ProcessRefreshKind::nothing().without_tasks();
        let environ = environ.with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, environ);
        let ours = system.processes().values().filter(|process| process.environ().contains(&mark));
        ours.filter(|process| process.kill()).count() > 0
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_evidence();
        }
        self.kill_server();
        // A dying process can still start another, or write a file.
        let removed = poll(|| {
            (!self.kill_stragglers() && fs::remove_dir_all(&self.root).is_ok()).then_some(())
        });
        assert!(removed.is_some() || thread::panicking(), "cannot clean up {:?}", self.root);
    }
}

/// Most probes start a process, so a long wait slows down and leaves the processor to others.
fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || start.elapsed() > DEADLINE {
            return found;
        }
        let pause = start.elapsed() / 16;
        thread::sleep(pause.clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}
