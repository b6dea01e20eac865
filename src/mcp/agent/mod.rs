//! The tools of an agent, each named after its command.

mod control;
mod inspect;
mod mail;
mod own;
mod task;

use std::str::FromStr;
use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool_handler};
use serde::Deserialize;
use serde_json::Value;

use super::call::{in_team, parse, present};
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::os::Environment;
use crate::team::Team;
use crate::work::{Shows, refuse_blind};

const ROWS: usize = 100;

pub struct Tools {
    env: Arc<Environment>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnyAgent {
    /// An agent's name.
    name: Option<String>,
}

#[tool_handler(router = Self::router(), name = "gang", instructions = "Mail and manage your teammates.")]
impl ServerHandler for Tools {}

impl Tools {
    pub fn new(env: Environment) -> Self {
        Self { env: Arc::new(env) }
    }

    fn router() -> ToolRouter<Self> {
        Self::mail_router()
            + Self::inspect_router()
            + Self::own_router()
            + Self::control_router()
            + Self::task_router()
    }

    /// Each call starts from the stored state, exactly as a command does.
    async fn call(
        &self,
        tool: impl FnOnce(&Team, &Agent) -> Result<Value> + Send + 'static,
    ) -> CallToolResult {
        let called = in_team(&self.env, |team| {
            let caller = team.caller()?;
            let refused = || Error::refused("these tools serve only the harness of a team's agent");
            tool(team, caller.agent().ok_or_else(refused)?)
        });
        present(called.await.map_err(|error| error.to_string()))
    }

    /// For a tool that could tell a council's members about each other.
    async fn survey(
        &self,
        shows: Shows,
        tool: impl FnOnce(&Team) -> Result<Value> + Send + 'static,
    ) -> CallToolResult {
        self.call(move |team, caller| refuse_blind(caller, shows).and_then(|()| tool(team))).await
    }
}

fn optional<T: FromStr<Err = String>>(text: Option<String>) -> Result<Option<T>> {
    text.as_deref().map(parse).transpose()
}
