//! Compacting, clearing and restarting: the note arrives once, first, and nothing is left stuck.

use serde_json::json;

use crate::support::{Harness, World, on_each};

const METHODS: [(&str, &str); 3] =
    [("compact", "compaction"), ("clear", "clear"), ("rehitch", "rehitch")];

/// The directive with which an agent runs a command on itself, in the way its harness allows.
fn own_command(harness: Harness, command: &str, note: &str) -> String {
    match harness {
        Harness::Codex => format!("@@mcp gang {command} {}", json!({"note": note})),
        _ => format!("@@run gang {command} --note {note}"),
    }
}

fn count(world: &World, kind: &str, wanted: usize) {
    world.until(kind, || (world.events_of(kind).len() >= wanted).then_some(()));
}

/// All input that has reached a model, oldest first, whichever conversation it was in.
fn inputs(world: &World, harness: Harness) -> String {
    match harness {
        Harness::Sim => world.sim_prompts().concat(),
        _ => world.model().requests().iter().map(|request| request.input.as_str()).collect(),
    }
}

on_each!(twenty_renewals_in_a_row_each_put_the_note_first, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    let (pane, hitch) = (world.pane("w"), world.status("w")["hitch_id"].clone());
    for cycle in 0..20 {
        let (command, event) = METHODS[cycle % 3];
        let (before, pid) =
            (world.status("w"), || world.tmux(["display", "-pt", &pane, "#{pane_pid}"]));
        let pid_before = pid();
        world.send("w", &own_command(harness, command, &format!("note-{cycle}.")), "delivered");
        count(&world, &format!("{event}_requested"), cycle / 3 + 1);
        let meanwhile = world.mail("w", &format!("mail-{cycle}.")).run().ok().sent().id;
        world.delivered(&meanwhile);
        world.idle("w");

        let (after, seen) = (world.status("w"), inputs(&world, harness));
        assert_eq!(after[event]["status"], "completed", "{after}");
        let (note, mail) = (format!("] note-{cycle}. [/gang:w#"), format!("] mail-{cycle}. [/"));
        let completed = world.events().into_iter().filter(|e| e["type"] == "delivery_succeeded");
        let order: Vec<_> = completed.map(|event| event["id"].clone()).collect();
        assert_eq!(order[order.len() - 2..], [after[event]["note"].clone(), meanwhile.into()]);
        assert!(seen.find(&note).expect(&note) < seen.find(&mail).expect(&mail));
        if harness != Harness::Sim {
            let latest = world.model().latest(&world.model().wait_for(&mail));
            assert_eq!((latest.count(&note), latest.count(&mail)), (1, 1));
            let asked = latest.count(&own_command(harness, command, &format!("note-{cycle}.")));
            assert!(command == "compact" || (asked == 1) == (command == "rehitch"), "{command}");
        } else {
            assert_eq!((seen.matches(&note).count(), seen.matches(&mail).count()), (1, 1));
        }
        assert_eq!(after["session_id"] != before["session_id"], command == "clear");
        assert_eq!(pid() != pid_before, command == "rehitch");
        assert_eq!((&after["hitch_id"], &after["pane"]), (&hitch, &pane.as_str().into()));
    }
    assert_eq!(world.events_of("delivery_unverified").len(), 0);
    world.gang(["log", "--verify"]).run().ok();
});

on_each!(
    the_operator_compacts_an_idle_agent_and_sees_it_through,
    [Sim, Claude, Codex],
    |harness| {
        let world = World::with_agent(harness);
        let compacted = world.gang(["compact", "w", "--note", "see PLAN.md"]).run().ok().stdout;
        assert!(compacted.ends_with("\tcompleted; resume delivered\n"), "{compacted}");
        assert_eq!(
            world.arrivals(harness, " resume] see PLAN.md [/gang:self-declared:compact#"),
            1
        );
        world.idle("w");
        world.gang(["compact", "w"]).run().ok();
        world.arrivals(harness, "`gang log --agent w --type send_queued --all`");
    }
);

/// Makes the next compaction last until the test ends.
fn stall_compaction(world: &World, harness: Harness) {
    match harness {
        Harness::Sim => drop(world.send("w", "@@fault slow-compact=600000", "delivered")),
        _ => world.model().script_compaction("@@gate compaction"),
    }
    world.idle("w");
}

on_each!(mail_that_comes_during_a_compaction_follows_the_note, [Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    stall_compaction(&world, harness);
    let compact = world.gang(["compact", "w", "--note", "the note"]).spawn();
    world.becomes("w", "compacting");
    let during = world.send("w", "during", "queued");
    world.gang(["compact", "w"]).run().exits(3);

    world.model().open("compaction");
    compact.wait().ok();
    world.delivered(&during);
    assert_eq!(world.model().wait_for("] during [/").count("] the note [/"), 1);
    let readings = world.events_of("activity_observed");
    let reading = readings.iter().find(|reading| reading["activity"] == "compacting").unwrap();
    assert_eq!(reading["basis"]["compaction"], "submitted");
});

on_each!(an_interrupted_compaction_releases_the_mail, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    stall_compaction(&world, harness);
    let compact = world.gang(["compact", "w", "--note", "the note"]).spawn();
    world.see(&world.pane("w"), "Compacting con");
    let during = world.send("w", "during", "queued");

    let stopped = world.gang(["compact", "w", "--interrupt"]).run().ok().stdout;
    assert!(stopped.contains("\tunverified; screen "), "{stopped}");
    compact.wait().exits(5);
    world.delivered(&during);
    world.arrivals(harness, "may or may not have taken place: it was interrupted");
    assert!(!inputs(&world, harness).contains("] the note [/"));
});

#[test]
fn a_failed_compaction_is_told_to_the_agent_and_to_whoever_asked() {
    let world = World::with_agent(Harness::Sim);
    world.hitch("boss", Harness::Sim);
    let gate = world.path("tmp/gate");
    world.send("w", &format!("@@fault fail-compact @@gate {}", gate.display()), "delivered");
    assert!(world.as_agent("boss", "gang compact w --note x").contains("\tqueued; "));
    world.write("tmp/gate", "");

    count(&world, "compaction_failed", 1);
    let told = || world.arrivals(Harness::Sim, "The compaction of w did not take place") == 2;
    world.until("both notices", || told().then_some(()));
    world.idle("w");
    world.gang(["compact", "w"]).run().exits(4);
}

#[test]
fn a_queued_compaction_can_be_cancelled() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["compact", "w", "--interrupt"]).run().exits(3);
    world.type_text(&world.pane("w"), "a draft");
    world.see(&world.pane("w"), "a draft");
    let queued = world.gang(["compact", "w"]).run().ok().stdout;
    assert!(queued.ends_with("\tqueued; a person has a draft in the composer\n"), "{queued}");
    assert!(world.gang(["status", "w", "--why"]).run().ok().stdout.contains("queued: a person"));

    assert!(world.gang(["compact", "w", "--interrupt"]).run().ok().stdout.contains("\tcancelled"));
    assert_eq!(world.gang(["queue"]).run().ok().stdout, "");
    assert_eq!(world.gang(["capture", "w", "--composer"]).run().ok().stdout, "a draft\n");
}

on_each!(
    a_turn_that_starts_before_the_enter_withdraws_the_command,
    [Sim, Claude, Codex],
    |harness| {
        let mut world = World::with_agent(harness);
        // This tmux lets a person's prompt in just ahead of the first paste of the command.
        let (tmux, pane, gate) = (world.path("bin/tmux"), world.pane("w"), world.path("tmp/gate"));
        let wait_on =
            if harness == Harness::Sim { gate.display().to_string() } else { "turn".into() };
        let script = format!(
            r#"#!/bin/sh
t() {{ {tmux} -S "$GANG_TMUX_SOCKET" "$@"; }}
case $* in *capture-pane*source-file*) ;; *) exec {tmux} "$@" ;; esac
{{ script=$(cat)
case $script in *paste-buffer*) if mkdir "$TMPDIR/once" 2>/dev/null; then
    printf '\033[200~@@gate {wait_on}\033[201~\r' | t load-buffer - \; paste-buffer -drt {pane}
    until ls "$GANG_STATE_ROOT"/teams/*/agents/*/signals/* >/dev/null 2>&1; do :; done
fi esac
printf '%s\n' "$script"; }} | {tmux} "$@"
"#,
            tmux = tmux.display()
        );
        let slow = world.script("bin/slow-tmux", script);
        world.set_env("GANG_TMUX", slow);

        let queued = world.gang(["compact", "w", "--note", "the note"]).run().ok().stdout;
        assert!(queued.contains("\tqueued; "), "{queued}");
        assert_eq!(world.gang(["capture", "w", "--composer"]).run().ok().stdout, "");
        assert_eq!(world.events_of("compaction_submitted").len(), 1);
        world.write("tmp/gate", "");
        world.model().open("turn");
        assert_eq!(world.arrivals(harness, "] the note [/"), 1);
        let hooks = world.events_of("native_hook");
        assert_eq!(hooks.iter().filter(|hook| hook["status"] == "compaction-started").count(), 1);
    }
);

on_each!(a_clear_brings_the_instructions_as_they_are_now, [Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    world.write("config/DOCTRINE.md", "The new doctrine.");
    world.send("w", &own_command(harness, "clear", "go-on"), "delivered");
    let first = world.model().wait_for(" clear] go-on [/gang:w#");
    assert!(first.input.contains("-doctrine startup] The new doctrine. [/gang:doctrine#"));
    assert_eq!(first.count("You have no assignment yet"), 0);
});

#[test]
fn an_unverified_clear_holds_mail_and_has_two_ways_out() {
    let mut world = World::new();
    world.write("collars/sim.cue", r#"collar: actions: clear: command: "/nothing""#);
    world.set_env("GANG_COLLARS", world.path("collars"));
    for name in ["a", "b"] {
        world.hitch(name, Harness::Sim);
        world.as_agent(name, &format!("gang clear --note note-of-{name}"));
    }
    count(&world, "clear_unverified", 2);
    let held = ["a", "b"].map(|name| world.send(name, "held", "queued"));
    assert!(world.status("a")["evidence"].to_string().contains("gang hitch a --recover"));

    world.gang(["hitch", "a", "--recover"]).run().ok();
    world.gang(["compact", "b", "--interrupt"]).run().ok();
    held.iter().for_each(|id| world.delivered(id));
    assert_eq!(world.arrivals(Harness::Sim, "] note-of-a [/"), 1);
    assert!(!world.sim_prompts().concat().contains("] note-of-b [/"));
    assert_eq!(world.status("a")["clear"]["reason"], "its note reached the old conversation");
}

#[test]
fn only_an_agent_clears_or_rehitches_and_only_once_at_a_time() {
    let world = World::with_agent(Harness::Sim);
    for command in ["clear", "rehitch"] {
        assert!(
            world.gang([command, "--note", "x"]).run().exits(3).stderr.contains("mail the agent")
        );
        world.gang([command]).run().exits(2);
    }
    let twice = world.as_agent("w", "gang rehitch --note once; gang rehitch --note twice");
    assert!(twice.contains("already has a rehitch") && twice.ends_with("exit 3\n"), "{twice}");
    count(&world, "rehitch_completed", 1);
    assert_eq!(world.events_of("rehitch_started").len(), 1);
}

#[test]
fn a_rehitch_keeps_its_place_and_environment_and_ends_what_was_left_running() {
    let world = World::with_agent(Harness::Sim);
    let hitch = world.gang(["hitch", "x", "-c", "sim", "--split", "w"]);
    hitch.env("SECRET", "kept-in-memory").run().ok();
    let layout = || world.tmux(["list-panes", "-a", "-F", "#{window_index} #{window_layout}"]);
    let before = layout();
    let left = world.as_agent("x", "setsid sleep 600 >/dev/null 2>&1 & echo $!");
    world.as_agent("x", "gang rehitch --note again");
    count(&world, "rehitch_completed", 1);

    assert_eq!(layout(), before);
    assert_eq!(world.as_agent("x", "echo $SECRET; gang whoami"), "kept-in-memory\nx\nexit 0\n");
    let state = world.command("ps").args(["-o", "stat=", "-p", left.lines().next().unwrap()]).run();
    assert!(!state.stdout.contains('S'), "{state}");
    world
        .command("grep")
        .args(["-rq", "kept-in-memory"])
        .args([world.path("state")])
        .run()
        .exits(1);
}

#[test]
fn a_failed_upgrade_or_a_missing_harness_leaves_the_running_one_alone() {
    let mut world = World::new();
    let script = "#!/bin/sh\n[ \"$1\" = update ] || exec gang \"$@\"\n\
                  [ -e may ] || { echo no network >&2; exit 1; }\ntouch upgraded\n";
    let harness = world.script("bin/harness", script);
    let overlay = r#"collar: launch: {command: "harness", upgrade_args: ["update"]}"#;
    world.write("collars/sim.cue", overlay);
    world.set_env("GANG_COLLARS", world.path("collars"));
    world.hitch("w", Harness::Sim);

    let failed = world.as_agent("w", "gang rehitch --note x --upgrade");
    assert!(failed.contains("no network") && failed.ends_with("exit 1\n"), "{failed}");
    world.as_agent("w", "touch may; gang rehitch --note x --upgrade");
    count(&world, "rehitch_completed", 1);
    assert!(world.path("work/upgraded").exists());

    world.as_agent("w", &format!("rm {}; gang rehitch --note y", harness.display()));
    world.arrivals(Harness::Sim, "The rehitch of w did not take place: cannot find `harness`");
    assert_eq!(world.events_of("rehitch_started").len(), 1);
}
