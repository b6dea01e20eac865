//! The directives with which a prompt steers the model's reply.
//!
//! | Directive | The model |
//! |---|---|
//! | `@@sleep SECONDS` | streams for that long |
//! | `@@gate NAME` | streams until the test opens that gate |
//! | `@@run COMMAND` | then calls the shell tool |
//! | `@@escalate COMMAND` | the same, asking to leave the sandbox |
//! | `@@tool NAME JSON` | then calls any tool |
//! | `@@mcp SERVER TOOL JSON` | then calls an MCP tool |
//! | `@@fail STATUS [TYPE [SECONDS]]` | fails, retries too, with a limit that resets in `SECONDS` |
//! | `@@tokens N` | reports that many input tokens, until another count or a compaction |
//! | `@@limits PERCENT` | reports that much of the five-hour limit used |
//!
//! A call's argument runs to the end of its line or its envelope, and directives inside it are
//! only text. Each prompt makes at most one call, its first.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub sleep: Duration,
    pub gate: Option<String>,
    pub calls: Vec<Call>,
    pub failure: Option<Failure>,
    pub tokens: Option<u64>,
    pub limits: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Shell { command: String, escalate: bool },
    Tool { name: String, input: String },
    Mcp { server: String, tool: String, input: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub status: u16,
    pub kind: Option<String>,
    pub resets_in: i64,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          \[ (?<envelope> gang [^\s\]\#]* \# [^\s\]]+ )
        | @@sleep \ + (?<sleep> [0-9]+ (\.[0-9]+)? )
        | @@gate \ + (?<gate> [\w-]+ )
        | @@tokens \ + (?<tokens> [0-9]+ )
        | @@limits \ + (?<limits> [0-9]+ (\.[0-9]+)? )
        | @@fail \ + (?<status> [0-9]{3} ) (\ (?<kind> [a-z_]+ ) (\ (?<reset> [0-9]+ ))? )?
        | @@ (?<call> run | escalate | tool | mcp ) \ +";
    Regex::new(pattern).unwrap()
});

impl Script {
    /// Reads the prompts that reached the model together.
    pub fn parse<'a>(prompts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut script = Self::default();
        for prompt in prompts {
            script.read(prompt);
        }
        script
    }

    fn read(&mut self, mut rest: &str) {
        let mut closing_tag = None;
        let mut call = None;
        while let Some(found) = TOKEN.captures(rest) {
            rest = &rest[found.get(0).unwrap().end()..];
            let part = |name| found.name(name).map(|part| part.as_str());
            if let Some(envelope) = part("envelope") {
                closing_tag = Some(format!(" [/{envelope}]"));
            } else if let Some(seconds) = part("sleep") {
                self.sleep = Duration::from_secs_f64(seconds.parse().unwrap());
            } else if let Some(name) = part("gate") {
                self.gate = Some(name.to_owned());
            } else if let Some(count) = part("tokens") {
                self.tokens = Some(count.parse().unwrap());
            } else if let Some(percent) = part("limits") {
                self.limits = Some(percent.parse().unwrap());
            } else if let Some(status) = part("status") {
                self.failure = Some(Failure {
                    status: status.parse().unwrap(),
                    kind: part("kind").map(str::to_owned),
                    resets_in: part("reset").map_or(3600, |seconds| seconds.parse().unwrap()),
                });
            } else {
                let line = rest.lines().next().unwrap_or_default();
                let end = closing_tag.as_ref().and_then(|tag| line.find(tag.as_str()));
                let argument;
                (argument, rest) = rest.split_at(end.unwrap_or(line.len()));
                call.get_or_insert_with(|| Call::new(&found["call"], argument.trim_end()));
            }
        }
        self.calls.extend(call);
    }

    /// The script for the reply to this one's tool results: the usage stands, the rest is done.
    pub(super) fn sequel(&self, next: Self) -> Self {
        Self { limits: next.limits.or(self.limits), ..next }
    }

    pub(super) fn input_tokens(&self) -> u64 {
        self.tokens.unwrap_or(100)
    }
}

impl Call {
    fn new(directive: &str, argument: &str) -> Self {
        let split = |text: &str| match text.split_once(' ') {
            Some((word, rest)) => (word.to_owned(), rest.to_owned()),
            None => panic!("too few words in @@{directive} {argument}"),
        };
        match directive {
            "tool" => {
                let (name, input) = split(argument);
                Self::Tool { name, input }
            }
            "mcp" => {
                let (server, rest) = split(argument);
                let (tool, input) = split(&rest);
                Self::Mcp { server, tool, input }
            }
            _ => Self::Shell { command: argument.to_owned(), escalate: directive == "escalate" },
        }
    }
}
