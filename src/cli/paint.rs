//! Colour, for a terminal whose user has not set NO_COLOR.

use std::env;
use std::fmt::Display;
use std::io::IsTerminal;

use clap::builder::styling::{AnsiColor, Style};

use crate::model::story::Tone;

#[derive(Clone, Copy)]
pub struct Paint {
    pub is_on: bool,
}

impl Paint {
    pub fn of(stream: &impl IsTerminal) -> Self {
        let declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self { is_on: !declined && is_capable(stream) }
    }

    pub fn tone(self, tone: Tone, text: impl Display) -> String {
        let style = match tone {
            _ if !self.is_on => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Quiet => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Active => AnsiColor::Cyan.on_default(),
            Tone::Warning => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
        };
        format!("{style}{text}{style:#}")
    }
}

/// Whether the stream is a terminal that obeys control sequences.
pub fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_some_and(|term| term != "dumb")
}
