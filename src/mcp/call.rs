//! What gang's MCP servers share: running an operation for a request, and presenting its result.

use std::str::FromStr;
use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::error::{Context, Error, Result};
use crate::os::Environment;
use crate::team::{Settings, Team};

pub fn runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().context("serve MCP")
}

/// Each call starts from the stored state, exactly as a command does.
pub async fn in_team<T: Send + 'static>(
    env: &Arc<Environment>,
    operation: impl FnOnce(&Team) -> Result<T> + Send + 'static,
) -> Result<T> {
    let env = Arc::clone(env);
    let run = move || operation(&Team::open(&Settings::load(Environment::clone(&env), None)?)?);
    tokio::task::spawn_blocking(run).await.context("run the tool").flatten()
}

pub fn present(result: Result<Value, String>) -> CallToolResult {
    let text = |text: String| vec![ContentBlock::text(text)];
    match result {
        Ok(Value::String(plain)) => CallToolResult::success(text(plain)),
        Ok(object) => CallToolResult::structured(object),
        Err(error) => CallToolResult::error(text(error)),
    }
}

pub fn parse<T: FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(Error::usage)
}
