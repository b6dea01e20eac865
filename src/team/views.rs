//! What the team looks like now, in the shapes that commands and tools print.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::Utc;
use serde::{Serialize, Serializer};

use super::sweep::Observed;
use super::{Damaged, Team, TickSource};
use crate::error::{Error, Result};
use crate::model::agent::{Activity, Agent, Basis, Outage, Pane, Status};
use crate::model::gauge::Figures;
use crate::model::id::{AgentName, HitchId, MessageId};
use crate::model::machine::Hold;
use crate::model::mail::{Header, Purpose, Sender};
use crate::model::observation::{Composer, Sight};
use crate::model::renewal::{Method, Renewal};
use crate::model::text::{excerpt, is_unprintable};
use crate::model::time::{Time, rfc3339};
use crate::model::words;
use crate::os::process;
use crate::store::Inbox;

/// The first entries of a list, and how long all of it is.
pub struct Listing<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Listing<T> {
    pub fn of(all: impl IntoIterator<Item = T>, limit: usize) -> Self {
        let mut items: Vec<_> = all.into_iter().collect();
        let total = items.len();
        items.truncate(limit);
        Self { items, total }
    }

    pub fn truncated(&self) -> bool {
        self.items.len() < self.total
    }

    pub fn to_json(&self, key: &str) -> serde_json::Value
    where
        T: Serialize,
    {
        serde_json::json!({key: self.items, "total": self.total, "truncated": self.truncated()})
    }
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub hitch_id: HitchId,
    pub kind: &'static str,
    pub status: Status,
    /// A mailbox has none.
    #[serde(serialize_with = "word_or_empty")]
    pub activity: Option<Activity>,
    pub collar: String,
    /// The tmux pane ID; empty if it has none.
    pub pane: String,
    pub process_available: bool,
    /// Why it reads as it does; empty if that needs no explaining.
    pub evidence: String,
    pub lead: bool,
    pub hitched_by: Option<HitchId>,
    pub configured_model: Option<String>,
    pub configured_effort: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_outage: Option<Outage>,
    /// The latest compaction, clear or rehitch, under that name.
    #[serde(flatten)]
    pub renewal: BTreeMap<Method, Renewal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_submit: Option<PathBuf>,
    /// The whole record, for views that explain more. Absent if it is damaged.
    #[serde(skip)]
    pub agent: Option<Agent>,
}

fn word_or_empty<S: Serializer>(activity: &Option<Activity>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(activity.map_or("", Activity::as_str))
}

impl Row {
    /// The activity as people are shown it. A mailbox shows its kind instead.
    pub fn doing(&self) -> String {
        let qualified = |activity| self.figures.qualify(activity, Utc::now());
        self.activity.map_or_else(|| self.kind.to_owned(), qualified)
    }

    /// The evidence behind the row, as labelled lines.
    pub fn explain(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("reason", Some(self.evidence.clone()).filter(|why| !why.is_empty()))];
        if let Some(Agent { verdict, live, boot, .. }) = &self.agent {
            let Basis { screen, rule } = verdict.basis;
            let since = |time| format!("since {}", rfc3339(time));
            let hook = |(happening, at)| format!("{happening} at {}", rfc3339(at));
            facts.extend([
                ("basis", Some(format!("screen {screen}, rule {rule}"))),
                ("last hook", live.last_hook.map(hook)),
                ("turn open", live.turns.open.as_ref().map(|turn| since(turn.since))),
                ("mail held", live.outage.as_ref().map(|outage| since(outage.since))),
                ("background", self.figures.explain_background(Utc::now())),
                ("context", self.figures.context.as_ref().map(|context| context.brief())),
                ("first message", Some(format!("{} {}", boot.opener, boot.opened))),
                ("session", self.session_id.clone()),
            ]);
        }
        for Renewal { id, method, phase, reason, .. } in self.renewal.values() {
            let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            facts.push((method.as_str(), Some(format!("{id} {phase}{why}"))));
        }
        let foreign = self.foreign_submit.as_ref().map(|path| path.display().to_string());
        facts.push(("rejected submit", foreign));
        facts
            .into_iter()
            .filter_map(|(what, fact)| Some((what, excerpt(&fact?, usize::MAX))))
            .collect()
    }
}

impl From<Observed> for Row {
    fn from(Observed { agent, fault, .. }: Observed) -> Self {
        let (pane, profile) = (agent.pane.as_ref(), &agent.profile);
        let evidence = fault.as_ref().map(|fault| &*fault.message).or(agent.reason());
        let seen = fault.as_ref().is_none_or(|fault| fault.full);
        Self {
            name: agent.name.to_string(),
            hitch_id: agent.id.clone(),
            kind: "native",
            status: agent.status,
            activity: Some(if seen { agent.verdict.activity } else { Activity::Unknown }),
            collar: profile.collar.to_string(),
            pane: pane.map(|pane| pane.id.to_string()).unwrap_or_default(),
            process_available: pane.and_then(process::of_pane).is_some_and(process::is_alive),
            evidence: excerpt(evidence.unwrap_or_default(), usize::MAX),
            lead: agent.lead,
            hitched_by: agent.hitched_by.clone(),
            figures: Figures::of(&agent, Utc::now()),
            configured_model: profile.model.clone(),
            configured_effort: profile.effort.clone(),
            session_id: agent.session.as_ref().map(|session| session.id.clone()),
            input_outage: agent.live.outage.clone(),
            renewal: agent.renewal.iter().map(|it| (it.method, it.clone())).collect(),
            foreign_submit: None,
            agent: Some(agent),
        }
    }
}

impl From<Damaged> for Row {
    fn from(Damaged { id, name, error }: Damaged) -> Self {
        Self::paneless(name.map_or_else(|| id.to_string(), |n| n.to_string()), id, Some(error))
    }
}

impl Row {
    /// A row of which nothing can be observed.
    pub(super) fn paneless(name: String, id: HitchId, fault: Option<Error>) -> Self {
        Self {
            name,
            hitch_id: id,
            kind: "native",
            status: if fault.is_some() { Status::Failed } else { Status::Active },
            activity: fault.as_ref().map(|_| Activity::Unknown),
            collar: String::new(),
            pane: String::new(),
            process_available: false,
            evidence: fault.map(|fault| excerpt(&fault.message, usize::MAX)).unwrap_or_default(),
            lead: false,
            hitched_by: None,
            figures: Figures::default(),
            configured_model: None,
            configured_effort: None,
            session_id: None,
            input_outage: None,
            renewal: BTreeMap::new(),
            foreign_submit: None,
            agent: None,
        }
    }
}

words! {
    pub enum MailState {
        Ready = "ready",
        Scheduled = "scheduled",
        Blocked = "blocked",
        Unknown = "unknown",
    }
}

#[derive(Debug, Serialize)]
pub struct QueueRow {
    pub id: MessageId,
    pub to: AgentName,
    pub hitch_id: HitchId,
    pub from: Sender,
    pub kind: &'static str,
    pub created_at: Time,
    pub state: MailState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    pub excerpt: String,
}

impl QueueRow {
    fn ready(inbox: &Inbox, header: Header) -> Self {
        let text = match inbox.content(&header.id) {
            Ok(content) => content.map(|content| excerpt(content.message.as_str(), 60)),
            Err(error) => Some(excerpt(&error.message, 60)),
        };
        Self {
            state: MailState::Ready,
            reason: None,
            due_at: header.not_before,
            id: header.id,
            to: header.to,
            hitch_id: header.recipient,
            from: header.from,
            kind: header.purpose.map_or("message", Purpose::as_str),
            created_at: header.created_at,
            excerpt: text.unwrap_or_default(),
        }
    }
}

impl Team<'_> {
    /// Observes the agents, and gets going whatever turns out to be waiting.
    fn refresh(&self, agents: Vec<Agent>) -> Result<Vec<Observed>> {
        let swept = self.sweep(agents)?;
        match self.follow_up(&swept) {
            // The view is never needed more than when the disk is full.
            Err(error) if error.full => Ok(swept),
            followed => followed.map(|()| swept),
        }
    }

    fn follow_up(&self, swept: &[Observed]) -> Result<()> {
        swept.iter().try_for_each(|observed| self.act_on(observed))?;
        if let Some(running) = swept.iter().find(|observed| observed.agent.is_running())
            && !self.keep_watch(&running.agent)?
        {
            self.keep_agenda().or_else(|e| self.record_tick_failure(TickSource::Command, &e))?;
        }
        Ok(())
    }

    pub fn roster(&self, limit: usize) -> Result<Listing<Row>> {
        let (agents, damaged) = self.agents()?;
        let rows = self.refresh(agents)?.into_iter().map(Row::from);
        let rows = rows.chain(damaged.into_iter().map(Row::from));
        Ok(Listing::of(rows.chain(self.mailbox_rows()?), limit))
    }

    pub fn status(&self, agent: Agent) -> Result<Row> {
        let gone = super::desk::dropped(&agent);
        let foreign_submit = Some(self.dir.foreign_submit(&agent.id));
        let row = self.refresh(vec![agent])?.pop().map(Row::from).ok_or(gone)?;
        Ok(Row { foreign_submit: foreign_submit.filter(|path| path.exists()), ..row })
    }

    pub fn queue(&self, only: Option<&AgentName>, limit: usize) -> Result<Listing<QueueRow>> {
        let mailboxes = self.mailboxes(only)?;
        let mut agents = match only {
            None => self.agents()?.0,
            Some(name) if mailboxes.is_empty() => vec![self.agent(name)?],
            Some(_) => Vec::new(),
        };
        agents.retain(|agent| !self.dir.agent(&agent.id).inbox().ids().is_ok_and(|i| i.is_empty()));
        let swept = self.refresh(agents)?;
        let mut waiting = Vec::new();
        for observed in &swept {
            let (headers, _) = self.dir.agent(&observed.agent.id).inbox().headers()?;
            waiting.extend(headers.into_iter().map(|header| (observed, header)));
        }
        let Listing { items, total } = Listing::of(waiting, limit);
        let rows = items.into_iter().map(|(observed, header)| self.queue_row(observed, header));
        let mut listing = Listing { items: rows.collect(), total };
        for mailbox in mailboxes {
            let inbox = self.dir.guest(&mailbox.id).inbox();
            let Listing { items, total } =
                Listing::of(inbox.headers()?.0, limit - listing.items.len());
            listing.items.extend(items.into_iter().map(|header| QueueRow::ready(&inbox, header)));
            listing.total += total;
        }
        Ok(listing)
    }

    fn queue_row(&self, Observed { agent, hold, .. }: &Observed, header: Header) -> QueueRow {
        let due = header.is_due(Utc::now());
        QueueRow {
            state: match hold {
                _ if !due => MailState::Scheduled,
                None => MailState::Ready,
                Some(Hold::Unreachable | Hold::Unreadable) => MailState::Unknown,
                Some(_) => MailState::Blocked,
            },
            reason: hold.filter(|_| due).map(Hold::as_str),
            to: agent.name.clone(),
            ..QueueRow::ready(&self.dir.agent(&agent.id).inbox(), header)
        }
    }

    /// The pane's text, or so many of its last lines.
    pub fn capture(&self, agent: &Agent, lines: Option<usize>) -> Result<String> {
        let text = self.tmux.text(pane(agent)?, lines.unwrap_or_default())?;
        if text.is_empty() {
            return Err(no_pane(agent));
        }
        let rows: Vec<_> = text.trim_end().lines().collect();
        let first = lines.map_or(0, |lines| rows.len().saturating_sub(lines));
        Ok(rows[first..].iter().map(|row| row.replace(is_unprintable, " ") + "\n").collect())
    }

    /// What has been typed into the composer and not submitted.
    pub fn draft(&self, agent: &Agent) -> Result<String> {
        let unknown =
            |why: &str| Error::unknown(format!("{} shows no composer: {why}", agent.name));
        match self.desk_of(agent)?.look()? {
            Sight::Lost(why) | Sight::Unreachable(why) => Err(unknown(&why)),
            Sight::Live(view) => match view.composer {
                Composer::Empty => Ok(String::new()),
                Composer::Draft(text) | Composer::Folded(text, _) => Ok(text + "\n"),
                Composer::Dialog(_) => Err(unknown(Hold::Dialog.as_str())),
                Composer::Missing => Err(unknown("its screen is not recognised")),
            },
        }
    }

    /// With no name: the lead, or else the oldest agent.
    pub fn attach(&self, name: Option<&AgentName>) -> Result<()> {
        let agent = match name {
            Some(name) => self.agent(name)?,
            None => {
                (self.agents()?.0.into_iter().min_by_key(|agent| !agent.lead)).ok_or_else(|| {
                    Error::refused("the team has no agents").hint("start its lead with `gang up`")
                })?
            }
        };
        // A pane ID alone could by now be a stranger's.
        self.capture(&agent, None)?;
        self.tmux.attach(pane(&agent)?)
    }
}

fn pane(agent: &Agent) -> Result<&Pane> {
    agent.pane.as_ref().ok_or_else(|| no_pane(agent))
}

fn no_pane(agent: &Agent) -> Error {
    let name = &agent.name;
    Error::refused(format!("{name} has no pane"))
        .hint(format!("`gang status {name} --why` says why"))
}
