//! Who is let in, and for how long.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::{fs, thread};

use serde_json::json;

use super::{ISSUER, REDIRECT, Reply, Server, encode, issue};
use crate::support::{Harness, World};

// RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

fn served() -> (World, Server, String) {
    let world = World::with_agent(Harness::Sim);
    let credential = issue(&world, "register", "box", "first");
    let server = Server::with_oauth(&world, ISSUER, REDIRECT);
    (world, server, credential)
}

/// A good authorization request, but for `changes`.
fn query(changes: &[(&str, &str)]) -> String {
    let mut fields = HashMap::from([
        ("response_type", "code"),
        ("client_id", "app"),
        ("redirect_uri", REDIRECT),
        ("code_challenge", CHALLENGE),
        ("code_challenge_method", "S256"),
        ("scope", "gangline"),
        ("resource", "https://gang.example/mcp"),
        ("state", "a b&c"),
    ]);
    fields.extend(changes.iter().copied());
    encode(&Vec::from_iter(fields))
}

fn parameter(reply: &Reply, name: &str) -> String {
    reply.location().query_pairs().find(|pair| pair.0 == name).unwrap().1.into_owned()
}

impl Server {
    fn code(&self, credential: &str) -> String {
        parameter(&self.consent(&query(&[]), credential), "code")
    }

    fn exchange(&self, code: &str, verifier: &str) -> Reply {
        let grant = [("grant_type", "authorization_code"), ("client_id", "app"), ("code", code)];
        self.form("/token", None, &[&grant[..], &[("code_verifier", verifier)]].concat())
    }

    fn refresh(&self, token: &str) -> Reply {
        let grant =
            [("grant_type", "refresh_token"), ("client_id", "app"), ("refresh_token", token)];
        self.form("/token", None, &grant)
    }
}

#[track_caller]
fn tokens(reply: Reply) -> [String; 2] {
    assert_eq!((reply.status, reply.headers["cache-control"].as_bytes()), (200, &b"no-store"[..]));
    ["access_token", "refresh_token"].map(|name| reply.json()[name].as_str().unwrap().to_owned())
}

#[track_caller]
fn assert_spent(reply: Reply) {
    assert_eq!((reply.status, reply.json()), (400, json!({"error": "invalid_grant"})));
}

#[test]
fn rotated_and_revoked_credentials_end_with_their_grants_and_no_secret_is_kept_or_shown() {
    let (world, server, first) = served();
    let [access, refresh] = tokens(server.exchange(&server.code(&first), VERIFIER));
    let code = server.code(&first);
    let sender = world.gang(["sender", "add", "ci"]).run().ok().stdout;
    assert!(!server.admits(fs::read_to_string(sender.trim_end()).unwrap().trim_end()));
    assert!(server.admits(&first) && server.admits(&access) && !server.admits(&refresh));
    let id = world.send("box", "kept", "queued");
    let grep = |secret: &str, place| {
        let random = secret.rsplit('.').next().unwrap();
        world.command("grep").args(["-rqFf", "-"]).args([world.path(place)]).stdin(random).run()
    };
    grep(&first, "work").ok();
    for secret in [&first, &access, &refresh, &code] {
        grep(secret, "state").exits(1);
    }

    let second = issue(&world, "rotate", "box", "second");
    assert!(!server.admits(&first) && !server.admits(&access));
    assert_spent(server.refresh(&refresh));
    assert_spent(server.exchange(&code, VERIFIER));
    let refused = server.consent(&query(&[]), &first);
    assert_eq!(refused.status, 403);
    assert_eq!(server.tool(&second, "fetch_mail", json!({})).unwrap()["messages"][0]["id"], id);

    let [later, _] = tokens(server.exchange(&server.code(&format!(" {second}\r\n")), VERIFIER));
    world.gang(["outside", "remove", "box"]).run().ok();
    let third = issue(&world, "register", "box", "third");
    assert!(!server.admits(&second) && !server.admits(&later) && server.admits(&third));

    let unauthorized = server.rpc(&second, "tools/list", json!({}), &[]);
    let challenge = unauthorized.headers["www-authenticate"].to_str().unwrap();
    assert!(challenge.contains("https://gang.example/.well-known/oauth-protected-resource/mcp"));
    let arguments = world.command("ps").args(["-A", "-ww", "-o", "args"]).run().ok().stdout;
    assert!(arguments.contains("outside serve"));
    let shown = format!("{refused:?} {unauthorized:?} {arguments} {:?}", server.process.kill());
    for secret in [first, second, third, access, refresh, code, later] {
        assert!(!shown.contains(secret.rsplit('.').next().unwrap()));
        grep(&secret, "state").exits(1);
    }
}

#[test]
fn a_replayed_refresh_token_or_code_ends_its_whole_grant() {
    let (world, server, credential) = served();
    let [_, stolen] = tokens(server.exchange(&server.code(&credential), VERIFIER));
    let [access, refresh] = tokens(server.refresh(&stolen));
    server.process.kill();
    let server = Server::with_oauth(&world, ISSUER, REDIRECT);
    assert!(server.admits(&access));

    assert_spent(server.refresh(&stolen));
    assert!(!server.admits(&access));
    assert_spent(server.refresh(&refresh));

    let code = server.code(&credential);
    let [access, _] = tokens(server.exchange(&code, VERIFIER));
    assert_spent(server.exchange(&code, VERIFIER));
    assert!(!server.admits(&access));
    assert_spent(server.exchange(&server.code(&credential), CHALLENGE));
}

#[test]
fn consent_is_for_the_named_client_with_pkce_and_from_the_form_itself() {
    let (_world, server, credential) = served();
    let ask =
        |change| server.http("GET", &format!("/authorize?{}", query(&[change])), &[], "".into());
    for change in [("client_id", "other"), ("redirect_uri", "https://app.example/callback/")] {
        let (refusal, option) = (ask(change), change.0.replace('_', "-"));
        assert_eq!(refusal.status, 400);
        assert!(refusal.text.contains(change.1) && refusal.text.contains(&option));
    }
    for (change, error) in [
        (("response_type", "token"), "unsupported_response_type"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge", ""), "invalid_request"),
        (("scope", "admin"), "invalid_scope"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
    ] {
        assert_eq!(parameter(&ask(change), "error"), error);
    }
    for origin in [None, Some("null"), Some("https://app.example")] {
        assert_eq!(server.consent_from(origin, &query(&[]), &credential).status, 403);
    }
    let unsealed = [("consent", "1.2.3"), ("credential", &credential)];
    assert_eq!(server.form("/authorize", Some(ISSUER), &unsealed).status, 400);

    let granted = server.consent(&query(&[]), &credential);
    assert!(granted.location().as_str().starts_with(&format!("{REDIRECT}?")));
    assert_eq!([parameter(&granted, "state"), parameter(&granted, "iss")], ["a b&c", ISSUER]);
}

#[test]
fn a_foreign_origin_or_host_and_a_request_at_odds_with_itself_are_refused() {
    let (_world, server, token) = served();
    let list = |header| server.rpc(&token, "tools/list", json!({}), &[header]);
    for own in [("origin", ISSUER), ("host", "gang.example")] {
        assert_eq!(list(own).status, 200);
    }
    for origin in
        ["https://other.example", "http://gang.example", "https://gang.example:444", "null"]
    {
        assert_eq!(list(("origin", origin)).status, 403, "{origin}");
        assert_eq!(server.form("/token", Some(origin), &[]).status, 403, "{origin}");
    }
    assert_eq!(list(("host", "other.example")).status, 403);
    assert_eq!(list(("authorization", "Basic eDp5")).status, 401);
    assert_eq!(list(("mcp-method", "tools/call")).json()["error"]["code"], -32020);
    assert_eq!(list(("mcp-protocol-version", "2099-01-01")).json()["error"]["code"], -32022);
}

#[test]
fn the_largest_message_fits_and_an_oversized_request_is_refused() {
    let (world, server, token) = served();
    let send = |size: usize| {
        let message = json!({"to": "w", "body": "x".repeat(size), "idempotency_key": "k"});
        server.tool(&token, "send_message", message)
    };
    assert!(send(6 << 20).unwrap_err().contains("larger than 1 MiB"));
    world.delivered(send((1 << 20) - 200).unwrap()["id"].as_str().unwrap());

    for (path, kind, size) in
        [("mcp", "json", (6 << 20) + (64 << 10) + 1), ("token", "x-www-form-urlencoded", 65 << 10)]
    {
        let mut stream = TcpStream::connect(&*server.url.socket_addrs(|| None).unwrap()).unwrap();
        let request = format!(
            "POST /{path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\
             content-type: application/{kind}\r\ncontent-length: {size}\r\n\r\n{}",
            " ".repeat(size)
        );
        // The server may answer and hang up before all of it is written.
        let mut writer = stream.try_clone().unwrap();
        thread::spawn(move || writer.write_all(request.as_bytes()));
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(str::from_utf8(&status), Ok("HTTP/1.1 413"), "{path}");
    }
    assert!(server.admits(&token));
}
