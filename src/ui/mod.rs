//! `gang top`, the dashboard.
//!
//! One thread owns the [`App`] and the terminal, and does nothing that can wait. The others read
//! keys, follow the team, look at the selected pane and carry out actions, and send it [`Update`]s.

mod actions;
mod agents;
mod app;
mod diff;
mod jobs;
mod keys;
mod pane;
mod prompt;
mod sources;
mod style;
mod tree;
mod view;

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{EnterAlternateScreen, enable_raw_mode};

use self::actions::Action;
use self::app::{App, Notice};
use self::keys::Request;
use self::sources::{Sources, Update};
use crate::error::{Context, Error, Result};
use crate::model::id::AgentName;
use crate::os::child;
use crate::team::{Settings, Team};

/// Time for an action that has just been asked for to be stored. The team sees to the rest.
const PARTING_PATIENCE: Duration = Duration::from_secs(3);
/// Nothing else would finish a landing.
const LANDING_PATIENCE: Duration = Duration::from_mins(10);

pub fn top(settings: Settings, colour: bool) -> Result<()> {
    Team::open(&settings)?;
    let (settings, (updates, inbox)) = (Arc::new(settings), mpsc::channel());
    let mut app = App::new(settings.team.clone(), colour);
    let mut screen = Screen::open()?;
    let sources = Sources::start(&settings, updates);
    let shown = show(&mut app, &mut screen, &settings, &sources, &inbox);
    drop(screen);

    let landing = app.running.iter().any(|action| matches!(action, Action::Land { .. }));
    let deadline = Instant::now() + if landing { LANDING_PATIENCE } else { PARTING_PATIENCE };
    while !app.running.is_empty()
        && let Ok(update) = inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        if let Update::Done(action, outcome) = update {
            app.running.retain(|running| *running != action);
            outcome?;
        }
    }
    shown
}

fn show(
    app: &mut App,
    screen: &mut Screen,
    settings: &Settings,
    sources: &Sources,
    inbox: &Receiver<Update>,
) -> Result<()> {
    let mut watched = None;
    while let Ok(first) = inbox.recv() {
        for update in [first].into_iter().chain(inbox.try_iter()) {
            let Update::Input(input) = update else {
                app.absorb(update)?;
                continue;
            };
            match app.press(input.context("read the terminal")?) {
                Some(Request::Quit) => return Ok(()),
                Some(Request::Act(action)) => sources.perform(action),
                Some(Request::ReadDiff(job)) => sources.read_diff(job),
                Some(Request::Attach(name)) => match screen.lend(|| attach(settings, &name))? {
                    // A popup would hide the pane that was asked for.
                    Ok(()) if in_popup(settings) => return Ok(()),
                    Ok(()) => {}
                    Err(error) => app.notice = Some(Notice::from(&error)),
                },
                None => {}
            }
            sources.read_on();
        }
        let pane = app.selected_pane().cloned();
        if pane != watched {
            sources.watch(pane.clone());
            watched = pane;
        }
        screen.0.draw(|frame| view::draw(app, frame)).context("draw the dashboard")?;
    }
    Ok(())
}

fn in_popup(settings: &Settings) -> bool {
    settings.variable("TMUX").is_some() && settings.variable("TMUX_PANE").is_none()
}

/// In a process of its own, which may become a tmux client until the person detaches.
fn attach(settings: &Settings, name: &AgentName) -> Result<()> {
    let mut attach = Command::new(child::this_program()?);
    attach.args(["attach", "--team", settings.team.as_str(), name.as_str()]);
    let output = attach.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output();
    let output = output.context("run gang attach")?;
    match output.status.success() {
        true => Ok(()),
        false => Err(Error::failed(String::from_utf8_lossy(&output.stderr))),
    }
}

/// The terminal, which is put back as it was when this is dropped.
struct Screen(DefaultTerminal);

impl Screen {
    fn open() -> Result<Self> {
        let mut screen = Self(ratatui::try_init().context("take over the terminal")?);
        screen.claim().map(|()| screen)
    }

    fn claim(&mut self) -> Result<()> {
        // Pasted text must not be taken for keys.
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)
            .and_then(|()| enable_raw_mode())
            .and_then(|()| self.0.resize(self.0.size()?.into()))
            .context("take over the terminal")
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> Result<T> {
        self.release();
        let outcome = borrower();
        self.claim().map(|()| outcome)
    }

    fn release(&mut self) {
        // A terminal that cannot be written to has gone, and has nothing to be put back.
        execute!(io::stdout(), DisableBracketedPaste).and(self.0.show_cursor()).ok();
        ratatui::try_restore().ok();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.release();
    }
}
