//! Shaping untrusted text for one line of a terminal, and naming text by digest.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Short enough to log, long enough that two screens or prompts do not collide by chance.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}

/// JSON as an editor may have saved it, less the space around it and any byte-order mark.
pub fn trim_line(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// A path as a shell would have read it, where no shell has.
pub fn expand_home(path: impl AsRef<Path>, home: Option<&Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.as_ref().to_owned(),
    }
}

/// `text` as one word of a shell's command line, or of tmux's.
pub fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Characters that can move a terminal's cursor or reorder what it shows.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Characters that leave no mark of their own, which harnesses keep or drop as they please.
pub fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || !c.is_ascii()
            && (c.general_category() == GeneralCategory::Format
                || matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
                    | '\u{180b}'..='\u{180f}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}'
                    | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}'))
}

/// At most `max` characters of `text` on one line, then `…` if there was more.
pub fn excerpt(text: &str, max: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_unprintable(c));
    let mut chars = words
        .filter(|word| !word.is_empty())
        .flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut line: String = chars.by_ref().skip(1).take(max).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

/// Keeps the head and the end of `text`: a reason starts with the cause and ends with the remedy.
pub fn cut_middle(text: &str, max: usize) -> String {
    let length = text.chars().count();
    if length <= max {
        return text.to_owned();
    }
    let kept = max.saturating_sub(1);
    let (head, tail) = (text.chars().take(kept - kept / 2), text.chars().skip(length - kept / 2));
    head.chain(['…']).chain(tail).collect()
}

/// A value for one of a harness's options, which must not be able to pass for another option.
pub fn option_value(text: &str) -> Result<String, &'static str> {
    let plain = !text.is_empty() && !text.starts_with('-') && !text.contains(is_unprintable);
    plain.then(|| text.to_owned()).ok_or("give one line of text that does not start with `-`")
}

pub fn title(text: &str) -> Result<String, &'static str> {
    let plain = !text.trim().is_empty() && !text.contains(is_unprintable) && text.len() <= 500;
    plain.then(|| text.to_owned()).ok_or("a title is one line of up to 500 bytes, with no tabs")
}

/// The candidate that `wanted` is most likely a misspelling of.
pub fn closest<T: AsRef<str>>(wanted: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let wanted = wanted.to_lowercase();
    candidates
        .into_iter()
        .min_by_key(|name| strsim::damerau_levenshtein(&wanted, &name.as_ref().to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_one_harmless_line() {
        assert_eq!(excerpt("  a\n\tb\x1b[2J\u{202e}c ", 60), "a b [2J c");
        assert_eq!(excerpt("abcd", 4), "abcd");
        assert_eq!(excerpt("abcde", 4), "abcd…");
    }

    #[test]
    fn a_cut_reason_keeps_both_ends() {
        assert_eq!(cut_middle("0123456789", 6), "012…89");
        assert_eq!(cut_middle("012", 6), "012");
    }
}
