//! What is remembered of an agent's readings and of how its turns ended, and how that is shown.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::agent::{Activity, Agent};
use super::band::{ContextBands, Thresholds, UsageBands};
use super::id::{AgentName, MessageId};
use super::pace::{Allowance, Pace, whole};
use super::reading::{Reading, ReadingSource, ReadingStatus, Usage};
use super::time::{Time, rfc3339, spell};

/// What the collar and the settings say about readings and failed turns.
#[derive(Clone, Debug, Default)]
pub struct GaugeRules {
    pub context_bands: ContextBands,
    pub usage_bands: UsageBands,
    pub capacity_timeout: TimeDelta,
    pub background_notice: TimeDelta,
}

/// The latest readings. They outlive a restart of the harness.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gauges {
    pub thresholds: Option<Thresholds>,
    /// The conversation that `context`, `crossing` and `usage` describe.
    pub session: Option<String>,
    pub model: Option<String>,
    /// From a session log, its session and offset witness that the log has not been rewritten.
    pub context: Option<Reading>,
    /// When the context was last compacted. A reading from before that no longer describes it.
    pub compacted: Option<Time>,
    pub crossing: Option<Crossing>,
    /// How many band notices there have been, which names the next.
    pub crossings: u64,
    pub usage: Option<Usage>,
    pub allowance: Option<Allowance>,
    /// The time of the last [`Sample`] that was folded in.
    pub sampled: Option<Time>,
    /// A provider's cap has refused a turn, and none has succeeded since.
    pub capped: bool,
    /// Wakes that the harness has taken, whose turn has not ended.
    pub wakes: Vec<MessageId>,
}

/// The highest context band that the agent has been told of, and has not since fallen out of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    pub level: usize,
    pub band: String,
    pub model: Option<String>,
}

/// What the last turn of this run of the harness left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aftermath {
    pub reviewed: Reviewed,
    pub retries: Option<Retries>,
    pub background: Option<Background>,
}

/// How the latest turn stood when its consequences were last drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reviewed {
    Running,
    #[default]
    Finished,
    Failed,
}

/// Continuations while the provider is short of capacity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    pub deadline: Time,
    pub attempts: u32,
    /// Whether the latest turn is one of them.
    pub in_flight: bool,
}

impl Agent {
    /// Whether gang is about to try its failed turn again.
    pub fn will_retry(&self) -> bool {
        self.live.aftermath.retries.is_some() && self.verdict.activity != Activity::Wedged
    }
}

/// A harness's word that tasks were still running when a turn ended. They may have ended since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Background {
    pub tasks: usize,
    pub since: Time,
    /// Whether the hitcher has heard of it.
    pub told: bool,
}

/// The readings of one status line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub at: Time,
    pub readings: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ContextUse {
    pub name: AgentName,
    pub status: ReadingStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub model: Option<String>,
    pub used: Option<u64>,
    pub limit: Option<u64>,
    pub percent: Option<f64>,
    pub band: Option<String>,
    pub source: Option<ReadingSource>,
}

impl ContextUse {
    pub fn of(Agent { name, gauges, .. }: &Agent) -> Self {
        let reading = gauges.context.as_ref();
        let percent = reading.and_then(|reading| reading.percent);
        let none = match gauges.compacted {
            Some(_) => "the harness has reported none since it compacted",
            None => "the harness has reported none yet",
        };
        Self {
            name: name.clone(),
            status: reading.map_or(ReadingStatus::Unknown, |reading| reading.status),
            reason: reading.map_or(Some(none.to_owned()), |reading| reading.reason.clone()),
            model: gauges.model.clone(),
            used: reading.and_then(|reading| reading.used),
            limit: reading.and_then(|reading| reading.limit),
            percent,
            band: percent.and(gauges.crossing.as_ref()).map(|crossing| crossing.band.clone()),
            source: reading.map(|reading| reading.source),
        }
    }

    /// Such as `38% (150k/1M)`.
    pub fn brief(&self) -> String {
        fullness(self.percent, self.used, self.limit)
    }
}

pub fn fullness(percent: Option<f64>, used: Option<u64>, limit: Option<u64>) -> String {
    match (percent, used, limit) {
        (Some(percent), Some(used), Some(limit)) => {
            format!("{}% ({}/{})", whole(percent), abbreviate(used), abbreviate(limit))
        }
        _ => "unknown".into(),
    }
}

fn abbreviate(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..999_500 => format!("{}k", (tokens + 500) / 1000),
        _ => format!("{}M", (tokens as f64 / 1e5).round() / 10.0),
    }
}

/// An agent's readings as a row of the roster carries them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub observed_model: Option<String>,
    /// Absent while it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextUse>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pace: Vec<Pace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background_tasks: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background_since: Option<Time>,
}

impl Figures {
    pub fn of(agent: &Agent, now: Time) -> Self {
        let (gauges, background) = (&agent.gauges, agent.live.aftermath.background.as_ref());
        Self {
            observed_model: gauges.model.clone(),
            context: Some(ContextUse::of(agent)).filter(|context| context.percent.is_some()),
            pace: gauges.allowance.iter().flat_map(|allowance| allowance.paces(now)).collect(),
            background_tasks: background.map(|report| report.tasks),
            background_since: background.map(|report| report.since),
        }
    }

    /// The activity, with what an idle agent last said of its background tasks.
    pub fn qualify(&self, activity: Activity, now: Time) -> String {
        match self.background_tasks.zip(self.background_since) {
            Some((tasks, since)) if activity == Activity::Idle => {
                format!("{activity} ({tasks} bg {})", age(since, now))
            }
            _ => activity.to_string(),
        }
    }

    pub fn explain_background(&self, now: Time) -> Option<String> {
        let (tasks, since) = self.background_tasks.zip(self.background_since)?;
        Some(format!(
            "{tasks} background task(s) were reported at {}, {} ago; their present state is unknown",
            rfc3339(since),
            age(since, now)
        ))
    }
}

/// In whole seconds.
pub fn age(since: Time, now: Time) -> String {
    spell(TimeDelta::seconds((now - since).num_seconds()))
}
