//! Who is running this command: the operator, or an agent that can prove it.

use std::ffi::OsStr;
use std::path::Path;

use super::{Settings, Team};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Pane, Status};
use crate::model::event::Actor;
use crate::model::id::{AgentName, HitchId};
use crate::model::text::sha256;
use crate::os::{Environment, process};
use crate::store::AgentDir;
use crate::tmux::Look;

pub const AGENT_ID: &str = "GANG_AGENT_ID";
pub const AGENT_NONCE: &str = "GANG_AGENT_NONCE";
/// Says which team an ID belongs to, even once the agent has been dropped.
pub const AGENT_DIR: &str = "GANG_AGENT_DIR";
/// Marks a command that a job runs, which executes what an agent wrote. It is a path in the job's
/// directory.
pub const CHECK: &str = "GANG_CHECK";

pub enum Caller {
    /// Anyone who is not an agent of this team.
    Operator,
    Agent(Box<Agent>),
}

impl Caller {
    /// As [`Team::caller`], whether or not the selected team has been started.
    pub fn of(settings: &Settings) -> Result<Self> {
        match Team::find(settings, &settings.team)? {
            Some(team) => team.caller(),
            None => refuse_check(settings).map(|()| Self::Operator),
        }
    }

    pub fn agent(&self) -> Option<&Agent> {
        match self {
            Self::Operator => None,
            Self::Agent(agent) => Some(agent),
        }
    }

    pub fn is(&self, agent: &Agent) -> bool {
        self.agent().is_some_and(|caller| caller.id == agent.id)
    }

    pub fn actor(&self) -> Actor {
        self.agent().map_or(Actor::OperatorShell, |agent| Actor::Agent {
            name: agent.name.clone(),
            hitch_id: agent.id.clone(),
        })
    }

    /// Refuses any agent but the lead.
    pub fn must_lead(&self, to: &str) -> Result<()> {
        match self.agent() {
            Some(agent) if !agent.lead => {
                Err(Error::refused(format!("only the lead or the operator may {to}"))
                    .hint("ask the lead to do it"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses any agent but the lead and the one that hitched `target`.
    pub fn must_oversee(&self, target: &Agent, verb: &str) -> Result<()> {
        if self.agent().is_some_and(|agent| target.hitched_by.as_ref() == Some(&agent.id)) {
            return Ok(());
        }
        self.must_lead(&format!("{verb} {}, which you did not hitch", target.name))
    }
}

impl Team<'_> {
    pub fn caller(&self) -> Result<Caller> {
        let Some(claim) = self.settings.variable(AGENT_ID) else {
            return self.refuse_stripped_agent().map(|()| Caller::Operator);
        };
        let id = claim.parse::<HitchId>().map_err(|_| impostor("its ID is malformed"))?;
        let Some(agent) = self.dir.agent(&id).load()? else {
            let home = self.settings.variable(AGENT_DIR).map(Path::new);
            return match home.is_some_and(|home| !home.starts_with(&self.dir.path)) {
                true => self.refuse_stripped_agent().map(|()| Caller::Operator),
                false => Err(impostor("that agent is not registered")),
            };
        };
        let visible = self.prove(&agent)?;
        if agent.processes_hidden == visible
            && let Some(mut desk) = self.try_desk(&agent.id)?
        {
            desk.machine().saw_processes(visible);
            desk.commit()?;
        }
        Ok(Caller::Agent(Box::new(agent)))
    }

    /// The named agent or, with no name, the calling one.
    pub fn subject(&self, name: Option<&AgentName>) -> Result<Agent> {
        if let Some(name) = name {
            return self.agent(name);
        }
        self.caller()?.agent().cloned().ok_or_else(|| {
            Error::usage("this is not an agent's pane, so an agent's NAME is needed")
                .hint("`gang roster` lists them")
        })
    }

    /// Checks that this process speaks for `agent`, and returns whether its ancestry was visible.
    pub(super) fn prove(&self, agent: &Agent) -> Result<bool> {
        let nonce = self.settings.variable(AGENT_NONCE).unwrap_or_default();
        if sha256(nonce) != agent.nonce_digest {
            return Err(impostor("its nonce is wrong"));
        }
        let pane = agent.pane.as_ref().filter(|_| agent.status != Status::Dropping);
        let pane = pane.ok_or_else(|| impostor("that agent is not running"))?;
        // Descent from the pane's own process proves more than tmux could, and costs no call to it.
        if let Some(root) = process::of_pane(pane) {
            return match process::ancestors().any(|ancestor| ancestor.process == root) {
                true => Ok(true),
                false => Err(impostor("it does not descend from that agent's harness")),
            };
        }
        let in_front = |look: &Look| match look {
            Look::Live(capture) => {
                pane.command.as_ref().is_none_or(|c| *c == capture.input.command)
            }
            _ => false,
        };
        match self.names_pane(pane) && self.tmux.survey(&[pane])?.iter().any(in_front) {
            true => Ok(false),
            false => Err(impostor("it is not in that agent's pane")),
        }
    }

    fn names_pane(&self, pane: &Pane) -> bool {
        let server = self.settings.variable("TMUX").and_then(|tmux| tmux.rsplit(',').nth(1));
        self.settings.variable("TMUX_PANE") == Some(pane.id.as_str())
            && server.is_none_or(|pid| pid.parse() == Ok(pane.server_pid))
    }

    /// Otherwise an agent could gain the operator's authority by unsetting a variable.
    fn refuse_stripped_agent(&self) -> Result<()> {
        refuse_check(self.settings)?;
        let ancestors: Vec<_> = process::ancestors().map(|entry| entry.process).collect();
        let named = |pane| self.names_pane(pane) && self.settings.variable("TMUX").is_some();
        let (agents, _) = self.agents()?;
        for (agent, pane) in agents.iter().filter_map(|agent| Some((agent, agent.pane.as_ref()?))) {
            let inside = match process::of_pane(pane) {
                Some(root) => ancestors.contains(&root) || named(pane) && process::is_alive(root),
                // After a reboot, the same numbers can name the operator's own pane.
                None => named(pane) && matches!(self.tmux.survey(&[pane])?[..], [Look::Live(_)]),
            };
            if inside {
                let name = &agent.name;
                let cause = format!("this runs in the pane of {name} but without its {AGENT_ID}");
                let hint = format!("pass {AGENT_ID} and {AGENT_NONCE} on to gang");
                return Err(Error::refused(cause).hint(hint));
            }
        }
        Ok(())
    }
}

/// Whether an agent of any team started this process.
pub fn is_agent(settings: &Settings) -> bool {
    settings.variable(AGENT_ID).is_some() || is_marked(settings, AGENT_DIR)
}

/// Whether a process with this environment was started by one of these agents.
pub(super) fn is_started_by(env: &Environment, ids: &[HitchId]) -> bool {
    env.get(OsStr::new(AGENT_ID)).is_some_and(|id| ids.iter().any(|own| own.as_str() == id))
}

fn refuse_check(settings: &Settings) -> Result<()> {
    match is_marked(settings, CHECK) {
        true => Err(Error::refused("a job's check may not act on teams or jobs")),
        false => Ok(()),
    }
}

/// Whether this process or one that it descends from has a variable that leads into the state root.
fn is_marked(settings: &Settings, name: &str) -> bool {
    let marked = |env: &Environment| {
        env.get(OsStr::new(name)).is_some_and(|at| Path::new(at).starts_with(&settings.root.path))
    };
    let mut inherited = process::ancestors().filter_map(|e| process::environment(e.process.pid));
    marked(&settings.env) || inherited.any(|env| marked(&env))
}

fn impostor(cause: &str) -> Error {
    Error::refused(format!("this process has an agent's {AGENT_ID}, but {cause}")).hint(format!(
        "to act as the operator, use a shell outside the agents' panes with no {AGENT_ID}"
    ))
}

/// What an agent whose sandbox has stopped this command should do instead.
pub fn sandbox_hint(settings: &Settings) -> Option<String> {
    let agent = AgentDir { path: settings.variable(AGENT_DIR)?.into() }.load().ok()??;
    let collar = settings.collars().get(&agent.profile.collar).ok()?;
    Some(format!("your sandbox blocks this command; {}", collar.options.sandbox_hint.as_ref()?))
}
