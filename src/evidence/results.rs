//! What a test runner, a reviewer and an installed host report. Each is kept as a JSON artifact,
//! and its `id` is that of the record that names it.

use serde::{Deserialize, Serialize};

use super::id::{GitId, Id, Repository, Sha256};
use crate::model::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestResult {
    pub version: u64,
    pub id: Id,
    pub run: Id,
    pub input_tree: GitId,
    pub argv: Vec<String>,
    pub cwd: String,
    pub exit_code: Option<i64>,
    pub outcome: Outcome,
    pub output_artifact: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Exited,
    /// Killed, timed out or never started: any other word.
    #[serde(other)]
    DidNotExit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewResult {
    pub version: u64,
    pub id: Id,
    pub repository: Repository,
    pub commit: GitId,
    pub reviewer: String,
    pub verdict: Verdict,
    /// An absent list does not say that there are no findings.
    pub unresolved: Option<Vec<String>>,
    pub report_artifact: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    #[serde(other)]
    NotApproved,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeploymentResult {
    pub version: u64,
    pub id: Id,
    pub assignment: Id,
    pub repository: Repository,
    pub observed_at: Time,
    pub candidate: Build,
    pub installed: Build,
    pub acceptance: Acceptance,
    pub report_artifact: Option<Id>,
    pub review_artifact: Option<Id>,
}

/// A binary, and the commit that it was built from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub commit: GitId,
    pub sha256: Sha256,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub build: Build,
    pub status: Accepted,
    pub exit_code: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accepted {
    Pass,
    Fail,
    Unknown,
}
