//! Starting an agent's harness again, in the conversation that it had.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::desk::Desk;
use super::identity::{AGENT_ID, is_started_by};
use super::launch::{Prepared, new_nonce};
use super::{Settings, roles};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Boot};
use crate::model::id::MessageId;
use crate::model::mail::Standing;
use crate::model::renewal::Phase;
use crate::os::process::{self, Family};
use crate::tmux::Place;

/// A new run that has passed every check, so that the old one is never ended for nothing.
pub(super) struct Relaunch {
    prepared: Prepared,
    pub resume: Option<String>,
    /// For a new conversation in a harness that takes no system prompt.
    pub standing: Option<Standing>,
}

impl Relaunch {
    pub fn new(settings: &Settings, agent: &Agent) -> Result<Self> {
        let collar = settings.collars().get_checked(&agent.profile.collar)?;
        let dir = &agent.profile.dir;
        if !dir.is_dir() {
            return Err(Error::refused(format!("its directory, {}, is gone", dir.display()))
                .hint(format!("put it back, or run `gang drop {}`", agent.name)));
        }
        // A harness keeps no record of a conversation that never had a prompt.
        let recorded = agent.session.as_ref().filter(|session| {
            session.transcript.as_ref().is_none_or(|path| path.try_exists().unwrap_or(true))
        });
        let resume = agent.boot.resume.clone().or(recorded.map(|session| session.id.clone()));
        let standing =
            roles::standing(settings, &collar, &agent.name, agent.profile.role.as_ref())?;
        let prepared = Prepared::new(settings, &collar, agent, resume.as_deref(), &standing)?;
        let standing = (resume.is_none() && prepared.prompt().is_none()).then_some(standing);
        Ok(Self { prepared, resume, standing })
    }
}

impl Desk<'_> {
    /// Carries out a rehitch. If the new run cannot be prepared, the old one is left as it is.
    pub fn restart(&mut self) -> Result<()> {
        let pane = self.agent.pane.clone().ok_or_else(|| Error::failed("the agent has no pane"))?;
        // The environment holds secrets, so the running harness has the only copy.
        let env = process::of_pane(&pane).and_then(|harness| process::environment(harness.pid));
        let relaunch = env
            .filter(|env| env.contains_key(OsStr::new(AGENT_ID)))
            .ok_or_else(|| Error::failed("the harness's environment cannot be read"))
            .and_then(|env| Settings::load(env, Some(&self.team.name)))
            .and_then(|settings| Relaunch::new(&settings, &self.agent));
        let relaunch = match relaunch {
            Ok(relaunch) => relaunch,
            Err(error) => {
                self.machine().end_renewal(Phase::Failed, &error.message);
                return Ok(());
            }
        };
        self.machine().submit_renewal();
        self.commit()?;
        end_runs(&[&self.agent])?;
        let note = self.machine().carry_over();
        let note = note.ok_or_else(|| Error::failed("the note of the rehitch is not stored"))?;
        self.relaunch(relaunch, note, &Place::Again(pane)).map(drop)
    }

    /// Returns the socket of the server that has the pane.
    pub fn relaunch(&mut self, run: Relaunch, opener: MessageId, place: &Place) -> Result<PathBuf> {
        // Whatever the old run had left to say.
        self.catch_up()?;
        let nonce = new_nonce();
        self.machine().relaunch(Boot::new(opener, run.resume), &nonce);
        self.launch(run.prepared, place, &nonce)
    }
}

/// Ends the harnesses and what they started. One that lingers would keep its conversation locked.
pub(super) fn end_runs(agents: &[&Agent]) -> Result<()> {
    let ids: Vec<_> = agents.iter().map(|agent| agent.id.clone()).collect();
    let panes = agents.iter().flat_map(|agent| &agent.pane);
    Family::of(panes.filter_map(process::of_pane), |env| is_started_by(env, &ids)).end()
}
