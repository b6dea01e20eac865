//! Takes the terminal over, paints it, and gives it back.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use terminal_size::{Height, Width, terminal_size_of};

use super::agent::Agent;
use super::screen::Frame;

/// The terminal in raw mode, on the alternate screen, with bracketed paste and no line wrap.
pub struct Terminal {
    output: File,
    cooked: Termios,
    shown: Frame,
    /// What to leave on the normal screen.
    pub last_words: String,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let cooked = tcgetattr(io::stdin())?;
        let mut raw = cooked.clone();
        cfmakeraw(&mut raw);
        tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        output.write_all(b"\x1b[?1049h\x1b[?2004h\x1b[?7l")?;
        Ok(Self { output, cooked, shown: Frame::default(), last_words: String::new() })
    }

    /// Has the next paint draw every row.
    pub fn forget(&mut self) {
        self.shown = Frame::default();
    }

    pub fn paint(&mut self, agent: &Agent) -> io::Result<()> {
        let (Width(width), Height(height)) =
            terminal_size_of(&self.output).unwrap_or((Width(80), Height(24)));
        let frame = Frame::of(agent, width.into(), height.into());
        if frame != self.shown {
            self.output.write_all(frame.over(&self.shown).as_bytes())?;
            self.shown = frame;
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // These fail only when the terminal is gone, and then there is nothing to restore.
        tcsetattr(io::stdin(), SetArg::TCSANOW, &self.cooked).ok();
        write!(self.output, "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h{}", self.last_words).ok();
    }
}
