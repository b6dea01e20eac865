//! gang's commands as MCP tools, for an agent whose sandbox will not let it run them.
//!
//! The server runs outside that sandbox, so it acts only for the agent that it can prove started
//! it, and keeps path arguments inside that agent's directory.

mod agent;
mod call;
pub mod outside;

use std::ffi::OsStr;

use rmcp::ServiceExt;

use crate::error::{Context, Result};
use crate::os::{Environment, process};

pub fn serve_stdio() -> Result<()> {
    const DOING: &str = "serve MCP";
    let tools = agent::Tools::new(harness_environment());
    let runtime = call::runtime()?;
    let served = runtime.block_on(async {
        let service = tools.serve(rmcp::transport::stdio()).await.context(DOING)?;
        service.waiting().await.context(DOING).map(drop)
    });
    // A tool that is still waiting has nobody left to answer.
    runtime.shutdown_background();
    served
}

/// A harness gives its servers only a few variables, but a command needs all of the agent's.
fn harness_environment() -> Environment {
    let own: Environment = std::env::vars_os().collect();
    let id = OsStr::new(crate::team::AGENT_ID);
    let harness = process::invoker().and_then(|harness| process::environment(harness.pid));
    let mut env = harness.filter(|env| own.contains_key(id) && env.get(id) == own.get(id));
    env.iter_mut().for_each(|env| env.extend(own.clone()));
    env.unwrap_or(own)
}
