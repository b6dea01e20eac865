//! The turns of a Claude Code transcript. Only `user` records name their prompt, so the others are
//! placed by time, which is not the file's order.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::BufRead;

use serde_json::Value;

use super::claude::Record;
use super::turns::{
    Ending, Flaw, Place, ToolResult, Turns, UNDECODABLE, each_record, git_ids, texts,
};
use crate::model::time::Time;

/// A record, less what was said in it.
struct Step {
    at: Time,
    foreign: bool,
    /// Written by a slash command, which the model takes no part in.
    is_local: bool,
    uuid: Option<String>,
    deed: Deed,
}

enum Deed {
    /// Text in the user's name. A note from the harness goes on with a turn, and opens none.
    Text {
        prompt: Option<String>,
        opens: bool,
    },
    Results {
        prompt: Option<String>,
        results: Vec<ToolResult>,
    },
    Reply {
        model: Option<String>,
        is_last: bool,
        calls: Vec<String>,
        place: Place,
    },
    Boundary,
}

pub fn read(source: impl BufRead, session: &str) -> Result<Turns, Flaw> {
    let (mut steps, mut seen, hasher) = (Vec::new(), HashMap::new(), RandomState::new());
    each_record(source, |kind, line, end| {
        if !matches!(kind, "user" | "assistant" | "system") {
            return Ok(());
        }
        let record: Record = serde_json::from_slice(line).or(Err(UNDECODABLE))?;
        let content = hasher.hash_one(&record);
        match record.uuid.clone().and_then(|uuid| seen.insert(uuid, content)) {
            None => steps.extend(step(record, session, end)?),
            Some(earlier) if earlier == content => {}
            Some(_) => return Err(Flaw::Conflict("two different records have the same UUID")),
        }
        Ok(())
    })?;
    steps.sort_by_key(|step| step.at);
    Ok(replay(steps))
}

fn step(record: Record, session: &str, end: u64) -> Result<Option<Step>, Flaw> {
    let deed = match (record.kind.as_str(), record.message) {
        _ if record.is_sidechain || record.is_compact_summary => return Ok(None),
        ("system", _) if record.subtype.as_deref() == Some("turn_duration") => Deed::Boundary,
        ("system", _) => return Ok(None),
        (kind, Some(message)) if message.role.as_deref() == Some(kind) => {
            let (content, prompt) = (&message.content, record.prompt_id);
            if kind == "assistant" {
                let calls = blocks(content, "tool_use").filter_map(|call| call["id"].as_str());
                let (message_id, request_id) = (message.id, record.request_id);
                Deed::Reply {
                    model: message.model,
                    is_last: message.stop_reason.as_deref() == Some("end_turn"),
                    calls: calls.map(str::to_owned).collect(),
                    place: Place { message_id, request_id, ..Place::default() },
                }
            } else if blocks(content, "tool_result").next().is_some() {
                let results = blocks(content, "tool_result").filter_map(|block| result(block, end));
                Deed::Results { prompt, results: results.collect() }
            } else {
                Deed::Text { prompt, opens: !record.is_meta && texts(content).next().is_some() }
            }
        }
        _ => return Err(UNDECODABLE),
    };
    let at = record.timestamp.and_then(|text| text.parse().ok());
    let (Some(at), Some(named)) = (at, record.session_id) else {
        return Err(Flaw::Partial("a record of the transcript has no session or no time"));
    };
    let is_local = record.row_source.as_deref() == Some("local");
    Ok(Some(Step { at, foreign: named != session, is_local, uuid: record.uuid, deed }))
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn result(block: &Value, result_end_byte: u64) -> Option<ToolResult> {
    let call = block["tool_use_id"].as_str().filter(|_| block["is_error"] != true)?.to_owned();
    let place = Place { result_end_byte, ..Place::default() };
    Some(ToolResult { call, git_ids: git_ids(&block["content"]), place })
}

fn replay(steps: Vec<Step>) -> Turns {
    let (mut turns, mut current, mut made) = (Turns::new(), None, HashMap::new());
    for Step { foreign, is_local, uuid, deed, .. } in steps {
        if let Deed::Text { prompt: Some(prompt), opens: true } = &deed {
            // A command's output can be stamped in the middle of the turn that follows it.
            if is_local && turns.contains_key(prompt) {
                continue;
            }
            turns.entry(prompt.clone()).or_default();
        }
        if let Deed::Text { prompt, .. } | Deed::Results { prompt: prompt @ Some(_), .. } = &deed {
            current.clone_from(prompt);
        }
        let Some(turn) = current.as_ref().and_then(|id| turns.get_mut(id)) else { continue };
        turn.foreign |= foreign;
        turn.ending = match deed {
            Deed::Text { .. } => Ending::Unfinished,
            Deed::Results { results, .. } => {
                turn.results.extend(results.into_iter().filter_map(|result| {
                    let call: &Place = made.get(&(current.clone(), result.call.clone()))?;
                    let (result_record, result_end_byte) =
                        (uuid.clone(), result.place.result_end_byte);
                    let place = Place { result_record, result_end_byte, ..call.clone() };
                    Some(ToolResult { place, ..result })
                }));
                Ending::Unfinished
            }
            Deed::Reply { model, is_last, calls, place } => {
                let place = Place { call_record: uuid, ..place };
                made.extend(calls.into_iter().map(|call| ((current.clone(), call), place.clone())));
                turn.model = model;
                if is_last { Ending::Answered } else { Ending::Unfinished }
            }
            Deed::Boundary if turn.ending == Ending::Answered => Ending::Succeeded,
            Deed::Boundary => turn.ending,
        };
    }
    turns
}
