//! Following a harness's own record of its conversation, a bounded piece at a time.

mod claude;
mod claude_turns;
mod codex;
mod codex_turns;
pub mod turns;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::Value;

use crate::collar::{Collar, TranscriptFormat};
use crate::model::agent::{Agent, Session};
use crate::model::observation::{Note, Signal};

/// The most that is read at once. It holds a largest message several times over.
const WINDOW: u64 = 8 << 20;
/// How far back the first read goes. A resumed conversation's past is none of this run's business.
const FIRST_WINDOW: u64 = 256 << 10;
/// The most that is read to check one earlier record.
const WITNESS_WINDOW: u64 = 64 << 10;

/// What the transcript has gained since the session's offset, which is moved past it.
pub fn follow(collar: &Collar, agent: &mut Agent) -> Vec<Note> {
    let reader = collar.primitives.transcript.as_ref().filter(|_| agent.is_running());
    let Some((reader, session)) = reader.zip(agent.session.as_mut()) else { return Vec::new() };
    let Some(path) = &session.transcript else { return vec![Note::Gap] };
    let piece = match read(path, session.offset) {
        Ok(piece) => piece,
        // A harness makes the file only once it has something to put there.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && session.offset.is_none() => {
            return Vec::new();
        }
        Err(_) => return vec![Note::Gap],
    };
    let mut notes =
        Vec::from_iter((piece.skipped && session.offset.is_some()).then_some(Note::Gap));
    match reader.name {
        TranscriptFormat::ClaudeTranscript => {
            notes.extend(piece.lines().filter_map(|(_, record)| claude::note(record)));
        }
        TranscriptFormat::CodexRollout => {
            let since = session.offset.is_none().then_some(agent.created_at);
            let log = codex::Log { collar, session: &session.id, since };
            notes.extend(agent.gauges.context.iter().filter_map(|saved| log.check(saved, path)));
            notes.extend(log.notes(&piece));
        }
    }
    session.offset = Some(piece.end);
    notes
}

/// Whether the transcripts record that the conversation went on from `from` to the signal's session.
pub fn moved(collar: &Collar, from: &Session, signal: &Signal) -> bool {
    const MOST_MOVES: usize = 16;
    let format = collar.primitives.boundary().and_then(|boundary| boundary.session_moves);
    let (Some(TranscriptFormat::ClaudeTranscript), Some(old), Some(new)) =
        (format, &from.transcript, &signal.transcript)
    else {
        return false;
    };
    let next = |path: &Path| {
        let id = claude::continued_in(&read(path, None).ok()?.records)?;
        Some((old.with_file_name(format!("{id}.jsonl")), id))
    };
    let moves = std::iter::successors(next(old), |(path, _)| next(path));
    old.parent() == new.parent() && moves.take(MOST_MOVES).any(|(_, id)| signal.session == Some(id))
}

struct Piece {
    /// Whole lines only.
    records: Vec<u8>,
    end: u64,
    skipped: bool,
}

impl Piece {
    /// Each line, with the offset at which it ends.
    fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let lines = self.records.split_inclusive(|&byte| byte == b'\n');
        lines.scan(self.end - self.records.len() as u64, |end, line| {
            *end += line.len() as u64;
            Some((*end, line))
        })
    }
}

/// A message's content is text, or a list of blocks.
fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// The whole line that ends at `end`, if there is one and it is short enough.
fn line_ending_at(path: &Path, end: u64) -> Option<Vec<u8>> {
    let start = end.saturating_sub(WITNESS_WINDOW);
    let mut bytes = vec![0; (end - start) as usize];
    File::open(path).ok()?.read_exact_at(&mut bytes, start).ok()?;
    let before = bytes.strip_suffix(b"\n")?.iter().rposition(|&byte| byte == b'\n');
    Some(bytes.split_off(before.map(|newline| newline + 1).or((start == 0).then_some(0))?))
}

fn read(path: &Path, offset: Option<u64>) -> io::Result<Piece> {
    // Opening a pipe that is named as a transcript would wait for ever.
    let length = Some(path.metadata()?).filter(|file| file.is_file()).map(|file| file.len());
    let length = length.ok_or(io::ErrorKind::InvalidInput)?;
    let window = if offset.is_some() { WINDOW } else { FIRST_WINDOW };
    let wanted = offset.unwrap_or_default();
    let start = wanted.clamp(length.saturating_sub(window), length);
    let mut records = Vec::new();
    if start < length {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        file.take(length - start).read_to_end(&mut records)?;
    }
    records.truncate(records.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    Ok(Piece { end: start + records.len() as u64, records, skipped: start != wanted })
}

/// What evidence calls the harness that writes `format`.
pub fn harness_of(format: TranscriptFormat) -> &'static str {
    match format {
        TranscriptFormat::ClaudeTranscript => "claude",
        TranscriptFormat::CodexRollout => "codex",
    }
}

pub fn format_of(harness: &str) -> Option<TranscriptFormat> {
    let formats = [TranscriptFormat::ClaudeTranscript, TranscriptFormat::CodexRollout];
    formats.into_iter().find(|format| harness_of(*format) == harness)
}

pub fn read_turns(
    format: TranscriptFormat,
    source: impl io::BufRead,
    session: &str,
) -> Result<turns::Turns, turns::Flaw> {
    match format {
        TranscriptFormat::ClaudeTranscript => claude_turns::read(source, session),
        TranscriptFormat::CodexRollout => codex_turns::read(source, session),
    }
}
