//! Starting a harness in a pane, with the right environment.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Settings;
use super::desk::Desk;
use super::environment::{inherited, overlay, variables};
use super::identity::{AGENT_DIR, AGENT_ID, AGENT_NONCE};
use crate::collar::Collar;
use crate::error::{Context, Error, Result};
use crate::harness::launch::{self, Request};
use crate::model::agent::Agent;
use crate::model::mail::Standing;
use crate::os::handoff::{Handoff, Launch};
use crate::os::{Environment, child};
use crate::store::Furniture;
use crate::tmux::{NewPane, Place};

const PROMPT_FILE: &str = "prompt.md";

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
        let (args, furniture) = launch::outfit(&request, &prompt)?;
        Ok(Self {
            args,
            furniture,
            collar_env: launch::variables(&request, &env)?,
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
        team.note_socket(&spawned.socket)?;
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
        overlay(&mut env, collar_env);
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

pub(super) fn gang_path() -> Result<String> {
    utf8(&child::this_program()?).map(str::to_owned)
}

pub(super) fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Error::refused(format!("the path {} is not UTF-8", path.display())).hint("rename it")
    })
}

pub(super) fn new_nonce() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}
