//! The Chat Completions API, as OpenCode speaks it.

use std::io;

use serde_json::{Value, json};

use super::http::Exchange;
use super::request::{Conversation, Item, Kind, Request};
use super::script::Call;
use super::{Wire, Words, id, texts};

pub struct Completions;

impl Wire for Completions {
    fn read(&self, exchange: &Exchange, body: &Value) -> Conversation {
        let (mut system, mut items) = (Vec::new(), Vec::new());
        for message in body["messages"].as_array().into_iter().flatten() {
            let text = texts(&message["content"]).concat();
            match message["role"].as_str() {
                Some("system") => system.push(text),
                Some("user") => items.push(Item::Prompt(text)),
                Some("tool") => items.push(Item::ToolResult(text)),
                _ => items.push(Item::Reply),
            }
        }
        let compacts = system.iter().any(|text| text.contains("context summarization"));
        Conversation {
            session: exchange.header("x-session-id").unwrap_or_default().to_owned(),
            errand: match body.get("tools") {
                Some(_) => None,
                None if compacts => Some(Kind::Compaction),
                None => Some(Kind::Side),
            },
            system,
            items,
        }
    }

    fn reply(&self, exchange: &mut Exchange, request: &Request, words: Words) -> io::Result<()> {
        let script = &request.script;
        if let Some(failure) = &script.failure {
            let message = format!("stand-in {}", failure.status);
            return exchange.json(failure.status, &json!({"error": {"message": message}}));
        }
        let delta = |delta| json!({"choices": [{"index": 0, "delta": delta}]});
        exchange.begin_events()?;
        for word in words {
            exchange.data(delta(json!({"content": word})))?;
        }
        for (index, call) in script.calls.iter().enumerate() {
            let call = json!({"index": index, "id": id("call"), "function": function(call)});
            exchange.data(delta(json!({"tool_calls": [call]})))?;
        }
        let reason = if script.calls.is_empty() { "stop" } else { "tool_calls" };
        let tokens = script.input_tokens();
        exchange.data(json!({
            "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
        }))?;
        exchange.data("[DONE]")
    }
}

fn function(call: &Call) -> Value {
    let (name, arguments) = match call {
        Call::Shell { command, .. } => {
            ("bash".into(), json!({"command": command, "description": "Run it"}).to_string())
        }
        Call::Tool { name, input } => (name.clone(), input.clone()),
        Call::Mcp { server, tool, input } => (format!("{server}_{tool}"), input.clone()),
    };
    json!({"name": name, "arguments": arguments})
}
