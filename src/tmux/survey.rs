//! Looking at panes: any number of them in one call.

use std::fmt::Write;

use super::{Tmux, syntax};
use crate::error::{Error, Result};
use crate::model::agent::{Pane, Seat};
use crate::model::id::Token;
use crate::model::observation::{Cursor, InputState};

/// These come from the program or from a person, so each has a line to itself.
const OWN_LINES: [&str; 3] = ["#{pane_current_command}", "#{pane_title}", "#{window_name}"];
const FACTS: &str = "#{@gang_server}/#{pane_id}/#{pane_pid} \
    #{pane_dead} #{pane_dead_status} #{pane_dead_signal} #{pane_width} \
    #{cursor_x} #{cursor_y} #{cursor_flag} #{pane_input_off} #{@gang_gate} #{@gang_mark} \
    #{@gang_label} #{window_index} #{pane_index} #{window_layout} #{!=:#{pane_title},#{host}} \
    #{&&:#{m:*@gang_label*,#{window-status-format}},#{m:*@gang_label*,#{window-status-current-format}}}";

const NO_STATUS: &str = "closed its terminal";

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
        let heading = format!("{divider}{FACTS}");
        let mut script = String::new();
        for pane in panes {
            let show = |format| vec!["display-message", "-p", "-t", pane.id.as_str(), format];
            let capture = vec!["capture-pane", "-p", "-e", "-t", pane.id.as_str()];
            // A pane that is gone fails only its own line.
            let [command, title, window] = OWN_LINES.map(show);
            let line = [show(&heading), command, title, window, capture];
            writeln!(script, "{}", syntax::script(&line)).ok();
        }
        let reply = self.ask(&mut self.command(&[vec!["source-file", "-"]])?, script.as_bytes())?;
        if reply.no_server() {
            return Ok(vec![Look::NoServer; panes.len()]);
        }
        let sections: Vec<_> = reply.stdout.split(divider.as_str()).skip(1).collect();
        if sections.len() != panes.len() {
            reply.ok()?;
            return Err(Error::failed("tmux did not describe every pane"));
        }
        let look = |(pane, section)| {
            parse(pane, section).ok_or_else(|| Error::failed("tmux described a pane unreadably"))
        };
        panes.iter().copied().zip(sections).map(look).collect()
    }

    /// The pane as plain text, with up to `history` rows from above the screen. Empty if it is gone.
    pub fn text(&self, pane: &Pane, history: usize) -> Result<String> {
        let start = format!("-{}", history.min(i32::MAX as usize));
        let capture = vec!["capture-pane", "-p", "-S", &start, "-t", pane.id.as_str()];
        let reply = self.run(&[syntax::only_for(pane, &[capture])])?;
        if reply.no_server() { Ok(String::new()) } else { reply.ok() }
    }
}

fn parse(pane: &Pane, section: &str) -> Option<Look> {
    let mut lines = section.splitn(5, '\n');
    let mut facts = lines.next()?.split(' ');
    let mut fact = || facts.next();
    let (server, identity) = fact()?.split_once('/')?;
    if server != pane.server.as_str() {
        return Some(Look::NoServer);
    } else if identity != format!("{}/{}", pane.id, pane.pid) {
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
        command: lines.next()?.to_owned(),
    };
    let label = fact()?.to_owned();
    let (window, index, layout) =
        (fact()?.parse().ok()?, fact()?.parse().ok()?, fact()?.to_owned());
    let (titled, dressed) = (fact()? == "1", fact()? == "1");
    let title = Some(lines.next()?.to_owned()).filter(|_| titled);
    let seat = Seat { window, index, layout, window_name: lines.next()?.to_owned() };
    let screen = lines.next()?.to_owned();
    Some(Look::Live(Box::new(Capture { screen, width, title, input, label, seat, dressed })))
}
