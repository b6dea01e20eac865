//! Outside agents: their mailboxes, and the server through which they reach them.

mod access;
mod clients;
mod mail;
mod webhooks;

use std::fs;

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};
use url::Url;

use crate::support::World;
use crate::support::command::Running;

const ISSUER: &str = "https://gang.example";
const REDIRECT: &str = "https://app.example/callback";
const VERSION: &str = "2026-07-28";

/// Makes or rotates a mailbox, and returns its credential, which is also in the file `work/FILE`.
#[track_caller]
fn issue(world: &World, verb: &str, name: &str, file: &str) -> String {
    let issued = world.gang(["outside", verb, name, "--credential-file", file]).run().ok();
    assert_eq!(issued.stdout + &issued.stderr, "");
    fs::read_to_string(world.path("work").join(file)).unwrap().trim_end().to_owned()
}

struct Server {
    process: Running,
    url: Url,
    issuer: String,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    headers: HeaderMap,
    text: String,
}

impl Reply {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn location(&self) -> Url {
        let location = self.headers.get("location").unwrap_or_else(|| panic!("{self:?}"));
        location.to_str().unwrap().parse().unwrap()
    }
}

impl Server {
    fn start(world: &World, args: &[&str]) -> Self {
        let process =
            world.gang(["outside", "serve", "--listen", "127.0.0.1:0"]).args(args).spawn();
        Self { url: process.line().parse().unwrap(), process, issuer: String::new() }
    }

    fn with_oauth(world: &World, issuer: &str, redirect: &str) -> Self {
        let args = ["--issuer", issuer, "--client-id", "app", "--redirect-uri", redirect];
        Self { issuer: issuer.to_owned(), ..Self::start(world, &args) }
    }

    #[track_caller]
    fn http(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Reply {
        let request = Request::builder().method(method).uri(self.url.join(path).unwrap().as_str());
        let request = headers.iter().fold(request, |request, (name, v)| request.header(*name, *v));
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let agent = config.http_status_as_error(false).build().new_agent();
        let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        let text = body.read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    /// A request of the current MCP version. `extra` adds headers or replaces them.
    #[track_caller]
    fn rpc(&self, token: &str, method: &str, mut params: Value, extra: &[(&str, &str)]) -> Reply {
        let version = extra.iter().find(|(name, _)| *name == "mcp-protocol-version");
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": version.map_or(VERSION, |header| header.1),
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let bearer = format!("Bearer {token}");
        let mut headers = vec![
            ("authorization", &*bearer),
            ("content-type", "application/json"),
            ("mcp-protocol-version", VERSION),
            ("mcp-method", method),
        ];
        headers.extend(params["name"].as_str().map(|tool| ("mcp-name", tool)));
        headers.retain(|(name, _)| extra.iter().all(|(replaced, _)| replaced != name));
        headers.extend(extra);
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.http("POST", "/mcp", &headers, body.to_string())
    }

    /// A tool's result, or the text of its refusal.
    #[track_caller]
    fn tool(&self, token: &str, name: &str, arguments: Value) -> Result<Value, String> {
        let reply =
            self.rpc(token, "tools/call", json!({"name": name, "arguments": arguments}), &[]);
        let result = &reply.json()["result"];
        assert_eq!(result["resultType"], "complete", "{reply:?}");
        match result["isError"].as_bool().unwrap() {
            false => Ok(result["structuredContent"].clone()),
            true => Err(result["content"][0]["text"].as_str().unwrap().to_owned()),
        }
    }

    #[track_caller]
    fn admits(&self, token: &str) -> bool {
        let reply = self.rpc(token, "tools/call", json!({"name": "fetch_mail"}), &[]);
        assert!([200, 401].contains(&reply.status), "{reply:?}");
        reply.status == 200
    }

    #[track_caller]
    fn form(&self, path: &str, origin: Option<&str>, fields: &[(&str, &str)]) -> Reply {
        let mut headers = vec![("content-type", "application/x-www-form-urlencoded")];
        headers.extend(origin.map(|origin| ("origin", origin)));
        self.http("POST", path, &headers, encode(fields))
    }

    /// Opens the consent form and submits it, as a browser at `origin` does.
    #[track_caller]
    fn consent_from(&self, origin: Option<&str>, query: &str, credential: &str) -> Reply {
        let page = self.http("GET", &format!("/authorize?{query}"), &[], String::new());
        let sealed = page.text.split("name=\"consent\" value=\"").nth(1);
        let sealed = sealed.and_then(|rest| rest.split('"').next());
        let sealed = sealed.unwrap_or_else(|| panic!("{page:?}"));
        self.form("/authorize", origin, &[("consent", sealed), ("credential", credential)])
    }

    #[track_caller]
    fn consent(&self, query: &str, credential: &str) -> Reply {
        self.consent_from(Some(&self.issuer), query, credential)
    }
}

fn encode(fields: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}
