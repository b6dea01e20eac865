//! What a team has to do later, whichever of its agents are left by then: wakes, the curfew, and
//! usage notices for the lead.

#[cfg(test)]
mod tests;
mod usage;
mod wakes;

use serde::{Deserialize, Serialize};

pub use self::usage::UsageNotice;
pub use self::wakes::{Stage, Wake};
use super::agent::{Agent, Status};
use super::band::Ahead;
use super::event::{Actor, Event, EventKind};
use super::gauge::ContextUse;
use super::id::{HitchId, MessageId, TeamName};
use super::machine::Notice;
use super::mail::{Office, Receipt};
use super::observation::Failure;
use super::time::{Time, rfc3339};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agenda {
    pub curfew: Option<Curfew>,
    pub wakes: Vec<Wake>,
    /// The usage bands that have been crossed in windows that have not reset.
    pub crossed: Vec<Ahead>,
    pub notices: Vec<UsageNotice>,
    pub widget: Option<Widget>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Curfew {
    pub deadline: Time,
    told: Vec<HitchId>,
}

/// The agent whose context tmux's status line shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Widget {
    pub agent: HitchId,
    pub text: String,
}

impl Widget {
    pub fn of(agent: &Agent) -> Self {
        let text = format!("{} {}", agent.name, ContextUse::of(agent).brief());
        Self { agent: agent.id.clone(), text }
    }
}

/// What one agent has learnt that concerns the agenda. Hearing it twice does no harm.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Ahead(Ahead),
    /// Of a wake or a usage notice.
    Receipt {
        id: MessageId,
        receipt: Receipt,
        reason: Option<String>,
    },
    WakeRan {
        id: MessageId,
        failure: Option<Failure>,
    },
    Capped {
        until: Time,
    },
    Uncapped,
}

/// What must be done along with storing the changed agenda.
#[derive(Debug, Default)]
pub struct Errands {
    pub events: Vec<Event>,
    pub notices: Vec<Notice>,
    /// Mail to take back, if it has not been typed.
    pub withdrawn: Vec<(HitchId, MessageId)>,
}

/// Applies the agenda's rules at one instant.
pub struct Clerk<'a> {
    pub agenda: &'a mut Agenda,
    pub now: Time,
    pub errands: &'a mut Errands,
}

impl Clerk<'_> {
    pub fn hear(&mut self, agent: &Agent, report: Report) {
        match report {
            Report::Ahead(ahead) => self.cross(agent, ahead),
            Report::Receipt { id, receipt, reason } => {
                self.notice_settled(&id, receipt, reason.as_deref());
                self.wake_settled(&id, receipt, reason.as_deref());
            }
            Report::WakeRan { id, failure } => self.wake_ran(agent, &id, failure),
            Report::Capped { until } => self.capped(agent, until),
            Report::Uncapped => self.uncapped(agent),
        }
    }

    /// Does whatever has come due. `agents` are all that the team has.
    pub fn tick(&mut self, team: &TeamName, agents: &[Agent]) {
        let lead = agents.iter().find(|agent| agent.lead && agent.status == Status::Active);
        self.send_wakes(agents, lead);
        self.send_notices(agents, lead);
        self.call_curfew(team, agents);
        let shown = self.agenda.widget.as_ref().and_then(|widget| find(agents, &widget.agent));
        self.agenda.widget = shown.map(Widget::of);
    }

    pub fn set_curfew(&mut self, deadline: Option<Time>, actor: Actor) {
        if self.agenda.curfew.as_ref().map(|curfew| curfew.deadline) == deadline {
            return;
        }
        self.agenda.curfew = deadline.map(|deadline| Curfew { deadline, told: Vec::new() });
        let kind = if deadline.is_some() { EventKind::CurfewSet } else { EventKind::CurfewCleared };
        self.errands.events.push(Event { deadline, ..Event::new(kind).actor(actor) });
    }

    fn call_curfew(&mut self, team: &TeamName, agents: &[Agent]) {
        let due = self.agenda.curfew.as_mut().filter(|curfew| curfew.deadline <= self.now);
        let Some(Curfew { deadline, told }) = due else { return };
        for Agent { id, status, .. } in agents {
            if *status == Status::Active && !told.contains(id) {
                told.push(id.clone());
                let text = format!(
                    "The curfew of team {team} was {}, and it is now {}. \
                     Bring your work to a safe stop, save its state and report.",
                    rfc3339(*deadline),
                    rfc3339(self.now)
                );
                let cause = format!("{}-{id}", deadline.timestamp_millis());
                let message = MessageId::derived("curfew", cause);
                self.errands.notices.push(Notice::new(message, id.clone(), Office::Curfew, text));
            }
        }
    }
}

fn find<'a>(agents: &'a [Agent], id: &HitchId) -> Option<&'a Agent> {
    agents.iter().find(|agent| agent.id == *id && agent.status != Status::Dropping)
}
