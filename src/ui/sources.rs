//! The threads that wait, so that the dashboard never does. They end with the process.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::{self, Event};

use super::actions::Action;
use super::app::Notice;
use crate::error::{Error, Result};
use crate::model::agent::Pane;
use crate::model::id::JobId;
use crate::model::story::Beat;
use crate::team::{Member, Settings, Team};
use crate::work::{Board, Diff, Docket, JobView};

/// However fast events come, the team is read no more often than this.
const READ_GAP: Duration = Duration::from_millis(500);
/// An event is logged just before the state that it changed is stored.
const STORE_LAG: Duration = Duration::from_millis(60);
/// For what rings no bell: the clock, jobs, and the end of the team.
const QUIET_READ: Duration = Duration::from_secs(2);
/// How often the dashboard stands in for a watchdog that is missing.
const SWEEP_GAP: Duration = Duration::from_secs(5);
/// Each look costs a tmux client, so looks slow down while the pane stays the same.
const LIVELY_LOOK: Duration = Duration::from_millis(400);
const STILL_LOOK: Duration = Duration::from_millis(1600);

pub enum Update {
    Input(io::Result<Event>),
    Team {
        members: Vec<Member>,
        news: Vec<Beat>,
        watchdog: bool,
        jobs: Vec<JobView>,
        damaged: Vec<Error>,
    },
    Diff(JobId, Result<Diff>),
    Screen(Pane, Result<String>),
    Done(Action, Result<Notice>),
    /// The team can be followed no further.
    Lost(Error),
}

pub struct Sources {
    settings: Arc<Settings>,
    updates: Sender<Update>,
    reader: Sender<()>,
    viewer: Sender<Option<Pane>>,
}

// A send fails only once the dashboard has ended or the thread has reported why it stopped.
impl Sources {
    pub fn start(settings: &Arc<Settings>, updates: Sender<Update>) -> Self {
        let ((reader, turns), (viewer, panes)) = (mpsc::channel(), mpsc::channel());
        let sources = Self { settings: Arc::clone(settings), updates, reader, viewer };
        sources.spawn(move |_, updates| {
            // Between two events the terminal may be lent to tmux, whose keys must not be taken.
            while updates.send(Update::Input(event::read())).is_ok() && turns.recv().is_ok() {}
            Ok(())
        });
        sources.spawn(follow_team);
        sources.spawn(move |settings, updates| follow_pane(settings, updates, &panes));
        sources
    }

    fn spawn(&self, work: impl FnOnce(&Settings, &Sender<Update>) -> Result<()> + Send + 'static) {
        let (settings, updates) = (Arc::clone(&self.settings), self.updates.clone());
        thread::spawn(move || {
            if let Err(error) = work(&settings, &updates) {
                updates.send(Update::Lost(error)).ok();
            }
        });
    }

    pub fn read_on(&self) {
        self.reader.send(()).ok();
    }

    pub fn watch(&self, pane: Option<Pane>) {
        self.viewer.send(pane).ok();
    }

    pub fn read_diff(&self, job: JobId) {
        self.spawn(move |settings, updates| {
            let diff = Docket::open(settings, &job).and_then(|docket| docket.diff());
            updates.send(Update::Diff(job, diff)).ok();
            Ok(())
        });
    }

    pub fn perform(&self, action: Action) {
        self.spawn(move |settings, updates| {
            let outcome = action.perform(settings);
            updates.send(Update::Done(action, outcome)).ok();
            Ok(())
        });
    }
}

fn follow_team(settings: &Settings, updates: &Sender<Update>) -> Result<()> {
    let team = Team::open(settings)?;
    let (log, mut board) = (team.log(), Board::default());
    let (bell, mut feed) = (log.bells.listen()?, team.feed());
    let (mut swept, mut stirred) = (None::<Instant>, false);
    loop {
        let team = Team::find(settings, &settings.team)?.filter(|team| team.log().id == log.id);
        let team = team.ok_or_else(|| Error::refused("the team has been taken down"))?;
        let (read, members) = (Instant::now(), team.members()?);
        let (jobs, damaged) = board.read(settings)?;
        let mut agents = members.iter().filter_map(|member| member.row.agent.as_ref());
        let watchdog = team.watchdog_available() || !agents.any(|agent| agent.is_running());
        if updates
            .send(Update::Team { members, news: feed.news()?, watchdog, jobs, damaged })
            .is_err()
        {
            return Ok(());
        }
        if !watchdog && swept.is_none_or(|swept| swept.elapsed() > SWEEP_GAP) {
            swept = Some(Instant::now());
            team.roster(0)?;
        }
        // After an event, one more read finds what was stored later than expected.
        stirred = bell.wait(if stirred { READ_GAP } else { QUIET_READ })?;
        thread::sleep(READ_GAP.saturating_sub(read.elapsed()).max(STORE_LAG));
    }
}

fn follow_pane(
    settings: &Settings,
    updates: &Sender<Update>,
    panes: &Receiver<Option<Pane>>,
) -> Result<()> {
    let (mut pane, mut shown, mut gap) = (None, None, STILL_LOOK);
    loop {
        match panes.recv_timeout(gap) {
            Ok(chosen) => (pane, shown) = (panes.try_iter().last().unwrap_or(chosen), None),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        let Some(pane) = &pane else { continue };
        // A restore can move the team to another server.
        let screen = Team::open(settings).and_then(|team| team.screen(pane));
        if shown.is_some() && screen.as_ref().ok() == shown.as_ref() {
            gap = (gap + LIVELY_LOOK / 2).min(STILL_LOOK);
        } else {
            (shown, gap) = (screen.as_ref().ok().cloned(), LIVELY_LOOK);
            updates.send(Update::Screen(pane.clone(), screen)).ok();
        }
    }
}
