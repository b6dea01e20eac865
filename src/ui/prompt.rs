//! The bottom line, which offers keys, asks, takes text and reports; and the help behind it.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::app::{App, Mode};
use super::keys::Legend;
use super::pane;
use super::style::{self, FAINT, STRONG, cell};
use crate::model::story::Tone;
use crate::model::text::is_unprintable;

pub fn help(legend: &[Legend]) -> Vec<Line<'static>> {
    let keys = legend.iter().map(|(key, _, about)| vec![cell(key, 8, STRONG), Span::raw(*about)]);
    let pace = "usage less elapsed time, in percent; above zero it runs out early";
    keys.chain([vec![cell("PACE", 8, FAINT), Span::styled(pace, FAINT)]]).map(Line::from).collect()
}

/// The bottom lines, and the caret's column if a text is being typed.
pub fn footer(app: &mut App, width: usize) -> (Vec<Line<'static>>, Option<u16>) {
    let offer = |(key, word): (&str, &str)| {
        [Span::styled(key.to_owned(), STRONG), Span::styled(format!(" {word}   "), FAINT)]
    };
    let keys = app.legend().iter().map(|(key, word, _)| (*key, *word));
    let lines = match (&mut app.mode, &app.notice) {
        (Mode::Prepare(action), _) => {
            let prompt = action.prompt() + " ";
            if let Some(text) = action.text() {
                let prompt = Span::styled(prompt, style::of(Tone::Active).bold());
                let text = ending(text, width.saturating_sub(prompt.width() + 1));
                let line = Line::from(vec![prompt, text.into()]);
                let caret = line.width() as u16;
                return (vec![line], Some(caret));
            }
            let question = Span::styled(prompt + " ", style::of(Tone::Warning).bold());
            let answers = [("y", "yes"), ("n", "no")].into_iter().flat_map(offer);
            vec![[question].into_iter().chain(answers).collect()]
        }
        (_, Some(notice)) => {
            let text = Span::styled(notice.text.clone(), style::of(notice.tone));
            pane::beginning(&text.into(), width, 3)
        }
        (Mode::Help, None) => vec![offer(("any key", "back")).into_iter().collect()],
        (Mode::Browse, None) => {
            vec![keys.filter(|(_, word)| !word.is_empty()).flat_map(offer).collect()]
        }
    };
    (lines, None)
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
