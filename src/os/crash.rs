//! Named places at which a test can kill gang, to see what a crash there leaves behind.

use std::sync::atomic::{AtomicU64, Ordering};

use nix::sys::signal::{Signal, raise};

/// In a debug build, dies by SIGKILL if `GANG_CRASH_AT` is `name`, or is `name:N` and this process
/// has come here for the Nth time. In a release build it does nothing.
pub fn point(name: &str) {
    static VISITS: AtomicU64 = AtomicU64::new(0);
    if cfg!(debug_assertions)
        && let Ok(wanted) = std::env::var("GANG_CRASH_AT")
        && let (place, visit) = wanted.split_once(':').unwrap_or((&wanted, "1"))
        && place == name
        && visit.parse() == Ok(VISITS.fetch_add(1, Ordering::Relaxed) + 1)
    {
        raise(Signal::SIGKILL).expect("a process can always signal itself");
    }
}
