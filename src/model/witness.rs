//! Recognising gang's own text after a harness has handled it.
//!
//! Harnesses trim, wrap, expand tabs, compose accents and drop invisible characters. So text is
//! compared by its *ink*: the visible characters alone, in one normal form.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::text::{fingerprint, is_invisible};

/// More than any harness shows in its composer before it folds a paste away.
const TRACE_BYTES: usize = 4096;
/// Less than any harness folds away when it is a single line.
const SHORTEST_FOLDED_LINE: usize = 150;

pub fn ink(text: &str) -> String {
    let visible: String = text.chars().filter(|&c| !is_invisible(c)).collect();
    if visible.is_ascii() { visible } else { visible.nfc().collect() }
}

/// Stands for one whole envelope, tags and body, without holding its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal(String);

/// The seal of each envelope in `text`. An envelope runs from an opening tag to the closing tag
/// with the same sender and token; a body holds no tags, so the next tag must be that one.
pub fn seals(text: &str) -> Vec<Seal> {
    let ink = ink(text);
    let sealed = |part: &str| {
        let (inside, rest) = part.split_once("[/gang:")?;
        let (label, _) = rest.split_once(']')?;
        inside.starts_with(label).then(|| Seal(fingerprint([inside, label].join("\n"))))
    };
    ink.split("[gang:").skip(1).filter_map(sealed).collect()
}

/// The size of a paste, as far as the placeholder that stands for it tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub newlines: Option<usize>,
    pub chars: Option<usize>,
}

/// Enough of something gang typed to tell it from a person's draft.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    end: String,
    pub newlines: usize,
    chars: usize,
}

impl Trace {
    pub fn of(text: &str) -> Self {
        let (newlines, chars) = (text.matches('\n').count(), text.chars().count());
        Self { end: end_of(text), newlines, chars }
    }

    /// This text, whether or not it comes to stand behind the `earlier` one.
    #[must_use]
    pub fn after(self, earlier: &Self) -> Self {
        Self { end: end_of(&[&*earlier.end, &self.end].concat()), ..self }
    }

    /// A tall draft scrolls, so its visible end is enough if that reaches back over the token.
    pub fn is(&self, draft: &str) -> bool {
        const TOKEN_AND_BRACKET: usize = 17;
        let draft = end_of(draft);
        self.end.ends_with(&draft) && draft.len() >= self.end.len().min(TOKEN_AND_BRACKET)
    }

    /// Whether `draft` could be what is left after some of this text was erased.
    pub fn contains(&self, draft: &str) -> bool {
        self.end.contains(&ink(draft))
    }

    pub fn fits(&self, extent: Extent) -> bool {
        match extent.chars {
            Some(chars) => chars == self.chars,
            None => extent.newlines.unwrap_or_default() == self.newlines && self.could_fold(),
        }
    }

    fn could_fold(&self) -> bool {
        self.newlines > 0 || self.chars > SHORTEST_FOLDED_LINE
    }
}

fn end_of(text: &str) -> String {
    let mut ink = ink(text);
    let earliest = ink.len().saturating_sub(TRACE_BYTES);
    ink.split_off(ink.ceil_char_boundary(earliest))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIL: &str =
        "[gang:a#0123456789abcdef] cafe\u{301}\tau\u{200d}lait [/gang:a#0123456789abcdef]";

    #[test]
    fn a_seal_survives_what_harnesses_do_to_text() {
        let handled = "x\n[gang:a#0123456789abcdef] café    aulait\n[/gang:a#0123456789abcdef]\ny";
        assert_eq!(seals(MAIL).len(), 1);
        assert_eq!(seals(handled), seals(MAIL));
    }

    #[test]
    fn a_changed_or_cut_envelope_has_another_seal_or_none() {
        assert_ne!(seals(&MAIL.replace("lait", "lai")), seals(MAIL));
        assert_ne!(seals(&MAIL.replace("a#", "b#")), seals(MAIL));
        assert_eq!(seals(&MAIL[..MAIL.len() - 1]), []);
        assert_eq!(seals(&format!("{} {MAIL}", &MAIL[..30])), seals(MAIL));
    }

    #[test]
    fn a_draft_is_ours_only_if_nobody_added_to_it() {
        let trace = Trace::of(MAIL);
        assert!(trace.is(MAIL));
        assert!(trace.is("lait [/gang:a#01234\n56789abcdef]"));
        for theirs in [format!("{MAIL} x"), format!("x {MAIL}"), "]".into(), String::new()] {
            assert!(!trace.is(&theirs), "{theirs:?}");
        }
    }
}
