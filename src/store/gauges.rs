//! The team's agenda and each agent's last status line. Each has a lock of its own, held briefly.

use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::AgentDir;
use super::file::{self, At, Survive};
use super::lock::Lock;
use super::log::{Log, LogReader};
use super::team::TeamDir;
use crate::error::Result;
use crate::model::agenda::Agenda;
use crate::model::event::Event;
use crate::model::gauge::Sample;
use crate::model::text::sha256;

const PATIENCE: Duration = Duration::from_secs(10);

impl TeamDir {
    pub fn agenda(&self) -> Result<Agenda> {
        let loaded = file::load(&self.path.join("agenda.json"));
        loaded.map(Option::unwrap_or_default).map_err(|error| match error.damaged {
            true => error.hint("remove the file, then set the team's wakes and curfew again"),
            false => error,
        })
    }

    pub fn save_agenda(&self, agenda: &Agenda) -> Result<()> {
        file::save(&self.path.join("agenda.json"), agenda, Survive::PowerLoss)
    }

    /// May be taken under an agent's lock, and so never the other way round.
    pub fn lock_agenda(&self) -> Result<Option<Lock>> {
        Lock::wait(&self.path.join("agenda.lock"), PATIENCE)
    }
}

/// A sample, and the bytes of the log that hold it.
#[derive(Serialize, Deserialize)]
struct Logged {
    sample: Sample,
    bytes: Range<u64>,
    sha256: String,
}

impl AgentDir {
    fn logged_sample(&self) -> Result<Option<Logged>> {
        file::load(&self.path.join("sample.json"))
    }

    /// One that is damaged is reported and replaced by the next status line.
    pub fn sample(&self) -> Result<Option<Sample>> {
        match self.logged_sample() {
            Err(error) if error.damaged => Ok(None),
            logged => Ok(logged?.map(|logged| logged.sample)),
        }
    }

    /// Appends `event` and keeps `sample`, unless the log still holds the same readings from last
    /// time. Returns whether it did.
    pub fn log_sample(&self, sample: Sample, event: Event, log: &Log) -> Result<bool> {
        let Some(_lock) = Lock::wait(&self.path.join("sample.lock"), PATIENCE)? else {
            return Ok(false);
        };
        let path = self.path.join("sample.json");
        let last = match self.logged_sample() {
            Err(error) if error.damaged => return file::remove(&path).and(Err(error)),
            last => last?.filter(|last| last.sample.readings == sample.readings),
        };
        if let Some(last) = last
            && digest(log, &last.bytes).is_ok_and(|digest| digest == last.sha256)
        {
            return Ok(false);
        }
        let length = || log.path.metadata().map(|file| file.len()).found("read", &log.path);
        let start = length()?.unwrap_or_default();
        log.append(&[event])?;
        let bytes = start..length()?.unwrap_or_default();
        let logged = Logged { sample, sha256: digest(log, &bytes)?, bytes };
        file::save(&path, &logged, Survive::Crash).map(|()| true)
    }
}

fn digest(log: &Log, range: &Range<u64>) -> Result<String> {
    let (reader, mut bytes) = (LogReader::open(log.path.clone())?, Vec::new());
    let mut piece = reader.from(range.start)?.take(range.end.saturating_sub(range.start));
    piece.read_to_end(&mut bytes).at("read", &log.path)?;
    Ok(sha256(bytes))
}
