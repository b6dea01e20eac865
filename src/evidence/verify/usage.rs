//! Joining each phase's generations to their charges, so that each is counted exactly once.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::chain::{Chain, Step};
use super::charges::{Assistance, Charges, Edits, Generation, Row, Snapshot, Summary, Tokens};
use crate::evidence::amount::Amount;
use crate::evidence::document::decode;
use crate::evidence::id::Id;
use crate::evidence::manifest::{Payload, Usage};
use crate::evidence::view::{Covered, Issue, Status, or_unavailable};
use crate::model::time::Time;

#[derive(Serialize)]
pub struct UsageView {
    /// Only when every declared generation has its charge.
    actual_usd: Option<Amount>,
    known_subtotal_usd: Option<Amount>,
    generations: usize,
    attempts: Vec<Attempt>,
}

#[derive(Serialize)]
struct Attempt {
    record: Id,
    session: Id,
    phase: Id,
    started: Time,
    completed: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair_of: Option<Id>,
    requested_model: String,
    requested_effort: String,
    reported_native_model: String,
    reported_native_effort: String,
    frontier_assistance: Assistance,
    owner_code_edits: Option<Edits>,
    repairs: Option<u64>,
    actual_usd: Option<Amount>,
    missing_generations: Vec<Id>,
    generations: Vec<Generation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    native_cumulative_usage: Option<Snapshot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    native_phase_delta: Option<Tokens>,
}

impl Chain<'_> {
    pub fn usage(&mut self) {
        let records = self.manifest.records.iter();
        let phases: Vec<_> = records.filter_map(|r| Some((&r.id, r.payload.usage()?))).collect();
        self.incomplete_if(phases.is_empty(), "the manifest has no usage record");
        let mut attempts = Vec::new();
        for (id, usage) in phases {
            let mut read = None;
            let status = self.edge(id, |chain| chain.attempt(id, usage).map(|a| read = Some(a)));
            attempts.extend(read.map(|attempt| {
                let actual_usd = sum(&attempt.generations).filter(|_| status == Status::Pass);
                Attempt { actual_usd, ..attempt }
            }));
        }
        self.relate(&attempts);

        let status = Status::of(&self.view.issues);
        if status == Status::Fail {
            attempts.iter_mut().for_each(|attempt| attempt.actual_usd = None);
        }
        let charged = || attempts.iter().flat_map(|attempt| &attempt.generations);
        let known = sum(charged()).filter(|_| status != Status::Fail);
        self.view.coverage.cost = match (status, known) {
            (Status::Pass, _) => Covered::AllCharges,
            (Status::Fail, _) => Covered::InvalidCharges,
            (_, Some(_)) => Covered::SomeCharges,
            (_, None) => Covered::Unavailable,
        };
        self.view.usage = Some(UsageView {
            actual_usd: known.filter(|_| status == Status::Pass),
            known_subtotal_usd: known,
            generations: charged().count(),
            attempts,
        });
    }

    fn attempt(&mut self, id: &Id, usage: &Usage) -> Step<Attempt> {
        let summary: Summary = self.document(&usage.summary_artifact, decode)?;
        let charges: Charges = self.document(&usage.charges_artifact, decode)?;
        let hitch = self.manifest.scope.hitch.as_str();
        let is_ours = summary.hitch_id.as_ref().is_none_or(|named| named == hitch);
        self.fail_if(!is_ours, "the summary is of another hitch");
        let same_session = charges.native_session == summary.session.id;
        self.fail_if(!same_session, "the charges are of another session");
        let is_repair = summary.repairs.is_some_and(|count| count > 0);
        self.fail_if(is_repair && usage.repair_of.is_none(), "a repair has no repair_of");
        self.incomplete_if(!charges.is_whole(), "the export of charges did not finish");
        let unbounded = Issue::fail("the boundaries are not task_started, then task_complete");
        let (started, completed) = summary.span().ok_or(unbounded)?;

        let declared = IndexSet::<_>::from_iter(&summary.generation_ids);
        let charged = self.charged(&charges.rows);
        let stray = charged.keys().any(|id| !declared.contains(id));
        self.fail_if(stray, "a charge is for a generation that the phase does not declare");
        let untimely = charged.values().any(|row| !(started..=completed).contains(&row.created_at));
        self.fail_if(untimely, "a charge was made outside the phase's boundaries");
        self.incomplete_if(declared.is_empty(), "the phase declares no generation");
        let missing: Vec<_> =
            declared.into_iter().filter(|id| !charged.contains_key(*id)).collect();
        self.incomplete_if(!missing.is_empty(), "a generation has no charge");
        Ok(Attempt {
            record: id.clone(),
            session: charges.native_session,
            phase: charges.phase,
            started,
            completed,
            repair_of: usage.repair_of.clone(),
            requested_model: or_unavailable(usage.requested_model.as_ref()),
            requested_effort: or_unavailable(usage.requested_effort.as_ref()),
            reported_native_model: or_unavailable(summary.model()),
            reported_native_effort: or_unavailable(summary.effort()),
            frontier_assistance: summary.assistance(),
            owner_code_edits: summary.owner_code_edits,
            repairs: summary.repairs,
            actual_usd: None,
            missing_generations: missing.into_iter().cloned().collect(),
            generations: charged.into_values().collect(),
            native_cumulative_usage: summary.cumulative(),
            native_phase_delta: summary.phase_usage_delta,
        })
    }

    fn charged(&mut self, rows: &[Row]) -> IndexMap<Id, Generation> {
        let mut charged = IndexMap::new();
        for row in rows.iter().filter(|row| row.http_status == Some(200)) {
            let Ok(row) = Generation::deserialize(&row.answer) else {
                self.fail_if(true, "a charge lacks a valid ID, time, model, provider or amount");
                continue;
            };
            self.fail_if(row.id != row.requested_id, "a charge is not the one that was asked for");
            let conflicts = charged.get(&row.id).is_some_and(|earlier| *earlier != row);
            self.fail_if(conflicts, "a generation has two different charges");
            charged.entry(row.id.clone()).or_insert(row);
        }
        charged
    }

    /// The rules that hold between phases.
    fn relate(&mut self, attempts: &[Attempt]) {
        let by_record: HashMap<_, _> = attempts.iter().map(|a| (&a.record, a)).collect();
        let (mut phases, mut generations) = (HashSet::new(), HashSet::new());
        for attempt in attempts {
            let charged = attempt.generations.iter().map(|generation| &generation.id);
            let own = charged.chain(&attempt.missing_generations);
            let shared = own.filter(|id| !generations.insert(*id)).count();
            let repeated = !phases.insert(&attempt.phase);
            self.edge(&attempt.record, |chain| {
                chain
                    .fail_if(attempt.session != attempts[0].session, "the phases' sessions differ");
                chain.fail_if(repeated, "another record is of the same phase");
                chain.fail_if(shared > 0, "a generation belongs to another phase too");
                let Some(id) = &attempt.repair_of else { return Ok(()) };
                chain.payload(id, Payload::usage)?;
                // A phase that could not be read has an issue of its own.
                let precedes = by_record.get(id).is_none_or(|p| p.completed <= attempt.started);
                chain.fail_if(!precedes || *id == attempt.record, "repair_of is no earlier phase");
                Ok(())
            });
        }
    }
}

/// With no charge known, the sum is unknown and not zero.
fn sum<'a>(charged: impl IntoIterator<Item = &'a Generation>) -> Option<Amount> {
    let mut amounts = charged.into_iter().map(|generation| generation.actual_usd).peekable();
    amounts.peek().is_some().then(|| amounts.sum())
}
