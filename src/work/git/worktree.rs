//! A worktree that gang made. Anything in it, its `.git` file included, may be an agent's doing.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::{Change, Git, fields, path, text};
use crate::error::{Error, Result};
use crate::model::id::ObjectId;
use crate::store::{At, JobDir, Litter, Root};

pub struct Worktree<'a> {
    pub git: Git,
    pub git_dir: PathBuf,
    job: &'a JobDir,
}

impl Git {
    /// Whether this repository has a linked worktree at exactly this place, and not just one that a
    /// link there leads to.
    pub fn has_worktree(&self, dir: &Path) -> Result<bool> {
        let parent = dir.parent().and_then(|parent| parent.canonicalize().ok());
        let place = parent.zip(dir.file_name()).map(|(parent, name)| parent.join(name));
        let listed = self.worktrees()?.iter().skip(1).any(|it| Some(&it.path) == place.as_ref());
        Ok(listed && !dir.is_symlink())
    }

    /// With all that is in it. One that the user has locked is refused.
    pub fn remove_worktree(&self, root: &Root, dir: &Path) -> Result<()> {
        let _lock = root.lock_jobs()?;
        self.call("worktree remove --force").arg(dir).run()
    }

    /// Clears a place that holds nobody's work, however much of a worktree is there.
    pub fn discard_worktree(&self, root: &Root, dir: &Path) -> Result<()> {
        fs::remove_dir_all(dir).found("remove", dir)?;
        let _lock = root.lock_jobs()?;
        if !self.has_worktree(dir)? {
            return Ok(());
        }
        self.call("worktree remove --force --force").arg(dir).disposable(dir).run()
    }
}

impl<'a> Worktree<'a> {
    pub fn open(job: &'a JobDir, dir: &Path, git_dir: &Path) -> Self {
        let git = Git { dir: dir.to_owned(), git_dir: Some(git_dir.to_owned()) };
        Self { git, git_dir: git_dir.to_owned(), job }
    }

    /// Replaces whatever an attempt that was cut short left there, which no agent has seen.
    pub fn create(
        (root, job): (&Root, &'a JobDir),
        repo: &Git,
        dir: &Path,
        branch: Option<&str>,
        commit: &ObjectId,
    ) -> Result<Self> {
        repo.discard_worktree(root, dir)?;
        let lock = root.lock_jobs()?;
        let add = repo.call("worktree add --quiet --force --no-checkout");
        let add = match branch {
            Some(branch) => add.args(["-B", branch]),
            None => add.arg("--detach"),
        };
        add.arg(dir).arg(commit.as_str()).disposable(dir).run()?;
        drop(lock);
        let git_dir = Git::at(dir).call("rev-parse --absolute-git-dir").text()?;
        let worktree = Self::open(job, dir, git_dir.as_ref());
        worktree.reset(commit).map(|()| worktree)
    }

    pub fn reset(&self, commit: &ObjectId) -> Result<()> {
        self.git.call("reset --quiet --hard").arg(commit.as_str()).disposable(&self.git.dir).run()
    }

    /// Keeps whatever is committed or changed here, or else fails.
    pub fn advance(&self, commit: &ObjectId) -> Result<()> {
        self.git.call("merge --quiet --ff-only --no-autostash").arg(commit.as_str()).run()
    }

    /// Puts a new, detached worktree on a branch, which stays where it is.
    pub fn adopt(&self, branch: &str) -> Result<()> {
        self.git.call("checkout --quiet --force").args([branch, "--"]).run()
    }

    /// Removes the locks that a killed Git left, once a live one would have finished.
    pub fn break_locks(&self, branch: &str) -> Result<()> {
        const GRACE: Duration = Duration::from_secs(3);
        let of_branch = self.git.common_dir()?.join(format!("refs/heads/{branch}.lock"));
        for lock in [self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), of_branch] {
            let age = || fs::metadata(&lock).ok()?.modified().ok()?.elapsed().ok();
            while let Some(age) = age() {
                match GRACE.checked_sub(age) {
                    Some(left) => thread::sleep(left),
                    None => drop(fs::remove_file(&lock).found("remove", &lock)?),
                }
            }
        }
        Ok(())
    }

    pub fn head(&self) -> Result<ObjectId> {
        self.git.call("rev-parse --verify HEAD").object()
    }

    fn name(&self) -> String {
        self.git.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn stamp(&self, change: &Change) -> (String, (u64, i64, i64)) {
        let file = fs::symlink_metadata(self.git.dir.join(&change.path));
        let stamp = file.map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
        (change.path.to_string_lossy().into_owned(), stamp.unwrap_or_default())
    }

    /// What is uncommitted, less what gang's own commands left and nobody has touched since.
    pub fn work(&self) -> Result<Vec<Change>> {
        let (litter, mut changes) = (self.job.litter(&self.name())?, self.git.changes()?);
        changes.retain(|change| {
            let (path, stamp) = self.stamp(change);
            litter.get(&path) != Some(&stamp)
        });
        Ok(changes)
    }

    /// The first submodule that has files. Git cannot say what has changed there without obeying a
    /// configuration that an agent may have written.
    pub fn filled_submodule(&self) -> Result<Option<PathBuf>> {
        let index = self.git.call("ls-files --stage -z").bytes()?;
        let links = fields(&index).filter(|entry| entry.starts_with(b"160000"));
        let mut dirs =
            links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1)).map(path);
        Ok(dirs.find(|dir| {
            fs::read_dir(self.git.dir.join(dir)).is_ok_and(|mut it| it.next().is_some())
        }))
    }

    /// Notes what gang's own commands have left, which is neither committed nor missed.
    pub fn note_litter(&self, is_litter: impl Fn(&Change) -> bool) -> Result<()> {
        let mut litter: Litter = self.job.litter(&self.name())?;
        let known = litter.clone();
        litter.extend(self.git.changes()?.iter().filter(|c| is_litter(c)).map(|c| self.stamp(c)));
        if litter == known { Ok(()) } else { self.job.save_litter(&self.name(), &litter) }
    }

    /// Stages these changes, and never a `private` path. Returns the tree of all that is staged.
    pub fn stage(&self, changes: &[Change], private: &[String]) -> Result<ObjectId> {
        let is_private =
            |change: &&Change| private.iter().any(|path| change.path == Path::new(path));
        let unstaged =
            changes.iter().filter(|change| change.code[1] != b' ' && !is_private(change));
        let is_gone = |change: &&Change| change.code[1] == b'D' && change.code[0] != b'U';
        let (gone, present): (Vec<_>, Vec<_>) = unstaged.partition(is_gone);
        // `git add` would run `git status` in any nested repository, with that one's configuration.
        for (how, changes) in [("--force-remove", gone), ("--remove", present)] {
            let names: Vec<_> = changes.iter().map(|c| c.path.as_os_str().as_bytes()).collect();
            if !names.is_empty() {
                let call =
                    self.git.call("update-index --add --replace").args([how, "-z", "--stdin"]);
                call.input(&names.join(&0)).run()?;
            }
        }
        if !private.is_empty() {
            self.git.call("reset --quiet HEAD --").args(private).run()?;
        }
        self.git.call("write-tree").object()
    }

    /// Brings the branch to this tree, and completes any merge. The last commit is replaced if
    /// `is_draft` says so of it and its message.
    pub fn commit(
        &self,
        branch: &str,
        tree: &ObjectId,
        message: &str,
        is_draft: impl Fn(&ObjectId, &str) -> bool,
    ) -> Result<ObjectId> {
        let (head, merging) = (self.head()?, self.git.resolve("MERGE_HEAD")?);
        let last = text(&self.git.commit_object(&head)?);
        let (headers, last_message) = last.split_once("\n\n").unwrap_or((&last, ""));
        let named =
            |key| headers.lines().filter_map(move |line| line.strip_prefix(key)?.parse().ok());
        let mut parents: Vec<ObjectId> = match is_draft(&head, last_message) {
            true => named("parent ").collect(),
            false => vec![head.clone()],
        };
        let mut unchanged = named("tree ").eq([tree.clone()]);
        if let Some(other) = &merging
            && !self.git.contains(&head, other)?
        {
            parents.push(other.clone());
            unchanged = false;
        }
        let mut commit = head.clone();
        if !unchanged {
            commit = self.git.commit(tree, &Vec::from_iter(&parents), message, None)?;
            self.git.move_branch(branch, Some(&head), Some(&commit), "gang: commit")?;
        }
        if merging.is_some() {
            self.git.call("merge --quit").run()?;
        }
        Ok(commit)
    }

    /// Replaces the branch's commits since `start` with one.
    pub fn squash(
        &self,
        branch: &str,
        head: &ObjectId,
        start: &ObjectId,
        message: &str,
    ) -> Result<ObjectId> {
        let commit = self.git.commit(&self.git.tree(head)?, &[start], message, None)?;
        self.git.move_branch(branch, Some(head), Some(&commit), "gang: squash").map(|()| commit)
    }

    /// Whether any commit after `start` holds one of these paths.
    pub fn has_committed(&self, start: &ObjectId, paths: &[String]) -> Result<bool> {
        let call = self.git.call("rev-list -1 --no-merges --full-history");
        let call = call.args([&format!("{start}..HEAD"), "--"]).args(paths);
        Ok(!paths.is_empty() && !call.bytes()?.is_empty())
    }

    /// Begins a merge and leaves it open, with its conflicts marked in the files.
    pub fn begin_merge(&self, other: &ObjectId) -> Result<()> {
        if self.git.resolve("MERGE_HEAD")?.as_ref() == Some(other) {
            return Ok(());
        }
        const MERGE: &str =
            "merge --no-commit --no-ff --no-stat --no-autostash --no-verify-signatures";
        let mut merge = self.git.call_signed(MERGE, None)?.arg(other.as_str());
        let output = merge.output()?;
        match self.git.resolve("MERGE_HEAD")? {
            None if !output.status.success() => Err(Error {
                hint: Some(format!("commit or undo the changes in {}", self.git.dir.display())),
                ..merge.failure(&output)
            }),
            _ => Ok(()),
        }
    }

    /// Those of the paths that still hold the markers of a merge with `other`.
    pub fn marked(&self, other: &ObjectId, paths: &[String]) -> Result<Vec<String>> {
        let markers = format!("^(<<<<<<< HEAD|>>>>>>> {other})");
        let call = self.git.call("grep --cached --no-color -l -z -E -e").args([&markers, "--"]);
        Ok(fields(&call.args(paths).answer()?.1).map(text).collect())
    }
}
