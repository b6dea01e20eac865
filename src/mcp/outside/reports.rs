//! Reading files for an outside agent, from the directories that the operator allowed.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use serde::Serialize;

use crate::error::{Context, Error, Result};
use crate::store::open_beneath;

const PAGE: u64 = 64 << 10;

pub struct Reports {
    roots: Vec<PathBuf>,
    /// It holds every message and key, so it stays closed even inside an allowed directory.
    state: PathBuf,
}

#[derive(Serialize)]
pub struct Page {
    path: String,
    offset: u64,
    next_offset: Option<u64>,
    content: String,
}

impl Reports {
    pub fn open(roots: &[PathBuf], state: &Path) -> Result<Self> {
        for root in roots {
            let real =
                root.canonicalize().ok().filter(|real| real.is_dir() && real.parent().is_some());
            if real.is_none() || !is_normal(root) {
                return Err(Error::usage(format!(
                    "--allow-read takes an existing directory other than /, by an absolute path with no `..`; \
                     {} is not one",
                    root.display()
                )));
            }
        }
        Ok(Self { roots: roots.to_vec(), state: state.to_owned() })
    }

    pub fn read(&self, path: String, offset: u64) -> Result<Page> {
        if path.split('/').skip(1).any(str::is_empty) || path.contains("/./") || !is_normal(&path) {
            return Err(Error::refused("the path must be absolute, with no `.`, `..` or `//`"));
        }
        let mut file = self.file(path.as_ref())?;
        let length = file.metadata().context("read a report")?.len();
        if offset > length {
            return Err(Error::refused(format!("the offset is past the file's end, {length}")));
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset)).context("read a report")?;
        file.take(PAGE + 1).read_to_end(&mut bytes).context("read a report")?;
        let more = bytes.len() as u64 > PAGE;
        bytes.truncate(PAGE as usize);
        // The page may end partway through a character, which then starts the next.
        if let Some(cut) = str::from_utf8(&bytes).err().filter(|e| more && e.error_len().is_none())
        {
            bytes.truncate(cut.valid_up_to());
        }
        let content = String::from_utf8(bytes).map_err(|_| {
            Error::refused("the file is not UTF-8 text, or the offset is inside a character")
        })?;
        let next_offset = more.then_some(offset + content.len() as u64);
        Ok(Page { path, offset, next_offset, content })
    }

    /// Every refusal reads the same, so that none tells what exists elsewhere.
    fn file(&self, path: &Path) -> Result<cap_std::fs::File> {
        let state = self.state.canonicalize().context("find the state root")?;
        let is_shared = path.canonicalize().is_ok_and(|real| !real.starts_with(state));
        let file = self.roots.iter().filter(|_| is_shared).find_map(|root| {
            let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority()).ok()?;
            open_beneath(&dir, path.strip_prefix(root).ok()?).ok()
        });
        file.filter(|file| file.metadata().is_ok_and(|found| found.is_file())).ok_or_else(|| {
            Error::refused("that is not a readable, regular file inside an allowed directory")
        })
    }
}

fn is_normal(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    path.is_absolute() && path.components().all(|part| part != Component::ParentDir)
}
