//! Making, listing, showing and closing panes.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use super::{Tmux, syntax};
use crate::error::{Context, Error, Result};
use crate::model::agent::Pane;
use crate::model::id::{AgentName, HitchId, PaneId, TeamName, Token};
use crate::os::{Environment, process};

/// The size of a session that nobody has attached to: room for a harness, and for a split.
const DETACHED_SIZE: [&str; 4] = ["-x", "160", "-y", "48"];

const RETRIES: u8 = 3;
const IDENTITY: &str = "#{@gang_server}/#{pid}/#{pane_id}/#{pane_pid}";

pub enum Place {
    NewSession,
    /// At this index, or where tmux likes.
    Window(Option<u32>),
    /// In this pane, in place of its program.
    Again(Pane),
    Split {
        beside: PaneId,
        vertical: bool,
    },
}

pub struct NewPane<'a> {
    pub team: &'a TeamName,
    pub name: &'a AgentName,
    /// Absent for a pane of gang's own, which goes when its program ends.
    pub hitch: Option<&'a HitchId>,
    pub place: &'a Place,
    /// At least two words, so that tmux runs it without a shell.
    pub argv: &'a [&'a str],
    pub dir: &'a Path,
    /// Becomes the server's environment if this starts it.
    pub env: &'a Environment,
}

pub struct Spawned {
    pub pane: Pane,
    pub socket: PathBuf,
}

/// A pane of the team's session, whoever made it.
pub struct Occupant {
    /// The registration that it was made for, if gang made it.
    pub hitch: Option<(HitchId, Pane)>,
    pub window: u32,
    pub index: u32,
    /// The program in front, by the name that starts it.
    pub command: String,
}

impl Tmux {
    /// Empty if the team has no session.
    pub fn occupants(&self, team: &TeamName) -> Result<Vec<Occupant>> {
        let format = format!(
            "#{{@gang_hitch}} {IDENTITY} #{{window_index}} #{{pane_index}} #{{pane_current_command}}"
        );
        let reply =
            self.run(&[vec!["list-panes", "-s", "-t", &syntax::session(team), "-F", &format]])?;
        if reply.no_session() {
            return Ok(Vec::new());
        }
        let parse = |line: &str| {
            let mut facts = line.splitn(5, ' ');
            let (hitch, identity) = (facts.next()?.parse().ok(), facts.next()?);
            let (window, index) = (facts.next()?.parse().ok()?, facts.next()?.parse().ok()?);
            let (pid, command) = (identity.rsplit('/').next()?.parse().ok()?, facts.next()?);
            // To tmux, whatever npm installs is `node`.
            let script =
                (hitch.is_none() && command == "node").then(|| process::script(pid, command));
            let command = script.flatten().unwrap_or_else(|| command.to_owned());
            Some(Occupant { hitch: hitch.zip(parse_identity(identity)), window, index, command })
        };
        Ok(reply.ok()?.lines().filter_map(parse).collect())
    }

    pub fn spawn(&self, new: &NewPane) -> Result<Spawned> {
        self.spawn_at(new, new.place, RETRIES)
    }

    fn spawn_at(&self, new: &NewPane, place: &Place, retries: u8) -> Result<Spawned> {
        let (team, name) = (new.team.as_str(), new.name.as_str());
        let window;
        let mut create = match place {
            Place::Again(pane) => return self.respawn(pane, new.argv),
            Place::NewSession => {
                [&["new-session", "-s", team, "-n", name], &DETACHED_SIZE[..]].concat()
            }
            Place::Window(index) => {
                window = syntax::session(new.team) + &index.map_or_default(|i| i.to_string());
                vec!["new-window", "-t", &window, "-n", name]
            }
            Place::Split { beside, vertical } => {
                vec!["split-window", if *vertical { "-v" } else { "-h" }, "-t", beside.as_str()]
            }
        };
        let format = format!("{IDENTITY} #{{socket_path}}");
        create.extend(["-d", "-P", "-F", &format, "--"].iter().chain(new.argv));
        let generation = Token::random();
        let name_server = vec!["set-option", "-s", "-o", "-q", "@gang_server", generation.as_str()];
        let (mut chain, session) = (vec![name_server, create], syntax::session(new.team));
        // In a shell or a popup that a person opens there, `gang down` must not end another team.
        chain.push(vec!["set-environment", "-t", &session, "GANG_SESSION", team]);
        if matches!(place, Place::NewSession) {
            // A team works with nobody watching.
            chain.push(vec!["set-option", "-t", &session, "destroy-unattached", "off"]);
        }
        let mut command = self.command(&chain)?;
        // tmux makes no directory for a socket that is named, and a reboot empties `/tmp`.
        if let Some(dir) = self.socket.as_deref().and_then(Path::parent) {
            (DirBuilder::new().recursive(true).mode(0o700).create(dir))
                .context(format_args!("create {} for the tmux socket", dir.display()))?;
        }
        // `-c` would expand the directory as a format; the client's own is taken as it is.
        command.current_dir(new.dir).env_clear().envs(new.env);
        let reply = self.ask(&mut command, &[])?;
        // The session and its server end with their last pane, which may have closed just now.
        if retries > 0
            && reply.no_session()
            && matches!(place, Place::NewSession | Place::Window(None))
        {
            return self.spawn_at(new, &Place::NewSession, retries - 1);
        }
        let reply = reply.ok()?;
        // The user's hooks may print lines of their own.
        let spawned = reply
            .lines()
            .find_map(parse_spawned)
            .ok_or_else(|| Error::failed(format!("tmux made no pane, and said {reply:?}")))?;

        let Some(hitch) = new.hitch else { return Ok(spawned) };
        let id = spawned.pane.id.as_str();
        let set = |option, value| vec!["set-option", "-p", "-t", id, option, value];
        // An exit must leave its status and last words behind.
        let keep = set("remain-on-exit", "on");
        self.run(&[keep, set("@gang_hitch", hitch.as_str()), set("@gang_name", name)])?.ok()?;
        Ok(spawned)
    }

    fn respawn(&self, pane: &Pane, argv: &[&str]) -> Result<Spawned> {
        let (id, format) = (pane.id.as_str(), format!("{IDENTITY} #{{socket_path}}"));
        let again = [
            [&["respawn-pane", "-k", "-t", id, "--"], argv].concat(),
            // The old run's title would pass for the new one's sign that it is ready.
            vec!["select-pane", "-t", id, "-T", "#{host}"],
            vec!["display-message", "-p", "-t", id, &format],
        ];
        let reply = self.run(&[syntax::only_for(pane, &again)])?.ok()?;
        reply
            .lines()
            .find_map(parse_spawned)
            .ok_or_else(|| Error::failed("the agent's pane has been closed"))
    }

    pub fn close(&self, panes: &[Pane]) -> Result<()> {
        // The arguments of one client are limited to about 16 KB.
        const AT_ONCE: usize = 64;
        let kill =
            |pane: &Pane| syntax::only_for(pane, &[vec!["kill-pane", "-t", pane.id.as_str()]]);
        for panes in panes.chunks(AT_ONCE) {
            let reply = self.run(&panes.iter().map(kill).collect::<Vec<_>>())?;
            if !reply.no_server() {
                reply.ok()?;
            }
        }
        Ok(())
    }

    /// Shows the pane on this terminal. Unless that is already one of this server's, this process
    /// becomes the tmux client.
    pub fn attach(&self, pane: &Pane) -> Result<()> {
        let id = pane.id.as_str();
        let enclosing = std::env::var("TMUX").unwrap_or_default();
        let inside = enclosing.rsplit(',').nth(1) == Some(&pane.server_pid.to_string());
        let mut command = self.command(&[
            vec!["select-window", "-t", id],
            vec!["select-pane", "-t", id],
            vec![if inside { "switch-client" } else { "attach-session" }, "-t", id],
        ])?;
        if inside {
            return self.ask(&mut command, &[])?.ok().map(drop);
        }
        Err(command.env_remove("TMUX").exec()).context("run tmux")
    }
}

fn parse_identity(identity: &str) -> Option<Pane> {
    let mut facts = identity.split('/');
    let (server, server_pid) = (facts.next()?.parse().ok()?, facts.next()?.parse().ok()?);
    let (id, pid) = (facts.next()?.parse().ok()?, facts.next()?.parse().ok()?);
    Some(Pane { server, server_pid, id, pid, process: None, command: None })
}

fn parse_spawned(line: &str) -> Option<Spawned> {
    let (identity, socket) = line.split_once(' ')?;
    let pane = parse_identity(identity)?;
    let process = process::realm().cloned().zip(process::find_pane(&pane));
    Some(Spawned { pane: Pane { process, ..pane }, socket: socket.into() })
}
