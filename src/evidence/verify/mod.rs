//! Following a manifest's records from a target to the bytes that back each one.

mod chain;
mod charges;
mod checks;
mod code;
mod deployment;
mod usage;

use std::path::Path;

use self::chain::Chain;
pub use self::usage::UsageView;
use super::document::{self, Defect, distinct};
use super::folder::Folder;
use super::id::Id;
use super::manifest::Manifest;
use super::view::{Issue, Stage, Status, View};
use crate::error::Result;

/// An error means that there is no view: the manifest could not be read or decoded.
pub fn verify(assignment: &Id, stage: &str, path: &Path) -> Result<View> {
    let mut view = View::new(assignment, stage);
    let decoded = document::decode_versioned(&document::read(path)?)
        .and_then(|read: Manifest| Ok(Manifest { records: distinct(read.records)?, ..read }));
    match (decoded, Stage::ALL.iter().find(|known| known.as_str() == stage)) {
        (Err(defect @ Defect::Undecodable(_)), _) => return Err(defect.in_file(path)),
        (Err(defect), _) => view.issues.push(Issue::fail(format!("invalid manifest: {defect}"))),
        (Ok(manifest), _) if manifest.scope.assignment != *assignment => {
            view.issues.push(Issue::fail("the manifest is for another assignment"));
        }
        (Ok(_), None) => view.issues.push(Issue {
            status: Status::NotExercised,
            ..Issue::incomplete("there is no such stage; require ci, usage or deployment")
        }),
        (Ok(manifest), Some(stage)) => {
            let mut chain = Chain::new(&manifest, Folder::holding(path)?, &mut view);
            match stage {
                Stage::Ci => chain.through_ci(),
                Stage::Usage => chain.usage(),
                Stage::Deployment => {
                    chain.through_ci();
                    chain.through_deployment();
                }
            }
        }
    }
    view.status = Status::of(&view.issues);
    Ok(view)
}
