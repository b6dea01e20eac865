//! Reading files for an outside agent, from the directories that the operator allowed.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use serde::Serialize;

use crate::error::{Context, Error, Result};
use crate::store::open_beneath;

const PAGE: u64 = 64 << 10;

/// Each directory is opened once, so a link that later takes its place leads nowhere.
pub struct Reports(Vec<(PathBuf, Dir)>);

#[derive(Serialize)]
pub struct Page {
    path: String,
    offset: u64,
    next_offset: Option<u64>,
    content: String,
}

impl Reports {
    pub fn open(roots: &[PathBuf], state: &Path) -> Result<Self> {
        let state = state.canonicalize().context("find the state root")?;
        let open = |root: &PathBuf| Ok((root.clone(), open_root(root, &state)?));
        roots.iter().map(open).collect::<Result<_>>().map(Self)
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
        let mut roots = self.0.iter();
        let file =
            roots.find_map(|(root, dir)| open_beneath(dir, path.strip_prefix(root).ok()?).ok());
        file.filter(|file| file.metadata().is_ok_and(|found| found.is_file())).ok_or_else(|| {
            Error::refused("that is not a readable, regular file inside an allowed directory")
        })
    }
}

fn open_root(root: &Path, state: &Path) -> Result<Dir> {
    let shown = root.display();
    let real = root.canonicalize().ok().filter(|real| real.is_dir() && is_normal(root));
    let real = real.ok_or_else(|| {
        Error::usage(format!(
            "--allow-read takes an existing directory, by an absolute path with no `..`; \
             {shown} is not one"
        ))
    })?;
    // No check at each read could keep it closed: a link can change between that and the opening.
    if state.starts_with(&real) || real.starts_with(state) {
        let state = state.display();
        return Err(Error::usage(format!(
            "--allow-read {shown} overlaps {state}, where gang keeps every message and key"
        ))
        .hint("allow a directory that holds only what is to be shared"));
    }
    Dir::open_ambient_dir(real, cap_std::ambient_authority()).context(format_args!("open {shown}"))
}

fn is_normal(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    path.is_absolute() && path.components().all(|part| part != Component::ParentDir)
}
