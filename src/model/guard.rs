//! Keeping a costly model from being started on a nearly spent allowance.

use serde::Deserialize;

use super::band::Fraction;
use super::pace::{Allowance, Pace, Window};
use super::time::Time;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Fields")]
pub struct HitchGuard(Fields);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    models: Vec<String>,
    five_hour: Option<Fraction>,
    weekly: Option<Fraction>,
    #[serde(default)]
    refuse: bool,
}

impl TryFrom<Fields> for HitchGuard {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        match fields.five_hour.or(fields.weekly) {
            Some(_) => Ok(Self(fields)),
            None => Err("a hitch_guard needs a five_hour or a weekly threshold"),
        }
    }
}

impl HitchGuard {
    pub fn covers(&self, model: &str) -> bool {
        self.0.models.iter().any(|costly| costly == model)
    }

    /// A window that is at or past its threshold.
    pub fn tripped_by(&self, allowance: &Allowance, now: Time) -> Option<Pace> {
        allowance.paces(now).find(|pace| {
            let threshold = match pace.window {
                Window::FiveHour => self.0.five_hour,
                Window::Weekly => self.0.weekly,
            };
            threshold.is_some_and(|threshold| threshold.is_reached_by(pace.used_percent))
        })
    }

    /// Whether a reading that trips the guard is grounds for more than a warning.
    pub fn refuses(&self, allowance: &Allowance, now: Time) -> bool {
        self.0.refuse && allowance.is_fresh(now)
    }
}
