//! Signs, within one page, that a source's counters did not run on unbroken.

use std::collections::HashMap;

use super::event::{BoundaryKind, Counters, Projected};
use super::page::GapKind;
use crate::evidence::id::Id;
use crate::model::id::HitchId;
use crate::model::reading::{Gap, ReadingSource, ReadingStatus, Semantics};

#[derive(Default)]
pub struct Continuity(HashMap<(HitchId, (ReadingSource, Id)), Stream>);

#[derive(Default)]
struct Stream {
    last: Option<Counters>,
    last_offset: Option<u64>,
    by_offset: HashMap<u64, Counters>,
}

impl Continuity {
    pub fn gaps(&mut self, event: &Projected) -> Vec<GapKind> {
        let reported = event.native_boundaries.iter().filter_map(|boundary| match boundary.kind {
            BoundaryKind::Gap(Gap::WindowSkipped) => Some(GapKind::SourceWindowSkipped),
            BoundaryKind::Gap(Gap::ContextMismatch) => Some(GapKind::SourceContextMismatch),
            BoundaryKind::Compaction(_) => None,
        });
        let known = event.usage.iter().filter(|reading| reading.status != ReadingStatus::Unknown);
        let found = known.filter_map(|reading| {
            let stream = self.0.entry(event.hitch_id.clone().zip(reading.origin.stream())?);
            stream.or_default().advance(reading.origin.source_offset, reading.usage?)
        });
        reported.chain(found).collect()
    }
}

impl Stream {
    fn advance(&mut self, offset: Option<u64>, counters: Counters) -> Option<GapKind> {
        let earlier = offset.and_then(|offset| self.by_offset.insert(offset, counters));
        // A crash between logging a reading and saving the cursor logs it again.
        if earlier == Some(counters) {
            return None;
        }
        let last = self.last.replace(counters);
        let last_offset = std::mem::replace(&mut self.last_offset, offset);
        if earlier.is_some() {
            Some(GapKind::SourceOffsetConflict)
        } else if is_lower(offset, last_offset) {
            Some(GapKind::SourceOffsetRewind)
        } else {
            decreased(counters, last?).then_some(GapKind::CumulativeCounterDecreased)
        }
    }
}

fn decreased(now: Counters, before: Counters) -> bool {
    let cumulative = [now.semantics, before.semantics] == [Some(Semantics::SessionCumulative); 2];
    let comparable = cumulative && now.fields.is_some() && now.fields == before.fields;
    comparable
        && (is_lower(now.input_tokens, before.input_tokens)
            || is_lower(now.output_tokens, before.output_tokens)
            || is_lower(now.cached_input_tokens, before.cached_input_tokens))
}

fn is_lower(now: Option<u64>, before: Option<u64>) -> bool {
    now.zip(before).is_some_and(|(now, before)| now < before)
}
