//! Reading a job's log, and following it.

use std::io::BufRead;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::{Docket, JobView};
use crate::error::Result;
use crate::model::job::JobState;
use crate::model::job::entry::Entry;
use crate::model::time::Time;
use crate::store::{At, LogReader};

/// A runner that dies rings no bell.
const POLL: Duration = Duration::from_millis(500);
const REST_PER_LOOK: u32 = 20;

#[derive(Debug, Deserialize)]
pub struct Moment {
    pub at: Time,
    #[serde(flatten)]
    pub entry: Entry,
    /// As it is stored.
    #[serde(skip)]
    pub line: String,
}

pub struct Timeline {
    pub log: LogReader,
    offset: u64,
}

impl Timeline {
    /// Leaves out all that has happened so far.
    pub fn skip(&mut self) -> Result<()> {
        self.log.length().map(|length| self.offset = length)
    }

    /// What has been added since the last call. A line that a crash tore is for `--verify` to name.
    pub fn news(&mut self) -> Result<Vec<Moment>> {
        let (mut reader, mut line, mut news) =
            (self.log.from(self.offset)?, Vec::new(), Vec::new());
        while reader.read_until(b'\n', &mut line).at("read", &self.log.path)? > 0
            && line.ends_with(b"\n")
        {
            self.offset += line.len() as u64;
            let text = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
            let moment = serde_json::from_str(&text).ok();
            news.extend(moment.map(|moment| Moment { line: text, ..moment }));
            line.clear();
        }
        Ok(news)
    }
}

impl Docket {
    pub fn timeline(&self) -> Result<Timeline> {
        Ok(Timeline { log: LogReader::open(self.dir.log_path())?, offset: 0 })
    }

    /// Calls `show` at each change, until the job is no longer running or the time is up.
    pub fn watch(
        &self,
        patience: Option<Duration>,
        mut show: impl FnMut() -> Result<()>,
    ) -> Result<JobView> {
        let (bell, start) = (self.dir.bells().listen()?, Instant::now());
        loop {
            let looked = Instant::now();
            let view = self.view()?;
            let cost = looked.elapsed();
            show()?;
            let left = patience.map_or(POLL, |patience| patience.saturating_sub(start.elapsed()));
            if view.state != JobState::Running || left.is_zero() {
                return Ok(view);
            }
            // A large job changes often and is slow to read, and its checks have need of the machine.
            let rest = (cost * REST_PER_LOOK).min(left).min(POLL);
            thread::sleep(rest);
            bell.wait(left.min(POLL) - rest)?;
        }
    }
}
