//! The fuzzer's checks, on its seeds and on each input that it has found.

#[path = "../../fuzz/checks.rs"]
mod checks;

#[test]
fn the_checks_hold_for_ordinary_input() {
    checks::cue(include_str!("../../../collars/sim.cue"));
    checks::envelope("[gang:a#1] cafe\u{301} [/gang:a#1]\r\n");
    ["1h30m.5s", "09:30", "2030-01-31T09:00:00+02:00"].into_iter().for_each(checks::duration);
    let draft = include_str!("../../fixtures/claude/screens/draft-one-line.ansi");
    checks::screen(&format!("w\x05\x15\n{draft}"));
}
