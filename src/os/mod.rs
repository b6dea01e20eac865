//! The only code that knows about processes and timers.

pub mod child;
pub mod crash;
pub mod handoff;
pub mod process;
pub mod ssh;
pub mod supervise;
pub mod timer;

use std::collections::BTreeMap;
use std::ffi::OsString;

pub type Environment = BTreeMap<OsString, OsString>;
