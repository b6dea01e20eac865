//! What the dashboard knows, and how news changes that.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use ratatui::text::Line;
use ratatui::widgets::ListState;

use super::actions::{Action, Deed};
use super::pane;
use super::sources::Update;
use super::tree::{self, Node};
use crate::error::{Error, Result};
use crate::model::agent::Pane;
use crate::model::id::{AgentName, TeamName};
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
    pub watchdog: bool,
    pub feed: VecDeque<Beat>,
    screen: Option<(Pane, Vec<Line<'static>>)>,
    pub mode: Mode,
    pub notice: Option<Notice>,
    /// Messages that were put aside or refused, by whom they were for.
    pub drafts: BTreeMap<AgentName, String>,
    /// How many actions have yet to report.
    pub running: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Browse,
    /// The action is being typed or confirmed. It stays with its agent, however the rows move.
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
            watchdog: true,
            feed: VecDeque::new(),
            screen: None,
            mode: Mode::Browse,
            notice: None,
            drafts: BTreeMap::new(),
            running: 0,
        }
    }

    pub fn nodes(&self) -> &[Node] {
        self.nodes.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<&Row> {
        Some(&self.nodes().get(self.list.selected()?)?.row)
    }

    pub fn selected_pane(&self) -> Option<&Pane> {
        self.selected()?.agent.as_ref()?.pane.as_ref()
    }

    /// Empty until the selected pane has been looked at.
    pub fn screen(&self) -> &[Line<'static>] {
        let current = self.screen.as_ref().filter(|(pane, _)| Some(pane) == self.selected_pane());
        current.map_or(&[], |(_, lines)| lines)
    }

    pub fn absorb(&mut self, update: Update) -> Result<()> {
        self.notice.take_if(|notice| self.running == 0 && notice.since.elapsed() > NOTICE_LIFE);
        match update {
            Update::Team { members, news, watchdog } => {
                self.rearrange(tree::arrange(members));
                self.watchdog = watchdog;
                self.feed.extend(news.into_iter().filter(|beat| beat.tone != Tone::Quiet));
                self.feed.drain(..self.feed.len().saturating_sub(FEED_LENGTH));
            }
            Update::Screen(pane, screen) => {
                let text = screen.unwrap_or_else(|error| error.message);
                self.screen = Some((pane, pane::parse(&text)));
            }
            Update::Done(Action { name, deed }, outcome) => {
                if let (Deed::Send(text), Err(_)) = (deed, &outcome) {
                    self.drafts.insert(name, text);
                }
                self.running -= 1;
                self.notice = Some(outcome.unwrap_or_else(|error| Notice::from(&error)));
            }
            Update::Lost(error) => return Err(error),
            Update::Input(_) => {}
        }
        Ok(())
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
