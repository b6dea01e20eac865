//! Reading a log, and finding out whether it is as it was written.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::command::Output;
use crate::support::{Harness, World};

const LIVE: &str = "state/teams/gangline/log.jsonl";

#[track_caller]
fn log(world: &World, words: &str) -> Output {
    world.gang(["log"]).args(words.split_whitespace()).run()
}

#[track_caller]
fn field(output: Output, name: &str) -> Vec<Value> {
    let events = output.ok().stdout;
    events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[name].take()).collect()
}

/// A team that has a history and no agent, so that nothing more is logged. Returns its lines.
fn quiet_team() -> (World, Vec<String>) {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "pay 10", "delivered");
    world.gang(["drop", "w"]).run().ok();
    let text = fs::read_to_string(world.path(LIVE)).unwrap();
    (world, text.split_inclusive('\n').map(str::to_owned).collect())
}

fn append(world: &World, path: &str, text: &str) {
    let mut file = fs::File::options().append(true).open(world.path(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

/// Each way to spoil a log, with what `--verify` says of it.
fn spoilt(lines: &[String]) -> Vec<(String, String)> {
    let (paid, last) = (lines.iter().position(|l| l.contains("pay 10")).unwrap(), lines.len() - 1);
    let with = |index: usize, text: &str| {
        [lines[..index].concat(), text.to_owned(), lines[index + 1..].concat()].concat()
    };
    let cases = [
        (with(paid, &lines[paid].replace("pay 10", "pay 99")), paid, "was changed"),
        (with(0, &lines[0].replace("\"w\"", "\"x\"")), 0, "was changed"),
        (with(last, &lines[last].replace("\"at\":\"2", "\"at\":\"1")), last, "was changed"),
        (with(paid, ""), paid, "is missing"),
        (with(0, ""), 0, "is missing"),
        (with(paid, "\n"), paid, "is missing"),
        (with(paid, &format!("{}\n", &lines[paid][..40])), paid, "is missing"),
        (with(paid, "a note\n"), paid, "is not a log entry"),
        (with(paid, &lines[paid].repeat(2)), paid + 1, "is missing or out of place"),
        (with(last, ""), last, "is missing: the log's end has been cut off"),
        (with(last, &lines[last][..40]), last, "is missing: the log's end has been cut off"),
        (lines[..2].concat(), 2, "is missing: the log's end has been cut off"),
        (String::new(), 0, "is missing"),
        (lines.concat().replace('\n', "\r\n"), 0, "was changed: it was saved with CRLF"),
    ];
    cases.map(|(text, index, fault)| (text, format!("seq {} {fault}", index + 1))).into()
}

#[test]
fn verify_finds_an_edited_line_a_removed_line_and_a_cut_tail() {
    let (world, lines) = quiet_team();
    let verified = format!("exit 0\n--- stdout\nverified {} events\n", lines.len());
    assert_eq!(log(&world, "--verify").to_string(), verified);
    for (text, fault) in spoilt(&lines) {
        world.write(LIVE, text);
        assert_eq!(log(&world, "--verify").exits(3).says(&fault).stdout, "");
    }
}

#[test]
fn verify_finds_the_same_in_a_retained_log_and_in_a_copy_of_it() {
    let (world, _) = quiet_team();
    let retained = world.gang(["down", "-y"]).run().ok().stdout.trim_end().to_owned();
    let whole = fs::read_to_string(&retained).unwrap();
    let lines: Vec<_> = whole.split_inclusive('\n').map(str::to_owned).collect();
    for file in ["copy.jsonl", &retained] {
        let verify = |text: &str| {
            fs::write(world.path("work").join(file), text).unwrap();
            log(&world, &format!("--verify {file}"))
        };
        assert_eq!(verify(&whole).ok().stderr, "");
        for (text, fault) in spoilt(&lines) {
            verify(&text).exits(3).says(&fault);
        }
    }

    let elsewhere = World::new();
    elsewhere.write("work/copy.jsonl", whole);
    log(&elsewhere, "--verify copy.jsonl").ok().says("a cut end would not show");
}

#[test]
fn later_events_do_not_hide_a_cut() {
    let (world, lines) = quiet_team();
    world.write(LIVE, lines[..lines.len() - 1].concat());
    world.hitch("again", Harness::Sim);
    log(&world, "--verify").exits(3).says(&format!("seq {} is missing", lines.len()));
}

#[test]
fn the_log_goes_on_past_a_line_that_a_crash_tore() {
    let (world, lines) = quiet_team();
    append(&world, LIVE, &format!(r#"{{"seq":{},"prev":"ab"#, lines.len() + 1));
    let torn = format!("line {} was torn by a crash", lines.len() + 1);
    log(&world, "--verify").ok().says(&torn);

    world.hitch("again", Harness::Sim);
    log(&world, "--verify").ok().says(&torn);
    let seqs = field(log(&world, "--all").says("holds no valid event"), "seq");
    assert!(seqs.len() > lines.len() && seqs.iter().zip(1..).all(|(seq, due)| seq == due));
}

#[test]
fn a_lost_head_is_made_anew() {
    let (world, _) = quiet_team();
    fs::remove_file(world.path(LIVE).with_extension("head")).unwrap();
    world.hitch("again", Harness::Sim);
    assert_eq!(log(&world, "--verify").ok().stderr, "");
}

#[test]
fn an_unreadable_log_is_an_error() {
    let (world, _) = quiet_team();
    let path = world.path(LIVE);
    let check = |status, cause| {
        for words in ["", "--all", "--follow", "--verify"] {
            assert_eq!(log(&world, words).exits(status).says(LIVE).says(cause).stdout, "");
        }
    };
    fs::remove_file(&path).unwrap();
    check(1, "cannot read");
    std::os::unix::fs::symlink(&path, &path).unwrap();
    check(1, "cannot read");
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    check(3, "not a regular file");
    log(&world, "/dev/stdin").exits(3).says("not a regular file");
}

#[test]
fn a_hitch_id_follows_an_agent_across_a_rename() {
    let world = World::with_agent(Harness::Sim);
    world.hitch("other", Harness::Sim);
    let id = world.status("w")["hitch_id"].as_str().unwrap().to_owned();
    world.gang(["rename", "w", "v"]).run().ok();
    world.send("v", "hello", "delivered");

    let names =
        |agent: &str| field(log(&world, &format!("--type send_queued --agent {agent}")), "name");
    assert_eq!(names("w"), ["w"]);
    assert_eq!(names("v"), ["v"]);
    assert_eq!(names(&id), ["w", "v"]);
    assert!(names("nobody").is_empty());
    log(&world, "--type send_qeued").ok().says("did you mean `send_queued`?");
}

#[test]
fn the_limit_keeps_the_latest_matches_and_says_when_there_are_more() {
    let world = World::new();
    let event = |seq: u64| {
        let kind = if seq.is_multiple_of(100) { "context" } else { "limits" };
        // Some lines are longer than the pieces in which the file is read.
        let reason = "x".repeat(if seq.is_multiple_of(70) { 150_000 } else { 300 });
        let readings = [json!({"kind": kind})];
        json!({"seq": seq, "type": "observation", "reason": reason, "readings": readings})
    };
    world.write("work/l", (1..=300).map(|seq| format!("{}\n", event(seq))).collect::<String>());
    for (flags, seqs, is_cut) in [
        ("", Vec::from_iter(101..=300), true),
        ("--limit 1", vec![300], true),
        ("--limit 299", Vec::from_iter(2..=300), true),
        ("--limit 300", Vec::from_iter(1..=300), false),
        ("--all", Vec::from_iter(1..=300), false),
        ("--type context --limit 2", vec![200, 300], true),
        ("--type context --limit 3", vec![100, 200, 300], false),
    ] {
        let output = log(&world, &format!("l {flags}"));
        let note = format!("showing the last {}; use --limit N or --all\n", seqs.len());
        assert_eq!(output.stderr, if is_cut { &note } else { "" }, "{flags}");
        assert_eq!(field(output, "seq"), seqs, "{flags}");
    }
}

#[test]
fn every_intact_event_of_a_damaged_file_is_printed() {
    let world = World::new();
    let [a, b, c] = [1, 2, 3].map(|seq| format!(r#"{{"seq":{seq},"type":"tick"}}"#));
    let clean = format!("{a}\n{b}\n{c}\n");
    world.write("work/l", format!("\u{feff}{a}\r\n\r\n  {b} \r\n{c}"));
    assert_eq!(log(&world, "l").to_string(), format!("exit 0\n--- stdout\n{clean}"));

    world.write("work/l", format!("{a}\n\0\0\n{}{b}\n[]\n{c}\n{}", &b[..12], &c[..5]));
    for words in ["l", "l --limit 3"] {
        let output = log(&world, words).ok();
        assert_eq!(output.stdout, clean);
        assert_eq!(output.stderr.matches("holds no valid event").count(), 4, "{output}");
    }

    world.write("work/l", format!("{a}\n{}\n\0\0\n{{\"w\"}}\n{c}\n", &b[..12]));
    for words in ["l --agent w", "l --agent w --pretty"] {
        let output = log(&world, words).ok();
        assert_eq!(output.stderr.matches("holds no valid event").count(), 3, "{output}");
    }
}

#[test]
fn follow_prints_each_event_once_and_ends_with_its_team() {
    let world = World::with_agent(Harness::Sim);
    let all = world.gang(["log", "--follow", "--all"]).spawn();
    let mail = world.gang(["log", "-f", "--type", "send_queued"]).spawn();
    let first = all.line();
    assert!(mail.line().contains(r#""purpose":"startup""#));
    world.send("w", "just now", "delivered");
    assert!(mail.line().contains("just now"));

    // The followers are held up until a new team has taken the old one's name.
    let followers = [all.pid(), mail.pid()].map(|pid| pid.to_string());
    let signal = |name| world.command("sh").args(["-c", name, "sh"]).args(&followers).run().ok();
    signal(r#"kill -STOP "$@""#);
    let retained = world.gang(["down", "-y"]).run().ok().stdout;
    world.hitch("next", Harness::Sim);
    signal(r#"kill -CONT "$@""#);

    assert_eq!(mail.wait().ok().stdout, "");
    let printed = format!("{first}\n{}", all.wait().ok().stdout);
    assert_eq!(printed, fs::read_to_string(retained.trim_end()).unwrap());
}

#[test]
fn follow_waits_for_the_rest_of_a_line() {
    let world = World::new();
    let path = world.write("work/l", "{\"type\":\"one\"}\n{\"type\":");
    let following = world.gang(["log", "l", "--follow"]).spawn();
    assert_eq!(following.line(), r#"{"type":"one"}"#);
    append(&world, "work/l", "\"two\"}\n");
    assert_eq!(following.line(), r#"{"type":"two"}"#);
    fs::remove_file(path).unwrap();
    assert_eq!(following.wait().to_string(), "exit 0\n");
}
