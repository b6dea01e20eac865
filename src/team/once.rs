//! Taking in mail from a sender that may repeat it, because its connection can drop at any step.

use super::Team;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{AgentName, MessageId};
use crate::model::mail::Sender;
use crate::model::text::sha256;
use crate::store::Ledger;

impl Team<'_> {
    /// Stores a message for an agent, unless the team has had one with this ID.
    ///
    /// A message is always either in an inbox or has a receipt, and receipts last as long as the
    /// team, so that is the whole proof. The ledger only catches an ID reused for other text.
    pub(super) fn post_once(
        &self,
        ledger: &Ledger,
        id: &MessageId,
        from: Sender,
        to: &AgentName,
        body: Body,
    ) -> Result<()> {
        // The ID already belongs to one host or mailbox, and a sender may be renamed between tries.
        let digest = sha256(format!("{to} {}", body.as_str()));
        let _lock = ledger.lock()?.ok_or_else(|| Error::refused("the sender has been removed"))?;
        if self.find_receipt(id)?.is_none() {
            let to = self.agent(to)?;
            let envelope = self.address(id.clone(), from, &to, body)?;
            ledger.note(id, &digest)?;
            self.post(&to, envelope, None).map(drop)
        } else if ledger.contradicts(id, &digest)? {
            Err(Error::refused("this repeats the ID or key of a different message"))
        } else {
            Ok(())
        }
    }
}
