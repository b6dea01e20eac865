//! The log's hash chain: each line names the SHA-256 of the one before.

use std::borrow::Cow;
use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};

use crate::model::id::Token;
use crate::model::text::sha256;

/// The last line of a log. Kept outside it, it shows when the log's end has been cut or changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub sha256: String,
}

#[derive(Deserialize)]
pub(super) struct Link<'a> {
    seq: u64,
    #[serde(borrow)]
    prev: Cow<'a, str>,
    /// On the first line only.
    pub log: Option<Token>,
}

impl Head {
    /// What the first line chains from.
    pub fn origin(log: &Token) -> Self {
        Self { seq: 0, sha256: sha256(log.as_str()) }
    }

    pub(super) fn advance(&mut self, line: &[u8]) {
        *self = Self { seq: self.seq + 1, sha256: sha256(line) };
    }

    pub(super) fn leads_to(&self, link: &Link) -> bool {
        link.seq == self.seq + 1 && link.prev == self.sha256
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Verified {
    pub events: u64,
    /// The numbers of lines that a crash cut short. The chain goes on past them.
    pub torn_lines: Vec<u64>,
    /// The first `seq` that is not as it was written, and what is wrong with it.
    pub fault: Option<(u64, &'static str)>,
}

/// Checks a whole log, one line at a time, against the heads that were recorded for it.
pub fn verify(mut log: impl BufRead, anchors: &[Head]) -> io::Result<Verified> {
    let mut report = Verified::default();
    let mut head: Option<Head> = None;
    let (mut line, mut number) = (Vec::new(), 0);
    while report.fault.is_none() && log.read_until(b'\n', &mut line)? > 0 {
        number += 1;
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        let next = report.events + 1;
        match serde_json::from_slice::<Link>(text) {
            _ if text.ends_with(b"\r") || text.starts_with("\u{feff}".as_bytes()) => {
                report.fault = Some((next, "was changed: it was saved with CRLF or a BOM"));
            }
            Err(_) if is_torn(text, next) => report.torn_lines.push(number),
            Err(_) => report.fault = Some((next, "is not a log entry")),
            Ok(link) => {
                head = head.or_else(|| link.log.as_ref().map(Head::origin));
                report.fault = follow(head.as_mut(), &link, text, anchors);
                report.events += u64::from(report.fault.is_none());
            }
        }
        line.clear();
    }
    if report.fault.is_none() && anchors.iter().any(|anchor| anchor.seq > report.events) {
        report.fault = Some((report.events + 1, "is missing: the log's end has been cut off"));
    }
    Ok(report)
}

/// A crash leaves the start of the entry that was due next, or the zeros that stood in for it.
fn is_torn(line: &[u8], next: u64) -> bool {
    let start = format!("{{\"seq\":{next},");
    line.iter().zip(start.as_bytes()).all(|(found, due)| found == due || *found == 0)
}

fn follow(
    head: Option<&mut Head>,
    link: &Link,
    line: &[u8],
    anchors: &[Head],
) -> Option<(u64, &'static str)> {
    let Some(head) = head else { return Some((1, "is missing")) };
    if link.seq != head.seq + 1 {
        return Some((head.seq + 1, "is missing or out of place"));
    } else if !head.leads_to(link) {
        return Some((head.seq.max(1), "was changed: the next entry names another hash"));
    }
    head.advance(line);
    let contradicted = anchors.iter().any(|anchor| anchor.seq == head.seq && anchor != head);
    contradicted.then_some((head.seq, "was changed: it does not match the recorded head"))
}
