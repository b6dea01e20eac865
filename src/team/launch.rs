//! Starting a harness in a pane, with the right environment.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::desk::Desk;
use super::identity::{AGENT_DIR, AGENT_ID, AGENT_NONCE};
use super::{Settings, Team};
use crate::collar::Collar;
use crate::error::{Context, Error, Result};
use crate::harness::catalog::{self, Model};
use crate::harness::launch::{self, Request};
use crate::model::agent::Agent;
use crate::model::id::{CollarName, TeamName};
use crate::model::mail::Standing;
use crate::os::handoff::{Handoff, Launch};
use crate::os::{Environment, child, crash};
use crate::store::{Furniture, TeamRecord};
use crate::tmux::{NewPane, Place};

const PROMPT_FILE: &str = "prompt.md";
/// Followed by a name, holds what that variable was before a collar set it: empty if it was unset.
const BEFORE_COLLAR: &str = "GANG_AGENT_BEFORE_";

/// Everything about a launch that can be found wrong, worked out before anything is started.
pub(super) struct Prepared {
    program: PathBuf,
    args: Vec<String>,
    /// Free of any agent's identity, so fit to become a tmux server's environment too.
    env: Environment,
    collar_env: Environment,
    furniture: Furniture,
    /// For a harness that takes its standing instructions as a file.
    prompt: Option<(PathBuf, String)>,
}

impl Prepared {
    pub fn new(
        settings: &Settings,
        collar: &Collar,
        agent: &Agent,
        resume: Option<&str>,
        standing: &Standing,
    ) -> Result<Self> {
        let (profile, gang, mut env) = (&agent.profile, gang_path()?, inherited(settings)?);
        // Its conversation is where the harness kept its files when the agent was hitched.
        if let Some((home, own)) = collar.launch.home.as_ref().zip(profile.native_home.as_ref())
            && launch::home(collar, &env).as_ref() != Some(own)
        {
            env.insert(home.env.clone().into(), own.into());
        }
        let setting = collar.options.permission_profile.as_ref().map(|option| &option.setting);
        let dir = settings.root.team(&settings.team).agent(&agent.id);
        let (prompt_file, files) = (dir.path.join(PROMPT_FILE), dir.files());
        let request = Request {
            collar,
            profile,
            gang: &gang,
            resume,
            agent_dir: utf8(&dir.path)?,
            files: utf8(&files)?,
            prompt_file: &prompt_file,
            permission_profile: setting.map(|name| settings.word(name)).transpose()?.flatten(),
            extra: settings.launch_args.get(&profile.collar).map_or(&[], Vec::as_slice),
        };
        let parts: Vec<_> = standing.parts().map(|(_, body)| body.as_str()).collect();
        let prompt = parts.join("\n\n") + "\n";
        Ok(Self {
            args: launch::args(&request)?,
            collar_env: launch::variables(&request, &env)?,
            furniture: launch::furniture(&request, &prompt)?,
            program: launch::program(collar, &gang, &env, &profile.dir)?,
            prompt: collar.options.role_prompt_file.is_some().then_some((prompt_file, prompt)),
            env,
        })
    }

    pub fn prompt(&self) -> Option<&(PathBuf, String)> {
        self.prompt.as_ref()
    }
}

impl Desk<'_> {
    /// Returns the socket of the server that has the new pane.
    pub fn launch(&mut self, prepared: Prepared, place: &Place, nonce: &str) -> Result<PathBuf> {
        let Prepared { program, args, mut env, collar_env, furniture, prompt } = prepared;
        let (team, gang) = (self.team, gang_path()?);
        if let Some((_, prompt)) = prompt {
            self.dir.write(PROMPT_FILE, &prompt)?;
        }
        self.dir.furnish(&furniture)?;
        let bin = self.dir.provide(gang.as_ref())?;
        let handoff = Handoff::create(self.dir.path.join("launch"))?;
        let spawned = team.tmux.spawn(&NewPane {
            team: &team.name,
            name: &self.agent.name,
            hitch: Some(&self.agent.id),
            place,
            argv: &[&gang, "launch", utf8(&handoff.path)?],
            dir: &self.agent.profile.dir,
            env: &env,
        })?;
        self.machine().spawned(spawned.pane);
        if team.record.socket.as_ref() != Some(&spawned.socket) {
            let socket = Some(spawned.socket.clone());
            team.dir.save(&TeamRecord { socket, ..team.record.clone() })?;
        }
        // The harness's first hook must find its pane on record.
        self.commit()?;

        let path = env.remove(OsStr::new("PATH")).unwrap_or_default();
        let path = env::join_paths([bin].into_iter().chain(env::split_paths(&path)))
            .context("put gang on the agent's PATH")?;
        env.extend(team.settings.selection(&team.name));
        env.extend(variables([
            ("PATH", path),
            ("GANG_TMUX_SOCKET", spawned.socket.clone().into()),
            (AGENT_ID, self.agent.id.as_str().into()),
            (AGENT_NONCE, nonce.into()),
            (AGENT_DIR, self.dir.path.clone().into()),
        ]));
        for (name, value) in collar_env {
            let note = format!("{BEFORE_COLLAR}{}", name.display());
            let before = env.insert(name, value).unwrap_or_default();
            env.insert(note.into(), before);
        }
        let dir = self.agent.profile.dir.clone().into();
        handoff.give(&Launch {
            program: program.into(),
            args,
            dir,
            env: env.into_iter().collect(),
        })?;
        Ok(spawned.socket)
    }
}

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

fn variables<const N: usize>(pairs: [(&str, OsString); N]) -> Environment {
    pairs.into_iter().map(|(name, value)| (name.into(), value)).collect()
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

pub(super) fn gang_path() -> Result<String> {
    utf8(&child::this_program()?).map(str::to_owned)
}

pub(super) fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Error::refused(format!("the path {} is not UTF-8", path.display())).hint("rename it")
    })
}

/// What the harness's own catalog lists.
pub fn models(settings: &Settings, name: &CollarName) -> Result<Vec<Model>> {
    let collar = settings.collars().get_checked(name)?;
    catalog::models(&collar, harness_command(settings, &collar, Path::new("."))?)
}

/// The harness's program outside any pane, with no arguments and no agent's identity.
pub(super) fn harness_command(settings: &Settings, collar: &Collar, dir: &Path) -> Result<Command> {
    let env = inherited(settings)?;
    let mut harness = Command::new(launch::program(collar, &gang_path()?, &env, dir)?);
    harness.env_clear().envs(env).current_dir(dir);
    Ok(harness)
}

pub(super) fn new_nonce() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}
