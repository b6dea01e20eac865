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
