//! `gang log --metadata` and `--summary`. Their rules are tested beside them, by table.

use serde_json::{Value, json};

use super::case::SECRET;
use crate::support::{World, on_each};

const READY: &str = r#"{"type":"hitch_ready","at":"2030-01-01T00:00:00Z","hitch_id":"h"}"#;

on_each!(a_retained_log_shows_what_happened_and_not_what_was_said, [Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    world.send("w", SECRET, "delivered");
    world.idle("w");
    let status = world.until("token counts in the log", || {
        let status = world.status("w");
        json!(world.events_of("observation")).to_string().contains("input_tokens").then_some(status)
    });
    let log = world.gang(["down", "--yes"]).run().ok().stdout;
    let show = |args: &[&str]| world.gang(["log", log.trim()]).args(args).run().ok();
    assert!(show(&["--all"]).stdout.contains(SECRET));

    let (page, summary) = (show(&["--metadata"]), show(&["--summary"]));
    assert!(!page.stdout.contains(SECRET) && !summary.stdout.contains(SECRET));
    let (page, summary) = (page.json(), summary.json());
    assert_eq!(page["schema"], "gangline.observability-log.v1");
    assert_eq!((&page["gaps"], &page["more"]), (&json!([]), &json!(false)));
    assert_eq!(summary["schema"], "gangline.observability-summary.v1");
    assert_eq!(summary["subjects"][0]["hitch_id"], status["hitch_id"]);
    assert_eq!(summary["subjects"][0]["last_activity_observation"]["activity"], "idle");
    let reading = &summary["subjects"][0]["last_usage_observations"][0]["reading"];
    assert_eq!(reading["session_id"], status["session_id"]);
    let counted = reading["usage"]["input_tokens"].is_u64();
    assert!(counted && !reading.to_string().contains("unknown"), "{reading}");

    let bound = show(&["--metadata", "--type", "session_bound", "--agent", "w"]).json();
    let sessions = bound["events"].as_array().unwrap().iter().map(|e| &e["binding"]["session_id"]);
    assert_eq!(sessions.collect::<Vec<_>>(), [&status["session_id"]]);
    assert_eq!(show(&["--metadata", "--agent", "other"]).json()["events"], json!([]));
});

#[test]
fn a_page_names_its_bytes_and_what_cannot_be_a_page_is_refused() {
    let world = World::new();
    let text = format!("\u{feff}{READY}\r\n\n{{\"type\":\"novel\"}}\n{{\"seq\":");
    world.write("work/log", &text);
    world.command("mkfifo").args(["pipe"]).run().ok();
    let log = |line: &str| world.gang(["log"]).args(line.split(' ')).run();

    let mut page = log("--metadata log").ok().json();
    assert_eq!(page["read_bytes_sha256"].take(), gang::model::text::sha256(&text));
    assert!(page["read_at"].take().is_string() && page["limitations"].take().is_array());
    page.as_object_mut().unwrap().retain(|_, value| *value != Value::Null);
    let expected = json!({
        "schema": "gangline.observability-log.v1", "file_size_at_open": 95, "offset": 0,
        "read_end": 95, "next_offset": 88, "more": true, "unknown_event_count": 1,
        "gaps": [
            {"offset": 71, "kind": "unknown_event_kind"},
            {"offset": 88, "kind": "incomplete_tail"},
        ],
        "events": [{
            "offset": 0, "end_offset": 70, "type": "hitch_ready", "hitch_id": "h",
            "observed_at": "2030-01-01T00:00:00Z",
        }],
    });
    assert_eq!(page, expected);
    let cut = log("--metadata --max-bytes 75 log").ok().json();
    assert_eq!(cut["gaps"], json!([{"offset": 71, "kind": "page_ends_inside_record"}]));
    assert_eq!(log("--summary --max-bytes 1048576 log").ok().json()["omitted_head"], false);
    assert_eq!(log("--summary --max-bytes 94 log").ok().json()["omitted_head"], true);

    for refused in ["--metadata --offset 1 log", "--metadata --offset 96 log", "--summary pipe"] {
        log(refused).exits(3);
    }
    let neither = ["--all", "--limit 1", "--team t", "--follow", "--verify"];
    for flag in neither.iter().chain(&["--max-bytes 0", "--max-bytes 1048577"]) {
        log(&format!("--metadata {flag} log")).exits(2);
        log(&format!("--summary {flag} log")).exits(2);
    }
    for flag in ["--metadata", "--offset 0", "--agent w", "--type tick"] {
        log(&format!("--summary {flag} log")).exits(2);
    }
    for misused in ["--metadata", "--summary", "--offset 0 log", "--max-bytes 1 log"] {
        log(misused).exits(2);
    }
}

/// The kernel's count of the bytes that a process has read takes in its finished children.
#[cfg(target_os = "linux")]
#[test]
fn a_page_of_a_gigabyte_log_reads_as_much_as_one_of_a_small_log() {
    use std::os::unix::fs::FileExt;

    const BUDGET: u64 = 64 << 10;
    let world = World::new();
    let records = format!("\n{READY}").repeat(2000) + "\n";
    let bytes_read = |hole: u64, flags: &str| {
        let log = std::fs::File::create(world.path("work/log")).unwrap();
        log.write_all_at(records.as_bytes(), hole).unwrap();
        let script = format!("gang log {flags} log >page && grep rchar /proc/$$/io && cat page");
        let output = world.command("sh").args(["-c", &script]).run().ok().stdout;
        let (count, page) = output.split_once('\n').unwrap();
        assert!(page.matches("hitch_ready").count() > 900, "{page}");
        count.trim_start_matches("rchar: ").parse::<u64>().unwrap()
    };
    let page = |hole| bytes_read(hole, &format!("--metadata --offset {}", hole + 1));
    let summary = |hole| bytes_read(hole, "--summary");
    for (small, large) in [(page(0), page(1 << 30)), (summary(0), summary(1 << 30))] {
        println!("read {small} bytes for the small log, and {large} for the large");
        // Starting a process reads its memory map, whose length varies a little.
        assert!(small > BUDGET && large < 2 * BUDGET && small.abs_diff(large) < 2048);
    }
}
