//! String and bytes literals: `"..."`, `'...'`, their tripled multi-line forms, and the raw form
//! of each, in which the quotes and every backslash take the same number of `#`.

use super::node::{Excerpt, Origin};
use crate::error::{Error, Result};

#[derive(PartialEq)]
pub(super) enum Quoted {
    String(String),
    Bytes(Vec<u8>),
}

/// Reads the literal that `source` starts with, and says how many bytes it took up.
pub(super) fn read(source: &str, origin: &Origin) -> Result<(Quoted, usize)> {
    let (hashes, rest) = source.split_at(source.bytes().take_while(|&byte| byte == b'#').count());
    let multiline = rest.starts_with("\"\"\"") || rest.starts_with("'''");
    let (quotes, rest) = rest.split_at(if multiline { 3 } else { 1 });
    let mut literal = Literal { hashes, quotes, origin: origin.clone(), out: Vec::new() };
    let body = literal.body(rest)?;
    literal.out.reserve(body.len());
    if multiline {
        literal.push_lines(body)?;
    } else {
        literal.push_line(body)?;
    }
    let quoted = if literal.is_bytes() {
        Quoted::Bytes(literal.out)
    } else {
        Quoted::String(String::from_utf8(literal.out).map_err(|cause| origin.error(cause))?)
    };
    Ok((quoted, body.len() + 2 * (hashes.len() + quotes.len())))
}

const BLANKS: [char; 2] = [' ', '\t'];

struct Literal<'a> {
    hashes: &'a str,
    quotes: &'a str,
    /// The line being read.
    origin: Origin,
    out: Vec<u8>,
}

impl Literal<'_> {
    fn is_bytes(&self) -> bool {
        self.quotes.starts_with('\'')
    }

    /// The part of `rest` before the closing quotes.
    fn body<'s>(&self, rest: &'s str) -> Result<&'s str> {
        let Self { hashes, quotes, .. } = self;
        let closes = |text: &str| text.strip_prefix(quotes).is_some_and(|s| s.starts_with(hashes));
        let mut escaped = None;
        for (at, byte) in rest.bytes().enumerate() {
            match byte {
                b'\n' | b'\r' if quotes.len() == 1 => break,
                _ if escaped == Some(at) => {}
                b'\\' if rest[at + 1..].starts_with(hashes) => {
                    escaped = Some(at + 1 + hashes.len());
                }
                b'"' | b'\'' if closes(&rest[at..]) => return Ok(&rest[..at]),
                _ => {}
            }
        }
        let error = self.origin.error("this string is not closed");
        Err(error.hint(format_args!("end it with {quotes}{hashes}")))
    }

    /// Appends the lines between the quotes' own lines, less the closing quotes' indentation.
    fn push_lines(&mut self, body: &str) -> Result<()> {
        let quotes = self.quotes;
        let body = body.replace('\r', "");
        let Some(body) = body.trim_start_matches(BLANKS).strip_prefix('\n') else {
            let error = self.origin.error(format_args!("text follows the opening {quotes}"));
            return Err(error.hint("start the text on the next line"));
        };
        let (text, indent) = body.rsplit_once('\n').unwrap_or(("", body));
        if !is_blank(indent) {
            self.origin.line += 1 + body.matches('\n').count();
            let error = self.origin.error(format_args!("text precedes the closing {quotes}"));
            return Err(error.hint("put the quotes on a line of their own"));
        }
        for line in text.split('\n') {
            self.origin.line += 1;
            if let Some(line) = line.strip_prefix(indent) {
                self.push_line(line)?;
            } else if !is_blank(line) {
                return Err(self
                    .origin
                    .error(format_args!("this line is not indented like the closing {quotes}"))
                    .hint("start it with the same tabs and spaces"));
            }
            self.out.push(b'\n');
        }
        self.out.pop();
        Ok(())
    }

    fn push_line(&mut self, mut line: &str) -> Result<()> {
        while let Some((plain, rest)) = line.split_once('\\') {
            self.out.extend(plain.as_bytes());
            line = if let Some(escape) = rest.strip_prefix(self.hashes) {
                self.push_escape(escape)?
            } else {
                self.out.push(b'\\');
                rest
            };
        }
        self.out.extend(line.as_bytes());
        Ok(())
    }

    /// Appends the escape that `text` starts with, after its backslash, and returns what follows.
    fn push_escape<'s>(&mut self, text: &'s str) -> Result<&'s str> {
        let simple = |byte| Some((byte, &text[1..]));
        let byte = |(code, rest)| Some((u8::try_from(code).ok()?, rest));
        let escape = match text.bytes().next() {
            Some(b'(') => return Err(self.origin.unsupported("interpolation")),
            Some(b'u' | b'U') => {
                let (c, rest) = self.character(text).ok_or_else(|| self.bad_escape(text))?;
                self.out.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
                return Ok(rest);
            }
            Some(b'a') => simple(0x07),
            Some(b'b') => simple(0x08),
            Some(b'f') => simple(0x0c),
            Some(b'n') => simple(b'\n'),
            Some(b'r') => simple(b'\r'),
            Some(b't') => simple(b'\t'),
            Some(b'v') => simple(0x0b),
            Some(same @ (b'/' | b'\\')) => simple(same),
            Some(quote) if quote == self.quotes.as_bytes()[0] => simple(quote),
            Some(b'x') if self.is_bytes() => code(&text[1..], 2, 16).and_then(byte),
            Some(b'0'..=b'7') if self.is_bytes() => code(text, 3, 8).and_then(byte),
            _ => None,
        };
        let (byte, rest) = escape.ok_or_else(|| self.bad_escape(text))?;
        self.out.push(byte);
        Ok(rest)
    }

    /// Reads one Unicode escape, or the two that make a surrogate pair.
    fn character<'s>(&self, text: &'s str) -> Option<(char, &'s str)> {
        let (first, rest) = code_point(text)?;
        if let Some(c) = char::from_u32(first) {
            return Some((c, rest));
        }
        let (second, rest) = code_point(rest.strip_prefix('\\')?.strip_prefix(self.hashes)?)?;
        let pair = [u16::try_from(first).ok()?, u16::try_from(second).ok()?];
        Some((char::decode_utf16(pair).next()?.ok()?, rest))
    }

    fn bad_escape(&self, text: &str) -> Error {
        let hashes = self.hashes;
        let letter = Excerpt(&text[..text.chars().next().map_or(0, char::len_utf8)]);
        let error = self.origin.error(format_args!("invalid escape `\\{hashes}{letter}`"));
        error.hint(format_args!(
            "to keep backslashes as they are, use a raw string: #{hashes}\"...\"{hashes}#"
        ))
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BLANKS).is_empty()
}

fn code_point(text: &str) -> Option<(u32, &str)> {
    match text.split_at_checked(1)? {
        ("u", digits) => code(digits, 4, 16),
        ("U", digits) => code(digits, 8, 16),
        _ => None,
    }
}

/// Splits a number of exactly `length` digits off the front of `text`.
fn code(text: &str, length: usize, radix: u32) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(length)?;
    let code = digits.chars().try_fold(0, |code, c| Some(code * radix + c.to_digit(radix)?))?;
    Some((code, rest))
}
