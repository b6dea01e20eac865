use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::model::event::EventKind;
use crate::store::{LogReader, Window};

const NOW: &str = "2030-01-01T00:01:00Z";

fn whole(records: &[Value]) -> Window {
    let bytes = records.iter().map(|record| format!("{record}\n")).collect::<String>().into_bytes();
    Window { offset: 0, file_size: bytes.len() as u64, starts_line: true, bytes }
}

fn page(window: &Window) -> Value {
    json!(metadata(window, NOW.parse().unwrap(), |_| true).unwrap())
}

fn summed(window: &Window) -> Value {
    json!(summary(window, NOW.parse().unwrap()))
}

/// One field of each item of a list.
fn each(list: &Value, pointer: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn event(kind: &str, hitch: &str, second: u32) -> Value {
    let at = format!("2030-01-01T00:{:02}:{:02}Z", second / 60, second % 60);
    json!({"type": kind, "at": at, "hitch_id": hitch, "name": "w"})
}

fn with(mut record: Value, key: &str, value: impl Into<Value>) -> Value {
    record[key] = value.into();
    record
}

fn activity(hitch: &str, second: u32) -> Value {
    with(event("activity_observed", hitch, second), "activity", "busy")
}

fn tokens(offset: u64, input: u64) -> Value {
    json!({
        "kind": "token-usage", "source": "session-log", "status": "observed", "session_id": "s",
        "source_offset": offset, "at": "2030-01-01T00:00:00Z",
        "usage": {
            "semantics": "session-cumulative", "cache_inclusion": "unverified",
            "fields": "info.total_token_usage", "input_tokens": input,
        },
    })
}

fn observation(reading: Value) -> Value {
    with(event("observation", "h", 0), "readings", [reading])
}

#[test]
fn breaks_in_a_source_are_named_and_replays_are_not() {
    let gap =
        |reason| json!({"kind": "observation-gap", "source": "session-log", "reason": reason});
    let per_request = |mut reading: Value| {
        reading["usage"]["semantics"] = "last-request".into();
        reading
    };
    for (readings, expected) in [
        (vec![tokens(1, 5), tokens(2, 9), tokens(1, 5), tokens(3, 9)], None),
        (vec![tokens(1, 5), with(tokens(2, 4), "session_id", "other")], None),
        (vec![with(tokens(1, 5), "status", "unknown"), tokens(2, 4)], None),
        (vec![per_request(tokens(1, 5)), per_request(tokens(2, 4))], None),
        (vec![tokens(1, 5), tokens(2, 4)], Some("cumulative_counter_decreased")),
        (vec![tokens(2, 5), tokens(1, 6)], Some("source_offset_rewind")),
        (vec![tokens(1, 5), tokens(1, 6)], Some("source_offset_conflict")),
        (vec![gap("source-window-skipped")], Some("source_window_skipped")),
        (vec![gap("source-context-mismatch")], Some("source_context_mismatch")),
    ] {
        let records: Vec<_> = readings.into_iter().map(observation).collect();
        let page = page(&whole(&records));
        assert_eq!(each(&page["gaps"], "/kind"), json!(Vec::from_iter(expected)), "{page}");
        assert_eq!(page["events"].as_array().unwrap().len(), records.len());
    }
}

#[test]
fn a_zero_stays_and_what_is_not_known_says_so() {
    let odd = json!({"kind": "token-usage", "status": "x", "usage": {"output_tokens": 0}});
    let checkpoint = with(tokens(7, 0), "kind", "compaction-checkpoint");
    let context = with(tokens(7, 0), "kind", "context");
    let page = page(&whole(&[odd, checkpoint, context].map(observation)));
    let usage = json!({
        "semantics": "unknown", "cache_inclusion": "unknown", "fields": "unknown",
        "output_tokens": 0,
    });
    let reading = json!({"status": "unknown", "source": "unknown", "usage": usage});
    assert_eq!(each(&page["events"], "/usage/0"), json!([reading, null]));
    let boundary = json!({
        "kind": "compaction-checkpoint", "source": "session-log", "session_id": "s",
        "source_offset": 7, "source_at": "2030-01-01T00:00:00Z",
    });
    assert_eq!(each(&page["events"], "/native_boundaries/0"), json!([null, boundary]));
}

#[test]
fn an_interval_has_a_spacing_only_when_nothing_is_in_doubt() {
    let team_wide = with(event("tick_failed", "h", 2), "hitch_id", Value::Null);
    let timeless = with(event("hitch_ready", "h", 2), "at", Value::Null);
    for (between, end, reason, counts) in [
        (event("hitch_ready", "other", 2), 4, "discrete_observations_only", [0, 0]),
        (event("hitch_ready", "h", 2), 4, "intervening_gap_or_boundary", [1, 0]),
        (team_wide, 4, "intervening_gap_or_boundary", [1, 0]),
        (event("novel", "other", 2), 4, "intervening_gap_or_boundary", [0, 1]),
        (event("tick", "other", 9), 4, "intervening_gap_or_boundary", [0, 1]),
        (event("hitch_ready", "h", 2), 61, "endpoint_after_read_time", [1, 0]),
        (event("tick", "h", 1), 1, "observation_order_unverified", [0, 0]),
        (event("hitch_ready", "h", 0), 4, "observation_order_unverified", [1, 1]),
        (timeless, 4, "observation_order_unverified", [1, 0]),
    ] {
        let summary = summed(&whole(&[activity("h", 1), between, activity("h", end)]));
        let interval = &summary["subjects"][0]["state_intervals"][0];
        let counted = ["projected_boundaries", "gap_records"];
        let counted = counted.map(|what| interval[format!("intervening_{what}")].as_u64().unwrap());
        assert_eq!((interval["reason"].as_str().unwrap(), counted), (reason, counts), "{summary}");
        let spacing = reason.starts_with("discrete").then_some(3.0);
        assert_eq!(interval["observation_spacing_seconds"], json!(spacing));
    }
}

#[test]
fn a_summary_keeps_the_last_reading_of_each_hitch_source_and_session() {
    let nameless = || with(tokens(0, 1), "session_id", Value::Null);
    let lost = with(tokens(3, 0), "status", "unknown");
    let readings =
        [with(tokens(1, 1), "session_id", "t"), nameless(), tokens(2, 5), lost, nameless()];
    let records = [&readings.map(observation)[..], &[event("drop_finished", "a", 1)]].concat();
    let summary = summed(&whole(&records));

    let subjects = &summary["subjects"];
    assert_eq!(each(subjects, "/hitch_id"), json!(["a", "h"]));
    assert_eq!(each(subjects, "/projected_observation_window/projected_records"), json!([1, 5]));
    assert_eq!(subjects[0]["last_usage_observations"], json!([]));
    let last = &subjects[1]["last_usage_observations"];
    assert_eq!(each(last, "/reading/session_id"), json!(["s", "t", null, null]));
    assert_eq!(last[0]["reading"]["status"], "unknown");
    assert_eq!(each(&summary["boundaries"], "/type"), json!(["drop_finished"]));
}

/// A line, and the gap that stands for it if it is no event.
fn line() -> impl Strategy<Value = (String, Option<&'static str>)> {
    let padded = |kind| {
        (0..400usize)
            .prop_map(move |n| with(event(kind, "h", 0), "reason", "é".repeat(n)).to_string())
    };
    prop_oneof![
        4 => (padded("hitch_ready"), "\r?").prop_map(|(line, end)| (line + &end, None)),
        1 => (padded("novel"), Just(Some("unknown_event_kind"))),
        1 => ("[!-~][ -~]{0,40}", Just(Some("invalid_audit_record"))),
    ]
}

/// A JSON pointer to `value` and to everything in it.
fn places(value: &Value, path: &str) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, v)| (n.to_string(), v)).collect(),
        _ => Vec::new(),
    };
    let inner = inner.into_iter().flat_map(|(key, value)| places(value, &format!("{path}/{key}")));
    inner.chain([path.to_owned()]).collect()
}

/// A record with every field that a projection reads, and `text` in those that it must not.
fn full(kind: EventKind, text: &str) -> Value {
    let worded = |reading| with(with(reading, "reason", text), "model", text);
    let gap =
        with(with(tokens(1, 1), "kind", "observation-gap"), "reason", "source-window-skipped");
    let finished = with(tokens(1, 1), "kind", "compaction-finished");
    let mut record = with(activity("h", 0), "type", kind.as_str());
    record["readings"] = json!([worded(tokens(1, 1)), worded(finished), gap]);
    record["binding"] = json!({
        "session_id": "s", "previous_session_id": "r", "collar": "c", "hitched_by": "h",
        "novel": text,
    });
    record["envelope"] = json!({"message": {"text": text}});
    record["compaction"] = json!({"resume": {"text": text}});
    let others = ["id", "status", "reason", "source", "to", "native_event", "command", "novel"];
    others.into_iter().fold(record, |record, key| with(record, key, text))
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(6);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn paging_at_any_budget_gives_each_record_once_or_a_named_gap(
        lines in prop::collection::vec(line(), 0..20),
        torn in "[!-~]{0,3}",
        budget in prop_oneof![1..40u64, 40..3000u64],
    ) {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for (line, gap) in &lines {
            let fits = (line.len() as u64) < budget;
            let seen = if fits { gap.unwrap_or("hitch_ready") } else { "record_exceeds_budget" };
            expected.push((text.len() as u64, seen.to_owned()));
            text += &format!("{line}\n");
        }
        let end = text.len() as u64;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text.clone() + &torn).unwrap();
        let log = LogReader::open(file.path().into()).unwrap();

        let (mut offset, mut seen) = (0, Vec::new());
        while offset < end {
            let page = page(&log.window(Some(offset), budget).unwrap());
            let (read_end, next) = (page["read_end"].as_u64(), page["next_offset"].as_u64());
            prop_assert!(read_end <= Some(offset + budget));
            prop_assert_eq!(&page["more"], next < Some(end + torn.len() as u64));
            for (list, key) in [("events", "type"), ("gaps", "kind")] {
                let items = page[list].as_array().unwrap().iter();
                let word = |item: &Value| item[key].as_str().unwrap().to_owned();
                let named = |item: &Value| (item["offset"].as_u64().unwrap(), word(item));
                // What was left unconsumed comes again on the next page.
                seen.extend(items.map(named).filter(|(at, _)| *at == offset || Some(*at) < next));
            }
            let following = expected.iter().map(|(at, _)| *at).find(|at| *at > offset);
            offset = next.unwrap().max(following.unwrap_or(end));
        }
        seen.sort();
        prop_assert_eq!(seen, expected);
        let last = page(&log.window(Some(end), 3).unwrap());
        let gaps = Vec::from_iter((!torn.is_empty()).then_some("incomplete_tail"));
        prop_assert_eq!(each(&last["gaps"], "/kind"), json!(gaps));

        let tail = summed(&log.window(None, budget).unwrap());
        let start = (end + torn.len() as u64).saturating_sub(budget);
        let starts = expected_starts(&lines);
        let within = starts.iter().filter(|(at, is_event)| *is_event && *at >= start);
        let within: Vec<_> = within.map(|(at, _)| at).collect();
        prop_assert_eq!(each(&tail["boundaries"], "/offset"), json!(within));
        let aligned = start == end || starts.iter().any(|(at, _)| *at == start);
        prop_assert_eq!(tail["gaps"][0]["kind"] == "tail_starts_inside_record", !aligned);
    }
}

proptest! {
    // Each case tries every kind of event and every field.
    #![proptest_config(seeded(6))]

    #[test]
    fn text_in_any_field_never_reaches_a_projection(
        word in "[a-z]{0,4}",
        before in ".{0,8}",
        space in "[ \n/é\"]",
    ) {
        // A bare word in a field for free text, and more than a word in any field at all.
        let mut records: Vec<_> =
            EventKind::ALL.iter().map(|kind| full(*kind, &format!("MARKER{word}"))).collect();
        for kind in [EventKind::Observation, EventKind::ActivityObserved, EventKind::SessionBound] {
            let clean = full(kind, "");
            records.extend(places(&clean, "").iter().map(|place| {
                let mut record = clean.clone();
                *record.pointer_mut(place).unwrap() = format!("{before}MARKER{space}{word}").into();
                record
            }));
        }
        let window = whole(&records);
        for projection in [page(&window), summed(&window)].map(|value| value.to_string()) {
            prop_assert!(projection.contains("input_tokens") && projection.contains("hitched_by"));
            prop_assert!(!projection.contains("MARKER"));
        }
    }
}

/// Where each line starts, and whether it is an event.
fn expected_starts(lines: &[(String, Option<&str>)]) -> Vec<(u64, bool)> {
    let start = |next: &mut u64, (line, gap): &(String, Option<&str>)| {
        Some((std::mem::replace(next, *next + line.len() as u64 + 1), gap.is_none()))
    };
    lines.iter().scan(0, start).collect()
}
