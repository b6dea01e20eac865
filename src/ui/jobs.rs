//! The page of jobs: each with its graph of tasks, and what the selected one wants.

use std::collections::HashMap;

use ratatui::text::{Line, Span};
use ratatui::widgets::{ListItem, ListState};

use super::actions::Action;
use super::pane;
use super::style::{self, FAINT, STRONG, cell};
use crate::error::Error;
use crate::model::job::{Concern, JobState, TaskState, Urgency};
use crate::model::story::Tone;
use crate::model::text::excerpt;
use crate::work::{JobView, TaskView};

const STATE: usize = 14;
/// Tasks that come later than this in the graph are not indented further.
const MAX_DEPTH: usize = 4;

/// A job's own row, or that of one of its tasks.
pub type Entry<'a> = (&'a JobView, Option<&'a TaskView>);

#[derive(Default)]
pub struct Jobs {
    pub views: Vec<JobView>,
    pub damaged: Vec<Error>,
    pub list: ListState,
}

impl Jobs {
    pub fn rows(&self) -> impl Iterator<Item = Entry<'_>> {
        self.views.iter().flat_map(|job| {
            [None].into_iter().chain(job.tasks.iter().map(Some)).map(move |task| (job, task))
        })
    }

    pub fn selected(&self) -> Option<Entry<'_>> {
        self.rows().nth(self.list.selected()?)
    }

    /// The selection stays with its job and task or, if they have gone, in its place.
    pub fn replace(&mut self, mut views: Vec<JobView>, damaged: Vec<Error>) {
        let key = |(job, task): Entry| (job.id.clone(), task.map(|task| task.name.clone()));
        let selected = self.selected().map(key);
        views.sort_by_key(|job| !wants_a_person(job));
        (self.views, self.damaged) = (views, damaged);
        let place = self.rows().position(|row| Some(key(row)) == selected).or(self.list.selected());
        let last = self.rows().count().checked_sub(1);
        self.list.select(last.map(|last| place.unwrap_or_default().min(last)));
    }

    /// For the selected task's question or, on a job's own row, its first.
    pub fn response(&self) -> Option<Action> {
        let (job, task) = self.selected()?;
        let task = task.or_else(|| job.tasks.iter().find(|task| task.question.is_some()))?;
        let (question, text) = (task.question.as_ref()?.id.clone(), String::new());
        Some(Action::Respond { job: job.id.clone(), task: task.name.clone(), question, text })
    }

    /// The heading, and the rows.
    pub fn table(&self, width: usize) -> (Line<'static>, Vec<ListItem<'static>>) {
        let names: Vec<_> = self.views.iter().flat_map(names).collect();
        let widest = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
        let name = widest.min(width / 3).max("JOB".len());
        let rest = width.saturating_sub(name + STATE + 3 * 2);
        let heading = [("", 0), ("JOB", name), ("STATE", STATE), ("ABOUT", rest)];
        let item = |(place, (entry, label)): (usize, (Entry, &String))| {
            let selected = self.list.selected() == Some(place);
            let ((word, tone), plain) = (standing(entry), style::of(Tone::Plain));
            ListItem::new(Line::from(vec![
                style::mark(selected),
                cell(label, name, if selected { STRONG } else { plain }),
                cell(&format!("{} {word}", style::symbol(tone)), STATE, style::of(tone)),
                cell(&about(entry), rest, if entry.1.is_some() { FAINT } else { plain }),
            ]))
        };
        let items = self.rows().zip(&names).enumerate().map(item).collect();
        (heading.into_iter().map(|(title, width)| cell(title, width, FAINT)).collect(), items)
    }
}

/// Each task is indented past those that it comes after.
fn names<'a>(job: &'a JobView) -> Vec<String> {
    let mut depths = HashMap::<_, usize>::new();
    let name = |task: &'a TaskView| {
        let deepest = task.after.iter().filter_map(|parent| depths.get(parent)).max();
        let depth = deepest.map_or(0, |depth| MAX_DEPTH.min(depth + 1));
        depths.insert(&task.name, depth);
        format!("{}{}{}", "  ".repeat(depth), if depth == 0 { "· " } else { "→ " }, task.name)
    };
    [job.id.to_string()].into_iter().chain(job.tasks.iter().map(name)).collect()
}

fn standing((job, task): Entry) -> (String, Tone) {
    let Some(task) = task else {
        let tone = match job.state {
            JobState::Running => Tone::Active,
            JobState::Attention | JobState::Ready => Tone::Warning,
            JobState::Failed => Tone::Bad,
            JobState::Paused | JobState::Landed | JobState::Cancelled => Tone::Quiet,
        };
        return (job.state.to_string(), tone);
    };
    let tone = match task.state {
        _ if task.stalled => return ("stalled".into(), Tone::Warning),
        TaskState::Pending | TaskState::Waiting => Tone::Quiet,
        TaskState::InProgress => Tone::Active,
        TaskState::NeedsInput | TaskState::Blocked => Tone::Warning,
        TaskState::Orphaned | TaskState::Failed => Tone::Bad,
        TaskState::Done => Tone::Good,
    };
    (task.state.as_str().replace('_', " "), tone)
}

fn about((job, task): Entry) -> String {
    let Some(task) = task else { return excerpt(&job.title, 300) };
    let after: Vec<_> = task.after.iter().map(ToString::to_string).collect();
    let is_said = |note: &String| after.iter().any(|parent| *note == format!("after {parent}"));
    let note = Some(task.note.clone()).filter(|note| !is_said(note));
    let parts = [
        (job.repos.len() > 1).then(|| task.repo.to_string()),
        job.council.as_ref().map(|_| task.seat.clone()),
        (!after.is_empty()).then(|| format!("after {}", after.join(", "))),
        note.filter(|note| !note.is_empty()).or_else(|| task.summary.clone()),
    ];
    excerpt(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "), 300)
}

pub fn wants_a_person(job: &JobView) -> bool {
    job.state == JobState::Ready || job.concerns.iter().any(|it| it.urgency != Urgency::News)
}

fn concerns<'a>((job, task): Entry<'a>) -> impl Iterator<Item = &'a Concern> {
    job.concerns
        .iter()
        .filter(move |it| task.is_none_or(|task| it.task.as_ref() == Some(&task.name)))
}

/// A task's need is its own row's, and not its job's too.
pub fn needs_a_person(entry @ (job, task): Entry) -> bool {
    let counts = |it: &Concern| it.urgency != Urgency::News || job.state == JobState::Ready;
    concerns(entry).any(|it| it.task.is_some() == task.is_some() && counts(it))
}

/// What the job or the task wants, in full, and on a council's own row how that stands.
pub fn wants(entry: Entry) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for concern @ Concern { task, remedy, urgency, .. } in concerns(entry) {
        let asks = |it: &TaskView| Some(&it.name) == task.as_ref() && it.question.is_some();
        let remedy = match (urgency, entry.0.state) {
            _ if entry.0.tasks.iter().any(asks) => format!("r answers it; or {remedy}"),
            (Urgency::News, JobState::Ready) if task.is_none() && entry.0.digest.is_some() => {
                "v shows the diff, to land it".into()
            }
            _ => remedy.clone(),
        };
        lines.extend(pane::plain(&concern.sentence()));
        lines.extend([Span::styled(excerpt(&remedy, 500), FAINT).into(), Line::default()]);
    }
    for part in entry.0.outcome().iter().filter(|_| entry.1.is_none()) {
        lines.extend(pane::plain(part).into_iter().chain([Line::default()]));
    }
    lines
}

/// What there is to say of a job or a task that wants nothing and has no pane.
pub fn facts((job, task): Entry) -> Vec<Line<'static>> {
    pane::plain(&match task {
        Some(task) => {
            let summary = task.summary.as_ref().map(|it| format!("\nIts worker says: {it}"));
            format!(
                "{} in {}, on {}{}",
                task.seat,
                task.repo,
                task.branch,
                summary.unwrap_or_default()
            )
        }
        None => {
            let repos = job.repos.iter().map(|it| format!("\n{}, onto {}", it.name, it.target));
            job.title.clone() + &repos.collect::<String>()
        }
    })
}
