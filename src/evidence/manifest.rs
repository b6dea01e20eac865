//! A manifest: the records of a chain, which name each other and the files that back them.

use serde::{Deserialize, Serialize};

use super::id::{GitId, Id, Repository};
use crate::model::words;

/// The format of manifests and of the results that they name.
pub const VERSION: u64 = 1;
pub const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub version: u64,
    pub scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_code: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_deployment: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_checks: Option<RequiredChecks>,
    pub records: Vec<Record>,
}

impl Manifest {
    pub fn new(scope: Scope) -> Self {
        Self {
            version: VERSION,
            scope,
            target_code: None,
            target_deployment: None,
            required_checks: None,
            records: Vec::new(),
        }
    }

    /// Adds a record of something that gang saw itself.
    pub fn export(&mut self, id: Id, payload: impl Into<Payload>) {
        let (provenance, payload) = (Provenance::ProducerExport, payload.into());
        self.records.push(Record { id, provenance, payload });
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    pub host: Id,
    pub team_instance: Id,
    pub hitch: Id,
    pub assignment: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RequiredChecks {
    /// Each is the exact argv of a test.
    pub tests: Vec<Vec<String>>,
    pub jobs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Record {
    pub id: Id,
    pub provenance: Provenance,
    pub payload: Payload,
}

words! {
    pub enum Provenance {
        ManualImport = "manual_import",
        ProducerExport = "producer_export",
    }
}

/// Declares the kinds of record once. On disk, a payload sits under a key that repeats its kind.
macro_rules! payloads {
    ($($key:ident: $type:ident,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Payload {
            $($type($type),)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Kind {
            $($type,)*
        }

        impl Payload {
            fn kind(&self) -> Kind {
                match self {
                    $(Self::$type(_) => Kind::$type,)*
                }
            }

            $(pub fn $key(&self) -> Option<&$type> {
                if let Self::$type(payload) = self { Some(payload) } else { None }
            })*
        }

        $(impl From<$type> for Payload {
            fn from(payload: $type) -> Self {
                Self::$type(payload)
            }
        })*

        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Stored {
            id: Id,
            kind: Kind,
            provenance: Provenance,
            $(#[serde(skip_serializing_if = "Option::is_none")] $key: Option<$type>,)*
        }

        impl From<Record> for Stored {
            fn from(Record { id, provenance, payload }: Record) -> Self {
                Self { id, kind: payload.kind(), provenance, $($key: payload.$key().cloned(),)* }
            }
        }

        impl TryFrom<Stored> for Record {
            type Error = &'static str;

            fn try_from(stored: Stored) -> Result<Self, Self::Error> {
                let mut payloads = [$(stored.$key.map(Payload::$type),)*].into_iter().flatten();
                match (payloads.next(), payloads.next()) {
                    (Some(payload), None) if payload.kind() == stored.kind => {
                        Ok(Self { id: stored.id, provenance: stored.provenance, payload })
                    }
                    _ => Err("a record has one payload, under a key equal to its kind"),
                }
            }
        }
    };
}

payloads! {
    artifact: Artifact,
    run: Run,
    test: Test,
    code: Code,
    review: Review,
    ci: Ci,
    deployment: Deployment,
    usage: Usage,
}

/// A file within the manifest's directory. One that is not available needs only its status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    #[serde(default)]
    pub path: String,
    #[serde(default)]
    pub sha256: String,
    #[serde(default)]
    pub size: u64,
    pub status: Availability,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}

words! {
    pub enum Availability {
        Available = "available",
        Withheld = "withheld",
        Unavailable = "unavailable",
    }
}

/// One turn of a harness, in its own transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub native_artifact: Id,
    pub harness: String,
    pub session: String,
    pub turn: String,
    pub implementer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_effort: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub run: Id,
    /// Holds a [`super::results::TestResult`].
    pub result_artifact: Id,
}

/// A commit, and everything that vouches for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Code {
    pub run: Id,
    /// The tool call in the run's turn whose result names the commit or its tree.
    #[serde(default)]
    pub native_call: String,
    pub repository: Repository,
    pub commit: GitId,
    /// Holds what `git cat-file commit` prints.
    pub commit_artifact: Id,
    pub tree: GitId,
    #[serde(default)]
    pub tests: Vec<Id>,
    #[serde(default)]
    pub reviews: Vec<Id>,
    #[serde(default)]
    pub ci: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// Holds a [`super::results::ReviewResult`].
    pub result_artifact: Id,
}

/// One attempt of a GitHub Actions run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ci {
    /// Holds the response of GitHub's jobs API.
    pub jobs_artifact: Id,
    pub run_id: u64,
    pub attempt: u64,
    #[serde(default)]
    pub required_jobs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deployment {
    pub code: Id,
    /// Holds a [`super::results::DeploymentResult`].
    pub result_artifact: Id,
}

/// One phase of a session, and what a provider charged for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub summary_artifact: Id,
    pub charges_artifact: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair_of: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_effort: Option<String>,
}
