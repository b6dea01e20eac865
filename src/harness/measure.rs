//! Making readings of the numbers in a harness's JSON. One bad number spoils only its own reading.

use serde_json::Value;

use crate::model::reading::{
    CacheInclusion, Limit, Reading, ReadingKind, ReadingSource, ReadingStatus, Semantics, Usage,
};
use crate::model::text::excerpt;

/// `percent` is the harness's own figure, if it gives one.
pub fn context(
    source: ReadingSource,
    used: Option<u64>,
    limit: Option<u64>,
    percent: Option<f64>,
) -> Reading {
    let unknown = |reason| Reading::unknown(ReadingKind::Context, source, reason);
    let Some(used) = used else { return unknown("the harness has counted no tokens yet") };
    let Some(limit) = limit.filter(|&limit| limit > 0) else {
        return unknown("the harness gave no size for its context window");
    };
    let percent = percent.unwrap_or(used as f64 / limit as f64 * 100.0).clamp(0.0, 100.0);
    let (used, limit, percent) = (Some(used), Some(limit), Some(percent));
    Reading { used, limit, percent, ..Reading::new(ReadingKind::Context, source) }
}

/// `counters` are the input, output and cached input tokens; null where the source has none.
pub fn usage(
    source: ReadingSource,
    semantics: Semantics,
    fields: String,
    counters: [&Value; 3],
) -> Reading {
    let invalid = counters.iter().any(|counter| !counter.is_null() && !counter.is_u64());
    let [input_tokens, output_tokens, cached_input_tokens] =
        counters.map(|counter| counter.as_u64().filter(|_| !invalid));
    let (status, reason) = match (input_tokens, output_tokens, cached_input_tokens) {
        _ if invalid => (ReadingStatus::Unknown, Some("a counter is not a whole number")),
        (None, None, None) => (ReadingStatus::Unknown, Some("no counter was given")),
        (Some(_), Some(_), _) => (ReadingStatus::Observed, None),
        _ => (ReadingStatus::Partial, None),
    };
    let cache_inclusion = CacheInclusion::Unverified;
    let usage = Usage {
        semantics,
        cache_inclusion,
        fields,
        input_tokens,
        output_tokens,
        cached_input_tokens,
    };
    let (reason, usage) = (reason.map(str::to_owned), Some(usage));
    Reading { status, reason, usage, ..Reading::new(ReadingKind::TokenUsage, source) }
}

/// `reset` is Unix seconds or an RFC 3339 time.
pub fn limit(label: &str, used: &Value, reset: &Value, minutes: Option<u64>) -> Option<Limit> {
    let written = || Some(chrono::DateTime::parse_from_rfc3339(reset.as_str()?).ok()?.timestamp());
    Some(Limit {
        label: excerpt(label, 100),
        used_percent: used.as_f64().filter(|&used| used >= 0.0)?,
        reset_at: reset.as_f64().map(|seconds| seconds as i64).or_else(written)?,
        window_minutes: minutes.and_then(|minutes| minutes.try_into().ok()),
    })
}

/// A source that lists no limits has said nothing of them.
pub fn limits(source: ReadingSource, limits: Vec<Limit>) -> Option<Reading> {
    let reading = Reading { limits, ..Reading::new(ReadingKind::ProviderLimits, source) };
    (!reading.limits.is_empty()).then_some(reading)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_counter_stays_absent_and_a_zero_stays_zero() {
        let read = |input: Value, output: Value| {
            let (source, counters) = (ReadingSource::SessionLog, [&input, &output, &Value::Null]);
            let reading = usage(source, Semantics::SessionCumulative, String::new(), counters);
            let usage = reading.usage.unwrap();
            (reading.status, usage.input_tokens, usage.output_tokens)
        };
        assert_eq!(read(json!(0), json!(2)), (ReadingStatus::Observed, Some(0), Some(2)));
        assert_eq!(read(json!(1), json!(null)), (ReadingStatus::Partial, Some(1), None));
        assert_eq!(read(json!(null), json!(null)), (ReadingStatus::Unknown, None, None));
        assert_eq!(read(json!(-1), json!(2)), (ReadingStatus::Unknown, None, None));
    }
}
