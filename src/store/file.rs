//! Private, versioned files that are replaced whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::id::Token;
use crate::os::crash;

/// The format of every file that this gang writes.
pub const VERSION: u32 = 1;
/// The most that a file written by a person may hold.
const MAX_TEXT: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    record: T,
}

/// Says which file an I/O error is about and, where it is known, what to do.
pub trait At<T> {
    fn at(self, doing: &str, path: &Path) -> Result<T>;
    /// As [`At::at`], but a file that does not exist is `None`. No other error is.
    fn found(self, doing: &str, path: &Path) -> Result<Option<T>>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, doing: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let error = Error::failed(format!("cannot {doing} {}: {cause}", path.display()));
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Error { full: true, ..error }
                        .hint("free some space and try again; nothing acknowledged is lost")
                }
                io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied => {
                    error.denied()
                }
                _ => error,
            }
        })
    }

    fn found(self, doing: &str, path: &Path) -> Result<Option<T>> {
        match self {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.at(doing, path).map(Some),
        }
    }
}

pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Opens a file for reading. A pipe or a device, which could keep a reader for ever, is refused.
pub fn open_regular(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    let file =
        options.read(true).custom_flags(nix::libc::O_NONBLOCK).open(path).at("read", path)?;
    if !file.metadata().at("read", path)?.is_file() {
        return Err(Error::refused(format!("{} is not a regular file", path.display())));
    }
    Ok(file)
}

/// Opens a file for reading, which may be of any kind. No link can lead out of `dir`, even one that
/// is swapped in meanwhile, and a pipe does not wait for a writer.
pub fn open_beneath(dir: &cap_std::fs::Dir, path: &Path) -> io::Result<cap_std::fs::File> {
    use cap_std::fs::{OpenOptions, OpenOptionsExt};
    let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY;
    dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags))
}

pub fn make_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// The names in a directory, sorted, less the dotted ones that are still being made or removed.
pub fn list(dir: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir).found("list", dir)?.into_iter().flatten() {
        let name = entry.at("list", dir)?.file_name();
        names.extend(name.into_string().ok().filter(|name| !name.starts_with('.')));
    }
    names.sort_unstable();
    Ok(names)
}

pub fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&Stored { version: VERSION, record })
        .map_err(|cause| Error::failed(format!("cannot store a record: {cause}")))?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let cause = match serde_json::from_slice::<Stored<T>>(bytes) {
        Ok(Stored { version: VERSION, record }) => return Ok(record),
        Ok(_) => "its version is unknown".to_owned(),
        Err(cause) => cause.to_string(),
    };
    let path = path.display();
    Err(match serde_json::from_slice::<Stored<serde::de::IgnoredAny>>(bytes) {
        Ok(Stored { version, .. }) if version > VERSION => {
            Error::failed(format!("{path} has format {version}, and this gang reads {VERSION}"))
                .hint("upgrade gang")
        }
        _ => Error { damaged: true, ..Error::failed(format!("{path} is damaged: {cause}")) },
    })
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    fs::read(path).found("read", path)?.map(|bytes| decode(&bytes, path)).transpose()
}

/// What a write must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Survive {
    /// For what means nothing once the machine has restarted.
    Crash,
    PowerLoss,
}

pub fn save(path: &Path, record: &impl Serialize, survive: Survive) -> Result<()> {
    Draft::write(path, &encode(record)?, survive)?.publish().map(drop)
}

/// A complete file that does not have its name yet.
pub struct Draft<'a> {
    pub file: tempfile::NamedTempFile,
    path: &'a Path,
    survive: Survive,
}

impl<'a> Draft<'a> {
    pub fn write(path: &'a Path, bytes: &[u8], survive: Survive) -> Result<Self> {
        let mut file = tempfile::NamedTempFile::new_in(parent(path)).at("write", path)?;
        file.write_all(bytes).at("write", path)?;
        if survive == Survive::PowerLoss {
            file.as_file().sync_data().at("write", path)?;
        }
        Ok(Self { file, path, survive })
    }

    pub fn publish(self) -> Result<File> {
        crash::point("publish");
        let file = self.file.persist(self.path).map_err(io::Error::from).at("write", self.path)?;
        if self.survive == Survive::PowerLoss {
            sync_dir(parent(self.path))?;
        }
        Ok(file)
    }
}

/// Whether what is appended will begin a line, as it does in an empty file.
pub fn ends_a_line(file: &File) -> io::Result<bool> {
    let mut last = *b"\n";
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    Ok(last == *b"\n")
}

pub fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|dir| dir.sync_all()).at("write", dir)
}

pub fn remove(path: &Path) -> Result<()> {
    crash::point("remove");
    fs::remove_file(path).found("remove", path).map(drop)
}

/// Takes the directory's name away first, so that nobody adds to it or sees half of it.
pub fn remove_dir(dir: &Path) -> Result<()> {
    const DOOMED: &str = ".removed-";
    crash::point("remove");
    let doomed = dir.with_file_name(format!("{DOOMED}{}", Token::random()));
    if fs::rename(dir, doomed).found("remove", dir)?.is_none() {
        return Ok(());
    }
    crash::point("remove");
    // Whatever a crash left at this step goes too.
    for entry in fs::read_dir(parent(dir)).found("remove", dir)?.into_iter().flatten() {
        let entry = entry.at("remove", dir)?;
        if entry.file_name().to_string_lossy().starts_with(DOOMED) {
            // A writer that was already inside may have added one last file.
            let remove = || fs::remove_dir_all(entry.path());
            remove().or_else(|_| remove()).found("remove", dir)?;
        }
    }
    Ok(())
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A file that a person wrote, less any byte-order mark; `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    if fs::symlink_metadata(path).found("read", path)?.is_none() {
        return Ok(None);
    }
    let file = File::open(path).found("read", path)?.ok_or_else(|| {
        Error::failed(format!("{} is a link to nothing", path.display()))
            .hint("restore its target, or remove it")
    })?;
    let mut bytes = Vec::new();
    file.take(MAX_TEXT + 1).read_to_end(&mut bytes).at("read", path)?;
    if bytes.len() as u64 > MAX_TEXT {
        return Err(Error::failed(format!("{} is larger than 4 MiB", path.display())));
    }
    let text = str::from_utf8(&bytes).map_err(|cause| {
        let line = bytes[..cause.valid_up_to()].split(|&byte| byte == b'\n').count();
        Error::failed(format!("{} is not UTF-8 text, at line {line}", path.display()))
            .hint("save it as UTF-8")
    })?;
    // Where CR alone ends a comment, that would swallow the lines below it.
    let lines = text.trim_start_matches('\u{feff}').split("\r\n");
    let lines: Vec<_> = lines.map(|line| line.trim_end_matches('\r').replace('\r', "\n")).collect();
    Ok(Some(lines.join("\r\n")))
}
