//! What verifying a chain found. It locates evidence, and holds no prompt, output or report.

use serde::Serialize;

use super::id::{GitId, Id};
use super::manifest::{Kind, Provenance};
use super::results::{Acceptance, Build};
use super::verify::UsageView;
use crate::harness::transcript::turns::Place;
use crate::model::time::Time;
use crate::model::words;

const TRUST: &str = "local_import: hashes show that the bytes are unchanged, not who wrote them";

words! {
    /// How far a chain is followed.
    pub enum Stage {
        Ci = "ci",
        Usage = "usage",
        Deployment = "deployment",
    }
}

words! {
    pub enum Status {
        Pass = "pass",
        /// The evidence contradicts the claim.
        Fail = "fail",
        /// Evidence is missing.
        Incomplete = "incomplete",
        NotExercised = "not_exercised",
    }
}

impl Status {
    pub(super) fn of(issues: &[Issue]) -> Self {
        Issue::deciding(issues).map_or(Self::Pass, |issue| issue.status)
    }
}

#[derive(Serialize)]
pub struct View {
    pub status: Status,
    pub assignment: Id,
    pub stage: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<GitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<GitId>,
    pub issues: Vec<Issue>,
    pub sources: Vec<Source>,
    pub checks: Vec<Check>,
    pub coverage: Coverage,
    trust: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployment: Option<Readback>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageView>,
}

impl View {
    pub(super) fn new(assignment: &Id, stage: &str) -> Self {
        Self {
            status: Status::NotExercised,
            assignment: assignment.clone(),
            stage: stage.to_owned(),
            code: None,
            commit: None,
            tree: None,
            issues: Vec::new(),
            sources: Vec::new(),
            checks: Vec::new(),
            coverage: Coverage::default(),
            trust: TRUST,
            native: None,
            deployment: None,
            usage: None,
        }
    }
}

/// A missing or broken edge.
#[derive(Clone, Debug, Serialize)]
pub struct Issue {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Id>,
    pub status: Status,
    pub reason: String,
}

impl Issue {
    pub(super) fn fail(reason: impl Into<String>) -> Self {
        Self { record: None, status: Status::Fail, reason: reason.into() }
    }

    pub(super) fn incomplete(reason: impl Into<String>) -> Self {
        Self { status: Status::Incomplete, ..Self::fail(reason) }
    }

    /// The first failure, or with none the first issue.
    pub fn deciding(issues: &[Self]) -> Option<&Self> {
        issues.iter().find(|issue| issue.status == Status::Fail).or(issues.first())
    }
}

/// An artifact whose bytes were read and found to be the declared ones.
#[derive(Serialize)]
pub struct Source {
    pub record: Id,
    pub provenance: Provenance,
    pub path: String,
    pub sha256: String,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
    pub checkpoint_verified: bool,
}

#[derive(Serialize)]
pub struct Check {
    pub record: Id,
    pub kind: Kind,
    pub status: Status,
    #[serde(flatten)]
    pub subject: Checked,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Checked {
    Test {
        argv: Vec<String>,
        cwd: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        exit_code: Option<i64>,
    },
    Job {
        run_id: u64,
        attempt: u64,
        job: String,
    },
}

words! {
    /// How much is known about one aspect of the work.
    pub enum Covered {
        Unavailable = "unavailable",
        NotExercised = "not_exercised",
        NotAuthenticated = "not_authenticated",
        IdentityStringsOnly = "identity_strings_only",
        CallerDeclared = "caller_declared",
        ManifestPolicy = "explicit_manifest_policy",
        CommitWitnessed = "native_tool_result_commit",
        TreeWitnessed = "native_tool_result_tree",
        MatchingReadback = "matching_retained_readback",
        AllCharges = "provider_reported_actual_for_declared_generations",
        SomeCharges = "partial_provider_reported_actual",
        InvalidCharges = "conflicting_or_invalid_metadata",
    }
}

#[derive(Serialize)]
pub struct Coverage {
    authorship: Covered,
    backend_effort: Covered,
    pub cost: Covered,
    pub deployment: Covered,
    loaded_bytes: Covered,
    local_restore: Covered,
    pub required_checks: Covered,
    retention: Covered,
    review_independence: Covered,
    pub session_code: Covered,
    #[serde(flatten)]
    pub models: Option<Models>,
}

impl Default for Coverage {
    fn default() -> Self {
        Self {
            authorship: Covered::NotAuthenticated,
            backend_effort: Covered::Unavailable,
            cost: Covered::Unavailable,
            deployment: Covered::NotExercised,
            loaded_bytes: Covered::Unavailable,
            local_restore: Covered::NotExercised,
            required_checks: Covered::CallerDeclared,
            retention: Covered::Unavailable,
            review_independence: Covered::IdentityStringsOnly,
            session_code: Covered::Unavailable,
            models: None,
        }
    }
}

#[derive(Serialize)]
pub struct Models {
    pub observed_model: String,
    pub requested_model: String,
    pub requested_effort: String,
}

/// A name that evidence may leave out.
pub(super) fn or_unavailable(name: Option<&String>) -> String {
    let name = name.map(String::as_str).filter(|name| !name.is_empty());
    name.unwrap_or(Covered::Unavailable.as_str()).to_owned()
}

/// The tool result that names the commit or its tree.
#[derive(Serialize)]
pub struct Native {
    pub harness: String,
    pub session: String,
    pub turn: String,
    pub tool_call: String,
    #[serde(flatten)]
    pub place: Place,
}

/// What a host reported, whether or not it matches.
#[derive(Serialize)]
pub struct Readback {
    pub record: Id,
    pub status: Status,
    pub observed_at: Time,
    pub candidate: Build,
    pub installed: Build,
    pub acceptance: Acceptance,
}
