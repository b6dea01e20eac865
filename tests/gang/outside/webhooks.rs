//! Webhooks. No callback on this machine passes the address rules, which have tests of their own,
//! so deliveries are tested beneath them: the server's own announcer, with a plain resolver.

use std::io::Read;
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use gang::mcp::outside::Webhooks;
use gang::model::secret::Secret;
use gang::model::webhook::{SigningKey, Subscription};
use gang::os::Environment;
use gang::team::{Pass, Settings, Team};
use serde_json::{Value, json};
use ureq::unversioned::resolver::DefaultResolver;

use super::{Server, issue};
use crate::support::model::http::Exchange;
use crate::support::{Harness, World};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn key() -> SigningKey {
    SECRET.to_owned().try_into().unwrap()
}

/// A callback on loopback, whose calls the test answers one by one.
struct Callback {
    url: String,
    calls: Receiver<Exchange>,
}

impl Callback {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (sender, calls) = mpsc::channel();
        let read = |stream| Exchange::read(stream).unwrap();
        thread::spawn(move || {
            listener.incoming().try_for_each(|s| sender.send(read(s.unwrap())).ok())
        });
        Self { url, calls }
    }

    /// The next call, whose signature has been checked, and its body.
    #[track_caller]
    fn next(&self) -> (Exchange, Value) {
        let call = self.calls.recv_timeout(Duration::from_mins(1)).expect("no call came");
        let header = |name| call.header(name).unwrap();
        let body = str::from_utf8(&call.body).unwrap();
        let signed =
            key().sign(header("webhook-id"), header("webhook-timestamp").parse().unwrap(), body);
        assert_eq!((header("webhook-signature"), &*call.path), (&*signed, "/hook"));
        assert!(header("x-mcp-subscription-id").starts_with("sub-"));
        let body = serde_json::from_str(body).unwrap();
        (call, body)
    }

    /// Expects word of this message, and answers with `status`, or hangs up for 0.
    #[track_caller]
    fn hears(&self, id: &str, status: u16) {
        let (mut call, event) = self.next();
        let (event_id, timestamp) = (call.header("webhook-id").unwrap(), &event["timestamp"]);
        let expected = json!({
            "eventId": event_id, "name": "message.created", "timestamp": timestamp,
            "data": {"id": id}, "cursor": null,
        });
        assert_eq!((&event, event_id), (&expected, &*format!("event-{id}")));
        call.add_header("location", "/elsewhere");
        if status != 0 {
            call.json(status, &json!({})).unwrap();
        }
    }
}

fn settings(world: &World) -> Settings {
    let variables = [("HOME", "home"), ("GANG_STATE_ROOT", "state")];
    let env = variables.map(|(name, path)| (name.into(), world.path(path).into()));
    Settings::load(Environment::from(env), None).unwrap()
}

fn subscribe(world: &World, credential: &str, to: &Callback) -> Subscription {
    let settings = settings(world);
    let (team, bearer) = (Team::open(&settings).unwrap(), Secret::offered(credential));
    let visit = team.visit(&Pass { bearer, audience: None }).unwrap().unwrap();
    let subscription = visit.subscription(to.url.clone(), key(), None);
    visit.subscribe(subscription.clone()).unwrap();
    subscription
}

/// It ends with the world's team.
fn announce(world: &World) {
    let settings = settings(world);
    let lookout = Team::open(&settings).unwrap().lookout().unwrap();
    let webhooks = Webhooks::new(DefaultResolver::default());
    thread::spawn(move || {
        webhooks.announce(&settings.env, lookout, |trouble| eprintln!("{trouble}"))
    });
}

#[test]
fn new_mail_is_announced_with_a_signature_and_three_tries() {
    let (world, callback) = (World::with_agent(Harness::Sim), Callback::start());
    subscribe(&world, &issue(&world, "register", "box", "a"), &callback);
    issue(&world, "register", "other", "b");
    world.send("box", "before the server", "queued");
    announce(&world);
    world.send("other", "for another mailbox", "queued");

    let start = Instant::now();
    for answers in [&[503, 0, 429][..], &[408, 204], &[404], &[307], &[200], &[200]] {
        let id = world.send("box", "text that no webhook carries", "queued");
        answers.iter().for_each(|&status| callback.hears(&id, status));
    }
    assert!(start.elapsed() >= Duration::from_secs(1 + 2 + 1));
}

#[test]
fn a_subscription_ends_with_a_410_an_unsubscribe_or_a_rotation() {
    let (world, callback) = (World::with_agent(Harness::Sim), Callback::start());
    let credential = issue(&world, "register", "box", "a");
    let record =
        format!("state/teams/gangline/guests/{}/guest.json", credential.split('.').next().unwrap());
    let subscribed = || std::fs::read_to_string(world.path(&record)).unwrap().contains("/hook");

    subscribe(&world, &credential, &callback);
    let server = Server::start(&world, &[]);
    let params = json!({"name": "message.created", "delivery": {"url": callback.url}});
    let reply = server.rpc(&credential, "events/unsubscribe", params, &[]);
    assert_eq!((&reply.json()["result"]["resultType"], subscribed()), (&json!("complete"), false));
    server.process.kill();

    announce(&world);
    subscribe(&world, &credential, &callback);
    callback.hears(&world.send("box", "gone", "queued"), 410);
    world.until("the subscription to end", || (!subscribed()).then_some(()));

    subscribe(&world, &credential, &callback);
    assert!(subscribed());
    issue(&world, "rotate", "box", "b");
    assert!(!subscribed());
}

#[test]
fn a_callback_must_echo_its_challenge_from_an_address_that_the_resolver_allows() {
    let (world, callback) = (World::with_agent(Harness::Sim), Callback::start());
    let subscription = subscribe(&world, &issue(&world, "register", "box", "a"), &callback);
    for (status, echoes, verified) in [(200, true, true), (200, false, false), (500, true, false)] {
        thread::scope(|scope| {
            let check =
                scope.spawn(|| Webhooks::new(DefaultResolver::default()).verify(&subscription));
            let (mut call, request) = callback.next();
            assert_eq!(request["type"], "verification");
            let challenge = if echoes { &request["challenge"] } else { &request["type"] };
            call.json(status, &json!({"challenge": challenge})).unwrap();
            drop(call);
            assert_eq!(check.join().unwrap(), verified);
        });
    }
    assert!(!Webhooks::public().verify(&subscription));
    assert!(callback.calls.try_recv().is_err());
}

#[test]
fn the_server_offers_the_event_and_applies_the_rules_to_a_subscription() {
    let (world, callback) = (World::with_agent(Harness::Sim), Callback::start());
    let token = issue(&world, "register", "box", "a");
    let server = Server::start(&world, &[]);
    let result = |method| server.rpc(&token, method, json!({}), &[]).json()["result"].clone();
    assert_eq!(result("server/discover")["capabilities"], json!({"events": {}, "tools": {}}));
    assert_eq!(result("events/list")["events"][0]["name"], "message.created");

    for (name, secret, code) in [
        ("message.created", SECRET, -32015),
        ("message.created", &SECRET[..18], -32602),
        ("message.deleted", SECRET, -32602),
    ] {
        let delivery = json!({"mode": "webhook", "url": callback.url, "secret": secret});
        let params = json!({"name": name, "delivery": delivery, "ttlMs": null});
        let reply = server.rpc(&token, "events/subscribe", params, &[]);
        assert_eq!(reply.json()["error"]["code"], code, "{reply:?}");
        assert!(!reply.text.contains(secret));
    }
    assert!(callback.calls.try_recv().is_err());
}

#[test]
fn an_https_callback_is_greeted_with_a_tls_handshake() {
    let world = World::with_agent(Harness::Sim);
    let plain = subscribe(&world, &issue(&world, "register", "box", "a"), &Callback::start());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/hook", listener.local_addr().unwrap());
    let greeting = thread::spawn(move || {
        let mut record = [0; 2];
        listener.accept().unwrap().0.read_exact(&mut record).map(|()| record).unwrap()
    });
    assert!(!Webhooks::new(DefaultResolver::default()).verify(&Subscription { url, ..plain }));
    assert_eq!(greeting.join().unwrap(), [0x16, 3]);
}
