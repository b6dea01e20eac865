//! The process table, from the kernel by way of `sysinfo`.

use std::os::unix::ffi::OsStrExt;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Entry;
use crate::model::agent::{Process, Realm};
use crate::os::Environment;

fn inspect<T>(
    pid: i32,
    wanted: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    let pid = Pid::from_u32(pid.try_into().ok().filter(|&pid| pid > 0)?);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    read(system.process(pid)?)
}

fn entry(process: &sysinfo::Process) -> Option<Entry> {
    (process.status() != ProcessStatus::Zombie).then(|| Entry {
        process: Process {
            pid: process.pid().as_u32().cast_signed(),
            started: process.start_time(),
        },
        parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
        name: process.name().to_string_lossy().into_owned(),
    })
}

pub fn lookup(pid: i32) -> Option<Entry> {
    inspect(pid, ProcessRefreshKind::nothing(), entry)
}

pub fn all() -> Vec<Entry> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().values().filter_map(entry).collect()
}

/// The environment that the process was started with.
pub fn environment(pid: i32) -> Option<Environment> {
    inspect(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), |process| {
        Some(super::parse_environment(process.environ().iter().map(|entry| entry.as_bytes())))
    })
}

pub fn command_line(pid: i32) -> Option<Vec<String>> {
    inspect(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always), |process| {
        Some(process.cmd().iter().map(|arg| arg.to_string_lossy().into_owned()).collect())
    })
}

/// The effective user ID.
pub fn owner(pid: i32) -> Option<u32> {
    inspect(pid, ProcessRefreshKind::nothing().with_user(UpdateKind::Always), |process| {
        process.effective_user_id().map(|id| **id)
    })
}

/// Start times here are absolute, so they tell boots apart by themselves; and there is one
/// namespace.
pub fn realm() -> Option<Realm> {
    Some(Realm { boot: String::new(), pid_namespace: String::new() })
}

#[cfg(test)]
mod tests {
    use std::env;
    use std::ffi::OsStr;

    use super::*;

    #[test]
    fn this_process_is_seen_as_it_knows_itself() {
        let (pid, parent) = (nix::unistd::getpid().as_raw(), nix::unistd::getppid().as_raw());
        assert_eq!(lookup(pid).unwrap().parent, parent);
        assert!(all().iter().any(|entry| entry.process.pid == parent));
        assert_eq!(command_line(pid).unwrap(), Vec::from_iter(env::args()));
        assert_eq!(environment(pid).unwrap().get(OsStr::new("PATH")), env::var_os("PATH").as_ref());
        assert_eq!(owner(pid), Some(nix::unistd::geteuid().as_raw()));
        assert_eq!(realm().unwrap().boot, "");
    }
}
