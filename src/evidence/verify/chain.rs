//! What every edge's check uses: records, their artifacts, and the list of issues.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use crate::evidence::document::Defect;
use crate::evidence::folder::{Folder, unreadable};
use crate::evidence::id::Id;
use crate::evidence::manifest::{Artifact, Availability, Manifest, Payload, Record};
use crate::evidence::view::{Issue, Source, Status, View};

/// The most that is held in memory of one artifact.
const MAX_DOCUMENT: u64 = 16 << 20;

/// An issue that leaves nothing more to check. Others are noted, and the check goes on.
pub type Step<T = ()> = Result<T, Issue>;

pub struct Chain<'a> {
    pub manifest: &'a Manifest,
    pub view: &'a mut View,
    records: HashMap<&'a Id, &'a Record>,
    folder: Folder,
    intact: HashSet<&'a Id>,
}

impl<'a> Chain<'a> {
    pub fn new(manifest: &'a Manifest, folder: Folder, view: &'a mut View) -> Self {
        let records = manifest.records.iter().map(|record| (&record.id, record)).collect();
        Self { manifest, view, records, folder, intact: HashSet::new() }
    }

    /// Runs a check, files its issues under `id` unless they name a record, and gives its status.
    pub fn edge(&mut self, id: &Id, check: impl FnOnce(&mut Self) -> Step) -> Status {
        let start = self.view.issues.len();
        let stopped = check(self).err();
        self.view.issues.extend(stopped);
        for issue in &mut self.view.issues[start..] {
            issue.record.get_or_insert_with(|| id.clone());
        }
        Status::of(&self.view.issues[start..])
    }

    pub fn fail_if(&mut self, broken: bool, reason: &str) {
        self.view.issues.extend(broken.then(|| Issue::fail(reason)));
    }

    pub fn incomplete_if(&mut self, missing: bool, reason: &str) {
        self.view.issues.extend(missing.then(|| Issue::incomplete(reason)));
    }

    pub fn payload<T>(&self, id: &Id, kind: fn(&Payload) -> Option<&T>) -> Step<&'a T> {
        self.record(id, kind).map(|(_, payload)| payload)
    }

    fn record<T>(&self, id: &Id, kind: fn(&Payload) -> Option<&T>) -> Step<(&'a Record, &'a T)> {
        let record = self.records.get(id).copied();
        let record = record.ok_or_else(|| about(id, Issue::incomplete("the record is missing")))?;
        let wrong = || about(id, Issue::fail("the record is of the wrong kind"));
        Ok((record, kind(&record.payload).ok_or_else(wrong)?))
    }

    pub fn read<T>(&mut self, id: &Id, consume: impl FnOnce(&mut dyn Read) -> T) -> Step<T> {
        let (record, artifact) = self.record(id, Payload::artifact)?;
        let made = self.folder.read(artifact, consume).map_err(|issue| about(id, issue))?;
        if self.intact.insert(&record.id) {
            let Artifact { path, sha256, size, checkpoint, .. } = artifact.clone();
            self.view.sources.push(Source {
                record: id.clone(),
                provenance: record.provenance,
                path,
                sha256,
                size,
                checkpoint,
                checkpoint_verified: false,
            });
        }
        Ok(made)
    }

    pub fn bytes(&mut self, id: &Id) -> Step<Vec<u8>> {
        let artifact = self.payload(id, Payload::artifact)?;
        if artifact.status == Availability::Available && artifact.size > MAX_DOCUMENT {
            return Err(about(id, Issue::fail("the artifact is over 16 MiB, too large to decode")));
        }
        let mut bytes = Vec::new();
        self.read(id, |source| source.read_to_end(&mut bytes))?.map_err(unreadable)?;
        Ok(bytes)
    }

    pub fn document<T>(&mut self, id: &Id, decode: fn(&[u8]) -> Result<T, Defect>) -> Step<T> {
        let invalid = |defect| about(id, Issue::fail(format!("invalid artifact: {defect}")));
        decode(&self.bytes(id)?).map_err(invalid)
    }

    /// Checks an artifact that only a person can interpret.
    pub fn retained(&mut self, id: Option<&Id>, what: &str) {
        let issue = match id {
            None => Some(Issue::incomplete(format!("{what} was not retained"))),
            Some(id) if self.intact.contains(id) => None,
            Some(id) => self.read(id, |_| ()).err(),
        };
        self.view.issues.extend(issue);
    }
}

fn about(id: &Id, issue: Issue) -> Issue {
    Issue { record: Some(id.clone()), ..issue }
}
