//! Screens captured from the real harnesses. Each file's name gives its true state.

use std::fs;
use std::path::Path;

use gang::collar::Collars;
use gang::harness::screen;
use gang::model::observation::{Composer, Cursor, InputState, View, Work};
use gang::tmux::Capture;

fn read(harness: &str, name: &str, width: usize, title: &str, cursor: Cursor) -> View {
    let path = fixtures(harness).join(format!("{name}.ansi"));
    let capture = Capture {
        screen: fs::read_to_string(path).unwrap(),
        width,
        title: Some(title.to_owned()).filter(|title| !["-", "hostname"].contains(&title.as_str())),
        input: InputState { cursor, ..InputState::default() },
        ..Capture::default()
    };
    let collar = Collars::new(None, |_| Ok(None)).get_checked(&harness.parse().unwrap()).unwrap();
    screen::read(&collar, &capture, Default::default()).unwrap()
}

fn fixtures(harness: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{harness}/screens"))
}

/// Reads every screen in the harness's index, and checks that the index lists them all.
fn check_all(harness: &str, view: impl Fn(&[&str]) -> View) {
    let index = fs::read_to_string(fixtures(harness).join("index.tsv")).unwrap();
    let rows: Vec<Vec<_>> = index.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len() + 1, fs::read_dir(fixtures(harness)).unwrap().count());
    let wrong: Vec<_> = rows.iter().filter_map(|row| misreading(row[0], &view(row))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn misreading(name: &str, view: &View) -> Option<String> {
    let is = |word| name.split('-').any(|part| part == word);
    let composer_right = match &view.composer {
        Composer::Dialog(_) => is("dialog"),
        Composer::Folded(..) => is("collapsed"),
        Composer::Draft(text) => is("draft") && !is("collapsed") && !text.is_empty(),
        Composer::Empty => !is("dialog") && !is("draft") && !is("missing"),
        Composer::Missing => is("missing"),
    };
    let work_right = match view.work {
        // A dialog outranks whatever goes on behind it.
        _ if is("dialog") => true,
        Work::Compacting => is("compacting") || is("precompact"),
        Work::Busy => is("busy") && !is("compacting"),
        Work::Idle => !is("busy") && !is("compacting"),
    };
    let queue_right = view.queue.is_empty() != (is("steer") || is("input"));
    let ready_right = name != "booting" || !view.titled;
    (!(composer_right && work_right && queue_right && ready_right))
        .then(|| format!("{name}: {:?}, {:?}, queue {:?}", view.composer, view.work, view.queue))
}

fn number(text: &str) -> usize {
    text.parse().unwrap()
}

#[test]
fn every_claude_screen_is_read_as_its_true_state() {
    check_all("claude", |row| {
        let ((width, _), (x, y)) =
            (row[1].split_once('x').unwrap(), row[2].split_once(',').unwrap());
        let cursor = Cursor { x: number(x), y: number(y), visible: false };
        read("claude", row[0], number(width), row[3], cursor)
    });
}

#[test]
fn every_codex_screen_is_read_as_its_true_state() {
    check_all("codex", |row| {
        let cursor = Cursor { x: number(row[1]), y: number(row[2]), visible: row[3] == "1" };
        read("codex", row[0], if row[0].starts_with("narrow") { 60 } else { 100 }, row[4], cursor)
    });
}

#[test]
fn every_gemini_and_opencode_screen_is_read_as_its_true_state() {
    for harness in ["gemini", "opencode"] {
        check_all(harness, |row| {
            let cursor = Cursor { x: number(row[2]), y: number(row[3]), visible: row[4] == "1" };
            read(harness, row[0], number(row[1]), row[5], cursor)
        });
    }
}

#[test]
fn a_busy_codex_screen_caught_with_its_cursor_hidden_is_not_a_dialog() {
    let index = fs::read_to_string(fixtures("codex").join("index.tsv")).unwrap();
    let name = index.lines().filter_map(|row| row.split('\t').next()).find(|name| {
        let screen = fs::read_to_string(fixtures("codex").join(format!("{name}.ansi")));
        name.starts_with("busy") && screen.unwrap().contains("to interrupt")
    });
    let view = read("codex", name.unwrap(), 100, "work", Cursor::default());
    assert_eq!(view.composer, Composer::Missing);
}
