//! Laying the dashboard out. A narrow terminal stacks the pane and the feed; a wide one has them
//! side by side.

use chrono::Local;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, List, ListItem, Paragraph};
use unicode_width::UnicodeWidthChar;

use super::actions::{Action, Deed};
use super::agents::Table;
use super::app::{App, Mode};
use super::keys::KEYS;
use super::pane;
use super::style::{self, FAINT, STRONG, cell};
use crate::model::story::{Beat, Tone};
use crate::model::text::{excerpt, is_unprintable};
use crate::team::Row;

const SIDE_BY_SIDE: u16 = 130;

pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    let table = Table::new(app.nodes(), area.width.into());
    let nodes = app.nodes().iter().enumerate();
    let items: Vec<_> =
        nodes.map(|(place, node)| table.item(node, app.list.selected() == Some(place))).collect();
    let wanted = items.iter().map(ListItem::height).sum::<usize>().max(1);
    let shown = wanted.min(usize::from(area.height) * 2 / 5);
    let footer = footer(app, area.width.saturating_sub(2).into());

    let gap = u16::from(area.height >= 30);
    let heights = [1, gap, 1, shown as u16, gap].map(Length);
    let heights = heights.into_iter().chain([Fill(1), Length(footer.len() as u16)]);
    let [header, _, heading, agents, _, below, bottom] = Layout::vertical(heights).areas(area);
    let [screen, feed] = match area.width >= SIDE_BY_SIDE {
        true => Layout::horizontal([Fill(3), Fill(2)]).spacing(2).areas(below),
        false => Layout::vertical([Fill(1), Length((below.height / 3).min(10))]).areas(below),
    };

    frame.render_widget(summary(app), inset(header));
    frame.render_widget(table.heading(), heading);
    if app.nodes.as_ref().is_some_and(Vec::is_empty) {
        frame.render_widget(
            Line::styled("  No agents. `gang hitch NAME` starts one.", FAINT),
            agents,
        );
    }
    // Rows that have gone must not leave the list scrolled past a gap.
    if wanted <= shown {
        *app.list.offset_mut() = 0;
    }
    frame.render_stateful_widget(List::new(items).scroll_padding(1), agents, &mut app.list);
    if wanted > shown {
        let place = app.list.selected().map_or(0, |place| place + 1);
        let count = Line::styled(format!("{place}/{}", app.nodes().len()), FAINT);
        frame.render_widget(count.right_aligned(), inset(header));
    }
    if app.mode == Mode::Help {
        let inside = section(frame, below, vec![Span::styled("keys", STRONG)]);
        frame.render_widget(Paragraph::new(help()), inside);
    } else {
        draw_pane(app, frame, screen);
        draw_feed(app, frame, feed);
    }
    if let (Mode::Prepare(Action { deed: Deed::Send(_), .. }), Some(line)) =
        (&app.mode, footer.first())
    {
        frame.set_cursor_position((bottom.x + 1 + line.width() as u16, bottom.y));
    }
    frame.render_widget(Paragraph::new(footer), inset(bottom));
    if !app.colour {
        for cell in &mut frame.buffer_mut().content {
            (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
        }
    }
}

fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Draws a titled rule, and returns the room under it.
fn section(frame: &mut Frame, area: Rect, title: Vec<Span>) -> Rect {
    let title: Line =
        [Span::styled("─ ", FAINT)].into_iter().chain(title).chain([" ".into()]).collect();
    let block = Block::new().borders(Borders::TOP).border_style(FAINT).title(title);
    let inside = inset(block.inner(area));
    frame.render_widget(block.title_style(Style::new().not_dim()), area);
    inside
}

fn summary(app: &App) -> Line<'static> {
    let count = |is: &dyn Fn(&Row) -> bool| app.nodes().iter().filter(|node| is(&node.row)).count();
    let toned = |tone| count(&|row| row.standing().1 == tone);
    let needy = count(&Row::needs_a_person);
    let mail = app.nodes().iter().map(|node| node.mail).sum();
    let facts = [
        (needy, if needy == 1 { "needs you" } else { "need you" }, style::of(Tone::Warning).bold()),
        (toned(Tone::Active), "working", style::of(Tone::Active)),
        (toned(Tone::Good), "idle", style::of(Tone::Good)),
        (mail, if mail == 1 { "message waits" } else { "messages wait" }, FAINT),
    ];
    let mut line = Line::from(Span::styled(app.team.to_string(), STRONG));
    for (count, what, style) in facts.into_iter().filter(|(count, ..)| *count > 0) {
        line.push_span(Span::styled(format!("   {count} {what}"), style));
    }
    line.extend((!app.watchdog).then(|| Span::styled("   no watchdog", style::of(Tone::Bad))));
    line
}

fn draw_pane(app: &App, frame: &mut Frame, area: Rect) {
    let Some(row) = app.selected() else { return };
    let mut title = vec![Span::styled(row.name.clone(), STRONG)];
    if let Some(profile) = row.agent.as_ref().map(|agent| &agent.profile) {
        let folder = profile.dir.file_name().unwrap_or_default().to_string_lossy();
        let role = profile.role.as_ref().map(|role| format!(" · {role}")).unwrap_or_default();
        let about = format!(" {}{role} · {}/", row.collar, excerpt(&folder, 40));
        title.push(Span::styled(about, FAINT));
    }
    let inside = section(frame, area, title);
    let (width, height) = (inside.width.into(), inside.height.into());
    // With no pane to show, there is room for the whole of the reason.
    let reason = [Line::styled(row.evidence.clone(), FAINT)];
    let lines = if app.screen().is_empty() { &reason } else { app.screen() };
    frame.render_widget(Paragraph::new(pane::fit(lines, width, height)), inside);
}

fn draw_feed(app: &App, frame: &mut Frame, area: Rect) {
    let inside = section(frame, area, vec![Span::styled("events", STRONG)]);
    // A tall, narrow feed can spare an event a second row.
    let rows_each = if inside.height > 10 { 2 } else { 1 };
    let events = app.feed.iter().rev().map(|beat| event(beat, inside.width.into(), rows_each));
    let upwards = events.flat_map(|rows| rows.into_iter().rev());
    let mut rows: Vec<_> = upwards.take(inside.height.into()).collect();
    rows.reverse();
    frame.render_widget(Paragraph::new(rows), inside);
}

fn event(Beat { at, who, what, tone, .. }: &Beat, width: usize, rows: usize) -> Vec<Line<'static>> {
    let time = at.with_timezone(&Local).format("%H:%M ").to_string();
    let width = width.saturating_sub(time.len());
    // Mail is most of the feed, so only its recipient is coloured.
    let plain = what.find(": ").filter(|_| *tone == Tone::Active).unwrap_or(what.len());
    let sentence = Line::from(vec![
        Span::styled(format!("{who} "), STRONG),
        Span::styled(what[..plain].to_owned(), style::of(*tone)),
        Span::raw(what[plain..].to_owned()),
    ]);
    let mut lines = pane::beginning(&sentence, width, rows);
    for (number, line) in lines.iter_mut().enumerate() {
        let margin = if number == 0 { time.clone() } else { " ".repeat(time.len()) };
        line.spans.insert(0, Span::styled(margin, FAINT));
    }
    lines
}

fn help() -> Vec<Line<'static>> {
    let keys = KEYS.iter().map(|(key, _, about)| vec![cell(key, 8, STRONG), Span::raw(*about)]);
    let pace = "usage less elapsed time, in percent; above zero it runs out early";
    keys.chain([vec![cell("PACE", 8, FAINT), Span::styled(pace, FAINT)]]).map(Line::from).collect()
}

fn footer(app: &App, width: usize) -> Vec<Line<'static>> {
    let offer = |(key, word): (&str, &str)| {
        [Span::styled(key.to_owned(), STRONG), Span::styled(format!(" {word}   "), FAINT)]
    };
    match (&app.mode, &app.notice) {
        (Mode::Prepare(action @ Action { deed: Deed::Send(text), .. }), _) => {
            let prompt = Span::styled(action.prompt() + " ", style::of(Tone::Active).bold());
            let text = ending(text, width.saturating_sub(prompt.width() + 1));
            vec![Line::from(vec![prompt, text.into()])]
        }
        (Mode::Prepare(action), _) => {
            let question = Span::styled(action.prompt() + "  ", style::of(Tone::Warning).bold());
            let answers = [("y", "yes"), ("n", "no")].into_iter().flat_map(offer);
            vec![[question].into_iter().chain(answers).collect()]
        }
        (_, Some(notice)) => {
            let text = Span::styled(notice.text.clone(), style::of(notice.tone));
            pane::beginning(&text.into(), width, 3)
        }
        (Mode::Help, None) => vec![offer(("any key", "back")).into_iter().collect()],
        (Mode::Browse, None) => {
            let keys = KEYS.iter().map(|(key, word, _)| (*key, *word));
            vec![keys.filter(|(_, word)| !word.is_empty()).flat_map(offer).collect()]
        }
    }
}

/// As much of the end of what is being typed as fits.
fn ending(text: &str, width: usize) -> String {
    let visible = text.chars().rev().map(|c| match c {
        '\n' => '↵',
        _ if is_unprintable(c) => '\u{fffd}',
        _ => c,
    });
    let mut taken = 0;
    let fits = |c: &char| {
        taken += c.width().unwrap_or_default();
        taken <= width
    };
    visible.take_while(fits).collect::<Vec<_>>().into_iter().rev().collect()
}
