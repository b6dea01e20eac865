//! Binding a peer's ssh key to its name.

use std::path::Path;

use crate::error::{Error, Result};
use crate::model::authorized_key::PublicKey;
use crate::model::id::HostName;
use crate::os::{Environment, child};
use crate::store::read_text;
use crate::team::Settings;
use crate::team::settings::Source;

/// What receiving needs and a forced command would not inherit. The team records its own socket.
const CARRIED: [&str; 5] =
    ["GANG_STATE_ROOT", "GANG_CONFIG_DIR", "GANG_COLLARS", "GANG_PEERS", "GANG_TMUX"];
/// On the `PATH` of every sshd.
const SYSTEM_BIN: [&str; 2] = ["/usr/bin", "/bin"];

/// The line of `authorized_keys` with which this key can send as `host`, and do nothing else.
pub fn authorize_peer(settings: &Settings, host: &HostName, key_file: &Path) -> Result<String> {
    settings.peers.get(host)?;
    let unusable = |cause| {
        Error::refused(format!("cannot use {}: {cause}", key_file.display()))
            .hint(format!("give the .pub file that ssh-keygen made on {host}"))
    };
    let text = read_text(key_file)?.ok_or_else(|| unusable("there is no such file"))?;
    let key = PublicKey::parse(&text).map_err(unusable)?;

    let mut command = assignments(settings)?;
    if !command.is_empty() {
        command.insert(0, "env".into());
    }
    command.push(child::this_program()?.display().to_string());
    let args = ["peer-receive", "--team", settings.team.as_str(), "--peer", host.as_str()];
    command.extend(args.map(str::to_owned));
    key.restricted_to(&command, &format!("gangline-peer-{host}")).map_err(Error::refused)
}

/// The settings of this command that differ from those of a bare login.
fn assignments(settings: &Settings) -> Result<Vec<String>> {
    let home = settings.env.iter().filter(|(name, _)| *name == "HOME");
    let home: Environment = home.map(|(name, value)| (name.clone(), value.clone())).collect();
    let bare = Settings::load(home, None)?.effective;
    let mut assignments = Vec::new();
    for (own, bare) in settings.effective.iter().zip(bare) {
        let differs = !matches!(own.source, Source::File { .. }) && own.value != bare.value;
        if CARRIED.contains(&own.name) && differs && !own.value.is_empty() {
            assignments.push(format!("{}={}", own.name, own.value));
        }
    }
    // The system's tmux may be another version, which cannot talk to the team's server.
    let system = SYSTEM_BIN.iter().find_map(|dir| Path::new(dir).join("tmux").canonicalize().ok());
    if settings.variable("GANG_TMUX").is_none()
        && let Ok(tmux) = which::which(&settings.tmux.program)
        && tmux.canonicalize().ok() != system
    {
        assignments.push(format!("GANG_TMUX={}", tmux.display()));
    }
    Ok(assignments)
}
