//! The OpenAI Responses API, as Codex speaks it.

use std::io;

use serde_json::{Value, json};

use super::http::Exchange;
use super::request::{Conversation, Item, Kind, Request};
use super::script::{Call, Failure};
use super::{Wire, Words, epoch_in, id, texts};

/// Compaction keeps old prompts and drops their replies. This user message stands for them.
const SUMMARY: &str = "Another language model started to solve this problem";

pub struct Responses;

impl Wire for Responses {
    fn read(&self, exchange: &Exchange, body: &Value) -> Conversation {
        let mut system = texts(&body["instructions"]);
        let mut items = Vec::new();
        for item in body["input"].as_array().into_iter().flatten() {
            let content = texts(&item["content"]);
            match item["role"].as_str() {
                Some("user") => items.push(input(content.concat())),
                Some("developer" | "system") => system.extend(content),
                _ => items.push(match item.get("output") {
                    Some(output) => Item::ToolResult(texts(output).concat()),
                    None => Item::Reply,
                }),
            }
        }
        let turn = exchange.header("x-codex-turn-metadata").unwrap_or("{}");
        let turn: Value = serde_json::from_str(turn).unwrap();
        let errand = match turn["request_kind"].as_str() {
            _ if turn["thread_source"] == "thread_title" => Some(Kind::Side),
            None | Some("turn") => None,
            Some("compaction") => Some(Kind::Compaction),
            Some(_) => Some(Kind::Side),
        };
        Conversation {
            session: exchange.header("thread-id").unwrap_or_default().to_owned(),
            errand,
            system: system.into_iter().map(str::to_owned).collect(),
            items,
        }
    }

    fn reply(&self, exchange: &mut Exchange, request: &Request, words: Words) -> io::Result<()> {
        let script = &request.script;
        if let Some(percent) = script.limits {
            for (window, used, minutes) in [("primary", percent, 300), ("secondary", 10.0, 10080)] {
                exchange.add_header(&format!("x-codex-{window}-used-percent"), used);
                exchange.add_header(&format!("x-codex-{window}-window-minutes"), minutes);
                let cap = script.failure.as_ref().filter(|_| window == "primary");
                let left = cap.map_or(minutes * 60, |cap| cap.resets_in);
                exchange.add_header(&format!("x-codex-{window}-reset-at"), epoch_in(left));
            }
        }
        if let Some(failure) = &script.failure {
            return fail(exchange, failure);
        }

        let response = id("resp");
        exchange.begin_events()?;
        exchange.event("response.created", json!({"response": {"id": response}}))?;
        message(exchange, words)?;
        for call in &script.calls {
            exchange.event("response.output_item.done", json!({"item": function_call(call)}))?;
        }
        let tokens = script.input_tokens();
        let usage = json!({"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1});
        exchange.event("response.completed", json!({"response": {"id": response, "usage": usage}}))
    }
}

/// What a subscriber's account has used: 42% of five hours, of which one is gone.
pub fn account_usage() -> Value {
    let window = json!({
        "used_percent": 42,
        "limit_window_seconds": 5 * 3600,
        "reset_after_seconds": 4 * 3600,
        "reset_at": epoch_in(4 * 3600),
    });
    let limit = json!({"allowed": true, "limit_reached": false, "primary_window": window});
    json!({"plan_type": "plus", "rate_limit": limit})
}

fn input(text: String) -> Item {
    if text.starts_with(SUMMARY) { Item::Reply } else { Item::Prompt(text) }
}

fn message(exchange: &mut Exchange, words: Words) -> io::Result<()> {
    let id = id("msg");
    let mut item = json!({"type": "message", "role": "assistant", "id": id, "content": []});
    exchange.event("response.output_item.added", json!({"item": item}))?;
    let mut text = String::new();
    for word in words {
        exchange.event("response.output_text.delta", json!({"item_id": id, "delta": word}))?;
        text += word;
    }
    item["content"] = json!([{"type": "output_text", "text": text}]);
    exchange.event("response.output_item.done", json!({"item": item}))
}

fn function_call(call: &Call) -> Value {
    let mut item = match call {
        Call::Shell { command, escalate } => {
            let mut arguments = json!({"cmd": command});
            if *escalate {
                arguments["sandbox_permissions"] = "require_escalated".into();
                arguments["justification"] = "Run this outside the sandbox?".into();
            }
            json!({"name": "exec_command", "arguments": arguments.to_string()})
        }
        Call::Tool { name, input } => json!({"name": name, "arguments": input}),
        Call::Mcp { server, tool, input } => {
            json!({"namespace": format!("mcp__{server}"), "name": tool, "arguments": input})
        }
    };
    item["type"] = "function_call".into();
    item["call_id"] = id("call").into();
    item
}

fn fail(exchange: &mut Exchange, failure: &Failure) -> io::Result<()> {
    let kind = failure.kind.as_deref().unwrap_or("stand_in_error");
    let error = json!({
        "type": kind,
        "code": kind,
        "message": format!("stand-in {}", failure.status),
        "resets_at": epoch_in(failure.resets_in),
    });
    exchange.json(failure.status, &json!({"error": error}))
}
