//! The only code that knows about processes and timers.

pub mod child;
pub mod crash;
pub mod handoff;
pub mod process;
pub mod running;
pub mod ssh;
pub mod supervise;
pub mod timer;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

pub type Environment = BTreeMap<OsString, OsString>;

/// An empty variable counts as unset.
pub fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
}
