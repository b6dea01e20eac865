//! Files that were plainly meant for gang, and that it passes over because of their names.

use std::fs;
use std::path::Path;

use super::{Settings, roles};
use crate::collar::Collars;
use crate::model::id::RoleName;

/// What a text editor adds to a name unasked.
const ADDED: &str = ".txt";

/// One warning for each. A directory that cannot be listed is reported by whoever needs it.
pub fn misnamed_files(settings: &Settings) -> Vec<String> {
    let config = &settings.config_dir;
    let mut warnings = misnamed(config, "", &["config"], false);
    warnings.extend(misnamed(config, ".md", &["CONTRACT", "DOCTRINE"], false));
    warnings.extend(misnamed(&config.join("roles"), ".md", &roles::bundled(), true));
    let usual = config.join("collars");
    match &settings.collars {
        Some(dir) => warnings.extend(misnamed(dir, ".cue", &Collars::bundled(), true)),
        None if usual.is_dir() => {
            warnings.push(format!("{} is not read; set GANG_COLLARS to that path", usual.display()))
        }
        None => {}
    }
    warnings
}

/// gang reads the `known` names in `dir` and, if it is `open`, any other that is valid.
fn misnamed(dir: &Path, extension: &str, known: &[&str], open: bool) -> Vec<String> {
    let warning = |file: String| {
        let stem = less(less(file.trim(), ADDED).unwrap_or(file.trim()), extension)?.trim();
        let known = known.iter().copied().find(|known| known.eq_ignore_ascii_case(stem));
        let stem = known.or((open && !stem.starts_with('.')).then_some(stem))?;
        let proper = format!("{stem}{extension}");
        let fix = match stem.parse::<RoleName>() {
            Ok(_) if dir.join(&proper).symlink_metadata().is_ok() => return None,
            Ok(_) => format!("name it {proper}"),
            Err(_) => "name it with ASCII letters, digits, `-` and `_`".to_owned(),
        };
        Some(format!("{} is not read; {fix}", dir.join(&file).display()))
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let files = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut warnings: Vec<_> = files.filter_map(warning).collect();
    warnings.sort();
    warnings
}

/// `name` without its `suffix`, which may be in any case.
fn less<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}
