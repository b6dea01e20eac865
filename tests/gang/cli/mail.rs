//! Scheduling mail, and following it with `queue` and `receipt`.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::{assert_holds, gang};
use crate::support::{Harness, World, timestamp};

fn queue(world: &World) -> Vec<Value> {
    gang(world, "queue --json").ok().json()["messages"].as_array().unwrap().clone()
}

fn excerpts(world: &World) -> Vec<Value> {
    queue(world).iter().map(|mail| mail["excerpt"].clone()).collect()
}

/// Gives `w` a draft, which holds its mail, and returns its pane.
fn start_a_draft(world: &World) -> String {
    let pane = world.pane("w");
    world.type_text(&pane, "half a thought");
    world.see(&pane, "half a thought");
    pane
}

#[test]
fn send_and_receipt_print_the_id_and_the_receipt() {
    let world = World::with_agent(Harness::Sim);
    let sent = gang(&world, "send w hello --from op").ok();
    assert_eq!(sent.to_string(), "exit 0\n--- stdout\nmsg-[ID]\tdelivered\n");
    let id = sent.sent().id;
    world.send("w", "a later one", "delivered");

    assert_eq!(gang(&world, &format!("receipt {id}")).ok().stdout, sent.stdout);
    let receipt = gang(&world, &format!("receipt {id} --json")).ok().json();
    assert_holds(&receipt, json!({"id": id, "receipt": "delivered"}));
    gang(&world, "receipt msg-0").exits(3).says("msg-0");
}

#[test]
fn a_refused_send_stores_nothing() {
    let world = World::with_agent(Harness::Sim);
    let logged = world.events_of("send_queued").len();
    gang(&world, "send w hello").exits(3).says("--from");
    gang(&world, "send ww hello --from op").exits(3).says("did you mean `w`?");
    world.mail("w", "\n").run().exits(3).says("empty");
    world.mail("w", "").stdin(b"caf\xe9").run().exits(3).says("not UTF-8");
    world.mail("w", &"x".repeat(2 << 20)).run().exits(3).says("1 MiB");
    assert_eq!(world.events_of("send_queued").len(), logged);
    assert!(world.as_agent("w", "gang send w hello").ends_with("itself\nexit 3\n"));
    assert!(queue(&world).is_empty());
}

#[test]
fn scheduled_mail_arrives_by_itself_and_not_before_its_time() {
    let world = World::with_agent(Harness::Sim);
    let id = gang(&world, "send w later --from op --at 1.5s").ok().sent().id;
    world.delivered(&id);
    let due = timestamp(&world.events_of("send_queued").pop().unwrap()["envelope"]["not_before"]);
    assert!(timestamp(&world.events_of("input_started").pop().unwrap()["at"]) >= due);
    assert_eq!(world.arrivals(Harness::Sim, "] later [/"), 1);
}

#[test]
fn at_takes_a_duration_a_local_time_or_an_exact_one() {
    let world = World::with_agent(Harness::Sim);
    let start = Utc::now();
    let hour = (start + TimeDelta::hours(2)).format("%H").to_string();
    let local = (start + TimeDelta::hours(2 + 9)).format("%H:00").to_string();
    for at in ["1h30m", &local, "2099-01-31T09:00:00+01:00"] {
        let output = world.mail("w", "x").args(["--at", at]).env("TZ", "JST-9").run();
        assert_eq!(output.ok().says("scheduled for ").sent().receipt, "queued");
    }
    let due: Vec<_> = queue(&world).iter().map(|mail| timestamp(&mail["due_at"])).collect();
    assert!((start..Utc::now()).contains(&(due[0] - TimeDelta::minutes(90))), "{due:?}");
    assert_eq!(due[1].format("%H:%M:%S").to_string(), format!("{hour}:00:00"));
    assert!((start..start + TimeDelta::hours(3)).contains(&due[1]), "{due:?}");
    assert_eq!(due[2].to_rfc3339(), "2099-01-31T08:00:00+00:00");

    let overdue = gang(&world, "send w now --from op --at 2001-01-01T00:00:00Z").ok();
    assert_eq!(overdue.sent().receipt, "delivered");
    gang(&world, "wait w --timeout 55s").ok();
}

#[test]
fn supersede_and_clear_take_only_this_senders_scheduled_mail_to_this_agent() {
    let world = World::with_agent(Harness::Sim);
    world.hitch("x", Harness::Sim);
    start_a_draft(&world);
    world.send("w", "held", "queued");
    let old = gang(&world, "send w old --from op --at 1h").ok().sent().id;
    gang(&world, "send w theirs --from other --at 1h").ok();
    gang(&world, "send x elsewhere --from op --at 1h").ok();

    gang(&world, "send w new --from op --at 2h --supersede").ok();
    assert_eq!(excerpts(&world), ["held", "theirs", "new", "elsewhere"]);
    assert_eq!(gang(&world, &format!("receipt {old}")).exits(4).sent().receipt, "failed");

    world.mail("w", "").args(["--supersede"]).run().exits(3);
    assert_eq!(queue(&world).len(), 4, "a refused send supersedes nothing");

    for _ in 0..2 {
        assert_eq!(gang(&world, "send w --from op --clear").ok().to_string(), "exit 0\n");
        assert_eq!(excerpts(&world), ["held", "theirs", "elsewhere"]);
    }
    assert_eq!(world.events_of("send_cancelled").len(), 2);
}

#[test]
fn live_only_delivers_now_or_stores_nothing() {
    let world = World::with_agent(Harness::Sim);
    gang(&world, "send w later --from op --at 1h").ok();
    assert_eq!(gang(&world, "send w now --from op --live-only").ok().sent().receipt, "delivered");
    world.idle("w");

    start_a_draft(&world);
    let refused = gang(&world, "send w never --from op --live-only --supersede").exits(3);
    assert_eq!(refused.says("a person has a draft").stdout, "");
    assert_eq!(excerpts(&world), ["later"]);
}

#[test]
fn queue_says_what_waits_and_why() {
    let world = World::with_agent(Harness::Sim);
    assert_eq!(gang(&world, "queue").ok().to_string(), "exit 0\n");
    let pane = start_a_draft(&world);
    let held = world.send("w", &format!("two\nlines {}", "é".repeat(60)), "queued");
    gang(&world, "send w later --from op --at 2099-01-31T09:00:00Z").ok();

    let (excerpt, why) =
        (format!("two lines {}…", "é".repeat(50)), "a person has a draft in the composer");
    let waiting = queue(&world);
    let first = json!({
        "id": held, "to": "w", "hitch_id": world.status("w")["hitch_id"], "kind": "message",
        "from": {"kind": "self_declared", "name": "op"},
        "state": "blocked", "reason": why, "excerpt": excerpt,
    });
    assert_holds(&waiting[0], first);
    assert!(timestamp(&waiting[0]["created_at"]) <= timestamp(&waiting[1]["created_at"]));
    assert_holds(&waiting[1], json!({"state": "scheduled", "due_at": "2099-01-31T09:00:00Z"}));
    assert!(waiting[0].get("due_at").is_none() && waiting[1].get("reason").is_none());

    let table = gang(&world, "queue w").ok().stdout;
    let cells = |line: &str| -> Vec<String> {
        line.split("  ").map(|cell| cell.trim().to_owned()).filter(|c| !c.is_empty()).collect()
    };
    let rows: Vec<_> = table.lines().map(cells).collect();
    assert_eq!(rows[0], ["ID", "TO", "FROM", "KIND", "STATE", "DETAIL", "TEXT"]);
    assert_eq!(rows[1], [&held, "w", "self-declared:op", "message", "blocked", why, &excerpt]);
    assert_eq!(rows[2][4..], ["scheduled", "2099-01-31T09:00:00Z", "later"]);
    gang(&world, "queue nobody").exits(3);

    assert_eq!(gang(&world, &format!("receipt {held} --wait 50ms")).ok().sent().receipt, "queued");
    world.keys(&pane, ["C-u"]);
    world.delivered(&held);
}

#[test]
fn the_mail_of_a_dropped_agent_has_failed() {
    let world = World::with_agent(Harness::Sim);
    let id = gang(&world, "send w later --from op --at 1h").ok().sent().id;
    let waiting = world.gang(["receipt", &id, "--wait", "55s", "--json"]).spawn();
    gang(&world, "drop w").ok();
    assert_eq!(waiting.wait().exits(4).json()["receipt"], "failed");
}

#[test]
fn no_wait_prints_queued_and_the_mail_arrives_in_order() {
    let world = World::new();
    world.hitch("w", Harness::Sim);
    let send = |n| world.mail("w", &format!("part {n}.")).args(["--no-wait"]).run().ok().sent();
    let sent: Vec<_> = (0..5).map(send).collect();
    assert!(sent.iter().all(|sent| sent.receipt == "queued"));
    sent.iter().for_each(|sent| world.delivered(&sent.id));
    assert_eq!(world.arrivals(Harness::Sim, "] part 4. [/"), 1);
    let typed = world.sim_prompts().concat();
    assert!((0..5).map(|n| typed.find(&format!("] part {n}. [/")).unwrap()).is_sorted());
}
