//! What a native hook call changes, once it is known to be about this agent's own conversation.

use super::Machine;
use crate::model::agent::{Session, remember};
use crate::model::event::{Binding, EventKind};
use crate::model::observation::{Happening, Signal};
use crate::model::renewal::Method;
use crate::model::words;

words! {
    pub enum Rejection {
        Foreign = "foreign-session",
        Retired = "retired-session",
    }
}

impl Machine<'_> {
    pub fn hear(&mut self, signal: &Signal) {
        let admitted = self.admit(signal);
        let status = admitted.map_or_else(Rejection::as_str, |()| signal.happening.as_str());
        let event = self.event(EventKind::NativeHook).native_event(&signal.native_event);
        self.log(event.status(status));

        // A subagent's dialog covers the same composer as the agent's own.
        if signal.happening == Happening::PermissionRequested {
            self.agent.live.asking = Some(signal.at);
        }
        if admitted == Err(Rejection::Foreign) && signal.payload.is_some() {
            self.effects.foreign_submit.clone_from(&signal.payload);
        }
        if admitted.is_err() {
            return;
        }
        let live = &mut self.agent.live;
        live.last_hook = Some((signal.happening, signal.at));
        live.in_doubt = false;
        match signal.happening {
            Happening::SessionStarted => self.agent.boot.announced = true,
            Happening::PermissionRequested => {}
            Happening::Activity => live.asking = None,
            Happening::TurnStarted => {
                self.turn_overtakes_renewal();
                let mail = self.witness(&signal.seals);
                self.prompted(signal.turn.as_deref(), signal.at, mail);
            }
            Happening::TurnFinished | Happening::TurnFailed | Happening::TurnInterrupted => {
                self.end_turn(signal.turn.as_deref(), signal.failure.clone());
            }
            Happening::CompactionStarted => {
                live.compacting = Some(signal.at);
                self.compaction_began();
            }
            Happening::CompactionFinished => {
                live.compacting = None;
                self.context_renewed(Method::Compact);
            }
        }
        self.gauge_hook(signal);
    }

    fn admit(&mut self, signal: &Signal) -> Result<(), Rejection> {
        if signal.subagent {
            return Err(Rejection::Foreign);
        }
        let Some(id) = &signal.session else { return Ok(()) };
        let agent = &mut *self.agent;
        let same_process = agent.boot.emitter.zip(signal.emitter).map(|(ours, this)| ours == this);
        let announces = signal.happening == Happening::SessionStarted;
        let current = agent.session.as_ref().map(|session| &session.id);

        if let Some(wanted) = agent.boot.resume.take_if(|_| same_process != Some(false)) {
            if wanted != *id {
                self.fail(format!(
                    "the harness opened conversation {id} when told to resume {wanted}; \
                     drop the agent and hitch it again"
                ));
                return Err(Rejection::Foreign);
            }
        } else if current.is_some_and(|current| current != id)
            && current != signal.continues.as_ref()
        {
            let cleared = signal.source.as_deref() == Some("clear");
            // The hook that announced a clear of gang's own may have been lost.
            let expected = agent.awaits_clear() && !agent.retired_sessions.contains(id);
            if !(announces && cleared || (announces || expected) && same_process == Some(true)) {
                return Err(self.reject(signal, id, same_process));
            }
        }
        self.bind(id, signal);
        Ok(())
    }

    fn reject(&mut self, signal: &Signal, id: &String, same_process: Option<bool>) -> Rejection {
        if self.agent.retired_sessions.contains(id) {
            return Rejection::Retired;
        }
        let prompted = signal.happening == Happening::TurnStarted && signal.transcript.is_some();
        if prompted && same_process == Some(true) {
            let name = &self.agent.name;
            self.fail(format!(
                "the harness moved to conversation {id} without announcing it; \
                 run `gang drop {name}`, then `gang hitch {name} --resume {id}`"
            ));
        }
        Rejection::Foreign
    }

    fn bind(&mut self, id: &str, signal: &Signal) {
        let agent = &mut *self.agent;
        agent.boot.emitter = agent.boot.emitter.or(signal.emitter);
        if let Some(session) = agent.session.as_mut().filter(|session| session.id == id) {
            if signal.transcript.is_some() && signal.transcript != session.transcript {
                (session.transcript, session.offset) = (signal.transcript.clone(), None);
            }
            session.cwd = signal.cwd.clone().or(session.cwd.take());
            return;
        }
        if signal.continues.is_some() {
            agent.boot.emitter = signal.emitter;
        }
        let previous = agent.session.replace(Session {
            id: id.to_owned(),
            transcript: signal.transcript.clone(),
            offset: None,
            cwd: signal.cwd.clone(),
        });
        let previous_session_id = previous.map(|session| session.id);
        agent.retired_sessions.retain(|retired| retired != id);
        if let Some(previous) = &previous_session_id {
            remember(&mut agent.retired_sessions, previous.clone());
            agent.live.turns = Default::default();
        }
        let cleared = previous_session_id.is_some() && previous_session_id != signal.continues;
        let binding = Binding {
            session_id: id.to_owned(),
            previous_session_id,
            collar: agent.profile.collar.clone(),
            hitched_by: agent.hitched_by.clone(),
        };
        self.log(self.event(EventKind::SessionBound).binding(binding));
        if cleared {
            self.context_renewed(Method::Clear);
        }
    }
}
