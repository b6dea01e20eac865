//! Making a team's damaged record anew, where the rest of its state leaves no doubt what it said.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::os::process;
use crate::store::{LogReader, TeamDir, TeamRecord};

/// Gives back the `damage` if anything is in doubt.
pub(super) fn team_record(dir: &TeamDir, damage: Error) -> Result<TeamRecord> {
    let log_id = LogReader::open(dir.log_path()).and_then(|log| log.id()).ok().flatten();
    let Some((log_id, socket)) = log_id.zip(socket(dir)) else { return Err(damage) };
    let record = TeamRecord { log_id, socket };
    dir.save(&record)?;
    let reason = format!("{}; it has been made anew", damage.message);
    dir.log(&record).append(&[Event::new(EventKind::Observation).reason(reason)])?;
    Ok(record)
}

/// A live harness was told its socket, and with none alive there is no server to remember. The
/// outer `None` means that an agent may be alive where this process cannot see.
fn socket(dir: &TeamDir) -> Option<Option<PathBuf>> {
    let mut all_gone = true;
    for id in dir.hitch_ids().ok()? {
        let Ok(agent) = dir.agent(&id).load() else {
            all_gone = false;
            continue;
        };
        let Some(pane) = agent.and_then(|agent| agent.pane) else { continue };
        let harness = process::of_pane(&pane);
        let alive = harness.filter(|&harness| process::is_alive(harness));
        let env = alive.and_then(|harness| process::environment(harness.pid));
        if let Some(socket) = env.and_then(|mut env| env.remove(OsStr::new("GANG_TMUX_SOCKET"))) {
            return Some(Some(socket.into()));
        }
        let realms = pane.process.as_ref().zip(process::realm());
        let rebooted = realms.is_some_and(|((then, _), now)| then.boot != now.boot);
        all_gone &= rebooted || harness.is_some() && alive.is_none();
    }
    all_gone.then_some(None)
}
