//! The bytes that put text into a harness's composer as nothing but text.

use crate::collar::{Collar, Keys, Pattern};
use crate::error::{Error, Result};
use crate::model::agent::{Agent, Errand};
use crate::model::text::expand_home;

/// A literal carriage return, which unlike a named key means the same to every tmux.
pub const ENTER: &str = "\r";

/// Refuses text that no rewriting makes safe for this harness.
pub fn check(collar: &Collar, text: &str) -> Result<()> {
    let refuse = collar.primitives.input().and_then(|input| input.refuse.as_ref());
    match refuse.map(Pattern::regex).transpose()?.and_then(|refuse| refuse.find(text)) {
        Some(found) => Err(Error::refused(format!(
            "the recipient's harness would take {:?} for a placeholder of its own",
            found.as_str()
        ))
        .hint("reword it, or put the text in a file and send the file's path")),
        None => Ok(()),
    }
}

/// `text`, changed just enough that the harness neither attaches nor reads anything it names.
pub fn defuse(collar: &Collar, agent: &Agent, mut text: String) -> Result<String> {
    let Some(input) = collar.primitives.input() else { return Ok(text) };
    if let Some(mention) = input.file_mention.as_ref().filter(|_| text.contains('@')) {
        let escape = |found: &regex::Captures| match found.name("path") {
            Some(path) if names_a_file(path.as_str(), agent) => found[0].replacen('@', "\\@", 1),
            _ => found[0].to_owned(),
        };
        text = mention.regex()?.replace_all(&text, escape).into_owned();
    }
    for rewrite in &input.rewrite {
        text = rewrite.find.regex()?.replace_all(&text, &rewrite.replace).into_owned();
    }
    Ok(text)
}

/// Only a mention that would work is escaped, so decorators, handles and scopes stay as written.
fn names_a_file(mention: &str, agent: &Agent) -> bool {
    let whole = mention.trim_matches('"');
    let unranged = whole.split('#').next().unwrap_or(whole);
    let bare = |path| str::trim_end_matches(path, |c: char| !c.is_ascii_alphanumeric() && c != '_');
    let current = agent.session.as_ref().and_then(|session| session.cwd.as_ref());
    let dirs = [&agent.profile.dir].into_iter().chain(current);
    let spellings = [whole, unranged, bare(whole), bare(unranged)];
    let home = std::env::home_dir();
    let paths = spellings.into_iter().filter(|path| !path.is_empty());
    let mut paths = paths.map(|path| expand_home(path, home.as_deref()));
    paths.any(|path| dirs.clone().any(|dir| dir.join(&path).symlink_metadata().is_ok()))
}

/// A bracketed paste. tmux would leave its own brackets out in copy mode.
pub fn paste(text: &str, submit: bool) -> Vec<u8> {
    ["\x1b[200~", text, "\x1b[201~", if submit { ENTER } else { "" }].concat().into_bytes()
}

/// Keys that clear so many lines and the breaks between them; `None` if the collar knows none.
pub fn erase(collar: &Collar, lines: usize) -> Option<Vec<u8>> {
    const MOST_LINES: usize = 100;
    Some(bytes(collar.actions.erase_line.as_ref())?.repeat(2 * lines.min(MOST_LINES)))
}

pub fn interrupt(collar: &Collar) -> Result<Vec<u8>> {
    bytes(collar.actions.interrupt.as_ref()).ok_or_else(|| unsupported("interrupt"))
}

fn bytes(keys: Option<&Keys>) -> Option<Vec<u8>> {
    Some(keys?.keys.iter().flat_map(|key| key.0.clone()).collect::<Vec<_>>())
        .filter(|keys| !keys.is_empty())
}

/// The harness's own command for an errand.
pub fn command(collar: &Collar, errand: &Errand) -> Result<String> {
    let actions = &collar.actions;
    let (action, template, value) = match errand {
        Errand::Compact => {
            ("compact", actions.compact.as_ref().and_then(|a| a.command.as_ref()), "")
        }
        Errand::Clear => ("clear", actions.clear.as_ref().map(|action| &action.command), ""),
        Errand::Title(title) => ("title", actions.title.as_ref().map(|a| &a.command), &**title),
    };
    template.ok_or_else(|| unsupported(action))?.fill(&[("value", value)])
}

fn unsupported(action: &str) -> Error {
    Error::refused(format!("the agent's collar has no `{action}` action"))
        .hint("if the harness can do this, add the action with an overlay in GANG_COLLARS")
}
