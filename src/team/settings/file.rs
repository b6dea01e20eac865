//! Reading the config file: one `NAME=VALUE` to a line, which no shell sees.

use std::collections::BTreeMap;
use std::path::Path;

use super::Source;
use super::table::{ENVIRONMENT_ONLY, IN_FILE, SENDER_CREDENTIAL};
use crate::error::{Error, Result};
use crate::model::text::{closest, excerpt, is_invisible};
use crate::store::read_text;

/// The settings in a config file, and where each stands.
pub type Lines = BTreeMap<String, (String, Source)>;

pub fn read(path: &Path) -> Result<Lines> {
    let mut values = BTreeMap::new();
    let text = read_text(path)?.unwrap_or_default();
    let lines = text.lines().map(|line| line.trim_matches(is_invisible)).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let source = Source::File { path: path.to_owned(), line: number };
        let fault = |cause: String| Error::usage(format!("{source}: {cause}"));
        let (name, value) = line.split_once('=').ok_or_else(|| {
            fault("this is not NAME=VALUE".into()).hint("a comment starts with #")
        })?;
        let [name, value] = [name, value].map(|part| part.trim_matches(is_invisible));
        let name = excerpt(name, 80);
        let names = IN_FILE.iter().map(|known| known.name);
        let Some(name) = names.clone().find(|known| *known == name) else {
            let elsewhere = ENVIRONMENT_ONLY.iter().map(|known| known.name);
            return Err(fault(format!("`{name}` is not a setting of this file")).hint(
                match elsewhere.chain([SENDER_CREDENTIAL]).any(|known| known == name) {
                    true => "set it in the environment".to_owned(),
                    false => format!("did you mean {}?", closest(&name, names).unwrap_or_default()),
                },
            ));
        };
        if value.is_empty() {
            return Err(fault(format!("{name} has no value")).hint("give one, or remove the line"));
        } else if is_wrongly_quoted(name, value) {
            let hint = "remove them: the file is not read by a shell";
            return Err(fault(format!("the value of {name} is in quotes")).hint(hint));
        } else if values.insert(name.into(), (value.to_owned(), source.clone())).is_some() {
            return Err(fault(format!("{name} is set twice")).hint("keep one of the lines"));
        }
    }
    Ok(values)
}

fn is_wrongly_quoted(name: &str, value: &str) -> bool {
    ['"', '\''].into_iter().any(|quote| {
        let inside = value.strip_circumfix(quote, quote);
        // A shell does read this one, and needs them round each word that has a space.
        let needed = |words: &str| words.contains(quote) || Path::new(words).is_file();
        inside.is_some_and(|inside| name != "GANG_NOTIFY" || !needed(inside))
    })
}
