//! A provider's allowance, and how fast it is being spent.

use chrono::{DateTime, TimeDelta};
use serde::{Deserialize, Serialize};

use super::reading::Limit;
use super::time::{Time, rfc3339, seconds};
use super::words;

/// How old a reading may be and still stand for the account's present state.
const FRESH: TimeDelta = seconds(300);
/// The last reply before a cap may have reported a little less than everything.
const NEARLY_SPENT: f64 = 95.0;

words! {
    pub enum Window {
        FiveHour = "five_hour",
        Weekly = "weekly",
    }
}

impl Window {
    pub const fn minutes(self) -> u32 {
        match self {
            Self::FiveHour => 5 * 60,
            Self::Weekly => 7 * 24 * 60,
        }
    }
}

/// The limits of one reading, and when that was taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub at: Time,
    pub limits: Vec<Limit>,
}

/// A window of known length that has not reset, measured against the clock.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pace {
    pub label: String,
    pub window: Window,
    pub used_percent: f64,
    pub elapsed_percent: f64,
    /// Used less elapsed: above zero, the allowance runs out before the window does.
    pub pace_points: f64,
    /// When the average rate so far reaches 100%; absent if the reset comes first.
    pub exhaustion_at: Option<Time>,
    pub reset_at: Time,
}

impl Limit {
    pub fn reset(&self) -> Option<Time> {
        DateTime::from_timestamp(self.reset_at, 0)
    }

    pub fn pace(&self, now: Time) -> Option<Pace> {
        let window = *Window::ALL.iter().find(|w| Some(w.minutes()) == self.window_minutes)?;
        let reset_at = self.reset().filter(|&reset| reset > now)?;
        let length = f64::from(window.minutes()) * 60.0;
        let elapsed = (length - (reset_at - now).as_seconds_f64()).max(0.0);
        let (used, elapsed_percent) = (self.used_percent, elapsed / length * 100.0);
        let left = || seconds((elapsed * (100.0 - used).max(0.0) / used) as i64);
        Some(Pace {
            label: self.label.clone(),
            window,
            used_percent: used,
            elapsed_percent,
            pace_points: used - elapsed_percent,
            exhaustion_at: (used > elapsed_percent).then(|| now + left()),
            reset_at,
        })
    }
}

impl Pace {
    pub fn points(&self) -> String {
        format!("{:+}", self.pace_points.round() as i64)
    }

    pub fn exhaustion(&self) -> String {
        self.exhaustion_at.map_or_else(|| "after the reset".into(), rfc3339)
    }
}

impl Allowance {
    pub fn is_fresh(&self, now: Time) -> bool {
        now - self.at <= FRESH
    }

    pub fn paces(&self, now: Time) -> impl Iterator<Item = Pace> {
        self.limits.iter().filter_map(move |limit| limit.pace(now))
    }

    pub fn most_used(&self, now: Time) -> Option<Pace> {
        self.paces(now).max_by(|a, b| a.used_percent.total_cmp(&b.used_percent))
    }

    /// When the cap that has just refused a turn lifts, if this reading can account for it.
    pub fn cap_lifts(&self, now: Time) -> Option<Time> {
        // The refusal may be noticed only after a reset that was about to come.
        let since = if self.is_fresh(now) { self.at } else { now };
        let last_reset = |threshold| {
            let spent = self.limits.iter().filter(|limit| limit.used_percent >= threshold);
            spent.filter_map(Limit::reset).filter(|&reset| reset >= since - seconds(1)).max()
        };
        last_reset(100.0).or_else(|| last_reset(NEARLY_SPENT))
    }
}

/// A percentage as a whole number.
pub fn whole(percent: f64) -> String {
    percent.round().to_string()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const NOW: Time = DateTime::UNIX_EPOCH;
    pub const DAY: i64 = 86_400;

    pub fn limit(window: Window, used_percent: f64, reset_at: i64) -> Limit {
        let window_minutes = Some(window.minutes());
        Limit { label: window.to_string(), used_percent, reset_at, window_minutes }
    }

    #[test]
    fn pace_compares_the_used_share_with_the_elapsed_one() {
        let ahead = limit(Window::Weekly, 75.0, 4 * DAY).pace(NOW).unwrap();
        assert_eq!((whole(ahead.elapsed_percent), ahead.points()), ("43".into(), "+32".into()));
        assert_eq!(ahead.exhaustion_at, Some(NOW + seconds(DAY)));
        let behind = limit(Window::Weekly, 0.0, 4 * DAY).pace(NOW).unwrap();
        assert_eq!(
            (behind.points(), behind.exhaustion()),
            ("-43".into(), "after the reset".into())
        );
    }

    #[test]
    fn a_window_that_has_reset_or_has_another_length_has_no_pace() {
        assert_eq!(limit(Window::Weekly, 50.0, 0).pace(NOW), None);
        let odd = Limit { window_minutes: Some(60), ..limit(Window::Weekly, 50.0, 60) };
        assert_eq!(odd.pace(NOW), None);
    }

    #[test]
    fn a_cap_lifts_when_the_last_spent_window_resets() {
        let lifts = |five_hour, weekly, age| {
            let limits =
                vec![limit(Window::FiveHour, five_hour, 9), limit(Window::Weekly, weekly, DAY)];
            Allowance { at: NOW, limits }.cap_lifts(NOW + seconds(age)).map(|at| at.timestamp())
        };
        assert_eq!(lifts(100.0, 97.0, 0), Some(9));
        assert_eq!(lifts(100.0, 100.0, 0), Some(DAY));
        assert_eq!(lifts(98.0, 10.0, 0), Some(9));
        assert_eq!(lifts(60.0, 10.0, 0), None);
        assert_eq!(lifts(100.0, 10.0, 20), Some(9));
        assert_eq!(lifts(100.0, 10.0, 400), None);
    }
}
