//! An agent's waiting mail. Each message is one file of two lines, its header and its content, and
//! is never changed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use super::file::{self, At, Draft, Survive};
use super::lock::try_lock;
use crate::error::{Error, Result};
use crate::model::id::MessageId;
use crate::model::mail::{Content, Envelope, Header};

type Unreadable = (MessageId, Error);

pub struct Inbox(pub(super) PathBuf);

/// Held by the command that sent a message for as long as it will report the receipt itself.
pub struct Attendance {
    _locked: File,
}

impl Inbox {
    fn path(&self, id: &MessageId) -> PathBuf {
        self.0.join(format!("{id}.jsonl"))
    }

    /// Once this returns, the message survives a crash and a power cut.
    pub fn publish(&self, envelope: &Envelope) -> Result<Attendance> {
        let path = self.path(&envelope.header.id);
        let bytes = [file::encode(&envelope.header)?, file::encode(&envelope.content)?].concat();
        let draft = Draft::write(&path, &bytes, Survive::PowerLoss)?;
        draft.file.as_file().lock().at("lock", &path)?;
        Ok(Attendance { _locked: draft.publish()? })
    }

    pub fn is_attended(&self, id: &MessageId) -> Result<bool> {
        let path = self.path(id);
        let Some(file) = File::open(&path).found("read", &path)? else { return Ok(false) };
        Ok(!try_lock(&file, &path)?)
    }

    pub fn holds(&self, id: &MessageId) -> Result<bool> {
        let path = self.path(id);
        path.try_exists().at("read", &path)
    }

    pub fn ids(&self) -> Result<Vec<MessageId>> {
        let id = |name: String| name.strip_suffix(".jsonl")?.parse().ok();
        Ok(file::list(&self.0)?.into_iter().filter_map(id).collect())
    }

    /// `None` if the message has left the inbox.
    pub fn header(&self, id: &MessageId) -> Result<Option<Header>> {
        let path = self.path(id);
        let Some(file) = File::open(&path).found("read", &path)? else { return Ok(None) };
        let mut line = Vec::new();
        BufReader::with_capacity(1024, file).read_until(b'\n', &mut line).at("read", &path)?;
        file::decode(&line, &path).map(Some)
    }

    /// Every readable header in the order of delivery, and what is wrong with the others.
    pub fn headers(&self) -> Result<(Vec<Header>, Vec<Unreadable>)> {
        let (mut headers, mut damaged) = (Vec::new(), Vec::new());
        for id in self.ids()? {
            match self.header(&id) {
                Ok(header) => headers.extend(header),
                Err(error) => damaged.push((id, error)),
            }
        }
        headers.sort_by(|a, b| a.rank().cmp(&b.rank()));
        Ok((headers, damaged))
    }

    /// `None` if the message has left the inbox.
    pub fn content(&self, id: &MessageId) -> Result<Option<Content>> {
        let path = self.path(id);
        let second_line = |bytes: Vec<u8>| {
            file::decode(bytes.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default(), &path)
        };
        fs::read(&path).found("read", &path)?.map(second_line).transpose()
    }

    /// Removes messages so that not even a power cut brings them back to be typed again.
    pub fn remove<'a>(&self, ids: impl IntoIterator<Item = &'a MessageId>) -> Result<()> {
        ids.into_iter().try_for_each(|id| file::remove(&self.path(id)))?;
        file::sync_dir(&self.0)
    }
}
