//! The Anthropic Messages API, as Claude Code speaks it.

use std::io;

use serde_json::{Value, json};

use super::http::Exchange;
use super::request::{Conversation, Item, Kind, Request};
use super::script::{Call, Failure};
use super::{Wire, Words, epoch_in, id, texts};

pub struct Messages;

impl Wire for Messages {
    fn read(&self, exchange: &Exchange, body: &Value) -> Conversation {
        let mut system = texts(&body["system"]);
        let mut items = Vec::new();
        for message in body["messages"].as_array().into_iter().flatten() {
            let content = &message["content"];
            match message["role"].as_str() {
                Some("assistant") => items.push(Item::Reply),
                Some("user") => {
                    let blocks = content.as_array().into_iter().flatten();
                    let results = blocks.filter(|block| block["type"] == "tool_result");
                    items.extend(results.map(|r| Item::ToolResult(texts(&r["content"]).concat())));
                    items.extend(texts(content).into_iter().map(input));
                }
                _ => system.extend(texts(content)),
            }
        }
        Conversation {
            session: exchange.header("x-claude-code-session-id").unwrap_or_default().to_owned(),
            errand: errand(body, &items),
            system: system.into_iter().map(str::to_owned).collect(),
            items,
        }
    }

    fn reply(&self, exchange: &mut Exchange, request: &Request, words: Words) -> io::Result<()> {
        let script = &request.script;
        exchange.add_header("request-id", id("req"));
        if let Some(percent) = script.limits {
            exchange.add_header("anthropic-ratelimit-unified-5h-utilization", percent / 100.0);
            let left = script.failure.as_ref().map_or(5 * 3600, |cap| cap.resets_in);
            exchange.add_header("anthropic-ratelimit-unified-5h-reset", epoch_in(left));
        }
        if let Some(failure) = &script.failure {
            return fail(exchange, failure);
        }

        let usage = json!({"input_tokens": script.input_tokens(), "output_tokens": 1});
        let mut message = json!({
            "id": id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [],
            "usage": usage,
        });
        if request.json["stream"] != true {
            message["content"] = json!([{"type": "text", "text": words.collect::<String>()}]);
            message["stop_reason"] = "end_turn".into();
            return exchange.json(200, &message);
        }

        exchange.begin_events()?;
        exchange.event("message_start", json!({"message": message}))?;
        let deltas = words.map(|text| json!({"type": "text_delta", "text": text}));
        block(exchange, 0, json!({"type": "text", "text": ""}), deltas)?;
        for (index, call) in (1..).zip(&script.calls) {
            let (name, input) = tool_use(call);
            let start = json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": {}});
            let delta = json!({"type": "input_json_delta", "partial_json": input});
            block(exchange, index, start, [delta])?;
        }
        let stop = if script.calls.is_empty() { "end_turn" } else { "tool_use" };
        exchange.event("message_delta", json!({"delta": {"stop_reason": stop}, "usage": usage}))?;
        exchange.event("message_stop", json!({}))
    }
}

fn input(text: &str) -> Item {
    // A prompt gains a newline when another is merged in after it.
    let text = text.trim().to_owned();
    if text.starts_with("<system-reminder>") { Item::Reminder(text) } else { Item::Prompt(text) }
}

/// Claude Code does not label its errands, so they are known by their shape.
fn errand(body: &Value, items: &[Item]) -> Option<Kind> {
    let asks = |words| matches!(items.last(), Some(Item::Prompt(text)) if text.starts_with(words));
    if asks("CRITICAL: Respond with TEXT ONLY") {
        Some(Kind::Compaction)
    } else if asks("[SUGGESTION MODE") || body["tools"][0].is_null() {
        Some(Kind::Side)
    } else {
        None
    }
}

fn tool_use(call: &Call) -> (String, String) {
    match call {
        Call::Shell { command, escalate } => {
            let input = json!({"command": command, "dangerouslyDisableSandbox": escalate});
            ("Bash".to_owned(), input.to_string())
        }
        Call::Tool { name, input } => (name.clone(), input.clone()),
        Call::Mcp { server, tool, input } => (format!("mcp__{server}__{tool}"), input.clone()),
    }
}

fn block(
    exchange: &mut Exchange,
    index: usize,
    start: Value,
    deltas: impl IntoIterator<Item = Value>,
) -> io::Result<()> {
    exchange.event("content_block_start", json!({"index": index, "content_block": start}))?;
    for delta in deltas {
        exchange.event("content_block_delta", json!({"index": index, "delta": delta}))?;
    }
    exchange.event("content_block_stop", json!({"index": index}))
}

fn fail(exchange: &mut Exchange, failure: &Failure) -> io::Result<()> {
    let kind = failure.kind.as_deref().unwrap_or(match failure.status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    });
    if kind == "usage_limit_reached" {
        exchange.add_header("anthropic-ratelimit-unified-status", "rejected");
        exchange.add_header("anthropic-ratelimit-unified-representative-claim", "five_hour");
        exchange.add_header("x-should-retry", false);
        exchange.add_header("anthropic-ratelimit-unified-reset", epoch_in(failure.resets_in));
    }
    let error = json!({"type": kind, "message": format!("stand-in {}", failure.status)});
    exchange.json(failure.status, &json!({"type": "error", "error": error}))
}
