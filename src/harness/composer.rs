//! Finding the composer on a screen, and telling whether anything has been typed into it.
//!
//! Every reader starts from the cursor, which a conversation that quotes a composer does not have.

use std::ops::Range;

use super::grid::Row;
use crate::collar::{AfterPrompt, BesideBar, BetweenRules, ComposerReader, Pattern};
use crate::error::Result;
use crate::model::observation::{Composer, Cursor};
use crate::model::witness::Extent;
use crate::tmux::Capture;

const RULE: char = '─';

pub struct Frame {
    /// With its borders.
    pub rows: Range<usize>,
    pub content: Composer,
    /// False if a dialog could look the same.
    pub certain: bool,
}

pub fn find(reader: &ComposerReader, rows: &[Row], capture: &Capture) -> Result<Option<Frame>> {
    let cursor = capture.input.cursor;
    match reader {
        _ if cursor.y >= rows.len() => Ok(None),
        ComposerReader::BetweenRules(reader) => between_rules(reader, rows, cursor, capture.width),
        ComposerReader::AfterPrompt(reader) => after_prompt(reader, rows, cursor),
        ComposerReader::BesideBar(reader) => beside_bar(reader, rows, cursor),
    }
}

fn between_rules(
    reader: &BetweenRules,
    rows: &[Row],
    cursor: Cursor,
    width: usize,
) -> Result<Option<Frame>> {
    // A title or a count of hidden rows can cover all of the top rule but its end.
    let is_top = |row: &Row| row.text.ends_with(RULE) && row.width() == width;
    let is_bottom = |row: &Row| row.text.starts_with(RULE) && is_top(row);
    let top = rows[..cursor.y].iter().rposition(is_top);
    let below = rows[cursor.y..].iter().position(is_bottom).filter(|&below| below > 0);
    let focused = cursor.visible || !reader.shows_cursor;
    let Some((top, below)) = top.zip(below).filter(|_| focused) else { return Ok(None) };
    let inside = &rows[top + 1..cursor.y + below];

    let indent = reader.prompt.chars().count();
    let mut marks = (inside.iter())
        .flat_map(|row| row.text.chars().zip(&row.styles).skip(indent))
        .filter(|(c, _)| !c.is_whitespace())
        .map(|(_, style)| style)
        .peekable();
    // A hint is dim, except for the character under a painted cursor.
    let under_cursor = marks.next_if(|style| style.reversed && !style.dim).is_some();
    let hinted = marks.peek().is_some();
    let blank =
        if hinted { marks.all(|style| style.dim) } else { !under_cursor && inside.len() == 1 };
    // tmux trims a row's trailing space, and with it perhaps the end of the prompt.
    let empty = blank && cursor.x == indent && inside[0].text.starts_with(reader.prompt.trim_end());
    // What is dim in a draft is the harness's: a completion on offer, or a mark that it scrolls.
    let mut typed =
        text(&inside.iter().map(Row::without_dim).collect::<Vec<_>>(), indent..usize::MAX);
    if let Some(offer) = reader.offer.as_ref().filter(|_| !empty) {
        typed = offer.regex()?.replace(&typed, "").into_owned();
    }
    let content = match empty {
        true => Composer::Empty,
        false => draft(typed, reader.folded.as_ref())?,
    };
    // Without its prompt, what lies between two rules is a scrolled draft or else a dialog.
    let certain = inside[0].text.starts_with(&reader.prompt);
    Ok(Some(Frame { rows: top..cursor.y + below + 1, content, certain }))
}

fn after_prompt(reader: &AfterPrompt, rows: &[Row], cursor: Cursor) -> Result<Option<Frame>> {
    let (prompt, indent) = (reader.prompt.regex()?, reader.indent);
    let indented = |row: &&Row| row.columns(0..indent).is_empty();
    let first = rows[..=cursor.y].iter().rposition(|row| !indented(&row));
    let Some(first) = first.filter(|&row| cursor.x >= indent && prompt.is_match(&rows[row].text))
    else {
        return Ok(None);
    };
    let mut end = cursor.y + 1 + rows[cursor.y + 1..].iter().take_while(indented).count();
    while end > cursor.y + 1 && rows[end - 1].text.trim().is_empty() {
        end -= 1;
    }
    let text = text(&rows[first..end], indent..usize::MAX);
    let content = hinted(&text, cursor.x == indent, reader.hint.as_ref(), reader.folded.as_ref())?;
    Ok(Some(Frame { rows: first..end, content, certain: true }))
}

fn beside_bar(reader: &BesideBar, rows: &[Row], cursor: Cursor) -> Result<Option<Frame>> {
    let Some(bar) = rows[cursor.y].column_of(reader.bar).filter(|_| cursor.visible) else {
        return Ok(None);
    };
    let left = bar + 1 + reader.gap;
    let barred = |row: &&Row| row.columns(bar..left).chars().eq([reader.bar]);
    let top = cursor.y - rows[..cursor.y].iter().rev().take_while(barred).count();
    let foot = cursor.y + rows[cursor.y..].iter().take_while(barred).count();
    let foot_text = rows.get(foot).map_or_default(|row| row.columns(bar..usize::MAX));
    let Some(found) = reader.foot.regex()?.find(&foot_text) else { return Ok(None) };
    // Another panel may share the rows, so only the foot tells where the composer ends.
    let columns = left..bar + foot_text[..found.end()].chars().count();

    let Some(blank) = rows[top..foot].iter().rposition(|r| r.columns(columns.clone()).is_empty())
    else {
        return Ok(None);
    };
    let caption = text(&rows[top + blank + 1..foot], columns.clone());
    if caption.is_empty() || Pattern::finds(reader.other_mode.as_ref(), &caption)? {
        return Ok(None);
    }
    let padded = text(&rows[top..top + blank], columns);
    let text = padded.trim_matches('\n');
    let content = hinted(text, cursor.x == left, reader.hint.as_ref(), reader.folded.as_ref())?;
    Ok(Some(Frame { rows: top..foot + 1, content, certain: true }))
}

fn text(rows: &[Row], columns: Range<usize>) -> String {
    rows.iter().map(|row| row.columns(columns.clone())).collect::<Vec<_>>().join("\n")
}

/// For a composer whose hint differs from a draft by its words alone.
fn hinted(
    text: &str,
    cursor_at_start: bool,
    hint: Option<&Pattern>,
    folded: Option<&Pattern>,
) -> Result<Composer> {
    match cursor_at_start && (text.trim().is_empty() || Pattern::finds(hint, text)?) {
        true => Ok(Composer::Empty),
        false => draft(text.to_owned(), folded),
    }
}

fn draft(text: String, folded: Option<&Pattern>) -> Result<Composer> {
    if let Some(folded) = folded
        && let Some(found) = folded.regex()?.captures(&text)
        && found.get_match().as_str() == text.trim()
    {
        let size = |group| found.name(group).and_then(|size| size.as_str().parse::<usize>().ok());
        let newlines = size("newlines").or_else(|| size("lines")?.checked_sub(1));
        return Ok(Composer::Folded(text.clone(), Extent { newlines, chars: size("chars") }));
    }
    Ok(Composer::Draft(text))
}
