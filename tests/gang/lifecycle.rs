//! Starting, placing, showing, renaming and ending agents and teams.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Harness, World, is_running, on_each, processes};

fn downs(world: &World) -> Vec<Value> {
    let text = fs::read_to_string(world.path("state/downs.jsonl")).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The agent that the one attached terminal is looking at.
fn viewed(world: &World) -> String {
    world.tmux(["list-clients", "-F", "#{@gang_name}"])
}

#[test]
fn up_without_a_terminal_starts_the_lead_and_returns() {
    let world = World::new();
    assert_eq!(world.gang(["up", "boss", "-c", "sim"]).run().ok().stdout, "boss\tdelivered\n");
    assert_eq!(world.status("boss")["lead"], true);
    assert_eq!(world.tmux(["list-sessions", "-F", "#S #{session_attached}"]), "gangline 0");
    world.gang(["up", "boss", "-c", "sim"]).run().fails(3, "`gang attach boss` shows it");
    world.gang(["attach"]).run().fails(3, "attaching needs a terminal");
    world.gang(["attach", "bos"]).run().fails(3, "did you mean `boss`?");
}

#[test]
fn up_on_a_terminal_attaches_and_the_team_outlasts_it() {
    let world = World::new();
    let terminal = world.terminal("gang up -c sim -t 'the first task'");
    terminal.see("the first task");
    terminal.see("0:~lead~*");
    terminal.keys(["C-b", "d"]);
    terminal.see("exit 0");
    world.send("lead", "still there", "delivered");
}

#[test]
fn up_on_a_terminal_shows_the_dialog_that_holds_the_startup() {
    let mut world = World::new();
    world.set_env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "trust"]}"#);
    let terminal = world.terminal("gang up -c sim -t 'after the dialog'");
    terminal.see("0:!lead!*");
    terminal.keys(["Enter"]);
    terminal.see("after the dialog");
}

#[test]
fn attach_shows_the_named_pane_or_else_the_lead_or_else_the_oldest() {
    let world = World::new();
    world.hitch("oldest", Harness::Sim);
    world.gang(["up", "boss", "-c", "sim"]).run().ok();
    world.gang(["hitch", "helper", "-c", "sim", "--split", "boss"]).run().ok();
    let shows = |command: &str, name: &str| {
        let terminal = world.terminal(command);
        world.until(name, || (viewed(&world) == name).then_some(()));
        world.tmux(["detach-client", "-s", "gangline"]);
        terminal.see("exit 0");
    };
    shows("gang attach helper", "helper");
    shows("gang attach", "boss");
    world.gang(["drop", "boss"]).run().ok();
    shows("gang attach", "oldest");
}

#[test]
fn attach_from_inside_the_same_tmux_switches_and_does_not_nest() {
    let world = World::with_lead();
    let terminal = world.terminal("tmux -S $GANG_TMUX_SOCKET new-session -s own sh");
    terminal.see("[own]");
    terminal.keys(["gang attach; echo status $?", "Enter"]);
    world.see("own:", "status 0");
    assert_eq!(viewed(&world), "lead");
}

#[test]
fn split_panes_share_a_window_and_are_addressed_and_dropped_apart() {
    let world = World::with_lead();
    world.gang(["hitch", "right", "--split", "lead"]).run().ok();
    world.gang(["hitch", "below", "--split", "right", "--vertical"]).run().ok();
    let layout = "#I #{@gang_name} #{pane_at_left}#{pane_at_bottom} #{pane_active}";
    let panes = || world.tmux(["list-panes", "-a", "-F", layout]);
    assert_eq!(panes(), "0 lead 11 1\n0 right 00 0\n0 below 01 0");

    world.send("below", "downstairs", "delivered");
    world.idle("below");
    let shows = |name| world.gang(["capture", name]).run().ok().stdout.contains("downstairs");
    assert_eq!(["lead", "right", "below"].map(shows), [false, false, true]);
    world.gang(["drop", "right"]).run().ok();
    assert_eq!(panes(), "0 lead 11 1\n0 below 01 0");
}

#[test]
fn a_place_that_cannot_be_had_is_refused_and_leaves_the_name_free() {
    let world = World::with_lead();
    let hitch = |args: &[&str]| world.gang(["hitch", "w"]).args(args).run();
    hitch(&["--vertical"]).fails(2, "--split");
    hitch(&["--split", "lead", "--window", "3"]).fails(2, "--window");
    hitch(&["--split", "nobody"]).fails(3, "no agent named `nobody`");
    hitch(&["--window", "0"]).fails(3, "window 0 is in use");
    assert_eq!(world.events_of("hitch_claimed").len(), 1);
    world.tmux(["resize-window", "-t", "gangline:0", "-y", "2"]);
    hitch(&["--split", "lead", "--vertical"]).fails(1, "no space for");

    hitch(&["--window", "7"]).ok();
    world.hitch("next", Harness::Sim);
    assert_eq!(world.tmux(["list-windows", "-F", "#I #W"]), "0 lead\n1 next\n7 w");
}

on_each!(a_stray_harness_refuses_hitching_and_a_shell_does_not, [Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.hitch("lead", Harness::Sim);
    let shell = world.tmux(["split-window", "-P", "-F", "#{pane_id}", "-t", "gangline:0", "sh"]);
    world.hitch("w", Harness::Sim);

    world.type_text(&shell, &format!("{}\n", harness.collar()));
    world.see(&shell, if harness == Harness::Claude { "Claude Code" } else { "Codex" });
    let hitch = || world.gang(["hitch", "x", "-c", "sim"]).run();
    hitch().fails(3, "window 0, pane 1 of the session holds an agent that is not registered");
    world.tmux(["kill-pane", "-t", &shell]);
    hitch().ok();
});

#[test]
fn a_renamed_agent_keeps_its_id_its_mail_and_its_window_name() {
    let world = World::with_lead();
    let pane = world.hitch("w", Harness::Sim);
    let id = world.status("w")["hitch_id"].clone();
    world.type_text(&pane, "a draft");
    world.see(&pane, "a draft");
    let waiting = world.send("w", "sent before", "queued");

    world.gang(["rename", "w", "lead"]).run().fails(3, "already has an agent named `lead`");
    world.gang(["rename", "nobody", "x"]).run().fails(3, "no agent named `nobody`");
    world.gang(["rename", "w", "a:b"]).run().exits(2);
    world.gang(["rename", "w", "api"]).run().ok();
    assert_eq!(world.show(&pane, "#{@gang_label} #W"), "~api~ w");
    assert_eq!(world.status("api")["hitch_id"], id);
    world.gang(["status", "w"]).run().exits(3);

    world.hitch("w", Harness::Sim);
    world.keys(&pane, ["C-u"]);
    world.delivered(&waiting);
    world.see(&pane, "sent before");
    assert_eq!(world.as_agent("api", "gang whoami"), "api\nexit 0\n");
}

#[test]
fn drop_fails_waiting_mail_and_tells_the_agents_that_sent_it() {
    let world = World::with_lead();
    let pane = world.hitch("w", Harness::Sim);
    world.type_text(&pane, "a draft");
    world.see(&pane, "a draft");
    let operators = world.send("w", "from outside", "queued");
    let said = world.as_agent("lead", "gang send w now 2>&-; gang send w --at 1h later 2>&-");
    let leads: Vec<_> = said.lines().filter_map(|line| line.strip_suffix("\tqueued")).collect();
    assert_eq!(leads.len(), 2, "{said}");

    world.gang(["drop", "w"]).run().ok();
    world.gang(["receipt", &operators]).run().fails(4, "dropped");
    for id in leads {
        world.gang(["receipt", id]).run().fails(4, "dropped");
        assert_eq!(world.arrivals(Harness::Sim, id), 1);
    }
    assert_eq!(world.sim_prompts().concat().matches("[gang:delivery#").count(), 2);
    assert_eq!(world.names(), ["lead"]);
    world.gang(["drop", "w"]).run().fails(3, "no agent named `w`");
}

#[test]
fn down_asks_first_and_anything_but_yes_changes_nothing() {
    let world = World::with_lead();
    world.gang(["down"]).stdin("y\n").run().fails(3, "add --yes");
    let answer = |keys: &[&str], end| {
        let terminal = world.terminal("gang down");
        terminal.see("End team `gangline` and its 1 agent(s)? [y/N]");
        terminal.keys(keys.iter().copied());
        terminal.see(end);
    };
    for keys in [&["Enter"][..], &["no", "Enter"], &["C-d"]] {
        answer(keys, "exit 3");
    }
    assert_eq!((world.names().len(), downs(&world).len()), (1, 0));
    answer(&["y", "Enter"], "exit 0");
    world.gang(["down", "--yes"]).run().fails(3, "there is no team named `gangline`");
}

#[test]
fn down_keeps_the_log_says_who_ran_it_and_leaves_nothing_else() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.tmux(["new-window", "-d", "-t", "gangline:", "-n", "own", "cat"]);
    let down = world.gang(["down", "--yes"]).spawn();
    let (pid, retained) = (down.pid(), down.wait().ok().stdout.trim_end().to_owned());

    assert!(retained.starts_with(world.path("state/logs/gangline").to_str().unwrap()));
    let ends = world.gang(["log", "--all", "--type", "drop_finished", &retained]).run().ok();
    assert_eq!(ends.stdout.lines().count(), 2);
    world.gang(["log", "--verify", &retained]).run().ok();
    world.gang(["log"]).run().exits(3).says("/state/logs/gangline\n");
    let [line] = &downs(&world)[..] else { panic!("expected one line") };
    let expected = json!({
        "team": "gangline", "retained_log": retained, "agents": 2, "caller": null,
        "pid": pid, "ppid": std::process::id(), "cwd": world.path("work"),
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&line[key], value));

    assert_eq!(fs::read_dir(world.path("state/teams")).unwrap().count(), 0);
    assert_eq!(world.tmux(["list-windows", "-F", "#W"]), "own");
    world.stop_tmux();
    world.until("every process to end", || processes(&world).is_empty().then_some(()));
}

#[test]
fn a_down_that_fails_can_be_retried_and_keeps_one_log() {
    let world = World::with_lead();
    let lead = world.harness_process("lead").pid;
    let obstacle = world.write("state/logs", "not a directory");
    world.gang(["down", "--yes"]).run().fails(1, "logs/gangline");
    assert!(is_running(lead));
    fs::remove_file(obstacle).unwrap();

    let first = world.gang(["down", "--yes"]).env("GANG_TMUX", "false").run().exits(1).stdout;
    assert_eq!(world.events_of("down_failed").len(), 1);
    assert_eq!(world.gang(["down", "--yes"]).run().ok().stdout, first);
    assert!(downs(&world).iter().all(|line| line["retained_log"] == first.trim_end()));
    world.gang(["log", "--verify", first.trim_end()]).run().ok();
}

#[test]
fn a_team_can_be_started_again_at_once_and_has_a_new_log_each_time() {
    let world = World::new();
    let script = "for _ in 1 2 3 4 5 6; do gang up -c sim && gang down --yes || exit; done";
    world.command("sh").args(["-c", script]).run().ok();
    let logs = fs::read_dir(world.path("state/logs/gangline")).unwrap().flatten();
    assert_eq!(logs.filter(|log| log.path().extension() == Some("jsonl".as_ref())).count(), 6);
}

#[test]
fn teams_lists_those_that_are_up() {
    let world = World::new();
    assert_eq!(world.gang(["teams"]).run().ok().stdout, "");
    for team in ["web", "api"] {
        world.gang(["up", "-c", "sim", "--team", team]).run().ok();
    }
    assert_eq!(world.gang(["teams"]).run().ok().stdout, "api\nweb\n");
    let cut = world.gang(["teams", "--limit", "1"]).run().fails(0, "showing 1 of 2");
    assert_eq!(cut.stdout, "api\n");
    world.gang(["down", "--yes"]).env("GANG_SESSION", "api").run().ok();
    assert_eq!(world.gang(["teams"]).run().ok().stdout, "web\n");
}

#[test]
fn each_border_shows_its_own_agents_state() {
    let world = World::with_lead();
    world.gang(["hitch", "w", "--split", "lead"]).run().ok();
    let terminal = world.terminal("gang attach");
    let border = |label| terminal.see(label).lines().next().unwrap().to_owned();
    assert!(border(" ~w~ ").contains(" ~lead~ "));

    world.send("w", "@@gate open @@ask true", "delivered");
    assert!(border(" -w- ").contains(" ~lead~ "));
    world.write("work/open", "");
    border(" !w! ");
    world.keys(&world.pane("w"), ["Enter"]);
    border(" ~w~ ");
    world.mail("w", "@@exit 1").run();
    border(" !w! ");
}

#[test]
fn tabs_show_the_active_pane_within_the_users_own_format() {
    let world = World::new();
    let conf = "set -g window-status-format '#[fg=red]<#I ##W #{window_name}>;'
                set -g window-status-current-format '#[bold](#I #{?window_zoomed_flag,zoomed,#W})'";
    world.write("home/.tmux.conf", conf);
    let pane = world.hitch("a", Harness::Sim);
    world.hitch("b", Harness::Sim);
    let terminal = world.terminal("gang attach a");
    terminal.see("(0 ~a~) <1 #W ~b~>;");
    assert!(world.show(&pane, "#{E:window-status-format}").starts_with("#[fg=red]"));

    world.tmux(["rename-window", "-t", &pane, "mine", ";", "split-window", "-t", &pane, "cat"]);
    terminal.see("(0 mine) <1 #W ~b~>;");

    // A change of style takes effect once the window's own copy is unset.
    world.tmux(["set", "-g", "window-status-format", "new #{=2:window_name}"]);
    world.tmux(["set", "-wu", "-t", &world.pane("b"), "window-status-format"]);
    world.gang(["roster"]).run().ok();
    terminal.see("(0 mine) new b ~b~");
}
