//! Codex's rollout, the only place where it gives readings or says that a turn failed. It also
//! vouches for a prompt whose hook was lost.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Piece, line_ending_at, text};
use crate::collar::Collar;
use crate::harness::hook::failure;
use crate::harness::measure;
use crate::model::observation::{Measured, Note};
use crate::model::reading::{Gap, Reading, ReadingKind, ReadingSource, Semantics};
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::model::witness::seals;

const SOURCE: ReadingSource = ReadingSource::SessionLog;

#[derive(Deserialize)]
struct Record {
    timestamp: Option<Time>,
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Payload {
    #[serde(rename = "type")]
    pub kind: String,
    pub turn_id: Option<String>,
    pub error: Option<TurnError>,
    model: Option<String>,
    item: Option<Item>,
    info: Value,
    rate_limits: Value,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
pub(super) struct TurnError {
    message: String,
    /// A word, or an object whose one key is the word.
    #[serde(default)]
    codex_error_info: Value,
}

pub(super) struct Log<'a> {
    pub collar: &'a Collar,
    pub session: &'a str,
    /// On a first read: what a resumed conversation did before this is not the agent's doing.
    pub since: Option<Time>,
}

impl Log<'_> {
    pub fn notes(&self, piece: &Piece) -> impl Iterator<Item = Note> {
        // Reading began inside a line, so the next is the first that can be read.
        let resumed = piece.lines().next().map_or(piece.end, |(end, line)| match parse(line) {
            Some(_) => end - line.len() as u64,
            None => end,
        });
        let gap = piece.skipped.then(|| self.gap(Gap::WindowSkipped, resumed));
        gap.into_iter().chain(piece.lines().filter_map(|(end, line)| self.note(parse(line)?, end)))
    }

    /// A gap if the record behind a saved context reading now says something else. One that cannot
    /// be found or read proves nothing either way.
    pub fn check(&self, saved: &Reading, path: &Path) -> Option<Note> {
        let end =
            saved.source_offset.filter(|_| saved.session_id.as_deref() == Some(self.session))?;
        let record = parse(&line_ending_at(path, end)?)?;
        let found = context(&record.payload.info)?;
        ((record.timestamp, found.used, found.limit) != (saved.at, saved.used, saved.limit))
            .then(|| self.gap(Gap::ContextMismatch, end))
    }

    fn gap(&self, gap: Gap, offset: u64) -> Note {
        let gap = Reading::unknown(ReadingKind::ObservationGap, SOURCE, gap.as_str());
        self.measured([gap], None, offset)
    }

    fn measured(&self, all: impl IntoIterator<Item = Reading>, at: Option<Time>, end: u64) -> Note {
        let place = |reading| Reading {
            at,
            session_id: Some(self.session.to_owned()),
            source_offset: Some(end),
            ..reading
        };
        Note::Measured(Measured::Readings(all.into_iter().map(place).collect()))
    }

    fn note(&self, Record { timestamp: at, kind, payload }: Record, end: u64) -> Option<Note> {
        let boundary = |kind| Some(self.measured([Reading::new(kind, SOURCE)], at, end));
        match (kind.as_str(), payload.kind.as_str()) {
            _ if at.is_some() && at < self.since => None,
            ("turn_context", _) => {
                Some(Note::Measured(Measured::Model(excerpt(&payload.model?, 200))))
            }
            ("compacted", _) => boundary(ReadingKind::CompactionCheckpoint),
            (_, "item_completed") => {
                let Item { kind, content } = payload.item?;
                match kind.as_str() {
                    "ContextCompaction" => boundary(ReadingKind::CompactionFinished),
                    "UserMessage" => {
                        Some(Note::Ran { turn: payload.turn_id, seals: seals(&text(&content)) })
                    }
                    _ => None,
                }
            }
            (_, "token_count") => {
                let Payload { info, rate_limits, .. } = &payload;
                let readings = [context(info), usage(info), limits(rate_limits)];
                Some(self.measured(readings.into_iter().flatten(), at, end))
            }
            (_, "task_complete" | "turn_aborted") => {
                let failure = payload.error.map(|error| {
                    let info = &error.codex_error_info;
                    let key = || Some(info.as_object()?.keys().next()?.as_str());
                    failure(self.collar, info.as_str().or_else(key), &error.message)
                });
                Some(Note::TurnEnded { turn: Some(payload.turn_id?), failure })
            }
            _ => None,
        }
    }
}

fn parse(line: &[u8]) -> Option<Record> {
    serde_json::from_slice(line).ok()
}

fn context(info: &Value) -> Option<Reading> {
    let (used, limit) = (&info["last_token_usage"]["total_tokens"], &info["model_context_window"]);
    info.is_object().then(|| measure::context(SOURCE, used.as_u64(), limit.as_u64(), None))
}

fn usage(info: &Value) -> Option<Reading> {
    let total = &info["total_token_usage"];
    let counters = ["input_tokens", "output_tokens", "cached_input_tokens"].map(|key| &total[key]);
    let fields = "info.total_token_usage".to_owned();
    info.is_object().then(|| measure::usage(SOURCE, Semantics::SessionCumulative, fields, counters))
}

fn limits(bucket: &Value) -> Option<Reading> {
    let id = bucket["limit_id"].as_str().unwrap_or("codex");
    let windows = ["primary", "secondary"].into_iter().filter_map(|rank| {
        let (label, window) = (format!("{id}/{rank}"), &bucket[rank]);
        let minutes = window["window_minutes"].as_u64();
        measure::limit(&label, &window["used_percent"], &window["resets_at"], minutes)
    });
    measure::limits(SOURCE, windows.collect())
}
