//! Keeping text as text in tmux's three languages: arguments, command strings and formats.

use crate::model::agent::Pane;
use crate::model::id::TeamName;
use crate::model::text::single_quoted;

/// A command that owns its words.
pub fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// Commands as the arguments of one client, where a final `;` in any of them would end a command.
pub fn argv<S: AsRef<str>>(chain: &[Vec<S>]) -> Vec<String> {
    let escape = |word: &S| match word.as_ref().strip_suffix(';') {
        Some(rest) => format!("{rest}\\;"),
        None => word.as_ref().to_owned(),
    };
    let commands: Vec<Vec<_>> =
        chain.iter().map(|words| words.iter().map(escape).collect()).collect();
    commands.join(&";".to_owned())
}

/// Commands as one string for tmux to parse.
pub fn script<S: AsRef<str>>(chain: &[Vec<S>]) -> String {
    let quote = |word: &S| single_quoted(word.as_ref());
    let command = |words: &Vec<S>| words.iter().map(quote).collect::<Vec<_>>().join(" ");
    chain.iter().map(command).collect::<Vec<_>>().join(" ; ")
}

/// Bytes as one word of a script. `None` if there are more than `most`, or tmux would cut them short.
pub fn literal(bytes: &[u8], most: usize) -> Option<String> {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() || b" .,:/-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    (bytes.len() <= most && !bytes.contains(&0))
        .then(|| format!("\"{}\"", bytes.iter().map(spell).collect::<String>()))
}

/// Targets the team's session. The colon matters: `=api` alone also matches `api2` in some commands.
pub fn session(team: &TeamName) -> String {
    format!("={team}:")
}

/// A format that holds if `pane` is still the pane that gang made, and each variable has its value.
pub fn guard(pane: &Pane, expected: &[(&str, &str)]) -> String {
    let pid = pane.pid.to_string();
    let identity =
        [("@gang_server", pane.server.as_str()), ("pane_id", pane.id.as_str()), ("pane_pid", &pid)];
    let (mut actual, mut wanted) = (String::new(), String::new());
    for (variable, value) in identity.iter().chain(expected) {
        actual += &format!("#{{{variable}}}/");
        wanted += &(value.replace('#', "##").replace(',', "#,").replace('}', "#}") + "/");
    }
    format!("#{{==:{actual},{wanted}}}")
}

/// Runs `then` only if `pane` is still the pane that gang made.
pub fn only_for(pane: &Pane, then: &[Vec<&str>]) -> Vec<String> {
    words(["if-shell", "-F", "-t", pane.id.as_str(), &guard(pane, &[]), &script(then)])
}
