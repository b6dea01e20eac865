//! The event loop: feeds the agent, and carries what it decides to the terminal, files and jobs.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::{iter, process, thread};

use chrono::Utc;
use nix::sys::signal::{SigSet, Signal};
use serde_json::{Value, json};

use super::agent::{Agent, Effect, Event, Status, Ticket};
use super::job::{HANGUPS, Runner, Running};
use super::keys::Keyboard;
use super::screen;
use super::terminal::Terminal;
use crate::error::{Context, Result};

/// Runs the agent until it exits, and returns its status.
pub fn run(mut agent: Agent, runner: Runner, home: &Path) -> Result<u8> {
    for directory in ["transcripts", "sessions"].map(|name| home.join(name)) {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&directory);
        created.context(format_args!("create {}", directory.display()))?;
    }
    let path = home.join(format!("sessions/{}.json", process::id()));
    let mut status_file = StatusFile { path, written: None };
    let mut terminal = Terminal::open().context("use the terminal")?;
    let (sender, events) = mpsc::channel();
    listen(&sender).context("listen for input")?;
    let mut step = Running::default();
    loop {
        // In this order, whoever sees a hook, the screen or the status can trust what comes before.
        for (path, record) in agent.session.unwritten.drain(..) {
            append(&path, &record).context(format_args!("write {}", path.display()))?;
        }
        let status = agent.status().map(|status| (agent.session.id.clone(), status));
        status_file.set(status).context(format_args!("write {}", status_file.path.display()))?;
        if terminal.paint(&agent).is_err() {
            agent.handle(Event::Hangup);
        }
        for effect in agent.effects.drain(..) {
            match effect {
                Effect::Start(ticket, job) => {
                    let sender = sender.clone();
                    let running = runner.start(job, move |outcome| {
                        // Nobody listens once the agent has exited.
                        sender.send(Event::Done(ticket, outcome)).ok();
                    });
                    if let Ticket::Step(_) = ticket {
                        step = running;
                    }
                }
                Effect::CancelStep => {
                    std::mem::take(&mut step).cancel().context("end a command")?
                }
                Effect::Exit(code) => {
                    terminal.last_words = screen::last_words(&agent.history);
                    return Ok(code);
                }
            }
        }
        for event in iter::once(events.recv().context("wait for input")?).chain(events.try_iter()) {
            if let Event::Resize = event {
                terminal.forget();
            }
            agent.handle(event);
        }
    }
}

/// Turns signals and keys into events. It comes before any other thread, so all inherit its mask.
fn listen(sender: &Sender<Event>) -> io::Result<()> {
    let signals = SigSet::from_iter(HANGUPS) | Signal::SIGWINCH;
    signals.thread_block()?;
    let events = sender.clone();
    thread::spawn(move || {
        let event = |signal| if signal == Signal::SIGWINCH { Event::Resize } else { Event::Hangup };
        iter::from_fn(|| signals.wait().ok()).try_for_each(|signal| events.send(event(signal)))
    });
    let mut keyboard = Keyboard::new(io::stdin().as_fd().try_clone_to_owned()?.into());
    let events = sender.clone();
    thread::spawn(move || {
        let keys = iter::from_fn(|| keyboard.read().ok()).map(Event::Keys);
        keys.chain([Event::Hangup]).try_for_each(|event| events.send(event))
    });
    Ok(())
}

fn append(path: &Path, record: &Value) -> io::Result<()> {
    File::options()
        .create(true)
        .append(true)
        .open(path)?
        .write_all(format!("{record}\n").as_bytes())
}

struct StatusFile {
    path: PathBuf,
    written: Option<(String, Status)>,
}

impl StatusFile {
    fn set(&mut self, state: Option<(String, Status)>) -> io::Result<()> {
        if state == self.written {
            return Ok(());
        }
        self.written = state;
        let Some((id, status)) = &self.written else { return fs::remove_file(&self.path) };
        let now = Utc::now().timestamp_millis();
        let entry = json!({"pid": process::id(), "sessionId": id, "status": status, "statusUpdatedAt": now});
        let draft = self.path.with_extension("tmp");
        fs::write(&draft, entry.to_string())?;
        fs::rename(draft, &self.path)
    }
}
