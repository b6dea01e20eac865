//! Remotes and upstreams.

use super::{Git, head_ref};
use crate::error::{Context, Result};
use crate::model::id::ObjectId;
use std::path::Path;

impl Git {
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

    /// The latest commits under this one that the remote lacks, a line for each. A remote with no
    /// branch yet is about to get the whole history in any case.
    pub fn unpushed(&self, remote: &str, commit: &ObjectId) -> Result<String> {
        let theirs = format!("--remotes={remote}");
        if self.call("rev-parse").arg(&theirs).text()?.is_empty() {
            return Ok(String::new());
        }
        self.call("rev-list --oneline -10").args([commit.as_str(), "--not", &theirs]).text()
    }

    /// Whether the change adds a pointer of Git LFS.
    pub fn adds_large_files(&self, from: &ObjectId, to: &ObjectId) -> Result<bool> {
        let call = self.call("diff-tree -r --name-only --no-textconv --diff-filter=AM");
        let call = call.args(["-G^oid sha256:[0-9a-f]{64}$", from.as_str(), to.as_str()]);
        Ok(!call.bytes()?.is_empty())
    }

    /// A remote's branch of this name, as of the last fetch.
    pub fn remote_branch(&self, branch: &str) -> Result<Option<String>> {
        let call = self.call("for-each-ref --count=1 --format=%(refname:short)");
        Ok(Some(call.arg(format!("refs/remotes/*/{branch}")).text()?).filter(|it| !it.is_empty()))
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
