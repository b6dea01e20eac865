//! The tools of an outside agent.

use std::sync::Arc;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, CustomRequest, CustomResult, ErrorCode, Implementation, ServerCapabilities,
    ServerConfig,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Server, disclose};
use crate::error::{Error, Result};
use crate::mcp::call::{in_team, parse, present};
use crate::model::body::Body;
use crate::team::{Pass, Visit};

const REVOKED: ErrorCode = ErrorCode(-32001);
const INSTRUCTIONS: &str = "Your mailbox in a team of coding agents. Fetch mail when you connect \
    and whenever you hear of more, and acknowledge each message once you have dealt with it.";

/// Made for one request.
pub struct Tools {
    pub(super) server: Arc<Server>,
    pub(super) pass: Pass,
}

pub(super) type Answer<T> = Result<T, ErrorData>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AckMail {
    /// IDs that fetch_mail returned.
    #[schemars(length(min = 1))]
    ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendMessage {
    /// The name of one of the team's agents.
    to: String,
    body: String,
    /// Any text that is new for each message, and the same when you retry one.
    #[schemars(length(min = 1))]
    idempotency_key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadReport {
    /// An absolute path on the team's machine.
    path: String,
    /// The next_offset of the page before.
    #[serde(default)]
    offset: u64,
}

#[tool_router]
impl Tools {
    #[tool(
        description = "Your waiting mail, oldest first. It stays until you acknowledge it.",
        annotations(read_only_hint = true)
    )]
    async fn fetch_mail(&self) -> Answer<CallToolResult> {
        self.call(|visit, _| Ok(json!(visit.fetch()?))).await
    }

    #[tool(
        description = "Remove mail that you have dealt with.",
        annotations(idempotent_hint = true)
    )]
    async fn ack_mail(&self, Parameters(args): Parameters<AckMail>) -> Answer<CallToolResult> {
        self.call(move |visit, _| {
            let ids = args.ids.iter().map(|id| parse(id)).collect::<Result<Vec<_>>>()?;
            if ids.is_empty() {
                return Err(Error::usage("give at least one ID"));
            }
            visit.acknowledge(&ids).map(|()| json!({"acknowledged": ids}))
        })
        .await
    }

    #[tool(
        description = "Mail an agent. If the outcome is `unknown`, call again with the same key.",
        annotations(idempotent_hint = true)
    )]
    async fn send_message(
        &self,
        Parameters(args): Parameters<SendMessage>,
    ) -> Answer<CallToolResult> {
        self.call(move |visit, server| {
            if args.idempotency_key.is_empty() {
                return Err(Error::usage("the idempotency key is empty"));
            }
            let sent =
                visit.send(&parse(&args.to)?, Body::new(&args.body)?, &args.idempotency_key)?;
            sent.warning.as_deref().into_iter().for_each(server.warn);
            Ok(json!({"id": sent.id, "outcome": sent.receipt}))
        })
        .await
    }

    #[tool(
        description = "Up to 64 KiB of a text file whose path a message gave you.",
        annotations(read_only_hint = true)
    )]
    async fn read_report(
        &self,
        Parameters(args): Parameters<ReadReport>,
    ) -> Answer<CallToolResult> {
        self.call(move |_, server| Ok(json!(server.reports.read(args.path, args.offset)?))).await
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.extra.insert("events".into(), json!({}));
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("gang", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Answer<CustomResult> {
        self.event_request(request).await.map(CustomResult)
    }
}

impl Tools {
    /// The outer error is a revocation since the request was let in; the inner, the operation's own.
    pub(super) async fn visit<T: Send + 'static>(
        &self,
        operation: impl FnOnce(Visit, &Server) -> Result<T> + Send + 'static,
    ) -> Answer<Result<T, String>> {
        let (server, pass) = (Arc::clone(&self.server), self.pass.clone());
        let visited = in_team(&self.server.env, move |team| {
            team.visit(&pass)?.map(|visit| operation(visit, &server)).transpose()
        });
        let result = visited.await.map_err(|error| disclose(&error, self.server.warn).to_owned());
        result.transpose().ok_or_else(|| ErrorData::new(REVOKED, "access has been revoked", None))
    }

    async fn call(
        &self,
        tool: impl FnOnce(Visit, &Server) -> Result<Value> + Send + 'static,
    ) -> Answer<CallToolResult> {
        self.visit(tool).await.map(present)
    }
}
