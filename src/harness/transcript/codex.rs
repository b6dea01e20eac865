//! Codex's rollout, the only place where it says that a turn failed.

use serde::Deserialize;
use serde_json::Value;

use crate::collar::Collar;
use crate::harness::hook::failure;
use crate::model::observation::Note;

#[derive(Deserialize)]
struct Record {
    payload: Payload,
}

#[derive(Deserialize)]
pub(super) struct Payload {
    #[serde(rename = "type")]
    pub kind: String,
    pub turn_id: Option<String>,
    pub error: Option<TurnError>,
}

#[derive(Deserialize)]
pub(super) struct TurnError {
    message: String,
    /// A word, or an object whose one key is the word.
    #[serde(default)]
    codex_error_info: Value,
}

pub fn note(collar: &Collar, record: &[u8]) -> Option<Note> {
    let payload = serde_json::from_slice::<Record>(record).ok()?.payload;
    match payload.kind.as_str() {
        "task_complete" | "turn_aborted" => {
            let failure = payload.error.map(|error| {
                let info = &error.codex_error_info;
                let key = || Some(info.as_object()?.keys().next()?.as_str());
                failure(collar, info.as_str().or_else(key), &error.message)
            });
            Some(Note::TurnEnded { turn: Some(payload.turn_id?), failure })
        }
        _ => None,
    }
}
