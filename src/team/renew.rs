//! Asking for a compaction, a clear or a rehitch, and reporting how it went.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::desk::dropped;
use super::pass::Glance;
use super::query::harness_command;
use super::{Caller, Team, roles};
use crate::collar::Arg;
use crate::error::{Context, Error, Result};
use crate::harness::input;
use crate::model::agent::{Agent, Errand};
use crate::model::body::Body;
use crate::model::id::AgentName;
use crate::model::machine::Hold;
use crate::model::mail::{Content, Envelope, Header, Sender};
use crate::model::renewal::{Method, Phase, Renewal};
use crate::model::text::excerpt;
use crate::os::child;

/// How long a command stays with a compaction that is running. It goes on without the command.
const PATIENCE: Duration = Duration::from_mins(10);
const UPGRADE_PATIENCE: Duration = Duration::from_mins(10);

/// A renewal as it stood when its command returned.
pub struct Renewed {
    name: AgentName,
    pub renewal: Renewal,
}

impl Renewed {
    pub fn summary(&self) -> String {
        let Renewal { id, phase, reason, .. } = &self.renewal;
        let detail = match (phase, reason) {
            (Phase::Completed, _) => "resume delivered",
            (_, Some(reason)) => reason,
            (Phase::Queued, None) => "it follows when this turn ends",
            (_, None) => "the note follows by itself",
        };
        format!("{id}\t{phase}; {detail}")
    }

    pub fn check(&self) -> Result<()> {
        let (name, Renewal { method, phase, reason, .. }) = (&self.name, &self.renewal);
        let why = reason.as_ref().map_or_default(|reason| format!(": {reason}"));
        let cause = format!("the {method} of {name} is {phase}{why}");
        match phase {
            Phase::Queued | Phase::Continuing | Phase::Completed => Ok(()),
            Phase::Failed | Phase::Cancelled => {
                Err(Error::attention(cause).hint("it is safe to ask again"))
            }
            Phase::Submitted | Phase::Unverified => Err(Error::unknown(cause).hint(format!(
                "look at `gang capture {name}`; `gang compact {name} --interrupt` stops one that runs"
            ))),
        }
    }
}

impl Team<'_> {
    /// With no name, the calling agent's own context.
    pub fn compact(&self, name: Option<&AgentName>, note: Option<Body>) -> Result<Renewed> {
        let (caller, agent) = (self.caller()?, self.subject(name)?);
        input::command(&*self.collar(&agent)?, &Errand::Compact)?;
        let office = Method::Compact.office();
        let from = match (&note, caller.agent()) {
            (None, _) => office.into(),
            (Some(_), Some(author)) => author.sender(),
            (Some(_), None) => Sender::SelfDeclared { name: office.to_string() },
        };
        let note = note.unwrap_or_else(|| default_note(&agent.name));
        self.renew(&caller, &agent, Method::Compact, from, note.into())
    }

    pub fn clear(&self, note: Body) -> Result<Renewed> {
        let (caller, agent) = self.own("clear")?;
        self.clear_agent(&caller, &agent, note)
    }

    pub(super) fn clear_agent(
        &self,
        caller: &Caller,
        agent: &Agent,
        note: Body,
    ) -> Result<Renewed> {
        let collar = self.collar(agent)?;
        input::command(&collar, &Errand::Clear)?;
        let role = agent.profile.role.as_ref();
        let startup = Some(roles::standing(self.settings, &collar, &agent.name, role)?);
        let content = Content { message: note, startup };
        self.renew(caller, agent, Method::Clear, agent.sender(), content)
    }

    pub fn rehitch(&self, note: Body, upgrade: bool) -> Result<Renewed> {
        let (caller, agent) = self.own("rehitch")?;
        if self.collar(&agent)?.launch.resume_args.is_none() {
            return Err(Error::refused("the agent's collar cannot resume a conversation"));
        }
        if upgrade {
            self.upgrade_harness(&agent)?;
        }
        self.rehitch_agent(&caller, &agent, note)
    }

    pub(super) fn rehitch_agent(
        &self,
        caller: &Caller,
        agent: &Agent,
        note: Body,
    ) -> Result<Renewed> {
        self.renew(caller, agent, Method::Rehitch, agent.sender(), note.into())
    }

    fn own(&self, command: &str) -> Result<(Caller, Agent)> {
        let caller = self.caller()?;
        let agent = caller.agent().cloned().ok_or_else(|| {
            Error::refused(format!("only an agent can {command} itself, having saved its work"))
                .hint(format!("mail the agent and ask it to run `gang {command} --note TEXT`"))
        })?;
        Ok((caller, agent))
    }

    fn upgrade_harness(&self, agent: &Agent) -> Result<()> {
        let collar = self.collar(agent)?;
        let args = collar.launch.upgrade_args.as_ref().ok_or_else(|| {
            Error::refused("the agent's collar has no way to upgrade its harness")
                .hint("upgrade it yourself, then rehitch without --upgrade")
        })?;
        let mut harness = harness_command(self.settings, &collar, &agent.profile.dir)?;
        harness.args(Arg::fill_all(args, &[])?);
        let output =
            child::run(&mut harness, &[], UPGRADE_PATIENCE).context("upgrade the harness")?;
        if output.status.success() {
            return Ok(());
        }
        let said = excerpt(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat()), 500);
        Err(Error::failed(format!("the harness's upgrade failed ({}): {said}", output.status))
            .hint("the running harness is untouched; correct that and try again"))
    }

    fn renew(
        &self,
        caller: &Caller,
        agent: &Agent,
        method: Method,
        from: Sender,
        content: Content,
    ) -> Result<Renewed> {
        let requester = caller.agent().map(|caller| caller.id.clone());
        let renewal = Renewal::new(method, requester, Utc::now());
        let header = Header::new(renewal.note.clone(), from, agent, renewal.started_at);
        let note =
            Envelope { header: Header { purpose: Some(method.purpose()), ..header }, content };
        note.check_size()?;
        input::check(&*self.collar(agent)?, &note.render())?;

        let mut desk = self.desk_of(agent)?;
        desk.catch_up()?;
        desk.machine().request_renewal(renewal.clone(), caller.actor())?;
        let attendance = self.post(agent, note, Some(caller.actor()))?;
        desk.commit()?;
        drop(desk);
        self.keep_watch(agent)?;
        let renewal = match caller.is(agent) {
            // It cannot come to rest while this command runs.
            true => self.nudge(&agent.id).map(|()| renewal)?,
            false => self.follow_renewal(agent, renewal)?,
        };
        drop(attendance);
        Ok(Renewed { name: agent.name.clone(), renewal })
    }

    fn follow_renewal(&self, agent: &Agent, asked: Renewal) -> Result<Renewal> {
        let deadline = Instant::now() + PATIENCE;
        self.watch(&agent.id, |watch| {
            loop {
                let passed = watch.pass(Glance::IfNeeded)?.ok_or_else(|| dropped(agent))?;
                if let Some(failure) = &passed.agent.failure {
                    return Err(Error::attention(format!("{} failed: {failure}", agent.name)));
                }
                let renewal = passed.agent.renewal.filter(|renewal| renewal.id == asked.id);
                let renewal = renewal.ok_or_else(|| {
                    Error::unknown(format!("{} has ended and another has begun", asked.id))
                        .hint(format!("`gang log --agent {}` has its outcome", agent.name))
                })?;
                let moving = match (renewal.phase, passed.wait.hold) {
                    _ if watch.may_be_repainting() => renewal.is_under_way(),
                    (Phase::Queued, hold) => hold == Some(Hold::Typing),
                    // The harness may keep the command for as long as that turn takes.
                    (Phase::Submitted, Some(Hold::Renewing)) if renewal.overtaken => renewal.begun,
                    // A harness may hide its composer for as long as it compacts.
                    (_, Some(hold)) if hold.needs_a_person() && hold != Hold::Unreadable => false,
                    _ => renewal.is_under_way(),
                };
                let left = deadline.saturating_duration_since(Instant::now());
                if !moving || left.is_zero() {
                    return Ok(renewal);
                }
                watch.pause(left)?;
            }
        })
    }

    /// Gives up the agent's renewal, stops a compaction that runs, and returns how it then stands.
    pub fn abandon_renewal(&self, agent: &Agent) -> Result<Agent> {
        self.steer(agent, |machine, view| machine.abandon_renewal(view))
    }
}

fn default_note(name: &AgentName) -> Body {
    Body::lossy(&format!(
        "Your context has been compacted. Read your brief and your saved state again, then carry \
         on. `gang log --agent {name} --type send_queued --all` lists the mail that you were sent."
    ))
}
