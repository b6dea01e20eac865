//! Acting on a harness as a person at its keyboard would: stopping its turn and naming its session.

use std::thread;
use std::time::Duration;

use chrono::Utc;

use super::Team;
use super::courier::SECOND_LOOK;
use super::desk::dropped;
use super::pass::Glance;
use crate::error::{Error, Result};
use crate::harness::input;
use crate::model::agent::{Activity, Agent, Errand, Status};
use crate::model::body::Body;
use crate::model::id::MessageId;
use crate::model::machine::{Hold, Machine};
use crate::model::mail::{Envelope, Header, Office, Outcome};
use crate::model::observation::{Composer, Sight, View};
use crate::team::post::Stay;

impl Team<'_> {
    /// Returns once the turn has stopped, with the receipt of the reason if one is given.
    pub fn interrupt(&self, agent: &Agent, reason: Option<Body>) -> Result<Option<Outcome>> {
        let (caller, collar, name) = (self.caller()?, self.collar(agent)?, &agent.name);
        input::interrupt(&collar)?;
        let id = MessageId::random("interrupt");
        let header = Header::new(id.clone(), Office::Interrupt.into(), agent, Utc::now());
        let reason = reason.map(|body| Envelope { header, content: body.into() });
        if let Some(reason) = &reason {
            reason.check_size()?;
            input::check(&collar, &reason.render())?;
        }
        let has_reason = reason.is_some();
        let agent = self.steer(agent, |machine, view| {
            if matches!(view.composer, Composer::Dialog(_)) {
                return Err(Error::attention(format!(
                    "{name} is at a dialog, which this would answer"
                ))
                .hint(format!("a person can answer it in `gang attach {name}`")));
            }
            machine.request_interrupt();
            let post = |reason| self.post(machine.agent, reason, Some(caller.actor())).map(drop);
            reason.into_iter().try_for_each(post)
        })?;
        if agent.live.interrupt.is_some() && !caller.is(&agent) {
            let why = agent.reason().unwrap_or("its pane cannot take the keys");
            return Err(Error::attention(format!("{name} has not stopped: {why}")).hint(format!(
                "look at `gang capture {name}`; its mail waits until the turn ends"
            )));
        }
        has_reason.then(|| self.attend(&agent.id, &id, None, Stay::WhileTyping)).transpose()
    }

    /// Returns whether the title has been submitted. If not, it will be when the agent is idle.
    pub fn title(&self, agent: &Agent, title: String) -> Result<bool> {
        input::command(&*self.collar(agent)?, &Errand::Title(title.clone()))?;
        let agent = self.steer(agent, |machine, _| {
            machine.request_title(title);
            Ok(())
        })?;
        match (agent.title_due, agent.live.title_failure) {
            (None, Some(failure)) => {
                Err(Error::unknown(format!("the title is not set: {failure}"))
                    .hint(format!("look at `gang capture {}`", agent.name)))
            }
            (due, _) => Ok(due.is_none()),
        }
    }

    /// Makes a request in view of the pane, and follows the keys that it leads to.
    pub(super) fn steer(
        &self,
        agent: &Agent,
        request: impl FnOnce(&mut Machine, &View) -> Result<()>,
    ) -> Result<Agent> {
        let own = self.caller()?.is(agent);
        let mut desk = self.desk_of(agent)?;
        let mut sight = desk.look()?;
        while matches!(sight, Sight::Live(_)) && desk.agent.live.doubts_dialog() {
            thread::sleep(SECOND_LOOK);
            sight = desk.look()?;
        }
        desk.commit()?;
        let (name, status) = (&agent.name, desk.agent.status);
        match sight {
            Sight::Live(view) if status == Status::Active => request(&mut desk.machine(), &view)?,
            Sight::Unreachable(why) => return Err(Error::failed(format!("{name}: {why}"))),
            _ => {
                return Err(Error::refused(format!("{name} is {status}"))
                    .hint(format!("`gang status {name} --why` says why")));
            }
        }
        desk.commit()?;
        let requested = desk.agent.clone();
        drop(desk);
        if own {
            // What it asked for waits for this command to end, or ends it.
            return self.nudge(&agent.id).map(|()| requested);
        }
        self.watch(&agent.id, |watch| {
            loop {
                let passed = watch.pass(Glance::IfNeeded)?.ok_or_else(|| dropped(agent))?;
                let stopping = passed.agent.verdict.activity == Activity::Interrupting;
                match passed.wait.hold {
                    Some(Hold::Typing) => {}
                    _ if watch.awaits_repaint(&passed) => {}
                    Some(Hold::Interrupting) if stopping => {}
                    _ => return Ok(passed.agent),
                }
                watch.pause(Duration::from_secs(1))?;
            }
        })
    }
}
