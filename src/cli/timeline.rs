//! Printing a log for people.

use chrono::{Local, NaiveDate};

use super::Console;
use crate::error::Result;
use crate::model::story::{Beat, Tone};

#[derive(Default)]
pub struct Timeline {
    day: Option<NaiveDate>,
}

impl Timeline {
    /// Each day has a heading, so that a line needs only the time.
    pub fn add(
        &mut self,
        Beat { at, who, what, tone, .. }: &Beat,
        out: &mut Console,
    ) -> Result<()> {
        let at = at.with_timezone(&Local);
        if self.day.replace(at.date_naive()) != Some(at.date_naive()) {
            out.line(at.format("%A %-d %B %Y"))?;
        }
        let time = out.paint.tone(Tone::Quiet, at.format("%H:%M:%S"));
        out.line(format_args!("  {time}  {who} {}", out.paint.tone(*tone, what)))
    }
}
