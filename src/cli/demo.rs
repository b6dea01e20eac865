//! A team of scripted agents on a private tmux server, to show gang without any account.

use std::io::{self, BufRead, IsTerminal};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Shell;
use crate::error::{Context, Error, Result};
use crate::model::body::Body;
use crate::model::id::AgentName;
use crate::os::{Environment, child};
use crate::store::LogReader;
use crate::team::{Hitch, Placement, Send, Settings, Signature, Team};

const PATIENCE: Duration = Duration::from_mins(1);
/// Time to read the last line before the panes close.
const CURTAIN: Duration = Duration::from_secs(4);
/// How soon a viewer's leaving is noticed.
const GLANCE: Duration = Duration::from_millis(100);
const TMUX_CONF: &str = "bind -n C-c detach-client
set -g status-right 'Ctrl-C ends the demo '
set -g pane-border-format ''
";
const REQUEST: &str = "Please add a --quiet flag.";
/// Each hop: what its agent says on getting the last message, whom it writes to, and what.
const HOPS: [(&str, &str, &str); 5] = [
    ("I will have this built and then reviewed.", "worker", "Add --quiet, then ask for a review."),
    ("Added the flag and a test.", "reviewer", "The flag is ready for review."),
    ("It hides errors as well.", "worker", "Revise: errors must still be printed."),
    ("Fixed, with a test for it.", "reviewer", "Errors now get through. Look again?"),
    ("The tests pass.", "lead", "Accepted: --quiet is done."),
];

/// Watch three scripted agents pass work round; needs no account and leaves nothing behind
#[derive(clap::Args)]
pub struct Demo {}

impl Demo {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let watched = io::stdin().is_terminal() && io::stdout().is_terminal();
        // Short, because it holds a socket.
        let dir = tempfile::Builder::new().prefix("gang-demo-").tempdir_in("/tmp");
        let dir = dir.context("make a directory for the demo")?;
        let settings = Settings::load(stage(dir.path(), watched)?, None)?;
        shell.out.line(
            "These three agents are scripted: no model runs. tmux and the mail are real.\n",
        )?;
        shell.out.flush()?;

        child::defer_interrupts();
        let played = play(&settings, dir.path(), watched);
        let ended = Team::discard(&settings);
        let (exchange, viewer) = played.and_then(|played| ended.map(|()| played))?;
        viewer.map(|mut viewer| viewer.wait()).transpose().context("wait for tmux")?;
        shell.out.table(&exchange)?;
        shell.out.line(
            "\nFor real agents, install Claude Code or Codex and run this in your project:\n\
             \x20 gang up             # or: gang up --collar codex",
        )
    }
}

/// An environment that touches nothing of the user's: not their teams, settings or tmux.
fn stage(dir: &Path, watched: bool) -> Result<Environment> {
    let pause = if watched { "@@sleep 1.2\n" } else { "" };
    let cues = [REQUEST].into_iter().chain(HOPS.map(|(_, _, text)| text));
    let acts = HOPS.map(|(says, to, text)| format!("{says}\n{pause}@@run gang send {to} '{text}'"));
    let acts = acts.into_iter().chain(["Built, reviewed and accepted.".to_owned()]);
    let rule = |(cue, act)| json!({"when": cue, "then": format!("{pause}@@say {act}")});
    let script = dir.join("script.json");
    std::fs::write(&script, Value::from_iter(cues.zip(acts).map(rule)).to_string())
        .and_then(|()| std::fs::write(dir.join(".tmux.conf"), TMUX_CONF))
        .context("write the demo's files")?;

    let kept = |name: &str| Some((name.into(), std::env::var_os(name)?));
    let mut env: Environment =
        ["PATH", "TERM", "LANG", "GANG_TMUX"].into_iter().filter_map(kept).collect();
    env.extend([
        ("HOME".into(), dir.into()),
        ("GANG_TMUX_SOCKET".into(), dir.join("tmux").into()),
        ("GANG_SESSION".into(), "demo".into()),
        ("GANG_COLLAR".into(), "sim".into()),
        ("GANG_LAUNCH_ARGS".into(), json!({"sim": ["--script", script]}).to_string().into()),
    ]);
    Ok(env)
}

type Played = (Vec<[String; 3]>, Option<Child>);

fn play(settings: &Settings, dir: &Path, watched: bool) -> Result<Played> {
    let name = |name: &str| name.parse::<AgentName>().map_err(Error::failed);
    let beside = |other, vertical| Ok(Placement::Split { beside: name(other)?, vertical });
    let cast = [
        ("lead", Placement::Window(None)),
        ("worker", beside("lead", false)?),
        ("reviewer", beside("worker", true)?),
    ];
    for (role, placement) in cast {
        let hitch = Hitch::new(name(role)?, dir.to_owned());
        Team::hitch(settings, Hitch { role: role.parse().ok(), placement, ..hitch })?.check()?;
    }
    let mut attach = Command::new(child::this_program()?);
    attach.arg("attach").env_clear().envs(&settings.env);
    let mut viewer = watched.then(|| attach.spawn()).transpose().context("attach to the demo")?;
    let mut has_left = || viewer.as_mut().is_some_and(|it| !matches!(it.try_wait(), Ok(None)));

    let team = Team::open(settings)?;
    let (bell, deadline) = (team.log().bells.listen()?, Instant::now() + PATIENCE);
    team.send(Send {
        from: Some(Signature::Declared(name("you")?)),
        ..Send::new(name("lead")?, Body::new(REQUEST)?)
    })?;
    let exchange = loop {
        let exchange = exchange(&team)?;
        if exchange.len() > HOPS.len() {
            break exchange;
        } else if has_left() {
            return Ok((exchange, viewer));
        } else if Instant::now() > deadline {
            return Err(Error::failed("the scripted agents did not finish within a minute"));
        }
        bell.wait(GLANCE)?;
    };
    team.wait(&name("lead")?, PATIENCE)?;
    let end = Instant::now() + CURTAIN;
    while watched && Instant::now() < end && !has_left() {
        std::thread::sleep(GLANCE);
    }
    Ok((exchange, viewer))
}

/// The mail so far, as the log and the receipts have it.
fn exchange(team: &Team) -> Result<Vec<[String; 3]>> {
    let mut rows = Vec::new();
    for line in LogReader::open(team.log().path)?.from(0)?.lines() {
        let event: Value = serde_json::from_str(&line.context("read the log")?).unwrap_or_default();
        let text =
            |pointer: &str| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        if text("/type") == "send_queued" && text("/envelope/purpose").is_empty() {
            let id = text("/envelope/id").parse().map_err(Error::failed)?;
            let route = format!("{} -> {}", text("/envelope/from/name"), text("/envelope/to"));
            let Ok(outcome) = team.receipt(&id, Duration::from_secs(10)) else { break };
            outcome.check()?;
            rows.push([route, outcome.receipt.to_string(), text("/envelope/message/text").into()]);
        }
    }
    Ok(rows)
}
