//! Real MCP clients: both generations of the official SDK, and Claude Code.

use std::net::TcpListener;
use std::path::Path;

use serde_json::json;
use url::Url;

use super::{REDIRECT, Server, issue};
use crate::support::command::Running;
use crate::support::{Harness, World, tools};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gang/outside");
const SDK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/mcp");

/// A server behind an HTTPS proxy, whose certificate the world's clients trust.
fn behind_proxy(world: &mut World, redirect: &str) -> (Server, Running) {
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 \
                   -subj /CN=gang-test -addext subjectAltName=IP:127.0.0.1";
    world.command(tools::find("openssl")).args(request.split(' ')).run().ok();
    world.set_env("NODE_EXTRA_CA_CERTS", world.path("work/cert.pem"));
    let proxy = world.command(tools::find("node")).args([format!("{HERE}/proxy.mjs")]).spawn();
    let server =
        Server::with_oauth(world, &format!("https://127.0.0.1:{}", proxy.line()), redirect);
    world.write("work/backend", server.url.port().unwrap().to_string());
    (server, proxy)
}

#[test]
fn the_official_sdk_fetches_acknowledges_and_sends_by_bearer_and_by_oauth() {
    assert!(
        Path::new(SDK).exists(),
        "this test needs the MCP SDK: run tests/run, which installs it"
    );
    let mut world = World::with_agent(Harness::Sim);
    issue(&world, "register", "box", "credential");
    let (server, _proxy) = behind_proxy(&mut world, REDIRECT);

    for (generation, version) in [("1", "2025-11-25"), ("2", "2026-07-28")] {
        for (auth, url) in
            [("bearer", server.url.to_string()), ("oauth", format!("{}/mcp", server.issuer))]
        {
            let body = format!("{auth} {generation}");
            let id = world.send("box", &body, "queued");
            let client = world.command(tools::find("node")).args([format!("{HERE}/client.mjs")]);
            let seen = client.args([SDK, generation, auth, &url, "credential"]).run().ok().json();

            assert_eq!(seen["version"], version);
            assert_eq!(
                seen["tools"],
                json!(["ack_mail", "fetch_mail", "read_report", "send_message"])
            );
            assert_eq!((&seen["messages"][0]["id"], &seen["left"]), (&json!(id), &json!([])));
            world.delivered(&id);
            world.delivered(seen["sent"]["id"].as_str().unwrap());
            assert_eq!(world.arrivals(Harness::Sim, &format!("] re: {body} [/gang:box#")), 1);
        }
    }
}

/// Has a Claude Code that is no part of the team use each of the tools for mail.
fn claude_exchanges_mail(world: &World) {
    let call = |tool: &str, arguments: serde_json::Value, result: &str| {
        let prompt = format!("@@mcp team {tool} {arguments}");
        let claude = world.command(world.path("bin/claude"));
        claude.args(["--allowedTools=mcp__team", "-p", &prompt]).run().ok();
        world.model().wait_for_result(result)
    };
    let id = world.send("box", "for claude", "queued");
    assert!(call("fetch_mail", json!({}), "for claude").contains(&id));
    call("ack_mail", json!({"ids": [id]}), "acknowledged");
    world.delivered(&id);
    call(
        "send_message",
        json!({"to": "w", "body": "from claude", "idempotency_key": "1"}),
        "queued",
    );
    assert_eq!(world.arrivals(Harness::Sim, "] from claude [/gang:box#"), 1);
}

fn add_to_claude(world: &World, server: serde_json::Value) {
    let add = ["mcp", "add-json", "team", &server.to_string()];
    world.command(world.path("bin/claude")).args(add).run().ok();
}

#[test]
fn claude_code_fetches_acknowledges_and_sends_by_bearer() {
    let mut world = World::with_agent(Harness::Sim).with(Harness::Claude);
    world.set_env("MAILBOX", issue(&world, "register", "box", "credential"));
    let server = Server::start(&world, &[]);
    let headers = json!({"Authorization": "Bearer ${MAILBOX}"});
    add_to_claude(&world, json!({"type": "http", "url": server.url.as_str(), "headers": headers}));
    claude_exchanges_mail(&world);
}

#[test]
fn claude_code_fetches_acknowledges_and_sends_by_oauth() {
    let mut world = World::new().with(Harness::Claude);
    // Nothing else is given this port while the listener holds it.
    let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = reserved.local_addr().unwrap().port();
    world.hitch("w", Harness::Sim);
    let credential = issue(&world, "register", "box", "credential");
    let (server, _proxy) = behind_proxy(&mut world, &format!("http://localhost:{port}/callback"));
    let (url, oauth) =
        (format!("{}/mcp", server.issuer), json!({"clientId": "app", "callbackPort": port}));
    add_to_claude(&world, json!({"type": "http", "url": url, "oauth": oauth}));

    drop(reserved);
    let login =
        "NODE_EXTRA_CA_CERTS=cert.pem claude mcp login team --no-browser; echo exit $?; cat";
    let pane = world.tmux(["new-session", "-d", "-x", "900", "-P", "-F", "#{pane_id}", login]);
    world.see(&pane, "paste");
    let screen = world.screen(&pane);
    let page = screen.split_whitespace().find(|word| word.contains("/authorize?")).unwrap();
    let granted = server.consent(Url::parse(page).unwrap().query().unwrap(), &credential);
    world.type_text(&pane, granted.location().as_str());
    world.keys(&pane, ["Enter"]);
    world.see(&pane, "exit 0");
    claude_exchanges_mail(&world);
}
