//! The table of agents.

use chrono::Utc;
use ratatui::text::{Line, Span};
use ratatui::widgets::ListItem;
use unicode_width::UnicodeWidthStr;

use super::style::{self, FAINT, STRONG, cell, cut};
use super::tree::Node;
use crate::model::agent::Agent;
use crate::model::pace::{Window, whole};
use crate::model::story::{Tone, roughly};
use crate::model::text::excerpt;
use crate::team::Row;

const MARK: usize = 2;
const STATE: usize = 14;
const BAR: usize = 8;
const CONTEXT: usize = BAR + 5;
const PACE: usize = 6;
const MAIL: usize = 4;
/// With less room than this beside its row, a reason goes beneath it.
const LEAST_REASON: usize = 50;
/// From here a context bar is yellow, and then red.
const FULL: [f64; 2] = [60.0, 80.0];
/// How far ahead of the clock usage is when its pace is yellow, and then red.
const FAST: [f64; 2] = [10.0, 25.0];

/// The columns whose width depends on the agents and the terminal.
pub struct Table {
    width: usize,
    name: usize,
    model: usize,
    reason: Option<usize>,
}

impl Table {
    pub fn new(nodes: &[Node], width: usize) -> Self {
        let room = width.saturating_sub(MARK + STATE + CONTEXT + PACE + MAIL + 5 * 2);
        let names = nodes.iter().map(|node| node.branch.width() + node.row.name.width());
        let name = names.max().unwrap_or_default().min(room * 2 / 3).max("AGENT".len());
        let models = nodes.iter().map(|node| model(&node.row).width());
        let model = models.max().unwrap_or_default().clamp("MODEL".len(), 28);
        let model = model.min(room.saturating_sub(name));
        let reason = room.checked_sub(name + model + 2).filter(|&left| left >= LEAST_REASON);
        Self { width, name, model, reason }
    }

    pub fn heading(&self) -> Line<'static> {
        let columns = [
            ("", 0),
            ("AGENT", self.name),
            ("STATE", STATE),
            ("MODEL", self.model),
            ("CONTEXT", CONTEXT),
            ("PACE", PACE),
            ("MAIL", MAIL),
            ("WHY", self.reason.unwrap_or_default()),
        ];
        columns.into_iter().map(|(title, width)| cell(title, width, FAINT)).collect()
    }

    pub fn item(
        &self,
        Node { row, mail, branch, trunk }: &Node,
        selected: bool,
    ) -> ListItem<'static> {
        let mark = style::mark(selected);
        let name = self.name.saturating_sub(branch.width());
        let mail = if *mail == 0 { String::new() } else { format!("{mail:>MAIL$}") };
        let mut line = Line::from(vec![
            mark.clone(),
            Span::styled(cut(branch, self.name), FAINT),
            cell(&row.name, name, if selected { STRONG } else { style::of(Tone::Plain) }),
            state(row),
            cell(&model(row), self.model, FAINT),
        ]);
        line.extend(context(row));
        line.extend([pace(row), cell(&mail, MAIL, STRONG)]);

        let why = row.why();
        let tone = style::of(if row.needs_a_person() { Tone::Plain } else { Tone::Quiet });
        match self.reason {
            Some(width) => line.push_span(cell(&why, width, tone)),
            None if why.is_empty() => {}
            None => {
                let why = cut(&why, self.width.saturating_sub(MARK + self.name + 2));
                let beneath = vec![mark, cell(trunk, self.name, FAINT), Span::styled(why, tone)];
                return ListItem::new(vec![line, beneath.into()]);
            }
        }
        ListItem::new(line)
    }
}

fn state(row: &Row) -> Span<'static> {
    let (word, tone) = row.standing();
    let symbol = style::symbol(tone);
    let since = row.agent.as_ref().and_then(|Agent { live, .. }| match tone {
        Tone::Active => live.turns.open.as_ref().map(|turn| turn.since),
        Tone::Warning | Tone::Bad => live.spell.as_ref().map(|spell| spell.since),
        _ => None,
    });
    // Seconds would make the whole table twitch.
    let age = since.map(|since| Utc::now() - since).filter(|age| age.num_minutes() > 0);
    let aged = age.map(|age| format!("{symbol} {word} {}", roughly(age)));
    let text = aged.filter(|text| text.width() <= STATE).unwrap_or(format!("{symbol} {word}"));
    cell(&text, STATE, style::of(tone))
}

fn model(row: &Row) -> String {
    let model = row.figures.observed_model.as_ref().or(row.configured_model.as_ref());
    excerpt(model.unwrap_or(&row.collar), 100)
}

fn grade(figure: f64, [high, higher]: [f64; 2], otherwise: Tone) -> Tone {
    match figure {
        _ if figure >= higher => Tone::Bad,
        _ if figure >= high => Tone::Warning,
        _ => otherwise,
    }
}

fn context(row: &Row) -> Vec<Span<'static>> {
    let Some(percent) = row.figures.context.as_ref().and_then(|context| context.percent) else {
        return vec![cell("", CONTEXT, FAINT)];
    };
    let filled = ((percent / 100.0 * BAR as f64).round() as usize).min(BAR);
    vec![
        Span::styled("━".repeat(filled), style::of(grade(percent, FULL, Tone::Good))),
        Span::styled("─".repeat(BAR - filled), FAINT),
        cell(&format!("{:>4}%", whole(percent)), CONTEXT - BAR, style::of(Tone::Plain)),
    ]
}

/// That of the window which is furthest ahead of the clock.
fn pace(row: &Row) -> Span<'static> {
    let fastest = row.figures.pace.iter().max_by(|a, b| a.pace_points.total_cmp(&b.pace_points));
    let Some(pace) = fastest else { return cell("", PACE, FAINT) };
    let window = match pace.window {
        Window::FiveHour => "5h",
        Window::Weekly => "wk",
    };
    let tone = grade(pace.pace_points, FAST, Tone::Quiet);
    cell(&format!("{:>3} {window}", pace.points()), PACE, style::of(tone))
}
