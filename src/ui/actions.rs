//! What the dashboard's keys do: the same as the commands of the same names.

use super::app::Notice;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{AgentName, JobId, TaskName};
use crate::model::story::Tone;
use crate::team::{Send, Settings, Signature, Team};
use crate::work::{Docket, Landing};

const SIGNATURE: &str = "operator";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Send {
        to: AgentName,
        text: String,
    },
    Interrupt(AgentName),
    Compact(AgentName),
    Drop(AgentName),
    Respond {
        job: JobId,
        task: TaskName,
        question: String,
        text: String,
    },
    /// The digest is that of the diff which is on the screen.
    Land {
        job: JobId,
        digest: String,
    },
}

impl Action {
    /// `None` for an action that is confirmed and not written.
    pub fn text(&mut self) -> Option<&mut String> {
        match self {
            Self::Send { text, .. } | Self::Respond { text, .. } => Some(text),
            _ => None,
        }
    }

    /// What stands before the text, or is asked before anything is done.
    pub fn prompt(&self) -> String {
        match self {
            Self::Send { to, .. } => format!("To {to}:"),
            Self::Interrupt(name) => format!("Interrupt {name}?"),
            Self::Compact(name) => format!("Compact {name}?"),
            Self::Drop(name) => format!("Drop {name}, and end all that it started?"),
            Self::Respond { job, task, question, .. } => format!("Answer {job}/{task} {question}:"),
            Self::Land { job, .. } => format!("Land job {job}, exactly as shown?"),
        }
    }

    pub fn under_way(&self) -> Notice {
        let doing = match self {
            Self::Send { to, .. } => format!("Sending to {to}…"),
            Self::Interrupt(name) => format!("Interrupting {name}…"),
            Self::Compact(name) => format!("Compacting {name}…"),
            Self::Drop(name) => format!("Dropping {name}…"),
            Self::Respond { task, .. } => format!("Answering {task}…"),
            Self::Land { job, .. } => format!("Landing job {job}…"),
        };
        Notice::new(Tone::Quiet, &doing)
    }

    pub fn perform(&self, settings: &Settings) -> Result<Notice> {
        let team = Team::open(settings)?;
        let done = match self {
            Self::Send { to, text } => return send(&team, to, text),
            Self::Interrupt(name) => {
                team.interrupt(&team.agent(name)?, None)?;
                format!("Interrupted {name}")
            }
            Self::Compact(name) => {
                let renewed = team.compact(Some(name), None)?;
                renewed.check()?;
                format!("Compaction of {name}: {}", renewed.renewal.phase)
            }
            Self::Drop(name) => team.drop_agent(name).map(|()| format!("Dropped {name}"))?,
            Self::Respond { job, task, question, text } => {
                let docket = Docket::open(settings, job)?;
                let asking = docket.view()?.tasks.into_iter().find(|it| it.name == *task);
                if asking.and_then(|it| it.question).is_none_or(|open| open.id != *question) {
                    return Err(Error::refused(format!("{question} is no longer open")));
                }
                docket.respond(task, &Body::new(text)?).map(|()| format!("Answered {task}"))?
            }
            Self::Land { job, digest } => {
                let changes = Docket::open(settings, job)?.land(digest, Landing::FastForward)?;
                format!("Landed job {job}: {}", changes.join("; "))
            }
        };
        Ok(Notice::new(Tone::Good, &done))
    }
}

/// An error means that the message was not stored.
fn send(team: &Team, to: &AgentName, text: &str) -> Result<Notice> {
    let operator = SIGNATURE.parse().map_err(Error::failed)?;
    let from = team.caller()?.agent().is_none().then_some(Signature::Declared(operator));
    let report = team.send(Send { from, ..Send::new(to.clone(), Body::new(text)?) })?;
    let tone = if report.check().is_ok() { Tone::Good } else { Tone::Bad };
    let why = report.warning.or(report.reason).map(|why| format!(": {why}"));
    Ok(Notice::new(tone, &format!("To {to}: {}{}", report.receipt, why.unwrap_or_default())))
}
