//! The Gemini API, as Gemini CLI speaks it.

use std::io;

use serde_json::{Value, json};

use super::http::Exchange;
use super::request::{Conversation, Item, Kind, Request};
use super::script::Call;
use super::{Wire, Words, texts};

/// Opens the first user message, and holds the standing instructions.
const CONTEXT: &str = "<session_context>";

pub struct GenerateContent;

impl Wire for GenerateContent {
    fn read(&self, _: &Exchange, body: &Value) -> Conversation {
        let mut system = texts(&body["systemInstruction"]["parts"]);
        let compacts = system.iter().any(|text| text.contains("distilling chat history"));
        let mut items = Vec::new();
        for content in body["contents"].as_array().into_iter().flatten() {
            if content["role"] == "model" {
                items.push(Item::Reply);
                continue;
            }
            for part in content["parts"].as_array().into_iter().flatten() {
                match part["text"].as_str() {
                    Some(text) if text.starts_with(CONTEXT) => system.push(text),
                    // As the contract tells a model to read it.
                    Some(text) => items.push(Item::Prompt(text.replace(r"\@", "@"))),
                    None => items.push(Item::ToolResult(result(&part["functionResponse"]))),
                }
            }
        }
        // No request names its session, but each agent has a directory of its own.
        let mut lines = system.iter().flat_map(|text| text.lines());
        let session = lines.find_map(|line| line.split_once("temporary directory is: "));
        Conversation {
            session: session.map(|(_, dir)| dir.to_owned()).unwrap_or_default(),
            errand: match body.get("tools") {
                _ if compacts => Some(Kind::Compaction),
                Some(_) => None,
                None => Some(Kind::Side),
            },
            system: system.into_iter().map(str::to_owned).collect(),
            items,
        }
    }

    fn reply(&self, exchange: &mut Exchange, request: &Request, words: Words) -> io::Result<()> {
        let script = &request.script;
        if let Some(failure) = &script.failure {
            let message = format!("stand-in {}", failure.status);
            let error = json!({"error": {"code": failure.status, "message": message}});
            return exchange.json(failure.status, &error);
        }
        // The harness would take a slow reply's dots for a model that is stuck in a loop.
        let text = json!({"text": words.last()});
        let parts: Vec<_> = [text].into_iter().chain(script.calls.iter().map(call)).collect();
        let tokens = script.input_tokens();
        let reply = json!({
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": tokens,
                "candidatesTokenCount": 1,
                "totalTokenCount": tokens + 1,
            },
        });
        if !exchange.path.ends_with(":streamGenerateContent") {
            return exchange.json(200, &reply);
        }
        exchange.begin_events()?;
        exchange.data(reply)
    }
}

fn result(call: &Value) -> String {
    let response = &call["response"];
    response["output"].as_str().map_or_else(|| response.to_string(), str::to_owned)
}

fn call(call: &Call) -> Value {
    let (name, args) = match call {
        Call::Shell { command, .. } => ("run_shell_command".into(), json!({"command": command})),
        Call::Tool { name, input } => (name.clone(), serde_json::from_str(input).unwrap()),
        Call::Mcp { server, tool, input } => {
            (format!("mcp_{server}_{tool}"), serde_json::from_str(input).unwrap())
        }
    };
    json!({"functionCall": {"name": name, "args": args}})
}
