//! What the four tools do, and how a mailbox looks to the team.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{Server, issue};
use crate::support::{Harness, World};

#[test]
fn mail_waits_in_a_mailbox_until_it_is_acknowledged() {
    let world = World::with_agent(Harness::Sim);
    let (token, other) =
        (issue(&world, "register", "box", "a"), issue(&world, "register", "b", "b"));
    assert_eq!(fs::metadata(world.path("work/a")).unwrap().permissions().mode() & 0o777, 0o600);
    world.gang(["outside", "rotate", "box", "--credential-file", "b"]).run().exits(3);
    for option in ["--at=1h", "--live-only", "--supersede", "--clear"] {
        world.mail("box", "x").args([option]).run().exits(2);
    }
    let ids = ["one", "two"].map(|body| world.send("box", body, "queued"));

    let row = &world.gang(["roster", "--json"]).run().ok().json()["agents"][2];
    let fields = ["name", "kind", "status", "activity", "collar", "pane"].map(|field| &row[field]);
    assert_eq!(fields, ["box", "outside", "active", "", "", ""]);
    let roster = world.gang(["roster"]).run().ok().stdout;
    assert_eq!(roster.lines().last().unwrap(), "box  active  outside");
    let queue = world.gang(["queue", "--json", "--limit", "1"]).run().ok().json();
    assert_eq!((&queue["messages"][0]["excerpt"], &queue["total"]), (&json!("one"), &json!(2)));
    assert_eq!(world.gang(["queue", "b"]).run().ok().stdout, "");

    let server = Server::start(&world, &[]);
    let fetch = |token| server.tool(token, "fetch_mail", json!({})).unwrap()["messages"].clone();
    let ack = |token| server.tool(token, "ack_mail", json!({"ids": [ids[0]]})).unwrap();
    ack(&other);
    assert_eq!(fetch(&other), json!([]));
    assert_eq!(fetch(&token)[0]["from"], json!({"kind": "self_declared", "name": "op"}));
    assert_eq!([&fetch(&token)[0]["body"], &fetch(&token)[1]["body"]], ["one", "two"]);
    assert_eq!(world.gang(["receipt", &ids[0]]).run().ok().sent().receipt, "queued");

    assert_eq!(ack(&token), ack(&token));
    world.delivered(&ids[0]);
    assert_eq!(fetch(&token)[0]["id"], ids[1]);
    assert_eq!(world.events_of("outside_acknowledged").len(), 1);
    assert!(server.tool(&token, "ack_mail", json!({"ids": []})).is_err());
    assert!(server.tool(&token, "ack_mail", json!({"ids": ["../guest"]})).is_err());
}

#[test]
fn large_mail_comes_in_pages_and_damaged_mail_holds_up_no_other() {
    let world = World::with_agent(Harness::Sim);
    let token = issue(&world, "register", "box", "a");
    let large = "x".repeat(900_000);
    let ids = ["damaged", &large, &large, "last"].map(|body| world.send("box", body, "queued"));
    let dir = format!("state/teams/gangline/guests/{}", token.split('.').next().unwrap());
    world.write(format!("{dir}/inbox/{}.jsonl", ids[0]), "{");

    let server = Server::start(&world, &[]);
    let page = server.tool(&token, "fetch_mail", json!({})).unwrap();
    assert_eq!((page["messages"].as_array().unwrap().len(), &page["more"]), (2, &json!(true)));
    assert_eq!(page["messages"][1]["body"], large);
    world.gang(["receipt", &ids[0]]).run().exits(4);

    world.write(format!("{dir}/guest.json"), "{");
    let broken = server.rpc(&token, "tools/list", json!({}), &[]);
    assert_eq!((broken.status, &*broken.text), (500, ""));
    assert_eq!(world.gang(["roster", "--json"]).run().ok().json()["agents"][1]["status"], "failed");
    world.gang(["drop", "box"]).run().ok();
    assert!(server.process.kill().stderr.contains("guest.json is damaged"));
}

#[test]
fn a_key_sends_one_message_even_across_a_restart() {
    let world = World::with_agent(Harness::Sim);
    let (token, other) =
        (issue(&world, "register", "box", "a"), issue(&world, "register", "b", "b"));
    let message = |to, body| json!({"to": to, "body": body, "idempotency_key": "k"});
    let server = Server::start(&world, &[]);
    for (to, body) in [("b", "to a mailbox"), ("far:w", "to a host"), ("w", "\x1b[201~")] {
        assert!(server.tool(&token, "send_message", message(to, body)).is_err(), "{body}");
    }
    let first = server.tool(&token, "send_message", message("w", "hello")).unwrap();
    assert_eq!(first["outcome"], "queued");
    server.process.kill();
    world.delivered(first["id"].as_str().unwrap());

    let server = Server::start(&world, &[]);
    assert_eq!(server.tool(&token, "send_message", message("w", "hello")), Ok(first));
    let reused = server.tool(&token, "send_message", message("w", "goodbye"));
    assert!(reused.unwrap_err().contains("different message"));
    server.tool(&other, "send_message", message("w", "mine")).unwrap();
    assert_eq!(world.arrivals(Harness::Sim, "] mine [/gang:b#"), 1);
    assert_eq!(world.arrivals(Harness::Sim, "] hello [/gang:box#"), 1);
    assert_eq!(world.events_of("send_queued")[1]["envelope"]["from"]["kind"], "outside");
}

#[test]
fn a_send_that_breaks_is_unknown_and_says_nothing_of_this_machine() {
    let world = World::with_agent(Harness::Sim);
    let token = issue(&world, "register", "box", "a");
    let holder = token.split('.').next().unwrap();
    let in_the_way = world.write(format!("state/teams/gangline/guests/{holder}/sent"), "");
    let server = Server::start(&world, &[]);
    let send = || {
        let message = json!({"to": "w", "body": "hello", "idempotency_key": "k"});
        server.tool(&token, "send_message", message).unwrap()
    };
    let id = send()["id"].clone();
    assert_eq!(send(), json!({"id": id, "outcome": "unknown"}));
    assert_eq!(world.events_of("outside_send_unknown")[0]["id"], id);

    fs::remove_file(in_the_way).unwrap();
    assert_eq!(send(), json!({"id": id, "outcome": "queued"}));
    assert_eq!(world.arrivals(Harness::Sim, "] hello [/gang:box#"), 1);
}

#[test]
fn removing_a_mailbox_fails_its_mail_and_tells_the_agent_that_sent_it() {
    let world = World::with_agent(Harness::Sim);
    issue(&world, "register", "box", "a");
    let said = world.as_agent("w", "gang send box hello");
    let id = said.split('\t').next().unwrap();
    world.gang(["drop", "box"]).run().ok();

    assert_eq!(world.arrivals(Harness::Sim, &format!("Your message {id} to box failed")), 1);
    world.gang(["receipt", id]).run().exits(4);
    world.mail("box", "x").run().exits(3);
    assert_eq!(world.events_of("outside_removed")[0]["command"], "drop");
    assert_eq!(fs::read_dir(world.path("state/teams/gangline/guests")).unwrap().count(), 0);
}

#[test]
fn reports_come_in_whole_characters_and_only_from_the_allowed_directories() {
    let world = World::with_agent(Harness::Sim);
    let token = issue(&world, "register", "box", "a");
    let text = "€".repeat(30_000);
    world.write("reports/long", &text);
    world.write("reports/binary", [0xff, 0xfe]);
    world.write("reports-2/private", "private");
    symlink("long", world.path("reports/latest")).unwrap();
    symlink("../reports-2", world.path("reports/up")).unwrap();
    symlink(world.path("reports-2/private"), world.path("reports/out")).unwrap();
    world.command("mkfifo").args([world.path("reports/pipe")]).run().ok();
    let path =
        |relative: &str| format!("{}/{relative}", world.path("work").parent().unwrap().display());

    symlink("state", world.path("alias")).unwrap();
    for overlapping in ["", "state", "state/teams", "alias"] {
        let serve = world.gang(["outside", "serve", "--listen", "127.0.0.1:0", "--allow-read"]);
        serve.args([path(overlapping)]).run().exits(2).says("every message and key");
    }
    let server = Server::start(&world, &["--allow-read", &path("reports")]);
    let read = |path: &str, offset: u64| {
        server.tool(&token, "read_report", json!({"path": path, "offset": offset}))
    };
    let first = read(&path("reports/latest"), 0).unwrap();
    assert_eq!(first["next_offset"], 65_535);
    let second = read(&path("reports/long"), 65_535).unwrap();
    assert!(second["next_offset"].is_null());
    assert_eq!([&first, &second].map(|page| page["content"].as_str().unwrap()).concat(), text);

    let outside = read(&path("reports-2/private"), 0).unwrap_err();
    let alike = "reports-2/none reports/up/private reports/out reports/pipe reports \
                 state/teams/gangline/log.jsonl";
    for relative in alike.split(' ') {
        assert_eq!(read(&path(relative), 0), Err(outside.clone()), "{relative}");
    }
    for relative in
        ["reports/../reports-2/private", "reports/./long", "reports//long", "reports/binary"]
    {
        assert!(read(&path(relative), 0).is_err(), "{relative}");
    }
    assert!(read("../reports/long", 0).is_err());
    assert!(
        read(&path("reports/long"), 1).is_err() && read(&path("reports/long"), 90_001).is_err()
    );

    fs::rename(world.path("reports"), world.path("moved")).unwrap();
    symlink("reports-2", world.path("reports")).unwrap();
    assert_eq!(read(&path("reports/private"), 0), Err(outside));
}

#[test]
fn one_server_listens_on_loopback_until_its_team_is_down() {
    let world = World::with_agent(Harness::Sim);
    let serve = |options: &str| world.gang(["outside", "serve"]).args(options.split(' ')).run();
    serve("--listen 0.0.0.0:0").exits(2);
    for bad in [
        "--allow-read /",
        "--allow-read .",
        "--issuer http://gang.example",
        "--issuer https://gang.example/path",
        "--issuer https://gang.example --client-id app",
        "--issuer https://gang.example --client-id app --redirect-uri http://app.example/",
    ] {
        serve(&format!("--listen 127.0.0.1:0 {bad}")).exits(2);
    }
    let server = Server::start(&world, &[]);
    assert!(serve("--listen localhost:0").exits(3).stderr.contains("has a server already"));
    world.gang(["down", "--yes"]).run().ok();
    server.process.wait().ok();
}
