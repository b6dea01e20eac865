//! Looking at panes: any number of them in one call.

use std::collections::HashMap;
use std::mem;
use std::process::Stdio;

use memchr::memmem;

use super::syntax::{self, words};
use super::{PATIENCE, Reply, Standby, Tmux};
use crate::error::{Error, Result};
use crate::model::agent::{Pane, Seat};
use crate::model::id::Token;
use crate::model::observation::{Cursor, InputState};
use crate::os::child;
use crate::os::running::Running;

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

/// A question about some panes, which tmux is answering.
pub struct Survey<'a> {
    tmux: &'a Tmux,
    panes: Vec<&'a Pane>,
    /// No screen can hold this by accident, and none can learn it.
    divider: Token,
    /// The end of the answer, if the client stays after it.
    sign_off: Option<String>,
    /// Absent if there are no panes.
    client: Option<Result<Running>>,
}

impl<'a> Survey<'a> {
    pub fn begin(tmux: &'a Tmux, panes: &[&'a Pane]) -> Self {
        let divider = Token::random();
        let client = (!panes.is_empty()).then(|| {
            // A pane that is gone fails only its own line.
            let line = |line| syntax::script(&[line]) + "\n";
            let script: String = questions(panes, &divider).into_iter().map(line).collect();
            let mut command = tmux.command(&[vec!["source-file", "-"]])?;
            child::start(&mut command, script.as_bytes()).map_err(|cause| tmux.explain(cause))
        });
        Self { tmux, panes: panes.to_vec(), divider, sign_off: None, client }
    }

    /// Of a pane that may be written to next.
    pub fn before_writing(tmux: &'a Tmux, pane: &'a Pane) -> Self {
        let (divider, sign_off) = (Token::random(), Token::random());
        let mut chain = questions(&[pane], &divider);
        chain.push(words(["display-message", "-p", sign_off.as_str()]));
        chain.push(words(["source-file", "-"]));
        let start = |mut command| {
            Running::start(&mut command, Stdio::piped()).map_err(|cause| tmux.explain(cause))
        };
        let client = Some(tmux.command(&chain).and_then(start));
        Self { tmux, panes: vec![pane], divider, sign_off: Some(format!("{sign_off}\n")), client }
    }

    /// One look for each pane, in order.
    pub fn finish(mut self) -> Result<(Vec<Look>, Option<Standby>)> {
        let (looks, standby) = self.answer()?;
        if !looks.iter().any(|look| matches!(look, Look::Dead(how) if how == NO_STATUS)) {
            return Ok((looks, standby));
        }
        // tmux can miss a program's exit, and collects the status when its next child ends.
        self.tmux.run(&[vec!["run-shell", "true"]])?;
        Self::begin(self.tmux, &self.panes).answer()
    }

    fn answer(&mut self) -> Result<(Vec<Look>, Option<Standby>)> {
        let Some(mut client) = self.client.take().transpose()? else { return Ok((vec![], None)) };
        let sign_off = self.sign_off.as_ref();
        let whole =
            |said: &[u8]| sign_off.is_some_and(|end| memmem::rfind(said, end.as_bytes()).is_some());
        let heard = client.hear(PATIENCE, whole).map_err(|cause| self.tmux.explain(cause))?;
        let (reply, standby) = match heard.map(mem::take) {
            Some(said) => {
                let stdout = String::from_utf8_lossy_owned(said);
                (Reply { stdout, complaint: None }, Some(Standby(client)))
            }
            None => (self.tmux.reply(|| client.finish(PATIENCE))?, None),
        };
        if reply.no_server() {
            return Ok((vec![Look::NoServer; self.panes.len()], None));
        }
        let sections: Vec<_> = reply.stdout.split(self.divider.as_str()).collect();
        match read(&self.panes, &sections) {
            Some(looks) => Ok((looks, standby)),
            None => reply.ok().and(Err(Error::failed(UNREADABLE))),
        }
    }
}

fn questions(panes: &[&Pane], divider: &Token) -> Vec<Vec<String>> {
    let server = format!("#{{@gang_server}}{divider}");
    let ids: String = panes.iter().flat_map(|pane| [pane.id.as_str(), "/"]).collect();
    let wanted = format!("#{{m:*#{{pane_id}}/*,{ids}}}");
    let fields: String =
        [FACTS].iter().chain(&FREE_TEXT).flat_map(|field| [field, divider.as_str()]).collect();
    // One listing costs tmux half as much as a question about each pane.
    let listing = [
        words(["display-message", "-p", &server]),
        words(["list-panes", "-a", "-f", &wanted, "-F", &fields]),
    ];
    let capture = |pane: &&Pane| words(["capture-pane", "-p", "-e", "-t", pane.id.as_str()]);
    listing.into_iter().chain(panes.iter().map(capture)).collect()
}

impl Tmux {
    /// One look for each pane, in order.
    pub fn survey(&self, panes: &[&Pane]) -> Result<Vec<Look>> {
        Survey::begin(self, panes).finish().map(|(looks, _)| looks)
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
