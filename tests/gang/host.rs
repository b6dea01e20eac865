//! Other people's machines: their tmux settings, paths and locales, and what goes wrong on them.

use std::fs;

use crate::support::command::Command;
use crate::support::{Harness, World, is_running, on_each, processes, tools};

const TMUX_CONF: &str = r##"
set -g base-index 1
set -g pane-base-index 1
set -g renumber-windows on
set -g status-left 'mine '
set -g pane-border-status bottom
set -g pane-border-format 'border #P'
set -g default-command 'exec false'
set-hook -g after-new-window 'set -sa @windows +'
set-hook -ga after-new-window 'display-message -p "made one"'
set-hook -g pane-died 'set -g @died yes'
"##;

on_each!(a_users_tmux_settings_work_and_are_kept, [Sim, Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.write("home/.tmux.conf", TMUX_CONF);
    world.tmux(["new-session", "-d", "-s", "own", "cat"]);
    let globals = || world.tmux(["show", "-g", ";", "show", "-gw", ";", "show-hooks", "-g"]);
    let before = globals();

    world.hitch("first", Harness::Sim);
    let pane = world.hitch("w", harness);
    assert_eq!(world.show(&pane, "#I.#P #{@windows}"), "2.1 +");
    world.gang(["drop", "first"]).run().ok();
    assert_eq!(world.show(&pane, "#I"), "1");
    world.send("w", "renumbered", "delivered");
    assert_eq!(world.arrivals(harness, "] renumbered ["), 1);

    assert_eq!(world.show(&pane, "#{pane-border-status}"), "bottom");
    assert!(world.show(&pane, "#{E:pane-border-format}").ends_with(" border 1"));
    assert_eq!(world.show("own:", "#{pane-border-format}"), "border #P");
    assert_eq!(globals(), before);
});

#[test]
fn a_users_hook_still_hears_of_a_pane_that_dies() {
    let world = World::new();
    world.write("home/.tmux.conf", TMUX_CONF);
    let pane = world.hitch("w", Harness::Sim);
    world.mail("w", "@@exit 7").run();
    world.until("w to fail", || (world.status("w")["status"] == "failed").then_some(()));
    world.until("the hook", || (world.show(&pane, "#{@died}") == "yes").then_some(()));
}

#[test]
fn a_team_outlives_destroy_unattached_and_a_tmux_conf_with_a_mistake() {
    for conf in ["set -g destroy-unattached on", "set -g no-such-option 1", "new-session -d"] {
        let world = World::new();
        world.write("home/.tmux.conf", conf);
        world.hitch("w", Harness::Sim);
        world.send("w", "still here", "delivered");
    }
}

#[test]
fn teams_whose_names_share_a_start_are_never_confused() {
    let world = World::new();
    let gang = |team: &str, args: &[&str]| world.gang(args).args(["--team", team]).run();
    for team in ["api2", "api"] {
        gang(team, &["up", "-c", "sim"]).ok();
    }
    gang("api", &["hitch", "w", "-c", "sim"]).ok();
    let panes = || world.tmux(["list-panes", "-a", "-F", "#S #{@gang_name}"]);
    assert_eq!(panes(), "api lead\napi w\napi2 lead");

    gang("api", &["send", "lead", "--from", "op", "for the first"]).ok();
    world.see("=api:0", "for the first");
    assert!(!world.screen("=api2:").contains("for the first"));

    gang("api", &["down", "--yes"]).ok();
    assert_eq!(panes(), "api2 lead");
    gang("api", &["hitch", "w", "-c", "sim", "--window", "4"]).fails(3, "needs the team's");
    gang("api2", &["send", "lead", "--from", "op", "alive"]).ok();
}

#[test]
fn a_team_name_that_tmux_would_rewrite_is_refused_with_the_rule() {
    let world = World::new();
    let rule = "holds only ASCII letters, digits and `_` `-`";
    for name in ["api.v2", "api:v2", "$9"] {
        world.gang(["up", "-c", "sim", "--team", name]).run().fails(2, rule);
        world.gang(["up", "-c", "sim"]).env("GANG_SESSION", name).run().fails(2, rule);
    }
    assert!(!world.path("state").exists());
}

on_each!(an_agent_has_the_callers_variables_and_no_harnesss, [Sim, Claude, Codex], |harness| {
    let world = World::new().with(harness);
    let inside = [("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "x"), ("CODEX_SANDBOX", "x")];
    let within = |command| inside.iter().fold(command, |c, (name, v)| Command::env(c, name, v));
    within(world.tmux_command(["new-session", "-d", "cat"])).env("STALE", "1").run().ok();

    let late = "two\nlines; #{pid} $HOME";
    within(world.gang(["hitch", "w", "-c", harness.collar()])).env("LATE", late).run().ok();
    let agent = world.harness_process("w");
    assert_eq!(agent.variable("LATE"), Some(late));
    assert_eq!(agent.variable("TMUX_PANE"), Some(&*world.pane("w")));
    for name in inside.map(|(name, _)| name).into_iter().chain(["STALE"]) {
        assert_eq!(agent.variable(name), None, "{name}");
    }
});

on_each!(the_c_locale_and_awkward_paths_work, [Sim, Claude, Codex, Gemini, Opencode], |harness| {
    const ODD: &str = r#"it's "é" #{S} #[x] $y %h;"#;
    let mut world = World::new().with(harness);
    // A link would not do: gang finds its own real path.
    let gang = world.path("bin").join(ODD);
    // Gemini CLI's own shell tool refuses to run in a directory with such marks in its name.
    let dir = world.path("work").join(if harness == Harness::Gemini { "é ü" } else { ODD });
    [&gang, &dir].iter().for_each(|dir| fs::create_dir(dir).unwrap());
    world.command("cp").args([tools::GANG]).args([&gang]).run().ok();
    fs::remove_file(world.path("bin/gang")).unwrap();
    std::os::unix::fs::symlink(gang.join("gang"), world.path("bin/gang")).unwrap();
    world.set_env("GANG_STATE_ROOT", world.path("state").join(ODD));
    world.set_env("LANG", "C");
    world.set_env("LC_ALL", "C");
    if harness == Harness::Codex {
        // Codex extends its trust to a directory's children only within a repository.
        world.command("git").args(["init", "--quiet"]).run().ok();
    }

    world.gang(["hitch", "w", "-c", harness.collar(), "--dir"]).args([&dir]).run().ok();
    world.idle("w");
    assert_eq!(world.show(&world.pane("w"), "#{pane_current_path}"), dir.to_str().unwrap());
    world.send("w", "grüße 日本語", "delivered");
    assert_eq!(world.arrivals(harness, "] grüße 日本語 ["), 1);

    world.idle("w");
    world.hitch("peer", Harness::Sim);
    let reply = match harness {
        Harness::Codex => r#"@@mcp gang send_message {"to": "peer", "body": "from w"}"#,
        _ => "@@run gang send peer 'from w'",
    };
    world.send("w", reply, "delivered");
    assert_eq!(world.arrivals(Harness::Sim, "] from w [/gang:w#"), 1);
});

#[test]
fn a_socket_path_over_the_limit_is_named_as_the_cause() {
    let world = World::new();
    let up = world.gang(["up", "-c", "sim"]).env("GANG_TMUX_SOCKET", world.path("s".repeat(100)));
    up.run().fails(1, "is too long").fails(1, "set GANG_TMUX_SOCKET to a shorter path");
    world.gang(["up", "-c", "sim"]).run().ok();
}

#[test]
fn a_missing_tmux_is_named_as_the_cause() {
    let world = World::new();
    let up = |tmux| world.gang(["up", "-c", "sim"]).env("GANG_TMUX", tmux).run();
    up("no-tmux").fails(1, "cannot find no-tmux\nhint: install tmux");
    up("false").fails(1, "false ended with exit status: 1");
}

#[test]
fn a_restarted_tmux_that_reuses_the_pane_id_gets_no_keys_and_loses_no_pane() {
    let world = World::with_agent(Harness::Sim);
    let pane = world.pane("w");
    world.type_text(&pane, "a draft");
    world.see(&pane, "a draft");
    let waiting = world.send("w", "meant for w", "queued");
    world.stop_tmux();
    // The stranger has an empty composer, like the one that the message waits for.
    let new = ["new-session", "-dP", "-F", "#{pane_id}", "-s", "gangline", "gang", "sim"];
    assert_eq!(world.tmux(new), pane);
    world.see(&pane, "❯");

    world.gang(["tick"]).run().ok();
    let row =
        world.until("w to fail", || Some(world.status("w")).filter(|r| r["status"] == "failed"));
    assert!(row["evidence"].as_str().unwrap().contains("is gone"), "{row}");
    world.mail("w", "more").run().fails(3, "w is failed");
    world.gang(["capture", "w"]).run().fails(3, "w has no pane");
    world.gang(["drop", "w"]).run().ok();

    assert_eq!(world.gang(["receipt", &waiting]).run().sent().receipt, "failed");
    assert_eq!(world.show(&pane, "#{pane_id} #{pane_dead} #{@gang_label}"), format!("{pane} 0 "));
    assert!(!world.screen(&pane).contains("meant for w"));
}

#[test]
fn a_stranger_that_has_the_pid_of_a_harness_is_not_signalled() {
    for same_boot in [true, false] {
        let world = World::with_agent(Harness::Sim);
        let stranger = world.command("sleep").args(["600"]).spawn();
        let started =
            gang::os::process::lookup(stranger.pid().cast_signed()).unwrap().process.started;
        world.stop_tmux();
        let dir = world.agent_dir("w");
        world.edit_record(&dir.join("agent.json"), &dir.join("lock"), |agent| {
            let pane = &mut agent["pane"];
            pane["pid"] = stranger.pid().into();
            pane["process"][1]["pid"] = stranger.pid().into();
            pane["process"][1]["started"] = (started - u64::from(same_boot)).into();
            if !same_boot {
                pane["process"][0]["boot"] = "an earlier one".into();
            }
        });
        assert_eq!(world.status("w")["process_available"], false);
        world.gang(["drop", "w"]).run().ok();
        assert!(is_running(stranger.pid()));
    }
}

#[test]
fn an_agent_can_be_hitched_after_a_reboot_took_the_sockets_directory() {
    let mut world = World::new();
    world.set_env("GANG_TMUX_SOCKET", "");
    world.gang(["up", "-c", "sim"]).run().ok();
    let tmux = |args: [&str; 3]| world.command("tmux").args(args).run().ok().stdout;
    let server = tmux(["display-message", "-p", "#{pid}"]).trim().parse().unwrap();
    tmux(["-L", "default", "kill-server"]);
    world.until("tmux to exit", || (!is_running(server)).then_some(()));
    fs::remove_dir_all(world.path("run")).unwrap();

    world.gang(["hitch", "w", "-c", "sim"]).run().ok();
    assert_eq!(world.status("lead")["status"], "failed");
}

on_each!(
    drop_ends_what_was_left_behind_and_spares_the_users_own,
    [Sim, Claude, Codex],
    |harness| {
        let world = World::with_agent(harness);
        let program = if harness == Harness::Sim { "gang sim" } else { harness.collar() };
        world.tmux(["new-session", "-d", "-s", "own", &format!("exec {program}")]);
        let own = world.show("own:", "#{pane_pid}").parse().unwrap();

        // An orphan that ignores every polite signal, and a child that has no environment to know it by.
        let script = "(trap '' TERM HUP; sleep 601 >/dev/null 2>&1 &)
                  exec env -i HOME=$HOME /bin/sleep 602";
        let script = world.write("work/leave.sh", script);
        world.send("w", &format!("@@run sh {}", script.display()), "delivered");
        let sleeps = |time: &str| {
            let sleep = format!("sleep {time}");
            processes(&world).into_iter().find(|process| process.argv.ends_with(&sleep))
        };
        let left = ["601", "602"].map(|time| world.until("the children", || sleeps(time)).pid);
        let id = world.status("w")["hitch_id"].as_str().unwrap().to_owned();

        world.gang(["drop", "w"]).run().ok();
        assert_eq!(left.map(is_running), [false, false]);
        assert!(processes(&world).iter().all(|p| p.variable("GANG_AGENT_ID") != Some(&id)));
        assert!(is_running(own));
    }
);

#[test]
fn of_hitches_that_race_for_a_name_one_wins_and_the_rest_share_a_session() {
    let world = World::new();
    let racers =
        ["a", "a", "a", "b", "c"].map(|name| world.gang(["hitch", name, "-c", "sim"]).spawn());
    let mut codes = racers.map(|racer| racer.wait().code);
    codes[..3].sort_unstable();
    assert_eq!(codes, [0, 3, 3, 0, 0]);

    let panes = world.tmux(["list-panes", "-a", "-F", "#S #{@gang_name}"]);
    let mut panes: Vec<_> = panes.lines().collect();
    panes.sort_unstable();
    assert_eq!(panes, ["gangline a", "gangline b", "gangline c"]);
    assert_eq!(world.events_of("hitch_claimed").len(), 3);
    world.gang(["log", "--verify"]).run().ok();
}

#[test]
fn ticks_that_race_deliver_waiting_mail_once() {
    let world = World::with_agent(Harness::Sim);
    let pane = world.pane("w");
    world.type_text(&pane, "a draft");
    world.see(&pane, "a draft");
    let id = world.send("w", "only once", "queued");
    world.keys(&pane, ["C-u"]);

    for tick in [(); 6].map(|()| world.gang(["tick"]).spawn()) {
        tick.wait().ok();
    }
    world.delivered(&id);
    world.idle("w");
    assert_eq!(world.arrivals(Harness::Sim, "] only once ["), 1);
    world.gang(["log", "--verify"]).run().ok();
}

#[test]
fn a_hitch_survives_the_end_of_the_session_that_it_had_just_seen() {
    let mut world = World::with_agent(Harness::Sim);
    let script = r#"#!/bin/sh
        case $* in *new-window*) tmux -S "$GANG_TMUX_SOCKET" kill-server;; esac
        exec tmux "$@""#;
    let tmux = world.script("ending-tmux", script);
    world.set_env("GANG_TMUX", tmux);
    world.hitch("late", Harness::Sim);
    world.send("late", "hello", "delivered");
}
