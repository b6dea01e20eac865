//! Adding an agent to a team.

mod plan;

use std::path::PathBuf;

use self::plan::Plan;
use super::desk::{Desk, dropped};
use super::hitched::{Hitched, hook_fault};
use super::post::Stay;
use super::{Caller, Settings, Team};
use crate::error::{Error, Result};
use crate::harness::input;
use crate::model::agent::{Agent, Status};
use crate::model::band::Thresholds;
use crate::model::body::Body;
use crate::model::event::{Event, EventKind};
use crate::model::id::{AgentName, CollarName, HitchId, MessageId, RoleName, Token};
use crate::model::observation::Sight;
use crate::model::text::excerpt;
use crate::store::Attendance;
use crate::tmux::{Occupant, Place};

pub struct Hitch {
    pub name: AgentName,
    pub collar: Option<CollarName>,
    pub dir: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub role: Option<RoleName>,
    pub title: Option<String>,
    pub task: Option<Body>,
    pub context_bands: Option<Thresholds>,
    pub resume: Option<String>,
    pub placement: Placement,
}

impl Hitch {
    pub fn new(name: AgentName, dir: PathBuf) -> Self {
        Self {
            name,
            collar: None,
            dir,
            model: None,
            effort: None,
            role: None,
            title: None,
            task: None,
            context_bands: None,
            resume: None,
            placement: Placement::Window(None),
        }
    }
}

pub enum Placement {
    Window(Option<u32>),
    Split { beside: AgentName, vertical: bool },
}

impl<'a> Team<'a> {
    pub fn hitch(settings: &'a Settings, hitch: Hitch) -> Result<Hitched> {
        let caller = Caller::of(settings)?;
        let mut warnings = Vec::new();
        let plan = Plan::new(settings, &hitch, &caller, &mut warnings)?;
        let (id, opener) = (plan.agent.id.clone(), plan.agent.boot.opener.clone());

        let (mut team, lock) = Self::create(settings)?;
        let started = team.start(plan, &hitch.placement, &caller);
        // A team that has nothing on record was made for this hitch alone.
        if started.is_err() && matches!(team.dir.log_path().try_exists(), Ok(false)) {
            team.dir.remove()?;
        }
        drop(lock);
        team.conclude(&id, &opener, Some(started?), warnings)
    }

    /// Refuses what [`Self::hitch`] would refuse before it starts anything.
    pub fn vet(settings: &Settings, hitch: &Hitch, warnings: &mut Vec<String>) -> Result<()> {
        Plan::new(settings, hitch, &Caller::Operator, warnings).map(drop)
    }

    /// Carries on with a startup that ran out of time or was left in the composer.
    pub fn recover(&self, name: &AgentName) -> Result<Hitched> {
        let agent = self.agent(name)?;
        let mut desk = self.desk_of(&agent)?;
        match desk.look()? {
            Sight::Live(view) => {
                let recovered = desk.machine().recover(&view, Token::random());
                if let Some(mark) = recovered.map_err(|e| hook_fault(&desk.agent).unwrap_or(e))? {
                    desk.submit(&view, input::ENTER.as_bytes(), &mark)?;
                }
                desk.commit()?;
            }
            Sight::Lost(why) | Sight::Unreachable(why) => {
                desk.commit()?;
                return Err(Error::attention(format!("{name} cannot be recovered: {why}"))
                    .hint(format!("`gang restore {name}` starts its harness again")));
            }
        }
        drop(desk);
        self.settle_input(&agent.id)?;
        let clear = agent.renewing().filter(|renewal| renewal.is_doubtful_clear());
        let opener = clear.map_or(&agent.boot.opener, |clear| &clear.note);
        self.conclude(&agent.id, opener, None, Vec::new())
    }

    pub(super) fn conclude(
        &self,
        id: &HitchId,
        opener: &MessageId,
        attendance: Option<Attendance>,
        mut warnings: Vec<String>,
    ) -> Result<Hitched> {
        let load = || self.dir.agent(id).load()?.ok_or_else(|| Error::refused("it was dropped"));
        if !self.keep_watch(&load()?)? {
            warnings
                .push("no watchdog could be armed: timed work waits for a hook or command".into());
        }
        let startup = self.attend(id, opener, attendance, Stay::ThroughBoot)?;
        let agent = load()?;
        Ok(Hitched { may_review_hooks: self.may_review_hooks(&agent), agent, startup, warnings })
    }

    /// Claims the name and makes the pane. The caller holds the team's lock.
    fn start(&mut self, plan: Plan, placement: &Placement, caller: &Caller) -> Result<Attendance> {
        let Plan { agent, nonce, prepared, opener, instructions } = plan;
        if self.dir.hitch_ids()?.is_empty() {
            self.tmux = self.settings.tmux.clone();
        }
        let place = self.place(placement)?;
        let lock = self.dir.register(&agent)?.ok_or_else(|| self.cannot_claim(&agent))?;
        let desk = Desk::open(self, self.dir.agent(&agent.id), Some(lock))?;
        let mut desk = desk.ok_or_else(|| dropped(&agent))?;
        let claimed = Event::about(&agent, EventKind::HitchClaimed).actor(caller.actor());
        let launched = self.record(claimed.refs(instructions)).and_then(|()| {
            let attendance = self.post(&agent, opener, Some(caller.actor()))?;
            Ok((desk.launch(prepared, &place, &nonce)?, attendance))
        });
        match launched {
            Ok((socket, attendance)) => {
                drop(desk);
                self.tmux.socket = Some(socket);
                Ok(attendance)
            }
            Err(error) => {
                // Nothing ran, so nothing is kept, and the name is free for another try.
                self.tmux.close(desk.agent.pane.as_slice())?;
                desk.dir.remove()?;
                self.dir.release(&agent.name, &agent.id)?;
                self.record(Event::about(&agent, EventKind::HitchFailed).reason(&error.message))?;
                Err(error)
            }
        }
    }

    /// A second `gang up` is meant to get back to this team, or to start one for another project.
    fn cannot_claim(&self, new: &Agent) -> Error {
        let (name, refusal) = (&new.name, self.name_taken(&new.name));
        match self.agent(name) {
            Ok(lead) if new.lead && lead.lead && lead.is_running() => refusal.hint(format!(
                "`gang attach {name}` shows it, at work in {}; `gang up --team NAME` starts another team",
                excerpt(&lead.profile.dir.to_string_lossy(), 200)
            )),
            _ => refusal,
        }
    }

    pub(super) fn name_taken(&self, name: &AgentName) -> Error {
        if let Some(refusal) = self.held_by_guest(name) {
            return refusal;
        }
        let error =
            Error::refused(format!("team `{}` already has an agent named `{name}`", self.name));
        error.hint(match self.agent(name).map(|agent| agent.status) {
            Ok(Status::Failed) | Err(_) => {
                format!("it has failed; `gang restore {name}` brings it back, and `gang drop {name}` frees the name")
            }
            Ok(_) => format!("`gang attach {name}` shows it; or choose another name"),
        })
    }

    fn place(&self, placement: &Placement) -> Result<Place> {
        // In this order, an agent that is dropped meanwhile is never seen without its record.
        let registered = self.dir.hitch_ids()?;
        let occupants = self.tmux.occupants(&self.name)?;
        self.refuse_strays(&occupants, &registered)?;
        match placement {
            Placement::Window(None) if occupants.is_empty() => Ok(Place::NewSession),
            Placement::Window(Some(_)) if occupants.is_empty() => {
                Err(Error::refused("--window needs the team's tmux session, and there is none")
                    .hint("start the first agent without --window"))
            }
            Placement::Window(Some(index))
                if occupants.iter().any(|pane| pane.window == *index) =>
            {
                Err(Error::refused(format!("window {index} is in use"))
                    .hint("choose another index"))
            }
            Placement::Window(index) => Ok(Place::Window(*index)),
            Placement::Split { beside, vertical } => {
                let id = self.agent(beside)?.id;
                let mut hitched = occupants.into_iter().filter_map(|pane| pane.hitch);
                let (_, pane) = hitched.find(|(hitch, _)| *hitch == id).ok_or_else(|| {
                    Error::refused(format!("{beside} has no pane in the team's session to split"))
                })?;
                Ok(Place::Split { beside: pane.id, vertical: *vertical })
            }
        }
    }

    /// A harness that gang does not know about would look like a teammate and get no mail.
    fn refuse_strays(&self, occupants: &[Occupant], registered: &[HitchId]) -> Result<()> {
        let unregistered = |pane: &&Occupant| {
            pane.hitch.as_ref().is_none_or(|(hitch, _)| !registered.contains(hitch))
        };
        for pane in occupants.iter().filter(unregistered) {
            let is_harness = |name: &CollarName| {
                let command = self.collars.get(name).and_then(|c| c.launch.command.fill(&[]));
                command.is_ok_and(|command| command.rsplit('/').next() == Some(&pane.command))
            };
            if pane.hitch.is_some() || self.collars.names()?.iter().any(is_harness) {
                let Occupant { window, index, .. } = pane;
                return Err(Error::refused(format!(
                    "window {window}, pane {index} of the session holds an agent that is not registered"
                ))
                .hint("close that pane, or move it to another session"));
            }
        }
        Ok(())
    }
}

/// Makes every check that a hitch of a lead on this collar would, and starts nothing.
pub(super) fn rehearse(settings: &Settings, collar: &CollarName) -> Result<()> {
    let hitch = Hitch::new("lead".parse().map_err(Error::failed)?, ".".into());
    let hitch = Hitch { collar: Some(collar.clone()), role: "lead".parse().ok(), ..hitch };
    Team::vet(settings, &hitch, &mut Vec::new())
}
