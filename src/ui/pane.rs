//! Another pane's screen inside this one. Only its characters and colours come through: every other
//! control sequence ends here.

use std::mem;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::style::FAINT;
use crate::model::text::is_unprintable;

/// Reads the output of `capture-pane -e`. A run of blank rows becomes one, since room is short.
pub fn parse(screen: &str) -> Vec<Line<'static>> {
    let mut reader = Reader::default();
    vte::Parser::new().advance(&mut reader, format!("{screen}\n").as_bytes());
    let is_blank = |line: &Line| line.spans.iter().all(|span| span.content.trim().is_empty());
    reader.lines.dedup_by(|a, b| is_blank(a) && is_blank(b));
    reader.lines.pop_if(|line| is_blank(line));
    reader.lines
}

/// Anyone's text as lines, with not even colours of its own.
pub fn plain(text: &str) -> Vec<Line<'static>> {
    text.lines().map(|line| Line::raw(line.replace(is_unprintable, " "))).collect()
}

/// The last `height` rows of the screen at another width. Words that would be lost go on a further
/// row; rules and boxes are just cut.
pub fn fit(screen: &[Line<'static>], width: usize, height: usize) -> Vec<Line<'static>> {
    let upwards = screen.iter().rev().flat_map(|line| wrap(line, width).into_iter().rev());
    let mut rows: Vec<_> = upwards.take(height).collect();
    rows.reverse();
    rows
}

/// No more than `height` rows of a sentence, with a mark if there is more of it.
pub fn beginning(line: &Line<'static>, width: usize, height: usize) -> Vec<Line<'static>> {
    let mut rows = wrap(line, width.saturating_sub(1));
    if rows.len() > height {
        rows.truncate(height);
        rows.last_mut().into_iter().for_each(|row| row.push_span(Span::styled("…", FAINT)));
    }
    rows
}

pub fn wrap(line: &Line<'static>, width: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let cells = line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style)));
    let mut cells: Vec<_> = cells.collect();
    squeeze(&mut cells, line.width() - width);
    let (mut rows, mut rest) = (Vec::new(), &cells[..]);
    let has_words = |cells: &[(char, Style)]| cells.iter().any(|(c, _)| c.is_alphanumeric());
    while rows.is_empty() || has_words(rest) {
        let mut taken = 0;
        let overflows = |(c, _): &(char, Style)| {
            taken += c.width().unwrap_or_default();
            taken > width
        };
        let mut end = rest.iter().position(overflows).unwrap_or(rest.len()).max(1);
        if has_words(&rest[end..]) {
            let space = rest[..=end].iter().rposition(|(c, _)| *c == ' ');
            end = space.filter(|&space| space > end / 2).unwrap_or(end);
        }
        let mut row = Line::default();
        rest[..end].iter().for_each(|&(c, style)| push(&mut row, c, style));
        rows.push(row);
        rest = &rest[end..];
        rest = &rest[rest.iter().take_while(|(c, _)| *c == ' ').count()..];
    }
    rows
}

/// Shortens the longest rule or gap by `excess`, if it can spare that much. So a titled rule, and
/// text at the right margin, keep to one row.
fn squeeze(cells: &mut Vec<(char, Style)>, excess: usize) {
    let (mut start, mut longest) = (0, 0..0);
    for run in cells.chunk_by(|a, b| a.0 == b.0) {
        if matches!(run[0].0, ' ' | '─') && run.len() > longest.len() {
            longest = start..start + run.len();
        }
        start += run.len();
    }
    if longest.len() > excess {
        cells.drain(longest.start..longest.start + excess);
    }
}

fn push(line: &mut Line<'static>, c: char, style: Style) {
    match line.spans.last_mut().filter(|span| span.style == style) {
        Some(span) => span.content.to_mut().push(c),
        None => line.spans.push(Span::styled(c.to_string(), style)),
    }
}

#[derive(Default)]
struct Reader {
    lines: Vec<Line<'static>>,
    line: Line<'static>,
    style: Style,
}

impl vte::Perform for Reader {
    fn print(&mut self, c: char) {
        if !is_unprintable(c) {
            push(&mut self.line, c, self.style);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.lines.push(mem::take(&mut self.line)),
            b'\t' => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, _: &[u8], _: bool, action: char) {
        let mut params = params.iter().filter(|_| action == 'm');
        while let Some(&[code, ref parts @ ..]) = params.next() {
            let mut colour = || match parts {
                [] => extended(params.by_ref().flatten().copied()),
                // With colons, a colour space comes before the red.
                &[2, _, red, green, blue] => extended([2, red, green, blue].into_iter()),
                parts => extended(parts.iter().copied()),
            };
            let (style, basic) =
                (&mut self.style, |from| Some(Color::Indexed((code - from) as u8)));
            match code {
                0 => *style = Style::new(),
                1..=9 => style.add_modifier.insert(attribute(code)),
                22 => style.add_modifier.remove(Modifier::BOLD | Modifier::DIM),
                23..=29 => style.add_modifier.remove(attribute(code - 20)),
                30..=37 => style.fg = basic(30),
                90..=97 => style.fg = basic(82),
                40..=47 => style.bg = basic(40),
                100..=107 => style.bg = basic(92),
                38 => style.fg = colour(),
                48 => style.bg = colour(),
                58 => drop(colour()),
                39 => style.fg = None,
                49 => style.bg = None,
                _ => {}
            }
        }
    }
}

/// Blinking and hiding are left out.
fn attribute(code: u16) -> Modifier {
    match code {
        1 => Modifier::BOLD,
        2 => Modifier::DIM,
        3 => Modifier::ITALIC,
        4 => Modifier::UNDERLINED,
        7 => Modifier::REVERSED,
        9 => Modifier::CROSSED_OUT,
        _ => Modifier::empty(),
    }
}

fn extended(mut numbers: impl Iterator<Item = u16>) -> Option<Color> {
    let mut next = || u8::try_from(numbers.next()?).ok();
    match next()? {
        5 => Some(Color::Indexed(next()?)),
        2 => Some(Color::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &[Line]) -> Vec<String> {
        lines.iter().map(Line::to_string).collect()
    }

    #[test]
    fn only_characters_and_colours_come_through() {
        let screen =
            "\x1b]0;title\x07\x1b[2J\x1b[1;38;2;1;2;7ma\u{202e}\u{9b}\x1b[0m\x1bPq\x1b\\b\x07\r";
        let coloured = Span::styled("a", Style::new().bold().fg(Color::Rgb(1, 2, 7)));
        assert_eq!(parse(screen), [Line::from(vec![coloured, "b".into()])]);
    }

    #[test]
    fn words_are_wrapped_and_rules_are_cut() {
        let screen = parse("gone\n\n\n\none two three 日本語\n────────────────────\n\n\n");
        assert_eq!(text(&fit(&screen, 9, 5)), ["", "one two", "three", "日本語", "─────────"]);
        assert_eq!(text(&fit(&parse("────────── w ─\na          b"), 6, 5)), ["── w ─", "a    b"]);
        assert_eq!(text(&fit(&parse("日本"), 1, 5)), ["日", "本"]);
    }
}
