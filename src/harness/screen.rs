//! Reading a pane: is there a free composer, a draft or a dialog, and is the harness working?

use std::ops::Range;

use super::grid::{self, Row};
use crate::collar::{
    BetweenRules, BusyReader, Collar, ComposerReader, DialogReader, Pattern, QueueWitness,
    StatusFile,
};
use crate::error::Result;
use crate::model::agent::Agent;
use crate::model::observation::{Composer, Cursor, View, Work};
use crate::model::text::fingerprint;
use crate::model::time::Time;
use crate::model::witness::{Extent, ink};
use crate::tmux::Capture;

const RULE: char = '─';
/// How many of the last rows that are not blank can hold a dialog's choices and key hints.
const FOOTER_ROWS: usize = 6;

pub fn read(collar: &Collar, capture: &Capture, taken: Time) -> Result<View> {
    let primitives = &collar.primitives;
    let ComposerReader::BetweenRules(reader) = &primitives.composer;
    let BusyReader::Patterns(busy) = &primitives.busy;
    let rows = grid::parse(&capture.screen);
    let title = capture.title.as_deref().unwrap_or_default();
    let cursor = capture.input.cursor;

    let mut frame = frame(&rows, cursor, capture.width, reader);
    // Without its prompt, what lies between two rules is a scrolled draft or else a dialog.
    let prompted = frame.as_ref().is_some_and(|at| rows[at.start].text.starts_with(&reader.prompt));
    let dialog = if prompted { None } else { dialog(collar, &rows, title)? };
    frame.take_if(|_| dialog.is_some());
    let composer = match (&frame, dialog) {
        (_, Some(dialog)) => dialog,
        (Some(frame), None) => composer(&rows[frame.clone()], cursor, reader)?,
        (None, None) => Composer::Missing,
    };

    let (above, below) = match frame {
        Some(frame) => (grid::join(&rows[..frame.start - 1]), grid::join(&rows[frame.end + 1..])),
        None => (grid::join(&rows), String::new()),
    };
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

/// The rows between the nearest rules above and below the cursor.
fn frame(
    rows: &[Row],
    cursor: Cursor,
    width: usize,
    reader: &BetweenRules,
) -> Option<Range<usize>> {
    if reader.shows_cursor && !cursor.visible || cursor.y >= rows.len() {
        return None;
    }
    // A title or a count of hidden rows can cover all of the top rule but its end.
    let is_top = |row: &Row| row.text.ends_with(RULE) && row.width() == width;
    let is_bottom = |row: &Row| row.text.starts_with(RULE) && is_top(row);
    let top = rows[..cursor.y].iter().rposition(is_top)?;
    let bottom = cursor.y + rows[cursor.y..].iter().position(is_bottom)?;
    (bottom > cursor.y).then_some(top + 1..bottom)
}

fn composer(rows: &[Row], cursor: Cursor, reader: &BetweenRules) -> Result<Composer> {
    let indent = reader.prompt.chars().count();
    let mut marks = (rows.iter())
        .flat_map(|row| row.text.chars().zip(&row.styles).skip(indent))
        .filter(|(c, _)| !c.is_whitespace())
        .map(|(_, style)| style)
        .peekable();
    // A hint is dim, except for the character under a painted cursor.
    let under_cursor = marks.next_if(|style| style.reversed && !style.dim).is_some();
    let hinted = marks.peek().is_some();
    let blank =
        if hinted { marks.all(|style| style.dim) } else { !under_cursor && rows.len() == 1 };
    // tmux trims a row's trailing space, and with it perhaps the end of the prompt.
    if blank && cursor.x == indent && rows[0].text.starts_with(reader.prompt.trim_end()) {
        return Ok(Composer::Empty);
    }

    // What is dim in a draft is the harness's: a completion on offer, or a mark that it scrolls.
    let line = |row: &Row| {
        let cells = row.text.chars().zip(&row.styles).skip(indent);
        let typed: String = cells.map(|(c, style)| if style.dim { ' ' } else { c }).collect();
        typed.trim_end().to_owned()
    };
    let draft = rows.iter().map(line).collect::<Vec<_>>().join("\n");
    if let Some(folded) = &reader.folded
        && let Some(found) = folded.regex()?.captures(&draft)
        && found.get_match().as_str() == draft.trim()
    {
        let size = |group| found.name(group).and_then(|size| size.as_str().parse().ok());
        let extent = Extent { newlines: size("newlines"), chars: size("chars") };
        return Ok(Composer::Folded(draft.clone(), extent));
    }
    Ok(Composer::Draft(draft))
}

fn dialog(collar: &Collar, rows: &[Row], title: &str) -> Result<Option<Composer>> {
    let DialogReader::ReplacesComposer(patterns) = &collar.primitives.blocked;
    let filled: Vec<_> = rows.iter().filter(|row| !row.text.trim().is_empty()).collect();
    let footer = grid::join(filled[filled.len().saturating_sub(FOOTER_ROWS)..].iter().copied());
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
