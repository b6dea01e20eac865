//! The identities that evidence is joined by. None of them can hold a sentence or a path.

use crate::model::id::{checked_string, word};

checked_string!(
    /// Names a record, a scope or a session. In a bundle it is also a file's name.
    Id,
    |text| word(text, "an ID", "._:-", 200)
);

checked_string!(Sha256, |text| lower_hex(text, "a SHA-256 digest", 64));

checked_string!(
    /// A commit or a tree.
    GitId,
    |text| lower_hex(text, "a Git ID", 40)
);

checked_string!(Repository, |text| {
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let is_name = |part: &str| !part.trim_matches('.').is_empty() && part.chars().all(plain);
    let valid = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    valid.ok_or_else(|| "a repository is written OWNER/NAME".to_owned())
});

fn lower_hex(text: &str, what: &str, length: usize) -> Result<(), String> {
    let valid = text.len() == length && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'));
    valid.ok_or_else(|| format!("{what} is {length} lowercase hex digits"))
}
