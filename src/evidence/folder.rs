//! Reading artifacts. No path or link can lead out of the manifest's directory, and no read goes
//! more than one byte past the declared size.

use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::Dir;
use nix::libc::ELOOP;

use super::digest::Hashing;
use super::manifest::{Artifact, Availability};
use super::view::Issue;
use crate::error::Result;
use crate::store::{At, open_beneath};

const MAX_ARTIFACT: u64 = 4 << 30;

pub struct Folder(Dir);

impl Folder {
    pub fn holding(manifest: &Path) -> Result<Self> {
        let dir = Path::new(".").join(manifest).with_file_name(".");
        Dir::open_ambient_dir(&dir, cap_std::ambient_authority()).map(Self).at("open", &dir)
    }

    /// Gives what `consume` made of the artifact, if its bytes turn out to be the declared ones.
    pub fn read<T>(
        &self,
        artifact: &Artifact,
        consume: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<T, Issue> {
        match artifact.status {
            Availability::Available if artifact.size <= MAX_ARTIFACT => {}
            Availability::Available => return Err(Issue::fail("the artifact is over 4 GiB")),
            status => return Err(Issue::incomplete(format!("the artifact is {status}"))),
        }
        let file = open_beneath(&self.0, artifact.path.as_ref()).map_err(unreadable)?;
        let found = file.metadata().map_err(unreadable)?;
        if !found.is_file() {
            return Err(Issue::fail("the artifact is not a regular file"));
        } else if found.len() != artifact.size {
            return Err(Issue::fail("the artifact does not have its declared size"));
        }
        let mut bytes = Hashing::new(file.take(artifact.size + 1));
        let made = consume(&mut bytes);
        let (size, sha256) = bytes.finish().map_err(unreadable)?;
        if size != artifact.size || sha256 != artifact.sha256 {
            return Err(Issue::fail("the artifact does not have its declared SHA-256"));
        }
        Ok(made)
    }
}

pub fn unreadable(cause: io::Error) -> Issue {
    match (cause.kind(), cause.raw_os_error()) {
        (io::ErrorKind::NotFound, _) => Issue::incomplete("the artifact's file is missing"),
        // This denial is cap-std's own, and not the system's.
        (io::ErrorKind::PermissionDenied, None) | (_, Some(ELOOP)) => {
            Issue::fail("the artifact's path does not stay within the manifest's directory")
        }
        (kind, _) => Issue::incomplete(format!("the artifact cannot be read: {kind}")),
    }
}
