//! Locks that the kernel releases when their holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::file::{At, private};
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Lock {
    pub(super) file: File,
}

impl Lock {
    pub(super) fn open(path: &Path) -> Result<Option<File>> {
        private().read(true).write(true).create(true).truncate(false).open(path).found("lock", path)
    }

    /// `None` if the lock is held, or its directory is gone.
    pub(super) fn attempt(path: &Path) -> Result<Option<Self>> {
        let Some(file) = Self::open(path)? else { return Ok(None) };
        Ok(try_lock(&file, path)?.then_some(Self { file }))
    }

    /// Two processes that ask at once do not take each other for the holder.
    pub(super) fn is_held(path: &Path) -> Result<bool> {
        let Some(file) = File::open(path).found("lock", path)? else { return Ok(false) };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(cause)) => Err(cause).at("lock", path),
        }
    }

    /// `None` if the lock's directory is gone.
    pub(super) fn wait(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let Some(file) = Self::open(path)? else { return Ok(None) };
        let start = Instant::now();
        // The blocking call has no time limit, and a stopped holder must not stop everyone else.
        while !try_lock(&file, path)? {
            let waited = start.elapsed();
            if waited > patience {
                return Err(Error::failed(format!("another gang is holding {}", path.display()))
                    .hint("try again; if this lasts, look for a gang process that is stopped"));
            }
            thread::sleep((waited / 8).clamp(Duration::from_micros(100), Duration::from_millis(5)));
        }
        Ok(Some(Self { file }))
    }
}

pub(super) fn try_lock(file: &File, path: &Path) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause).at("lock", path),
    }
}
