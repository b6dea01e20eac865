//! Claude Code's transcript, for what its hooks leave out: queued prompts and interrupts.

use serde::Deserialize;
use serde_json::Value;

use crate::model::observation::Note;
use crate::model::witness::seals;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    is_sidechain: bool,
    prompt_id: Option<String>,
    prompt_source: Option<String>,
    operation: Option<String>,
    message: Option<Message>,
    attachment: Option<Attachment>,
}

#[derive(Deserialize)]
struct Message {
    content: Value,
}

#[derive(Deserialize)]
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

fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
