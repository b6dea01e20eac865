//! Looking at the team.

use std::time::Duration;

use chrono::Utc;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::json;

use super::{AnyAgent, ROWS, Tools, optional, parse};
use crate::error::Error;
use crate::model::time::Span;
use crate::team;
use crate::work::Shows;

/// Shorter than the harness's patience with a tool.
const LONGEST_WAIT: Duration = Duration::from_secs(100);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Capture {
    name: Option<String>,
    /// Only the last so many lines.
    lines: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Limits {
    /// What this agent last saw; your own reading unless given.
    name: Option<String>,
    /// Ask this harness instead.
    collar: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    name: String,
    /// A duration; 30s unless given, and at most 100s.
    timeout: Option<String>,
}

#[tool_router(router = inspect_router, vis = "pub(super)")]
impl Tools {
    #[tool(description = "Your own name.", annotations(read_only_hint = true))]
    async fn whoami(&self) -> CallToolResult {
        self.call(|_, caller| Ok(caller.name.as_str().into())).await
    }

    #[tool(description = "The agents and what each is doing.", annotations(read_only_hint = true))]
    async fn roster(&self) -> CallToolResult {
        self.survey(Shows::Seats, |team| Ok(team.roster(ROWS)?.to_json("agents"))).await
    }

    #[tool(description = "An agent's state, or your own.", annotations(read_only_hint = true))]
    async fn status(&self, Parameters(args): Parameters<AnyAgent>) -> CallToolResult {
        self.survey(Shows::Seats, |team| {
            Ok(json!(team.status(team.subject(optional(args.name)?.as_ref())?)?))
        })
        .await
    }

    #[tool(description = "An agent's pane as text.", annotations(read_only_hint = true))]
    async fn capture(&self, Parameters(args): Parameters<Capture>) -> CallToolResult {
        self.survey(Shows::Work, move |team| {
            let agent = team.subject(optional(args.name)?.as_ref())?;
            Ok(team.capture(&agent, args.lines)?.into())
        })
        .await
    }

    #[tool(
        description = "How full your context is, or an agent's.",
        annotations(read_only_hint = true)
    )]
    async fn context(&self, Parameters(args): Parameters<AnyAgent>) -> CallToolResult {
        self.survey(Shows::Seats, |team| {
            Ok(json!(team.context(team.subject(optional(args.name)?.as_ref())?)?))
        })
        .await
    }

    #[tool(description = "A provider's usage limits and pace.", annotations(read_only_hint = true))]
    async fn limits(&self, Parameters(args): Parameters<Limits>) -> CallToolResult {
        self.survey(Shows::Seats, |team| {
            let allowance = match (optional(args.name)?, optional(args.collar)?) {
                (name, None) => team.limits(team.subject(name.as_ref())?)?,
                (None, Some(collar)) => team::query_limits(team.settings, &collar)?,
                _ => return Err(Error::usage("give `name` or `collar`, not both")),
            };
            let pace: Vec<_> = allowance.paces(Utc::now()).collect();
            Ok(json!({"at": allowance.at, "limits": allowance.limits, "pace": pace}))
        })
        .await
    }

    #[tool(description = "Wait until an agent is idle.", annotations(read_only_hint = true))]
    async fn wait(&self, Parameters(args): Parameters<Wait>) -> CallToolResult {
        self.call(move |team, _| {
            let timeout = parse::<Span>(args.timeout.as_deref().unwrap_or("30s"))?;
            let timeout = timeout.0.to_std().unwrap_or_default().min(LONGEST_WAIT);
            team.wait(&parse(&args.name)?, timeout).map(|()| "idle".into())
        })
        .await
    }
}
