//! A world's processes and stored records, and a terminal to run commands on.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::command::Output;
use super::{Harness, World, tools};

pub struct Process {
    pub pid: u32,
    pub argv: String,
    pub env: Vec<OsString>,
}

impl Process {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find_map(|entry| entry.to_str()?.strip_prefix(name)?.strip_prefix('='))
    }
}

/// The live processes that have this world's `HOME`.
pub fn processes(world: &World) -> Vec<Process> {
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let wanted = wanted.with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let all = system.processes().values().map(|process| Process {
        pid: process.pid().as_u32(),
        argv: process.cmd().join(OsStr::new(" ")).to_string_lossy().into_owned(),
        env: process.environ().to_owned(),
    });
    all.filter(|process| process.variable("HOME") == world.path("home").to_str()).collect()
}

pub fn is_running(pid: u32) -> bool {
    let (mut system, pid) = (System::new().unwrap(), sysinfo::Pid::from_u32(pid));
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    system.process(pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

impl Output {
    /// Insists on this exit status, and on this text in the error.
    #[track_caller]
    pub fn fails(self, code: i32, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} from {self:?}");
        self.exits(code)
    }
}

impl World {
    /// A world with an idle scripted `lead`, where `sim` is the default collar.
    #[track_caller]
    pub fn with_lead() -> Self {
        let mut world = Self::new();
        world.set_env("GANG_COLLAR", Harness::Sim.collar());
        world.gang(["up"]).run().ok();
        world.idle("lead");
        world
    }

    /// The names on the roster, oldest first.
    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        let roster = self.gang(["roster", "--json"]).run().ok().json();
        let rows = roster["agents"].as_array().unwrap();
        rows.iter().map(|row| row["name"].as_str().unwrap().to_owned()).collect()
    }

    /// A tmux format, as it reads for this pane.
    #[track_caller]
    pub fn show(&self, pane: &str, format: &str) -> String {
        self.tmux(["display-message", "-p", "-t", pane, format])
    }

    /// The process that an agent's pane was started with.
    #[track_caller]
    pub fn harness_process(&self, name: &str) -> Process {
        let pid = self.show(&self.pane(name), "#{pane_pid}");
        processes(self).into_iter().find(|process| process.pid.to_string() == pid).unwrap()
    }

    /// Ends the tmux server, and waits until it is gone.
    #[track_caller]
    pub fn stop_tmux(&self) {
        let pid = self.tmux(["display-message", "-p", "#{pid}"]).parse().unwrap();
        self.kill_server();
        self.until("tmux to exit", || (!is_running(pid)).then_some(()));
    }

    /// A file of the default team, such as `watchdog.json`.
    pub fn team_file(&self, relative: &str) -> PathBuf {
        self.path("state/teams/gangline").join(relative)
    }

    #[track_caller]
    pub fn agent_dir(&self, name: &str) -> PathBuf {
        self.team_file("agents").join(fs::read_link(self.team_file("names").join(name)).unwrap())
    }

    /// Rewrites a stored record under its lock, to stand for what a test cannot bring about.
    #[track_caller]
    pub fn edit_record(&self, path: &Path, lock: &Path, edit: impl FnOnce(&mut Value)) {
        let lock = fs::File::open(lock).unwrap();
        lock.lock().unwrap();
        let mut stored: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        edit(&mut stored["record"]);
        fs::rename(self.write("tmp/record", stored.to_string()), path).unwrap();
    }

    /// gang in a PID namespace of its own, as a sandbox runs it.
    #[cfg(target_os = "linux")]
    pub fn hidden_gang(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> super::command::Command {
        self.command("unshare").args(["-Urpf", "--mount-proc", "gang"]).args(args)
    }

    /// Runs a shell command on a terminal of its own, which then shows `exit N`.
    #[track_caller]
    pub fn terminal(&self, command: &str) -> Terminal<'_> {
        let script = format!("unset TMUX TMUX_PANE; {command}; echo exit $?; exec cat");
        let mut terminal = Terminal { world: self, pane: String::new() };
        let new = ["new-session", "-dP", "-F", "#{pane_id}", "-x", "140", "-y", "40"];
        terminal.pane = terminal.tmux(new.into_iter().chain(["sh", "-c", &script]));
        terminal
    }
}

/// A pane of a second tmux server, which gang knows nothing of.
pub struct Terminal<'a> {
    world: &'a World,
    pane: String,
}

impl Terminal<'_> {
    #[track_caller]
    fn tmux<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        let tmux = self.world.command(tools::find("tmux")).args(["-u", "-f", "/dev/null", "-S"]);
        let output = tmux.args([self.world.path("terminal.sock")]).args(args).run().ok();
        output.stdout.trim_end().to_owned()
    }

    /// Waits until the terminal shows the text, and returns all that it shows.
    #[track_caller]
    pub fn see(&self, text: &str) -> String {
        self.world.until(&format!("{text:?} on the terminal"), || {
            Some(self.tmux(["capture-pane", "-p", "-t", &self.pane])).filter(|s| s.contains(text))
        })
    }

    #[track_caller]
    pub fn keys<'a>(&'a self, keys: impl IntoIterator<Item = &'a str>) {
        self.tmux(["send-keys", "-t", &self.pane].into_iter().chain(keys));
    }
}
