//! A job's repositories: what is staged in each, and the checks that gang ran there.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::event::FileRef;
use crate::model::id::{ObjectId, RepoName};

/// A repository as it was at dispatch, and the job's result in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repo {
    pub name: RepoName,
    /// The user's own checkout.
    pub path: PathBuf,
    pub role: String,
    pub instructions: String,
    pub copy: Vec<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The branch that the work starts from.
    pub base: String,
    /// The branch that it lands on: the same, or one that landing makes.
    pub target: String,
    /// Where the base branch was at dispatch.
    pub origin: ObjectId,
    pub staging: Staging,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Staging {
    pub stage: Stage,
    pub epoch: u32,
    /// Why the last step broke. The step is taken again once this is cleared.
    pub fault: Option<String>,
    pub baseline: Option<Vec<CheckRun>>,
    pub staged: Option<Staged>,
    pub results: Vec<CheckRun>,
    /// Set before a landing moves the target, so that one cut short can still be undone.
    pub moved: Option<Prior>,
    pub pull_request: Option<String>,
}

/// What a landing found of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prior {
    Absent,
    /// At the base of what is staged.
    Present,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Work is still to come.
    #[default]
    Open,
    Merging,
    Checking,
    Passed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub base: ObjectId,
    pub commit: ObjectId,
}

/// One command that gang ran itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub exit: Exit,
    pub output: FileRef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// As a shell reports it.
    Status(i32),
    TimedOut,
}

impl Exit {
    pub fn passed(self) -> bool {
        self == Self::Status(0)
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Status(0) => f.write_str("passed"),
            Self::Status(code) => write!(f, "failed with status {code}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

impl Repo {
    /// What there is to land, unless the job changed nothing here.
    pub fn change(&self) -> Option<&Staged> {
        self.staging.staged.as_ref().filter(|staged| staged.commit != staged.base)
    }
}
