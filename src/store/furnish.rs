//! The files that a collar gives its harness, alone or laid over a mirror of the harness's home.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::AgentDir;
use super::file::{self, At, Draft, Survive};
use crate::collar::{Mirror, Subpath};
use crate::error::Result;

#[derive(Default)]
pub struct Furniture {
    pub files: Vec<(Subpath, String)>,
    /// The user's own directory, and how to mirror it.
    pub home: Option<(PathBuf, Mirror)>,
}

impl AgentDir {
    pub fn files(&self) -> PathBuf {
        self.path.join("files")
    }

    /// Replaces what an earlier launch left. Removing a link never touches what it leads to.
    pub fn furnish(&self, furniture: &Furniture) -> Result<()> {
        let root = self.files();
        file::remove_dir(&root)?;
        for (name, text) in &furniture.files {
            let path = root.join(name);
            path.parent().map_or(Ok(()), file::make_dir)?;
            Draft::write(&path, text.as_bytes(), Survive::Crash)?.publish()?;
        }
        let Some((home, mirror)) = &furniture.home else { return Ok(()) };
        mirror.shared.iter().try_for_each(|dir| file::make_dir(&home.join(dir)))?;
        let copied: Vec<_> = mirror.copied.iter().map(|dir| root.join(dir)).collect();
        copied.iter().chain([&root]).try_for_each(|dir| file::make_dir(dir))?;
        reflect(home, &root, &copied)
    }
}

/// Gives `image` every entry of `source` that it lacks. Only directories in both are entered.
fn reflect(source: &Path, image: &Path, copied: &[PathBuf]) -> Result<()> {
    let copies = copied.iter().any(|dir| dir == image);
    for entry in fs::read_dir(source).found("list", source)?.into_iter().flatten() {
        let entry = entry.at("list", source)?;
        let (from, to) = (entry.path(), image.join(entry.file_name()));
        match to.symlink_metadata().found("read", &to)? {
            Some(ours) if ours.is_dir() => reflect(&from, &to, copied)?,
            Some(_) => {}
            None if copies && from.is_file() => drop(fs::copy(&from, &to).at("copy", &from)?),
            None => symlink(&from, &to).at("create", &to)?,
        }
    }
    Ok(())
}
