//! Waking waiting processes at once, with no daemon: each waiter keeps a named pipe in a directory.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;

use super::file::{self, At};
use crate::error::Result;
use crate::model::id::Token;
use crate::os::child::readable;
use crate::os::crash;

pub struct Bells(pub(super) PathBuf);

impl Bells {
    /// Listen first and look afterwards, and no change can be missed.
    pub fn listen(&self) -> Result<Bell> {
        let name = Token::random();
        let (hidden, path) = (self.0.join(format!(".{name}")), self.0.join(name.as_str()));
        // A pipe with no reader is taken for a dead process's, so it gets its name once open.
        let listen = || {
            nix::unistd::mkfifo(&hidden, Mode::S_IRUSR | Mode::S_IWUSR)?;
            let pipe = nonblocking().read(true).open(&hidden)?;
            fs::rename(&hidden, &path).map(|()| pipe)
        };
        Ok(Bell { pipe: listen().at("wait in", &self.0)?, path })
    }

    /// Returns whether anyone was listening.
    pub fn ring(&self) -> Result<bool> {
        let mut heard = false;
        for name in file::list(&self.0)? {
            crash::point("ring");
            let path = self.0.join(name);
            match nonblocking().open(&path).and_then(|mut pipe| pipe.write(&[0])) {
                Ok(_) => heard = true,
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => heard = true,
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::BrokenPipe) => {}
                Err(cause) if cause.raw_os_error() == Some(Errno::ENXIO as i32) => {
                    file::remove(&path)?;
                }
                Err(cause) => return Err(cause).at("write", &path),
            }
        }
        Ok(heard)
    }
}

fn nonblocking() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    options.write(true).custom_flags(OFlag::O_NONBLOCK.bits());
    options
}

pub struct Bell {
    pipe: File,
    path: PathBuf,
}

impl Bell {
    /// Returns whether it rang, now or since the last wait.
    pub fn wait(&self, at_most: Duration) -> Result<bool> {
        let ready = readable([&self.pipe].into_iter(), Instant::now() + at_most);
        let rang = ready.at("wait on", &self.path)?.is_some();
        Ok(rang && (&self.pipe).read(&mut [0; 4096]).at("wait on", &self.path)? > 0)
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        // If this fails, the next ring finds the pipe unread and removes it.
        fs::remove_file(&self.path).ok();
    }
}
