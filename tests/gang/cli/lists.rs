//! Lists, their limits, and what the commands that inspect an agent print.

use serde_json::json;

use super::{assert_holds, gang};
use crate::support::{Harness, TIMEOUT, World};

#[test]
fn a_long_list_is_cut_and_says_so() {
    let world = World::new();
    for number in 0..120 {
        world.write(format!("config/roles/a{number:03}.md"), "Work.");
    }
    let all = gang(&world, "roles --all").ok();
    let total = all.stdout.lines().count();
    assert!(total > 120 && all.stderr.is_empty(), "{all:?}");
    for (flags, shown) in [("", 100), ("--limit 2", 2)] {
        let cut = gang(&world, &format!("roles {flags}")).ok();
        assert_eq!(cut.stderr, format!("showing {shown} of {total}; use --limit N or --all\n"));
        assert_eq!(cut.stdout.lines().count(), shown);
        assert!(cut.stdout.starts_with("a000 "), "{cut:?}");
    }
    assert_eq!(gang(&world, &format!("roles --limit {total}")).ok().stderr, "");
}

#[test]
fn every_list_takes_a_limit() {
    let world = World::with_agent(Harness::Sim);
    world.hitch("x", Harness::Sim);
    gang(&world, "up -c sim --team other").ok();
    gang(&world, "send w one --from op --at 1h").ok();
    gang(&world, "send w two --from op --at 1h").ok();
    assert_eq!(gang(&world, "teams").ok().stdout, "gangline\nother\n");

    for list in ["teams", "roster", "queue", "collars", "roles", "models -c sim"] {
        let cut = gang(&world, &format!("{list} --limit 1")).ok().says("showing 1 of ");
        assert_eq!(cut.stdout.lines().count(), 1 + usize::from(list == "queue"), "{cut:?}");
    }
    for (list, key) in [("roster", "agents"), ("queue", "messages")] {
        let cut = gang(&world, &format!("{list} --json --limit 1")).ok().says("showing 1 of 2");
        assert_holds(&cut.json(), json!({"total": 2, "truncated": true}));
        assert_eq!(cut.json()[key].as_array().unwrap().len(), 1);
        let all = gang(&world, &format!("{list} --json --all")).ok().json();
        assert_holds(&all, json!({"total": 2, "truncated": false}));
    }
}

#[test]
fn with_no_team_the_lists_are_empty() {
    let world = World::new();
    for list in ["teams", "roster", "queue"] {
        assert_eq!(gang(&world, list).ok().stdout, "");
    }
    let roster = gang(&world, "roster --json").ok().json();
    assert_holds(&roster, json!({"agents": [], "total": 0, "truncated": false}));
    let queue = gang(&world, "queue --json").ok().json();
    assert_eq!(queue, json!({"messages": [], "total": 0, "truncated": false}));
}

#[test]
fn roster_and_status_print_the_same_row() {
    let world = World::with_agent(Harness::Sim);
    let row = json!({
        "name": "w", "hitch_id": world.events_of("hitch_claimed")[0]["hitch_id"],
        "kind": "native", "status": "active", "activity": "idle", "collar": "sim",
        "pane": world.pane("w"), "process_available": true, "evidence": "",
    });
    let roster = gang(&world, "roster --json").ok().json();
    assert_eq!(roster["watchdog_available"], true);
    assert_holds(&roster["agents"][0], row.clone());
    assert_holds(&world.status("w"), row);

    assert_eq!(gang(&world, "roster").ok().stdout, "w  active  idle  sim\n");
    assert_eq!(gang(&world, "status w").ok().stdout, "w\tactive\tidle\n");
    let why = gang(&world, "status w --why").ok().stdout;
    assert!(why.starts_with("w\tactive\tidle\n") && why.contains("\nbasis: screen "), "{why}");
}

#[test]
fn only_an_agent_may_leave_out_its_name() {
    let world = World::with_agent(Harness::Sim);
    assert_eq!(world.as_agent("w", "gang whoami"), "w\nexit 0\n");
    assert_eq!(world.as_agent("w", "gang status"), "w\tactive\tbusy\nexit 0\n");
    gang(&world, "whoami").exits(3);
    for command in ["status", "capture"] {
        gang(&world, command).exits(2).says("NAME is needed");
    }
}

#[test]
fn capture_prints_the_pane_its_last_lines_or_the_draft() {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "@@say héllo 世界", "delivered");
    world.idle("w");
    let pane = world.pane("w");
    assert_eq!(gang(&world, "capture --composer w").ok().stdout, "");
    world.type_text(&pane, "half a thought");
    world.see(&pane, "half a thought");

    let whole = gang(&world, "capture w").ok().stdout;
    assert!(whole.contains("héllo 世界") && !whole.contains('\x1b'), "{whole}");
    let last = gang(&world, "capture w -n3").ok().stdout;
    assert!(last.lines().count() == 3 && whole.ends_with(&last), "{last}");
    assert!(gang(&world, "capture w --lines 99999999999").ok().stdout.ends_with(&whole));
    assert_eq!(gang(&world, "capture --composer w").ok().stdout, "half a thought\n");
}

#[test]
fn the_status_of_wait_says_why_it_ended() {
    let world = World::with_agent(Harness::Sim);
    assert_eq!(gang(&world, "wait w --timeout 0").ok().stdout, "");

    world.send("w", &format!("@@gate {}", world.path("gate").display()), "delivered");
    gang(&world, "wait w --timeout 0").exits(5).says("w is still busy");
    gang(&world, "wait w --timeout .1s").exits(5);
    let waiting = world.gang(["wait", "w", "--timeout", TIMEOUT]).spawn();
    world.write("gate", "");
    waiting.wait().ok();

    world.send("w", "@@ask true", "delivered");
    world.becomes("w", "blocked");
    gang(&world, "wait w --timeout 0").exits(4).says("w is blocked");
    gang(&world, "capture w --composer").exits(5).says("a dialog");
    world.keys(&world.pane("w"), ["Enter"]);
    world.idle("w");

    world.mail("w", "@@exit 7").run();
    gang(&world, "wait w --timeout 55s").exits(4).says("w has failed");
}

#[test]
fn down_needs_a_terminal_or_yes() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["down"]).stdin("y\n").run().exits(3).says("--yes");
    gang(&world, "down --yes=false").exits(3);
    assert_eq!(world.status("w")["status"], "active");
    gang(&world, "down -y").ok();
    assert_eq!(gang(&world, "teams").ok().stdout, "");
}
