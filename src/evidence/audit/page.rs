//! One page of a log: its whole records, projected, and a named gap for all that is not one.

use serde::Serialize;
use serde_json::Value;

use super::continuity::Continuity;
use super::event::{Projected, Stamp, field};
use crate::error::{Error, Result};
use crate::model::text::{sha256, trim_line};
use crate::model::time::Time;
use crate::store::Window;

pub const DEFAULT_BUDGET: u64 = 64 << 10;
pub const MAX_BUDGET: u64 = 1 << 20;

const LIMITATIONS: [&str; 5] = [
    "host_and_team_scope_not_in_file",
    "cross_page_continuity_unverified",
    "activity_is_observation_not_compute_time",
    "counters_are_not_additive",
    "task_attribution_unavailable",
];

/// What both projections say about the read that they came from.
#[derive(Serialize)]
pub(super) struct Page {
    pub schema: &'static str,
    pub read_at: Time,
    file_size_at_open: u64,
    offset: u64,
    read_end: u64,
    next_offset: u64,
    read_bytes_sha256: String,
    more: bool,
    /// In the order of their offsets.
    pub gaps: Vec<PageGap>,
    pub limitations: Vec<&'static str>,
}

#[derive(Serialize)]
pub(super) struct PageGap {
    pub offset: u64,
    kind: GapKind,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GapKind {
    IncompleteTail,
    PageEndsInsideRecord,
    RecordExceedsBudget,
    TailStartsInsideRecord,
    InvalidAuditRecord,
    UnknownEventKind,
    ObservationTimeOutOfOrder,
    SourceWindowSkipped,
    SourceContextMismatch,
    SourceOffsetConflict,
    SourceOffsetRewind,
    CumulativeCounterDecreased,
}

#[derive(Serialize)]
pub struct Metadata {
    #[serde(flatten)]
    pub(super) page: Page,
    pub(super) events: Vec<Projected>,
    unknown_event_count: usize,
}

/// `wanted` picks among the lines that can be projected.
pub fn metadata(window: &Window, now: Time, wanted: impl Fn(&[u8]) -> bool) -> Result<Metadata> {
    if !window.starts_line {
        return Err(Error::refused(format!("no record starts at offset {}", window.offset))
            .hint("give 0, or the next_offset of an earlier page"));
    }
    Ok(project(window, now, wanted))
}

pub(super) fn project(window: &Window, now: Time, wanted: impl Fn(&[u8]) -> bool) -> Metadata {
    let read_end = window.offset + window.bytes.len() as u64;
    let (mut events, mut gaps, mut unknown_event_count) = (Vec::new(), Vec::new(), 0);
    let (mut continuity, mut last_time) = (Continuity::default(), None);
    let mut next_offset = window.offset;
    for line in window.bytes.split_inclusive(|&byte| byte == b'\n') {
        let (offset, is_first) = (next_offset, next_offset == window.offset);
        let mut gap = |kind| gaps.push(PageGap { offset, kind });
        let is_headless = is_first && !window.starts_line;
        if is_headless {
            gap(GapKind::TailStartsInsideRecord);
        }
        if !line.ends_with(b"\n") {
            gap(match (read_end == window.file_size, is_first) {
                (true, _) => GapKind::IncompleteTail,
                (false, true) => GapKind::RecordExceedsBudget,
                (false, false) => GapKind::PageEndsInsideRecord,
            });
            break;
        }
        next_offset += line.len() as u64;
        let line = trim_line(line);
        if is_headless || line.is_empty() {
            continue;
        }
        let Some((record, observed_at)) = decode(line) else {
            gap(GapKind::InvalidAuditRecord);
            continue;
        };
        if observed_at.is_some() && observed_at < last_time {
            gap(GapKind::ObservationTimeOutOfOrder);
        }
        last_time = observed_at.or(last_time);
        let Some(kind) = field(&record, "type") else {
            gap(GapKind::UnknownEventKind);
            unknown_event_count += 1;
            continue;
        };
        let stamp = Stamp { offset, end_offset: next_offset, observed_at };
        if let Some(event) = Projected::new(stamp, kind, &record).filter(|_| wanted(line)) {
            continuity.gaps(&event).into_iter().for_each(gap);
            events.push(event);
        }
    }
    let page = Page {
        schema: "gangline.observability-log.v1",
        read_at: now,
        file_size_at_open: window.file_size,
        offset: window.offset,
        read_end,
        next_offset,
        read_bytes_sha256: sha256(&window.bytes),
        more: next_offset < window.file_size,
        gaps,
        limitations: LIMITATIONS.to_vec(),
    };
    Metadata { page, events, unknown_event_count }
}

/// A record has a type, and its time is a time if it has one.
fn decode(line: &[u8]) -> Option<(Value, Option<Time>)> {
    let record = serde_json::from_slice::<Value>(line).ok().filter(|r| r["type"].is_string())?;
    let at = field(&record, "at")?;
    Some((record, at))
}
