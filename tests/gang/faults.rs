//! Reliability through the binary: gang is killed, starved of disk, and fed damaged files.

mod crashes;
mod damage;
mod findings;
#[cfg(target_os = "linux")]
mod soak;
