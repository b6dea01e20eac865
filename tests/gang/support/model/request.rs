//! A request in terms that no vendor owns, and what in it is new.
//!
//! Harnesses send the whole conversation each time, and send a prompt again after a failure or an
//! interrupt. Telling the new from the repeated is what lets a directive be obeyed once.

use std::fmt;
use std::time::Instant;

use serde_json::Value;

use super::script::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Turn,
    /// The turn goes on with a tool's result, and with any input that came meanwhile.
    AfterTool,
    Compaction,
    /// A harness's own errand, such as a title.
    Side,
}

impl Kind {
    pub fn is_main(self) -> bool {
        matches!(self, Self::Turn | Self::AfterTool)
    }
}

/// What a wire format reads from a request.
pub(super) struct Conversation {
    pub session: String,
    /// Set when the request is not part of a turn.
    pub errand: Option<Kind>,
    pub system: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(PartialEq)]
pub(super) enum Item {
    Prompt(String),
    /// User-side text that the harness wrote, and may word differently in a retry.
    Reminder(String),
    ToolResult(String),
    Reply,
}

impl Item {
    fn input(&self) -> Option<&str> {
        match self {
            Self::Prompt(text) | Self::Reminder(text) => Some(text),
            Self::ToolResult(_) | Self::Reply => None,
        }
    }
}

impl Conversation {
    fn replies(&self) -> usize {
        self.items.iter().filter(|item| **item == Item::Reply).count()
    }

    fn unanswered(&self) -> &[Item] {
        self.items.rsplit(|item| *item == Item::Reply).next().unwrap_or_default()
    }

    /// The unanswered items, less those that `failed` already brought.
    fn since(&self, failed: Option<&Self>) -> Vec<&Item> {
        let mut new: Vec<_> = self.unanswered().iter().collect();
        for old in failed.map_or(&[][..], Self::unanswered) {
            if let Some(index) = new.iter().position(|item| *item == old) {
                new.remove(index);
            }
        }
        new
    }
}

pub struct Request {
    /// When its last byte arrived.
    pub at: Instant,
    pub kind: Kind,
    pub model: String,
    /// The user-side text that is new in this request. Empty in a retry, and outside a turn.
    pub input: String,
    /// The tool results that are new in this request.
    pub results: Vec<String>,
    /// The system prompt, with every system or developer message.
    pub system: String,
    pub json: Value,
    pub(super) script: Script,
    conversation: Conversation,
}

impl Request {
    pub(super) fn new(
        at: Instant,
        conversation: Conversation,
        json: Value,
        previous: Option<&Self>,
    ) -> Self {
        let after_tool = conversation.unanswered().iter().any(|item| item.input().is_none());
        let turn = if after_tool { Kind::AfterTool } else { Kind::Turn };
        let kind = conversation.errand.unwrap_or(turn);

        let failed = previous.filter(|old| old.conversation.replies() == conversation.replies());
        let new = if kind.is_main() {
            conversation.since(failed.map(|old| &old.conversation))
        } else {
            Vec::new()
        };
        let inputs: Vec<_> = new.iter().filter_map(|item| item.input()).collect();
        let results = new.iter().filter_map(|item| match item {
            Item::ToolResult(text) => Some(text.clone()),
            _ => None,
        });

        let script = Script::parse(inputs.iter().copied());
        let retry = failed.is_some() && new.iter().all(|item| matches!(item, Item::Reminder(_)));
        let script = match previous {
            Some(previous) if kind.is_main() && retry => previous.script.clone(),
            Some(previous) if kind == Kind::AfterTool => previous.script.sequel(script),
            _ => script,
        };
        Self {
            at,
            kind,
            model: json["model"].as_str().unwrap_or_default().to_owned(),
            input: inputs.join("\n"),
            results: results.collect(),
            system: conversation.system.join("\n"),
            json,
            script,
            conversation,
        }
    }

    /// The harness's own ID for the conversation.
    pub fn session(&self) -> &str {
        &self.conversation.session
    }

    /// How often the text occurs in all the user-side input that this request carries.
    pub fn count(&self, text: &str) -> usize {
        let inputs = self.conversation.items.iter().filter_map(Item::input);
        inputs.map(|input| input.matches(text).count()).sum()
    }
}

/// One line. A harness puts its own notes before a prompt, so long text keeps its end.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn end(text: &str) -> &str {
            text.char_indices().nth_back(400).map_or(text, |(start, _)| &text[start..])
        }
        let results: Vec<_> = self.results.iter().map(|result| end(result)).collect();
        write!(f, "{} {:?} {:?} {results:?}", self.session(), self.kind, end(&self.input))
    }
}
