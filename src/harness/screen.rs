//! Reading a pane: is there a free composer, a draft or a dialog, and is the harness working?

use super::composer;
use super::grid::{self, Row};
use crate::collar::{BusyReader, Collar, DialogReader, Pattern, QueueWitness, StatusFile};
use crate::error::Result;
use crate::model::agent::Agent;
use crate::model::observation::{Composer, View, Work};
use crate::model::text::fingerprint;
use crate::model::time::Time;
use crate::model::witness::ink;
use crate::tmux::Capture;

/// How many of the last rows that are not blank can hold a dialog's choices and key hints.
const FOOTER_ROWS: usize = 6;

pub fn read(collar: &Collar, capture: &Capture, taken: Time) -> Result<View> {
    let primitives = &collar.primitives;
    let BusyReader::Patterns(busy) = &primitives.busy;
    let rows = grid::parse(&capture.screen);
    let title = capture.title.as_deref().unwrap_or_default();

    let frame = composer::find(&primitives.composer, &rows, capture)?;
    let certain = frame.as_ref().is_some_and(|frame| frame.certain);
    let dialog = if certain { None } else { dialog(collar, &rows, title)? };
    let (composer, above, below) = match (frame, dialog) {
        (Some(frame), None) => (frame.content, &rows[..frame.rows.start], &rows[frame.rows.end..]),
        (_, dialog) => (dialog.unwrap_or(Composer::Missing), &rows[..], &[][..]),
    };
    let (above, below) = (grid::join(above), grid::join(below));
    let compacting = collar.actions.compact.as_ref().and_then(|action| action.active.as_ref());
    let working = Pattern::finds(busy.title.as_ref(), title)?
        || Pattern::finds(busy.below.as_ref(), &below)?
        || Pattern::finds(busy.above.as_ref(), &above)?;
    let work = match working {
        true if Pattern::finds(compacting, &above)? => Work::Compacting,
        true => Work::Busy,
        false => Work::Idle,
    };
    let mut queue = String::new();
    if let Some(QueueWitness::ListedAbove { heading }) = &primitives.queue_witness
        && let Some(heading) = heading.regex()?.find(&above)
    {
        queue = ink(&above[heading.start()..]);
    }
    Ok(View {
        taken,
        composer,
        work,
        titled: capture.title.is_some(),
        queue,
        resting: false,
        fingerprint: fingerprint(grid::join(&rows)),
        input: capture.input.clone(),
    })
}

/// Compiles now what [`read`] and typing would compile on the way to every idle composer.
pub fn prepare(collar: &Collar) -> Result<()> {
    let BusyReader::Patterns(busy) = &collar.primitives.busy;
    let heading =
        collar.primitives.queue_witness.iter().map(|QueueWitness::ListedAbove { heading }| heading);
    let rewrites = collar.primitives.input().into_iter().flat_map(|input| &input.rewrite);
    let patterns = [&busy.title, &busy.below, &busy.above].into_iter().flatten().chain(heading);
    patterns.chain(rewrites.map(|rewrite| &rewrite.find)).try_for_each(|p| p.regex().map(drop))
}

fn dialog(collar: &Collar, rows: &[Row], title: &str) -> Result<Option<Composer>> {
    let DialogReader::ReplacesComposer(patterns) = &collar.primitives.blocked;
    let filled: Vec<_> = rows.iter().filter(|row| !row.text.trim().is_empty()).collect();
    let mut footer = grid::join(filled[filled.len().saturating_sub(FOOTER_ROWS)..].iter().copied());
    // A repaint hides the cursor for an instant, and the key that stops a turn is no dialog's hint.
    let BusyReader::Patterns(busy) = &collar.primitives.busy;
    if let Some(working) = &busy.below {
        footer = working.regex()?.replace_all(&footer, "").into_owned();
    }
    let matched = match patterns.footer.regex()?.find_iter(&footer).last() {
        // The whole row tells dialogs apart, and unlike the rest it neither blinks nor counts.
        Some(found) => footer.lines().nth(footer[..found.start()].matches('\n').count()),
        None => Pattern::finds(patterns.title.as_ref(), title)?.then_some(""),
    };
    Ok(matched.map(|text| Composer::Dialog(fingerprint(text)[..8].to_owned())))
}

/// Whether the harness's own status file says that no turn is running. The file is the harness's
/// private affair, so anything unexpected about it simply proves nothing.
pub fn is_resting(collar: &Collar, agent: &Agent) -> bool {
    let says_so = |file: &StatusFile| {
        let path = file.path.fill(&[("pid", &agent.pane.as_ref()?.pid.to_string())]).ok()?;
        let bytes = std::fs::read(agent.profile.native_home.as_ref()?.join(path)).ok()?;
        let status: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
        let status = status.pointer(&file.field)?;
        Some(file.resting.iter().any(|resting| status == resting))
    };
    let file = collar.primitives.boundary().and_then(|boundary| boundary.status_file.as_ref());
    file.and_then(says_so).unwrap_or(false)
}
