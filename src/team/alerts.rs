//! Passing alerts on to the operator. A process of its own does that, so that no hook or lock ever
//! waits for tmux or for the user's command.

use std::process::Command;
use std::time::Duration;

use chrono::Utc;
use serde::Serialize;

use super::hitched::{NO_HOOKS, hook_fault};
use super::sweep::Observed;
use super::{Settings, Team};
use crate::error::{Context, Error, Result};
use crate::model::alert::TRUST_HOOKS;
use crate::model::event::{Event, EventKind};
use crate::model::id::TeamName;
use crate::model::story::Beat;
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::os::child;

/// These carry an alert and its line of text to the herald. Both can quote a pane, so they stay out
/// of argv.
const HANDOFF: [&str; 2] = ["GANG_ALERT_JSON", "GANG_ALERT"];
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Alert<'a> {
    team: &'a TeamName,
    at: Time,
    #[serde(flatten)]
    event: &'a Event,
}

impl Team<'_> {
    /// Logs an alert about something other than an agent, and has it passed on.
    pub fn alert(&self, event: Event) -> Result<()> {
        self.record(event.clone()).and_then(|()| self.proclaim(&event))
    }

    /// Starts a herald for an alert that has been logged.
    pub(super) fn proclaim(&self, event: &Event) -> Result<()> {
        let start = || {
            let mut herald = Command::new(child::this_program()?);
            herald.arg("herald").env_clear().envs(self.background_env());
            let reason = self.plain_reason(event).or_else(|| event.reason.clone());
            let text = headline(&self.name, &Event { reason, ..event.clone() })?;
            herald.envs(HANDOFF.into_iter().zip([encode(&self.name, event)?, text]));
            child::detach(&mut herald).context("start a herald")
        };
        start().or_else(|error| self.record_alert_failure(&error))
    }

    /// What to tell a person, where the logged reason is a dialog's hash or only a symptom.
    fn plain_reason(&self, event: &Event) -> Option<String> {
        let agent = self.dir.agent(event.hitch_id.as_ref()?).load().ok()??;
        if !agent.verdict.basis.is_dialog() {
            hook_fault(&agent).map(|_| NO_HOOKS.into())
        } else if self.may_review_hooks(&agent) {
            Some(format!("a dialog waits; {TRUST_HOOKS}"))
        } else {
            Some(format!("a dialog waits in `gang attach {}`", agent.name))
        }
    }

    /// The work of `gang herald`.
    pub fn herald(&self) -> Result<()> {
        let [Some(alert), Some(text)] = HANDOFF.map(|name| self.settings.variable(name)) else {
            return Err(Error::usage("no alert was given"));
        };
        let faults = [self.tmux.ring(text).map(drop), notify(self.settings, alert, text)];
        let mut faults = faults.into_iter().filter_map(Result::err);
        faults.try_for_each(|error| self.record_alert_failure(&error))
    }

    fn record_alert_failure(&self, error: &Error) -> Result<()> {
        self.record(Event::new(EventKind::AlertFailed).reason(&error.message))
    }

    /// Raises an alert if nobody in a sweep of the whole team is working, though mail is due.
    pub(super) fn notice_stall(&self, swept: &[Observed]) -> Result<()> {
        if swept.iter().any(|observed| observed.agent.is_at_work()) {
            return Ok(());
        }
        let mut starved = Vec::new();
        for observed @ Observed { agent, .. } in swept {
            let (inbox, _) = self.dir.agent(&agent.id).inbox().headers()?;
            starved.extend(agent.starved_since(&inbox, Utc::now()).map(|since| (since, observed)));
        }
        if let Some((since, observed)) = starved.into_iter().min_by_key(|(since, _)| *since)
            && let Some(mut desk) = self.desk(&observed.agent.id)?
        {
            desk.machine().stalled(since, observed.hold);
            desk.commit()?;
        }
        Ok(())
    }
}

/// Sends an alert that is only a test, with the bare environment that a real one has.
pub fn test_alert(settings: &Settings) -> Result<()> {
    let event = Event::new(EventKind::Alert).status("testing").reason("alerts reach you here");
    let alert = encode(&settings.team, &event)?;
    let text = headline(&settings.team, &event)?;
    let team = Team::find(settings, &settings.team)?;
    let rung = team.as_ref().map_or(&settings.tmux, |team| &team.tmux).ring(&text);
    match notify(settings, &alert, &text).and(rung)? {
        0 if settings.notify.is_none() => {
            Err(Error::failed("the test alert reached nobody, as no terminal is attached to tmux")
                .hint("stay attached with `gang attach`, or set GANG_NOTIFY"))
        }
        _ => Ok(()),
    }
}

fn encode(team: &TeamName, event: &Event) -> Result<String> {
    let reason = event.reason.as_ref().map(|reason| excerpt(reason, 2000));
    let event = &Event { reason, ..event.clone() };
    serde_json::to_string(&Alert { team, at: Utc::now(), event }).context("encode an alert")
}

fn headline(team: &TeamName, event: &Event) -> Result<String> {
    let beat = Beat::of(encode(team, event)?.as_bytes());
    let beat = beat.ok_or_else(|| Error::failed("the alert cannot be put into words"))?;
    Ok(format!("{team}: {}", beat.sentence()))
}

fn notify(settings: &Settings, alert: &str, text: &str) -> Result<()> {
    let Some(script) = &settings.notify else { return Ok(()) };
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script])
        .current_dir("/")
        .env_clear()
        .envs(settings.background_env(&settings.team));
    command.env_remove(child::DETACHED).env("GANG_ALERT", text);
    let output = child::run(&mut command, format!("{alert}\n").as_bytes(), PATIENCE)
        .context("run GANG_NOTIFY")?;
    if output.status.success() {
        return Ok(());
    }
    let said = child::complaint(&output);
    Err(Error::failed(format!("GANG_NOTIFY failed ({}): {said}", output.status)))
}
