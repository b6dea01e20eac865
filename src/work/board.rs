//! A team's unfinished jobs, read again and again at a cost that does not grow with their history.

use std::collections::BTreeSet;

use super::{Docket, JobView};
use crate::error::{Error, Result};
use crate::model::id::JobId;
use crate::team::Settings;

#[derive(Default)]
pub struct Board {
    /// Jobs that have ended, or are another team's.
    closed: BTreeSet<JobId>,
}

impl Board {
    /// Oldest first, and what is wrong with those that cannot be read.
    pub fn read(&mut self, settings: &Settings) -> Result<(Vec<JobView>, Vec<Error>)> {
        let (mut views, mut damaged) = (Vec::new(), Vec::new());
        for id in settings.root.open_jobs()? {
            if self.closed.contains(&id) {
                continue;
            }
            let dir = settings.root.job(&id);
            let has_runner = dir.has_runner()?;
            match dir.load() {
                Ok(Some(job)) if job.team == settings.team && job.progress.ending.is_none() => {
                    views.push(Docket::of(settings, &job)?.describe(&job, has_runner));
                }
                Ok(Some(_)) => drop(self.closed.insert(id)),
                Ok(None) => {}
                Err(error) => damaged.push(error),
            }
        }
        views.sort_by_key(|view| view.created_at);
        Ok((views, damaged))
    }
}
