//! Plan files: reading one, and keeping a job's graph as one.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Docket;
use crate::collar::cue;
use crate::error::{Context, Error, Result};
use crate::model::id::ProjectName;
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{Job, Task};
use crate::store::{At, private, read_text};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    plan: Plan,
}

pub(super) fn read(file: &Path) -> Result<Plan> {
    let missing = || Error::refused(format!("there is no file {}", file.display()));
    let text = read_text(file)?.ok_or_else(missing)?;
    Ok(cue::parse(&file.to_string_lossy(), &text)?.decode::<Document>()?.plan)
}

impl Docket {
    /// Writes the job's graph as a plan that names no place on this machine, and says where.
    pub fn save(&self, name: &ProjectName) -> Result<PathBuf> {
        self.overseer(&self.load()?, "save")?;
        let job = self.load()?;
        let work = job.tasks.iter().filter(|task| task.contributes());
        let tasks = work.map(|task| (task.name.to_string(), self.sketch(&job, task))).collect();
        let text = serde_json::to_string_pretty(&Document { plan: Plan { tasks } });

        let dir = self.settings.config_dir.join("playbooks");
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

    fn sketch(&self, job: &Job, task: &Task) -> Sketch {
        let repo = &job.repos[task.repo];
        let portable = |text: &str| {
            let text = text.replace(&*repo.path.to_string_lossy(), ".");
            let home = self.settings.variable("HOME").filter(|home| home.len() > 1);
            home.map(|home| text.replace(home, "~")).unwrap_or(text)
        };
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
