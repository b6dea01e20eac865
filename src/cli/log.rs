//! Reading and verifying a team's log.

use std::borrow::Cow;
use std::io::BufRead;
use std::path::PathBuf;
use std::time::Duration;

use chrono::Utc;
use clap::ArgGroup;
use serde::Deserialize;

use super::flags::positive;
use super::timeline::Timeline;
use super::{Console, Shell, console};
use crate::error::{Context, Error, Kind, Result};
use crate::evidence::audit;
use crate::model::event::EventKind;
use crate::model::reading::ReadingKind;
use crate::model::story::Beat;
use crate::model::text::{closest, trim_line};
use crate::store::{self, LogReader};
use crate::team::{Settings, Team};

/// A saved log has no bell, and a team that is taken down rings none.
const FOLLOW_POLL: Duration = Duration::from_secs(1);

/// Print the latest events as JSON lines, oldest first, or verify the log's hash chain
#[derive(clap::Args)]
#[command(group(
    ArgGroup::new("projection").requires("file").conflicts_with_all(["limit", "all", "follow", "verify"])
))]
pub struct Log {
    /// A saved log [default: the team's]
    #[arg(value_name = "LOG.jsonl")]
    file: Option<PathBuf>,
    /// Only events about this agent; a hitch ID follows it across renames
    #[arg(long, value_name = "NAME|HITCH_ID")]
    agent: Option<String>,
    /// Only events of this type, or with a reading of this kind
    #[arg(long = "type", value_name = "TYPE|KIND")]
    kind: Option<String>,
    /// Show at most this many events
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = positive)]
    limit: usize,
    /// Show every event
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Keep printing events as they come, until the team is taken down
    #[arg(short, long)]
    follow: bool,
    /// Print a timeline in plain words, without gang's bookkeeping unless --type asks for it
    #[arg(long, conflicts_with_all = ["verify", "projection"])]
    pretty: bool,
    /// Check that no event has been changed, removed or cut off; exits 3 naming the first that has
    #[arg(long, conflicts_with_all = ["agent", "kind", "limit", "all", "follow"])]
    verify: bool,
    /// Print one page of a saved log as JSON, with no message, reason or other free text
    #[arg(long, group = "projection")]
    metadata: bool,
    /// Print each agent's last activity and usage in the end of a saved log, with no free text
    #[arg(long, group = "projection", conflicts_with_all = ["offset", "agent", "kind"])]
    summary: bool,
    /// Start the page of --metadata at this byte: 0, or a page's next_offset [default: 0]
    #[arg(long, value_name = "N", requires = "metadata")]
    offset: Option<u64>,
    /// Read at most this much for --metadata or --summary, up to 1048576
    #[arg(long, value_name = "N", default_value_t = audit::DEFAULT_BUDGET, requires = "projection")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=audit::MAX_BUDGET))]
    max_bytes: u64,
}

/// The parts of an event that the filters look at.
#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    name: Option<String>,
    hitch_id: Option<String>,
    #[serde(default)]
    readings: Vec<Reading>,
}

#[derive(Deserialize)]
struct Reading {
    kind: String,
}

#[derive(Default)]
struct Printed {
    count: usize,
    timeline: Timeline,
}

impl Log {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        if let Some(file) = self.file.clone().filter(|_| self.metadata || self.summary) {
            return self.project(file, shell);
        }
        let settings = shell.settings()?;
        let (path, live) = match &self.file {
            Some(file) => (file.clone(), None),
            None => {
                let log = Team::open(&settings).map_err(|error| or_ended(&settings, error))?.log();
                (log.path.clone(), Some(log))
            }
        };
        let log = LogReader::open(path)?;
        if self.verify {
            return shell.out.line(verify(&settings, &log)?);
        }
        let bell = live.filter(|_| self.follow).map(|live| live.bells.listen()).transpose()?;
        let start = if self.all { 0 } else { log.tail(self.limit, |line| self.picks(line))? };
        let mut printed = Printed::default();
        let mut offset = self.print(&log, start, &mut printed, &mut shell.out)?;
        if start > 0 && !self.follow {
            shell.out.flush()?;
            console::say(format_args!(
                "showing the last {}; use --limit N or --all",
                printed.count
            ));
        } else if printed.count == 0 {
            self.suggest_type();
        }
        let mut exists = self.follow;
        while exists && shell.out.flush().map(|()| !shell.out.closed)? {
            match &bell {
                Some(bell) => drop(bell.wait(FOLLOW_POLL)?),
                None => std::thread::sleep(FOLLOW_POLL / 5),
            }
            exists = log.is_in_place()?;
            offset = self.print(&log, offset, &mut printed, &mut shell.out)?;
        }
        Ok(())
    }

    fn project(&self, file: PathBuf, shell: &mut Shell) -> Result<()> {
        if shell.team.is_some() {
            return Err(Error::usage("--metadata and --summary read a file, and take no --team"));
        }
        let start = self.metadata.then(|| self.offset.unwrap_or_default());
        let window = LogReader::open(file)?.window(start, self.max_bytes)?;
        if self.summary {
            return shell.out.json(&audit::summary(&window, Utc::now()));
        }
        let all = self.agent.is_none() && self.kind.is_none();
        shell.out.json(&audit::metadata(&window, Utc::now(), |line| all || self.picks(line))?)
    }

    fn picks(&self, line: &[u8]) -> bool {
        self.may_want(line)
            && event_in(line).is_some_and(|(entry, text)| {
                self.wants(&entry) && (!self.pretty || self.beat(text).is_some())
            })
    }

    /// A rare event means a search of the whole log, which is far quicker than parsing it.
    fn may_want(&self, line: &[u8]) -> bool {
        let mut words = self.agent.iter().chain(&self.kind);
        words.all(|word| memchr::memmem::find(line, word.as_bytes()).is_some())
    }

    fn beat(&self, event: &[u8]) -> Option<Beat> {
        Beat::of(event).filter(|beat| !beat.routine || self.kind.is_some())
    }

    fn wants(&self, entry: &Entry) -> bool {
        let agent = self.agent.is_none() || [&entry.name, &entry.hitch_id].contains(&&self.agent);
        let is =
            |kind: &String| *kind == entry.kind || entry.readings.iter().any(|r| r.kind == *kind);
        agent && self.kind.as_ref().is_none_or(is)
    }

    /// Returns the offset of the first line that is still to be printed.
    fn print(
        &self,
        log: &LogReader,
        start: u64,
        printed: &mut Printed,
        out: &mut Console,
    ) -> Result<u64> {
        let doing = format!("read {}", log.path.display());
        let (mut reader, mut offset, mut line) = (log.from(start)?, start, Vec::new());
        while !out.closed && reader.read_until(b'\n', &mut line).context(&doing)? > 0 {
            if self.follow && !line.ends_with(b"\n") {
                break;
            }
            if self.may_want(&line) || is_ragged(&line) {
                self.print_line(&line, offset, printed, out)?;
            }
            offset += line.len() as u64;
            line.clear();
        }
        Ok(offset)
    }

    fn print_line(
        &self,
        line: &[u8],
        offset: u64,
        printed: &mut Printed,
        out: &mut Console,
    ) -> Result<()> {
        let event = event_in(line);
        if event.as_ref().map_or(0, |(_, text)| text.len()) < trim_line(line).len() {
            console::warn(format_args!("the line at byte {offset} holds no valid event"));
        }
        let Some((_, text)) = event.filter(|(entry, _)| self.wants(entry)) else { return Ok(()) };
        if !self.pretty {
            printed.count += 1;
            out.bytes(text).and_then(|()| out.text("\n"))?;
        } else if let Some(beat) = self.beat(text) {
            printed.count += 1;
            printed.timeline.add(&beat, out)?;
        }
        Ok(())
    }

    fn suggest_type(&self) {
        let readings = ReadingKind::ALL.iter().map(|kind| kind.as_str());
        let known = EventKind::ALL.iter().map(|kind| kind.as_str()).chain(readings);
        if let Some(kind) = &self.kind
            && let Some(nearest) = closest(kind, known).filter(|nearest| nearest != kind)
        {
            console::warn(format_args!(
                "no event has the type `{kind}`; did you mean `{nearest}`?"
            ));
        }
    }
}

fn or_ended(settings: &Settings, error: Error) -> Error {
    let kept = settings.root.retained_logs(&settings.team);
    match error.kind == Kind::Refused && kept.is_dir() {
        true => error.hint(format!("name one of its earlier logs, in {}", kept.display())),
        false => error,
    }
}

/// Damage that shows without parsing. What such a line has lost may be the word that is sought.
fn is_ragged(line: &[u8]) -> bool {
    !matches!(trim_line(line), [b'{', .., b'}'])
}

/// The event that a line holds, or that was appended to the stump of a torn one, and its text.
fn event_in(line: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    const START: &[u8] = br#"{"seq":"#;
    let line = trim_line(line);
    let read = |start: usize| Some((serde_json::from_slice(&line[start..]).ok()?, &line[start..]));
    read(0).or_else(|| read(line.windows(START.len()).rposition(|window| window == START)?))
}

pub(super) fn verify(settings: &Settings, log: &LogReader) -> Result<String> {
    let path = log.path.display();
    // The heads come first: a live log only grows past them.
    let heads = settings.root.heads_of(log)?;
    let report = store::verify(log.from(0)?, &heads).context(format_args!("read {path}"))?;
    for line in &report.torn_lines {
        console::warn(format_args!("line {line} was torn by a crash; the chain goes on past it"));
    }
    if let Some((seq, fault)) = report.fault {
        return Err(Error::refused(format!("{path}: seq {seq} {fault}")));
    } else if heads.is_empty() && report.events == 0 {
        return Err(Error::refused(format!("{path}: seq 1 is missing: the log holds no event")));
    } else if heads.is_empty() {
        console::warn("this state root has no head for the log, so a cut end would not show");
    }
    Ok(format!("verified {} events", report.events))
}
