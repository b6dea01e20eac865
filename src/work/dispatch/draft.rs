//! The last steps to a job, however it came about: its seats are vetted, and it is stored.

use std::collections::{BTreeMap, BTreeSet};

use super::Faults;
use crate::error::Result;
use crate::model::id::{AgentName, JobId};
use crate::model::job::contract::Profile;
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::{Ailment, Job, Outage, Policy, Seat, Task};
use crate::team::{Caller, Hitch, Settings, Team};
use crate::work::{Docket, seats};

/// A job that does not exist yet.
pub(super) struct Draft {
    pub job: Job,
    /// None if an architect or a council is to come first.
    pub tasks: Vec<Task>,
    pub intent: String,
    pub files: Vec<Vec<u8>>,
    pub proposed: Vec<String>,
    pub ailments: BTreeMap<Seat, Ailment>,
}

impl Draft {
    /// A seat that cannot work is a fault only where no other could take its place.
    pub fn vet(&mut self, settings: &Settings, faults: &mut Faults, warnings: &mut Vec<String>) {
        let Policy { seat, seats, roles, review, .. } = &self.job.policy;
        // The default seat need not be installed if nobody will take it.
        let default = (*review || self.tasks.is_empty()).then_some(seat);
        let named = self.tasks.iter().map(|task| &task.seat).chain(default);
        let all: BTreeSet<_> = named.chain(seats).chain(roles.values()).collect();
        if !seats.is_empty() {
            let ailments = seats::ailments(settings, all.iter().copied());
            self.ailments = faults.keep(ailments).unwrap_or_default();
        }
        let is_missing =
            |seat| self.ailments.get(seat).is_some_and(|it| it.outage == Outage::Missing);
        for seat in all {
            if !is_missing(seat) || seats.iter().all(is_missing) {
                faults.keep(vet(settings, seat, warnings));
            }
        }
        let warning = |(seat, ailment): (&Seat, &Ailment)| {
            format!("the seat {seat} is {}, so its work goes to another or waits", ailment.outage)
        };
        warnings.extend(self.ailments.iter().map(warning));
    }

    pub fn store(self, settings: &Settings, caller: &Caller) -> Result<Docket> {
        let Self { job, tasks, intent, files, proposed, ailments } = self;
        let docket = Docket::of(settings, &job)?;
        docket.dir.create()?;
        let intent = docket.dir.keep(intent.as_bytes())?;
        files.iter().try_for_each(|bytes| docket.dir.keep(bytes).map(drop))?;
        docket.advance(&job, Some(caller.actor()), |engine| {
            let charter = &engine.job.charter;
            let profile = charter.contract.as_ref().map(|contract| contract.profile);
            engine.log_command(Entry::new(EntryKind::Dispatched).text(&charter.title).file(intent));
            engine.propose(proposed);
            ailments.into_iter().for_each(|(seat, ailment)| engine.afflict(&seat, ailment));
            match profile {
                _ if !tasks.is_empty() => engine.add(tasks),
                Some(Profile::Council) => engine.convene(),
                _ => engine.engage_architect(),
            }
            Ok(())
        })?;
        Ok(docket)
    }
}

fn vet(settings: &Settings, seat: &Seat, warnings: &mut Vec<String>) -> Result<()> {
    let Seat { collar, model, effort } = seat.clone();
    let hitch = Hitch::new(AgentName::of_runner(&JobId::random()), "/".into());
    Team::vet(settings, &Hitch { collar: Some(collar), model, effort, ..hitch }, warnings)
}
