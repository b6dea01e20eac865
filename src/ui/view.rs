//! Laying the dashboard out. A narrow terminal stacks the pane and the feed; a wide one has them
//! side by side.

use chrono::Local;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Clear, List, ListItem, Paragraph};

use super::agents::Table;
use super::app::{App, Mode, Page};
use super::prompt::{footer, help};
use super::style::{self, FAINT, STRONG};
use super::{jobs, pane};
use crate::model::story::{Beat, Tone};
use crate::model::text::excerpt;
use crate::team::Row;

const SIDE_BY_SIDE: u16 = 130;

pub fn draw(app: &mut App, frame: &mut Frame) {
    let width = frame.area().width.saturating_sub(2).into();
    let (footer, caret) = footer(app, width);
    let heights = [Fill(1), Length(footer.len() as u16)];
    let [body, bottom] = Layout::vertical(heights).areas(frame.area());
    if let Page::Diff(reader) = &mut app.page {
        let (rows, place) = reader.page(width, body.height.saturating_sub(1).into());
        let title = Span::styled(format!("job {} ", reader.job), STRONG);
        let inside = section(frame, body, vec![title, Span::styled(place, FAINT)]);
        frame.render_widget(Paragraph::new(rows), inside);
    } else {
        draw_overview(app, frame, body);
    }
    frame.render_widget(Paragraph::new(footer), inset(bottom));
    if let Some(column) = caret {
        frame.set_cursor_position((inset(bottom).x + column, bottom.y));
    }
    if !app.colour {
        for cell in &mut frame.buffer_mut().content {
            (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
        }
    }
}

fn draw_overview(app: &mut App, frame: &mut Frame, area: Rect) {
    let on_jobs = matches!(app.page, Page::Jobs);
    let (titles, items) = match on_jobs {
        true => app.jobs.table(area.width.into()),
        false => {
            let table = Table::new(app.nodes(), area.width.into());
            let item = |(place, node)| table.item(node, app.list.selected() == Some(place));
            (table.heading(), app.nodes().iter().enumerate().map(item).collect())
        }
    };
    let (count, wanted) = (items.len(), items.iter().map(ListItem::height).sum::<usize>().max(1));
    let shown = wanted.min(usize::from(area.height) * 2 / 5);
    let gap = u16::from(area.height >= 28);
    let heights = [1, gap, 1, shown as u16, gap].map(Length).into_iter().chain([Fill(1)]);
    let [header, _, heading, rows, _, below] = Layout::vertical(heights).areas(area);
    let [detail, feed] = match area.width >= SIDE_BY_SIDE {
        true => Layout::horizontal([Fill(3), Fill(2)]).spacing(2).areas(below),
        false => Layout::vertical([Fill(1), Length((below.height / 3).min(10))]).areas(below),
    };

    frame.render_widget(summary(app), inset(header));
    frame.render_widget(titles, heading);
    let (list, none) = match on_jobs {
        true => (&mut app.jobs.list, "  No job is open. `gang dispatch` starts one."),
        false => (&mut app.list, "  No agents. `gang hitch NAME` starts one."),
    };
    if count == 0 && app.nodes.is_some() {
        frame.render_widget(Line::styled(none, FAINT), rows);
    } else if wanted <= shown {
        // Rows that have gone must not leave the list scrolled past a gap.
        *list.offset_mut() = 0;
    } else {
        let place = format!("  {}/{count}", list.selected().map_or(0, |place| place + 1));
        frame.render_widget(Line::styled(place, FAINT).right_aligned(), inset(header));
    }
    frame.render_stateful_widget(List::new(items).scroll_padding(1), rows, list);
    if app.mode == Mode::Help {
        frame.render_widget(Clear, area);
        let inside = section(frame, area, vec![Span::styled("keys", STRONG)]);
        return frame.render_widget(Paragraph::new(help(app.legend())), inside);
    }
    match app.jobs.selected().filter(|_| on_jobs).map(|entry| (entry, jobs::wants(entry))) {
        Some((entry, wants)) if !wants.is_empty() => draw_text(frame, detail, entry, &wants),
        Some((entry, _)) if app.shown().is_none() => {
            draw_text(frame, detail, entry, &jobs::facts(entry))
        }
        _ => draw_pane(app, frame, detail),
    }
    draw_feed(app, frame, feed);
}

fn draw_text(frame: &mut Frame, area: Rect, (job, task): jobs::Entry, lines: &[Line<'static>]) {
    let title = task.map_or_else(|| format!("job {}", job.id), |task| task.name.to_string());
    let inside = section(frame, area, vec![Span::styled(title, STRONG)]);
    let rows = lines.iter().flat_map(|line| pane::wrap(line, inside.width.into()));
    frame
        .render_widget(Paragraph::new(rows.take(inside.height.into()).collect::<Vec<_>>()), inside);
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
    let (open, damaged) = (&app.jobs.views, app.jobs.damaged.len());
    let wanting = open.iter().filter(|job| jobs::wants_a_person(job)).count();
    let jobs = match (wanting, open.len()) {
        (0, 0) => None,
        (0, 1) => Some(("1 job".into(), FAINT)),
        (0, open) => Some((format!("{open} jobs"), FAINT)),
        (1, _) => Some(("1 job needs you".into(), style::of(Tone::Warning).bold())),
        (_, _) => Some((format!("{wanting} jobs need you"), style::of(Tone::Warning).bold())),
    };
    let arrow = if matches!(app.page, Page::Agents) { " →" } else { "" };
    // Before the counts, which a narrow terminal may cut off.
    line.spans
        .splice(1..1, jobs.map(|(text, style)| Span::styled(format!("   {text}{arrow}"), style)));
    let unreadable = format!("   {damaged} damaged job(s): `gang job list`");
    line.extend((damaged > 0).then(|| Span::styled(unreadable, style::of(Tone::Bad))));
    line.extend((!app.watchdog).then(|| Span::styled("   no watchdog", style::of(Tone::Bad))));
    line
}

fn draw_pane(app: &App, frame: &mut Frame, area: Rect) {
    let Some(row) = app.shown() else { return };
    let mut title = vec![Span::styled(row.name.clone(), STRONG)];
    if let Some(profile) = row.agent.as_ref().map(|agent| &agent.profile) {
        let folder = profile.dir.file_name().unwrap_or_default().to_string_lossy();
        let role = profile.role.as_ref().map_or_default(|role| format!(" · {role}"));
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
