//! What carries over when an agent's harness is started again: by a rehitch, or by a restore.

use super::Machine;
use crate::model::agent::{Agent, Boot, Live, Status, Verdict, remember};
use crate::model::event::{Actor, EventKind};
use crate::model::id::MessageId;
use crate::model::renewal::{Method, Phase};
use crate::model::text::sha256;

impl Agent {
    /// The notice that tells its hitcher of its present failure.
    pub fn failure_notice(&self) -> MessageId {
        self.notice_id(&format!("failed-{}", self.failures.saturating_sub(1)))
    }

    pub(super) fn notice_id(&self, cause: &str) -> MessageId {
        MessageId::derived("hitch", format_args!("{cause}-{}", self.boot.opener))
    }
}

impl Machine<'_> {
    /// Fits an unfinished renewal to a harness that is about to start anew, and returns a waiting
    /// message that can open that run.
    pub fn carry_over(&mut self) -> Option<MessageId> {
        if let Some(renewal) = self.agent.renewing().cloned() {
            let uncleared = renewal.method == Method::Clear && self.agent.is_unrenewed(&renewal);
            match renewal.phase {
                _ if !self.holds(&renewal.note) => {
                    self.end_renewal(Phase::Failed, "the harness stopped as its note was typed");
                }
                _ if renewal.method == Method::Rehitch => self.enter(Phase::Continuing, None),
                Phase::Continuing if !uncleared => {}
                _ => self.enter(Phase::Queued, Some("the harness is starting again")),
            }
        }
        let note = self.agent.renewing().filter(|renewal| renewal.phase == Phase::Continuing);
        let opener = note.map_or(&self.agent.boot.opener, |renewal| &renewal.note);
        self.holds(opener).then(|| opener.clone())
    }

    /// The old run is over. With no conversation to resume, the next starts a new one.
    pub fn relaunch(&mut self, boot: Boot, nonce: &str) {
        self.abandon_typed("the harness was restarted before it was seen to run");
        let agent = &mut *self.agent;
        if let Some(session) = agent.session.take_if(|_| boot.resume.is_none()) {
            remember(&mut agent.retired_sessions, session.id);
        }
        agent.boot = boot;
        agent.nonce_digest = sha256(nonce);
        (agent.status, agent.failure) = (Status::Booting, None);
        (agent.verdict, agent.live) = (Verdict::default(), Live::default());
    }

    /// `heard` says whether its hitcher has been told that it failed.
    pub fn restored(&mut self, actor: Actor, heard: bool) {
        self.log(self.event(EventKind::Restored).actor(actor));
        if heard {
            let text = format!("{} has been restored and is starting again.", self.agent.name);
            self.tell_hitcher(&format!("restored-{}", self.agent.failures), text);
        }
    }
}
