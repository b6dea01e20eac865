//! Instants and lengths of time, and the forms in which people write them.

use std::str::FromStr;

use chrono::{DateTime, NaiveTime, SecondsFormat, TimeDelta, TimeZone, Utc};
use serde::Deserialize;

pub type Time = DateTime<Utc>;

const DURATION_FORM: &str =
    "a duration is numbers with the units h, m, s, ms, us or ns, such as 1h30m or 500ms";

pub const fn millis(count: i64) -> TimeDelta {
    TimeDelta::milliseconds(count)
}

pub const fn seconds(count: i64) -> TimeDelta {
    TimeDelta::seconds(count)
}

pub fn rfc3339(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// A length of time for people, to the second unless it is shorter than one.
pub fn spell(length: TimeDelta) -> String {
    let rounded = if length < seconds(1) { length } else { seconds(length.num_seconds()) };
    humantime::format_duration(rounded.to_std().unwrap_or_default()).to_string().replace(' ', "")
}

/// A duration of zero or more, in Go's syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub TimeDelta);

impl Span {
    pub fn positive(self) -> Result<TimeDelta, String> {
        if self.0.is_zero() { Err("the duration must be above zero".into()) } else { Ok(self.0) }
    }
}

impl FromStr for Span {
    type Err = String;

    // humantime reads neither `.5s` nor a bare `0`, and takes `1M` for a month.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut rest = text.strip_prefix('+').unwrap_or(text);
        if rest == "0" {
            return Ok(Self(TimeDelta::zero()));
        }
        let numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut nanos = 0.0;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c| !numeric(c)).ok_or(DURATION_FORM)?);
            let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
            let scale = match unit {
                "h" => 3600e9,
                "m" => 60e9,
                "s" => 1e9,
                "ms" => 1e6,
                "us" | "µs" | "μs" => 1e3,
                "ns" => 1.0,
                _ => return Err(DURATION_FORM.into()),
            };
            nanos += number.parse::<f64>().map_err(|_| DURATION_FORM)? * scale;
            rest = tail;
            if nanos >= i64::MAX as f64 {
                return Err("a duration is at most 292 years".into());
            } else if rest.is_empty() {
                return Ok(Self(TimeDelta::nanoseconds(nanos.round() as i64)));
            }
        }
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A moment as a person names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    After(TimeDelta),
    NextLocal(NaiveTime),
    At(Time),
}

impl When {
    pub fn resolve(self, now: Time, zone: &impl TimeZone) -> Time {
        match self {
            Self::After(length) => now + length,
            Self::At(time) => time,
            Self::NextLocal(clock) => {
                let days = now.with_timezone(zone).date_naive().iter_days();
                // A change of daylight saving skips some local times and repeats others.
                days.map(|day| zone.from_local_datetime(&day.and_time(clock)))
                    .flat_map(|mapped| [mapped.clone().earliest(), mapped.latest()])
                    .flatten()
                    .map(|time| time.to_utc())
                    .find(|time| *time > now)
                    .unwrap_or(Time::MAX_UTC)
            }
        }
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(span) = text.parse::<Span>() {
            span.positive().map(Self::After)
        } else if let Ok(clock) = NaiveTime::parse_from_str(text, "%H:%M") {
            Ok(Self::NextLocal(clock))
        } else if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            Ok(Self::At(time.to_utc()))
        } else {
            Err("give a positive duration (1h30m), a local time (HH:MM) or an RFC3339 time \
                 (2030-01-31T09:00:00Z)"
                .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::FixedOffset;

    use super::*;

    #[test]
    fn durations_follow_go() {
        let good = [("0", 0), (".5s", 500), ("1.s", 1000), ("+1h30m", 5_400_000), ("1500us", 1)];
        for (text, expected) in good {
            assert_eq!(text.parse::<Span>().unwrap().0.num_milliseconds(), expected, "{text}");
        }
        for bad in ["", "5", "s", "-1s", "1d", "1 s", ".s", "1e3s", "1h5", "9999999h"] {
            assert!(bad.parse::<Span>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_clock_time_means_its_next_local_occurrence() {
        let zone = FixedOffset::east_opt(2 * 3600).unwrap();
        let now = "2030-01-01T10:00:00Z".parse().unwrap();
        let next = |text: &str| rfc3339(text.parse::<When>().unwrap().resolve(now, &zone));
        assert_eq!(next("12:01"), "2030-01-01T10:01:00Z");
        assert_eq!(next("12:00"), "2030-01-02T10:00:00Z");
        assert_eq!(next("00:30"), "2030-01-01T22:30:00Z");
    }
}
