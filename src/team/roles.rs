//! Standing instructions: the contract, the operator's doctrine and a role's brief.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Settings;
use crate::collar::Collar;
use crate::error::{Context, Error, Result};
use crate::model::body::printable;
use crate::model::id::{AgentName, RoleName};
use crate::model::mail::Standing;
use crate::model::text::closest;
use crate::store::read_text;

const CONTRACT: &str = include_str!("../../roles/CONTRACT.md");
const BRIEFS: [(&str, &str); 9] = [
    ("job-architect", include_str!("../../roles/job-architect.md")),
    ("job-candidate", include_str!("../../roles/job-worker.md")),
    ("job-chair", include_str!("../../roles/job-chair.md")),
    ("job-judge", include_str!("../../roles/job-judge.md")),
    ("job-reviewer", include_str!("../../roles/job-reviewer.md")),
    ("job-worker", include_str!("../../roles/job-worker.md")),
    ("lead", include_str!("../../roles/lead.md")),
    ("reviewer", include_str!("../../roles/reviewer.md")),
    ("worker", include_str!("../../roles/worker.md")),
];

pub enum RoleSource {
    Bundled,
    File(PathBuf),
}

pub(super) fn bundled() -> [&'static str; BRIEFS.len()] {
    BRIEFS.map(|(name, _)| name)
}

pub fn roles(settings: &Settings) -> Result<BTreeMap<String, RoleSource>> {
    let mut roles = BTreeMap::from(BRIEFS.map(|(name, _)| (name.to_owned(), RoleSource::Bundled)));
    let dir = settings.config_dir.join("roles");
    let doing = format!("list {}", dir.display());
    let entries = match std::fs::read_dir(&dir) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(roles),
        entries => entries.context(&doing)?,
    };
    for entry in entries {
        let path = entry.context(&doing)?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md"));
        if let Some(name) = name.and_then(|name| name.parse::<RoleName>().ok()) {
            roles.insert(name.to_string(), RoleSource::File(path));
        }
    }
    Ok(roles)
}

pub(super) fn standing(
    settings: &Settings,
    collar: &Collar,
    name: &AgentName,
    role: Option<&RoleName>,
) -> Result<Standing> {
    let custom = instructions(&settings.config_dir.join("CONTRACT.md"))?;
    let contract = custom.as_ref().map_or(CONTRACT, |custom| custom.as_deref().unwrap_or_default());
    let in_role = role.map_or_default(|role| format!(", in the role {role}"));
    let identity = format!("You are {name}{in_role}, on the team {}.", settings.team);
    let note = collar.options.contract_note.as_deref().unwrap_or_default();
    let parts = [contract, note, &identity].map(str::trim).into_iter().filter(|p| !p.is_empty());
    Ok(Standing {
        contract: parts.collect::<Vec<_>>().join("\n\n"),
        doctrine: instructions(&settings.config_dir.join("DOCTRINE.md"))?.flatten(),
        role: role.map(|role| brief(settings, role)).transpose()?.flatten(),
    })
}

fn brief(settings: &Settings, role: &RoleName) -> Result<Option<String>> {
    if let Some(custom) = instructions(&settings.config_dir.join(format!("roles/{role}.md")))? {
        return Ok(custom);
    }
    if let Some((_, text)) = BRIEFS.iter().find(|(name, _)| *name == role.as_str()) {
        return printable(text).map(Some);
    }
    let nearest = closest(role.as_str(), roles(settings)?.into_keys()).unwrap_or_default();
    Err(Error::usage(format!("there is no role named `{role}`"))
        .hint(format!("did you mean `{nearest}`? `gang roles` lists them")))
}

/// `None` if there is no such file, and `Some(None)` if it is blank, which switches its part off.
fn instructions(path: &Path) -> Result<Option<Option<String>>> {
    let body = |text: String| match text.trim() {
        "" => Ok(None),
        _ => printable(text.trim_end())
            .map(Some)
            .map_err(|error| error.about(path.display()).hint("correct the file and try again")),
    };
    read_text(path)?.map(body).transpose()
}
