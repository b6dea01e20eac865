//! Following a team for hours at little cost: from stored state and the log, which hooks and the
//! watchdog keep fresh, and not from its panes.

use std::io::BufRead;
use std::path::PathBuf;

use super::sweep::Observed;
use super::{Row, Team};
use crate::error::{Context, Result};
use crate::model::agent::Pane;
use crate::model::story::Beat;
use crate::store::LogReader;
use crate::tmux::Look;

/// How much of the log's end a feed starts with.
const BACKLOG_BYTES: u64 = 512 << 10;

/// A row of the roster, with the number of messages that wait for it.
pub struct Member {
    pub row: Row,
    pub mail: usize,
}

impl Team<'_> {
    /// The roster as it is stored. No pane is looked at.
    pub fn members(&self) -> Result<Vec<Member>> {
        let (agents, damaged) = self.agents()?;
        let rows = agents.into_iter().map(|agent| Observed::passive(agent, None, None).into());
        let mut members = Vec::new();
        for row in rows.chain(damaged.into_iter().map(Row::from)) {
            members.push(Member { mail: self.dir.agent(&row.hitch_id).inbox().ids()?.len(), row });
        }
        for row in self.mailbox_rows()? {
            members.push(Member { mail: self.dir.guest(&row.hitch_id).inbox().ids()?.len(), row });
        }
        Ok(members)
    }

    /// What the pane shows, with its colour sequences. Empty if it is gone.
    pub fn screen(&self, pane: &Pane) -> Result<String> {
        match self.tmux.survey(&[pane])?.pop() {
            Some(Look::Live(capture)) => Ok(capture.screen),
            Some(Look::Dead(_)) => self.tmux.text(pane, 5),
            _ => Ok(String::new()),
        }
    }

    pub fn feed(&self) -> Feed {
        Feed { path: self.log().path, offset: None }
    }
}

/// The log's latest events, and then each new one.
pub struct Feed {
    path: PathBuf,
    offset: Option<u64>,
}

impl Feed {
    /// What has happened since the last call, less gang's bookkeeping.
    pub fn news(&mut self) -> Result<Vec<Beat>> {
        // A team that a job has just started has logged nothing yet.
        if !self.path.try_exists().context("find the log")? {
            return Ok(Vec::new());
        }
        let log = LogReader::open(self.path.clone())?;
        let offset = self.offset.get_or_insert(log.length()?.saturating_sub(BACKLOG_BYTES));
        let (mut reader, mut line, mut news) = (log.from(*offset)?, Vec::new(), Vec::new());
        while reader.read_until(b'\n', &mut line).context("read the log")? > 0
            && line.ends_with(b"\n")
        {
            news.extend(Beat::of(&line).filter(|beat| !beat.routine));
            *offset += line.len() as u64;
            line.clear();
        }
        Ok(news)
    }
}
