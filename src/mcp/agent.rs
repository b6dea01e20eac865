//! The tools of an agent, each named after its command.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use chrono::{Local, Utc};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{in_team, parse, present};
use crate::error::{Context, Error, Result};
use crate::model::agent::Agent;
use crate::model::body::Body;
use crate::model::id::AgentName;
use crate::model::text::{option_value, title};
use crate::model::time::{Span, When};
use crate::os::Environment;
use crate::team::{self, Report, Team};

const ROWS: usize = 100;
/// Shorter than the harness's patience with a tool.
const LONGEST_WAIT: Duration = Duration::from_secs(100);

pub struct Tools {
    env: Arc<Environment>,
}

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnyAgent {
    /// An agent's name.
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Capture {
    name: Option<String>,
    /// Only the last so many lines.
    lines: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    name: String,
    /// A duration; 30s unless given, and at most 100s.
    timeout: Option<String>,
}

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
struct OptionalNote {
    /// One line: where your saved state is, and what to do next.
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    /// One line: where your saved state is, and what to do next.
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Title {
    text: String,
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
struct Limits {
    /// What this agent last saw; your own reading unless given.
    name: Option<String>,
    /// Ask this harness instead.
    collar: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Snooze {
    /// A duration, a local HH:MM or an RFC3339 time; your provider's reset unless given.
    at: Option<String>,
    /// What to tell you then.
    note: Option<String>,
    /// Only list the wakes.
    #[serde(default)]
    status: bool,
    /// Only cancel your wakes, or the one that `id` names.
    #[serde(default)]
    clear: bool,
    id: Option<String>,
}

#[tool_router]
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
        self.call(|team, _| {
            Ok(team.queue(optional(args.name)?.as_ref(), ROWS)?.to_json("messages"))
        })
        .await
    }

    #[tool(description = "The agents and what each is doing.", annotations(read_only_hint = true))]
    async fn roster(&self) -> CallToolResult {
        self.call(|team, _| Ok(team.roster(ROWS)?.to_json("agents"))).await
    }

    #[tool(description = "An agent's state, or your own.", annotations(read_only_hint = true))]
    async fn status(&self, Parameters(args): Parameters<AnyAgent>) -> CallToolResult {
        self.call(|team, _| Ok(json!(team.status(team.subject(optional(args.name)?.as_ref())?)?)))
            .await
    }

    #[tool(description = "An agent's pane as text.", annotations(read_only_hint = true))]
    async fn capture(&self, Parameters(args): Parameters<Capture>) -> CallToolResult {
        self.call(move |team, _| {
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
        self.call(|team, _| Ok(json!(team.context(team.subject(optional(args.name)?.as_ref())?)?)))
            .await
    }

    #[tool(description = "A provider's usage limits and pace.", annotations(read_only_hint = true))]
    async fn limits(&self, Parameters(args): Parameters<Limits>) -> CallToolResult {
        self.call(|team, _| {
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

    #[tool(description = "Have yourself woken later. End your turn afterwards.")]
    async fn snooze(&self, Parameters(args): Parameters<Snooze>) -> CallToolResult {
        self.call(move |team, _| match args {
            Snooze { status: false, clear: false, id: None, at, note } => {
                let at = optional::<When>(at)?.map(|when| when.resolve(Utc::now(), &Local));
                let (wake, watched) =
                    team.snooze(at, note.as_deref().map(Body::new).transpose()?)?;
                Ok(json!({"id": wake.id, "due_at": wake.due_at, "watchdog_available": watched}))
            }
            Snooze { status: true, clear: false, id: None, at: None, note: None } => {
                Ok(team::Listing::of(team.wakes()?, ROWS).to_json("wakes"))
            }
            Snooze { status: false, clear: true, id, at: None, note: None } => {
                Ok(json!({"cleared": team.clear_wakes(optional(id)?.as_ref())?}))
            }
            _ => Err(Error::usage("give `at` and `note`, or `status`, or `clear` and `id`")),
        })
        .await
    }

    #[tool(description = "Your own name.", annotations(read_only_hint = true))]
    async fn whoami(&self) -> CallToolResult {
        self.call(|_, caller| Ok(caller.name.as_str().into())).await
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

    #[tool(description = "Compact your context once you end this turn.")]
    async fn compact(&self, Parameters(args): Parameters<OptionalNote>) -> CallToolResult {
        self.call(move |team, _| {
            let note = args.note.as_deref().map(Body::new).transpose()?;
            Ok(team.compact(None, note)?.summary().into())
        })
        .await
    }

    #[tool(description = "Start your conversation afresh once you end this turn.")]
    async fn clear(&self, Parameters(args): Parameters<Note>) -> CallToolResult {
        self.call(move |team, _| Ok(team.clear(Body::new(&args.note)?)?.summary().into())).await
    }

    #[tool(description = "Restart your harness once you end this turn.")]
    async fn rehitch(&self, Parameters(args): Parameters<Note>) -> CallToolResult {
        self.call(move |team, _| Ok(team.rehitch(Body::new(&args.note)?, false)?.summary().into()))
            .await
    }

    // A tool of its own, because it installs software and so must not be approved in advance.
    #[tool(description = "Update your harness, then restart it once you end this turn.")]
    async fn rehitch_upgrade(&self, Parameters(args): Parameters<Note>) -> CallToolResult {
        self.call(move |team, _| Ok(team.rehitch(Body::new(&args.note)?, true)?.summary().into()))
            .await
    }

    #[tool(description = "Name your conversation.")]
    async fn title(&self, Parameters(args): Parameters<Title>) -> CallToolResult {
        self.call(move |team, caller| {
            team.title(caller, title(&args.text).map_err(Error::usage)?).map(|_| "queued".into())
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

    #[tool(description = "End an agent that you hitched.", annotations(destructive_hint = true))]
    async fn drop(&self, Parameters(args): Parameters<Named>) -> CallToolResult {
        self.call(move |team, _| {
            team.drop_agent(&parse::<AgentName>(&args.name)?).map(|()| "dropped".into())
        })
        .await
    }
}

#[tool_handler(router = (Self::tool_router() + Self::task_router()), name = "gang", instructions = "Mail and manage your teammates.")]
impl ServerHandler for Tools {}

impl Tools {
    pub fn new(env: Environment) -> Self {
        Self { env: Arc::new(env) }
    }

    /// Each call starts from the stored state, exactly as a command does.
    pub(super) async fn call(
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
}

fn receipt(report: &Report) -> Result<Value> {
    report.check().map(|()| json!(report))
}

pub(super) fn optional<T: FromStr<Err = String>>(text: Option<String>) -> Result<Option<T>> {
    text.as_deref().map(parse).transpose()
}
