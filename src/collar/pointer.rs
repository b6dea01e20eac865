//! JSON pointers. A malformed one would find nothing, and the harness would seem to say nothing.

use std::ops::Deref;

use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let valid = text.is_empty() || text.starts_with('/');
        valid.then_some(Self(text)).ok_or("a JSON pointer starts with `/`, as in /model/id")
    }
}

impl Deref for Pointer {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
