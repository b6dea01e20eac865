//! Decoding JSON that may hold secrets, with complaints that never quote it.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::manifest::{MAX_BYTES, Record, VERSION};
use crate::error::{Error, Result};
use crate::model::text::trim_line;
use crate::store::{At, open_regular};

#[derive(Debug)]
pub enum Defect {
    /// It does not have the shape of what was asked for.
    Undecodable(String),
    /// It has the shape, and breaks a rule.
    Invalid(String),
}

impl Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Undecodable(reason) | Self::Invalid(reason)) = self;
        f.write_str(reason)
    }
}

impl Defect {
    pub fn in_file(self, path: &Path) -> Error {
        match self {
            Self::Undecodable(_) => {
                Error::failed(format!("cannot decode {}: {self}", path.display()))
            }
            Self::Invalid(_) => Error::refused(format!("{}: {self}", path.display())),
        }
    }
}

/// A manifest, or records to add to one.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes).at("read", path)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::refused(format!("{} is larger than 4 MiB", path.display()))
            .hint("split the records between manifests"));
    }
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Defect> {
    serde_json::from_slice(trim_line(bytes)).map_err(|cause| {
        let (text, place) = (cause.to_string(), (cause.line(), cause.column()));
        let fixed = |what| format!("{what} at line {} column {}", place.0, place.1);
        // serde quotes what it found. It names a missing field from gang's own types, and gang's
        // rules, which alone start with an article, quote nothing.
        match text.split(' ').take(2).collect::<Vec<_>>()[..] {
            _ if !cause.is_data() => Defect::Undecodable(fixed("malformed JSON")),
            ["a" | "an", _] => Defect::Invalid(text),
            ["missing" | "duplicate", "field"] => Defect::Undecodable(text),
            ["unknown", "field"] => Defect::Undecodable(fixed("an unknown field")),
            _ => Defect::Undecodable(fixed("a value of the wrong kind")),
        }
    })
}

/// The version comes first, since another one may have any shape.
pub fn decode_versioned<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Defect> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    if decode::<Versioned>(bytes)?.version != VERSION {
        return Err(Defect::Invalid(format!(
            "its version is not {VERSION}, which this gang reads"
        )));
    }
    decode(bytes)
}

/// Drops the records that repeat an earlier one exactly.
pub fn distinct(records: Vec<Record>) -> Result<Vec<Record>, Defect> {
    let (mut kept, mut places) = (Vec::new(), HashMap::new());
    for record in records {
        match kept.get(*places.entry(record.id.clone()).or_insert(kept.len())) {
            None => kept.push(record),
            Some(earlier) if *earlier == record => {}
            Some(_) => {
                return Err(Defect::Invalid(format!(
                    "different records have the ID {}",
                    record.id
                )));
            }
        }
    }
    Ok(kept)
}
