//! Windows of the team in which gang itself runs, with the environment that an agent would get.

use super::environment::inherited;
use super::launch::{gang_path, utf8};
use super::{Settings, Team};
use crate::error::Result;
use crate::model::id::{AgentName, Token};
use crate::os::handoff::{Handoff, Launch};
use crate::os::process::{self, Family};
use crate::tmux::{Look, NewPane, Place};

impl Team<'_> {
    /// Runs `gang ARGS` in a window that closes when it ends. The team is started if need be.
    pub fn open_window(settings: &Settings, name: &AgentName, args: Vec<String>) -> Result<()> {
        let (gang, mut env, dir) = (gang_path()?, inherited(settings)?, &settings.root.path);
        let (team, _lock) = Team::create(settings)?;
        let handoff = Handoff::create(team.dir.path.join(format!(".launch-{}", Token::random())))?;
        let argv = [&gang, "launch", utf8(&handoff.path)?];
        let spawn = || {
            let is_first = team.tmux.occupants(&team.name)?.is_empty();
            let place = &if is_first { Place::NewSession } else { Place::Window(None) };
            let (team, tmux) = (&team.name, &team.tmux);
            tmux.spawn(&NewPane { team, name, hitch: None, place, argv: &argv, dir, env: &env })
        };
        // The session's last window may have been closing just then.
        let spawned = spawn().or_else(|_| spawn())?;
        team.dir.save_window(name, &spawned.pane)?;
        team.note_socket(&spawned.socket)?;
        env.extend(team.settings.selection(&team.name));
        env.insert("GANG_TMUX_SOCKET".into(), spawned.socket.into());
        let env = env.into_iter().collect();
        handoff.give(&Launch { program: gang.into(), args, dir: dir.into(), env })
    }

    pub fn has_window(&self, name: &AgentName) -> Result<bool> {
        let Some(pane) = self.dir.window(name)? else { return Ok(false) };
        Ok(matches!(self.tmux.survey(&[&pane])?[..], [Look::Live(_)]))
    }

    pub(super) fn close_windows(&self) -> Result<()> {
        let panes = self.dir.windows()?;
        if panes.is_empty() {
            return Ok(());
        }
        let family = Family::of(panes.iter().filter_map(process::of_pane), |_| false);
        let closed = self.tmux.close(&panes);
        family.end().and(closed)
    }
}
