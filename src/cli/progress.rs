//! A line on a terminal that says what a slow command is waiting for, and is gone when it ends.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::paint::{self, Paint};
use crate::model::agent::{Agent, Status};
use crate::model::id::AgentName;
use crate::model::story::Tone;
use crate::model::text::excerpt;
use crate::team::{Settings, Team};

/// A command that is done by then shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const FRAME: Duration = Duration::from_millis(200);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE: &str = "\r\x1b[K";
/// With wrapping off, a line that is too long for the terminal can still be erased.
const WRAP: [&str; 2] = ["\x1b[?7l", "\x1b[?7h"];

pub enum Goal<'a> {
    Start(&'a AgentName),
    Rest(&'a AgentName),
    Restore,
    Diagnosis,
}

impl Goal<'_> {
    /// From the stored state, which the command itself keeps up to date.
    fn describe(&self, settings: &Settings) -> String {
        // Whatever cannot be read is the command's to report.
        let team = Team::open(settings).ok();
        let stored = |name| team.as_ref()?.agent(name).ok();
        match *self {
            Self::Start(name) => match stored(name) {
                Some(agent) if agent.live.submit.is_some() => {
                    format!("starting {name}: waiting for it to take its first message")
                }
                Some(_) => format!("starting {name}: waiting for its harness"),
                None => format!("starting {name}"),
            },
            Self::Rest(name) => {
                let state = stored(name).map(|agent| match agent.reason() {
                    Some(reason) => format!(": {}; {reason}", agent.verdict.activity),
                    None => format!(": {}", agent.verdict.activity),
                });
                format!("waiting for {name}{}", state.unwrap_or_default())
            }
            Self::Diagnosis => "asking each harness".into(),
            Self::Restore => {
                let (agents, _) = team.and_then(|team| team.agents().ok()).unwrap_or_default();
                let is_up = |agent: &&Agent| agent.status == Status::Active;
                format!("restoring: {} of {} up", agents.iter().filter(is_up).count(), agents.len())
            }
        }
    }

    /// `work` must print nothing.
    pub fn pursue<T>(&self, settings: &Settings, work: impl FnOnce() -> T) -> T {
        if !paint::is_capable(&io::stderr()) {
            return work();
        }
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let (start, paint) = (Instant::now(), Paint::of(&io::stderr()));
                let goes_on = |pause| done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
                // Progress that cannot be shown is no reason to stop the work.
                let show = |text: &str| io::stderr().write_all(text.as_bytes()).is_ok();
                if !goes_on(DELAY) {
                    return;
                }
                for spin in SPINNER.iter().cycle() {
                    let spin = paint.tone(Tone::Active, spin);
                    let age =
                        paint.tone(Tone::Quiet, format_args!("{}s", start.elapsed().as_secs()));
                    let (text, [off, on]) = (excerpt(&self.describe(settings), 200), WRAP);
                    if !show(&format!("{ERASE}{off}{spin} {text} {age}{on}")) || !goes_on(FRAME) {
                        break;
                    }
                }
                show(ERASE);
            });
            let _working = working;
            work()
        })
    }
}
