//! Operations on a team. Each loads state, lets `model` decide, acts, and records.

mod agenda;
mod alerts;
mod conformance;
mod courier;
mod desk;
pub mod doctor;
mod drop;
mod environment;
mod guests;
mod heal;
mod hitch;
mod hitched;
mod hook;
mod identity;
mod launch;
mod limits;
mod look;
mod mailbox;
mod misnamed;
mod monitor;
mod once;
mod pass;
mod peers;
mod post;
mod query;
mod relaunch;
mod rename;
mod renew;
mod report;
mod restore;
mod roles;
mod send;
mod senders;
pub mod settings;
mod status_line;
mod steer;
mod sweep;
mod tick;
mod views;
mod wait;
mod watchdog;
mod window;

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

pub use self::agenda::WakeRow;
pub use self::alerts::test_alert;
pub use self::conformance::{Finding, Probe, check_collar};
pub use self::hitch::{Hitch, Placement};
pub use self::hitched::Hitched;
pub use self::hook::hook;
pub use self::identity::{AGENT_DIR, AGENT_ID, CHECK, Caller, is_agent, sandbox_hint};
pub use self::mailbox::{Lookout, Pass, Subscriber, Visit};
pub use self::misnamed::misnamed_files;
pub use self::monitor::{Feed, Member};
pub use self::peers::{admit_peer, authorize_peer};
pub use self::query::{models, query_limits};
pub use self::renew::Renewed;
pub use self::report::{Fate, Report};
pub use self::restore::Restored;
pub use self::roles::{RoleSource, roles};
pub use self::send::Send;
pub use self::senders::Signature;
pub use self::settings::Settings;
pub use self::status_line::{install_status_line, status_line};
pub use self::tick::TickSource;
pub use self::views::{Listing, QueueRow, Row};
pub use self::watchdog::watchdog_tick;
use crate::collar::{Collar, Collars};
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::event::Event;
use crate::model::guest::GuestKind;
use crate::model::id::{AgentName, HitchId, TeamName, Token};
use crate::model::text::closest;
use crate::store::{Lock, Log, TeamDir, TeamRecord};
use crate::tmux::Tmux;

pub struct Team<'a> {
    pub settings: &'a Settings,
    pub name: TeamName,
    dir: TeamDir,
    record: TeamRecord,
    tmux: Tmux,
    collars: Collars,
    foresight: Cell<Option<look::Foresight>>,
}

/// An agent whose record cannot be read. The rest of the team works on.
#[derive(Debug)]
pub struct Damaged {
    pub id: HitchId,
    pub name: Option<AgentName>,
    pub error: Error,
}

impl<'a> Team<'a> {
    /// The selected team, which must have been started.
    pub fn open(settings: &'a Settings) -> Result<Self> {
        Self::find(settings, &settings.team)?.ok_or_else(|| {
            Error::refused(format!("there is no team named `{}`", settings.team))
                .hint("start it with `gang up`, or choose one of `gang teams` with --team")
        })
    }

    pub fn find(settings: &'a Settings, name: &TeamName) -> Result<Option<Self>> {
        let dir = settings.root.team(name);
        let record = match dir.load() {
            Err(error) if error.damaged => Some(heal::team_record(&dir, error)?),
            loaded => loaded?,
        };
        Ok(record.map(|record| Self::new(settings, name, dir, record)))
    }

    /// The selected team, made if need be, and its lock.
    fn create(settings: &'a Settings) -> Result<(Self, Lock)> {
        let dir = settings.root.team(&settings.team);
        let lock = dir.create()?;
        let record = match dir.load()? {
            Some(record) => record,
            None => {
                let record = TeamRecord { log_id: Token::random(), socket: None };
                dir.save(&record).map(|()| record)?
            }
        };
        Ok((Self::new(settings, &settings.team, dir, record), lock))
    }

    fn new(settings: &'a Settings, name: &TeamName, dir: TeamDir, record: TeamRecord) -> Self {
        let mut tmux = settings.tmux.clone();
        tmux.socket = record.socket.clone().or(tmux.socket);
        let (collars, foresight) = (settings.collars(), Cell::default());
        Self { settings, name: name.clone(), dir, record, tmux, collars, foresight }
    }

    pub fn log(&self) -> Log {
        self.dir.log(&self.record)
    }

    fn record(&self, event: Event) -> Result<()> {
        self.log().append(&[event])
    }

    /// Remembers which tmux server has the team's panes.
    fn note_socket(&self, socket: &Path) -> Result<()> {
        if self.record.socket.as_deref() == Some(socket) {
            return Ok(());
        }
        self.dir.save(&TeamRecord { socket: Some(socket.to_owned()), ..self.record.clone() })
    }

    fn collar(&self, agent: &Agent) -> Result<Rc<Collar>> {
        self.collars.get(&agent.profile.collar)
    }

    /// The registration that holds this name.
    fn resolve(&self, name: &AgentName) -> Result<HitchId> {
        self.dir.resolve(name)?.ok_or_else(|| self.no_such_agent(name))
    }

    pub fn agent(&self, name: &AgentName) -> Result<Agent> {
        let loaded = self.dir.agent(&self.resolve(name)?).load();
        let agent = loaded.map_err(|error| match error.hint {
            None if !error.denied => {
                error.hint(format!("run `gang drop {name}` and hitch it again"))
            }
            _ => error,
        })?;
        agent.filter(|agent| agent.name == *name).ok_or_else(|| self.no_such_agent(name))
    }

    fn no_such_agent(&self, name: &AgentName) -> Error {
        if let Some(refusal) = self.held_by_guest(name) {
            return refusal;
        }
        let error = Error::refused(format!("team `{}` has no agent named `{name}`", self.name));
        let names = self.dir.names().unwrap_or_default();
        let is_sender = |other| self.guest(GuestKind::Sender, other).is_ok_and(|it| it.is_some());
        let others = names.iter().filter(|other| *other != name && !is_sender(other));
        let others = others.map(AgentName::as_str);
        match closest(name.as_str(), others) {
            Some(nearest) => {
                error.hint(format!("did you mean `{nearest}`? `gang roster` lists them"))
            }
            None => error.hint("start one with `gang hitch NAME`"),
        }
    }

    /// Every agent, oldest first, and those that cannot be read.
    pub fn agents(&self) -> Result<(Vec<Agent>, Vec<Damaged>)> {
        let (mut agents, mut damaged) = (Vec::new(), Vec::new());
        for id in self.dir.hitch_ids()? {
            match self.dir.agent(&id).load() {
                Ok(agent) => agents.extend(agent),
                Err(error) => damaged.push(Damaged { name: self.name_of(&id)?, id, error }),
            }
        }
        agents.sort_by_key(|agent| agent.created_at);
        Ok((agents, damaged))
    }

    fn name_of(&self, id: &HitchId) -> Result<Option<AgentName>> {
        let holds = |name: &AgentName| self.dir.resolve(name).is_ok_and(|h| h.as_ref() == Some(id));
        Ok(self.dir.names()?.into_iter().find(holds))
    }

    /// `None` if the agent has been dropped.
    pub fn on_record(&self, id: &HitchId) -> Result<Option<Agent>> {
        self.dir.agent(id).load()
    }

    /// `None` if the name is free.
    pub fn holder(&self, name: &AgentName) -> Result<Option<Agent>> {
        self.dir.resolve(name)?.map_or(Ok(None), |id| self.on_record(&id))
    }

    /// An agent by its name or its hitch ID.
    pub fn identify(&self, name_or_id: &AgentName) -> Result<Agent> {
        let by_id = name_or_id.as_str().parse().ok().map(|id| self.dir.agent(&id).load());
        by_id.transpose()?.flatten().map_or_else(|| self.agent(name_or_id), Ok)
    }
}
