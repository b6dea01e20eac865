//! Taking a call from a harness's hook, which is kept waiting for as short a time as possible.

use std::path::Path;

use chrono::Utc;

use super::identity::{AGENT_DIR, AGENT_ID};
use super::{Settings, Team};
use crate::error::{Error, Result};
use crate::harness;
use crate::model::agent::{Agent, Status};
use crate::model::event::{Event, EventKind};
use crate::model::id::HitchId;
use crate::model::observation::Happening;
use crate::os::process;

/// A hook outside any agent, or of one that is gone, has nothing to report and nobody to tell.
pub fn hook(settings: &Settings, payload: Result<Vec<u8>>) -> Result<()> {
    let Some((team, id)) = own_team(settings)? else { return Ok(()) };
    let failed = Event::new(EventKind::HookFailed);
    let (failed, taken) = match team.dir.agent(&id).load() {
        Ok(Some(agent)) if agent.status != Status::Dropping => {
            let taken = payload.and_then(|payload| team.take_hook(&agent, &payload));
            (failed.name(agent.name), taken)
        }
        Ok(_) => return Ok(()),
        Err(error) => (failed, Err(error)),
    };
    taken.or_else(|error: Error| team.record(failed.hitch_id(id).reason(error.message)))
}

/// The calling agent's ID and its own team, even if its environment has come to select another.
pub(super) fn own_team(settings: &Settings) -> Result<Option<(Team<'_>, HitchId)>> {
    let Some(id) = settings.variable(AGENT_ID).and_then(|id| id.parse().ok()) else {
        return Ok(None);
    };
    let home = settings.variable(AGENT_DIR).and_then(|dir| Path::new(dir).ancestors().nth(2));
    let name = home.and_then(|home| home.file_name()?.to_str()?.parse().ok());
    Ok(Team::find(settings, name.as_ref().unwrap_or(&settings.team))?.map(|team| (team, id)))
}

impl Team<'_> {
    fn take_hook(&self, agent: &Agent, payload: &[u8]) -> Result<()> {
        let visible = self.prove(agent)?;
        let collar = self.collar(agent)?;
        let Some(mut signal) = harness::hook::decode(&collar, payload, Utc::now())? else {
            return Ok(());
        };
        signal.emitter = visible.then(process::invoker).flatten();
        let bound = agent.session.as_ref();
        let other = bound.filter(|bound| signal.session.as_ref().is_some_and(|id| *id != bound.id));
        // A harness may replace its own process as it starts, such as once its folder is trusted.
        let restarted = agent.status == Status::Booting
            && signal.happening == Happening::SessionStarted
            && agent.boot.emitter.is_some_and(|first| !process::is_alive(first));
        let moved =
            other.filter(|bound| restarted || harness::transcript::moved(&collar, bound, &signal));
        signal.continues = moved.map(|bound| bound.id.clone());
        if signal.happening == Happening::TurnStarted && (other.is_some() || signal.subagent) {
            signal.payload = Some(String::from_utf8_lossy(payload).into_owned());
        }
        let dir = self.dir.agent(&agent.id);
        dir.post_signal(&signal)?;
        // The dialog opens only once this hook returns. A sender that has already seen a free
        // composer now fails its guard, and one that looks later finds the signal.
        if signal.happening == Happening::PermissionRequested {
            agent.pane.iter().try_for_each(|pane| self.tmux.fence(pane))?;
        }
        if dir.bells().ring()? {
            return Ok(());
        }
        if let Some(mut desk) = self.try_desk(&agent.id)? {
            desk.hear()?;
            desk.machine().judge(None);
            desk.commit()?;
        }
        if signal.happening == Happening::Activity {
            return Ok(());
        }
        self.nudge(&agent.id)?;
        self.keep_watch(agent).map(drop)
    }
}
