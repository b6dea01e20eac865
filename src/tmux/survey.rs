//! Looking at panes: any number of them in one call.

use std::collections::HashMap;

use super::{Tmux, syntax};
use crate::error::{Error, Result};
use crate::model::agent::{Pane, Seat};
use crate::model::id::Token;
use crate::model::observation::{Cursor, InputState};

/// These come from the program or from a person, so they may hold any character.
const FREE_TEXT: [&str; 3] = ["#{pane_current_command}", "#{pane_title}", "#{window_name}"];
const FACTS: &str = "#{pane_id} #{pane_height} #{pane_pid} \
    #{pane_dead} #{pane_dead_status} #{pane_dead_signal} #{pane_width} \
    #{cursor_x} #{cursor_y} #{cursor_flag} #{pane_input_off} #{@gang_gate} #{@gang_mark} \
    #{@gang_label} #{window_index} #{pane_index} #{window_layout} #{!=:#{pane_title},#{host}} \
    #{&&:#{m:*@gang_label*,#{window-status-format}},#{m:*@gang_label*,#{window-status-current-format}}}";

const NO_STATUS: &str = "closed its terminal";
const UNREADABLE: &str = "tmux did not describe every pane";

#[derive(Clone, Debug)]
pub enum Look {
    Live(Box<Capture>),
    /// How the pane's program ended.
    Dead(String),
    Gone,
    /// No server is at the socket, or not the one that had the pane.
    NoServer,
}

#[derive(Clone, Debug, Default)]
pub struct Capture {
    /// The visible rows, with their colour sequences.
    pub screen: String,
    pub width: usize,
    /// Absent while it is tmux's default.
    pub title: Option<String>,
    pub input: InputState,
    pub label: String,
    pub seat: Seat,
    /// Whether the window's tabs show the label.
    pub dressed: bool,
}

impl Tmux {
    /// One look for each pane, in order.
    pub fn survey(&self, panes: &[&Pane]) -> Result<Vec<Look>> {
        let looks = self.survey_once(panes)?;
        if !looks.iter().any(|look| matches!(look, Look::Dead(how) if how == NO_STATUS)) {
            return Ok(looks);
        }
        // tmux can miss a program's exit, and collects the status when its next child ends.
        self.run(&[vec!["run-shell", "true"]])?;
        self.survey_once(panes)
    }

    fn survey_once(&self, panes: &[&Pane]) -> Result<Vec<Look>> {
        if panes.is_empty() {
            return Ok(Vec::new());
        }
        // No screen can hold this by accident, and none can learn it.
        let divider = Token::random();
        let server = format!("#{{@gang_server}}{divider}");
        let ids: String = panes.iter().flat_map(|pane| [pane.id.as_str(), "/"]).collect();
        let wanted = format!("#{{m:*#{{pane_id}}/*,{ids}}}");
        let fields: String =
            [FACTS].iter().chain(&FREE_TEXT).flat_map(|field| [field, divider.as_str()]).collect();
        // One listing costs tmux half as much as a question about each pane.
        let listing = [
            vec!["display-message", "-p", &server],
            vec!["list-panes", "-a", "-f", &wanted, "-F", &fields],
        ];
        let captures =
            panes.iter().map(|pane| vec!["capture-pane", "-p", "-e", "-t", pane.id.as_str()]);
        // A pane that is gone fails only its own line.
        let lines = listing.into_iter().chain(captures).map(|line| syntax::script(&[line]) + "\n");
        let script: String = lines.collect();
        let reply = self.ask(&mut self.command(&[vec!["source-file", "-"]])?, script.as_bytes())?;
        if reply.no_server() {
            return Ok(vec![Look::NoServer; panes.len()]);
        }
        let sections: Vec<_> = reply.stdout.split(divider.as_str()).collect();
        let looks = read(panes, &sections);
        looks.map_or_else(|| reply.ok().and(Err(Error::failed(UNREADABLE))), Ok)
    }

    /// The pane as plain text, with up to `history` rows from above the screen. Empty if it is gone.
    pub fn text(&self, pane: &Pane, history: usize) -> Result<String> {
        let start = format!("-{}", history.min(i32::MAX as usize));
        let capture = vec!["capture-pane", "-p", "-S", &start, "-t", pane.id.as_str()];
        let reply = self.run(&[syntax::only_for(pane, &[capture])])?;
        if reply.no_server() { Ok(String::new()) } else { reply.ok() }
    }
}

/// The sections are the server's name, four for each pane that it has, and then all the screens.
fn read(panes: &[&Pane], sections: &[&str]) -> Option<Vec<Look>> {
    let [server, listing @ .., screens] = sections else { return None };
    let listed: HashMap<_, _> = (listing.as_chunks().0.iter())
        .filter_map(|[facts, text @ ..]: &[_; 4]| {
            let (id, facts) = facts.trim_start().split_once(' ')?;
            Some((id, (facts.split_once(' ')?, *text)))
        })
        .collect();
    let mut rows = screens.split_inclusive('\n').skip(1);
    let look = |pane: &&Pane| {
        let look = match listed.get(pane.id.as_str()) {
            Some(&((height, facts), text)) => {
                let screen = (0..height.parse().ok()?).map(|_: usize| rows.next());
                parse(pane, facts, text, screen.collect::<Option<_>>()?)?
            }
            None => Look::Gone,
        };
        Some(if *server == pane.server.as_str() { look } else { Look::NoServer })
    };
    panes.iter().map(look).collect()
}

fn parse(pane: &Pane, facts: &str, text: [&str; 3], screen: String) -> Option<Look> {
    let [command, title, window_name] = text.map(str::to_owned);
    let mut facts = facts.split(' ');
    let mut fact = || facts.next();
    if fact()?.parse() != Ok(pane.pid) {
        return Some(Look::Gone);
    }
    match (fact()?, fact()?, fact()?) {
        ("1", "", "") => return Some(Look::Dead(NO_STATUS.into())),
        ("1", "", signal) => return Some(Look::Dead(format!("was killed by signal {signal}"))),
        ("1", status, _) => return Some(Look::Dead(format!("exited with status {status}"))),
        _ => {}
    }
    let width = fact()?.parse().ok()?;
    let input = InputState {
        cursor: Cursor {
            x: fact()?.parse().ok()?,
            y: fact()?.parse().ok()?,
            visible: fact()? == "1",
        },
        disabled: fact()? == "1",
        gate: fact()?.to_owned(),
        mark: fact()?.to_owned(),
        command,
    };
    let label = fact()?.to_owned();
    let (window, index, layout) =
        (fact()?.parse().ok()?, fact()?.parse().ok()?, fact()?.to_owned());
    let (titled, dressed) = (fact()? == "1", fact()? == "1");
    let title = titled.then_some(title);
    let seat = Seat { window, index, layout, window_name };
    Some(Look::Live(Box::new(Capture { screen, width, title, input, label, seat, dressed })))
}
