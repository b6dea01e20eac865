//! Files of plans and contracts: reading one, and keeping a job as one.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Docket;
use crate::collar::cue;
use crate::error::{Context, Error, Kind, Result};
use crate::model::id::ProjectName;
use crate::model::job::contract::{Contract, Profile};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{Job, Repo, Task, intent};
use crate::store::{At, private, read_text};
use crate::team::Settings;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<Contract>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
}

fn decode(file: &Path, text: &str) -> Result<Document> {
    cue::parse(&file.to_string_lossy(), text)?.decode()
}

fn text(file: &Path) -> Result<String> {
    read_text(file)?.ok_or_else(|| Error::refused(format!("there is no file {}", file.display())))
}

fn lacks(file: &Path, field: &str) -> Error {
    Error::refused(format!("{} has no field `{field}`", file.display()))
}

pub(super) fn parse(file: &Path, text: &str) -> Result<Plan> {
    decode(file, text)?.plan.ok_or_else(|| lacks(file, "plan"))
}

pub(super) fn read(file: &Path) -> Result<Plan> {
    parse(file, &text(file)?)
}

pub(super) fn read_contract(file: &Path) -> Result<Document> {
    let document = decode(file, &text(file)?)?;
    if document.contract.is_some() { Ok(document) } else { Err(lacks(file, "contract")) }
}

fn shelf(settings: &Settings) -> PathBuf {
    settings.config_dir.join("playbooks")
}

pub(super) fn named(settings: &Settings, name: &ProjectName) -> Result<Document> {
    let file = shelf(settings).join(format!("{name}.cue"));
    let text = text(&file).map_err(|error| match error.kind {
        Kind::Refused => error.hint(format!("`gang job save JOB {name}` makes that playbook")),
        _ => error,
    })?;
    match decode(&file, &text)? {
        Document { contract: None, plan: None } => Err(lacks(&file, "plan")),
        document => Ok(document),
    }
}

impl Docket {
    /// Writes the job's contract and graph so that they name no place on this machine, and says where.
    pub fn save(&self, name: &ProjectName) -> Result<PathBuf> {
        let job = self.load()?;
        self.overseer(&job, "save")?;
        // Whoever runs a playbook vouches for every command in it.
        if let Some(check) = job.progress.unapproved.first() {
            return Err(Error::refused(format!("nobody has approved the job's check `{check}`"))
                .hint("write a plan file with the checks that you want"));
        }
        // A dispatch has no contract, and its tasks' briefs may say nothing without its intent.
        let mut contract = match job.charter.contract.clone() {
            Some(contract) => contract,
            None => Contract {
                outcome: intent::objective(&self.intent(&job)?).to_owned(),
                profile: Profile::Planned,
                review: job.policy.review,
                ..Contract::default()
            },
        };
        let Contract { outcome, deliverables, acceptance, constraints, checks, .. } = &mut contract;
        let texts = [deliverables, acceptance, constraints, checks].into_iter().flatten();
        texts.chain([outcome]).for_each(|text| *text = self.portable(&job.repos[0], text));
        // Any other goal makes its own tasks.
        let is_planned = contract.profile == Profile::Planned;
        let work = job.tasks.iter().filter(|task| is_planned && task.contributes());
        let tasks = work.map(|task| (task.name.to_string(), self.sketch(&job, task))).collect();
        let plan = Some(Plan { tasks }).filter(|plan| !plan.tasks.is_empty());
        let text = serde_json::to_string_pretty(&Document { contract: Some(contract), plan });

        let dir = shelf(&self.settings);
        let path = dir.join(format!("{name}.cue"));
        if path.exists() {
            return Err(Error::refused(format!("{} already exists", path.display()))
                .hint("choose another name, or remove it"));
        }
        std::fs::create_dir_all(&dir).at("create", &dir)?;
        let mut file = private().write(true).create_new(true).open(&path).at("create", &path)?;
        writeln!(file, "{}", text.context("encode the plan")?).at("write", &path)?;
        Ok(path)
    }

    fn portable(&self, repo: &Repo, text: &str) -> String {
        let text = text.replace(&*repo.path.to_string_lossy(), ".");
        let home = self.settings.variable("HOME").filter(|home| home.len() > 1);
        home.map(|home| text.replace(home, "~")).unwrap_or(text)
    }

    fn sketch(&self, job: &Job, task: &Task) -> Sketch {
        let repo = &job.repos[task.repo];
        let portable = |text: &str| self.portable(repo, text);
        let names = |ids: &[usize]| ids.iter().map(|&id| job.tasks[id].name.to_string()).collect();
        Sketch {
            repo: (job.repos.len() > 1).then(|| repo.name.to_string()),
            brief: portable(&task.brief),
            owns: task.owns.iter().map(ToString::to_string).collect(),
            checks: repo.checks.iter().chain(&task.checks).map(|check| portable(check)).collect(),
            after: names(&task.after),
            contracts: names(&task.contracts),
            collar: Some(task.seat.collar.to_string()),
            model: task.seat.model.clone(),
            effort: task.seat.effort.clone(),
        }
    }
}
