//! Finding what would keep a team from working, before it does. Nothing here changes gang's state.

mod harnesses;
mod machine;

use std::fmt::Display;

use serde::Serialize;

use super::hitched::hook_fault;
use super::{Row, Settings, Team};
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::words;
use crate::os::timer::Scheduler;

words! {
    pub enum Health {
        Fine = "ok",
        /// Not there, and not needed.
        Absent = "absent",
        Warning = "warning",
        /// No team can work until it is fixed.
        Broken = "broken",
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub subject: String,
    pub health: Health,
    pub detail: String,
    /// Every warning and every break has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    fn fine(subject: &str, detail: impl Display) -> Self {
        Self {
            subject: subject.into(),
            health: Health::Fine,
            detail: detail.to_string(),
            fix: None,
        }
    }

    fn problem(health: Health, subject: &str, detail: impl Display, fix: impl Display) -> Self {
        Self { health, fix: Some(fix.to_string()), ..Self::fine(subject, detail) }
    }

    /// The error's own hint is the fix, if it has one.
    fn of_error(health: Health, subject: &str, error: Error, fix: &str) -> Self {
        Self::problem(health, subject, error.message, error.hint.as_deref().unwrap_or(fix))
    }

    pub fn of_settings(error: Error) -> Self {
        Self::of_error(
            Health::Broken,
            "settings",
            error,
            "correct that, and run `gang doctor` again",
        )
    }

    pub fn of_test_alert(sent: Result<()>) -> Self {
        let fix = "correct the command; it gets few variables, so name its programs in full";
        match sent {
            Ok(()) => Self::fine("alerts", "a test alert was sent"),
            Err(error) => Self::of_error(Health::Warning, "alerts", error, fix),
        }
    }
}

pub fn examine(settings: &Settings) -> Vec<Finding> {
    let team = Team::find(settings, &settings.team);
    let running = team.as_ref().ok().and_then(Option::as_ref);
    let mut findings =
        vec![machine::tmux(running.map_or(&settings.tmux, |team| &team.tmux), settings)];
    findings.extend(harnesses::examine(settings));
    findings.extend(machine::settings(settings));
    findings.extend(machine::permissions(settings));
    findings.push(machine::alerts(settings));
    let examined = team.and_then(|team| team.map(|team| team.examine()).transpose());
    findings.extend(match examined {
        Ok(Some(findings)) => findings,
        Ok(None) => vec![
            unarmed(),
            Finding {
                health: Health::Absent,
                ..Finding::fine("team", format!("`gang up` starts `{}`", settings.team))
            },
        ],
        Err(error) => vec![Finding::of_error(Health::Broken, "team", error, "make it readable")],
    });
    findings
}

fn unarmed() -> Finding {
    Finding::fine("watchdog", format!("starts with the first agent, {}", on(Scheduler::native())))
}

fn on(scheduler: Scheduler) -> &'static str {
    match scheduler {
        Scheduler::Systemd => "on a systemd timer",
        Scheduler::Launchd => "on a launchd timer",
        Scheduler::Sleeper => "as a background process",
    }
}

impl Team<'_> {
    fn examine(&self) -> Result<Vec<Finding>> {
        let members = self.members()?;
        let running =
            members.iter().flat_map(|it| &it.row.agent).filter(|it| it.is_running()).count();
        let scheduler = self.dir.watchdog().and_then(|watchdog| watchdog.scheduler);
        let mut findings = vec![
            match scheduler.filter(|_| self.watchdog_available()) {
                Some(scheduler) => Finding::fine("watchdog", format!("runs {}", on(scheduler))),
                None if running == 0 => unarmed(),
                None => Finding::problem(
                    Health::Warning,
                    "watchdog",
                    "is not running, so timed mail and alerts are late",
                    "run `gang tick` outside any sandbox; after a reboot, run `gang restore`",
                ),
            },
            Finding::fine("team", format!("`{}` has {running} agent(s) running", self.name)),
        ];
        findings.extend(members.iter().filter_map(|member| examine_member(&member.row)));
        Ok(findings)
    }
}

fn examine_member(row: &Row) -> Option<Finding> {
    let (name, agent) = (&row.name, row.agent.as_ref());
    let fix = match agent.map(Agent::is_running) {
        Some(true) => format!("see to it in `gang attach {name}`"),
        Some(false) => format!("run `gang restore {name}` or `gang drop {name}`"),
        None => format!("run `gang drop {name}` and hitch it again"),
    };
    let need = || Error::attention(format!("{name} is {}: {}", row.standing().0, row.why()));
    let fault = agent.and_then(hook_fault).or_else(|| row.needs_a_person().then(need))?;
    Some(Finding::of_error(Health::Warning, "team", fault, &fix))
}
