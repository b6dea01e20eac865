//! Who is running, who descends from whom, and ending what is proven ours.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod table;
// `sysinfo` runs here too, so the table for macOS is compiled and tested without a Mac.
#[cfg(all(test, not(target_os = "macos")))]
mod macos;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{iter, thread};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid, getppid};

pub use self::table::{command_line, environment, lookup, owner};
use super::child::DETACHED;
use super::{Environment, crash};
use crate::error::{Error, Result};
use crate::model::agent::{Pane, Process, Realm};

/// A live process. One that has exited has no entry, whether or not it has been collected.
#[derive(Clone, Debug)]
pub struct Entry {
    pub process: Process,
    pub parent: i32,
    pub name: String,
}

pub fn is_alive(process: Process) -> bool {
    lookup(process.pid).is_some_and(|entry| entry.process == process)
}

/// The pane's process, if its PID means from here what it meant when it was recorded.
pub fn of_pane(pane: &Pane) -> Option<Process> {
    let (recorded, process) = pane.process.as_ref()?;
    (Some(recorded) == realm()).then_some(*process)
}

/// The pane's process as it is now. From another PID namespace, tmux's numbers name nothing, or
/// strangers.
pub fn find_pane(pane: &Pane) -> Option<Process> {
    lookup(pane.pid).filter(|entry| entry.parent == pane.server_pid).map(|entry| entry.process)
}

/// Whether this process shares the pane's PID namespace, even if whoever made the pane did not.
pub fn can_see(pane: &Pane) -> bool {
    of_pane(pane).or_else(|| find_pane(pane)).is_some()
}

/// The name of the script that `interpreter` runs, as this process or as a child of it.
pub fn script(pid: i32, interpreter: &str) -> Option<String> {
    let mut near = table::all();
    near.retain(|entry| entry.process.pid == pid || entry.parent == pid);
    near.iter().find_map(|entry| {
        let words = command_line(entry.process.pid)?;
        let mut names = words.iter().filter_map(|word| word.rsplit('/').next());
        names.next().filter(|name| *name == interpreter).and(names.next()).map(str::to_owned)
    })
}

pub fn realm() -> Option<&'static Realm> {
    static REALM: LazyLock<Option<Realm>> = LazyLock::new(table::realm);
    REALM.as_ref()
}

/// This process's parent, then its parent, and so on as far as they can be seen.
pub fn ancestors() -> impl Iterator<Item = Entry> {
    iter::successors(lookup(getppid().as_raw()), |entry| lookup(entry.parent))
}

/// The program that asked for this one to be run, looking past any shell it used to do so.
pub fn invoker() -> Option<Process> {
    const SHELLS: [&str; 7] = ["sh", "dash", "bash", "zsh", "fish", "ksh", "env"];
    ancestors().find(|entry| !SHELLS.contains(&entry.name.as_str())).map(|entry| entry.process)
}

/// Harnesses and all that they started.
pub struct Family<F> {
    members: HashSet<Process>,
    /// Recognises a member that has lost its parent by the environment that it inherited.
    inherits: F,
}

impl<F: Fn(&Environment) -> bool> Family<F> {
    /// Must be called while the roots live: afterwards, their children are not known as such.
    pub fn of(roots: impl IntoIterator<Item = Process>, inherits: F) -> Self {
        let mut family = Self { members: roots.into_iter().collect(), inherits };
        family.refresh();
        family
    }

    fn refresh(&mut self) {
        let own = getpid().as_raw();
        let mut others = table::all();
        others.retain(|entry| entry.process.pid != own);
        let known = std::mem::take(&mut self.members);
        let mut found: Vec<_> = others
            .extract_if(.., |entry| {
                known.contains(&entry.process)
                    || environment(entry.process.pid).is_some_and(|env| (self.inherits)(&env))
            })
            .collect();
        while let Some(member) = found.pop() {
            let serves_team = |entry: &Entry| {
                environment(entry.process.pid)
                    .is_some_and(|env| env.contains_key(OsStr::new(DETACHED)))
            };
            let children = others.extract_if(.., |entry| entry.parent == member.process.pid);
            found.extend(children.filter(|child| !serves_team(child)));
            self.members.insert(member.process);
        }
    }

    /// Asks every member to exit, and then makes it.
    pub fn end(mut self) -> Result<()> {
        const GRACE: Duration = Duration::from_secs(2);
        crash::point("signal");
        for signal in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGKILL] {
            for member in self.members.iter().filter(|&&member| is_alive(member)) {
                match kill(Pid::from_raw(member.pid), signal) {
                    Ok(()) | Err(Errno::ESRCH | Errno::EPERM) => {}
                    Err(errno) => return Err(Error::failed(format!("cannot signal: {errno}"))),
                }
            }
            // They are not our children, so there is no exit to wait on.
            let start = Instant::now();
            while self.members.iter().any(|&member| is_alive(member)) && start.elapsed() < GRACE {
                thread::sleep((start.elapsed() / 8).max(Duration::from_micros(500)));
            }
            self.refresh();
            if self.members.is_empty() {
                return Ok(());
            }
        }
        let pids: Vec<_> = self.members.iter().map(|member| member.pid.to_string()).collect();
        Err(Error::failed(format!("these processes would not end: {}", pids.join(", ")))
            .hint("end them yourself; they may belong to another user"))
    }
}

fn parse_environment<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Environment {
    use std::os::unix::ffi::OsStrExt;
    let pair = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    entries.filter_map(pair).collect()
}
