//! Putting a collar through all that gang will ask of it, on its real harness.
//!
//! Each probe uses the operation that a team would, and relies on those before it.

use std::path::Path;
use std::time::{Duration, Instant};

use super::environment::inherited;
use super::{Caller, Hitch, Renewed, Send, Settings, Signature, Team};
use crate::collar::Collar;
use crate::error::{Context, Error, Kind, Result};
use crate::harness::input;
use crate::model::agent::{Activity, Agent};
use crate::model::body::Body;
use crate::model::id::{AgentName, CollarName, MessageId};
use crate::model::mail::Receipt;
use crate::model::observation::{Composer, Happening, Sight, View, Work};
use crate::model::renewal::Phase;
use crate::model::words;
use crate::os::{Environment, child};

const PATIENCE: Duration = Duration::from_mins(2);
const POLL: Duration = Duration::from_millis(100);
const SCREEN_LINES: usize = 15;

const BRIEFLY: &str = "This only tests your terminal. Use no tools, and reply with the word ok.";
const AWKWARD: &str =
    "  \"quotes\", `ticks`, $HOME, a\ttab, @README.md, café, 世界, 🙂\n\n/help\n! ls\n";
const AT_LENGTH: &str = "Use no tools. Count from 1 to 2000, one number to a line. \
    A scripted model does this instead: @@sleep 120";
const DRAFT: &str = "half a thought";

words! {
    pub enum Probe {
        Launch = "launch",
        Turn = "turn",
        Text = "text",
        Draft = "draft",
        Interrupt = "interrupt",
        Title = "title",
        Compact = "compact",
        Resume = "resume",
        Clear = "clear",
    }
}

words! {
    pub enum Finding {
        Passed = "passed",
        Failed = "failed",
        /// A dialog was in the way.
        Unknown = "unknown",
        /// The collar does not offer it.
        Skipped = "skipped",
    }
}

impl Probe {
    pub fn claim(self) -> &'static str {
        match self {
            Self::Launch => "it starts, and a hook reports its first message",
            Self::Turn => "a hook ends the turn, and the screen reads as idle",
            Self::Text => "long and awkward text arrives whole",
            Self::Draft => "a draft holds mail back until it is erased",
            Self::Interrupt => "the screen reads as busy, and the turn can be stopped",
            Self::Title => "it takes a title",
            Self::Compact => "it compacts, and gets the note that follows",
            Self::Resume => "it restarts in the same conversation",
            Self::Clear => "it starts a new conversation",
        }
    }

    fn is_offered(self, collar: &Collar) -> bool {
        let (actions, has_sessions) = (&collar.actions, collar.hooks.fields.session.is_some());
        match self {
            Self::Launch | Self::Turn | Self::Text => true,
            Self::Draft => actions.erase_line.is_some(),
            Self::Interrupt => actions.interrupt.is_some(),
            Self::Title => actions.title.is_some(),
            Self::Compact => actions.compact.as_ref().is_some_and(|it| it.command.is_some()),
            Self::Resume => has_sessions && collar.launch.resume_args.is_some(),
            Self::Clear => has_sessions && actions.clear.is_some(),
        }
    }
}

/// Reports each probe as it ends, and stops at the first that does not pass.
pub fn check_collar(
    settings: &Settings,
    name: &CollarName,
    report: impl FnMut(Probe, Finding) -> Result<()>,
) -> Result<()> {
    let collar = settings.collars().get_checked(name)?;
    // Short, because it holds a socket.
    let stage = tempfile::Builder::new().prefix("gang-check-").tempdir_in("/tmp");
    let stage = stage.context("make a directory for the check")?;
    let settings = Settings::load(private(settings, &collar, stage.path())?, None)?;

    // With its agent gone, the probe under way fails. Whatever this leaves is ended below.
    let env = settings.env.clone();
    child::on_interrupt(move || {
        drop(Settings::load(env.clone(), None).and_then(|own| Team::discard(&own)))
    });
    let agent = "probe".parse().map_err(Error::failed)?;
    let checked = Trial { settings: &settings, name, collar: &collar, agent }.run(report);
    checked.and(Team::discard(&settings))
}

/// The user's harness and collar, but none of their teams, their tmux server or their alerts.
fn private(settings: &Settings, collar: &Collar, stage: &Path) -> Result<Environment> {
    let profile = collar.options.permission_profile.as_ref().map(|option| &*option.setting);
    let wanted = |name: &str| {
        ["GANG_COLLARS", "GANG_LAUNCH_ARGS", "GANG_TMUX"].contains(&name) || Some(name) == profile
    };
    let mut env = inherited(settings)?;
    env.retain(|name, _| {
        let name = name.to_string_lossy();
        !name.starts_with("GANG_") && !["TMUX", "TMUX_PANE"].contains(&&*name) || wanted(&name)
    });
    let kept = settings.effective.iter().filter(|setting| wanted(setting.name));
    env.extend(kept.map(|setting| (setting.name.into(), setting.value.clone().into())));
    env.extend([
        ("GANG_CONFIG_DIR".into(), stage.join("config").into()),
        ("GANG_STATE_ROOT".into(), stage.join("state").into()),
        ("GANG_TMUX_SOCKET".into(), stage.join("tmux").into()),
    ]);
    Ok(env)
}

struct Trial<'a> {
    settings: &'a Settings,
    name: &'a CollarName,
    collar: &'a Collar,
    agent: AgentName,
}

/// A harness goes on painting after its turn, and a write is refused if the pane has moved since
/// the look.
fn press(team: &Team, bytes: &[u8], look: impl Fn() -> Result<(Agent, View)>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let (agent, view) = look()?;
        let write = |pane| team.tmux.write(pane, &view.input, bytes, &view.input.mark, None);
        if agent.pane.as_ref().map(write).transpose()? == Some(true) {
            return Ok(());
        }
    }
    Err(Error::attention("the pane kept changing by itself while it was idle"))
}

impl Trial<'_> {
    fn run(&self, mut report: impl FnMut(Probe, Finding) -> Result<()>) -> Result<()> {
        for &probe in Probe::ALL {
            match probe.is_offered(self.collar).then(|| self.probe(probe)) {
                None => report(probe, Finding::Skipped)?,
                Some(Ok(())) => report(probe, Finding::Passed)?,
                Some(Err(error)) => {
                    let error = self.explain(error);
                    let unknown = error.kind == Kind::Unknown;
                    report(probe, if unknown { Finding::Unknown } else { Finding::Failed })?;
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn probe(&self, probe: Probe) -> Result<()> {
        let note = || Body::lossy(BRIEFLY);
        let subject = || {
            let team = Team::open(self.settings)?;
            team.agent(&self.agent).map(|agent| (team, agent))
        };
        match probe {
            Probe::Launch => {
                let dir = std::env::current_dir().context("find the current directory")?;
                let hitch = Hitch::new(self.agent.clone(), dir);
                let hitch = Hitch { collar: Some(self.name.clone()), task: Some(note()), ..hitch };
                Team::hitch(self.settings, hitch)?.check()
            }
            Probe::Turn => {
                let (team, _) = subject()?;
                team.wait(&self.agent, PATIENCE)?;
                self.until("no hook ended the turn", |agent, _| {
                    matches!(agent.live.last_hook, Some((Happening::TurnFinished, _)))
                })?;
                self.rest(&team)
            }
            Probe::Text => {
                let (team, _) = subject()?;
                let id = self.send(&team, &(AWKWARD.repeat(30) + BRIEFLY))?;
                self.arrives(&team, &id).and_then(|()| self.rest(&team))
            }
            Probe::Draft => self.draft(&subject()?.0),
            Probe::Interrupt => {
                let (team, agent) = subject()?;
                self.arrives(&team, &self.send(&team, AT_LENGTH)?)?;
                self.until("the screen never read as busy", |_, view| view.work == Work::Busy)?;
                team.interrupt(&agent, None).and_then(|_| self.rest(&team))
            }
            Probe::Title => {
                let (team, agent) = subject()?;
                team.title(&agent, "gang collar check".into()).and_then(|_| self.rest(&team))
            }
            Probe::Compact => {
                let (team, _) = subject()?;
                self.completes(&team, &team.compact(Some(&self.agent), Some(note()))?)
            }
            Probe::Resume => {
                let (team, agent) = subject()?;
                self.completes(&team, &team.rehitch_agent(&Caller::Operator, &agent, note())?)?;
                let session = |agent: Agent| agent.session.map(|session| session.id);
                match session(team.agent(&self.agent)?) == session(agent) {
                    true => Ok(()),
                    false => Err(Error::attention("it came back in another conversation")),
                }
            }
            Probe::Clear => {
                let (team, agent) = subject()?;
                self.completes(&team, &team.clear_agent(&Caller::Operator, &agent, note())?)
            }
        }
    }

    fn draft(&self, team: &Team) -> Result<()> {
        let shows = |composer: Composer| move |_: &Agent, view: &View| view.composer == composer;
        let draft = || self.until("the draft was misread", shows(Composer::Draft(DRAFT.into())));

        let empty = || self.until("the composer never read as empty", shows(Composer::Empty));
        press(team, &input::paste(DRAFT, false), empty)?;
        draft()?;
        let id = self.send(team, BRIEFLY)?;
        let receipt = team.receipt(&id, Duration::ZERO)?.receipt;
        if receipt != Receipt::Queued {
            return Err(Error::attention(format!("mail was {receipt} in spite of a draft")));
        }
        press(team, &input::erase(self.collar, 1).unwrap_or_default(), draft)?;
        self.arrives(team, &id).and_then(|()| self.rest(team))
    }

    fn send(&self, team: &Team, text: &str) -> Result<MessageId> {
        let from = Some(Signature::Declared("check".parse().map_err(Error::failed)?));
        let send = Send { from, ..Send::new(self.agent.clone(), Body::new(text)?) };
        team.send(send).map(|report| report.id.local)
    }

    fn arrives(&self, team: &Team, id: &MessageId) -> Result<()> {
        let outcome = team.receipt(id, PATIENCE)?;
        outcome.check()?;
        match outcome.receipt {
            Receipt::Delivered => Ok(()),
            receipt => Err(Error::attention(format!("the message is still {receipt}"))),
        }
    }

    fn completes(&self, team: &Team, renewed: &Renewed) -> Result<()> {
        renewed.check()?;
        let over = |agent: &Agent, _: &View| agent.renewing().is_none();
        match self.until("it did not finish", over)?.0.renewal {
            Some(renewal) if renewal.phase != Phase::Completed => {
                Err(Error::attention(renewal.reason.unwrap_or_default()))
            }
            _ => self.rest(team),
        }
    }

    fn rest(&self, team: &Team) -> Result<()> {
        team.wait(&self.agent, PATIENCE)?;
        let settled = |agent: &Agent, view: &View| {
            view.composer == Composer::Empty && agent.live.submit.is_none() && !agent.title_is_due()
        };
        self.until("the composer never read as empty", settled).map(drop)
    }

    fn until(&self, failure: &str, test: impl Fn(&Agent, &View) -> bool) -> Result<(Agent, View)> {
        let (team, deadline) = (Team::open(self.settings)?, Instant::now() + PATIENCE);
        while Instant::now() < deadline {
            let mut desk = team.desk_of(&team.agent(&self.agent)?)?;
            let sight = desk.look()?;
            desk.commit()?;
            match sight {
                Sight::Live(view) if test(&desk.agent, &view) => return Ok((desk.agent, view)),
                Sight::Lost(why) => return Err(Error::attention(why)),
                _ => drop(desk),
            }
            std::thread::sleep(POLL);
        }
        Err(Error::attention(failure))
    }

    /// The pane is about to go, so its last lines stand in for any advice to look at it.
    fn explain(&self, error: Error) -> Error {
        let last_seen = Team::open(self.settings).and_then(|team| {
            let agent = team.agent(&self.agent)?;
            Ok((team.capture(&agent, None)?, agent))
        });
        let Ok((screen, agent)) = last_seen else { return error };
        let lines: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
        let screen = lines[lines.len().saturating_sub(SCREEN_LINES)..].join("\n  ");
        let name = self.name;
        if agent.verdict.activity == Activity::Blocked {
            return Error::unknown(format!("a dialog needs a person:\n  {screen}")).hint(format!(
                "answer it in an agent that you start here with `gang hitch NAME -c {name}`, \
                 then check again"
            ));
        }
        let cause = error.message.split("; look at").next().unwrap_or_default();
        Error::attention(format!("{cause}; the pane ended with:\n  {screen}"))
            .hint(format!("`gang hitch NAME -c {name}` gives you a pane to look into"))
    }
}
