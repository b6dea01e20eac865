//! The dashboard, driven by keys in real tmux.

use std::fs;

use regex::Regex;

use crate::support::{Harness, World, on_each};

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (180, 50);

#[track_caller]
fn top(world: &World, size: (u16, u16)) -> String {
    let pane = world.console(size, "gang top");
    world.see(&pane, "▌");
    pane
}

/// Waits until the pane matches the pattern, in which `^` and `$` are a row's ends.
#[track_caller]
fn shows(world: &World, pane: &str, pattern: &str) {
    let regex = Regex::new(&format!("(?m){pattern}")).unwrap();
    world.until(pattern, || regex.is_match(&world.screen(pane)).then_some(()));
}

fn hitch_under(world: &World, hitcher: &str, name: &str) {
    assert!(world.as_agent(hitcher, &format!("gang hitch {name} -c sim")).ends_with("exit 0\n"));
    world.idle(name);
}

#[test]
fn agents_are_a_tree_with_those_that_need_a_person_first() {
    let world = World::with_agent(Harness::Sim);
    hitch_under(&world, "w", "a");
    hitch_under(&world, "w", "b");
    hitch_under(&world, "b", "c");
    world.send("a", "@@tokens 100000 @@limits 90 9000", "delivered");
    let pane = top(&world, SMALL);
    shows(
        &world,
        &pane,
        r"^▌ w +○ idle.*\n  ├ a +○ idle +sim-\w+ +━━━━──── +50% +\+\d+ \w\w\n  └ b .*\n    └ c ",
    );

    world.send("c", "@@ask rm -r build", "delivered");
    world.becomes("c", "blocked");
    world.send("c", "and then this", "queued");
    shows(
        &world,
        &pane,
        r"^▌ w .*\n  ├ b .*\n  │ └ c +▲ blocked .* 1\n  │ +a dialog waits for your answer\n  └ a ",
    );
    shows(&world, &pane, "1 needs you +3 idle +1 message waits");

    world.keys(&pane, ["n"]);
    world.see(&pane, "Do you want to proceed?");
    world.see(&pane, "(op) → c: and then this");
    world.tmux(["resize-window", "-t", &pane, "-x", "180", "-y", "50"]);
    shows(&world, &pane, r"^▌ │ └ c +▲ blocked .* a dialog waits for your answer");
    shows(&world, &pane, "^─ c sim .*─ events ─");

    // The selection follows the agent when the rows move back.
    world.keys(&world.pane("c"), ["Escape"]);
    shows(&world, &pane, r"^  ├ a .*\n  └ b .*\n▌   └ c +○ idle");
    world.keys(&pane, ["q"]);
    world.see(&pane, "exit 0");
}

on_each!(keys_send_interrupt_compact_and_drop, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let pane = top(&world, LARGE);
    world.keys(&pane, ["s"]);
    world.type_text(&pane, "héllo from the top @@gate never\r");
    world.see(&pane, "To w: delivered");
    assert_eq!(world.arrivals(harness, "héllo from the top"), 1);
    world.see(&pane, "[gang:self-declared:operator#");
    world.see(&pane, "● busy");

    world.keys(&pane, ["i", "y"]);
    world.see(&pane, "Interrupted w");
    world.idle("w");
    world.keys(&pane, ["c", "y"]);
    world.see(&pane, "w was compacted");
    world.keys(&pane, ["d", "y"]);
    world.see(&pane, "No agents.");
    world.see(&pane, "Dropped w");
    world.gang(["status", "w"]).run().exits(3);
});

#[test]
fn nothing_is_done_without_a_yes_and_no_text_is_lost() {
    let world = World::with_agent(Harness::Sim);
    let pane = top(&world, SMALL);
    world.keys(&pane, ["d"]);
    world.see(&pane, "Drop w, and end all that it started?");
    world.keys(&pane, ["Enter"]);
    world.type_text(&pane, "\x1b[200~dy\x1b[201~");
    world.keys(&pane, ["s"]);
    world.type_text(&pane, "one oops\x17\x1b[200~two\rthree\x1b[201~");
    world.see(&pane, "To w: one two↵three");
    world.keys(&pane, ["C-c", "?"]);
    world.see(&pane, "puts the text aside");
    world.keys(&pane, ["Space"]);
    assert_eq!(world.events_of("drop_started").len(), 0);

    world.send("w", "@@exit 7", "delivered");
    shows(&world, &pane, r"× failed.*\n.*exited with status 7");
    world.keys(&pane, ["s", "Enter"]);
    world.see(&pane, "w is failed");
    world.gang(["restore"]).run().ok();
    world.keys(&pane, ["s", "Enter"]);
    assert_eq!(world.arrivals(Harness::Sim, "one two\nthree"), 1);
}

#[test]
fn the_feed_has_a_repeated_warning_once_and_repeated_mail_each_time() {
    let world = World::with_agent(Harness::Sim);
    for _ in 0..2 {
        world.send("w", "again", "delivered");
        world.idle("w");
    }
    for _ in 0..2 {
        world.submit(&world.pane("w"), "@@ask true");
        world.see(&world.pane("w"), "Do you want to proceed?");
        world.becomes("w", "blocked");
        world.keys(&world.pane("w"), ["Enter"]);
        world.becomes("w", "idle");
    }
    world.send("w", "last", "delivered");
    let feed = ["→ w: again", "→ w: again", "w is at a dialog", "→ w: last"];
    shows(&world, &top(&world, LARGE), &feed.join("\n.*"));
}

#[test]
fn a_long_list_scrolls_and_no_size_is_too_small() {
    let world = World::new();
    for number in 1..=12 {
        world.gang(["hitch", &format!("{}{number}", "long-".repeat(number)), "-csim"]).run().ok();
    }
    let pane = top(&world, SMALL);
    world.see(&pane, "1/12");
    world.keys(&pane, ["End", "k"]);
    world.see(&pane, "11/12");
    shows(&world, &pane, r"^▌ long-.*… +[○●] \w+");
    for (columns, rows) in [("20", "5"), ("2", "2"), ("80", "24")] {
        world.tmux(["resize-window", "-t", &pane, "-x", columns, "-y", rows]);
        world.keys(&pane, ["s", "x", "C-c", "Up"]);
    }
    world.see(&pane, "8/12");
}

#[test]
fn attaching_from_outside_tmux_comes_back_on_detach() {
    let world = World::with_agent(Harness::Sim);
    let pane = world.console(SMALL, "env -u TMUX -u TMUX_PANE gang top");
    world.see(&pane, "▌ w");
    world.keys(&pane, ["Enter"]);
    world.see(&pane, "[gangline]");
    world.type_text(&pane, "quid");
    world.see(&world.pane("w"), "quid");
    world.keys(&pane, ["C-b", "d"]);
    world.see(&pane, "▌ w");
    world.keys(&pane, ["q"]);
    world.see(&pane, "exit 0");
}

#[test]
fn in_a_popup_attaching_closes_it_on_the_agent() {
    let world = World::with_agent(Harness::Sim);
    let second = world.hitch("second", Harness::Sim);
    let client = world.attached();
    world.tmux(["bind-key", "g", "display-popup", "-E", "-w", "90%", "-h", "90%", "gang top"]);
    world.keys(&client, ["C-b", "g"]);
    world.see(&client, "▌ w");
    world.keys(&client, ["j", "Enter"]);
    world.until("the popup to close", || (!world.screen(&client).contains('┌')).then_some(()));
    assert_eq!(world.tmux(["list-clients", "-F", "#{pane_id}"]), second);
}

#[test]
fn control_sequences_in_a_pane_a_reason_or_the_log_reach_no_terminal() {
    const HOSTILE: &str =
        "\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[?5h\x1b[6n\x1b(0\u{9b}2J\u{202e}";
    let world = World::with_agent(Harness::Sim);
    let pane = top(&world, LARGE);
    let tty = world.tmux(["display", "-p", "-t", &world.pane("w"), "#{pane_tty}"]);
    let link = "\x1b]8;;http://owned\x1b\\\x1b[5;8mpane-text\x1b]8;;\x1b\\";
    fs::write(tty, format!("\x1b[9;1H{link}\u{202e}\x1b]0;owned\x07\x1b(0q\x1b(B")).unwrap();
    world.see(&pane, "pane-text");

    // gang refuses such mail, so it can only be in a log that was written to by hand.
    let mut event = world.events_of("send_queued").remove(0);
    event["envelope"]["from"] = serde_json::json!({"kind": "self_declared", "name": HOSTILE});
    event["envelope"]["message"]["text"] = "mail-text\x1b]0;owned\x07\x1b[?5h".into();
    let log = world.path("state/teams/gangline/log.jsonl");
    let mut log = fs::OpenOptions::new().append(true).open(log).unwrap();
    std::io::Write::write_all(&mut log, format!("{event}\n").as_bytes()).unwrap();
    world.see(&pane, "mail-text");
    world
        .gang(["hitch", "odd", "-csim", "-d"])
        .args([world.write(format!("{HOSTILE}/x"), "").parent().unwrap()])
        .run()
        .ok();
    world.see(&pane, "odd was hitched");
    world.keys(&pane, ["j", "s"]);
    world.type_text(&pane, "\x1b[200~typed\x1b]0;owned\x07\x1b[201~");
    world.see(&pane, "To odd: typed");
    world.keys(&pane, ["C-c", "q"]);

    let own =
        r"\x1b\[(?:\d+;\d+H|(?:[0-4]|7|9|[2-4]\d|59|[34]8;5;\d+|;)*m|2J|\?(?:25|1049|2004)[hl])";
    let written = world.written(&pane, "exit 0");
    let rest = Regex::new(own).unwrap().replace_all(&written, "");
    let stray = |c: char| c.is_control() && !"\r\n".contains(c) || c == '\u{202e}';
    assert!(!rest.contains(stray), "{rest:?}");
}

#[test]
fn it_looks_at_no_pane_but_the_selected_one() {
    let world = World::with_agent(Harness::Sim);
    let (selected, other) = (world.pane("w"), world.hitch("other", Harness::Sim));
    let spy = "#!/bin/sh\ntee -a \"$HOME/asked\" | tmux \"$@\"\n";
    let spy = world.write("bin/spy", spy);
    world.command("chmod").args(["+x"]).args([&spy]).run().ok();
    let pane = world.console(LARGE, "GANG_TMUX=spy gang top");
    world.send("other", "@@gate never", "delivered");
    shows(&world, &pane, "other +● busy");
    world.send("w", "@@say the pane is live", "delivered");
    world.see(&pane, "● the pane is live");
    let asked = fs::read_to_string(world.path("home/asked")).unwrap();
    assert!(asked.contains(&format!("'{selected}'")) && !asked.contains(&format!("'{other}'")));
}

#[test]
fn it_needs_a_terminal_and_a_team_and_ends_with_the_team() {
    let world = World::new();
    world.see(&world.console(SMALL, "gang top"), "there is no team named");
    world.hitch("w", Harness::Sim);
    world.gang(["top"]).run().exits(3).says("needs a terminal");
    let pane = world.console(SMALL, "NO_COLOR=1 gang top");
    world.see(&pane, "You have no assignment");
    let coloured = Regex::new(r"\x1b\[(?:\d+;)*[34][0-8]\b").unwrap();
    assert!(!coloured.is_match(&world.tmux(["capture-pane", "-p", "-e", "-t", &pane])));
    world.gang(["down", "-y"]).run().ok();
    world.see(&pane, "the team has been taken down");
}

#[test]
fn the_script_takes_the_picture() {
    let world = World::new();
    let svg = world.command(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/picture")).run().ok().stdout;
    assert!(svg.contains(">▲blocked<") && svg.ends_with("</svg>\n"), "{svg}");
}
