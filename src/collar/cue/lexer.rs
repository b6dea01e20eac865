//! Splits a document into tokens, and drops the spaces and comments between them.

use std::fmt::{self, Display};

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::node::{Excerpt, Origin};
use super::string::{self, Quoted};
use crate::error::Result;

pub(super) struct Token<'a> {
    pub kind: Kind<'a>,
    pub origin: Origin,
    /// Whether a newline separates this token from the one before.
    pub starts_line: bool,
}

#[derive(PartialEq)]
pub(super) enum Kind<'a> {
    /// An identifier or a keyword.
    Word(&'a str),
    /// Anything that starts like a number.
    Number(&'a str),
    Quoted(Quoted),
    /// Punctuation, or a character that has no place in CUE.
    Symbol(&'a str),
    End,
}

/// The symbols of more than one character. None is data, but errors quote them whole.
const LONG_SYMBOLS: [&str; 10] = ["...", "=~", "!~", "==", "!=", "<=", ">=", "&&", "||", "/*"];

pub(super) struct Lexer<'a> {
    rest: &'a str,
    origin: Origin,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &str, source: &'a str) -> Result<Self> {
        let rest = source.strip_prefix('\u{feff}').unwrap_or(source);
        let mut origin = Origin { file: file.into(), line: 1 };
        for (stray, name) in [('\0', "a NUL character"), ('\u{feff}', "a byte order mark")] {
            if let Some((before, _)) = rest.split_once(stray) {
                origin.line += before.matches('\n').count();
                return Err(origin
                    .error(format_args!("there is {name} inside the file"))
                    .hint("remove it, and save the file as UTF-8"));
            }
        }
        Ok(Self { rest, origin })
    }

    pub fn next_token(&mut self) -> Result<Token<'a>> {
        let previous_line = self.origin.line;
        self.skip_blanks();
        let origin = self.origin.clone();
        Ok(Token { starts_line: origin.line > previous_line, origin, kind: self.kind()? })
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\n', ..] => {
                    self.origin.line += 1;
                    1
                }
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                _ => return,
            };
            self.take(length);
        }
    }

    fn kind(&mut self) -> Result<Kind<'a>> {
        let rest = self.rest;
        let Some(first) = rest.chars().next() else { return Ok(Kind::End) };
        Ok(match rest.as_bytes() {
            [b'{' | b'}' | b'[' | b']' | b':' | b',', ..] => Kind::Symbol(self.take(1)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                Kind::Number(self.take(number_length(rest)))
            }
            _ if rest.trim_start_matches('#').starts_with(['"', '\'']) => {
                let (quoted, length) = string::read(rest, &self.origin)?;
                self.origin.line += self.take(length).matches('\n').count();
                Kind::Quoted(quoted)
            }
            _ if is_word_character(first) => {
                let length = rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
                Kind::Word(self.take(length))
            }
            _ => {
                let long = LONG_SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
                Kind::Symbol(self.take(long.map_or(first.len_utf8(), str::len)))
            }
        })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

fn is_word_character(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '#');
    }
    c.general_category_group() == GeneralCategoryGroup::Letter
        || c.general_category() == GeneralCategory::DecimalNumber
}

/// Takes in letters and dots too, so that `30s` and `1.2.3` are each reported as one bad number.
fn number_length(text: &str) -> usize {
    let mut previous = b'0';
    let belongs = |&byte: &u8| {
        let signs_exponent = matches!((previous, byte), (b'e' | b'E', b'+' | b'-'));
        previous = byte;
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.') || signs_exponent
    };
    text.bytes().take_while(belongs).count()
}

impl Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(text) if !text.is_ascii() && Excerpt(text).to_string() == *text => {
                write!(f, "`{}` ({})", Excerpt(text), text.escape_unicode())
            }
            Self::Word(text) | Self::Number(text) | Self::Symbol(text) => {
                write!(f, "`{}`", Excerpt(text))
            }
            Self::Quoted(_) => f.write_str("a string"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}
