//! Text with `{{name}}` slots.

use serde::Deserialize;

use crate::error::{Error, Result};

pub type Slots<'a> = [(&'a str, &'a str)];

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Template(String);

impl Template {
    pub fn fill(&self, slots: &Slots) -> Result<String> {
        fill(&self.0, slots)
    }

    /// Fails if it has a slot that is not one of these.
    pub fn check(&self, names: &[&str]) -> Result<()> {
        self.fill(&names.iter().map(|&name| (name, "")).collect::<Vec<_>>()).map(drop)
    }
}

impl From<String> for Template {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// One pass, so a value that holds `{{` stays as it is.
pub fn fill(template: &str, slots: &Slots) -> Result<String> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let slot = piece.split_once("}}").map(|(name, rest)| (name.trim_matches(' '), rest));
        let Some((name, rest)) = slot.filter(|(name, _)| is_name(name)) else {
            text.extend(["{{", piece]);
            continue;
        };
        let (_, value) = slots.iter().find(|(slot, _)| *slot == name).ok_or_else(|| {
            let known: Vec<_> = slots.iter().map(|(slot, _)| format!("{{{{{slot}}}}}")).collect();
            Error::failed(format!("a collar uses {{{{{name}}}}} in {template:?}"))
                .hint(format!("what can be used there is {}", known.join(", ")))
        })?;
        text.extend([value, rest]);
    }
    Ok(text)
}
