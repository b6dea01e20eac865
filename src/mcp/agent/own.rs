//! What an agent does to its own conversation.

use chrono::{Local, Utc};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::json;

use super::{ROWS, Tools, optional};
use crate::error::Error;
use crate::model::body::Body;
use crate::model::text::title;
use crate::model::time::When;
use crate::team;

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

#[tool_router(router = own_router, vis = "pub(super)")]
impl Tools {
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
}
