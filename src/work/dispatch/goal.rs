//! Goals and councils: from an objective to a contract, and from that to a job's first tasks.

use std::path::PathBuf;

use serde::Serialize;

use super::{Dispatch, Faults};
use crate::error::{Context, Error, Result};
use crate::model::id::{ProjectName, TaskName};
use crate::model::job::contract::{Contract, DEFAULT_BUDGET, Profile, is_question};
use crate::model::job::council::MAX_CANDIDATES;
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{Job, Role, Seat};
use crate::team::Settings;
use crate::work::playbook::{self, Document};
use crate::work::project::Project;
use crate::work::seats;

const ACCEPTANCE: &str = "Does the result meet each acceptance criterion of the intent, and keep \
    to its constraints? Where it lists none, does the result do what the objective asks?";

/// What the command line says of a goal. It outranks a contract's file and a playbook.
#[derive(Default)]
pub struct Goal {
    pub contract: Option<PathBuf>,
    pub playbook: Option<ProjectName>,
    pub profile: Option<Profile>,
    pub seats: Vec<Seat>,
    pub review: bool,
    pub chair: bool,
    pub answer: bool,
    /// The objective is a council's prompt, and is passed on as it is.
    pub verbatim: bool,
}

/// A goal with nothing left to decide.
pub(super) struct Route {
    pub contract: Contract,
    pub reason: String,
    /// A playbook's tasks, which need no architect.
    pub plan: Option<Plan>,
}

impl Goal {
    pub(super) fn route(&self, settings: &Settings, ask: &Dispatch, repos: usize) -> Result<Route> {
        let Document { plan, contract } = match (&self.contract, &self.playbook) {
            (Some(file), _) => playbook::read_contract(file)?,
            (_, Some(name)) => playbook::named(settings, name)?,
            _ => Document::default(),
        };
        let mut contract = match (ask.objective.as_ref().map(|it| it.as_str()), contract) {
            (Some(prompt), _) if self.verbatim => Contract {
                outcome: prompt.into(),
                answer: is_question(prompt),
                ..Contract::default()
            },
            (Some(objective), None) => Contract::draft(objective, ask.checks.clone()),
            (Some(objective), Some(kept)) => {
                let Contract { outcome, deliverables, answer, .. } =
                    Contract::draft(objective, Vec::new());
                Contract { outcome, deliverables, answer, ..kept }
            }
            (None, Some(contract)) => contract,
            (None, None) => Contract::draft("Carry out the plan.", Vec::new()),
        };
        if contract.outcome.trim().is_empty() {
            return Err(Error::refused("the contract has no `outcome`"));
        }
        let added = ask.checks.iter().filter(|check| !contract.checks.contains(check));
        contract.checks.extend(added.cloned().collect::<Vec<_>>());
        contract.budget = ask.budget.or(contract.budget).or(Some(DEFAULT_BUDGET));
        contract.profile = self.profile.unwrap_or(contract.profile);
        contract.chair |= self.chair;
        contract.answer |= self.answer;
        if !self.seats.is_empty() {
            contract.seats = self.seats.iter().map(Seat::to_string).collect();
        }

        let mut plan =
            plan.filter(|_| matches!(contract.profile, Profile::Auto | Profile::Planned));
        if !self.seats.is_empty() {
            let offered = |it: &Sketch| {
                let is = |seat: &Seat| {
                    it.collar.as_deref() == Some(seat.collar.as_str()) && it.model == seat.model
                };
                self.seats.iter().any(is)
            };
            let tasks = plan.iter_mut().flat_map(|plan| plan.tasks.values_mut());
            // With no seat of its own, a task takes the first.
            for task in tasks.filter(|task| !offered(task)) {
                (task.collar, task.model, task.effort) = (None, None, None);
            }
        }
        let (profile, reason) = match plan {
            Some(_) => (Profile::Planned, "its tasks are given".to_owned()),
            None => contract.route(repos),
        };
        contract.profile = profile;
        contract.answer &= profile == Profile::Council && contract.checks.is_empty();
        contract.review |= self.review || contract.chair || profile == Profile::Focused;
        Ok(Route { contract, reason, plan })
    }
}

impl Route {
    /// Gives the job its contract and its seats.
    pub(super) fn staff(
        &mut self,
        settings: &Settings,
        project: &Project,
        job: &mut Job,
        faults: &mut Faults,
    ) -> Result<()> {
        let (contract, roles) = (&mut self.contract, project.roles()?);
        let (profile, is_council) = (contract.profile, contract.profile == Profile::Council);
        let named = contract.seats.iter().map(|seat| seat.parse().map_err(Error::refused));
        let mut seats: Vec<Seat> = named.filter_map(|seat| faults.keep(seat)).collect();
        if contract.seats.is_empty() {
            seats = seats::installed(settings, roles.get(&Role::Worker))?;
            if is_council && seats.len() == 1 {
                seats.push(seats[0].clone());
            }
            contract.seats = seats.iter().map(Seat::to_string).collect();
        }
        let rules = [
            (
                is_council && !(2..=MAX_CANDIDATES).contains(&contract.seats.len()),
                format!("a council has from 2 to {MAX_CANDIDATES} seats; one may be named twice"),
            ),
            (
                profile != Profile::Planned && job.repos.len() > 1,
                format!("the profile {profile} works in one repo; name it with --repos"),
            ),
            (contract.chair && !is_council, "only a council has a chair".into()),
            (contract.budget == Some(0), "a budget of 0 allows no work".into()),
        ];
        faults.0.extend(rules.into_iter().filter(|(broken, _)| *broken).map(|(_, rule)| rule));

        let policy = &mut job.policy;
        policy.seat = seats.first().unwrap_or(&policy.seat).clone();
        (policy.seats, policy.roles) = (seats, roles);
        (policy.budget, policy.review) = (contract.budget, contract.review);
        job.charter.axes = project.definition.axes.clone();
        job.charter.axes.insert(TaskName::like("acceptance", ""), ACCEPTANCE.into());
        job.charter.contract = Some(contract.clone());
        Ok(())
    }

    /// As a file that `--contract` reads.
    pub(super) fn preview(&self, job: &Job) -> Result<String> {
        let Contract { profile, chair, review, .. } = self.contract;
        let how = match (profile, &self.plan) {
            (Profile::Council, _) if chair => {
                "each seat tries alone; judges rank, and a chair decides"
            }
            (Profile::Council, _) => "each seat tries alone, and blind judges pick the winner",
            (Profile::Planned, Some(_)) => "they start with no architect",
            (Profile::Planned, None) => "an architect splits it into tasks",
            (Profile::Auto | Profile::Focused, _) => "one task does it",
        };
        let review = if review { "; a fresh agent then reviews the result" } else { "" };
        let mut notes = vec![format!("Route: {profile}, because {}.", self.reason)];
        notes.push(format!("Steps: {how}{review}."));
        for repo in &job.repos {
            notes.push(format!(
                "Repo {}, onto {}; checks: {:?}",
                repo.name, repo.target, repo.checks
            ));
        }
        notes.extend(job.policy.roles.iter().map(|(role, seat)| format!("The {role}: {seat}")));
        let notes: String = notes.iter().map(|note| format!("// {note}\n")).collect();
        let mut text = notes + &field("contract", &self.contract)?;
        if let Some(plan) = &self.plan {
            text += &field("plan", plan)?;
        }
        Ok(text)
    }
}

fn field(name: &str, value: &impl Serialize) -> Result<String> {
    let value = serde_json::to_string_pretty(value).context("encode the contract")?;
    Ok(format!("{name}: {value}\n"))
}
