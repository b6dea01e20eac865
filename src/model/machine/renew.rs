//! Seeing a compaction, a clear or a restart through, from the request to the note's arrival.

use chrono::TimeDelta;

use super::plan::{Hold, Step};
use super::{INPUT_BUDGET, Machine, Notice, Ready};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Errand, Status};
use crate::model::event::{Actor, EventKind};
use crate::model::id::MessageId;
use crate::model::mail::{Purpose, Receipt};
use crate::model::observation::{View, Work};
use crate::model::renewal::{Method, Phase, Renewal};
use crate::model::time::seconds;

/// A harness that has been at rest this long has nothing more to say about what it just did.
const SETTLED: TimeDelta = seconds(2);

impl Agent {
    /// The renewal that other mail has to wait for.
    pub fn renewing(&self) -> Option<&Renewal> {
        self.renewal.as_ref().filter(|renewal| renewal.holds_mail())
    }

    /// Whether a clear has been submitted, and no new conversation has been heard of since.
    pub(super) fn awaits_clear(&self) -> bool {
        self.renewing().is_some_and(|renewal| {
            renewal.method == Method::Clear
                && renewal.phase != Phase::Queued
                && self.is_unrenewed(renewal)
        })
    }

    /// Whether the conversation is still the one in which the renewal was submitted.
    pub(super) fn is_unrenewed(&self, renewal: &Renewal) -> bool {
        self.session.as_ref().map(|session| &session.id) == renewal.previous_session_id.as_ref()
    }
}

impl Machine<'_> {
    /// The caller stores the note before it stores the agent.
    pub fn request_renewal(&mut self, renewal: Renewal, actor: Actor) -> Result<()> {
        let name = &self.agent.name;
        if self.agent.status != Status::Active {
            return Err(Error::refused(format!("{name} is {}", self.agent.status)));
        } else if let Some(Renewal { method, phase, .. }) = self.agent.renewing() {
            return Err(Error::refused(format!("{name} already has a {method} that is {phase}"))
                .hint(format!(
                    "wait for it, or give it up with `gang compact {name} --interrupt`"
                )));
        } else if renewal.method != Method::Compact && self.agent.session.is_none() {
            return Err(Error::refused(format!(
                "the harness of {name} has reported no conversation"
            ))
            .hint("check that gang's hooks are allowed to run in it"));
        }
        let kind = match renewal.method {
            Method::Compact => EventKind::CompactionRequested,
            Method::Clear => EventKind::ClearRequested,
            Method::Rehitch => EventKind::RehitchRequested,
        };
        self.log(self.event(kind).id(renewal.id.as_str()).actor(actor));
        self.agent.renewal = Some(renewal);
        Ok(())
    }

    /// Gives up whatever renewal holds the agent's mail, and stops a compaction that is running.
    pub fn abandon_renewal(&mut self, view: &View) -> Result<()> {
        let name = &self.agent.name;
        let standing = self.agent.renewing().map(|renewal| (renewal.method, renewal.phase));
        // Before either the screen or a hook names it, it is the only work outside a turn.
        let unnamed = standing == Some((Method::Compact, Phase::Submitted))
            && view.work == Work::Busy
            && self.agent.live.turns.open.is_none();
        let compacting = self.is_compacting(view) || unnamed;
        match standing {
            Some((_, Phase::Queued | Phase::Unverified)) => {
                self.end_renewal(Phase::Cancelled, "it was given up");
            }
            Some((Method::Compact, Phase::Submitted)) => {
                self.end_renewal(Phase::Unverified, "it was interrupted");
            }
            Some((method, phase)) => {
                return Err(Error::refused(format!(
                    "the {method} of {name} is {phase}, past recall"
                ))
                .hint(format!("`gang wait {name}` returns when it is over")));
            }
            None if compacting => {}
            None => return Err(Error::refused(format!("{name} has no compaction to interrupt"))),
        }
        if compacting {
            self.request_interrupt();
        }
        Ok(())
    }

    /// The next step, for as long as a renewal keeps other mail waiting.
    pub(super) fn follow_renewal(&mut self, view: &View) -> Option<Step> {
        self.cancel_stray_notes();
        let renewal = self.agent.renewing().filter(|_| self.agent.status == Status::Active)?;
        let (method, phase, note) = (renewal.method, renewal.phase, renewal.note.clone());
        let obstacle = self.hold(view).filter(|&hold| hold != Hold::Renewing);
        let unrest = obstacle.or_else(|| self.has_native_work(view).then_some(Hold::Busy));
        match (phase, unrest) {
            (Phase::Queued, Some(hold)) => self.renewal_waits(hold),
            (Phase::Queued | Phase::Submitted, None) if method == Method::Rehitch => {
                return Some(Step::Restart);
            }
            (Phase::Queued, None) if method == Method::Clear => {
                return Some(Step::Command(Errand::Clear));
            }
            (Phase::Queued, None) => return Some(Step::Command(Errand::Compact)),
            (Phase::Submitted, _) => {
                self.await_effect(view, unrest.is_none());
                if self.agent.renewal.as_ref()?.phase != Phase::Submitted {
                    return self.follow_renewal(view);
                }
            }
            (Phase::Continuing, _) if obstacle.is_none() => {
                if let Some(note) = self.inbox.iter().find(|mail| mail.id == note) {
                    return Some(Step::Type(vec![note.clone()]));
                }
                self.end_renewal(Phase::Unverified, "its note is no longer stored");
                return self.follow_renewal(view);
            }
            _ => {}
        }
        Some(self.held(obstacle.unwrap_or(Hold::Renewing)))
    }

    /// A crash between storing a note and storing its request leaves a note that announces nothing.
    fn cancel_stray_notes(&mut self) {
        let opener = self.agent.boot.opener.clone();
        let wanted = self.agent.renewing().map(|renewal| renewal.note.clone());
        self.cancel("the request that it belongs to was not stored", |mail| {
            matches!(mail.purpose, Some(Purpose::Resume | Purpose::Clear))
                && mail.id != opener
                && Some(&mail.id) != wanted.as_ref()
        });
    }

    /// Whether the harness is working, or holds input that it has yet to run.
    pub(super) fn has_native_work(&self, view: &View) -> bool {
        self.is_working(view)
            || !view.queue.is_empty()
            || self.agent.awaited.iter().any(|sent| sent.receipt == Receipt::Accepted)
    }

    fn renewal_waits(&mut self, hold: Hold) {
        let known = self.agent.renewal.as_ref().and_then(|renewal| renewal.reason.as_deref());
        if known != Some(hold.as_str()) {
            self.enter(Phase::Queued, Some(hold.as_str()));
        }
    }

    /// The command has left the composer. Hooks say that it worked; only time says that it did not.
    fn await_effect(&mut self, view: &View, at_rest: bool) {
        let (now, rules) = (self.now, self.rules);
        let failure = self.agent.live.turns.failure.as_ref().map(|failure| failure.message.clone());
        let Some(renewal) = &mut self.agent.renewal else { return };
        renewal.begun |= renewal.method == Method::Compact && view.work == Work::Compacting;
        renewal.resting_since = at_rest.then(|| renewal.resting_since.unwrap_or(now));
        let Some(rested) = renewal.resting_since.map(|since| now - since) else { return };
        // Such a harness says nothing of a new conversation until it is given a prompt.
        let silent_clear = renewal.method == Method::Clear && rules.ready != Ready::SessionHook;

        if renewal.begun && !rules.reports_compaction || silent_clear && !renewal.overtaken {
            self.enter(Phase::Continuing, None);
        } else if renewal.begun && rested > SETTLED {
            let reason = failure.as_deref().unwrap_or("it stopped before it had finished");
            self.end_renewal(Phase::Failed, reason);
        } else if renewal.overtaken && !renewal.begun && rested > SETTLED {
            self.enter(Phase::Queued, Some("a turn started first"));
        } else if rested > INPUT_BUDGET {
            self.end_renewal(
                Phase::Unverified,
                "the harness took the command and reported nothing",
            );
        }
    }

    /// From here on the command may have run, or the harness may have been stopped.
    pub fn submit_renewal(&mut self) {
        let session = self.agent.session.as_ref().map(|session| session.id.clone());
        if let Some(renewal) = &mut self.agent.renewal {
            (renewal.begun, renewal.overtaken, renewal.resting_since) = (false, false, None);
            renewal.previous_session_id = session;
        }
        self.enter(Phase::Submitted, None);
    }

    /// The renewal by this method, if the harness may be acting on it now.
    pub(super) fn submitted(&mut self, method: Method) -> Option<&mut Renewal> {
        let renewal = self.agent.renewal.as_mut()?;
        (renewal.method == method && renewal.phase == Phase::Submitted).then_some(renewal)
    }

    pub(super) fn turn_overtakes_renewal(&mut self) {
        if let Some(renewal) = self.agent.renewal.as_mut().filter(|r| r.phase == Phase::Submitted) {
            renewal.overtaken = true;
        }
    }

    pub(super) fn compaction_began(&mut self) {
        if let Some(renewal) = self.submitted(Method::Compact) {
            renewal.begun = true;
            self.errand_ran();
        }
    }

    /// The context has been compacted or cleared, at gang's request or not.
    pub(super) fn context_renewed(&mut self, method: Method) {
        self.withdraw_band_notices();
        let late = self.agent.renewing().is_some_and(|renewal| {
            renewal.is_doubtful_clear() && renewal.method == method && self.holds(&renewal.note)
        });
        if late || self.submitted(method).is_some() {
            self.errand_ran();
            self.enter(Phase::Continuing, None);
        }
    }

    pub(super) fn holds(&self, id: &MessageId) -> bool {
        self.inbox.iter().any(|mail| mail.id == *id)
    }

    /// A message has a new receipt, which settles the renewal if it is the note.
    pub(super) fn note_settled(&mut self, id: &MessageId, receipt: Receipt, reason: Option<&str>) {
        let Some(renewal) = self.agent.renewal.as_ref().filter(|r| r.note == *id) else { return };
        let uncleared = renewal.method == Method::Clear && self.agent.is_unrenewed(renewal);
        let reason = format!("its note is {receipt}: {}", reason.unwrap_or_default());
        match (receipt, renewal.phase) {
            (Receipt::Delivered, Phase::Continuing | Phase::Unverified) if uncleared => {
                self.end_renewal(Phase::Failed, "its note reached the old conversation");
            }
            (Receipt::Delivered, Phase::Continuing | Phase::Unverified) => {
                self.enter(Phase::Completed, None);
            }
            (Receipt::Unverified, Phase::Continuing) => {
                self.end_renewal(Phase::Unverified, &reason)
            }
            (Receipt::Failed, _) if renewal.holds_mail() => {
                self.end_renewal(Phase::Failed, &reason)
            }
            _ => {}
        }
    }

    pub(super) fn enter(&mut self, phase: Phase, reason: Option<&str>) {
        let Some(renewal) = &mut self.agent.renewal else { return };
        (renewal.phase, renewal.reason) = (phase, reason.map(str::to_owned));
        let renewal = renewal.clone();
        if phase != Phase::Continuing {
            let mut event = self.event(renewal.event_kind()).id(renewal.id.as_str());
            event.reason.clone_from(&renewal.reason);
            event.compaction = (renewal.method == Method::Compact).then(|| renewal.into());
            self.log(event.status(phase.as_str()));
        }
    }

    /// Ends the renewal short of completion, and tells those who are counting on it.
    pub fn end_renewal(&mut self, phase: Phase, reason: &str) {
        let Some(before) = self.agent.renewal.clone() else { return };
        self.enter(phase, Some(reason));
        let Renewal { id, method, note, requester, .. } = before;
        let name = self.agent.name.clone();
        if (method, phase) == (Method::Clear, Phase::Unverified) {
            let text = format!(
                "The clear of {name} is unverified, and its mail is held: {reason}. Look at \
                 `gang capture {name}`; then `gang hitch {name} --recover` submits its note, and \
                 `gang compact {name} --interrupt` releases the mail without it."
            );
            return self.tell_hitcher(id.as_str(), text);
        }
        self.cancel(&format!("its {method} is {phase}"), |mail| mail.id == note);
        let effect = match (before.phase, phase) {
            (Phase::Continuing, _) if method == Method::Compact => "took place",
            (Phase::Continuing | Phase::Unverified, _) | (_, Phase::Unverified) => {
                "may or may not have taken place"
            }
            _ => "did not take place",
        };
        let text = format!(
            "The {method} of {name} {effect}: {reason}. Its note is {note} in \
             `gang log --agent {name} --type send_queued --all`."
        );
        // An agent that asked for it has ended its turn, and would otherwise wait for ever.
        let own = self.agent.id.clone();
        let tell_agent = phase != Phase::Cancelled
            || before.phase != Phase::Queued
            || requester.as_ref() == Some(&own);
        let copy = requester.filter(|requester| *requester != own).map(|to| (to, Some(note)));
        for (to, unless_attended) in tell_agent.then_some((own, None)).into_iter().chain(copy) {
            let id = MessageId::derived("outcome", format_args!("{id}-{phase}-{to}"));
            let (from, text) = (method.office(), text.clone());
            self.effects.notices.push(Notice { id, to, from, text, unless_attended });
        }
    }
}
