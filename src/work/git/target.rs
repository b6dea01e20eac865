//! Moving one of the user's branches, together with the checkout that has it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Git, fields, head_ref, path};
use crate::error::{Error, Result};
use crate::model::id::ObjectId;
use crate::store::At;

/// A worktree as its repository lists it.
pub(super) struct Listed {
    pub path: PathBuf,
    branch: Option<Vec<u8>>,
}

impl Git {
    pub(super) fn worktrees(&self) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for field in fields(&self.call("worktree list --porcelain -z").bytes()?) {
            if let Some(name) = field.strip_prefix(b"worktree ") {
                listed.push(Listed { path: path(name), branch: None });
            } else if let Some((name, last)) = field.strip_prefix(b"branch ").zip(listed.last_mut())
            {
                last.branch = Some(name.to_owned());
            }
        }
        Ok(listed)
    }

    pub fn checkout_of(&self, branch: &str) -> Result<Option<Self>> {
        let name = Some(head_ref(branch).into_bytes());
        let holds = |listed: &Listed| listed.branch == name && listed.path.is_dir();
        Ok(self.worktrees()?.into_iter().find(holds).map(|listed| Self::at(&listed.path)))
    }

    /// Refuses if moving the branch like this would harm anything that the user has under way.
    pub fn check_move(&self, branch: &str, from: &ObjectId, to: &ObjectId) -> Result<()> {
        if self.is_rebasing(branch)? {
            return Err(Error::refused(format!(
                "{branch} in {} is being rebased",
                self.dir.display()
            ))
            .hint("finish or abort that first"));
        }
        let Some(checkout) = self.checkout_of(branch)? else { return Ok(()) };
        let place = checkout.dir.display();
        for operation in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"] {
            if checkout.resolve(operation)?.is_some() {
                return Err(Error::refused(format!(
                    "{place} is in the middle of a merge or a pick"
                ))
                .hint("finish or abort that first"));
            }
        }
        let obstacles = checkout.obstacles(from, to)?;
        if obstacles.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = obstacles.iter().take(20).map(|path| path.to_string_lossy()).collect();
        Err(Error::refused(format!(
            "uncommitted files in {place} are in the way: {}",
            names.join(", ")
        ))
        .hint("commit, stash or move them first"))
    }

    /// During a rebase no worktree lists the branch, but one will return to it.
    fn is_rebasing(&self, branch: &str) -> Result<bool> {
        let common = self.common_dir()?;
        let linked = common.join("worktrees");
        let linked = fs::read_dir(&linked).found("list", &linked)?.into_iter().flatten().flatten();
        let mut dirs = linked.map(|entry| entry.path()).chain([common]);
        let names =
            |file: PathBuf| fs::read_to_string(file).is_ok_and(|n| n.trim() == head_ref(branch));
        let files = ["rebase-merge/head-name", "rebase-apply/head-name"];
        Ok(dirs.any(|dir| files.iter().any(|file| names(dir.join(file)))))
    }

    fn obstacles(&self, from: &ObjectId, to: &ObjectId) -> Result<BTreeSet<PathBuf>> {
        let touched = BTreeSet::from_iter(self.changed_between(from, to)?);
        let dirty = self.changes()?.into_iter().map(|change| change.path);
        let mut obstacles: BTreeSet<_> =
            dirty.filter(|path| path.ancestors().any(|path| touched.contains(path))).collect();
        // Git would overwrite an ignored file without a word.
        let removed = BTreeSet::from_iter(self.paths_between("D", from, to)?);
        for added in self.paths_between("A", from, to)? {
            let found = |path: &Path| fs::symlink_metadata(self.dir.join(path)).ok();
            let parents = added.ancestors().skip(1).filter(|path| !path.as_os_str().is_empty());
            let mut blockers =
                parents.filter(|path| found(path).is_some_and(|file| !file.is_dir()));
            match (blockers.next(), found(&added)) {
                (Some(file), _) if removed.contains(file) => {}
                (Some(file), _) => drop(obstacles.insert(file.to_owned())),
                (None, Some(file)) if file.is_dir() => {
                    let strangers = self.call("ls-files -z --others --").arg(&added).bytes()?;
                    obstacles.extend(fields(&strangers).map(path));
                }
                (None, Some(_)) => drop(obstacles.insert(added.clone())),
                (None, None) => {}
            }
        }
        Ok(obstacles)
    }

    /// Brings the files of the branch's checkout, if it has one, from one commit to another.
    /// Doing so again changes nothing, and Git refuses rather than lose an edit.
    pub fn move_files(&self, branch: &str, from: &ObjectId, to: &ObjectId) -> Result<()> {
        let Some(checkout) = self.checkout_of(branch)? else { return Ok(()) };
        let pair = [from.as_str(), to.as_str()];
        // A file that was only touched would otherwise count as edited.
        checkout.call("update-index --ignore-submodules --refresh").answer()?;
        checkout.call("read-tree -m -u").args(pair).run()
    }

    /// Whether the branch's checkout, if it has one, has the files that the move would leave.
    pub fn has_files(&self, branch: &str, from: &ObjectId, to: &ObjectId) -> Result<bool> {
        let Some(checkout) = self.checkout_of(branch)? else { return Ok(true) };
        let touched = BTreeSet::from_iter(self.changed_between(from, to)?);
        let call = checkout.call("diff-index --cached -z --name-only").arg(to.as_str());
        Ok(!fields(&call.bytes()?).any(|name| touched.contains(&path(name))))
    }
}
