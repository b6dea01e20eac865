//! Claude Code's transcript, for what its hooks leave out: queued prompts and interrupts.

use serde::Deserialize;
use serde_json::Value;

use super::text;
use crate::model::observation::Note;
use crate::model::witness::seals;

#[derive(Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub timestamp: Option<String>,
    pub session_id: Option<String>,
    pub request_id: Option<String>,
    pub row_source: Option<String>,
    #[serde(default)]
    pub is_sidechain: bool,
    #[serde(default)]
    pub is_meta: bool,
    #[serde(default)]
    pub is_compact_summary: bool,
    pub prompt_id: Option<String>,
    prompt_source: Option<String>,
    operation: Option<String>,
    pub message: Option<Message>,
    continued_in_session_id: Option<String>,
    attachment: Option<Attachment>,
}

#[derive(Hash, Deserialize)]
pub(super) struct Message {
    pub id: Option<String>,
    pub role: Option<String>,
    pub model: Option<String>,
    pub stop_reason: Option<String>,
    pub content: Value,
}

#[derive(Hash, Deserialize)]
struct Attachment {
    #[serde(rename = "type")]
    kind: String,
    prompt: Option<Value>,
}

pub fn note(record: &[u8]) -> Option<Note> {
    let record = serde_json::from_slice::<Record>(record).ok().filter(|r| !r.is_sidechain)?;
    match record.kind.as_str() {
        "user" => {
            let (text, turn) = (text(&record.message?.content), record.prompt_id);
            if record.prompt_source.is_some() {
                Some(Note::Ran { turn, seals: seals(&text) })
            } else {
                let interrupted = text.starts_with("[Request interrupted by user");
                (interrupted && turn.is_some()).then_some(Note::TurnEnded { turn, failure: None })
            }
        }
        "attachment" => {
            let absorbed = record.attachment.filter(|item| item.kind == "queued_command")?;
            Some(Note::Ran { turn: None, seals: seals(&text(&absorbed.prompt?)) })
        }
        "queue-operation" => (record.operation? == "popAll").then_some(Note::Withdrawn),
        _ => None,
    }
}

/// The session that the conversation moved to, unless something was said here afterwards.
pub fn continued_in(records: &[u8]) -> Option<String> {
    let lines = records.rsplit(|&byte| byte == b'\n');
    let mut records = lines.filter_map(|line| serde_json::from_slice::<Record>(line).ok());
    let last =
        records.find(|record| matches!(&*record.kind, "continued-in" | "user" | "assistant"));
    last?.continued_in_session_id.filter(|id| !id.contains('/'))
}
