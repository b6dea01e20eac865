//! What each key asks for.

use std::mem;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::actions::{Action, Deed};
use super::app::{App, Mode};
use crate::model::id::AgentName;

const PAGE: usize = 10;

/// Each key, its word in the bottom line if it has one, and what the help says of it.
pub const KEYS: &[(&str, &str, &str)] = &[
    ("↑ ↓ j k", "", "select an agent; also PgUp, PgDn, Home and End"),
    ("n Tab", "", "select the next agent that needs you"),
    ("enter", "attach", "go to its pane, where you can answer a dialog"),
    ("s", "send", "write it a message; Esc puts the text aside"),
    ("i", "interrupt", "stop its turn"),
    ("c", "compact", "compact its context once it is idle"),
    ("d", "drop", "end it, and all that it started"),
    ("?", "help", "show this"),
    ("q", "quit", "leave; the team works on"),
];

pub enum Request {
    Quit,
    Attach(AgentName),
    Act(Action),
}

impl App {
    pub fn press(&mut self, event: Event) -> Option<Request> {
        let key = match (event, &mut self.mode) {
            (Event::Key(key), _) => key,
            (Event::Paste(pasted), Mode::Prepare(Action { deed: Deed::Send(text), .. })) => {
                // Terminals paste a line's end as a carriage return.
                text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
                return None;
            }
            _ => return None,
        };
        self.notice = None;
        match mem::take(&mut self.mode) {
            Mode::Browse => self.browse(key),
            Mode::Help => None,
            Mode::Prepare(Action { name, deed: Deed::Send(text) }) => self.write(key, name, text),
            Mode::Prepare(action) => (plain(key) == Some('y')).then(|| self.begin(action)),
        }
    }

    fn browse(&mut self, key: KeyEvent) -> Option<Request> {
        let quits = key.code == KeyCode::Esc || plain(key) == Some('q') || control(key, 'c');
        if quits {
            return Some(Request::Quit);
        } else if plain(key) == Some('?') {
            self.mode = Mode::Help;
        }
        let (place, count) = (self.list.selected()?, self.nodes().len());
        let name: Option<AgentName> = self.selected()?.name.parse().ok();
        let deed = match (key.code, plain(key)) {
            (KeyCode::Enter, _) | (_, Some('a')) => return name.map(Request::Attach),
            (_, Some('s')) => Deed::Send(self.drafts.remove(name.as_ref()?).unwrap_or_default()),
            (_, Some('i')) => Deed::Interrupt,
            (_, Some('c')) => Deed::Compact,
            (_, Some('d')) => Deed::Drop,
            movement => {
                let place = match movement {
                    (KeyCode::Up, _) | (_, Some('k')) => place.saturating_sub(1),
                    (KeyCode::Down, _) | (_, Some('j')) => place + 1,
                    (KeyCode::PageUp, _) => place.saturating_sub(PAGE),
                    (KeyCode::PageDown, _) => place + PAGE,
                    (KeyCode::Home, _) | (_, Some('g')) => 0,
                    (KeyCode::End, _) | (_, Some('G')) => count,
                    (KeyCode::Tab, _) | (_, Some('n')) => (1..=count)
                        .map(|step| (place + step) % count)
                        .find(|&place| self.nodes()[place].row.needs_a_person())?,
                    _ => return None,
                };
                self.list.select(Some(place.min(count - 1)));
                return None;
            }
        };
        self.mode = Mode::Prepare(Action { name: name?, deed });
        None
    }

    fn write(&mut self, key: KeyEvent, name: AgentName, mut text: String) -> Option<Request> {
        match key.code {
            KeyCode::Enter if text.trim().is_empty() => return None,
            KeyCode::Enter => return Some(self.begin(Action { name, deed: Deed::Send(text) })),
            code if code == KeyCode::Esc || control(key, 'c') => {
                self.drafts.insert(name, text);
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
        self.mode = Mode::Prepare(Action { name, deed: Deed::Send(text) });
        None
    }

    fn begin(&mut self, action: Action) -> Request {
        self.running += 1;
        self.notice = Some(action.under_way());
        Request::Act(action)
    }
}

fn plain(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers.difference(KeyModifiers::SHIFT).is_empty())
}

fn control(key: KeyEvent, letter: char) -> bool {
    key.code.is_char(letter) && key.modifiers == KeyModifiers::CONTROL
}
