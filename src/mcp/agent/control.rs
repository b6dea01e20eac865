//! Starting and stopping other agents.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::json;

use super::mail::receipt;
use super::{Tools, optional, parse};
use crate::error::{Context, Error};
use crate::model::body::Body;
use crate::model::id::AgentName;
use crate::model::text::option_value;
use crate::team::{self, Team};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hitch {
    /// The new agent's name.
    name: String,
    task: Option<String>,
    /// A role such as worker or reviewer.
    role: Option<String>,
    /// The harness, such as claude or codex.
    collar: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    /// Your own directory, or one inside it.
    dir: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Interrupt {
    name: String,
    /// Mailed to it once it has stopped.
    message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[tool_router(router = control_router, vis = "pub(super)")]
impl Tools {
    #[tool(description = "Start an agent and give it a task.")]
    async fn hitch(&self, Parameters(args): Parameters<Hitch>) -> CallToolResult {
        self.call(move |team, caller| {
            let word = |text: Option<String>| text.as_deref().map(option_value).transpose();
            let home = &caller.profile.dir;
            let dir =
                home.join(args.dir.unwrap_or_default()).canonicalize().context("find `dir`")?;
            if !dir.starts_with(home) {
                return Err(Error::refused(format!("`dir` must be inside {}", home.display())));
            }
            let hitch = team::Hitch {
                task: args.task.as_deref().map(Body::new).transpose()?,
                role: optional(args.role)?,
                collar: optional(args.collar)?,
                model: word(args.model).map_err(Error::usage)?,
                effort: word(args.effort).map_err(Error::usage)?,
                ..team::Hitch::new(parse(&args.name)?, dir)
            };
            let hitched = Team::hitch(team.settings, hitch)?;
            hitched.check()?;
            let (name, receipt) = (hitched.agent.name, hitched.startup.receipt);
            Ok(json!({"name": name, "receipt": receipt, "warnings": hitched.warnings}))
        })
        .await
    }

    #[tool(description = "Stop an agent's turn.", annotations(destructive_hint = true))]
    async fn interrupt(&self, Parameters(args): Parameters<Interrupt>) -> CallToolResult {
        self.call(move |team, _| {
            let reason = args.message.as_deref().map(Body::new).transpose()?;
            let outcome = team.interrupt(&team.agent(&parse(&args.name)?)?, reason)?;
            outcome.map_or(Ok("stopped".into()), |outcome| receipt(&outcome.into()))
        })
        .await
    }

    #[tool(description = "End an agent that you hitched.", annotations(destructive_hint = true))]
    async fn drop(&self, Parameters(args): Parameters<Named>) -> CallToolResult {
        self.call(move |team, _| {
            team.drop_agent(&parse::<AgentName>(&args.name)?).map(|()| "dropped".into())
        })
        .await
    }
}
