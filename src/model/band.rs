//! The thresholds that a collar sets on context and on provider usage, and what is said at each.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::id::CollarName;
use super::pace::{Allowance, Pace, Window, whole};
use super::reading::Reading;
use super::template::Template;
use super::time::{Time, rfc3339};
use crate::error::{Error, Result};

const CONTEXT_MEASURE: &str =
    "Your context is {{used_percent}}% full ({{used_tokens}} tokens; band {{band}}).";
const ADVICE: &str = "At the next good stopping point, save your state to a file and run";
const ORDER: &str = "Compact now: save your state to a file and run";
const USAGE_MEASURE: &str = "The {{window}} limit of {{collar}} is {{used_percent}}% used with \
    {{elapsed_percent}}% of its time gone ({{pace_points}} points). At this rate it runs out: \
    {{exhaustion_at}}. It resets at {{reset_at}}.";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Fraction(f64);

impl Fraction {
    /// The margin makes 7% reach 0.07, which as a float is slightly more.
    pub(super) fn is_reached_by(self, percent: f64) -> bool {
        percent + 1e-9 >= self.0 * 100.0
    }

    fn percent(self) -> String {
        whole(self.0 * 100.0)
    }
}

impl TryFrom<f64> for Fraction {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then_some(Self(value)).ok_or("give a fraction from 0 to 1")
    }
}

/// One agent's own early and late thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds([Fraction; 2]);

impl FromStr for Thresholds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fraction = |percent: &str| {
            let percent: f64 = percent.trim().trim_end_matches('%').parse().ok()?;
            Fraction::try_from(percent / 100.0).ok().filter(|fraction| fraction.0 > 0.0)
        };
        let pair = text.split_once(',').and_then(|(a, b)| Some([fraction(a)?, fraction(b)?]));
        (pair.filter(|[early, late]| early < late).map(Self))
            .ok_or("give two rising percentages above 0 and at most 100, such as 60,80")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ContextBand {
    name: String,
    at: Fraction,
    message: Option<Template>,
}

/// Rising bands for each model selector: a model's name, in which `*` stands for anything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Vec<ContextBand>>")]
pub struct ContextBands(BTreeMap<String, Vec<ContextBand>>);

/// The highest band that a reading has reached.
pub struct Reached {
    /// Counted from 1.
    pub level: usize,
    pub name: String,
    pub text: String,
}

impl ContextBands {
    /// Whether [`Thresholds`] could stand in for the collar's, whatever the model.
    pub fn are_pairs(&self) -> bool {
        !self.0.is_empty() && self.0.values().all(|bands| bands.len() == 2)
    }

    pub fn reached(&self, reading: &Reading, agent: &Agent) -> Option<Reached> {
        let (percent, model) = (reading.percent?, reading.model.as_deref().unwrap_or_default());
        let fitting = self.0.iter().filter(|(selector, _)| selects(selector, model));
        let (_, bands) =
            fitting.max_by_key(|(selector, _)| (*selector == model, selector.len()))?;
        let own = agent.gauges.thresholds.filter(|own| own.0.len() == bands.len());
        let at = |index: usize| own.map_or(bands[index].at, |own| own.0[index]);
        let index = (0..bands.len()).rfind(|&index| at(index).is_reached_by(percent))?;

        let (band, level) = (&bands[index], index + 1);
        let urging = if level == bands.len() { ORDER } else { ADVICE };
        let usual = format!("{CONTEXT_MEASURE} {urging} `{{{{compact_command}}}}`.").into();
        let slots = context_slots(&band.name, at(index), reading, agent.name.as_str());
        let text = say(band.message.as_ref().unwrap_or(&usual), &slots);
        Some(Reached { level, name: band.name.clone(), text })
    }
}

impl TryFrom<BTreeMap<String, Vec<ContextBand>>> for ContextBands {
    type Error = Error;

    fn try_from(selectors: BTreeMap<String, Vec<ContextBand>>) -> Result<Self> {
        for (selector, bands) in &selectors {
            if !bands.is_sorted_by(|a, b| a.at < b.at) {
                return Err(Error::failed(format!("the bands of `{selector}` must rise")));
            }
            let mut messages = bands.iter().flat_map(|band| &band.message);
            messages.try_for_each(|message| message.check(&CONTEXT_SLOTS))?;
        }
        Ok(Self(selectors))
    }
}

fn selects(selector: &str, model: &str) -> bool {
    let Some((start, rest)) = selector.split_once('*') else { return selector == model };
    let Some(tail) = model.strip_prefix(start) else { return false };
    rest.is_empty() || (0..tail.len()).filter_map(|at| tail.get(at..)).any(|t| selects(rest, t))
}

const CONTEXT_SLOTS: [&str; 8] = [
    "band",
    "threshold_percent",
    "used_tokens",
    "limit_tokens",
    "used_percent",
    "model",
    "agent_name",
    "compact_command",
];

fn context_slots(band: &str, at: Fraction, reading: &Reading, agent: &str) -> Slots {
    let known = |value: Option<String>| value.unwrap_or_else(|| "unknown".into());
    let values = [
        band.to_owned(),
        at.percent(),
        known(reading.used.map(|used| used.to_string())),
        known(reading.limit.map(|limit| limit.to_string())),
        known(reading.percent.map(whole)),
        known(reading.model.clone()),
        agent.to_owned(),
        "gang compact --note 'Resume from FILE'".to_owned(),
    ];
    CONTEXT_SLOTS.into_iter().zip(values).collect()
}

type Slots = Vec<(&'static str, String)>;

/// A band's templates were checked when its collar was read, and a notice must go out regardless.
fn say(template: &Template, slots: &Slots) -> String {
    let slots: Vec<_> = slots.iter().map(|(name, value)| (*name, value.as_str())).collect();
    template.fill(&slots).unwrap_or_else(|error| error.message)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct UsageBand {
    name: String,
    ahead: Fraction,
    note: Option<Template>,
    message: Option<Template>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<Window, Vec<UsageBand>>")]
pub struct UsageBands(BTreeMap<Window, Vec<UsageBand>>);

/// A usage band that a window of one collar's account is past.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ahead {
    pub collar: CollarName,
    pub window: Window,
    pub band: String,
    pub reset_at: Time,
    pub text: String,
}

const USAGE_SLOTS: [&str; 10] = [
    "band",
    "collar",
    "window",
    "threshold_percent",
    "used_percent",
    "elapsed_percent",
    "pace_points",
    "exhaustion_at",
    "reset_at",
    "snooze_command",
];

impl UsageBands {
    pub fn passed(&self, allowance: &Allowance, collar: &CollarName, now: Time) -> Vec<Ahead> {
        let mut passed = Vec::new();
        for (&window, bands) in &self.0 {
            let paces = allowance.paces(now).filter(|pace| pace.window == window);
            if let Some(pace) = paces.max_by(|a, b| a.pace_points.total_cmp(&b.pace_points)) {
                let bands = bands.iter().filter(|band| band.ahead.is_reached_by(pace.pace_points));
                passed.extend(bands.map(|band| band.passed_at(&pace, collar)));
            }
        }
        passed
    }
}

impl UsageBand {
    fn passed_at(&self, pace: &Pace, collar: &CollarName) -> Ahead {
        let &Pace { window, reset_at, .. } = pace;
        let values = [
            self.name.clone(),
            collar.to_string(),
            window.to_string(),
            self.ahead.percent(),
            whole(pace.used_percent),
            whole(pace.elapsed_percent),
            pace.points(),
            pace.exhaustion(),
            rfc3339(reset_at),
            format!("gang snooze --at {} --note 'Resume from FILE'", rfc3339(reset_at)),
        ];
        let slots = USAGE_SLOTS.into_iter().zip(values).collect();
        let usual = USAGE_MEASURE.to_owned().into();
        let parts = [self.message.as_ref().unwrap_or(&usual)].into_iter().chain(&self.note);
        let text = parts.map(|part| say(part, &slots)).collect::<Vec<_>>().join(" ");
        let (band, text) = (self.name.clone(), text.trim().to_owned());
        Ahead { collar: collar.clone(), window, band, reset_at, text }
    }
}

impl TryFrom<BTreeMap<Window, Vec<UsageBand>>> for UsageBands {
    type Error = Error;

    fn try_from(windows: BTreeMap<Window, Vec<UsageBand>>) -> Result<Self> {
        for band in windows.values().flatten() {
            band.message.iter().chain(&band.note).try_for_each(|text| text.check(&USAGE_SLOTS))?;
        }
        Ok(Self(windows))
    }
}
