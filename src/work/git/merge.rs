//! Merging commits, and asking what has been merged, with no worktree.

use std::collections::HashSet;

use super::{Git, fields, object, text};
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::time::Time;

pub enum Merge {
    Clean(ObjectId),
    Conflict(Vec<String>),
}

impl Git {
    /// The same commits, message and time always give the same merge, so to repeat one is harmless.
    pub fn merge(
        &self,
        ours: &ObjectId,
        theirs: &ObjectId,
        message: &str,
        at: Time,
    ) -> Result<Merge> {
        let fork = self.call("merge-base").args([ours.as_str(), theirs.as_str()]).text_if_any()?;
        if fork.as_deref() == Some(theirs.as_str()) {
            return Ok(Merge::Clean(ours.clone()));
        } else if fork.as_deref() == Some(ours.as_str()) {
            return Ok(Merge::Clean(theirs.clone()));
        }
        match self.merge_trees(ours, theirs)? {
            (tree, None) => {
                self.commit(&tree, &[ours, theirs], message, Some(at)).map(Merge::Clean)
            }
            (_, Some(paths)) => Ok(Merge::Conflict(paths)),
        }
    }

    /// Makes the change from `from` to `to` again, as one commit on `onto`.
    pub fn replay(
        &self,
        from: &ObjectId,
        to: &ObjectId,
        onto: &ObjectId,
        message: &str,
        at: Time,
    ) -> Result<Merge> {
        // This parent makes `from` the base of the merge.
        let before = self.tree(onto)?;
        match self.merge_trees(&self.commit(&before, &[from], message, Some(at))?, to)? {
            (_, Some(paths)) => Ok(Merge::Conflict(paths)),
            (tree, None) if tree == before => Ok(Merge::Clean(onto.clone())),
            (tree, None) => self.commit(&tree, &[onto], message, Some(at)).map(Merge::Clean),
        }
    }

    /// The merged tree and, unless it is clean, the paths in conflict.
    pub fn merge_trees(
        &self,
        ours: &ObjectId,
        theirs: &ObjectId,
    ) -> Result<(ObjectId, Option<Vec<String>>)> {
        let call = self.call("merge-tree --write-tree --name-only --no-messages -z");
        let (clean, output) = (call.args([ours.as_str(), theirs.as_str()]).answer())
            .map_err(|error| error.hint("jobs need Git 2.38 or later"))?;
        let mut fields = fields(&output).map(text);
        let tree = object(fields.next().unwrap_or_default())?;
        Ok((tree, (!clean).then(|| fields.collect())))
    }

    pub(super) fn commit(
        &self,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
        at: Option<Time>,
    ) -> Result<ObjectId> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let call = self.call_signed("commit-tree", at)?.arg(tree.as_str()).args(parents);
        call.input(message.as_bytes()).object()
    }

    /// Those of the commits that no other of them contains.
    pub fn independent(&self, commits: &[&ObjectId]) -> Result<HashSet<ObjectId>> {
        let call = self.call("merge-base --independent").args(commits.iter().map(|c| c.as_str()));
        call.text()?.lines().map(|line| object(line.to_owned())).collect()
    }

    /// The history of `tips` that is on no local or remote branch that `counts`.
    pub fn unmerged(
        &self,
        tips: &[&ObjectId],
        counts: impl Fn(&str) -> bool,
    ) -> Result<HashSet<ObjectId>> {
        let refs = self.call("for-each-ref --format=%(refname) refs/heads refs/remotes").text()?;
        let safe = refs.lines().filter(|name| counts(name)).map(|name| format!("^{name}\n"));
        let input: String = tips.iter().map(|tip| format!("{tip}\n")).chain(safe).collect();
        let commits = self.call("rev-list --stdin").input(input.as_bytes()).text()?;
        commits.lines().map(|line| object(line.to_owned())).collect()
    }
}
