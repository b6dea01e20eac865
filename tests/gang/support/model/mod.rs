//! A stand-in model server, which lets real harnesses run with no account.
//!
//! It answers "ok" unless the prompt holds directives (see [`script`]), and records every request.
//! A wire format is one file that implements [`Wire`], and a row in [`route`].

mod anthropic;
mod chat;
mod google;
pub mod http;
mod openai;
mod request;
pub mod script;

use std::collections::{HashMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io, iter, thread};

use serde_json::Value;

use self::http::Exchange;
use self::request::Conversation;
pub use self::request::{Kind, Request};
use self::script::Script;
use super::DEADLINE;

/// The pace of a slow reply.
const TICK: Duration = Duration::from_millis(200);

/// A reply's text, piece by piece. Taking a piece may block.
type Words<'a> = &'a mut dyn Iterator<Item = &'static str>;

/// One vendor's API.
trait Wire {
    fn read(&self, exchange: &Exchange, body: &Value) -> Conversation;
    fn reply(&self, exchange: &mut Exchange, request: &Request, words: Words) -> io::Result<()>;
}

fn route(path: &str) -> Option<&'static dyn Wire> {
    match path {
        "/v1/messages" => Some(&anthropic::Messages),
        "/v1/responses" => Some(&openai::Responses),
        "/v1/chat/completions" => Some(&chat::Completions),
        _ if path.ends_with("enerateContent") => Some(&google::GenerateContent),
        _ => None,
    }
}

/// The running server. `Display` lists the requests so far.
pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    requests: Vec<Arc<Request>>,
    open_gates: HashSet<String>,
    next_compaction: Option<Script>,
    stopped: bool,
}

impl Model {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let model = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let shared = Arc::clone(&model.shared);
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !shared.state().stopped) {
                let shared = Arc::clone(&shared);
                thread::spawn(move || {
                    // Harnesses hang up whenever a turn is interrupted, so this is no failure.
                    if let Err(error) = stream.and_then(|stream| shared.serve(stream)) {
                        eprintln!("stand-in model: connection ended: {error}");
                    }
                });
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Lets replies past `@@gate NAME`, now and from now on.
    pub fn open(&self, gate: &str) {
        self.shared.update(|state| state.open_gates.insert(gate.to_owned()));
    }

    /// Has the next compaction request obey these directives, such as `@@gate NAME`.
    pub fn script_compaction(&self, directives: &str) {
        self.shared.state().next_compaction = Some(Script::parse([directives]));
    }

    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.state().requests.clone()
    }

    /// The first request that brought the text as new input.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Arc<Request> {
        self.wait_until(&format!("the input {text:?}"), |request| request.input.contains(text))
    }

    /// The first tool result that holds the text.
    #[track_caller]
    pub fn wait_for_result(&self, text: &str) -> String {
        let holds = |result: &&String| result.contains(text);
        let what = format!("a tool result with {text:?}");
        let request = self.wait_until(&what, |request| request.results.iter().any(|r| holds(&r)));
        request.results.iter().find(holds).unwrap().clone()
    }

    /// The first request of any kind, past or future, that passes the test.
    #[track_caller]
    pub fn wait_until(&self, what: &str, test: impl Fn(&Request) -> bool) -> Arc<Request> {
        let find = |state: &State| state.requests.iter().find(|request| test(request)).cloned();
        let found = find(&self.shared.wait(DEADLINE, |state| find(state).is_some()));
        match found {
            Some(request) => request,
            None => panic!("the model never got {what}; it got:\n{self}"),
        }
    }

    /// How often the text occurs in user input, over every conversation as the model last saw it.
    pub fn count(&self, text: &str) -> usize {
        let requests = self.requests();
        let main = requests.iter().filter(|request| request.kind.is_main());
        let latest: HashMap<_, _> = main.map(|request| (request.session(), request)).collect();
        latest.values().map(|request| request.count(text)).sum()
    }

    /// The newest request in the same conversation, for a count that leaves other agents out.
    pub fn latest(&self, request: &Request) -> Arc<Request> {
        self.shared.state().latest(request.session()).unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.update(|state| state.stopped = true);
        // Only a connection wakes the listener, and if this one is refused another already has.
        drop(TcpStream::connect(self.address));
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.requests().iter().try_for_each(|request| writeln!(f, "{request:?}"))
    }
}

impl State {
    fn latest(&self, session: &str) -> Option<&Arc<Request>> {
        self.requests.iter().rfind(|request| request.kind.is_main() && request.session() == session)
    }

    fn record(&mut self, at: Instant, conversation: Conversation, json: Value) -> Arc<Request> {
        let previous = self.latest(&conversation.session).map(Arc::as_ref);
        let mut request = Request::new(at, conversation, json, previous);
        if request.kind == Kind::Compaction {
            request.script = self.next_compaction.take().unwrap_or_default();
        }
        let is_own =
            |old: &&Arc<Request>| old.kind != Kind::Side && old.session() == request.session();
        let last = self.requests.iter().rfind(is_own).filter(|_| request.kind.is_main());
        request.script.tokens = request.script.tokens.or(last.and_then(|last| last.script.tokens));
        let request = Arc::new(request);
        self.requests.push(Arc::clone(&request));
        request
    }
}

impl Shared {
    /// A test that panics in a query must still be able to print the requests.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_all();
        result
    }

    fn wait(&self, limit: Duration, done: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_timeout_while(self.state(), limit, |state| !done(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let mut exchange = Exchange::read(stream)?;
        let at = Instant::now();
        if exchange.path == "/api/codex/usage" {
            return exchange.json(200, &openai::account_usage());
        }
        let Some(wire) = route(&exchange.path) else {
            return exchange.json(404, &serde_json::json!({"error": "no such path"}));
        };
        let json = serde_json::from_slice(&exchange.body)?;
        let conversation = wire.read(&exchange, &json);
        let request = self.update(|state| state.record(at, conversation, json));

        let last = match request.kind {
            // Claude Code asks again for a summary that lacks these tags.
            Kind::Compaction => "<summary>ok</summary>",
            _ => "ok",
        };
        let ticks = iter::from_fn(|| self.holds(&request).then_some("."));
        wire.reply(&mut exchange, &request, &mut ticks.chain([last]))
    }

    /// Waits for up to one tick, and says whether the reply has to go on streaming.
    fn holds(&self, request: &Request) -> bool {
        let Script { sleep, gate, .. } = &request.script;
        let asleep = || sleep.saturating_sub(request.at.elapsed());
        let done = |state: &State| {
            let open = gate.as_ref().is_none_or(|gate| state.open_gates.contains(gate));
            state.stopped || (open && asleep().is_zero())
        };
        let limit = if asleep().is_zero() { TICK } else { TICK.min(asleep()) };
        !done(&self.wait(limit, done))
    }
}

/// A fresh ID for a message or a call.
fn id(prefix: &str) -> String {
    format!("{prefix}_{:024x}", rand::random::<u64>())
}

/// The text of a string, or of each block in a list. Vendors give content either way.
fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// The Unix time this many seconds from now.
fn epoch_in(seconds: i64) -> i64 {
    chrono::Utc::now().timestamp() + seconds
}
