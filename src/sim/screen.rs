//! Lays the agent out as rows of text. Only what is visible is laid out.

use std::collections::VecDeque;

use unicode_width::UnicodeWidthStr;

use super::agent::{Agent, Dialog, Phase};
use super::fault::Fault;
use super::text::{clean, excerpt, hang, line, paint};

const PLAIN: &str = "0";
const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";

const HISTORY_ENTRIES: usize = 200;

#[derive(Clone, Copy)]
pub enum Voice {
    Prompt,
    Reply,
    Tool,
    Note,
    Problem,
}

/// The latest part of the conversation, fit to be shown.
#[derive(Default)]
pub struct History(VecDeque<(Voice, String)>);

impl History {
    pub fn add(&mut self, voice: Voice, text: &str) {
        self.0.push_front((voice, excerpt(text)));
        self.0.truncate(HISTORY_ENTRIES);
    }

    /// The last `height` rows.
    fn tail(&self, width: usize, height: usize) -> Vec<String> {
        let upwards = self.0.iter().flat_map(|(voice, text)| {
            let (mark, style, gap) = match voice {
                Voice::Prompt => ("> ", CYAN, true),
                Voice::Reply => ("● ", PLAIN, true),
                Voice::Tool => ("$ ", GREEN, true),
                Voice::Note => ("⎿ ", DIM, false),
                Voice::Problem => ("✗ ", RED, false),
            };
            let rows = hang(mark, text, width).into_iter().map(move |row| paint(style, &row));
            gap.then(String::new).into_iter().chain(rows).rev()
        });
        let mut rows: Vec<_> = upwards.take(height).collect();
        rows.reverse();
        rows
    }
}

/// The end of the conversation, for a pane that outlives the agent.
pub fn last_words(history: &History) -> String {
    history.0.iter().take(3).rev().map(|(_, text)| format!("{text}\n")).collect()
}

#[derive(Default, PartialEq)]
pub struct Frame {
    rows: Vec<String>,
    /// Column and row, from 0. Without one the cursor is hidden.
    cursor: Option<(usize, usize)>,
    title: String,
}

impl Frame {
    pub fn of(agent: &Agent, width: usize, height: usize) -> Self {
        let session = &agent.session;
        let title = clean(session.title.as_deref().unwrap_or("sim")).replace('\n', " ");
        if agent.faults.has(Fault::Blank) {
            return Self { rows: vec![String::new(); height], cursor: None, title };
        }
        let (panel, caret) = match &agent.dialog {
            Some(open) => (dialog(open, width), None),
            None if agent.phase == Phase::Booting => (Vec::new(), None),
            None => composer(agent, width, height),
        };
        let header = format!("{title} · a scripted agent, no model · {}", session.model);
        let mut rows = vec![line(BOLD, &format!("◆ {header}"), width)];
        let room = height.saturating_sub(panel.len());
        rows.extend(agent.history.tail(width, room.saturating_sub(1)));
        rows.resize(room, String::new());
        let hidden = panel.len().saturating_sub(height);
        rows.extend(panel.into_iter().skip(hidden));
        let cursor = caret.map(|(x, y)| (x, (room + y).saturating_sub(hidden)));
        Self { rows, cursor, title }
    }

    /// What to write to a terminal that shows `old`.
    pub fn over(&self, old: &Self) -> String {
        let changed = self.rows.iter().enumerate().filter(|(y, row)| old.rows.get(*y) != Some(row));
        let mut text: String =
            changed.map(|(y, row)| format!("\x1b[{};1H\x1b[2K{row}", y + 1)).collect();
        if self.title != old.title {
            text += &format!("\x1b]2;✳ {}\x07", self.title);
        }
        match self.cursor {
            Some((x, y)) => text + &format!("\x1b[{};{}H\x1b[?25h", y + 1, x + 1),
            None => text + "\x1b[?25l",
        }
    }
}

fn dialog(dialog: &Dialog, width: usize) -> Vec<String> {
    let question = match dialog {
        Dialog::Trust => "Trust this folder?".to_owned(),
        Dialog::Permission(command) => format!("$ {}\nDo you want to proceed?", excerpt(command)),
    };
    let mut rows = vec![paint(YELLOW, &"─".repeat(width))];
    rows.extend(hang("  ", &question, width));
    rows.push(line(DIM, "enter to approve · esc to cancel", width));
    rows
}

/// The composer with the rows around it, and the caret's place among them.
fn composer(agent: &Agent, width: usize, height: usize) -> (Vec<String>, Option<(usize, usize)>) {
    let busy = agent.looks_busy();
    let queued = agent.queued();
    let mut rows = vec![match queued {
        0 => String::new(),
        _ => line(DIM, &format!("  {queued} queued · up to edit"), width),
    }];
    let activity = match agent.phase {
        Phase::Compacting => "Compacting conversation…",
        _ if busy => "✻ Working…",
        _ => "",
    };
    let rule = paint(DIM, &"─".repeat(width));
    rows.extend([line(YELLOW, activity, width), rule.clone()]);

    let mut draft = hang("❯\u{a0}", &clean(&agent.composer.shown()), width);
    draft.drain(..draft.len().saturating_sub((height / 2).max(1)));
    let caret = (draft.last().map_or(0, |row| row.width()), rows.len() + draft.len() - 1);
    if agent.composer.is_empty() {
        draft[0] += &line(DIM, &agent.ghost, width.saturating_sub(2));
    }
    let spare = height.saturating_sub(draft.len() + 2);
    let status = line(PLAIN, &format!("  {}", agent.status_line), width);
    let hint = line(DIM, if busy { "  esc to interrupt" } else { "  /exit to quit" }, width);
    rows.extend(draft);
    rows.extend([rule].into_iter().chain([status, hint].into_iter().take(spare)));
    (rows, Some(caret))
}

#[cfg(test)]
mod tests {
    use super::super::agent::tests::Rig;
    use super::*;

    #[test]
    fn a_frame_fills_any_pane_and_keeps_the_caret_after_the_draft() {
        let mut rig = Rig::new(&[]);
        rig.submit("\x1b]2;title\x07\x1b[2J 漢字 @@gate never");
        rig.agent.composer.paste(format!("{}end", "some words 漢\n".repeat(20)));
        for (width, height) in [(60, 15), (20, 4), (8, 3), (5, 2), (1, 1)] {
            let frame = Frame::of(&rig.agent, width, height);
            assert_eq!(frame.rows.len(), height);
            assert!(!frame.rows.concat().contains("\x1b]"));
            if width >= 8 {
                assert!(frame.rows.iter().all(|row| clean(row).width() <= width));
                let (x, y) = frame.cursor.unwrap();
                assert_eq!((x, frame.rows[y].as_str()), (5, "  end"));
            }
        }
    }
}
