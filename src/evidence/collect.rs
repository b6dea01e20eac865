//! Preserving a manifest and its artifacts as a bundle, whatever the chain's verdict.

use std::path::Path;

use serde::Serialize;

use super::bundle::Bundle;
use super::document::{self, Defect, distinct};
use super::folder::Folder;
use super::id::Id;
use super::manifest::{Artifact, Availability, Manifest, Payload, Record};
use crate::error::{Error, Result};
use crate::model::text::sha256;

#[derive(Serialize)]
pub struct Collected {
    status: &'static str,
    copied_artifacts: usize,
    withheld_artifacts: usize,
    unavailable_artifacts: usize,
    manifest_sha256: String,
    input_manifest_sha256: String,
}

/// `import` names a JSON array of records to add.
pub fn collect(
    assignment: &Id,
    path: &Path,
    import: Option<&Path>,
    destination: &Path,
) -> Result<Collected> {
    let source = document::read(path)?;
    let in_manifest = |defect: Defect| defect.in_file(path);
    let mut manifest: Manifest = document::decode_versioned(&source).map_err(in_manifest)?;
    manifest.records = distinct(manifest.records).map_err(in_manifest)?;
    if manifest.scope.assignment != *assignment {
        return Err(Error::refused(format!("{} is for another assignment", path.display())));
    }
    let imported = import.map(|path| add(&mut manifest.records, path)).transpose()?;

    // A first pass, so that a refusal leaves nothing behind.
    let folder = Folder::holding(path)?;
    for (id, artifact) in available(&mut manifest.records) {
        folder.read(artifact, |_| ()).map_err(|issue| {
            Error::refused(format!("{id}: {}", issue.reason))
                .hint("restore the file, or mark the artifact `unavailable`")
        })?;
    }

    let bundle = Bundle::create(destination)?;
    for (id, artifact) in available(&mut manifest.records) {
        let copy = folder.read(artifact, |bytes| bundle.artifact(id, bytes));
        artifact.path =
            copy.map_err(|issue| Error::failed(format!("{id}: {}", issue.reason)))??.path;
    }
    bundle.write("source-manifest.json", source.as_slice())?;
    if let Some(imported) = imported {
        bundle.write("imported-records.json", imported.as_slice())?;
    }
    let count = |status| {
        let artifacts = manifest.records.iter().filter_map(|record| record.payload.artifact());
        artifacts.filter(|artifact| artifact.status == status).count()
    };
    Ok(Collected {
        status: "collected",
        copied_artifacts: count(Availability::Available),
        withheld_artifacts: count(Availability::Withheld),
        unavailable_artifacts: count(Availability::Unavailable),
        manifest_sha256: bundle.publish(&manifest)?,
        input_manifest_sha256: sha256(source),
    })
}

/// Returns the bytes of the file that was added.
fn add(records: &mut Vec<Record>, path: &Path) -> Result<Vec<u8>> {
    let bytes = document::read(path)?;
    let joined = document::decode(&bytes).and_then(|mut added| {
        records.append(&mut added);
        distinct(std::mem::take(records))
    });
    *records = joined.map_err(|defect| defect.in_file(path))?;
    Ok(bytes)
}

fn available(records: &mut [Record]) -> impl Iterator<Item = (&Id, &mut Artifact)> {
    records.iter_mut().filter_map(|Record { id, payload, .. }| match payload {
        Payload::Artifact(artifact) if artifact.status == Availability::Available => {
            Some((&*id, artifact))
        }
        _ => None,
    })
}
