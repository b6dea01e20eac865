//! A child that gang can listen to and feed while it runs, always within a time limit.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use super::child::readable;

/// How long a child that is no longer wanted has to see the end of its input, and go.
const FAREWELL: Duration = Duration::from_secs(1);

pub struct Running {
    child: Child,
    /// Standard output and standard error, each until it closes.
    open: Vec<(usize, File)>,
    said: [Vec<u8>; 2],
}

impl Running {
    /// The most that [`Self::feed`] takes. Any more could arrive in part, if gang is killed.
    pub const MOUTHFUL: usize = nix::libc::PIPE_BUF;

    pub fn start(command: &mut Command, stdin: Stdio) -> io::Result<Self> {
        let mut child =
            command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes =
            [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let open = pipes.into_iter().flatten().map(File::from).enumerate().collect();
        Ok(Self { child, open, said: Default::default() })
    }

    pub fn feed(&mut self, input: &[u8]) {
        // A child that has already ended says why in its output.
        self.child.stdin.as_mut().map(|stdin| stdin.write_all(input));
    }

    /// Its standard output so far, once that is `enough`. `None` if it has closed first.
    pub fn hear(
        &mut self,
        limit: Duration,
        enough: impl Fn(&[u8]) -> bool,
    ) -> io::Result<Option<&mut Vec<u8>>> {
        let (deadline, mut chunk) = (Instant::now() + limit, [0; 1 << 14]);
        while !enough(&self.said[0]) {
            if self.open.is_empty() {
                return Ok(None);
            }
            let Some(ready) = readable(self.open.iter().map(|(_, pipe)| pipe), deadline)? else {
                self.open.clear();
                return self.child.kill().and(Err(io::ErrorKind::TimedOut.into()));
            };
            let (stream, pipe) = &mut self.open[ready];
            match pipe.read(&mut chunk)? {
                0 => drop(self.open.remove(ready)),
                count => self.said[*stream].extend_from_slice(&chunk[..count]),
            }
        }
        Ok(Some(&mut self.said[0]))
    }

    /// Ends its input and waits for it, or kills it and gives [`io::ErrorKind::TimedOut`].
    pub fn finish(&mut self, limit: Duration) -> io::Result<Output> {
        self.child.stdin = None;
        let heard = self.hear(limit, |_| false).map(drop);
        let (status, [stdout, stderr]) = (self.child.wait()?, mem::take(&mut self.said));
        heard.map(|()| Output { status, stdout, stderr })
    }
}

impl Drop for Running {
    /// It is not simply killed: a tmux server never frees what a dead client was waiting to do.
    fn drop(&mut self) {
        self.finish(FAREWELL).ok();
    }
}
