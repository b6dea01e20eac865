//! A captured screen as rows of characters, with the two attributes that tell a hint from a draft.

use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub dim: bool,
    pub reversed: bool,
}

#[derive(Debug, Default)]
pub struct Row {
    pub text: String,
    /// One for each character of `text`.
    pub styles: Vec<Style>,
}

impl Row {
    pub fn width(&self) -> usize {
        self.text.width()
    }

    /// The text that begins in these columns, less trailing space.
    pub fn columns(&self, range: Range<usize>) -> String {
        let inside = self.cells().filter(|(column, _)| range.contains(column));
        inside.map(|(_, c)| c).collect::<String>().trim_end().to_owned()
    }

    pub fn without_dim(&self) -> Self {
        let blanked = |(c, style): (char, &Style)| if style.dim { ' ' } else { c };
        let text = self.text.chars().zip(&self.styles).map(blanked).collect();
        Self { text, styles: self.styles.clone() }
    }

    pub fn column_of(&self, wanted: char) -> Option<usize> {
        self.cells().find(|&(_, c)| c == wanted).map(|(column, _)| column)
    }

    fn cells(&self) -> impl Iterator<Item = (usize, char)> {
        self.text.chars().scan(0, |next, c| {
            let column = *next;
            *next += c.width().unwrap_or_default();
            Some((column, c))
        })
    }
}

/// Reads the output of `capture-pane -e`, in which a style carries over from row to row.
pub fn parse(screen: &str) -> Vec<Row> {
    let mut grid = Grid::default();
    vte::Parser::new().advance(&mut grid, screen.as_bytes());
    grid.rows.extend(Some(grid.row).filter(|row| !row.text.is_empty()));
    grid.rows
}

pub fn join<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    rows.into_iter().flat_map(|row| [row.text.trim_end_matches(' '), "\n"]).collect()
}

#[derive(Default)]
struct Grid {
    rows: Vec<Row>,
    row: Row,
    style: Style,
}

impl vte::Perform for Grid {
    fn print(&mut self, c: char) {
        self.row.text.push(c);
        self.row.styles.push(self.style);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.rows.push(std::mem::take(&mut self.row)),
            b'\t' => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, _: &[u8], _: bool, action: char) {
        let mut params = params.iter().filter(|_| action == 'm');
        while let Some(param) = params.next() {
            match param {
                [0] => self.style = Style::default(),
                [2] => self.style.dim = true,
                [22] => self.style.dim = false,
                [7] => self.style.reversed = true,
                [27] => self.style.reversed = false,
                // A colour's own numbers must not be read as attributes.
                [38 | 48 | 58] => {
                    let numbers = if params.next() == Some(&[2]) { 3 } else { 1 };
                    params.nth(numbers - 1);
                }
                _ => {}
            }
        }
    }
}
