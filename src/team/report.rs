//! What a sender is told of its message, wherever that went.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

use crate::error::{Error, Result};
use crate::model::id::MessageId;
use crate::model::mail::{Outcome, Receipt};
use crate::model::peer::Hosted;

#[derive(Debug, Serialize)]
pub struct Report {
    pub id: Hosted<MessageId>,
    pub receipt: Fate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What went wrong once the message had been stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Known(Receipt),
    /// The host that it was sent to did not answer.
    Unknown,
}

impl Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(receipt) => receipt.fmt(f),
            Self::Unknown => f.pad("unknown"),
        }
    }
}

impl Serialize for Fate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<Outcome> for Report {
    fn from(Outcome { id, receipt, reason }: Outcome) -> Self {
        Self { id: id.into(), receipt: Fate::Known(receipt), reason, warning: None }
    }
}

impl Report {
    /// An error unless the message has arrived or is on its way.
    pub fn check(&self) -> Result<()> {
        let Self { id, reason, .. } = self;
        let Fate::Known(receipt) = self.receipt else {
            let reason = reason.as_deref().unwrap_or_default();
            return Err(Error::unknown(format!("no receipt came for {id}: {reason}")).hint(
                format!(
                    "ask with `gang receipt {id}`, or send the same text with `--retry {id}`, \
                 which cannot deliver it twice"
                ),
            ));
        };
        let checked = Outcome { id: id.local.clone(), receipt, reason: reason.clone() }.check();
        checked.map_err(|error| match &id.host {
            Some(host) if receipt == Receipt::Unverified => {
                error.hint(format!("have the pane on {host} looked at before you send it again"))
            }
            _ => error,
        })
    }
}

pub(super) fn already_stored(trouble: &Error) -> String {
    format!("{}; the message is stored, so do not send it again", trouble.message)
}
