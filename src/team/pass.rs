//! The one typing routine: see a free composer, record the intent, type, and wait for the witness.
//!
//! A pass holds the agent's lock only while there is a step to take. Whoever comes next, be it the
//! same command, another sender or the watchdog, carries on from the stored state.

use super::Team;
use super::desk::Desk;
use crate::error::{Error, Result};
use crate::harness::input;
use crate::model::agent::{Agent, Errand};
use crate::model::id::{HitchId, Token};
use crate::model::machine::{Hold, Step, Typed, Wait};
use crate::model::mail::{Envelope, Header};
use crate::model::observation::{Sight, View};
use crate::model::time::{millis, seconds};
use crate::model::witness::{Trace, seals};
use crate::os::child::DETACHED;

/// More messages join a prompt only while it stays under this size.
const BATCH_BYTES: usize = 64 << 10;
/// A pane that keeps changing under gang's hands must not keep the lock from everyone else.
const MAX_STEPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Glance {
    Always,
    /// Only if there may be something to type or to confirm.
    IfNeeded,
}

pub(super) struct Passed {
    pub agent: Agent,
    pub wait: Wait,
    pub mail_is_due: bool,
}

impl Team<'_> {
    /// `None` if the agent has been dropped.
    pub(super) fn pass(&self, id: &HitchId, glance: Glance) -> Result<Option<Passed>> {
        let Some(mut desk) = self.desk(id)? else { return Ok(None) };
        let wait = desk.advance(glance)?;
        desk.commit()?;
        desk.standby = None;
        desk.repaint();
        let now = chrono::Utc::now();
        let mail_is_due = desk.inbox.iter().any(|mail| mail.is_due(now));
        Ok(Some(Passed { agent: desk.agent, wait, mail_is_due }))
    }
}

impl Desk<'_> {
    fn advance(&mut self, glance: Glance) -> Result<Wait> {
        for step in 0..MAX_STEPS {
            let news = self.catch_up()?;
            let running = self.agent.is_running();
            let mut machine = self.machine();
            let wanted = machine.has_work() || running && step == 0 && glance == Glance::Always;
            let idle = Wait { hold: (!running).then_some(Hold::Stopped), again: None };
            if let Some(wait) = machine.awaits_hook().or((!wanted).then_some(idle)) {
                if news {
                    machine.judge(None);
                }
                return Ok(wait);
            }
            let view = match self.look_to_write()? {
                Sight::Live(view) => view,
                Sight::Lost(_) => return Ok(Wait { hold: Some(Hold::Stopped), again: None }),
                Sight::Unreachable(_) => {
                    let again = self.machine().has_work().then_some(seconds(1));
                    return Ok(Wait { hold: Some(Hold::Unreachable), again });
                }
            };
            match self.machine().plan(&view) {
                Step::Wait(wait) => return Ok(wait),
                Step::Type(mail) => self.type_mail(mail, &view)?,
                Step::Command(errand) => self.type_command(errand, &view)?,
                Step::Interrupt => {
                    let keys = input::interrupt(&*self.team.collar(&self.agent)?)?;
                    if self.write(&view, &keys, &view.input.mark)? {
                        self.machine().pressed_interrupt();
                    }
                }
                Step::Restart if self.team.settings.variable(DETACHED).is_some() => {
                    // It would keep alive a server whose last pane has gone.
                    self.standby = None;
                    self.restart()?
                }
                // Any other process may be one of those that the restart ends.
                Step::Restart => {
                    self.team.nudge(&self.agent.id)?;
                    return Ok(Wait { hold: Some(Hold::Renewing), again: Some(millis(100)) });
                }
                Step::Enter { mark } => drop(self.write(&view, input::ENTER.as_bytes(), &mark)?),
                Step::Space { mark } => drop(self.write(&view, b" ", &mark)?),
                Step::Erase { lines } => {
                    if let Some(keys) = input::erase(&*self.team.collar(&self.agent)?, lines)
                        && !self.write(&view, &keys, &view.input.mark)?
                    {
                        self.machine().missed_erasure();
                    }
                    return Ok(Wait { hold: Some(Hold::Typing), again: Some(millis(100)) });
                }
                Step::Fence => self.agent.pane.iter().try_for_each(|p| self.team.tmux.fence(p))?,
            }
        }
        Ok(Wait { hold: Some(Hold::Typing), again: Some(millis(10)) })
    }

    fn type_mail(&mut self, candidates: Vec<Header>, view: &View) -> Result<()> {
        let collar = self.team.collar(&self.agent)?;
        let (mut text, mut mail) = (String::new(), Vec::new());
        for header in candidates {
            let Some(envelope) = self.envelope(header)? else { continue };
            let part = input::defuse(&collar, &self.agent, envelope.render())?;
            if !text.is_empty() && text.len() + part.len() > BATCH_BYTES {
                break;
            }
            text.extend([if text.is_empty() { "" } else { "\n\n" }, &part]);
            mail.push((envelope.header, seals(&part)));
        }
        if mail.is_empty() {
            return Ok(());
        }
        let typed = Typed { id: Token::random(), mail, trace: Trace::of(&text) };
        let mark = self.machine().begin_submit(typed, view);
        self.submit(view, &input::paste(&text, !self.reads_back()), &mark)
    }

    fn type_command(&mut self, errand: Errand, view: &View) -> Result<()> {
        let command = input::command(&*self.team.collar(&self.agent)?, &errand);
        let command = match command {
            Ok(command) => command,
            // The collar has been edited since the request.
            Err(error) => {
                self.machine().refuse_errand(&errand, &error.message);
                return Ok(());
            }
        };
        let mark = self.machine().begin_errand(errand, Token::random(), &command, view);
        self.submit(view, &input::paste(&command, false), &mark)
    }

    /// The first write of a submit. If the pane has changed, it is as if it had never been planned.
    pub fn submit(&mut self, view: &View, bytes: &[u8], mark: &str) -> Result<()> {
        if !self.write(view, bytes, mark)? {
            self.machine().release_submit();
        }
        Ok(())
    }

    /// `None` if the message turns out not to be one that can be typed.
    fn envelope(&mut self, header: Header) -> Result<Option<Envelope>> {
        let inbox = self.dir.inbox();
        // A crash can come between writing a receipt and removing the message.
        if self.team.dir.receipt(&header.id)?.is_some() {
            inbox.remove([&header.id])?;
        }
        match inbox.content(&header.id) {
            Ok(Some(content)) => return Ok(Some(Envelope { header, content })),
            Ok(None) => self.inbox.retain(|waiting| waiting.id != header.id),
            Err(error) => self.discard(&header.id, error)?,
        }
        Ok(None)
    }

    /// Stores the intent, and only then writes. Returns whether the pane was still as seen.
    fn write(&mut self, view: &View, bytes: &[u8], mark: &str) -> Result<bool> {
        let pane = self.agent.pane.clone().ok_or_else(|| Error::failed("the agent has no pane"))?;
        self.commit()?;
        self.team.tmux.write(&pane, &view.input, bytes, mark, self.standby.take())
    }
}
