//! What the dashboard's keys do to an agent: the same as the commands of the same names.

use super::app::Notice;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::AgentName;
use crate::model::story::Tone;
use crate::team::{Send, Settings, Signature, Team};

const SIGNATURE: &str = "operator";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub name: AgentName,
    pub deed: Deed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deed {
    Send(String),
    Interrupt,
    Compact,
    Drop,
}

impl Action {
    /// What stands before the text of a message, or is asked before anything else is done.
    pub fn prompt(&self) -> String {
        let name = &self.name;
        match self.deed {
            Deed::Send(_) => format!("To {name}:"),
            Deed::Interrupt => format!("Interrupt {name}?"),
            Deed::Compact => format!("Compact {name}?"),
            Deed::Drop => format!("Drop {name}, and end all that it started?"),
        }
    }

    pub fn under_way(&self) -> Notice {
        let doing = match self.deed {
            Deed::Send(_) => "Sending to",
            Deed::Interrupt => "Interrupting",
            Deed::Compact => "Compacting",
            Deed::Drop => "Dropping",
        };
        Notice::new(Tone::Quiet, &format!("{doing} {}…", self.name))
    }

    /// An error for a message means that it was not stored.
    pub fn perform(&self, settings: &Settings) -> Result<Notice> {
        let (team, name) = (Team::open(settings)?, &self.name);
        let done = match &self.deed {
            Deed::Send(text) => {
                let operator = SIGNATURE.parse().map_err(Error::failed)?;
                let from =
                    team.caller()?.agent().is_none().then_some(Signature::Declared(operator));
                let report =
                    team.send(Send { from, ..Send::new(name.clone(), Body::new(text)?) })?;
                let tone = if report.check().is_ok() { Tone::Good } else { Tone::Bad };
                let why = report.warning.or(report.reason).map(|why| format!(": {why}"));
                let text = format!("To {name}: {}{}", report.receipt, why.unwrap_or_default());
                return Ok(Notice::new(tone, &text));
            }
            Deed::Interrupt => {
                team.interrupt(&team.agent(name)?, None)?;
                format!("Interrupted {name}")
            }
            Deed::Compact => {
                let renewed = team.compact(Some(name), None)?;
                renewed.check()?;
                format!("Compaction of {name}: {}", renewed.renewal.phase)
            }
            Deed::Drop => team.drop_agent(name).map(|()| format!("Dropped {name}"))?,
        };
        Ok(Notice::new(Tone::Good, &done))
    }
}
