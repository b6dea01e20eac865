//! The dashboard's few styles. It uses the terminal's own sixteen colours, so it suits any theme.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::story::Tone;

pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();

pub fn of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => FAINT,
        Tone::Good => Style::new().green(),
        Tone::Active => Style::new().cyan(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
    }
}

/// Says what the colour says, for whoever cannot see that.
pub fn symbol(tone: Tone) -> char {
    match tone {
        Tone::Active => '●',
        Tone::Good => '○',
        Tone::Warning => '▲',
        Tone::Bad => '×',
        Tone::Plain | Tone::Quiet => '·',
    }
}

/// What a row of a table starts with.
pub fn mark(selected: bool) -> Span<'static> {
    Span::styled(if selected { "▌ " } else { "  " }, of(Tone::Active))
}

/// `text`, cut if need be, so that it takes no more than `width` columns.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut taken = 0;
    let fits = |c: &char| {
        taken += c.width().unwrap_or_default();
        taken < width
    };
    text.chars().take_while(fits).chain((width > 0).then_some('…')).collect()
}

/// A table's cell of this width, and the gap after it.
pub fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    let text = cut(text, width);
    Span::styled(format!("{text}{}", " ".repeat(width.saturating_sub(text.width()) + 2)), style)
}
