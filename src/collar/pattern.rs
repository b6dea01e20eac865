//! Regular expressions that are compiled only when they are used.
//!
//! Every command reads a collar, and compiling all its patterns would cost more than a send.

use std::cell::{Cell, OnceCell};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::error::{Error, Result};

thread_local! {
    static EAGER: Cell<bool> = const { Cell::new(false) };
}

/// Makes a bad pattern a decoding error within `decode`, which knows its file and line.
pub(super) fn eagerly<T>(decode: impl FnOnce() -> T) -> T {
    EAGER.set(true);
    let decoded = decode();
    EAGER.set(false);
    decoded
}

/// `^` and `$` match at every line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceCell<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub fn regex(&self) -> Result<&Regex> {
        let invalid = |_| Error::failed("a collar's pattern is invalid; `gang collars` says which");
        self.compile().map_err(invalid)
    }

    fn compile(&self) -> Result<&Regex, &regex::Error> {
        let compile = || RegexBuilder::new(&self.source).multi_line(true).build();
        self.compiled.get_or_init(compile).as_ref()
    }

    /// An absent pattern matches nothing.
    pub fn finds(pattern: Option<&Self>, text: &str) -> Result<bool> {
        pattern.map_or(Ok(false), |pattern| Ok(pattern.regex()?.is_match(text)))
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(source: String) -> Result<Self> {
        let pattern = Self { source, compiled: OnceCell::new() };
        if EAGER.get() {
            pattern.compile().map_err(Error::failed)?;
        }
        Ok(pattern)
    }
}
