//! A row in a word and a reason, for a person who wants to know who needs them.

use super::Row;
use crate::model::agent::{Activity, Agent, Status};
use crate::model::alert::Trouble;
use crate::model::story::Tone;
use crate::team::hitched::{NO_HOOKS, hook_fault};

impl Row {
    /// Its status and activity in one word.
    pub fn standing(&self) -> (&'static str, Tone) {
        match (self.agent.as_ref().and_then(Agent::trouble), self.status, self.activity) {
            (Some(it @ (Trouble::Blocked | Trouble::Capped)), ..) => (it.as_str(), Tone::Warning),
            (Some(trouble), ..) => (trouble.as_str(), Tone::Bad),
            (None, Status::Failed, _) => ("damaged", Tone::Bad),
            (None, Status::Active, None) => (self.kind.as_str(), Tone::Quiet),
            (None, Status::Active, _) if self.input_outage.is_some() => ("held", Tone::Warning),
            (None, Status::Active, Some(it @ Activity::Idle)) => (it.as_str(), Tone::Good),
            (None, Status::Active, Some(it @ Activity::Unknown)) => (it.as_str(), Tone::Plain),
            (None, Status::Active, Some(working)) => (working.as_str(), Tone::Active),
            (None, passing, _) => (passing.as_str(), Tone::Quiet),
        }
    }

    /// Why it stands so; empty if that needs no explaining.
    pub fn why(&self) -> String {
        let held = self.input_outage.as_ref().and_then(|outage| outage.hold);
        let at_dialog = self.agent.as_ref().is_some_and(|agent| agent.verdict.basis.is_dialog());
        let is_unheard = self.agent.as_ref().and_then(hook_fault).is_some();
        match (held, self.figures.background_tasks) {
            _ if at_dialog => "a dialog waits for your answer".into(),
            _ if is_unheard => NO_HOOKS.into(),
            _ if !self.evidence.is_empty() => self.evidence.clone(),
            (Some(hold), _) => format!("its mail waits: {hold}"),
            (None, Some(tasks)) => format!("it left {tasks} task(s) in the background"),
            (None, None) => String::new(),
        }
    }

    /// A cap lifts by itself.
    pub fn needs_a_person(&self) -> bool {
        matches!(self.standing().1, Tone::Warning | Tone::Bad)
            && self.agent.as_ref().and_then(Agent::trouble) != Some(Trouble::Capped)
    }
}
