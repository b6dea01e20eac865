//! The state root: its teams, and what is kept of teams that have ended.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::chain::Head;
use super::file::{self, At, VERSION, private};
use super::log::{Log, LogReader, head_path, recorded_head};
use super::team::{TeamDir, parsed};
use crate::error::{Context, Result};
use crate::model::id::{AgentName, TeamName, Token};
use crate::model::time::Time;
use crate::os::crash;

/// Who ended a team. It is written before any agent is stopped.
#[derive(Debug, Serialize)]
pub struct Down {
    pub at: Time,
    pub team: TeamName,
    pub agents: usize,
    pub caller: Option<AgentName>,
    pub gang_agent_id: Option<String>,
    pub pid: u32,
    pub ppid: u32,
    pub parent_command: Option<Vec<String>>,
    pub cwd: Option<String>,
    pub tmux_pane: Option<String>,
}

/// The part of a line of `downs.jsonl` that ties it to a log.
#[derive(Serialize, Deserialize)]
struct Retained {
    version: u32,
    retained_log: PathBuf,
    log_id: Token,
    head: Option<Head>,
}

pub struct Root {
    pub path: PathBuf,
}

impl Root {
    pub fn team(&self, name: &TeamName) -> TeamDir {
        TeamDir { path: self.path.join("teams").join(name.as_str()) }
    }

    pub fn teams(&self) -> Result<Vec<TeamName>> {
        let mut teams = parsed(file::list(&self.path.join("teams"))?);
        teams.retain(|name| self.team(name).exists());
        Ok(teams)
    }

    pub fn retained_logs(&self, team: &TeamName) -> PathBuf {
        self.path.join("logs").join(team.as_str())
    }

    /// Gives the log a second name that outlasts the team, and records who ended that.
    pub fn retain(&self, log: &Log, down: &Down) -> Result<PathBuf> {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            retained: &'a Retained,
            #[serde(flatten)]
            down: &'a Down,
        }

        let dir = self.retained_logs(&down.team);
        let retained_log = dir.join(format!("{}.jsonl", log.id));
        file::make_dir(&dir)?;
        link(&log.path, &retained_log)?;
        link(&head_path(&log.path), &head_path(&retained_log))?;
        file::sync_dir(&dir)?;

        let head = match recorded_head(&log.path) {
            Err(error) if error.damaged => None,
            head => head?,
        };
        let log_id = log.id.clone();
        let retained = Retained { version: VERSION, retained_log, log_id, head };
        let line = serde_json::to_string(&Line { retained: &retained, down })
            .context("record who took the team down")?;
        append_line(&self.downs_path(), &line).at("append to", &self.downs_path())?;
        Ok(retained.retained_log)
    }

    fn downs_path(&self) -> PathBuf {
        self.path.join("downs.jsonl")
    }

    /// Every head that was recorded for this log, wherever the file has been copied to.
    pub fn heads_of(&self, log: &LogReader) -> Result<Vec<Head>> {
        let mut heads = Vec::from_iter(recorded_head(&log.path)?);
        let Some(id) = log.id()? else { return Ok(heads) };
        for team in self.teams()?.iter().map(|name| self.team(name)) {
            if team.load().is_ok_and(|record| record.is_some_and(|record| record.log_id == id)) {
                heads.extend(recorded_head(&team.log_path())?);
            }
        }
        let path = self.downs_path();
        let downs = File::open(&path).found("read", &path)?;
        for line in downs.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            let down = serde_json::from_slice::<Retained>(&line.at("read", &path)?);
            if let Some(down) = down.ok().filter(|down| down.log_id == id) {
                heads.extend(down.head.into_iter().chain(recorded_head(&down.retained_log)?));
            }
        }
        Ok(heads)
    }
}

/// A retried `down` finds the link already there, and a team that logged nothing has no file.
fn link(original: &Path, link: &Path) -> Result<()> {
    crash::point("retain");
    private().append(true).create(true).open(original).at("retain", original)?;
    match fs::hard_link(original, link) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked.at("retain the log as", link),
    }
}

fn append_line(path: &Path, line: &str) -> std::io::Result<()> {
    crash::point("retain");
    let mut file = private().read(true).append(true).create(true).open(path)?;
    let repair = if file::ends_a_line(&file)? { "" } else { "\n" };
    file.write_all(format!("{repair}{line}\n").as_bytes())?;
    file.sync_data()
}
