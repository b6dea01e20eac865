//! Standard input and output, as the commands use them.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Read, Stdout, Write};
use std::os::unix::ffi::OsStringExt;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::paint::Paint;
use crate::error::{Context, Error, Result};
use crate::model::body::{self, Body};
use crate::model::story::Tone;
use crate::model::text::{cut_middle, is_unprintable};
use crate::team::Listing;

/// Standard output. A reader that has seen enough and closes its pipe is no error.
pub struct Console {
    stdout: BufWriter<Stdout>,
    pub closed: bool,
    pub paint: Paint,
}

impl Console {
    pub fn new() -> Self {
        let paint = Paint::of(&io::stdout());
        Self { stdout: BufWriter::with_capacity(1 << 16, io::stdout()), closed: false, paint }
    }

    fn attempt(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match if self.closed { Ok(()) } else { write(&mut self.stdout) } {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
            written => written.context("write to standard output")?,
        }
        Ok(())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.attempt(|out| out.write_all(bytes))
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.bytes(text.as_bytes())
    }

    pub fn line(&mut self, line: impl Display) -> Result<()> {
        self.attempt(|out| writeln!(out, "{line}"))
    }

    /// Lines that quote an agent or a repository, which may hold anything.
    pub fn prose(&mut self, text: impl Display) -> Result<()> {
        self.line(
            text.to_string().replace(|c| !"\n\t".contains(c) && is_unprintable(c), "\u{fffd}"),
        )
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.line(serde_json::to_string(value).context("encode the output")?)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.attempt(|out| out.flush())
    }

    /// Aligned columns. On a terminal, the last is cut so that each row takes one line.
    pub fn table<const N: usize>(&mut self, rows: &[[String; N]]) -> Result<()> {
        self.toned_table(rows, |_| [Tone::Plain; N])
    }

    /// `tones` is given each row's number.
    pub fn toned_table<const N: usize>(
        &mut self,
        rows: &[[String; N]],
        tones: impl Fn(usize) -> [Tone; N],
    ) -> Result<()> {
        const LEAST_LAST: usize = 20;
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
        let widths: Vec<_> = (0..N - 1).filter_map(widest).collect();
        let screen = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let taken = widths.iter().map(|width| width + 2).sum();
        let room = screen.unwrap_or(usize::MAX).saturating_sub(taken).max(LEAST_LAST);
        for (number, row) in rows.iter().enumerate() {
            let mut line = String::new();
            for (column, (cell, tone)) in row.iter().zip(tones(number)).enumerate() {
                let (text, gap) = match widths.get(column) {
                    Some(width) => (cell.clone(), width - cell.width() + 2),
                    None => (cut_middle(cell, room), 0),
                };
                if !text.is_empty() {
                    line += &self.paint.tone(tone, text.replace(is_unprintable, " "));
                }
                line += &" ".repeat(gap);
            }
            self.line(line.trim_end())?;
        }
        Ok(())
    }

    /// Says on standard error how much of a list was left out.
    pub fn note_cut<T>(&mut self, listing: &Listing<T>) -> Result<()> {
        if listing.truncated() {
            self.flush()?;
            let (shown, total) = (listing.items.len(), listing.total);
            say(format_args!("showing {shown} of {total}; use --limit N or --all"));
        }
        Ok(())
    }

    pub fn list<T, const N: usize>(
        &mut self,
        listing: &Listing<T>,
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        self.table(&listing.items.iter().map(row).collect::<Vec<_>>())?;
        self.note_cut(listing)
    }
}

/// Writes to standard error. Messages quote paths and arguments, which may hold anything.
pub fn say(message: impl Display) {
    let text = message.to_string().replace(|c| c != '\n' && is_unprintable(c), "\u{fffd}") + "\n";
    let labels = [("gang:", Tone::Bad), ("warning:", Tone::Warning), ("hint:", Tone::Active)];
    let paint = Paint::of(&io::stderr());
    let painted = |line: &str| {
        let labelled = |(label, tone)| Some(paint.tone(tone, label) + line.strip_prefix(label)?);
        labels.into_iter().find_map(labelled).unwrap_or_else(|| line.to_owned())
    };
    let text: String = text.split_inclusive('\n').map(painted).collect();
    // There is nowhere left to report a failure to report.
    io::stderr().write_all(text.as_bytes()).ok();
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Standard input, or `None` if there is more of it than `limit`.
pub fn read_input(limit: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes).context("read standard input")?;
    Ok(Some(bytes).filter(|bytes| bytes.len() <= limit))
}

/// The text given as an argument or, with none, on standard input.
pub fn body(argument: Option<OsString>) -> Result<Body> {
    let bytes = match argument {
        Some(argument) => argument.into_vec(),
        None => {
            if io::stdin().is_terminal() {
                say("Type the text, then Ctrl-D on an empty line.");
            }
            read_input(body::MAX_BYTES)?.ok_or_else(body::too_large)?
        }
    };
    let not_text =
        |_| Error::refused("the text is not UTF-8").hint("convert it, or send a file's path");
    Body::new(&String::from_utf8(bytes).map_err(not_text)?)
}

/// Asks a person. Anything but yes, and having nobody to ask, is a refusal.
pub fn confirm(question: impl Display) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(Error::refused("there is no terminal to confirm on").hint("add --yes"));
    }
    write!(io::stderr(), "{question} [y/N] ").context("ask for confirmation")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("read the answer")?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::refused("cancelled")),
    }
}
