//! The tools of a job's worker: one for each `gang task` command.

use std::path::PathBuf;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;

use super::{Tools, optional};
use crate::error::Result;
use crate::model::body::Body;
use crate::model::job::council;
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
    /// For a council's question only: the file in your directory that holds your answer.
    answer: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// A JSON or CUE file of tasks, in your directory.
    file: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Vote {
    /// The candidates' letters, best first, such as B,A,C.
    rank: String,
    reason: Option<String>,
    /// For a judge: each fault, as "B: TEXT".
    #[serde(default)]
    defects: Vec<String>,
    /// For a chair: the numbers of the defects that the winner's author must put right.
    #[serde(default)]
    fix: Vec<usize>,
    /// For a chair: each defect that needs no change, as "NUMBER: WHY".
    #[serde(default)]
    close: Vec<String>,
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
        self.call(move |team, caller| {
            let (Done { summary, findings, answer }, task) =
                (args, Assignment::of(team.settings, Some(caller))?);
            let done = Report::Done { summary: any_text(summary)?, findings: texts(&findings)? };
            let answer = answer.filter(|file| !file.as_os_str().is_empty());
            Ok(answer.map_or_else(|| task.report(done), |file| task.answer(&file))?.into())
        })
        .await
    }

    #[tool(description = "As an architect, hand in your plan.")]
    async fn task_plan(&self, Parameters(args): Parameters<Plan>) -> CallToolResult {
        self.call(move |team, caller| {
            Ok(Assignment::of(team.settings, Some(caller))?.plan(&args.file)?.into())
        })
        .await
    }

    #[tool(
        description = "As a council's judge, rank the candidates; as its chair, name the winner."
    )]
    async fn task_vote(&self, Parameters(args): Parameters<Vote>) -> CallToolResult {
        self.report(move || {
            let Vote { rank, reason, defects, fix, close } = args;
            let (reason, defects, close) = (any_text(reason)?, texts(&defects)?, texts(&close)?);
            Ok(Report::Vote(council::Vote { rank, reason, defects, fix, close }))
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

fn texts(texts: &[String]) -> Result<Vec<String>> {
    texts.iter().map(|it| text(it)).collect()
}

/// Models fill a field that they have no use for with nothing.
fn any_text(given: Option<String>) -> Result<Option<String>> {
    given.filter(|it| !it.trim().is_empty()).as_deref().map(text).transpose()
}

fn text(text: &str) -> Result<String> {
    Body::new(text).map(String::from)
}
