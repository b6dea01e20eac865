//! The only code that runs Git. It runs no hooks: an agent may have written them.

mod call;
mod merge;
mod remote;
mod target;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use self::call::LOCATING;
pub use self::merge::Merge;
pub use self::worktree::Worktree;
use crate::error::{Context, Error, Result};
use crate::model::id::ObjectId;
use crate::model::job::Repo;

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    /// Given where the directory's own `.git` is not to be believed.
    git_dir: Option<PathBuf>,
}

/// A path that differs from the last commit.
pub struct Change {
    pub path: PathBuf,
    /// The two letters of `git status --porcelain`.
    code: [u8; 2],
}

impl Change {
    pub fn is_untracked(&self) -> bool {
        self.code == *b"??"
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

fn object(text: String) -> Result<ObjectId> {
    text.try_into().map_err(Error::failed)
}

fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn head_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Git {
    /// For a checkout of the user's own.
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), git_dir: None }
    }

    /// The top of the checkout around this directory, or what Git has against it.
    pub fn top(&self) -> Result<PathBuf> {
        self.call("rev-parse --show-toplevel").text().map(PathBuf::from)
    }

    /// What all worktrees of one repository share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        self.call("rev-parse --path-format=absolute --git-common-dir").text().map(PathBuf::from)
    }

    pub fn signs_commits(&self) -> Result<bool> {
        Ok(self.call("config --type=bool --get commit.gpgSign").text_if_any()?.as_deref()
            == Some("true"))
    }

    /// `None` if HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self.call("symbolic-ref --quiet HEAD").text_if_any()?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        let (valid, _) = self.call("check-ref-format").arg(head_ref(name)).answer()?;
        Ok(valid && !name.starts_with('-') && name != "HEAD")
    }

    pub fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        let call = self.call("rev-parse --quiet --verify --end-of-options").arg(revision);
        call.text_if_any()?.map(object).transpose()
    }

    /// `None` if there is no such branch.
    pub fn tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.resolve(&head_ref(branch))
    }

    /// What a job's work would land on: its target or, until landing makes that, its base.
    pub fn landing_point(&self, repo: &Repo) -> Result<Option<ObjectId>> {
        self.tip(&repo.target)?.map_or_else(|| self.tip(&repo.base), |tip| Ok(Some(tip)))
    }

    pub fn tree(&self, commit: &ObjectId) -> Result<ObjectId> {
        self.call("rev-parse").arg(format!("{commit}^{{tree}}")).object()
    }

    pub fn commit_object(&self, commit: &ObjectId) -> Result<Vec<u8>> {
        self.call("cat-file commit").arg(commit.as_str()).bytes()
    }

    pub fn contains(&self, commit: &ObjectId, ancestor: &ObjectId) -> Result<bool> {
        let pair = [ancestor.as_str(), commit.as_str()];
        Ok(self.call("merge-base --is-ancestor").args(pair).answer()?.0)
    }

    /// Moves a branch only if it is still at `from`. `None` stands for its absence.
    pub fn move_branch(
        &self,
        branch: &str,
        from: Option<&ObjectId>,
        to: Option<&ObjectId>,
        why: &str,
    ) -> Result<()> {
        let (call, name) = (self.call("update-ref -m").arg(why), head_ref(branch));
        let call = match to {
            Some(to) => call.args([&name, to.as_str()]),
            None => call.args(["-d", &name]),
        };
        call.arg(from.map_or("", ObjectId::as_str)).run()
    }

    /// Git refuses if the branch is checked out.
    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        self.call("branch --quiet -D --").arg(branch).run()
    }

    /// Whether a tracked file differs from the last commit.
    pub fn is_edited(&self) -> Result<bool> {
        Ok(!self
            .call("status --porcelain --untracked-files=no --ignore-submodules")
            .bytes()?
            .is_empty())
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        const STATUS: &str =
            "status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=dirty";
        let change = |field: &[u8]| match field {
            [staged, unstaged, b' ', name @ ..] => {
                Some(Change { path: path(name), code: [*staged, *unstaged] })
            }
            _ => None,
        };
        Ok(fields(&self.call(STATUS).bytes()?).filter_map(change).collect())
    }

    /// Those of these files and directories that differ from a commit, or that it lacks.
    pub fn differing(&self, commit: &ObjectId, paths: &[String]) -> Result<Vec<PathBuf>> {
        let tracked =
            self.call("diff -z --name-only --no-renames --ignore-submodules").arg(commit.as_str());
        let tracked = tracked.arg("--").args(paths).bytes()?;
        let others = self.call("ls-files -z --others --").args(paths).bytes()?;
        Ok(fields(&tracked).chain(fields(&others)).map(path).collect())
    }

    pub fn changed_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<PathBuf>> {
        self.paths_between("ADMT", from, to)
    }

    fn paths_between(&self, kinds: &str, from: &ObjectId, to: &ObjectId) -> Result<Vec<PathBuf>> {
        let call = self.call("diff-tree -r -z --name-only --no-renames --ignore-submodules=none");
        let call = call.arg(format!("--diff-filter={kinds}")).args([from.as_str(), to.as_str()]);
        Ok(fields(&call.bytes()?).map(path).collect())
    }

    /// By plumbing, so that no setting hides a part of it or runs a program on it.
    pub fn patch(&self, from: &ObjectId, to: &ObjectId) -> Result<String> {
        const DIFF: &str =
            "diff-tree -r -M --patch --no-ext-diff --no-textconv --ignore-submodules=none";
        let patch = self.call(DIFF).args([from.as_str(), to.as_str()]).bytes()?;
        Ok(String::from_utf8_lossy_owned(patch))
    }

    /// Writes the commit's files, and nothing else, in a new directory. `git archive` would let the
    /// commit hide some of them, and write its author's name in others.
    pub fn export(&self, commit: &ObjectId, dir: &Path) -> Result<()> {
        let scratch = tempfile::tempdir().context("make a temporary directory")?;
        let (index, mut prefix) = (scratch.path().join("index"), OsString::from("--prefix="));
        prefix.push(dir.join(""));
        self.call("read-tree --no-sparse-checkout").arg(commit.as_str()).index(&index).run()?;
        self.call("checkout-index --all").arg(prefix).index(&index).run()
    }

    pub fn stat(&self, from: &ObjectId, to: &ObjectId) -> Result<String> {
        self.call("diff-tree -r -M --stat").args([from.as_str(), to.as_str()]).text()
    }
}
