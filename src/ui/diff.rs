//! Reading what a job would land. Every character is shown: long lines are broken, never cut.

use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthChar;

use super::actions::Action;
use super::style::{self, FAINT, STRONG};
use crate::model::id::JobId;
use crate::model::story::Tone;
use crate::work::Diff;

pub struct Reader {
    pub job: JobId,
    diff: Diff,
    /// The patch as it was last broken into rows, and for which width.
    rows: (usize, Vec<Line<'static>>),
    pub top: usize,
    /// How many rows were last shown.
    pub height: usize,
}

impl Reader {
    pub fn new(job: JobId, diff: Diff) -> Self {
        Self { job, diff, rows: (0, Vec::new()), top: 0, height: 1 }
    }

    pub fn approval(&self) -> Action {
        Action::Land { job: self.job.clone(), digest: self.diff.digest.clone() }
    }

    /// The rows in view, and where in the patch they are.
    pub fn page(&mut self, width: usize, height: usize) -> (Vec<Line<'static>>, String) {
        if self.rows.0 != width {
            self.rows = (width, self.diff.patch.lines().flat_map(|it| rows(it, width)).collect());
        }
        let all = &self.rows.1;
        (self.top, self.height) = (self.top.min(all.len().saturating_sub(height)), height);
        let end = all.len().min(self.top + height);
        let place = format!(
            "rows {}-{end} of {} · digest {:.12}",
            self.top + 1,
            all.len(),
            self.diff.digest
        );
        (all[self.top..end].to_vec(), place)
    }
}

fn rows(line: &str, width: usize) -> Vec<Line<'static>> {
    let style = match line.chars().next() {
        Some('+') => style::of(Tone::Good),
        Some('-') => style::of(Tone::Bad),
        Some('@') => style::of(Tone::Active),
        Some('#' | 'd') => STRONG,
        Some(' ') => Style::new(),
        _ => FAINT,
    };
    let (mut rows, mut row, mut taken) = (Vec::new(), String::new(), 0);
    for c in line.replace('\t', "    ").chars() {
        let columns = c.width().unwrap_or_default();
        if taken + columns > width {
            // The mark keeps the rest of a line from passing for a line of its own.
            rows.push(Line::styled(std::mem::replace(&mut row, "↪".into()), style));
            taken = 1;
        }
        row.push(c);
        taken += columns;
    }
    rows.push(Line::styled(row, style));
    rows
}
