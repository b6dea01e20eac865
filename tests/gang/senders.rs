//! Registered senders, and the one namespace that they share with agents and mailboxes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Harness, World, on_each};

fn add(world: &World, name: &str) -> String {
    world.gang(["sender", "add", name]).run().ok().stdout.trim_end().to_owned()
}

on_each!(a_service_proves_its_name_with_its_key, [Sim, Claude], |harness| {
    let world = World::with_agent(harness);
    let key = add(&world, "ci");
    assert_eq!(fs::metadata(&key).unwrap().permissions().mode() & 0o777, 0o600);

    let sent = world.gang(["send", "w", "--as", "ci", "--credential", &key, "green"]).run();
    assert_eq!(sent.ok().sent().receipt, "delivered");
    assert_eq!(world.arrivals(harness, "] green [/gang:registered:ci#"), 1);
    let queued = world.events_of("send_queued").pop().unwrap();
    assert_eq!(queued["envelope"]["from"], json!({"kind": "registered", "name": "ci"}));
});

#[test]
fn a_revoked_key_and_its_copies_are_refused_and_never_shown() {
    let world = World::with_agent(Harness::Sim);
    let key = add(&world, "ci");
    let secret = fs::read_to_string(&key).unwrap().trim_end().to_owned();
    let copy = world.write("copy", format!("\u{feff} {secret}\r\n\r\n"));
    let send = || world.gang(["send", "w", "x"]).env("GANG_SENDER_CREDENTIAL", &copy);
    let later = send().args(["--as", "ci", "--at", "1h"]).run().ok().sent();
    let other = add(&world, "cron");
    world.mail("cro", "x").run().exits(3).says("did you mean `w`?");
    assert_eq!(world.gang(["sender", "list"]).run().ok().stdout, "ci\ncron\n");

    let mut refusals = vec![
        send().run().exits(3),
        send().args(["--as", "cron"]).run().exits(3),
        send().args(["--as", "ci", "--credential", &other]).run().exits(3),
        send().args(["--as", "ci", "--credential", &secret]).run().exits(3),
        send().args(["--as", "ci", "--from", "op"]).run().exits(2),
        send().args(["--credential", &key, "--from", "op"]).run().exits(2),
        world.gang(["send", "w", "x", "--as", "ci"]).run().exits(2),
    ];
    world.gang(["sender", "remove", "ci"]).run().ok();
    assert!(!fs::exists(&key).unwrap());
    refusals.push(send().args(["--as", "ci"]).run().exits(3));
    add(&world, "ci");
    refusals.push(send().args(["--as", "ci"]).run().exits(3));

    let waiting = &world.gang(["queue", "--json"]).run().ok().json()["messages"];
    assert_eq!(waiting[0]["id"], later.id);
    assert_eq!(waiting[0]["from"]["kind"], "registered");
    let removed = &world.events_of("sender_removed")[0];
    assert_eq!(removed["command"], "sender remove");
    assert_eq!(removed["actor"]["kind"], "operator_shell");
    refusals.push(world.gang(["log", "--all"]).run().ok());
    let random = secret.rsplit('.').next().unwrap();
    for output in refusals {
        assert!(!output.stdout.contains(random) && !output.stderr.contains(random), "{output:?}");
    }
}

#[test]
fn agents_senders_mailboxes_and_hosts_cannot_take_each_others_names() {
    let mut world = World::with_agent(Harness::Sim);
    world.set_env("GANG_PEERS", r#"{"far": {"ssh": "far", "gang": "/gang", "team": "t"}}"#);
    let register =
        |name, file| world.gang(["outside", "register", name, "--credential-file", file]);
    add(&world, "ci");
    register("box", "first").run().ok();

    for name in ["w", "ci", "box", "far"] {
        world.gang(["sender", "add", name]).run().exits(3);
        register(name, "second").run().exits(3);
    }
    assert!(!world.path("work/second").exists());
    for (name, holder) in [("ci", "registered sender"), ("box", "mailbox")] {
        let hitch = world.gang(["hitch", name, "-c", "sim"]).run();
        assert!(hitch.exits(3).stderr.contains(holder));
        world.gang(["rename", "w", name]).run().exits(3);
    }
    world.mail("ci", "x").run().exits(3);
    assert!(world.gang(["drop", "ci"]).run().exits(3).stderr.contains("gang sender remove ci"));
    world.gang(["sender", "remove", "box"]).run().exits(3);
    world.gang(["outside", "remove", "w"]).run().exits(3);

    world.gang(["sender", "remove", "ci"]).run().ok();
    world.gang(["rename", "w", "ci"]).run().ok();
}

#[test]
fn only_the_lead_hands_out_credentials_and_no_agent_signs_with_one() {
    let world = World::with_agent(Harness::Sim);
    world.gang(["up", "-c", "sim"]).run().ok();
    assert!(world.as_agent("lead", "gang sender add ci").ends_with("/key\nexit 0\n"));
    assert_eq!(world.events_of("sender_added")[0]["actor"]["name"], "lead");
    let key = add(&world, "cron");
    world.gang(["outside", "register", "box", "--credential-file", "box"]).run().ok();

    for command in [
        "sender add mine",
        "sender remove ci",
        "outside register mine --credential-file new",
        "outside rotate box --credential-file new",
        "drop box",
        &format!("send lead hi --as cron --credential {key}"),
    ] {
        let said = world.as_agent("w", &format!("gang {command}"));
        assert!(said.ends_with("exit 3\n"), "{command}: {said}");
    }
}
