//! What a task is for, and so which report ends it.

use serde::{Deserialize, Serialize};

use super::{Role, TaskId};
use crate::error::Error;
use crate::model::id::{ObjectId, TaskName};
use crate::model::words;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    /// Ends in a commit that gang has checked.
    Work,
    /// Ends in a verdict on this commit.
    Review { axis: TaskName, commit: ObjectId },
    /// Ends in a plan, whose tasks join the job.
    Plan,
    /// One seat's attempt in a council: work or an answer, which counts only if it wins.
    Candidate,
    /// Ends in a ranking of these candidates, which it knows as A, B and so on.
    Judge { order: Vec<TaskId> },
    /// Ends in the choice of one of them.
    Chair { order: Vec<TaskId> },
}

words! {
    /// A kind as people and scripts see it.
    pub enum KindName {
        Work = "work",
        Review = "review",
        Plan = "plan",
        Candidate = "candidate",
        Judge = "judge",
        Chair = "chair",
    }
}

impl TaskKind {
    pub fn name(&self) -> KindName {
        match self {
            Self::Work => KindName::Work,
            Self::Review { .. } => KindName::Review,
            Self::Plan => KindName::Plan,
            Self::Candidate => KindName::Candidate,
            Self::Judge { .. } => KindName::Judge,
            Self::Chair { .. } => KindName::Chair,
        }
    }

    pub fn role(&self) -> Role {
        match self {
            Self::Work | Self::Candidate => Role::Worker,
            Self::Review { .. } => Role::Reviewer,
            Self::Plan => Role::Architect,
            Self::Judge { .. } => Role::Judge,
            Self::Chair { .. } => Role::Chair,
        }
    }

    pub fn writes_code(&self) -> bool {
        self.role() == Role::Worker
    }

    /// The candidates that it is shown, in the order of their labels.
    pub fn order(&self) -> Option<&[TaskId]> {
        if let Self::Judge { order } | Self::Chair { order } = self { Some(order) } else { None }
    }

    /// Whether its worktree is only for reading: it is on no branch, and goes when the task ends.
    pub fn is_scratch(&self) -> bool {
        *self == Self::Plan || self.order().is_some()
    }

    /// For a report that such a task does not end in.
    pub(super) fn wrong_report(&self) -> Error {
        Error::refused("your task does not end in that report").hint(match self {
            Self::Work | Self::Candidate => "make the change, and report `gang task done`",
            Self::Review { .. } => "report `gang task done`, with any findings",
            Self::Plan => "report `gang task plan FILE`",
            Self::Judge { .. } | Self::Chair { .. } => "report `gang task vote`",
        })
    }
}
