//! Each agent's state, as a row.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::Utc;
use serde::{Serialize, Serializer};

use super::Listing;
use crate::error::{Error, Result};
use crate::model::agent::{Activity, Agent, Basis, Outage, Status};
use crate::model::gauge::Figures;
use crate::model::id::HitchId;
use crate::model::renewal::{Method, Renewal};
use crate::model::text::excerpt;
use crate::model::time::rfc3339;
use crate::model::words;
use crate::os::process;
use crate::team::desk::dropped;
use crate::team::sweep::Observed;
use crate::team::{Damaged, Team};

words! {
    pub enum RowKind {
        Agent = "native",
        Mailbox = "outside",
    }
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub hitch_id: HitchId,
    pub kind: RowKind,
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
        self.activity.map_or_else(|| self.kind.to_string(), qualified)
    }

    /// The evidence behind the row, as labelled lines.
    pub fn explain(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("reason", Some(self.evidence.clone()).filter(|why| !why.is_empty()))];
        if let Some(Agent { verdict, live, boot, .. }) = &self.agent {
            let Basis { screen, rule, .. } = verdict.basis;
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
            let why = reason.as_ref().map_or_default(|reason| format!(": {reason}"));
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
            kind: RowKind::Agent,
            status: agent.status,
            activity: Some(if seen { agent.verdict.activity } else { Activity::Unknown }),
            collar: profile.collar.to_string(),
            pane: pane.map_or_default(|pane| pane.id.to_string()),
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
    pub(in crate::team) fn paneless(name: String, id: HitchId, fault: Option<Error>) -> Self {
        Self {
            name,
            hitch_id: id,
            kind: RowKind::Agent,
            status: if fault.is_some() { Status::Failed } else { Status::Active },
            activity: fault.as_ref().map(|_| Activity::Unknown),
            collar: String::new(),
            pane: String::new(),
            process_available: false,
            evidence: fault.map_or_default(|fault| excerpt(&fault.message, usize::MAX)),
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

impl Team<'_> {
    pub fn roster(&self, limit: usize) -> Result<Listing<Row>> {
        let (agents, damaged) = self.agents()?;
        let rows = self.refresh(agents)?.into_iter().map(Row::from);
        let rows = rows.chain(damaged.into_iter().map(Row::from));
        Ok(Listing::of(rows.chain(self.mailbox_rows()?), limit))
    }

    pub fn status(&self, agent: Agent) -> Result<Row> {
        let gone = dropped(&agent);
        let foreign_submit = Some(self.dir.foreign_submit(&agent.id));
        let row = self.refresh(vec![agent])?.pop().map(Row::from).ok_or(gone)?;
        Ok(Row { foreign_submit: foreign_submit.filter(|path| path.exists()), ..row })
    }
}
