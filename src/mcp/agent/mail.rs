//! Sending mail, and finding out what became of it.

use std::time::Duration;

use chrono::{Local, Utc};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AnyAgent, ROWS, Tools, optional, parse};
use crate::error::Result;
use crate::model::body::Body;
use crate::model::time::When;
use crate::team::{self, Report};
use crate::work::Shows;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendMessage {
    /// A name on the roster, or HOST:NAME for an agent on another host.
    to: String,
    body: String,
    /// Deliver later: a duration such as 1h30m, a local HH:MM, or an RFC3339 time.
    at: Option<String>,
    /// The ID of this same message, if another host left its receipt unknown.
    retry: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Receipt {
    /// The ID that send_message returned.
    id: String,
}

#[tool_router(router = mail_router, vis = "pub(super)")]
impl Tools {
    #[tool(description = "Mail a teammate. Resend only if the receipt is `failed`.")]
    async fn send_message(&self, Parameters(args): Parameters<SendMessage>) -> CallToolResult {
        self.call(move |team, _| {
            let when = optional::<When>(args.at)?;
            let send = team::Send::to(parse(&args.to)?, Body::new(&args.body)?);
            let not_before = when.map(|when| when.resolve(Utc::now(), &Local));
            receipt(&team.send(team::Send { not_before, retry: optional(args.retry)?, ..send })?)
        })
        .await
    }

    #[tool(description = "The receipt of a message.", annotations(read_only_hint = true))]
    async fn receipt(&self, Parameters(args): Parameters<Receipt>) -> CallToolResult {
        self.call(move |team, _| receipt(&team.trace(&parse(&args.id)?, Duration::ZERO)?)).await
    }

    #[tool(description = "Waiting mail, and why it waits.", annotations(read_only_hint = true))]
    async fn queue(&self, Parameters(args): Parameters<AnyAgent>) -> CallToolResult {
        self.survey(Shows::Work, |team| {
            Ok(team.queue(optional(args.name)?.as_ref(), ROWS)?.to_json("messages"))
        })
        .await
    }
}

pub(super) fn receipt(report: &Report) -> Result<Value> {
    report.check().map(|()| json!(report))
}
