//! What the dashboard knows, and how news changes that.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use ratatui::text::Line;
use ratatui::widgets::ListState;

use super::actions::Action;
use super::diff::Reader;
use super::jobs::Jobs;
use super::pane;
use super::sources::Update;
use super::tree::{self, Node};
use crate::error::{Error, Result};
use crate::model::agent::Pane;
use crate::model::id::TeamName;
use crate::model::story::{Beat, Tone};
use crate::model::text::excerpt;
use crate::team::Row;

/// More than the tallest terminal shows.
const FEED_LENGTH: usize = 300;
const NOTICE_LIFE: Duration = Duration::from_secs(10);

pub struct App {
    pub team: TeamName,
    pub colour: bool,
    /// `None` until the team has been read.
    pub nodes: Option<Vec<Node>>,
    pub list: ListState,
    pub jobs: Jobs,
    pub page: Page,
    pub watchdog: bool,
    pub feed: VecDeque<Beat>,
    screen: Option<(Pane, Vec<Line<'static>>)>,
    pub mode: Mode,
    pub notice: Option<Notice>,
    /// Texts that were put aside or refused, by their prompts.
    pub drafts: BTreeMap<String, String>,
    /// The actions that have yet to report.
    pub running: Vec<Action>,
}

pub enum Page {
    Agents,
    Jobs,
    Diff(Reader),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Browse,
    /// The action is being typed or confirmed. It keeps its subject, however the rows move.
    Prepare(Action),
    Help,
}

pub struct Notice {
    pub tone: Tone,
    pub text: String,
    since: Instant,
}

impl Notice {
    pub fn new(tone: Tone, text: &str) -> Self {
        Self { tone, text: excerpt(text, 500), since: Instant::now() }
    }
}

impl From<&Error> for Notice {
    fn from(error: &Error) -> Self {
        Self::new(Tone::Bad, &error.to_string().replace("\nhint:", ";"))
    }
}

impl App {
    pub fn new(team: TeamName, colour: bool) -> Self {
        Self {
            team,
            colour,
            nodes: None,
            list: ListState::default(),
            jobs: Jobs::default(),
            page: Page::Agents,
            watchdog: true,
            feed: VecDeque::new(),
            screen: None,
            mode: Mode::Browse,
            notice: None,
            drafts: BTreeMap::new(),
            running: Vec::new(),
        }
    }

    pub fn nodes(&self) -> &[Node] {
        self.nodes.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<&Row> {
        Some(&self.nodes().get(self.list.selected()?)?.row)
    }

    /// The agent that this page is about: the selected one, or the selected task's worker.
    pub fn shown(&self) -> Option<&Row> {
        let worker = match self.page {
            Page::Agents => return self.selected(),
            Page::Jobs => self.jobs.selected()?.1?.agent.as_ref()?,
            Page::Diff(_) => return None,
        };
        self.nodes().iter().map(|node| &node.row).find(|row| row.name == worker.as_str())
    }

    pub fn put_aside(&mut self, mut action: Action) {
        let prompt = action.prompt();
        self.drafts.extend(action.text().map(|text| (prompt, std::mem::take(text))));
    }

    pub fn selected_pane(&self) -> Option<&Pane> {
        self.shown()?.agent.as_ref()?.pane.as_ref()
    }

    /// Empty until the selected pane has been looked at.
    pub fn screen(&self) -> &[Line<'static>] {
        let current = self.screen.as_ref().filter(|(pane, _)| Some(pane) == self.selected_pane());
        current.map_or(&[], |(_, lines)| lines)
    }

    pub fn absorb(&mut self, update: Update) -> Result<()> {
        self.notice
            .take_if(|notice| self.running.is_empty() && notice.since.elapsed() > NOTICE_LIFE);
        match update {
            Update::Team { members, news, watchdog, jobs, damaged } => {
                self.jobs.replace(jobs, damaged);
                self.rearrange(tree::arrange(members));
                self.watchdog = watchdog;
                news.into_iter().filter(|it| it.tone != Tone::Quiet).for_each(|it| self.tell(it));
            }
            Update::Screen(pane, screen) => {
                let text = screen.unwrap_or_else(|error| error.message);
                self.screen = Some((pane, pane::parse(&text)));
            }
            // Not while something else has been begun, whose keys would then mean other things.
            Update::Diff(job, Ok(diff)) => {
                if matches!((&self.page, &self.mode), (Page::Jobs, Mode::Browse)) {
                    self.page = Page::Diff(Reader::new(job, diff));
                }
            }
            Update::Diff(_, Err(error)) => self.notice = Some(Notice::from(&error)),
            Update::Done(action, outcome) => {
                self.running.retain(|running| *running != action);
                if outcome.is_err() {
                    self.put_aside(action);
                }
                self.notice = Some(outcome.unwrap_or_else(|error| Notice::from(&error)));
            }
            Update::Lost(error) => return Err(error),
            Update::Input(_) => {}
        }
        Ok(())
    }

    /// A warning that only repeats the last, as each step of a dialog does, takes its place.
    fn tell(&mut self, beat: Beat) {
        let repeats = |last: &Beat| (&last.who, &last.what) == (&beat.who, &beat.what);
        if beat.tone == Tone::Warning && self.feed.back().is_some_and(repeats) {
            self.feed.pop_back();
        } else if self.feed.len() == FEED_LENGTH {
            self.feed.pop_front();
        }
        self.feed.push_back(beat);
    }

    /// The selection stays with its agent or, if that has gone, in its place.
    fn rearrange(&mut self, nodes: Vec<Node>) {
        let place = match self.selected() {
            Some(row) => (nodes.iter().position(|node| node.row.hitch_id == row.hitch_id))
                .or(self.list.selected()),
            None => nodes.iter().position(|node| node.row.needs_a_person()),
        };
        let last = nodes.len().checked_sub(1);
        self.list.select(last.map(|last| place.unwrap_or_default().min(last)));
        self.nodes = Some(nodes);
    }
}
