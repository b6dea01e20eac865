//! Mail between two teams, through real OpenSSH.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::command::{Command, Output};
use crate::support::sshd::{Sshd, Wire};
use crate::support::{Harness, World, tools};

const ID: &str = "msg-0123456789abcdef0123456789abcdef";

/// A team on host `own` with one agent, `w`, that has enrolled `other`.
fn host(own: &str, other: &str, harness: Harness) -> World {
    let world = World::new().with(harness);
    let peers = json!({other: {"ssh": other, "gang": tools::GANG, "team": "gangline"}});
    world.write("config/config", format!("GANG_HOST={own}\nGANG_PEERS={peers}\n"));
    world.hitch("w", harness);
    world
}

/// Lets `from` send to `to`, with the line that `to` prints.
fn connect((from_name, from): (&str, &World), (to_name, to): (&str, &World)) -> (Sshd, Wire) {
    let (sshd, key) = (to.sshd(), from.keygen("id"));
    let authorize = to.gang(["peer-authorize", from_name]).args([key.with_extension("pub")]);
    sshd.authorize(&authorize.run().ok().stdout);
    let wire = Wire::to(sshd.address);
    from.ssh_to(to_name, &sshd, wire.address, &key);
    (sshd, wire)
}

/// Host `a`, whose registered sender `ci` can write to host `b`.
struct Pair {
    sshd: Sshd,
    wire: Wire,
    a: World,
    b: World,
}

impl Pair {
    fn new() -> Self {
        let (mut a, b) = (host("a", "b", Harness::Sim), host("b", "a", Harness::Sim));
        let key = a.gang(["sender", "add", "ci"]).run().ok().stdout;
        a.set_env("GANG_SENDER_CREDENTIAL", key.trim_end());
        let (sshd, wire) = connect(("a", &a), ("b", &b));
        Self { sshd, wire, a, b }
    }

    fn send(&self, body: &str) -> Command {
        self.a.gang(["send", "b:w", "--as", "ci"]).stdin(body)
    }

    /// Hands a request to the forced command, as another implementation would.
    fn raw(&self, request: impl ToString) -> Output {
        self.a.command(self.a.path("bin/ssh")).args(["b", "true"]).stdin(request.to_string()).run()
    }

    fn arrivals(&self, body: &str) -> usize {
        self.b.arrivals(Harness::Sim, &format!("] {body} [/gang:a:"))
    }

    fn stored(&self) -> Vec<Value> {
        let mut queued = self.b.events_of("send_queued");
        queued.retain(|event| event["envelope"]["from"]["kind"] == "peer");
        queued
    }
}

#[test]
fn claude_and_a_sandboxed_codex_on_two_hosts_exchange_mail() {
    let (a, b) = (host("a", "b", Harness::Claude), host("b", "a", Harness::Codex));
    let _links = (connect(("a", &a), ("b", &b)), connect(("b", &b), ("a", &a)));
    let reply = r#"@@mcp gang send_message {"to": "a:w", "body": "pong"}"#;
    a.send("w", &format!("@@run gang send b:w 'ping {reply}'"), "delivered");

    assert_eq!(b.arrivals(Harness::Codex, "[gang:a:w#"), 1);
    assert_eq!(a.arrivals(Harness::Claude, "] pong [/gang:b:w#"), 1);
    assert!(a.model().wait_for_result("b:msg-").contains("delivered"));
    b.model().wait_for_result(r#""id":"a:msg-"#);
    let sent = &a.events_of("peer_sent")[0];
    assert_eq!(sent["id"], a.events_of("peer_sending")[0]["id"]);
    assert_eq!(sent["hitch_id"], a.status("w")["hitch_id"]);
    assert_eq!([&sent["to"], &sent["status"]], ["b:w", "delivered"]);
}

#[test]
fn a_service_sends_in_one_connection_and_can_ask_for_the_outcome() {
    let pair = Pair::new();
    let Pair { a, b, wire, .. } = &pair;
    let sent = pair.send("é \"$(x)\"\n\n").run().ok().sent();
    assert_eq!((&*sent.receipt, wire.connections()), ("delivered", 1));
    let envelope = &pair.stored()[0]["envelope"];
    assert_eq!(envelope["id"], sent.id.replace("b:", "peer-a."));
    assert_eq!(envelope["message"]["text"], "é \"$(x)\"\n");
    let from = json!({"kind": "peer", "name": "ci", "host": "a", "peer_class": "registered"});
    assert_eq!(envelope["from"], from);
    b.arrivals(Harness::Sim, "[gang:a:registered:ci#");

    b.idle("w");
    b.type_text(&b.pane("w"), "a draft");
    b.see(&b.pane("w"), "a draft");
    let held = pair.send("second").run().ok().sent();
    assert_eq!(held.receipt, "queued");
    let asked = a.gang(["receipt", &held.id, "--json"]).run().ok().json();
    assert_eq!(asked, json!({"id": held.id, "receipt": "queued"}));
    let waiting = a.gang(["receipt", &held.id, "--wait", "55s"]).spawn();
    b.gang(["drop", "w"]).run().ok();
    assert_eq!(waiting.wait().exits(4).sent().receipt, "failed");
    let repeat = pair.send("second").args(["--retry", &held.id]).run();
    assert_eq!(repeat.exits(4).sent().receipt, "failed");
    a.gang(["receipt", &format!("b:{ID}")]).run().exits(3);
}

#[test]
fn a_message_arrives_once_wherever_the_connection_is_cut() {
    let pair = Pair::new();
    let mut unknowns = 0;
    for step in 0.. {
        // Both the send and gang's own retry are cut, which leaves the last try to the sender.
        let (body, cut) = (format!("step {step}"), Arc::new(AtomicBool::new(false)));
        let was_cut = cut.clone();
        pair.wire.cut_when(move |connection, chunk| {
            let now = connection < 2 && chunk == step;
            cut.fetch_or(now, Ordering::SeqCst);
            now
        });
        let first = pair.send(&body).run();
        let id = first.sent().id;
        if first.sent().receipt == "unknown" {
            unknowns += 1;
            assert!(first.exits(5).stderr.contains(&format!("--retry {id}")));
            assert_eq!(pair.send(&body).args(["--retry", &id]).run().ok().sent().id, id);
        }
        pair.b.delivered(&id.replace("b:", "peer-a."));
        pair.b.idle("w");
        assert_eq!((pair.arrivals(&body), pair.stored().len()), (1, step + 1));
        if !was_cut.load(Ordering::SeqCst) {
            break;
        }
    }
    assert!(unknowns >= 10, "an ssh session has more steps than {unknowns}");
    println!(
        "cut at {} steps, of which {unknowns} left the sender to retry",
        pair.stored().len() - 1
    );
}

#[test]
fn a_lost_reply_is_retried_and_gets_the_first_receipt() {
    let pair = Pair::new();
    let log = pair.b.path("state/teams/gangline/log.jsonl");
    let stored = move || fs::read_to_string(&log).unwrap().contains("only once");
    pair.wire.cut_when(move |connection, _| connection == 0 && stored());
    let sent = pair.send("only once").run().ok().sent();
    assert_eq!((&*sent.receipt, pair.wire.connections()), ("delivered", 2));

    pair.send("a later one").run().ok();
    let again = pair.send("only once").args(["--retry", &sent.id]).run();
    assert_eq!(again.ok().sent().receipt, "delivered");
    let reused = pair.send("other text").args(["--retry", &sent.id]).run();
    assert!(reused.exits(3).stderr.contains("different message"));

    let id = sent.id.strip_prefix("b:");
    let renamed = json!({"host": "a", "team": "gangline", "id": id, "from": "renamed",
                         "to": "w", "body": "only once"});
    assert_eq!(pair.raw(renamed).ok().json()["outcome"], "delivered");

    let racing = [(); 4].map(|()| pair.send("racing").args(["--retry", ID]).spawn());
    racing.into_iter().for_each(|racer| drop(racer.wait().ok()));
    pair.b.idle("w");
    assert_eq!([pair.arrivals("only once"), pair.arrivals("racing")], [1, 1]);
    assert_eq!(pair.stored().len(), 3);
}

#[test]
fn a_host_that_cannot_rule_out_a_copy_leaves_the_receipt_unknown() {
    let pair = Pair::new();
    let Pair { a, b, .. } = &pair;
    let in_the_way = b.write("state/teams/gangline/sent", "");
    let broken = pair.send("once").run().exits(5);
    let id = broken.sent().id;
    let request =
        json!({"host": "a", "team": "gangline", "id": ID, "from": "x", "to": "w", "body": "hi"});
    for heard in [broken, pair.raw(request).exits(1)] {
        assert!(!heard.to_string().contains("teams/gangline"), "{heard}");
        heard.says("private path");
    }
    let kept = &b.events_of("outside_send_unknown")[0];
    assert!(kept["reason"].as_str().unwrap().contains("teams/gangline/sent"), "{kept}");
    fs::remove_file(in_the_way).unwrap();
    let retry = || pair.send("once").args(["--retry", &id]).run();
    assert_eq!(retry().ok().sent().receipt, "delivered");

    let config = fs::read(b.path("config/config")).unwrap();
    b.write("config/config", "");
    assert!(retry().exits(5).stderr.contains("no host named `a`"));
    a.gang(["receipt", &id]).run().exits(5);
    b.write("config/config", config);
    assert_eq!(retry().ok().sent().receipt, "delivered");
    assert_eq!(pair.arrivals("once"), 1);

    b.gang(["drop", "w"]).run().ok();
    pair.send("never stored").args(["--retry", ID]).run().exits(3);
    b.gang(["down", "--yes"]).run().ok();
    assert!(retry().exits(5).stderr.contains("no team named"));
    pair.send("a first try").run().exits(3);
}

#[test]
fn a_key_speaks_for_its_own_host_and_team_alone() {
    let pair = Pair::new();
    let Pair { a, b, sshd, .. } = &pair;
    let peer = json!({"ssh": "x", "gang": "/gang", "team": "t"});
    b.write("config/config", format!("GANG_PEERS={}", json!({"a": peer, "c": peer})));
    let claimed = pair.send("x").env("GANG_HOST", "c").run().exits(3);
    assert!(claimed.stderr.contains("this key is a's") && claimed.stdout.is_empty());
    assert_eq!(a.events_of("peer_sent")[0]["status"], "refused");

    let good =
        json!({"host": "a", "team": "gangline", "id": ID, "from": "x", "to": "w", "body": "hi"});
    let changes = [
        ("team", "other"),
        ("id", "msg-1"),
        ("from", "c:lead"),
        ("from", "hitch"),
        ("to", "nobody"),
        ("class", "lead"),
        ("body", "\x1b[201~"),
        ("extra", "x"),
    ];
    let changed = changes.map(|(field, value)| {
        let mut request = good.clone();
        request[field] = value.into();
        request.to_string()
    });
    for request in changed.into_iter().chain([format!("{good}{good}"), " ".repeat(7 << 20)]) {
        assert!(pair.raw(&request).exits(3).json()["error"].is_string(), "{request:.200}");
    }
    let local = b.gang(["peer-receive", "--peer", "a"]).env("SSH_CONNECTION", "::1 1 ::1 22");
    assert!(local.stdin(good.to_string()).run().exits(3).stdout.contains("sshd"));
    assert_eq!(pair.stored().len(), 0);
    let stored = json!({"id": format!("peer-a.{ID}"), "outcome": "delivered"});
    assert_eq!(pair.raw(&good).ok().json(), stored);

    b.write("config/config", "");
    assert!(pair.send("x").run().exits(3).stderr.contains("no host named `a`"));
    sshd.authorize(&fs::read_to_string(a.path("id.pub")).unwrap());
    assert!(pair.send("x").run().exits(3).stderr.contains("peer-authorize"));
    sshd.authorize("");
    assert!(pair.send("x").run().exits(5).stderr.contains("Permission denied"));
    assert_eq!(pair.stored().len(), 1);
}

#[test]
fn what_cannot_go_to_a_host_is_refused_before_ssh_runs() {
    let pair = Pair::new();
    for option in ["--at=1h", "--live-only", "--supersede", "--clear", "--retry=c:msg-1"] {
        pair.send("x").args([option]).run().exits(2);
    }
    pair.a.mail("w", "x").args(["--retry", ID]).run().exits(2);
    pair.a.mail("b:w", "x").run().exits(3);
    let misspelt = pair.a.gang(["send", "b:w,bb:w", "x", "--as", "ci"]).run();
    assert!(misspelt.exits(3).stderr.contains("did you mean `b`"));
    pair.send("x").env("GANG_PEERS", "{").run().exits(2);
    assert_eq!((pair.wire.connections(), pair.a.events_of("peer_sent").len()), (0, 0));
}

#[test]
fn the_printed_line_is_bare_by_default_and_carries_any_other_setting_as_text() {
    let pair = Pair::new();
    let Pair { a, b, sshd, .. } = &pair;
    let authorize = |file| b.gang(["peer-authorize", "a"]).args([a.path(file)]);
    let private = authorize("id").run().exits(3);
    assert!(private.stderr.contains("private key") && private.stdout.is_empty());

    let config = fs::read(b.path("config/config")).unwrap();
    b.write("home/.config/gangline/config", &config);
    let bare = authorize("id.pub").env_remove("GANG_STATE_ROOT").env_remove("GANG_CONFIG_DIR");
    let key = fs::read_to_string(a.path("id.pub")).unwrap();
    let key = key.split(' ').take(2).collect::<Vec<_>>().join(" ");
    let command = format!("{} peer-receive --team gangline --peer a", tools::GANG);
    let line = bare.run().ok().stdout;
    assert!(line.ends_with(&format!("{command}\",restrict {key} gangline-peer-a\n")), "{line}");
    assert!(!line.contains("GANG_STATE_ROOT") && !line.contains("GANG_CONFIG_DIR"), "{line}");

    fs::remove_dir_all(b.path("home/.config")).unwrap();
    let odd = b.write("it's \\\"$HOME\" #1/config", config);
    sshd.authorize(
        &authorize("id.pub").env("GANG_CONFIG_DIR", odd.parent().unwrap()).run().ok().stdout,
    );
    assert_eq!(pair.send("x").run().ok().sent().receipt, "delivered");
}

#[test]
fn the_printed_line_names_a_tmux_that_is_not_the_systems() {
    let Pair { a, b, .. } = &Pair::new();
    let tmux = b.path("bin/tmux");
    fs::remove_file(&tmux).unwrap();
    std::os::unix::fs::symlink("/bin/sh", &tmux).unwrap();
    let line = b.gang(["peer-authorize", "a"]).args([a.path("id.pub")]).run();
    fs::remove_file(&tmux).unwrap();
    b.provide("tmux");
    assert!(line.stdout.contains(&format!("GANG_TMUX={}", tmux.display())), "{line}");
}

#[test]
fn a_login_shell_that_stays_as_the_parent_is_no_obstacle() {
    let pair = Pair::new();
    let line = pair.b.gang(["peer-authorize", "a"]).args([pair.a.path("id.pub")]).run().ok().stdout;
    pair.sshd.authorize(&line.replace("\",restrict", "; exit $?\",restrict"));
    assert_eq!(pair.send("x").run().ok().sent().receipt, "delivered");
}
