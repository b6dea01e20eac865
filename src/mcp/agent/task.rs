//! The tools of a job's worker: one for each `gang task` command.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;

use super::{Tools, optional};
use crate::error::Result;
use crate::model::body::Body;
use crate::model::job::engine::Report;
use crate::work::{Assignment, WaitFor};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Done {
    /// What you changed and how you checked it. It becomes the commit message.
    summary: Option<String>,
    /// For a review only: each fault that should stop the change from landing.
    #[serde(default)]
    findings: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Said {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ack {
    /// The answer's ID, such as q1.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// A duration such as 1h30m, a local HH:MM, or an RFC3339 time.
    until: Option<String>,
    /// Another task, as JOB/TASK.
    task: Option<String>,
    /// The ID of a GitHub Actions run; needs check_name.
    github_run: Option<u64>,
    check_name: Option<String>,
    /// One of the project's probes.
    probe: Option<String>,
    /// When to give up and ask a person; after 24h unless given.
    deadline: Option<String>,
}

#[tool_router(router = task_router, vis = "pub(super)")]
impl Tools {
    #[tool(description = "Hand in your job's task. gang commits and checks it.")]
    async fn task_done(&self, Parameters(args): Parameters<Done>) -> CallToolResult {
        self.report(move || {
            let summary = args.summary.filter(|summary| !summary.trim().is_empty());
            let findings = args.findings.iter().map(|it| text(it)).collect::<Result<_>>()?;
            Ok(Report::Done { summary: summary.as_deref().map(text).transpose()?, findings })
        })
        .await
    }

    #[tool(description = "Ask a question about your task. The answer comes as mail.")]
    async fn task_ask(&self, Parameters(args): Parameters<Said>) -> CallToolResult {
        self.report(move || text(&args.text).map(Report::Ask)).await
    }

    #[tool(description = "Say that something outside your worktree blocks your task.")]
    async fn task_block(&self, Parameters(args): Parameters<Said>) -> CallToolResult {
        self.report(move || text(&args.text).map(Report::Block)).await
    }

    #[tool(description = "Give your task up, and say why.")]
    async fn task_fail(&self, Parameters(args): Parameters<Said>) -> CallToolResult {
        self.report(move || text(&args.text).map(Report::Fail)).await
    }

    #[tool(description = "Confirm that you have an answer.")]
    async fn task_ack(&self, Parameters(args): Parameters<Ack>) -> CallToolResult {
        self.report(move || Ok(Report::Ack(args.id))).await
    }

    #[tool(description = "Rest until one condition holds. gang then mails you.")]
    async fn task_wait(&self, Parameters(args): Parameters<Wait>) -> CallToolResult {
        self.call(move |team, caller| {
            let Wait { until, task, github_run, check_name, probe, deadline } = args;
            let (until, deadline) = (optional(until)?, optional(deadline)?);
            let wait = WaitFor { until, task, github_run, check_name, probe, deadline };
            Ok(Assignment::of(team.settings, Some(caller))?.wait(wait)?.into())
        })
        .await
    }

    #[tool(
        description = "Your task, its constraints and its answers.",
        annotations(read_only_hint = true)
    )]
    async fn task_show(&self) -> CallToolResult {
        self.call(|team, caller| Ok(Assignment::of(team.settings, Some(caller))?.show()?.into()))
            .await
    }
}

impl Tools {
    async fn report(
        &self,
        report: impl FnOnce() -> Result<Report> + Send + 'static,
    ) -> CallToolResult {
        self.call(|team, caller| {
            Ok(Assignment::of(team.settings, Some(caller))?.report(report()?)?.into())
        })
        .await
    }
}

fn text(text: &str) -> Result<String> {
    Body::new(text).map(String::from)
}
