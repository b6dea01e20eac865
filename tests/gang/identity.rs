//! Who a command speaks for, and what each caller may do.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::command::Command;
use crate::support::{Harness, World, is_running, on_each, processes};

#[track_caller]
fn refused(world: &World, agent: &str, command: &str, cause: &str) {
    let said = world.as_agent(agent, command);
    assert!(said.contains(cause) && said.ends_with("exit 3\n"), "{command}: {said}");
}

#[track_caller]
fn allowed(world: &World, agent: &str, command: &str) {
    let said = world.as_agent(agent, command);
    assert!(said.ends_with("exit 0\n"), "{command}: {said}");
}

/// Gives a command that runs elsewhere all the variables by which an agent is known.
fn with_variables_of(world: &World, agent: &str) -> impl Fn(Command) -> Command {
    let harness = world.harness_process(agent);
    let names = ["GANG_AGENT_ID", "GANG_AGENT_NONCE", "GANG_AGENT_DIR", "TMUX", "TMUX_PANE"];
    move |command| names.iter().fold(command, |c, n| c.env(n, harness.variable(n).unwrap()))
}

#[test]
fn whoami_names_an_agent_and_refuses_the_operator() {
    let world = World::with_lead();
    assert_eq!(world.as_agent("lead", "gang whoami"), "lead\nexit 0\n");
    assert!(world.as_agent("lead", "gang status").starts_with("lead\tactive\tbusy\n"));
    world.gang(["whoami"]).run().fails(3, "not the pane of one of the team's agents");
    world.gang(["status"]).run().fails(2, "NAME is needed");
}

on_each!(the_tools_of_a_real_harness_carry_its_identity, [Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    world.gang(["rename", "w", "renamed-since"]).run().ok();
    let ask = if harness == Harness::Codex { "@@mcp gang whoami {}" } else { "@@run gang whoami" };
    world.send("renamed-since", ask, "delivered");
    world.model().wait_for_result("renamed-since");
});

#[test]
fn an_id_counts_only_with_its_nonce() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    let lead = world.status("lead")["hitch_id"].as_str().unwrap().to_owned();
    for change in ["GANG_AGENT_NONCE=0", "-u GANG_AGENT_NONCE", &format!("GANG_AGENT_ID={lead}")] {
        refused(&world, "w", &format!("env {change} gang whoami"), "its nonce is wrong");
    }
    refused(&world, "w", "GANG_AGENT_ID=../x gang whoami", "its ID is malformed");
    refused(&world, "w", "GANG_AGENT_ID=hitch-0 gang down --yes", "not registered");
}

#[test]
fn the_right_variables_count_for_nothing_outside_the_harness() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    let as_w = with_variables_of(&world, "w");
    as_w(world.gang(["send", "lead", "hello"])).run().fails(3, "does not descend");

    // A later agent of the same name is someone else.
    world.gang(["drop", "w"]).run().ok();
    world.hitch("w", Harness::Sim);
    as_w(world.gang(["send", "lead", "hello"])).run().fails(3, "not registered");
}

#[test]
fn an_agent_that_loses_its_variables_does_not_become_the_operator() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    for change in [
        "-u GANG_AGENT_ID",
        "-u GANG_AGENT_ID -u GANG_AGENT_NONCE -u GANG_AGENT_DIR -u TMUX -u TMUX_PANE",
        "GANG_AGENT_ID=hitch-0 GANG_AGENT_DIR=/another/team",
    ] {
        refused(&world, "w", &format!("env {change} gang down --yes"), "in the pane of w");
    }
    assert_eq!(world.names(), ["lead", "w"]);
}

#[test]
fn a_shell_split_from_an_agents_pane_is_the_operators() {
    let world = World::with_lead();
    let split = ["split-window", "-P", "-F", "#{pane_id}", "-t", &world.pane("lead"), "sh"];
    let shell = world.tmux(split);
    world.type_text(&shell, "gang send lead --from me \"nonce=$GANG_AGENT_NONCE\"\n");
    assert_eq!(world.arrivals(Harness::Sim, "] nonce= [/gang:self-declared:me#"), 1);
}

#[test]
fn after_a_reboot_the_numbers_of_an_agents_pane_may_be_the_operators() {
    let world = World::with_lead();
    let as_lead = with_variables_of(&world, "lead");
    world.stop_tmux();
    let dir = world.agent_dir("lead");
    world.edit_record(&dir.join("agent.json"), &dir.join("lock"), |agent| {
        agent["pane"]["process"][0]["boot"] = "an earlier one".into();
    });
    as_lead(world.gang(["down", "--yes"])).env_remove("GANG_AGENT_ID").run().ok();
}

#[cfg(target_os = "linux")]
#[test]
fn a_caller_that_cannot_see_host_pids_is_known_by_its_pane() {
    const HIDDEN: &str = "unshare -Urpf --mount-proc";
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    allowed(&world, "w", &format!("{HIDDEN} gang send lead 'from inside'"));
    assert_eq!(world.arrivals(Harness::Sim, "] from inside [/gang:w#"), 1);
    assert!(
        world.as_agent("w", &format!("{HIDDEN} gang roster")).contains("[process-unavailable]")
    );
    let elsewhere = format!("TMUX_PANE={}", world.pane("lead"));
    for change in ["-u TMUX_PANE", &elsewhere] {
        refused(&world, "w", &format!("{HIDDEN} env {change} gang whoami"), "not in that agent's");
    }
    refused(&world, "w", &format!("{HIDDEN} env -u GANG_AGENT_ID gang down -y"), "the pane of w");

    // A command notes the change only if it finds the agent's lock free.
    for (prefix, kind) in [(HIDDEN, "unavailable"), ("", "available")] {
        world.until(kind, || {
            allowed(&world, "w", &format!("{prefix} gang whoami"));
            world.events_of(&format!("process_verification_{kind}")).pop()
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_pane_of_a_later_tmux_server_is_not_the_agents() {
    let world = World::with_lead();
    let as_lead = with_variables_of(&world, "lead");
    let whoami = || as_lead(world.hidden_gang(["whoami"])).env_remove("TMUX").run();
    assert_eq!(whoami().ok().stdout, "lead\n");

    let pane = world.pane("lead");
    world.stop_tmux();
    assert_eq!(world.tmux(["new-session", "-dP", "-F", "#{pane_id}", "gang", "sim"]), pane);
    whoami().fails(3, "not in that agent's pane");
}

#[test]
fn an_agent_may_drop_and_rename_only_those_it_hitched_unless_it_is_the_lead() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.hitch("peer", Harness::Sim);
    for command in ["down --yes", "drop lead", "drop peer", "rename lead x", "rename peer x"] {
        refused(&world, "w", &format!("gang {command}"), "only the lead or the operator may");
    }
    allowed(&world, "w", "gang hitch child && gang rename child kid && gang drop kid");
    allowed(&world, "w", "gang rename w worker");
    allowed(&world, "lead", "gang rename peer other && gang drop other");
    assert_eq!(world.names(), ["lead", "worker"]);
    let actors = world.events_of("drop_started").into_iter().map(|e| e["actor"]["name"].clone());
    assert_eq!(actors.collect::<Vec<_>>(), ["w", "lead"]);
}

#[test]
fn neither_a_name_nor_a_role_given_by_an_agent_makes_a_lead() {
    let world = World::with_lead();
    world.gang(["rename", "lead", "boss"]).run().ok();
    allowed(&world, "boss", "gang hitch lead --role lead && gang up second");
    for pretender in ["lead", "second"] {
        refused(&world, pretender, "gang down --yes", "only the lead");
    }
    allowed(&world, "boss", "gang drop lead");
}

on_each!(the_lead_can_take_down_the_team_that_it_is_in, [Sim, Claude], |harness| {
    let world = World::new().with(harness);
    world.gang(["up", "-c", harness.collar()]).run().ok();
    world.hitch("w", Harness::Sim);
    world.idle("lead");
    let (lead, pane) = (world.harness_process("lead"), world.pane("lead"));

    world.submit(&pane, "@@run gang down --yes");
    world.until("the team to go", || (!world.team_file("").exists()).then_some(()));
    assert!(!is_running(lead.pid));
    let down = fs::read_to_string(world.path("state/downs.jsonl")).unwrap();
    let down: serde_json::Value = serde_json::from_str(&down).unwrap();
    assert_eq!((&down["caller"], &down["tmux_pane"]), (&"lead".into(), &pane.into()));
    assert_eq!(down["gang_agent_id"].as_str(), lead.variable("GANG_AGENT_ID"));
});

#[test]
fn the_operator_must_give_from_and_an_agent_must_not() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    world.gang(["send", "w", "hello"]).run().fails(3, "add --from NAME");
    world.gang(["send", "w", "--from", "hitch", "hello"]).run().fails(2, "gang signs its own");
    world.gang(["send", "w", "--from", "a:b", "hello"]).run().exits(2);
    refused(&world, "w", "gang send lead --from op hello", "signs as itself");
    refused(&world, "w", "gang send w hello", "cannot send to itself");

    world.gang(["send", "w", "--from", "lead", "trust me"]).run().ok();
    assert_eq!(world.arrivals(Harness::Sim, "] trust me [/gang:self-declared:lead#"), 1);
}

#[test]
fn in_another_team_an_agent_has_only_a_declared_name() {
    let world = World::with_lead();
    world.gang(["up", "boss", "--team", "other"]).run().ok();
    refused(&world, "lead", "gang send boss --team other hello", "add --from NAME");
    allowed(&world, "lead", "gang send boss --team other --from lead hello");
    assert_eq!(world.arrivals(Harness::Sim, "] hello [/gang:self-declared:lead#"), 1);
}

#[test]
fn a_hitcher_hears_once_that_its_agent_failed_and_nobody_else_does() {
    let world = World::with_lead();
    world.hitch("w", Harness::Sim);
    allowed(&world, "w", "gang hitch child");
    world.gang(["rename", "w", "parent"]).run().ok();
    world.mail("child", "@@exit 9").run();

    world.arrivals(Harness::Sim, "] child failed: the harness exited with status 9");
    world.gang(["tick"]).run().ok();
    let mut notices = world.events_of("send_queued");
    notices.retain(|event| event["envelope"]["from"]["name"] == "hitch");
    assert_eq!(notices.iter().map(|event| &event["name"]).collect::<Vec<_>>(), ["parent"]);
}

#[test]
fn a_hitcher_hears_that_its_agent_holds_mail_and_that_it_takes_mail_again() {
    let world = World::with_lead();
    allowed(&world, "lead", "gang hitch w");
    world.idle("w");
    let (pane, dir) = (world.pane("w"), world.agent_dir("w"));
    world.type_text(&pane, "a draft");
    world.see(&pane, "a draft");
    world.send("w", "held", "queued");
    world.until("the hold", || world.status("w").get("input_outage").cloned());
    world.edit_record(&dir.join("agent.json"), &dir.join("lock"), |agent| {
        agent["live"]["outage"]["since"] = "2020-01-01T00:00:00Z".into();
    });

    assert_eq!(world.arrivals(Harness::Sim, "] Mail for w has waited "), 1);
    world.keys(&pane, ["C-u"]);
    assert_eq!(world.arrivals(Harness::Sim, "] w is taking mail again. [/gang:hitch#"), 1);
}

/// The directory and everything in it, less links.
fn tree(path: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    // A file may go while it is being looked at.
    let own = path.symlink_metadata().ok().filter(|metadata| !metadata.is_symlink());
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let below = entries.flat_map(|entry| tree(&entry.path()));
    own.map(|metadata| (path.to_owned(), metadata)).into_iter().chain(below).collect()
}

on_each!(a_nonce_or_secret_is_in_no_argv_no_state_and_no_tmux, [Sim, Claude, Codex], |harness| {
    let mut world = World::new().with(harness);
    let calls = world.path("tmux-calls");
    let spy = format!("#!/bin/sh\necho \"$*\" >>{}\nexec tmux \"$@\"\n", calls.display());
    world.command("sh").args(["-c", "cat >spy && chmod +x spy"]).stdin(spy).run().ok();
    world.set_env("GANG_TMUX", world.path("work/spy"));
    world.set_env("API_TOKEN", "a-made-up-secret");
    world.hitch("w", harness);
    world.send("w", "hello", "delivered");
    let nonce = world.harness_process("w").variable("GANG_AGENT_NONCE").unwrap().to_owned();

    let files = tree(&world.path("state")).into_iter().filter(|(_, metadata)| metadata.is_file());
    let mut public: String = files.flat_map(|(path, _)| fs::read_to_string(path)).collect();
    public += &fs::read_to_string(calls).unwrap();
    public.extend(processes(&world).into_iter().map(|process| process.argv));
    assert!(public.contains("hitch_spawned") && public.contains("new-session"));
    assert!(!public.contains(&nonce) && !public.contains("a-made-up-secret"));
    assert!(!world.tmux(["showenv", "-g", ";", "showenv", "-t", "gangline"]).contains(&nonce));
});

#[test]
fn state_is_private_whatever_the_umask() {
    let world = World::new();
    let script = "umask 0; gang up -c sim --team ended && gang down --yes --team ended &&
                  gang up -c sim && gang send lead --from op --at 1h later";
    world.command("sh").args(["-c", script]).run().ok();
    let state = tree(&world.path("state"));
    for part in ["downs.jsonl", "agent.json", "prompt.md", "watchdog.json", "logs/ended"] {
        assert!(state.iter().any(|(path, _)| path.ends_with(part)), "{part}");
    }
    for (path, metadata) in state {
        let private = if metadata.is_dir() { 0o700 } else { 0o600 };
        assert_eq!(metadata.permissions().mode() & 0o777, private, "{}", path.display());
    }
}
