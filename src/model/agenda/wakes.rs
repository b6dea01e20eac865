//! The life of a wake: from `gang snooze` or a provider's cap to the end of the turn that it starts.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Clerk, find};
use crate::model::agent::{Agent, Status};
use crate::model::body::Body;
use crate::model::event::{Event, EventKind};
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::machine::{BOOT_BUDGET, Notice};
use crate::model::mail::{Office, Receipt};
use crate::model::observation::{Failure, Shortage};
use crate::model::time::{Time, rfc3339, seconds};
use crate::model::words;

/// How long a failed agent keeps its wake once there is a lead to take it. After a reboot every
/// agent has failed, and the lead may be the first to be restored.
const RESTORE_GRACE: TimeDelta = seconds(4 * BOOT_BUDGET.num_seconds());
/// The least wait before another try at a cap that has outlasted its reset.
const CAP_RETRY: TimeDelta = seconds(30);

words! {
    pub enum Stage {
        Scheduled = "scheduled",
        /// In its recipient's inbox.
        Queued = "queued",
        /// The harness has it, and its turn has not ended.
        Submitted = "submitted",
        /// Its turn met a cap whose reset is not yet known.
        Capped = "capped",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    /// Also the ID of its message.
    pub id: MessageId,
    pub owner: HitchId,
    pub name: AgentName,
    pub due: Time,
    pub note: Option<Body>,
    pub automatic: bool,
    pub stage: Stage,
    pub recipient: Option<HitchId>,
    /// Why it failed.
    pub reason: Option<String>,
    /// Since when the agent that it waits on has been seen failed, with a lead at hand.
    pub stranded: Option<Time>,
}

impl Wake {
    fn new(agent: &Agent, due: Time, note: Option<Body>, automatic: bool) -> Self {
        Self {
            id: MessageId::random("snooze"),
            owner: agent.id.clone(),
            name: agent.name.clone(),
            due,
            note,
            automatic,
            stage: Stage::Scheduled,
            recipient: None,
            reason: None,
            stranded: None,
        }
    }

    fn event(&self, kind: EventKind) -> Event {
        Event::new(kind).hitch_id(self.owner.clone()).name(self.name.clone()).id(self.id.as_str())
    }

    fn is_pending(&self) -> bool {
        matches!(self.stage, Stage::Scheduled | Stage::Queued)
    }

    /// A message ID is used once, so every further try has a new one.
    fn rearm(&mut self, due: Time) {
        (self.id, self.due, self.stage) = (MessageId::random("snooze"), due, Stage::Scheduled);
        (self.recipient, self.reason, self.stranded) = (None, None, None);
    }

    fn mail(&self, to: &Agent) -> Notice {
        let Self { id, name, .. } = self;
        let due = rfc3339(self.due);
        let mut text = match self.automatic {
            true => format!("The provider's cap that stopped {name} was to lift at {due}."),
            false => format!("This is wake {id}, which {name} set for {due}."),
        };
        if to.id != self.owner {
            text += &format!(" {name} is gone, so its work is yours to place.");
        }
        text += &match &self.note {
            Some(note) => format!(" The note: {}", note.as_str()),
            None if to.id == self.owner => " Carry on from where you stopped.".to_owned(),
            None => String::new(),
        };
        Notice::new(id.clone(), to.id.clone(), Office::Snooze, text)
    }
}

impl Clerk<'_> {
    /// Replaces the agent's wake, unless the harness already has that.
    pub fn snooze(&mut self, agent: &Agent, due: Time, note: Option<Body>) -> Wake {
        self.clear_wakes("replaced", |wake| {
            wake.owner == agent.id && wake.stage != Stage::Submitted
        });
        self.schedule(Wake::new(agent, due, note, false))
    }

    fn schedule(&mut self, wake: Wake) -> Wake {
        self.errands.events.push(wake.event(EventKind::SnoozeScheduled).deadline(wake.due));
        self.agenda.wakes.push(wake.clone());
        wake
    }

    /// Returns how many there were.
    pub fn clear_wakes(&mut self, why: &str, picked: impl Fn(&Wake) -> bool) -> usize {
        let cleared: Vec<_> = self.agenda.wakes.extract_if(.., |wake| picked(wake)).collect();
        for wake in &cleared {
            self.errands.events.push(wake.event(EventKind::SnoozeCleared).reason(why));
            let holder = wake.recipient.clone().filter(|_| wake.stage == Stage::Queued);
            self.errands.withdrawn.extend(holder.map(|holder| (holder, wake.id.clone())));
        }
        cleared.len()
    }

    pub(super) fn send_wakes(&mut self, agents: &[Agent], lead: Option<&Agent>) {
        let (now, wakes) = (self.now, &mut self.agenda.wakes);
        let running = wakes.iter().filter(|wake| wake.stage == Stage::Submitted);
        let awaiting: Vec<_> = running.map(|wake| wake.owner.clone()).collect();
        for wake in wakes {
            let owner = find(agents, &wake.owner);
            owner.iter().for_each(|owner| wake.name.clone_from(&owner.name));
            let awaited = match wake.stage {
                Stage::Scheduled if wake.due <= now && !awaiting.contains(&wake.owner) => owner,
                Stage::Queued | Stage::Submitted => {
                    wake.recipient.as_ref().and_then(|recipient| find(agents, recipient))
                }
                _ => continue,
            };
            let failed = awaited.is_some_and(|agent| agent.status == Status::Failed);
            wake.stranded = (failed && lead.is_some()).then(|| wake.stranded.unwrap_or(now));
            let gone = awaited.is_none()
                || wake.stranded.is_some_and(|since| now - since >= RESTORE_GRACE);
            let to = if gone { lead } else { awaited.filter(|a| a.status == Status::Active) };
            match (wake.stage, to) {
                (Stage::Scheduled, Some(to)) => {
                    (wake.stage, wake.stranded) = (Stage::Queued, None);
                    wake.recipient = Some(to.id.clone());
                    self.errands.notices.push(wake.mail(to));
                }
                (Stage::Queued | Stage::Submitted, _) if gone => {
                    let (reason, stranded) =
                        (format!("the recipient of {} is gone", wake.id), wake.stranded);
                    wake.rearm(wake.due);
                    wake.stranded = stranded;
                    self.errands.events.push(wake.event(EventKind::SnoozeRearmed).reason(reason));
                }
                _ => {}
            }
        }
    }

    pub(super) fn wake_settled(&mut self, id: &MessageId, receipt: Receipt, why: Option<&str>) {
        let Some(wake) = self.agenda.wakes.iter_mut().find(|wake| wake.id == *id) else { return };
        match receipt {
            Receipt::Queued => {}
            Receipt::Accepted | Receipt::Delivered => {
                (wake.stage, wake.reason) = (Stage::Submitted, None);
            }
            Receipt::Unverified | Receipt::Failed => {
                let reason = format!("its message is {receipt}: {}", why.unwrap_or_default());
                self.errands.events.push(wake.event(EventKind::SnoozeFailed).reason(&reason));
                (wake.stage, wake.reason) = (Stage::Failed, Some(reason));
            }
        }
    }

    pub(super) fn wake_ran(&mut self, agent: &Agent, id: &MessageId, failure: Option<Failure>) {
        let (wakes, events) = (&mut self.agenda.wakes, &mut self.errands.events);
        let Some(index) = wakes.iter().position(|wake| wake.id == *id) else { return };
        let Some(Failure { shortage, message, .. }) = failure else {
            return events.push(wakes.remove(index).event(EventKind::SnoozeCompleted));
        };
        let wake = &mut wakes[index];
        let (stage, event) = match shortage {
            Some(Shortage::Cap) => {
                (Stage::Capped, Event::about(agent, EventKind::SnoozeCapRejected).id(id.as_str()))
            }
            _ => (Stage::Failed, wake.event(EventKind::SnoozeFailed)),
        };
        events.push(event.reason(&message));
        (wake.stage, wake.reason) = (stage, Some(message));
    }

    pub(super) fn capped(&mut self, agent: &Agent, until: Time) {
        let mut rearmed = false;
        for wake in &mut self.agenda.wakes {
            if wake.stage == Stage::Capped && wake.recipient.as_ref() == Some(&agent.id) {
                wake.rearm(if until > self.now { until } else { self.now + CAP_RETRY });
                let event = Event::about(agent, EventKind::SnoozeRearmed).id(wake.id.as_str());
                self.errands.events.push(event.deadline(wake.due));
                rearmed = true;
            }
        }
        // An agent's own choice of time overrides the reset, and so does one that is late enough.
        let will_do =
            |wake: &Wake| wake.is_pending() && (!wake.automatic || wake.due + CAP_RETRY >= until);
        let own = |wake: &Wake| wake.owner == agent.id;
        if !rearmed && !self.agenda.wakes.iter().any(|wake| own(wake) && will_do(wake)) {
            // Only an agent's own lock lets mail be taken back, so a queued wake is left to run.
            let idle = |stage| !matches!(stage, Stage::Queued | Stage::Submitted);
            self.clear_wakes("replaced", |wake| own(wake) && idle(wake.stage));
            self.schedule(Wake::new(agent, until, None, true));
        }
    }

    pub(super) fn uncapped(&mut self, agent: &Agent) {
        self.clear_wakes("superseded by a turn that succeeded", |wake| {
            wake.owner == agent.id && wake.automatic && wake.stage == Stage::Scheduled
        });
    }
}
