//! The turns of a Codex rollout. A record belongs to the turn that was last started.

use std::io::BufRead;

use serde::Deserialize;
use serde_json::Value;

use super::codex::Payload;
use super::turns::{Ending, Flaw, Place, ToolResult, Turns, UNDECODABLE, each_record, git_ids};

pub fn read(source: impl BufRead, session: &str) -> Result<Turns, Flaw> {
    let (mut turns, mut foreign, mut current) = (Turns::new(), None, None::<String>);
    each_record(source, |kind, line, result_end_byte| {
        let record: Value = serde_json::from_slice(line).or(Err(UNDECODABLE))?;
        let payload = &record["payload"];
        let text = |key: &str| payload[key].as_str().map(str::to_owned);
        let open = current.as_ref().and_then(|id| turns.get_mut(id));
        match (kind, payload["type"].as_str(), open) {
            ("session_meta", ..) => (foreign, current) = (Some(payload["id"] != session), None),
            ("event_msg", Some("task_started"), _) => {
                let foreign = foreign.ok_or(Flaw::Partial("the transcript names no session"))?;
                current = text("turn_id");
                let turn = turns.entry(current.clone().ok_or(UNDECODABLE)?).or_default();
                turn.ending = Ending::Unfinished;
                turn.foreign |= foreign;
            }
            ("turn_context", _, Some(turn)) if text("turn_id") == current => {
                turn.model = text("model");
            }
            (
                "response_item",
                Some("function_call_output" | "custom_tool_call_output"),
                Some(turn),
            ) => {
                let place =
                    Place { result_record: text("id"), result_end_byte, ..Place::default() };
                let call = text("call_id").ok_or(UNDECODABLE)?;
                turn.results.push(ToolResult { call, git_ids: git_ids(&payload["output"]), place });
            }
            ("event_msg", Some("task_complete" | "turn_aborted"), _) => {
                let end = Payload::deserialize(payload).or(Err(UNDECODABLE))?;
                let was_open = current.take_if(|id| end.turn_id.as_ref() == Some(id)).is_some();
                match end.turn_id.and_then(|id| turns.get_mut(&id)) {
                    Some(turn) if end.kind == "turn_aborted" || end.error.is_some() => {
                        turn.ending = Ending::Failed;
                    }
                    Some(turn) if was_open => turn.ending = Ending::Succeeded,
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(turns)
}
