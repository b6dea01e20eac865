//! The variables that gang passes on to agents and to its own background processes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::identity::{AGENT_DIR, AGENT_ID, AGENT_NONCE};
use super::{Settings, Team};
use crate::error::{Context, Result};
use crate::model::id::TeamName;
use crate::os::{Environment, child, crash};

/// Followed by a name, holds what that variable was before a collar set it: empty if it was unset.
const BEFORE_COLLAR: &str = "GANG_AGENT_BEFORE_";

impl Team<'_> {
    pub(super) fn background_env(&self) -> Environment {
        self.settings.background_env(&self.name)
    }
}

impl Settings {
    /// The variables that lead another gang to this team.
    pub(super) fn selection(&self, team: &TeamName) -> Environment {
        variables([
            ("GANG_SESSION", team.as_str().into()),
            ("GANG_STATE_ROOT", self.root.path.clone().into()),
            ("GANG_CONFIG_DIR", self.config_dir.clone().into()),
        ])
    }

    /// For gang's background processes: the team and its settings, and no identity or secret.
    pub(super) fn background_env(&self, team: &TeamName) -> Environment {
        const KEPT: [&str; 7] =
            ["PATH", "HOME", "TMPDIR", "TZ", "LANG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];
        let settings = self.effective.iter().map(|setting| setting.name);
        let kept = |name| self.env.get_key_value(OsStr::new(name));
        let kept = KEPT.into_iter().chain(settings).chain([crash::FUSES]).filter_map(kept);
        let mut env: Environment =
            kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        env.extend(self.selection(team));
        env.insert(child::DETACHED.into(), "1".into());
        env
    }
}

pub(super) fn variables<const N: usize>(pairs: [(&str, OsString); N]) -> Environment {
    pairs.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// Sets a collar's variables so that [`inherited`] can undo them.
pub(super) fn overlay(env: &mut Environment, collar_env: Environment) {
    for (name, value) in collar_env {
        let note = format!("{BEFORE_COLLAR}{}", name.display());
        let before = env.insert(name, value).unwrap_or_default();
        env.insert(note.into(), before);
    }
}

/// The caller's environment, less whatever says that it is some agent's or some harness's.
pub(super) fn inherited(settings: &Settings) -> Result<Environment> {
    let mut env = settings.env.clone();
    let bin = settings.variable(AGENT_DIR).map(|dir| Path::new(dir).join("bin"));
    if let Some((path, bin)) = env.get_mut(OsStr::new("PATH")).zip(bin) {
        *path = env::join_paths(env::split_paths(path).filter(|dir| *dir != bin))
            .context("read PATH")?;
    }
    for name in [AGENT_ID, AGENT_NONCE, AGENT_DIR, child::DETACHED] {
        env.remove(OsStr::new(name));
    }
    for (note, before) in &settings.env {
        let Some(name) = note.to_str().and_then(|note| note.strip_prefix(BEFORE_COLLAR)) else {
            continue;
        };
        env.remove(note);
        match before.is_empty() {
            true => env.remove(OsStr::new(name)),
            false => env.insert(name.into(), before.clone()),
        };
    }
    let collars = settings.collars();
    // Someone else's broken collar is no reason to refuse this one.
    for collar in collars.names()?.iter().filter_map(|name| collars.get(name).ok()) {
        for name in &collar.launch.own_env {
            env.remove(OsStr::new(name));
        }
    }
    Ok(env)
}
