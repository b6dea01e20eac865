//! The process table, from `/proc`. A process that cannot be read there is not visible.

use std::fs;

use super::Entry;
use crate::model::agent::{Process, Realm};
use crate::os::Environment;

pub fn lookup(pid: i32) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in parentheses, and may itself hold them.
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = fields.split(' ');
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    let parent = fields.next()?.parse().ok()?;
    let started = fields.nth(17)?.parse().ok()?;
    Some(Entry { process: Process { pid, started }, parent, name: name.to_owned() })
}

pub fn all() -> Vec<Entry> {
    let listing = fs::read_dir("/proc").into_iter().flatten().flatten();
    listing.filter_map(|entry| lookup(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// The environment that the process was started with.
pub fn environment(pid: i32) -> Option<Environment> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).ok()?;
    Some(super::parse_environment(bytes.split(|&byte| byte == 0)))
}

pub fn command_line(pid: i32) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
}

/// The effective user ID.
pub fn owner(pid: i32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
    ids.split_whitespace().nth(1)?.parse().ok()
}

pub fn realm() -> Option<Realm> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(Realm { boot: boot.trim().to_owned(), pid_namespace: namespace.display().to_string() })
}
