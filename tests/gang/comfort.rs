//! What makes gang pleasant at a terminal: help, completions, colour, progress and the timeline.

use regex::Regex;

use crate::support::{Harness, World};

const SIZE: (u16, u16) = (100, 30);

#[test]
fn the_help_starts_with_a_newcomers_commands_and_has_every_other_in_a_group() {
    let help = World::new().gang(["--help"]).run().ok().stdout;
    assert!(!help.contains("\nOther:"), "give these a group in src/cli/help.rs:\n{help}");
    let first_screen: Vec<_> = help.lines().take(20).collect();
    for command in ["demo", "up", "hitch", "top", "send", "attach", "down", "doctor"] {
        let line = format!("  {command} ");
        assert!(first_screen.iter().any(|shown| shown.starts_with(&line)), "{help}");
    }
    for command in <gang::cli::Cli as clap::CommandFactory>::command().get_subcommands() {
        let listed = help.matches(&format!("\n  {} ", command.get_name())).count();
        assert_eq!(listed, usize::from(!command.is_hide_set()), "{command}");
    }
}

#[test]
fn bash_completes_commands_and_names() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["hitch", "zebra", "-csim", "--team", "plains"]).run().ok();
    world.gang(["rename", "w", "walrus"]).run().ok();
    world.write("home/rc", "source <(gang completions bash); PS1='ready> '");
    let pane = world.console(SIZE, "bash --rcfile ~/rc");
    world.see(&pane, "ready>");
    for (typed, completed) in [
        ("gang atta\tw\t", "gang attach walrus"),
        ("gang send w\t", "gang send walrus"),
        ("gang --team p\tdrop z\t", "gang --team plains drop zebra"),
        ("gang hitch w\t -c si\t-r rev\t--split w\t", "hitch w -c sim -r reviewer --split walrus"),
    ] {
        world.type_text(&pane, &format!("\x15{typed}"));
        world.see(&pane, completed);
    }
    world.gang(["completions", "tcsh"]).run().exits(2).says("bash, elvish, fish");
}

#[test]
fn the_man_page_has_every_command_flag_and_setting() {
    let page = World::new().gang(["man"]).run().ok().stdout;
    for part in [".TH gang 1", ".SS \"gang evidence verify\"", r"\-\-live\-only", ".B GANG_NOTIFY"]
    {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("herald"));
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let world = World::with_agent(Harness::Sim);
    for command in ["gang roster", "gang log --pretty", "gang status nobody", "gang help"] {
        for (setting, coloured) in
            [("", true), ("NO_COLOR=", true), ("NO_COLOR=1", false), ("TERM=dumb", false)]
        {
            let pane = world.console(SIZE, &format!("{setting} {command}"));
            assert_eq!(
                world.written(&pane, "\nexit ").contains('\x1b'),
                coloured,
                "{setting} {command}"
            );
        }
        let pane = world.console(SIZE, &format!("{command} 2>&1 | cat"));
        assert!(!world.written(&pane, "\nexit ").contains('\x1b'), "{command}");
    }
}

#[test]
fn slow_commands_show_progress_and_leave_no_trace_of_it() {
    let mut world = World::new();
    let slow = "#!/bin/sh\nuntil rm ~/go 2>/dev/null; do sleep 0.1; done\nexec gang \"$@\"\n";
    let slow = world.write("bin/slow", slow);
    world.command("chmod").args(["+x"]).args([&slow]).run().ok();
    world.write("collars/sim.cue", "collar: launch: command: \"slow\"\n");
    world.set_env("GANG_COLLARS", world.path("collars"));
    let follow = |command: &str, progress: &str, gate: &str, output: &str| {
        let pane = world.console(SIZE, command);
        world.see(&pane, progress);
        world.write(gate, "");
        world.see(&pane, "exit ");
        assert_eq!(world.screen(&pane).split_whitespace().collect::<Vec<_>>().join(" "), output);
    };
    let hitch = "gang hitch w -c sim -t '@@gate done'";
    follow(hitch, "starting w: waiting for its harness", "home/go", "w delivered exit 0");
    follow("gang wait w --timeout 1m", "waiting for w: busy", "work/done", "exit 0");
    world.tmux(["kill-pane", "-t", &world.pane("w")]);
    follow("gang restore", "restoring: 0 of 1 up", "home/go", "w delivered exit 0");
}

#[test]
fn a_second_up_offers_the_way_back_and_another_team() {
    let world = World::new();
    world.gang(["up", "-c", "sim"]).run().ok();
    let back = format!("`gang attach lead` shows it, at work in {};", world.path("work").display());
    world.gang(["up", "-c", "sim"]).run().exits(3).says(&back).says("gang up --team NAME");
}

#[test]
fn a_shell_in_a_teams_session_acts_on_that_team() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["hitch", "zebra", "-csim", "--team", "plains"]).run().ok();
    let shell = ["sh", "-c", "gang roster; exec cat"];
    let pane =
        world.tmux(["new-window", "-dPF", "#{pane_id}", "-t", "=plains:"].iter().chain(&shell));
    world.see(&pane, "zebra");
}

#[test]
fn the_pretty_log_is_a_timeline_without_bookkeeping() {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "first line\nsecond line", "delivered");
    world.gang(["drop", "w"]).run().ok();
    let pretty = |args: &[&str]| {
        let output = world.gang(["log", "--pretty"]).args(args).run().ok().stdout;
        Regex::new(r"(?m)^\w+day \d+ \w+ \d{4}\n|^  \d\d:\d\d:\d\d  ")
            .unwrap()
            .replace_all(&output, "")
            .into_owned()
    };
    let all = pretty(&[]);
    assert!(all.starts_with("w was hitched\n") && !all.contains("hook"), "{all}");
    assert!(
        all.contains("(op) → w: first line second line\n") && all.contains("w got the message\n")
    );
    assert_eq!(pretty(&["--limit", "1"]), "w was dropped\n");
    assert_eq!(pretty(&["--type", "hitch_spawned"]), "w · hitch spawned\n");
}

#[test]
fn a_message_goes_to_several_or_to_all() {
    let world = World::with_agent(Harness::Sim);
    for name in ["x", "y"] {
        world.hitch(name, Harness::Sim);
    }
    let send = |args: &[&str]| world.gang(["send", "--from", "op"]).args(args).run();
    let receipts = |stdout: &str| -> Vec<String> {
        stdout
            .lines()
            .filter_map(|line| Some(line.split_once('\t')?.1.replace('\t', " ")))
            .collect()
    };
    assert_eq!(receipts(&send(&["y, w,y", "to two"]).ok().stdout), ["delivered y", "delivered w"]);
    assert_eq!(
        receipts(&world.as_agent("x", "echo to the rest | gang send --all")),
        ["delivered w", "delivered y"]
    );

    let before = world.events_of("send_queued").len();
    send(&["w,nobody", "to none"]).exits(3).says("no agent named `nobody`");
    send(&["w,", "to none"]).exits(2);
    send(&["--all", "w", "to none"]).exits(2);
    assert_eq!(world.events_of("send_queued").len(), before);

    world.tmux(["kill-pane", "-t", &world.pane("w")]);
    assert_eq!(world.status("w")["status"], "failed");
    let partly = send(&["w,y", "to one"]).exits(3).says("to w: w is failed");
    assert_eq!(receipts(&partly.stdout), ["delivered y"]);
    assert_eq!(receipts(&send(&["--all", "to all"]).ok().stdout), ["delivered x", "delivered y"]);
}
