//! Finds the outside programs that tests need.

use std::env;
use std::path::{Path, PathBuf};

/// The binary under test.
pub const GANG: &str = env!("CARGO_BIN_EXE_gang");

/// Where `tests/run` keeps the pinned tools.
const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/bin");

/// The pinned copy of a program, or else the one on `PATH`.
#[track_caller]
pub fn find(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = [Path::new(CACHE).to_owned()].into_iter().chain(env::split_paths(&path));
    match directories.map(|directory| directory.join(name)).find(|file| file.is_file()) {
        Some(file) => file,
        None => panic!("this test needs {name}: run tests/run, which installs it"),
    }
}
