//! Flags, help, errors and standard output, which every command shares.

use super::gang;
use crate::support::{Harness, World};

#[test]
fn a_flag_takes_one_dash_or_two_and_stands_anywhere() {
    let world = World::new();
    for words in [
        "config --team api",
        "config --team=api",
        "config -team api",
        "config -team=api",
        "--team api config",
        "-team other config --team api",
    ] {
        assert!(gang(&world, words).ok().stdout.contains("GANG_SESSION=api\tflag\n"), "{words}");
    }
}

#[test]
fn a_one_letter_flag_also_takes_its_value_attached() {
    let world = World::new();
    for flag in ["-csim", "-c sim", "-c=sim", "--c sim", "-collar sim", "--collar=sim"] {
        let models = gang(&world, &format!("models {flag}")).ok().stdout;
        assert_eq!(models, "sim-large  low,medium,high\nsim-small  low,medium,high\n", "{flag}");
    }
}

#[test]
fn a_switch_takes_true_or_false_and_the_last_one_counts() {
    let world = World::new();
    for (flags, on) in [
        ("-json", true),
        ("--json=true", true),
        ("--json=false", false),
        ("--json --json=false", false),
        ("--json=false --json --json", true),
        ("--json --limit 1 --all=false", true),
    ] {
        let stdout = gang(&world, &format!("roster {flags}")).ok().stdout;
        assert_eq!(stdout.starts_with('{'), on, "{flags}");
    }
    gang(&world, "roster --json=yes").exits(2).says("--json takes only =true or =false");
}

#[test]
fn text_that_looks_like_a_flag_can_be_sent() {
    let world = World::with_agent(Harness::Sim);
    let cases: [&[&str]; 6] = [
        &["--", "--help"],
        &["--", "--clear"],
        &["- first, a list"],
        &["-5"],
        &["--force was the cause"],
        &["roster"],
    ];
    for words in cases {
        world.gang(["send", "w", "--from", "op"]).args(words).run().ok();
        let text = format!("] {} [/gang:", words.last().unwrap());
        assert_eq!(world.arrivals(Harness::Sim, &text), 1);
    }
}

#[test]
fn help_wins_over_any_mistake_and_needs_no_settings() {
    let world = World::new();
    world.write("config/config", "broken");
    let help = gang(&world, "help send").ok().stdout;
    assert!(help.contains("Usage: gang send [OPTIONS] <NAME> [BODY]"), "{help}");
    for words in [
        "send --help",
        "send -help",
        "--help send",
        "send a:b c d --at never --bogus --clear=maybe --help",
        "send w --from --help",
    ] {
        let output = gang(&world, words).ok();
        assert_eq!((&output.stdout, &*output.stderr), (&help, ""), "{words}");
    }
    for words in ["", "help", "-h", "--help"] {
        let help = gang(&world, words).ok().stdout;
        assert!(help.contains("\n  hitch ") && help.contains("Exit status"), "{help}");
        assert!(!help.contains("courier"), "{help}");
    }
    for words in ["version", "--version", "-version"] {
        let version = concat!("gang ", env!("CARGO_PKG_VERSION"), "\n");
        assert_eq!(gang(&world, words).ok().stdout, version);
    }
}

#[test]
fn bad_usage_names_the_problem_and_then_the_usage() {
    let world = World::new();
    for (words, problem) in [
        ("send", "<NAME>"),
        ("send w two words", "quote the whole text"),
        ("send w --form op", "'--from'"),
        ("send w --from", "a value is required"),
        ("send a/b", "ASCII letters"),
        ("send w --from hitch", "gang signs its own messages"),
        ("send w --at 5", "HH:MM"),
        ("send w --at -5s", "a positive duration"),
        ("send w --at 0", "above zero"),
        ("send w --at 1h --live-only", "cannot be used with"),
        ("send w --clear text", "cannot be used with"),
        ("send w --clear --at 1h", "cannot be used with"),
        ("wait w --timeout 1d", "1h30m"),
        ("roster --limit 0", "above zero"),
        ("roster --limit -1", "above zero"),
        ("roster --limit 1 --all", "cannot be used with"),
        ("roster --team a.b", "a team name"),
        ("capture w -n x", "above zero"),
        ("hitch w -e high", "--model"),
        ("hitch w --vertical", "--split"),
        ("hitch w --split x --window 2", "cannot be used with"),
        ("hitch w -c sim -d nowhere", "nowhere is not a directory"),
        ("hitch w -c smi", "did you mean `sim`?"),
        ("up --window 2", "'--window'"),
    ] {
        let usage = format!("\nUsage: gang {} ", words.split(' ').next().unwrap());
        assert_eq!(gang(&world, words).exits(2).says(problem).says(&usage).stdout, "");
    }
    gang(&world, "sned").exits(2).says("'send'");
    gang(&world, "help sned").exits(2);
    gang(&world, "sender").exits(2).says("gang: name a command: add, list, remove\n");
    gang(&world, "--team api").exits(2).says("gang: name a command\n");
    assert!(!world.path("state").exists());
}

#[test]
fn an_error_cannot_drive_the_terminal() {
    let output = World::new().gang(["log", "\x1b]0;owned\x07"]).run().exits(1).says("owned");
    assert!(!output.stderr.contains(['\x1b', '\x07']), "{output:?}");
}

#[test]
fn acting_on_a_team_that_was_never_started_is_refused() {
    let world = World::new();
    for words in ["send w x", "status w", "wait w", "drop w", "down -y", "log", "receipt msg-1"] {
        gang(&world, words).exits(3).says("there is no team named `gangline`").says("gang up");
    }
    assert!(!world.path("state").exists());
}

#[test]
fn a_closed_pipe_is_success() {
    let world = World::with_agent(Harness::Sim);
    for words in ["help", "config", "roster --json", "capture w", "log --all", "log --follow"] {
        let script = format!("mkfifo p; true <p & exec 3>p; wait; rm p; gang {words} >&3");
        assert_eq!(world.command("sh").args(["-c", &script]).run().ok().stderr, "", "{words}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let output = World::new().command("sh").args(["-c", "gang config >/dev/full"]).run();
    output.exits(1).says("cannot write to standard output");
}
