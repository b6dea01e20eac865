//! The timer that keeps a team going when nobody runs a command.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Harness, World, processes, timestamp};

/// The record of the timer that is armed, or null.
fn timer(world: &World) -> Value {
    let text = fs::read_to_string(world.team_file("watchdog.json"));
    text.map_or(Value::Null, |text| serde_json::from_str::<Value>(&text).unwrap()["record"].take())
}

/// Waits until the timer has fired and armed the next.
#[track_caller]
fn next_timer(world: &World) -> Value {
    let unit = timer(world)["unit"].clone();
    world.until("the next timer", || Some(timer(world)).filter(|next| next["unit"] != unit))
}

fn sleepers(world: &World) -> Vec<u32> {
    let all = processes(world).into_iter();
    all.filter(|process| process.argv.contains("--watchdog")).map(|process| process.pid).collect()
}

/// Makes the armed timer one that should have fired long ago, and never will.
fn lose_timer(world: &World, scheduler: &str, proven: bool) {
    // A hook that is still running would arm another.
    let hooks = || processes(world).iter().any(|process| process.argv.ends_with(" hook"));
    world.until("the hooks to end", || (!hooks()).then_some(()));
    let [path, lock] = ["watchdog.json", "watchdog.lock"].map(|name| world.team_file(name));
    world.edit_record(&path, &lock, |timer| {
        let due = "2020-01-01T00:00:00Z";
        *timer = json!({"unit": "lost", "scheduler": scheduler, "due": due, "proven": proven, "faults": []});
    });
}

/// Far enough off that no command's courier waits for it, so only a timer can deliver it.
#[track_caller]
fn scheduled_mail_arrives_with_no_command_run(world: &World) {
    world.mail("lead", "on time").args(["--at", "12s"]).run().ok();
    assert_eq!(world.arrivals(Harness::Sim, "] on time ["), 1);
    let queued = world.events_of("send_queued").pop().unwrap();
    let typed = world.events_of("input_started").pop().unwrap();
    assert!(timestamp(&typed["at"]) >= timestamp(&queued["envelope"]["not_before"]));
}

#[test]
fn a_hitch_arms_a_timer_that_delivers_scheduled_mail() {
    let world = World::with_lead();
    assert_eq!(world.gang(["roster", "--json"]).run().ok().json()["watchdog_available"], true);
    scheduled_mail_arrives_with_no_command_run(&world);
}

#[test]
fn an_idle_team_is_watched_and_logs_nothing() {
    let world = World::with_lead();
    let proof = world.until("the first tick", || world.events_of("tick").pop());
    assert_eq!(proof["source"], "watchdog");
    next_timer(&world);
    let before = world.events();
    for _ in 0..2 {
        next_timer(&world);
    }
    assert_eq!(world.events(), before);
    world.until("one sleeper", || (sleepers(&world).len() == 1).then_some(()));
}

#[test]
fn a_timer_has_no_identity_or_secret_and_outlives_the_agent_that_armed_it() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    let lose = format!("rm {}", world.team_file("watchdog.json").display());
    world.as_agent("w", &format!("{lose}; API_TOKEN=x gang tick"));
    let unit = world.until("a timer", || timer(&world)["unit"].as_str().map(str::to_owned));
    for sleeper in processes(&world).iter().filter(|process| process.argv.contains(&unit)) {
        for name in ["GANG_AGENT_ID", "GANG_AGENT_NONCE", "TMUX_PANE", "API_TOKEN"] {
            assert_eq!(sleeper.variable(name), None);
        }
    }
    world.gang(["drop", "w"]).run().ok();
    next_timer(&world);
}

#[test]
fn a_superseded_timer_does_nothing_and_commands_that_race_arm_one_successor() {
    let world = World::with_lead();
    lose_timer(&world, "sleeper", true);
    let lost = timer(&world);
    world.gang(["tick", "--source", "watchdog", "--watchdog", "another"]).run().ok();
    assert_eq!(timer(&world), lost);

    for roster in [(); 4].map(|()| world.gang(["roster"]).spawn()) {
        assert!(!roster.wait().ok().stdout.contains("[watchdog-unavailable]"));
    }
    next_timer(&world);
    world.until("one sleeper", || (sleepers(&world).len() == 1).then_some(()));
}

#[test]
fn the_last_drop_disarms_and_the_next_hitch_arms_again() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.gang(["drop", "w"]).run().ok();
    assert!(timer(&world).is_object());
    world.gang(["drop", "lead"]).run().ok();
    assert!(timer(&world).is_null());
    world.until("no sleeper", || sleepers(&world).is_empty().then_some(()));

    world.hitch("w", Harness::Sim);
    next_timer(&world);
}

#[test]
fn the_timer_finds_a_dead_agent_and_stops_when_none_is_left_alive() {
    let world = World::with_lead();
    world.stop_tmux();
    world.until("the failure", || world.events_of("hitch_failed").pop());
    world.until("no timer", || {
        (timer(&world).is_null() && sleepers(&world).is_empty()).then_some(())
    });
}

#[test]
fn a_sleeper_that_is_killed_is_replaced_by_the_next_command() {
    let world = World::with_lead();
    world.logged("tick", 1);
    while let Some(sleeper) = sleepers(&world).pop() {
        world.command("kill").args(["-KILL", &sleeper.to_string()]).run();
    }
    let lost = timer(&world);
    world.until("the lock to go", || {
        fs::File::open(world.team_file("sleeper.lock")).unwrap().try_lock().ok()
    });
    world.gang(["roster"]).run().ok();
    assert_ne!(timer(&world)["unit"], lost["unit"]);
}

#[test]
fn a_lasting_fault_is_logged_once() {
    let world = World::with_lead();
    world.write("state/teams/gangline/agents/hitch-0/agent.json", "{");
    world.until("the fault", || world.events_of("tick_failed").pop());
    for _ in 0..3 {
        next_timer(&world);
    }
    assert_eq!(world.events_of("tick_failed").len(), 1);
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use crate::support::command::Running;
    use crate::support::{is_running, tools};

    #[test]
    fn a_sandboxed_hitch_says_that_it_has_no_watchdog_until_a_command_outside_arms_one() {
        let world = World::new();
        world.tmux(["new-session", "-d", "cat"]);
        // The agent's own hooks run outside the sandbox, and would arm it.
        let hitch = world.hidden_gang(["hitch", "w", "-c", "sim"]);
        let hitch = hitch.env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "trust"]}"#);
        hitch.run().fails(4, "warning: no watchdog could be armed");
        for _ in 0..2 {
            let roster = world.hidden_gang(["roster"]).run().ok().stdout;
            assert!(roster.contains("[process-unavailable] [watchdog-unavailable]"), "{roster}");
        }
        assert_eq!(world.events_of("watchdog_unavailable").len(), 1);

        assert!(!world.gang(["roster"]).run().ok().stdout.contains("[watchdog-unavailable]"));
        assert_eq!(world.events_of("watchdog_available").len(), 1);
        let harness = world.harness_process("w").pid;
        world.gang(["drop", "w"]).run().ok();
        assert!(!is_running(harness));
    }

    /// A real systemd user manager, in namespaces of its own. Its control groups are plain
    /// directories in the layout of version 1, so that it touches none of the machine's.
    fn start_systemd(world: &World) -> Running {
        for target in ["default", "basic", "timers", "shutdown"] {
            world.write(format!("units/{target}.target"), "[Unit]\n");
        }
        let (groups, real) = (world.path("groups"), tools::find("systemd-run"));
        let (groups, real) = (groups.display(), real.display());
        let group = format!(
            r#"group() {{ mkdir -p {groups}/$1 && ln -sf /dev/null {groups}/$1/cgroup.procs; }}"#
        );
        let wrapper = format!(
            r#"#!/bin/sh
            {group}
            for word; do case $word in gang-*) group app.slice/$word.service; esac; done
            exec {real} "$@""#
        );
        let install = world.command("sh").args(["-c", "cat >$0 && chmod +x $0"]);
        install.args([world.path("bin/systemd-run")]).stdin(wrapper).run().ok();

        let boot = format!(
            "{group}; group init.scope
            mount -t tmpfs run /run; mkdir -p /run/systemd/system
            mount -t tmpfs groups /sys/fs/cgroup; mkdir /sys/fs/cgroup/systemd
            mount --bind {groups} /sys/fs/cgroup/systemd
            exec /lib/systemd/systemd --user"
        );
        let units = ["run/systemd/transient", "units"].map(|dir| world.path(dir));
        let manager = world.command("unshare").args(["-UrmC", "sh", "-ec", &boot]);
        let manager =
            manager.env("SYSTEMD_UNIT_PATH", std::env::join_paths(units).unwrap()).spawn();
        world.until("systemd to start", || {
            assert!(is_running(manager.pid()), "systemd cannot run in a user namespace here");
            let state =
                world.command("systemctl").args(["--user", "is-active", "default.target"]).run();
            (state.code == 0).then_some(())
        });
        manager
    }

    #[test]
    fn real_systemd_runs_a_timer_that_rearms_and_leaves_no_unit_behind() {
        let mut world = World::new();
        let _manager = start_systemd(&world);
        world.set_env("GANG_CONFIG_DIR", world.path(r#"it's "odd" %h $HOME"#));
        world.gang(["up", "-c", "sim"]).run().ok();
        scheduled_mail_arrives_with_no_command_run(&world);
        assert_eq!(next_timer(&world)["scheduler"], "systemd");
        assert_eq!(world.events_of("watchdog_failed"), [] as [Value; 0]);

        world.gang(["down", "--yes"]).run().ok();
        world.until("no unit", || {
            let list = ["--user", "list-units", "--all", "--no-legend", "gang-*"];
            world.command("systemctl").args(list).run().ok().stdout.is_empty().then_some(())
        });
    }

    #[test]
    fn real_systemd_gives_way_to_the_sleeper_if_its_first_timer_never_ran() {
        let world = World::new();
        let _manager = start_systemd(&world);
        world.hitch("w", Harness::Sim);
        for (proven, next) in [(true, "systemd"), (false, "sleeper")] {
            lose_timer(&world, "systemd", proven);
            world.gang(["tick"]).run().ok();
            assert_eq!(timer(&world)["scheduler"], next);
        }
    }

    #[test]
    fn a_manager_that_does_not_answer_is_logged_once_and_the_sleeper_takes_over() {
        let world = World::new();
        world.write("run/systemd/private", "");
        world.hitch("w", Harness::Sim);
        assert_eq!(next_timer(&world)["scheduler"], "sleeper");
        assert_eq!(world.events_of("watchdog_failed").len(), 1);
    }
}
