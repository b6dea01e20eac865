//! Writing a bundle: a private directory that has a `manifest.json` only once all else is on disk.

use std::fs::{self, DirBuilder};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::digest::Hashing;
use super::id::Id;
use super::manifest::{Artifact, Availability, MAX_BYTES, Manifest};
use crate::error::{Context, Error, Result};
use crate::os::crash;
use crate::store::{At, private, sync_dir};

const ARTIFACTS: &str = "artifacts";
const CONTENT: &str = "manifest-content.json";
const MANIFEST: &str = "manifest.json";
/// The crash point that follows every step.
const STEP: &str = "bundle-step";

/// A bundle that is being written. If it is never published, its files stay for inspection.
pub struct Bundle {
    dir: PathBuf,
}

impl Bundle {
    pub fn create(dir: &Path) -> Result<Self> {
        let make = |dir: &Path| DirBuilder::new().mode(0o700).create(dir);
        match make(dir) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                return Err(Error::refused(format!("{} already exists", dir.display()))
                    .hint("name a new directory for the bundle"));
            }
            made => made.at("create", dir)?,
        }
        crash::point(STEP);
        make(&dir.join(ARTIFACTS)).at("write", dir)?;
        crash::point(STEP);
        Ok(Self { dir: dir.to_owned() })
    }

    /// Copies `source` in, and gives the payload for the record `id`.
    pub fn artifact(&self, id: &Id, source: impl Read) -> Result<Artifact> {
        let path = format!("{ARTIFACTS}/{id}");
        let (size, sha256) = self.write(&path, source)?;
        Ok(Artifact { path, sha256, size, status: Availability::Available, checkpoint: None })
    }

    /// Returns the size and SHA-256 of what was written.
    pub(super) fn write(&self, name: &str, source: impl Read) -> Result<(u64, String)> {
        let (path, mut source) = (self.dir.join(name), Hashing::new(source));
        let mut file = private().write(true).create_new(true).open(&path).at("create", &path)?;
        crash::point(STEP);
        io::copy(&mut source, &mut file).and_then(|_| file.sync_all()).at("write", &path)?;
        crash::point(STEP);
        source.finish().at("write", &path)
    }

    /// Completes the bundle, and returns the SHA-256 of its manifest.
    pub fn publish(self, manifest: &Manifest) -> Result<String> {
        let mut bytes = serde_json::to_vec(manifest).context("encode the manifest")?;
        bytes.push(b'\n');
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::failed("the bundle's manifest would be larger than 4 MiB")
                .hint("split the records between manifests"));
        }
        let (_, sha256) = self.write(CONTENT, bytes.as_slice())?;
        sync_dir(&self.dir.join(ARTIFACTS))?;
        sync_dir(&self.dir)?;
        crash::point(STEP);
        // Unlike a rename, a link never replaces a file.
        let published = self.dir.join(MANIFEST);
        fs::hard_link(self.dir.join(CONTENT), &published).at("create", &published)?;
        crash::point(STEP);
        sync_dir(&self.dir).and_then(|()| sync_dir(&self.dir.join(".."))).map_err(|error| {
            error.hint("the bundle is whole, but its durability is unconfirmed; write a new one")
        })?;
        Ok(sha256)
    }
}
