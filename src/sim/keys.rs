//! Decodes the terminal's input into keys and pastes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, poll};

const PASTE_END: &[u8] = b"\x1b[201~";
/// How long the rest of a sequence may lag before its first byte counts as the Escape key.
const ESCAPE_MS: u8 = 10;

#[derive(Debug, PartialEq)]
pub enum Key {
    Char(char),
    Paste(String),
    Enter,
    Escape,
    Backspace,
    Up,
    CtrlC,
    CtrlU,
}

pub struct Keyboard(BufReader<File>);

impl Keyboard {
    pub fn new(input: File) -> Self {
        Self(BufReader::new(input))
    }

    /// Waits for input. Keys that arrived together stay together, so nothing can come between them.
    pub fn read(&mut self) -> io::Result<Vec<Key>> {
        let mut keys = Vec::from_iter(self.key()?);
        while !self.0.buffer().is_empty() {
            keys.extend(self.key()?);
        }
        Ok(keys)
    }

    fn key(&mut self) -> io::Result<Option<Key>> {
        Ok(match self.byte()? {
            b'\r' => Some(Key::Enter),
            0x03 => Some(Key::CtrlC),
            0x15 => Some(Key::CtrlU),
            0x08 | 0x7f => Some(Key::Backspace),
            0x1b if self.sequence_follows()? => self.sequence()?,
            0x1b => Some(Key::Escape),
            first @ (b'\n' | b' '..) => {
                let mut bytes = vec![first];
                for _ in 1..first.leading_ones().min(4) {
                    bytes.push(self.byte()?);
                }
                String::from_utf8_lossy(&bytes).chars().next().map(Key::Char)
            }
            _ => None,
        })
    }

    fn sequence_follows(&mut self) -> io::Result<bool> {
        let mut input = [PollFd::new(self.0.get_ref().as_fd(), PollFlags::POLLIN)];
        let more = !self.0.buffer().is_empty() || poll(&mut input, ESCAPE_MS)? > 0;
        Ok(more && matches!(self.0.fill_buf()?, [b'[' | b'O', ..]))
    }

    fn sequence(&mut self) -> io::Result<Option<Key>> {
        let mut bytes = vec![self.byte()?];
        while !matches!(bytes[1..], [.., b'@'..=b'~']) {
            bytes.push(self.byte()?);
        }
        Ok(match &bytes[1..] {
            b"A" => Some(Key::Up),
            b"200~" => Some(Key::Paste(self.paste()?)),
            _ => None,
        })
    }

    fn paste(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        while self.0.read_until(b'~', &mut bytes)? > 0 {
            if let Some(text) = bytes.strip_suffix(PASTE_END) {
                return Ok(String::from_utf8_lossy(text).into_owned());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.0.read_exact(&mut byte)?;
        Ok(byte[0])
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::OwnedFd;

    use super::Key::*;
    use super::*;

    #[test]
    fn keys_inside_a_paste_are_text() {
        let (input, mut terminal) = io::pipe().unwrap();
        terminal.write_all("é\x1b[A\x1b[1;5C\x1b[200~~\r\x1b[A\x1b[201~\r\x1b".as_bytes()).unwrap();
        let keys = Keyboard::new(OwnedFd::from(input).into()).read().unwrap();
        assert_eq!(keys, [Char('é'), Up, Paste("~\r\x1b[A".into()), Enter, Escape]);
    }
}
