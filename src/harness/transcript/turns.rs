//! Reading a whole retained transcript as turns: how each ended, and which Git objects its tools
//! named. Nothing else that was said is kept.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::text::trim_line;

const MAX_LINE: u64 = 64 << 20;
const GIT_ID_LENGTH: usize = 40;

/// By the ID that the harness gives a turn.
pub type Turns = BTreeMap<String, Turn>;

#[derive(Debug, Default)]
pub struct Turn {
    pub ending: Ending,
    /// One of its records belongs to some other session than the one asked for.
    pub foreign: bool,
    pub model: Option<String>,
    /// Those that the harness did not mark as errors.
    pub results: Vec<ToolResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unfinished,
    /// The model has finished its reply, and the harness has not yet closed the turn.
    Answered,
    Succeeded,
    Failed,
}

#[derive(Debug)]
pub struct ToolResult {
    pub call: String,
    /// Every whole hex word in the output that has the length of a Git ID.
    pub git_ids: Vec<String>,
    pub place: Place,
}

/// Where a person can find a tool call and its result in the transcript.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_record: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_record: Option<String>,
    pub result_end_byte: u64,
}

/// Why no turn of a transcript can be relied on.
#[derive(Debug)]
pub enum Flaw {
    Unreadable(io::Error),
    /// Something is missing.
    Partial(&'static str),
    /// The transcript contradicts itself.
    Conflict(&'static str),
}

pub(super) const UNDECODABLE: Flaw = Flaw::Partial("the transcript holds a line that is no record");

/// Gives `visit` each record's type, its bytes, and the offset at which it ends.
pub(super) fn each_record(
    mut source: impl BufRead,
    mut visit: impl FnMut(&str, &[u8], u64) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type", default)]
        kind: String,
    }

    let (mut line, mut end) = (Vec::new(), 0);
    let mut next = |line: &mut Vec<u8>| source.by_ref().take(MAX_LINE).read_until(b'\n', line);
    while next(&mut line).map_err(Flaw::Unreadable)? > 0 {
        end += line.len() as u64;
        if !line.ends_with(b"\n") {
            return Err(Flaw::Partial("a line of the transcript is cut short, or over 64 MiB"));
        }
        let record = trim_line(&line);
        if !record.is_empty() {
            let Typed { kind } = serde_json::from_slice(record).or(Err(UNDECODABLE))?;
            visit(&kind, record, end)?;
        }
        line.clear();
    }
    Ok(())
}

/// A message's or a tool's content is a string, or a list of blocks of which some are text.
pub(super) fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let is_text = |block: &&Value| block["type"].as_str().is_some_and(|t| t.ends_with("text"));
    let blocks = content.as_array().into_iter().flatten().filter(is_text);
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
}

pub(super) fn git_ids(content: &Value) -> Vec<String> {
    let words = texts(content).flat_map(|text| text.split(|c: char| !c.is_ascii_hexdigit()));
    words.filter(|word| word.len() == GIT_ID_LENGTH).map(str::to_owned).collect()
}
