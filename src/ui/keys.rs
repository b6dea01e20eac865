//! What each key asks for.

use std::mem;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::actions::Action;
use super::app::{App, Mode, Page};
use crate::model::id::{AgentName, JobId};

const LEAP: usize = 10;

/// A key, its word in the bottom line if it has one, and what the help says of it.
pub type Legend = (&'static str, &'static str, &'static str);

const AGENT_KEYS: &[Legend] = &[
    ("↑ ↓ j k", "", "select an agent; also PgUp, PgDn, Home and End"),
    ("n Tab", "", "select the next agent that needs you"),
    ("→", "", "go to the jobs"),
    ("enter", "attach", "go to its pane, where you can answer a dialog"),
    ("s", "send", "write it a message; Esc puts the text aside"),
    ("i", "interrupt", "stop its turn"),
    ("c", "compact", "compact its context once it is idle"),
    ("d", "drop", "end it, and all that it started"),
    ("?", "help", "show this"),
    ("q", "quit", "leave; the team works on"),
];

const JOB_KEYS: &[Legend] = &[
    ("↑ ↓ j k", "", "select a job or a task; also PgUp, PgDn, Home and End"),
    ("n Tab", "", "select the next one that needs you"),
    ("←", "agents", "go back to the agents"),
    ("enter", "attach", "go to the pane of the task's worker"),
    ("r", "respond", "answer the task's question"),
    ("v", "diff", "read all that the job would land, and land it from there"),
    ("?", "help", "show this"),
    ("q", "quit", "leave; the jobs go on"),
];

const DIFF_KEYS: &[Legend] = &[("↑ ↓ space", "scroll", ""), ("l", "land", ""), ("q", "back", "")];

pub enum Request {
    Quit,
    Attach(AgentName),
    ReadDiff(JobId),
    Act(Action),
}

impl App {
    pub fn legend(&self) -> &'static [Legend] {
        match self.page {
            Page::Agents => AGENT_KEYS,
            Page::Jobs => JOB_KEYS,
            Page::Diff(_) => DIFF_KEYS,
        }
    }

    pub fn press(&mut self, event: Event) -> Option<Request> {
        let key = match (event, &mut self.mode) {
            (Event::Key(key), _) => key,
            (Event::Paste(pasted), Mode::Prepare(action)) => {
                // Terminals paste a line's end as a carriage return.
                action.text()?.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
                return None;
            }
            _ => return None,
        };
        self.notice = None;
        match mem::take(&mut self.mode) {
            Mode::Browse => self.browse(key),
            Mode::Help => None,
            Mode::Prepare(action) => self.go_on(key, action),
        }
    }

    fn browse(&mut self, key: KeyEvent) -> Option<Request> {
        let leaves = is_escape(key) || plain(key) == Some('q');
        match (&mut self.page, key.code, plain(key)) {
            (Page::Diff(_), ..) if leaves => self.page = Page::Jobs,
            (Page::Diff(diff), _, Some('l')) => self.mode = Mode::Prepare(diff.approval()),
            (Page::Diff(diff), ..) => diff.top = moved(key, diff.top, diff.height)?,
            _ if leaves => return Some(Request::Quit),
            (_, _, Some('?')) => self.mode = Mode::Help,
            (_, KeyCode::Left, _) => self.page = Page::Agents,
            (_, KeyCode::Right, _) => self.page = Page::Jobs,
            (_, KeyCode::Enter, _) | (_, _, Some('a')) => {
                return self.shown()?.name.parse().ok().map(Request::Attach);
            }
            (Page::Jobs, _, Some('v')) => {
                return Some(Request::ReadDiff(self.jobs.selected()?.0.id.clone()));
            }
            (Page::Jobs, _, Some('r')) => self.prepare(self.jobs.response()?),
            (Page::Jobs, ..) => {
                let needy: Vec<_> = self.jobs.rows().map(super::jobs::needs_a_person).collect();
                self.jobs.list.select(Some(chosen(key, self.jobs.list.selected()?, &needy)?));
            }
            (Page::Agents, _, letter) => match (letter, self.selected()?.name.parse()) {
                (Some('s'), Ok(to)) => self.prepare(Action::Send { to, text: String::new() }),
                (Some('i'), Ok(name)) => self.prepare(Action::Interrupt(name)),
                (Some('c'), Ok(name)) => self.prepare(Action::Compact(name)),
                (Some('d'), Ok(name)) => self.prepare(Action::Drop(name)),
                _ => {
                    let needy: Vec<_> =
                        self.nodes().iter().map(|it| it.row.needs_a_person()).collect();
                    self.list.select(Some(chosen(key, self.list.selected()?, &needy)?));
                }
            },
        }
        None
    }

    fn prepare(&mut self, mut action: Action) {
        if let Some((draft, text)) = self.drafts.remove(&action.prompt()).zip(action.text()) {
            *text = draft;
        }
        self.mode = Mode::Prepare(action);
    }

    fn go_on(&mut self, key: KeyEvent, mut action: Action) -> Option<Request> {
        let Some(text) = action.text() else {
            return (plain(key) == Some('y')).then(|| self.begin(action));
        };
        match key.code {
            KeyCode::Enter if text.trim().is_empty() => return None,
            KeyCode::Enter => return Some(self.begin(action)),
            _ if is_escape(key) => {
                self.put_aside(action);
                return None;
            }
            code if code == KeyCode::Backspace || control(key, 'h') => drop(text.pop()),
            _ if control(key, 'u') => text.clear(),
            _ if control(key, 'w') => {
                text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len());
            }
            _ if control(key, 'j') => text.push('\n'),
            _ => text.extend(plain(key)),
        }
        self.mode = Mode::Prepare(action);
        None
    }

    fn begin(&mut self, action: Action) -> Request {
        if matches!(self.page, Page::Diff(_)) {
            self.page = Page::Jobs;
        }
        self.running.push(action.clone());
        self.notice = Some(action.under_way());
        Request::Act(action)
    }
}

/// The row that the key selects. `needy` says of each row whether it needs a person.
fn chosen(key: KeyEvent, place: usize, needy: &[bool]) -> Option<usize> {
    if key.code == KeyCode::Tab || plain(key) == Some('n') {
        return (1..=needy.len()).map(|step| (place + step) % needy.len()).find(|&row| needy[row]);
    }
    Some(moved(key, place, LEAP)?.min(needy.len().checked_sub(1)?))
}

/// It may be past the end.
fn moved(key: KeyEvent, place: usize, page: usize) -> Option<usize> {
    Some(match (key.code, plain(key)) {
        (KeyCode::Up, _) | (_, Some('k')) => place.saturating_sub(1),
        (KeyCode::Down, _) | (_, Some('j')) => place.saturating_add(1),
        (KeyCode::PageUp, _) | (_, Some('b')) => place.saturating_sub(page),
        (KeyCode::PageDown, _) | (_, Some(' ')) => place.saturating_add(page),
        (KeyCode::Home, _) | (_, Some('g')) => 0,
        (KeyCode::End, _) | (_, Some('G')) => usize::MAX,
        _ => return None,
    })
}

fn plain(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers.difference(KeyModifiers::SHIFT).is_empty())
}

fn control(key: KeyEvent, letter: char) -> bool {
    key.code.is_char(letter) && key.modifiers == KeyModifiers::CONTROL
}

fn is_escape(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || control(key, 'c')
}
