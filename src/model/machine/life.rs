//! An agent's status: booting, becoming active, failing, recovering and being dropped.

use super::{BOOT_BUDGET, Machine};
use crate::error::{Error, Result};
use crate::model::agent::{Live, Pane, Status, Submit, Verdict};
use crate::model::event::{Actor, EventKind};
use crate::model::id::{AgentName, Token};
use crate::model::mail::Receipt;
use crate::model::observation::{Composer, View};
use crate::model::renewal::{Method, Phase};
use crate::model::time::Time;

impl Machine<'_> {
    pub fn spawned(&mut self, pane: Pane) {
        self.log(self.event(EventKind::HitchSpawned).pane(pane.id.clone()));
        self.saw_processes(pane.process.is_some());
        self.agent.pane = Some(pane);
        self.agent.status = Status::Booting;
        self.agent.boot.deadline = Some(self.boot_deadline());
    }

    pub(super) fn boot_deadline(&self) -> Time {
        self.now + self.rules.boot_budget.unwrap_or(BOOT_BUDGET)
    }

    /// Logs each change in whether a command could check this agent's processes.
    pub fn saw_processes(&mut self, visible: bool) {
        if std::mem::replace(&mut self.agent.processes_hidden, !visible) == visible {
            self.log(self.event(match visible {
                true => EventKind::ProcessVerificationAvailable,
                false => EventKind::ProcessVerificationUnavailable,
            }));
        }
    }

    pub(super) fn watch_boot(&mut self, view: &View) {
        if self.agent.status != Status::Booting {
            return;
        }
        if self.is_ready(view)
            && let Some(pane) = &mut self.agent.pane
        {
            pane.command.get_or_insert_with(|| view.input.command.clone());
        }
        let name = &self.agent.name;
        match (&view.composer, self.agent.boot.deadline) {
            (Composer::Dialog(_), Some(_)) if !self.agent.live.doubts_dialog() => {
                let text = format!(
                    "{name} is stopped at a startup dialog that only a person may answer, \
                     through `gang attach {name}`. Its first message follows by itself."
                );
                self.agent.boot.deadline = None;
                self.log(self.event(EventKind::HitchBlocked));
                self.tell_hitcher("blocked", text);
            }
            // A submit has a deadline of its own, and a person who is typing has none.
            (Composer::Dialog(_) | Composer::Draft(_) | Composer::Folded(..), _) => {}
            _ if self.agent.live.submit.is_some() => {}
            (_, None) => self.agent.boot.deadline = Some(self.boot_deadline()),
            (_, Some(deadline)) if self.now >= deadline && self.cannot_open(view) => {
                self.fail(format!(
                    "the harness was not ready in time; look at `gang capture {name}`, then run \
                     `gang hitch {name} --recover`, `gang restore {name}` or `gang drop {name}`"
                ));
            }
            _ => {}
        }
    }

    /// A crash can leave the first message settled on disk, and the agent still waiting for it.
    fn cannot_open(&self, view: &View) -> bool {
        self.hold(view).is_some() || !self.holds(&self.agent.boot.opener)
    }

    /// The message that ends the boot has a new receipt.
    pub(super) fn opened(&mut self, receipt: Receipt) {
        self.agent.boot.opened = receipt;
        if self.agent.status == Status::Booting {
            self.agent.status = Status::Active;
            self.agent.boot.deadline = None;
            self.log(self.event(EventKind::HitchReady).status(receipt.as_str()));
        }
    }

    /// A hitch holds the lock until it has made a pane, so a bare claim is one whose hitch died.
    pub fn expire_claim(&mut self) {
        if self.agent.status == Status::Starting {
            let name = &self.agent.name;
            self.fail(format!("its hitch was cut short; run `gang drop {name}` and hitch again"));
        }
    }

    /// Waiting mail is kept: the agent may yet be recovered.
    pub fn fail(&mut self, reason: String) {
        if matches!(self.agent.status, Status::Failed | Status::Dropping) {
            return;
        }
        self.agent.status = Status::Failed;
        self.abandon_typed("the agent failed before it was seen to run");
        self.log(self.event(EventKind::HitchFailed).reason(&reason));
        if let Some(renewal) = self.agent.renewing().filter(|r| r.method == Method::Rehitch) {
            self.log(self.event(EventKind::RehitchFailed).id(renewal.id.as_str()).reason(&reason));
        }
        let cause = format!("failed-{}", self.agent.failures);
        self.tell_hitcher(&cause, format!("{} failed: {reason}", self.agent.name));
        self.agent.failures += 1;
        self.agent.failure = Some(reason);
        self.agent.verdict = Verdict::default();
        self.agent.live = Live::default();
    }

    /// Carries on with a startup that ran out of time or was left in the composer. It never types
    /// the message a second time. Returns the mark for an Enter, if one is to be pressed.
    pub fn recover(&mut self, view: &View, id: Token) -> Result<Option<String>> {
        let name = &self.agent.name;
        let look = format!("look at `gang capture {name}`");
        let clear = self.agent.renewing().filter(|renewal| renewal.is_doubtful_clear());
        if clear.is_some_and(|clear| self.holds(&clear.note)) {
            self.enter(Phase::Continuing, None);
            return Ok(None);
        }
        let (receipt, way_out) = match clear {
            Some(_) => (
                Receipt::Unverified,
                format!("`gang compact {name} --interrupt` releases its mail"),
            ),
            None => {
                let afresh = format!("to start afresh, `gang drop {name}` and hitch again");
                (self.agent.boot.opened, afresh)
            }
        };
        match receipt {
            Receipt::Queued if self.agent.status == Status::Failed => {
                if !matches!(view.composer, Composer::Empty | Composer::Dialog(_)) {
                    let cause =
                        format!("{name} shows neither an empty composer nor a known dialog");
                    return Err(Error::attention(cause).hint(look));
                }
                let text = format!("{name} has recovered and is starting again.");
                (self.agent.status, self.agent.failure) = (Status::Booting, None);
                self.agent.boot.deadline = Some(self.boot_deadline());
                self.log(self.event(EventKind::BootReopened));
                self.tell_hitcher(&format!("recovered-{}", self.agent.failures), text);
                Ok(None)
            }
            Receipt::Unverified => {
                let Some(echo) = self.agent.live.echo.take_if(|echo| echo.is_shown(view)) else {
                    let cause = format!(
                        "the first message of {name} is not in its composer, \
                         so it may or may not have been submitted"
                    );
                    return Err(Error::unknown(cause).hint(format!("{look}; {way_out}")));
                };
                self.agent.awaited.retain(|sent| !echo.mail.iter().any(|own| own.id == sent.id));
                let submit = Submit::new(id, echo.mail, echo.trace, view, self.now);
                let mark = submit.mark(1);
                self.agent.live.submit = Some(submit);
                Ok(Some(mark))
            }
            Receipt::Queued | Receipt::Accepted | Receipt::Delivered | Receipt::Failed => Ok(None),
        }
    }

    pub fn rename(&mut self, name: AgentName, actor: Actor) {
        let previous = std::mem::replace(&mut self.agent.name, name);
        self.log(self.event(EventKind::Renamed).reason(format!("was {previous}")).actor(actor));
    }

    pub fn begin_drop(&mut self, actor: Actor) {
        self.agent.status = Status::Dropping;
        self.log(self.event(EventKind::DropStarted).actor(actor));
    }

    pub fn finish_drop(&mut self) {
        self.abandon_typed("the agent was dropped before it was seen to run");
        self.fail_inbox("the agent was dropped");
        self.log(self.event(EventKind::DropFinished));
    }
}
