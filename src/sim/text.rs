//! Makes any text safe to show, and fits it to a width.

use std::mem;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const EXCERPT_BYTES: usize = 2000;

pub fn paint(style: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\x1b[{style}m{text}\x1b[0m") }
}

/// As much of the first line of `text` as fits.
pub fn line(style: &str, text: &str, width: usize) -> String {
    paint(style, &wrap(&excerpt(text), width)[0])
}

/// Wraps `text` under a two-column mark, and leaves the last column free for the caret.
pub fn hang(mark: &str, text: &str, width: usize) -> Vec<String> {
    let rows = wrap(text, width.saturating_sub(3)).into_iter().enumerate();
    rows.map(|(index, row)| format!("{}{row}", if index == 0 { mark } else { "  " })).collect()
}

/// Breaks `text` into one row or more, after a space where there is one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for character in line.chars() {
            let columns = character.width().unwrap_or(0);
            while used + columns > width && !row.is_empty() {
                let word = row.split_off(row.rfind(' ').map_or(row.len(), |space| space + 1));
                used = word.width();
                rows.push(mem::replace(&mut row, word));
            }
            row.push(character);
            used += columns;
        }
        rows.push(row);
    }
    rows
}

pub fn excerpt(text: &str) -> String {
    match text.split_at(text.ceil_char_boundary(EXCERPT_BYTES)) {
        (all, "") => clean(all),
        (start, rest) => format!("{}… ({} more bytes)", clean(start), rest.len()),
    }
}

/// Drops escape sequences, and control characters other than line breaks.
pub fn clean(text: &str) -> String {
    struct Printed(String);
    impl vte::Perform for Printed {
        fn print(&mut self, character: char) {
            self.0.extend((!character.is_control()).then_some(character));
        }

        fn execute(&mut self, byte: u8) {
            self.0 += match byte {
                b'\n' => "\n",
                b'\t' => "    ",
                _ => "",
            };
        }
    }
    let mut printed = Printed(String::new());
    vte::Parser::new().advance(&mut printed, text.as_bytes());
    printed.0
}
