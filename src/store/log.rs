//! Appending to a team's log, and reading it from either end.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::bell::Bells;
use super::chain::{Head, Link};
use super::file::{self, At, VERSION, private};
use super::lock::Lock;
use crate::error::{Context, Error, Result};
use crate::model::id::Token;
use crate::model::time::Time;
use crate::os::crash;

const PATIENCE: Duration = Duration::from_secs(5);
/// The head is rewritten in place, within one disk sector, so that a link to it stays current.
const HEAD_BYTES: usize = 256;
const CHUNK: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
struct Mark {
    head: Head,
    /// The log's length when `head` was its last line.
    length: u64,
}

#[derive(Serialize)]
struct Line<'a, E> {
    seq: u64,
    prev: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<&'a Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    at: Time,
    #[serde(flatten)]
    event: &'a E,
}

pub struct Log {
    pub id: Token,
    pub path: PathBuf,
    pub bells: Bells,
}

impl Log {
    pub fn append(&self, events: &[impl Serialize]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let (path, head_path) = (&self.path, head_path(&self.path));
        let lock = Lock::wait(&head_path, PATIENCE)?
            .ok_or_else(|| Error::refused("the team has been taken down"))?;
        let mut log = private().read(true).append(true).create(true).open(path).at("open", path)?;
        let length = log.metadata().at("read", path)?.len();

        // With its mark lost, the log is read once from the start, and the mark is made anew.
        let mark = read_mark(&lock.file, &head_path).ok().flatten();
        let Mark { mut head, length: known } =
            mark.unwrap_or_else(|| Mark { head: Head::origin(&self.id), length: 0 });
        let mut text = Vec::new();
        if length != known && !catch_up(&log, known.min(length), &mut head).at("read", path)? {
            text.push(b'\n');
        }
        for event in events {
            let first = head.seq == 0;
            let (log, version) = (first.then_some(&self.id), first.then_some(VERSION));
            let (seq, prev, at) = (head.seq + 1, &head.sha256, Utc::now());
            let start = text.len();
            serde_json::to_writer(&mut text, &Line { seq, prev, log, version, at, event })
                .context("encode a log entry")?;
            head.advance(&text[start..]);
            text.push(b'\n');
        }
        crash::point("append");
        // The mark may lag behind the log, but one ahead of it would look like a cut.
        log.write_all(&text).and_then(|()| log.sync_data()).at("append to", path)?;
        crash::point("append");
        let mut mark = file::encode(&Mark { head, length: length + text.len() as u64 })?;
        mark.resize(HEAD_BYTES, b' ');
        lock.file.write_all_at(&mark, 0).at("write", &head_path)?;
        drop(lock);
        self.bells.ring().map(drop)
    }
}

pub(super) fn head_path(log: &Path) -> PathBuf {
    log.with_extension("head")
}

fn read_mark(mut file: &File, path: &Path) -> Result<Option<Mark>> {
    let mut bytes = Vec::with_capacity(HEAD_BYTES + 1);
    file.read_to_end(&mut bytes).at("read", path)?;
    (!bytes.is_empty()).then(|| file::decode(&bytes, path)).transpose()
}

/// The head that is recorded beside `log`, if any.
pub(super) fn recorded_head(log: &Path) -> Result<Option<Head>> {
    let path = head_path(log);
    let Some(file) = File::open(&path).found("read", &path)? else { return Ok(None) };
    file.lock_shared().at("lock", &path)?;
    let mark = read_mark(&file, &path).map_err(|error| match error.damaged {
        true => error.hint("`gang tick` makes it anew; beside a saved log, remove it"),
        false => error,
    })?;
    Ok(mark.map(|mark| mark.head))
}

/// Moves `head` over whatever a crashed writer appended, and says whether the log ends a line.
///
/// A log that has been cut is chained on from the recorded head, so the cut stays visible for good.
fn catch_up(mut log: &File, from: u64, head: &mut Head) -> std::io::Result<bool> {
    log.seek(SeekFrom::Start(from))?;
    for line in BufReader::new(log).split(b'\n') {
        let line = line?;
        if serde_json::from_slice::<Link>(&line).is_ok_and(|link| head.leads_to(&link)) {
            head.advance(&line);
        }
    }
    file::ends_a_line(log)
}

/// A run of a log's bytes, which need not start or end with a line.
pub struct Window {
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub starts_line: bool,
    pub file_size: u64,
}

/// A log, live or saved, opened for reading.
pub struct LogReader {
    file: File,
    pub path: PathBuf,
}

impl LogReader {
    pub fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { file: file::open_regular(&path)?, path })
    }

    /// Whether the path still names this log, and not that of a later team of the same name.
    pub fn is_in_place(&self) -> Result<bool> {
        let opened = self.file.metadata().at("read", &self.path)?.ino();
        let named = fs::metadata(&self.path).found("read", &self.path)?;
        Ok(named.is_some_and(|named| named.ino() == opened))
    }

    pub fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().at("read", &self.path)?.len())
    }

    /// The log's ID, from its first whole entry.
    pub fn id(&self) -> Result<Option<Token>> {
        for line in self.from(0)?.split(b'\n') {
            if let Ok(link) = serde_json::from_slice::<Link>(&line.at("read", &self.path)?) {
                return Ok(link.log);
            }
        }
        Ok(None)
    }

    pub fn from(&self, offset: u64) -> Result<impl BufRead + '_> {
        (&self.file).seek(SeekFrom::Start(offset)).at("read", &self.path)?;
        Ok(BufReader::with_capacity(CHUNK as usize, &self.file))
    }

    /// Up to `budget` bytes from `offset` or, with none, from the end. One read gets them and the
    /// byte before.
    pub fn window(&self, offset: Option<u64>, budget: u64) -> Result<Window> {
        let file_size = self.length()?;
        let offset = offset.unwrap_or(file_size.saturating_sub(budget));
        let left = file_size.checked_sub(offset).ok_or_else(|| {
            Error::refused(format!("offset {offset} is past the log's end, at {file_size}"))
                .hint("if the log was replaced, start again from 0")
        })?;
        let before = offset.min(1);
        let mut bytes = vec![0; (before + left.min(budget)) as usize];
        self.file.read_exact_at(&mut bytes, offset - before).at("read", &self.path)?;
        let starts_line = offset == 0 || bytes.remove(0) == b'\n';
        Ok(Window { offset, bytes, starts_line, file_size })
    }

    /// An offset after which `wanted` picks just `count` lines, or 0 if it picks no more in all.
    /// Only that much of the file is read.
    pub fn tail(&self, count: usize, mut wanted: impl FnMut(&[u8]) -> bool) -> Result<u64> {
        let (mut start, mut seen) = (self.length()?, 0);
        let mut is_one_too_many = |line: &[u8]| {
            seen += usize::from(wanted(line));
            seen > count
        };
        let mut pending = Vec::new();
        while start > 0 {
            // Growing with the pending line keeps the cost of a long one linear.
            let size = start.min(CHUNK.max(pending.len() as u64));
            start -= size;
            let mut chunk = vec![0; size as usize];
            self.file.read_exact_at(&mut chunk, start).at("read", &self.path)?;
            chunk.append(&mut pending);
            while let Some(newline) = memchr::memrchr(b'\n', &chunk) {
                if is_one_too_many(&chunk[newline + 1..]) {
                    return Ok(start + chunk.len() as u64 + 1);
                }
                chunk.truncate(newline);
            }
            pending = chunk;
        }
        Ok(if is_one_too_many(&pending) { pending.len() as u64 + 1 } else { 0 })
    }
}
