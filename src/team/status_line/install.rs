//! Putting gang's status line in the user's own settings, for harnesses that run outside a team.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::bundled_collar;
use crate::error::{Context, Error, Result};
use crate::harness::launch;
use crate::model::text::single_quoted;
use crate::store::read_text;
use crate::team::Settings;
use crate::team::launch::gang_path;

/// Makes gang the user's status line unless they have one. Returns the file, and whether it did.
pub fn install_status_line(settings: &Settings) -> Result<(PathBuf, bool)> {
    let collar = bundled_collar(settings)?;
    let own = collar.readings.status_line.as_ref().and_then(|line| line.settings.as_ref());
    let (own, home) = (own.zip(launch::home(&collar, &settings.env)))
        .ok_or_else(|| Error::usage("HOME is not set"))?;
    let path = home.join(&own.user);
    let text = read_text(&path)?.filter(|text| !text.trim().is_empty());
    let text = text.unwrap_or_else(|| "{}\n".into());
    let known: Map<String, Value> = serde_json::from_str(&text).map_err(|cause| {
        Error::failed(format!("{} is not a JSON object: {cause}", path.display()))
            .hint("correct the file and try again")
    })?;
    if known.contains_key(&own.key) {
        return Ok((path, false));
    }
    let gang = single_quoted(&gang_path()?);
    let value = json!({"type": "command", "command": format!("{gang} statusline")});
    // Adding text keeps the order and layout of everything else.
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let end = if known.is_empty() { newline } else { "," };
    let entry = format!("{{{newline}  {}: {value}{end}", json!(own.key));
    replace(&path, &text.replacen('{', &entry, 1))
        .context(format_args!("write {}", path.display()))?;
    Ok((path, true))
}

/// Whole or not at all, through any link, and with the mode that the file had.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let dir = path.parent().unwrap_or(&path);
    fs::create_dir_all(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_data()?;
    Ok(draft.persist(&path).map(drop)?)
}
