//! Keeping the team's agenda: wakes, the curfew, usage notices and the context widget.

use chrono::Utc;
use serde::Serialize;

use super::{Team, TickSource, limits};
use crate::error::{Error, Result};
use crate::model::agenda::{Agenda, Clerk, Errands, Report, Stage, UsageNotice, Wake, Widget};
use crate::model::agent::{Agent, Status};
use crate::model::body::Body;
use crate::model::id::{AgentName, MessageId};
use crate::model::text::excerpt;
use crate::model::time::{Time, rfc3339};

/// Every tick reads every wake, so a note is for pointing at a file.
const MAX_NOTE: usize = 16 << 10;

/// A wake, or a usage notice that may not have arrived.
#[derive(Debug, Serialize)]
pub struct WakeRow {
    pub id: MessageId,
    /// Whose wake it is; absent for a notice.
    pub name: Option<AgentName>,
    pub state: &'static str,
    pub due_at: Time,
    pub reason: Option<String>,
    pub text: String,
}

impl From<Wake> for WakeRow {
    fn from(Wake { id, name, stage, due, reason, note, automatic, .. }: Wake) -> Self {
        let usual = if automatic { "after a provider's cap" } else { "" };
        let text = excerpt(note.as_ref().map_or(usual, Body::as_str), usize::MAX);
        Self { id, name: Some(name), state: stage.as_str(), due_at: due, reason, text }
    }
}

impl Team<'_> {
    /// As with an agent, everything before the save is safe to repeat.
    fn amend<T>(&self, change: impl FnOnce(&mut Clerk) -> Result<T>) -> Result<T> {
        let lock = self.dir.lock_agenda()?;
        let lock = lock.ok_or_else(|| Error::refused("the team has been taken down"))?;
        let stored = self.dir.agenda()?;
        let (mut agenda, mut errands) = (stored.clone(), Errands::default());
        let outcome =
            change(&mut Clerk { agenda: &mut agenda, now: Utc::now(), errands: &mut errands })?;
        self.log().append(&errands.events)?;
        errands.notices.into_iter().try_for_each(|notice| self.notify(notice))?;
        if agenda != stored {
            self.dir.save_agenda(&agenda)?;
        }
        drop(lock);

        for (holder, id) in errands.withdrawn {
            if let Some(mut desk) = self.desk(&holder)? {
                desk.machine().cancel("it was cleared", |mail| mail.id == id);
                desk.commit()?;
            }
        }
        if agenda.widget != stored.widget && !self.tmux.occupants(&self.name)?.is_empty() {
            self.tmux
                .show_widget(&self.name, agenda.widget.as_ref().map(|widget| &*widget.text))?;
        }
        Ok(outcome)
    }

    /// A damaged agenda must not stop the agent that reports to it.
    pub(super) fn report(&self, agent: &Agent, reports: Vec<Report>) -> Result<()> {
        if reports.is_empty() {
            return Ok(());
        }
        let heard = self.amend(|clerk| {
            reports.into_iter().for_each(|report| clerk.hear(agent, report));
            Ok(())
        });
        match heard {
            Err(error) if error.damaged => self.record_tick_failure(TickSource::Hook, &error),
            heard => heard,
        }
    }

    /// Sends whatever has come due.
    pub(super) fn keep_agenda(&self) -> Result<()> {
        if self.dir.agenda()? == Agenda::default() {
            return Ok(());
        }
        self.amend(|clerk| {
            // Under the lock, lest an agent that has only just snoozed be taken for gone.
            clerk.tick(&self.name, &self.agents()?.0);
            Ok(())
        })
    }

    pub fn curfew(&self) -> Result<Option<Time>> {
        Ok(self.dir.agenda()?.curfew.map(|curfew| curfew.deadline))
    }

    pub fn set_curfew(&self, deadline: Option<Time>) -> Result<()> {
        let caller = self.caller()?;
        caller.must_lead("change the curfew")?;
        self.amend(|clerk| {
            clerk.set_curfew(deadline, caller.actor());
            Ok(())
        })?;
        let (agents, _) = self.agents()?;
        let running = agents.iter().find(|agent| agent.is_running());
        running.map_or(Ok(()), |agent| self.keep_watch(agent).map(drop))
    }

    pub fn set_widget(&self, name: Option<&AgentName>) -> Result<()> {
        let widget = name.map(|name| self.agent(name)).transpose()?.as_ref().map(Widget::of);
        self.amend(|clerk| {
            clerk.agenda.widget = widget;
            Ok(())
        })
    }

    /// Schedules the caller's wake. Also returns whether a watchdog is there to send it.
    pub fn snooze(&self, at: Option<Time>, note: Option<Body>) -> Result<(WakeRow, bool)> {
        let caller = self.caller()?;
        let agent = caller.agent().filter(|agent| agent.status == Status::Active);
        let agent = agent.ok_or_else(|| {
            Error::refused("only an active agent can snooze, from its own pane")
                .hint("to wake one later, use `gang send NAME --at WHEN`")
        })?;
        if note.as_ref().is_some_and(|note| note.as_str().len() > MAX_NOTE) {
            return Err(Error::refused("the note is longer than 16 KiB")
                .hint("put it in a file, and name that in the note"));
        }
        let collar = self.collar(agent)?;
        note.iter().try_for_each(|note| crate::harness::input::check(&collar, note.as_str()))?;
        let due = match at {
            Some(at) if at <= Utc::now() => {
                return Err(Error::usage(format!("{} has passed", rfc3339(at)))
                    .hint("give a time in the future"));
            }
            Some(at) => at,
            None => self.next_reset(agent)?,
        };
        let wake = self.amend(|clerk| Ok(clerk.snooze(agent, due, note)))?;
        Ok((wake.into(), self.keep_watch(agent)?))
    }

    fn next_reset(&self, agent: &Agent) -> Result<Time> {
        // The reply that asked for this may have brought a newer reading.
        self.sweep(vec![agent.clone()])?;
        let unknown = |why: &str| {
            Error::unknown(format!("no reset time is known: {why}")).hint("give one with --at")
        };
        let allowance = limits::recent(self.settings, &agent.profile.collar);
        let window = allowance.map_err(|error| unknown(&error.message))?.most_used(Utc::now());
        Ok(window.ok_or_else(|| unknown("no five-hour or weekly window is open"))?.reset_at)
    }

    /// The caller's wakes or, for the lead and the operator, everyone's and the doubtful notices.
    pub fn wakes(&self) -> Result<Vec<WakeRow>> {
        let (caller, Agenda { mut wakes, notices, .. }) = (self.caller()?, self.dir.agenda()?);
        let only = caller.agent().filter(|agent| !agent.lead).map(|agent| &agent.id);
        wakes.retain(|wake| only.is_none_or(|id| wake.owner == *id));
        let doubtful =
            notices.into_iter().filter(|notice| only.is_none() && notice.doubt.is_some());
        let notices = doubtful.map(|UsageNotice { id, text, reset_at, doubt, .. }| WakeRow {
            id,
            name: None,
            state: "uncertain",
            due_at: reset_at,
            reason: doubt,
            text: excerpt(&text, usize::MAX),
        });
        Ok(wakes.into_iter().map(WakeRow::from).chain(notices).collect())
    }

    /// With no ID, all of the caller's own. Returns how many were cleared.
    pub fn clear_wakes(&self, id: Option<&MessageId>) -> Result<usize> {
        let caller = self.caller()?;
        let own = |wake: &Wake| caller.agent().is_some_and(|agent| agent.id == wake.owner);
        let Some(id) = id else {
            caller.agent().ok_or_else(|| {
                Error::usage("this is not an agent's pane, so a wake's ID is needed")
                    .hint("`gang snooze --status` lists them")
            })?;
            return self.amend(|clerk| Ok(clerk.clear_wakes("cleared", own)));
        };
        let (agents, _) = self.agents()?;
        self.amend(|clerk| {
            let wake = clerk.agenda.wakes.iter().find(|wake| wake.id == *id);
            if !wake.is_some_and(own) {
                caller.must_lead("clear what is not their own")?;
            }
            let in_hand = |wake: &&Wake| {
                wake.stage != Stage::Failed
                    && wake.recipient.as_ref().is_none_or(|to| *to == wake.owner)
                    && agents.iter().any(|agent| agent.id == wake.owner && agent.is_running())
            };
            if let Some(Wake { name, .. }) = wake.filter(|wake| !own(wake)).filter(in_hand) {
                return Err(Error::refused(format!("{id} is for {name}, which is running"))
                    .hint(format!("ask {name} to run `gang snooze --clear`")));
            }
            match clerk.clear_notice(id) || clerk.clear_wakes("cleared", |w| w.id == *id) > 0 {
                true => Ok(1),
                false => Err(Error::refused(format!("there is no wake or notice {id}"))
                    .hint("`gang snooze --status` lists them")),
            }
        })
    }
}
