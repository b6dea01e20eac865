//! Named places at which a test can kill gang, to see what a crash there leaves behind.
//!
//! One stands before each write to the state, each call to tmux, and each process started or
//! ended. A test that tries them in turn therefore covers a new step without being told of it.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, io};

use nix::sys::signal::{Signal, raise};

/// Names a directory of fuses, one to a subcommand, and so reaches hooks and couriers too. Each
/// point that such a process passes takes a byte off the file, and the last byte kills.
pub const FUSES: &str = "GANG_CRASH_FUSES";

/// In a debug build, dies by SIGKILL if a fuse runs out, if `GANG_CRASH_AT` is `name`, or if it is
/// `name:N` and this process has come here for the Nth time. In a release build it does nothing.
pub fn point(name: &str) {
    if cfg!(debug_assertions) && (is_wanted(name) || ends_fuse()) {
        raise(Signal::SIGKILL).expect("a process can always signal itself");
    }
}

fn is_wanted(name: &str) -> bool {
    static VISITS: AtomicU64 = AtomicU64::new(0);
    let Ok(wanted) = env::var("GANG_CRASH_AT") else { return false };
    let (place, visit) = wanted.split_once(':').unwrap_or((&wanted, "1"));
    place == name && visit.parse() == Ok(VISITS.fetch_add(1, Ordering::Relaxed) + 1)
}

fn ends_fuse() -> bool {
    let Some((dir, command)) = env::var_os(FUSES).zip(env::args_os().nth(1)) else { return false };
    burn(&Path::new(&dir).join(command)).is_ok_and(|length| length == 1)
}

/// Returns how long the fuse was.
fn burn(fuse: &Path) -> io::Result<u64> {
    let fuse = File::options().write(true).open(fuse)?;
    fuse.lock()?;
    let length = fuse.metadata()?.len();
    fuse.set_len(length.saturating_sub(1)).map(|()| length)
}
