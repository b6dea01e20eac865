//! The rig: a private [`World`] per test, with real tmux, real harnesses and a stand-in model.

pub mod command;
pub mod harness;
mod host;
pub mod model;
mod panes;
pub mod sshd;
mod team;
mod terminal;
pub mod tools;
pub mod world;

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

pub use harness::{Harness, Setup};
pub use host::{Process, is_running, processes};
pub use world::World;

/// How long anything may take before its test fails. A passing test never waits this out.
const DEADLINE: Duration = Duration::from_mins(2);
/// The same for a command's own `--timeout`, which ends first so that gang can say what it saw.
pub const TIMEOUT: &str = "115s";

/// Reads a time as gang writes it in JSON.
#[track_caller]
pub fn timestamp(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

/// Makes a module `name` with one test per harness.
///
/// ```ignore
/// on_each!(mail_arrives, [Sim, Claude, Codex], |harness| { ... });
/// ```
macro_rules! on_each {
    ($name:ident, [$($harness:ident),+], $body:expr) => {
        mod $name {
            use super::*;
            const BODY: fn($crate::support::Harness) = $body;
            $($crate::support::on_each!(@test $harness);)+
        }
    };
    (@test Sim) => { $crate::support::on_each!(@test sim, Sim); };
    (@test Claude) => { $crate::support::on_each!(@test claude, Claude); };
    (@test Codex) => { $crate::support::on_each!(@test codex, Codex); };
    (@test Gemini) => { $crate::support::on_each!(@test gemini, Gemini); };
    (@test Opencode) => { $crate::support::on_each!(@test opencode, Opencode); };
    (@test $test:ident, $harness:ident) => {
        #[test]
        fn $test() {
            BODY($crate::support::Harness::$harness);
        }
    };
}
pub(crate) use on_each;
