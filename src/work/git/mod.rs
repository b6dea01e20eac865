//! The only code that runs Git. It runs no hooks: an agent may have written them.

mod merge;
mod target;
mod worktree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

pub use self::merge::Merge;
pub use self::worktree::Worktree;
use crate::error::{Context, Error, Result};
use crate::model::id::ObjectId;
use crate::model::text::excerpt;
use crate::model::time::Time;
use crate::os::child;

/// A clone or a checkout may rightly take long, but not for ever.
const PATIENCE: Duration = Duration::from_secs(3600);

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // A repository nested in a worktree has a configuration that an agent wrote.
    "submodule.recurse=false",
    "diff.ignoreSubmodules=dirty",
    "gc.auto=0",
    "maintenance.auto=false",
    "checkout.workers=0",
];

/// Git sets these for its hooks and aliases, and they would lead gang to another repository.
pub const LOCATING: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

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

/// One call, not yet made.
struct Call<'a> {
    command: Command,
    verb: &'a str,
    input: &'a [u8],
}

impl<'a> Call<'a> {
    fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    fn output(&mut self) -> Result<Output> {
        let dir = self.command.get_current_dir().unwrap_or(Path::new("")).to_owned();
        child::run(&mut self.command, self.input, PATIENCE)
            .context(format_args!("run git in {}", dir.display()))
    }

    fn failure(&self, output: &Output) -> Error {
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        Error::failed(format!(
            "git {}: {}",
            self.verb,
            excerpt(&String::from_utf8_lossy(said), 600)
        ))
    }

    /// Status 1 is an answer, no, and any higher one a failure.
    fn answer(mut self) -> Result<(bool, Vec<u8>)> {
        let output = self.output()?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, output.stdout)),
            _ => Err(self.failure(&output)),
        }
    }

    fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    fn text(self) -> Result<String> {
        self.bytes().map(|bytes| text(&bytes))
    }

    fn text_if_any(self) -> Result<Option<String>> {
        self.answer().map(|(found, bytes)| found.then(|| text(&bytes)))
    }

    fn object(self) -> Result<ObjectId> {
        object(self.text()?)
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

    /// `words` is gang's own text. Anything else is added as an argument.
    fn call<'a>(&self, words: &'a str) -> Call<'a> {
        let mut command = Command::new("git");
        command.current_dir(&self.dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        for name in LOCATING {
            command.env_remove(name);
        }
        // Looking at a checkout must not write to its index.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1");
        command.env("GIT_TERMINAL_PROMPT", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(&self.dir);
        }
        command.args(words.split(' '));
        Call { command, verb: words.split(' ').next().unwrap_or(words), input: &[] }
    }

    /// A call that writes a commit as the user, or as gang where Git does not know who that is.
    fn call_signed<'a>(&self, words: &'a str, at: Option<Time>) -> Result<Call<'a>> {
        let mut call = self.call(words);
        let known = self.call("var GIT_COMMITTER_IDENT").output()?.status.success();
        for role in ["AUTHOR", "COMMITTER"] {
            if !known {
                call.command.env(format!("GIT_{role}_NAME"), "gang");
                call.command.env(format!("GIT_{role}_EMAIL"), "gang@localhost");
            }
            if let Some(at) = at {
                call.command.env(format!("GIT_{role}_DATE"), format!("@{} +0000", at.timestamp()));
            }
        }
        Ok(call)
    }

    /// The top of the checkout around this directory, or what Git has against it.
    pub fn top(&self) -> Result<PathBuf> {
        self.call("rev-parse --show-toplevel").text().map(PathBuf::from)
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
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    pub fn stat(&self, from: &ObjectId, to: &ObjectId) -> Result<String> {
        self.call("diff-tree -r -M --stat").args([from.as_str(), to.as_str()]).text()
    }

    /// The remote that a branch follows.
    pub fn remote(&self, branch: &str) -> Result<String> {
        let remote = self.call("config --get").arg(format!("branch.{branch}.remote"));
        Ok(remote.text_if_any()?.filter(|name| name != ".").unwrap_or_else(|| "origin".into()))
    }

    pub fn url(&self, remote: &str) -> Result<Option<String>> {
        self.call("config --get").arg(format!("remote.{remote}.url")).text_if_any()
    }

    pub fn push(&self, remote: &str, commit: &ObjectId, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:{}", head_ref(branch));
        self.call("push --quiet --no-follow-tags --").args([remote, &refspec]).run()
    }

    pub fn fetch(&self, remote: &str) -> Result<()> {
        self.call("fetch --quiet --").arg(remote).run()
    }

    pub fn clone_into(url: &str, branch: Option<&str>, dir: &Path) -> Result<()> {
        let call = Self::at(Path::new("/")).call("clone --quiet");
        call.args(branch.map(|branch| format!("--branch={branch}")))
            .args(["--", url])
            .arg(dir)
            .run()
    }

    /// Where the branch's upstream was at the last fetch.
    pub fn upstream(&self, branch: &str) -> Result<Option<ObjectId>> {
        let name = self.call("for-each-ref --format=%(upstream)").arg(head_ref(branch)).text()?;
        if name.is_empty() { Ok(None) } else { self.resolve(&name) }
    }

    /// How many commits `commit` has that `other` lacks.
    pub fn ahead(&self, commit: &ObjectId, other: &ObjectId) -> Result<usize> {
        let count = self.call("rev-list --count").arg(format!("{other}..{commit}")).text()?;
        count.parse().context("count commits")
    }
}
