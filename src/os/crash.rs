//! Named places at which a test can kill gang, to see what a crash there leaves behind.
//!
//! One stands before each write to the state, each call to tmux, and each process started or
//! ended. A test that tries them in turn therefore covers a new step without being told of it.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, io};

use nix::sys::signal::{Signal, raise};

/// `NAME:N` kills a process the Nth time that it comes to that point, and `NAME` the first time.
///
/// An absolute path names a directory of fuses, one to a subcommand, and reaches hooks and couriers
/// too. Each point that such a process passes takes a byte off the file, and the last byte kills.
pub const CRASH_AT: &str = "GANG_CRASH_AT";

/// In a debug build, dies by SIGKILL if [`CRASH_AT`] says so. In a release build it does nothing.
pub fn point(name: &str) {
    if cfg!(debug_assertions) && env::var(CRASH_AT).is_ok_and(|wanted| is_fatal(name, &wanted)) {
        raise(Signal::SIGKILL).expect("a process can always signal itself");
    }
}

fn is_fatal(name: &str, wanted: &str) -> bool {
    static VISITS: AtomicU64 = AtomicU64::new(0);
    if wanted.starts_with('/') {
        let fuse = Path::new(wanted).join(env::args_os().nth(1).unwrap_or_default());
        return burn(&fuse).is_ok_and(|left| left == 1);
    }
    let (place, visit) = wanted.split_once(':').unwrap_or((wanted, "1"));
    place == name && visit.parse() == Ok(VISITS.fetch_add(1, Ordering::Relaxed) + 1)
}

/// Returns how long the fuse was.
fn burn(fuse: &Path) -> io::Result<u64> {
    let fuse = File::options().write(true).open(fuse)?;
    fuse.lock()?;
    let length = fuse.metadata()?.len();
    fuse.set_len(length.saturating_sub(1)).map(|()| length)
}
