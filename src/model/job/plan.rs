//! Plans: tasks as someone wrote them down, and the rules for adding them to a job's graph.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::owns::Owned;
use super::{Job, Policy, Run, Seat, Task, TaskId, TaskKind};
use crate::model::id::{CollarName, TaskName};
use crate::model::text::{closest, option_value};

pub const MAX_TASKS: usize = 500;
const MAX_BRIEF: usize = 64 << 10;
/// More faults than this would only bury the first ones.
const MAX_OVERLAPS: usize = 50;

/// Its names are plain text, so that every bad one can be reported at once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub tasks: BTreeMap<String, Sketch>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sketch {
    /// May be left out if there is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    pub brief: String,
    pub owns: Vec<String>,
    pub checks: Vec<String>,
    pub after: Vec<String>,
    pub contracts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collar: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
}

impl Plan {
    /// Adds an order such as `a>b>c,a>d`, and returns what is wrong with it.
    pub fn order(&mut self, deps: &str) -> Vec<String> {
        let mut faults = Vec::new();
        for chain in deps.split(',').map(str::trim).filter(|chain| !chain.is_empty()) {
            let names: Vec<_> = chain.split('>').map(str::trim).collect();
            if names.len() < 2 {
                faults.push(format!("--deps has `{chain}`, which is not FIRST>SECOND"));
            }
            for &[first, second] in names.array_windows() {
                match self.tasks.get_mut(second) {
                    Some(later) => later.after.push(first.to_owned()),
                    None => faults.push(format!("--deps names `{second}`, which is no task")),
                }
            }
        }
        faults
    }

    /// The tasks that this plan adds to `job`, in graph order, or everything that is wrong with it.
    pub fn resolve(&self, job: &Job, repos: &[&str]) -> Result<Vec<Task>, Vec<String>> {
        if self.tasks.is_empty() || job.tasks.len() + self.tasks.len() > MAX_TASKS {
            return Err(vec![format!("a job has from 1 to {MAX_TASKS} tasks")]);
        }
        let mut faults = Vec::new();
        let added = self.sorted(&mut faults);
        let names = job.tasks.iter().map(|task| task.name.as_str()).chain(added.iter().copied());
        let mut ids = BTreeMap::new();
        let mut folded = BTreeSet::new();
        for (id, name) in names.enumerate() {
            ids.insert(name, id);
            // Each names a branch and a directory, and some file systems ignore case.
            if !folded.insert(name.to_lowercase()) {
                faults.push(format!("two tasks are named `{name}`"));
            }
        }
        let mut reader = Reader { job, repos, ids, faults, task: "" };
        let tasks: Vec<_> =
            added.iter().map(|name| reader.read(name, &self.tasks[*name])).collect();
        let mut faults = reader.faults;
        let all = job.tasks.iter().map(Some).chain(tasks.iter().map(Option::as_ref));
        faults.extend(overlaps(&all.collect::<Vec<_>>()));
        if faults.is_empty() { Ok(tasks.into_iter().flatten().collect()) } else { Err(faults) }
    }

    /// Each name after those that it depends on, as far as cycles allow.
    fn sorted(&self, faults: &mut Vec<String>) -> Vec<&str> {
        fn visit<'a>(
            plan: &'a Plan,
            name: &'a str,
            path: &mut Vec<&'a str>,
            done: &mut indexmap::IndexSet<&'a str>,
            faults: &mut Vec<String>,
        ) {
            let Some(sketch) = plan.tasks.get(name).filter(|_| !done.contains(name)) else {
                return;
            };
            if let Some(start) = path.iter().position(|earlier| *earlier == name) {
                let cycle = path[start..].join(" after ");
                return faults.push(format!("there is a cycle: {cycle} after {name}"));
            }
            path.push(name);
            sketch.after.iter().for_each(|parent| visit(plan, parent.trim(), path, done, faults));
            path.pop();
            done.insert(name);
        }
        let mut done = indexmap::IndexSet::new();
        self.tasks.keys().for_each(|name| visit(self, name, &mut Vec::new(), &mut done, faults));
        done.into_iter().collect()
    }
}

struct Reader<'a> {
    job: &'a Job,
    repos: &'a [&'a str],
    ids: BTreeMap<&'a str, TaskId>,
    faults: Vec<String>,
    task: &'a str,
}

impl<'a> Reader<'a> {
    /// A task even if some of its fields are bad, so that its overlaps are found too.
    fn read(&mut self, name: &'a str, sketch: &Sketch) -> Option<Task> {
        self.task = name;
        let name = self.keep(name.parse::<TaskName>());
        let repo = self.keep(self.repo(sketch.repo.as_deref().map(str::trim)));
        let owns = sketch.owns.iter().cloned().map(Owned::try_from);
        let owns = owns.filter_map(|owned| self.keep(owned)).collect();
        let (after, contracts) = (self.ids(&sketch.after), self.ids(&sketch.contracts));
        let seat = self.keep(seat(sketch, &self.job.policy.seat));
        let Policy { seats, .. } = &self.job.policy;
        let names = || seats.iter().map(Seat::to_string).collect::<Vec<_>>();
        // An agent's plan may spend only what the operator has offered.
        if let Some(seat) = seat.as_ref().filter(|_| self.job.tasks.iter().any(is_architect))
            && !names().contains(&seat.to_string())
        {
            self.fault(&format!("its seat {seat} is not one of {}", names().join(", ")));
        }
        if sketch.brief.len() > MAX_BRIEF {
            self.fault("its brief is larger than 64 KiB; use --attach for long material");
        }
        if sketch.checks.iter().any(|check| check.trim().is_empty()) {
            self.fault("one of its checks is empty");
        }
        Some(Task {
            name: name?,
            kind: TaskKind::Work,
            repo: repo?,
            brief: sketch.brief.trim().to_owned(),
            owns,
            checks: sketch.checks.clone(),
            after,
            contracts,
            seat: seat.unwrap_or_else(|| self.job.policy.seat.clone()),
            run: Run::default(),
        })
    }

    fn fault(&mut self, fault: &str) {
        self.faults.push(format!("task {}: {fault}", self.task));
    }

    fn keep<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|fault| self.fault(&fault)).ok()
    }

    fn repo(&self, name: Option<&str>) -> Result<usize, String> {
        let known = self.repos.join(", ");
        match (name, self.repos) {
            (None, [_]) => Ok(0),
            (None, _) => Err(format!("it needs a `repo`, one of {known}")),
            (Some(name), repos) => (repos.iter().position(|repo| *repo == name))
                .ok_or_else(|| format!("its repo `{name}` is not one of {known}")),
        }
    }

    fn ids(&mut self, names: &[String]) -> Vec<TaskId> {
        let mut found = BTreeSet::new();
        for name in names {
            let id = self.ids.get(name.trim()).copied().ok_or_else(|| {
                let nearest = closest(name, self.ids.keys()).copied().unwrap_or_default();
                format!("there is no task `{name}`; did you mean `{nearest}`?")
            });
            found.extend(self.keep(id));
        }
        found.into_iter().collect()
    }
}

fn is_architect(task: &Task) -> bool {
    task.kind == TaskKind::Plan
}

/// One harness's model means nothing to another.
fn seat(sketch: &Sketch, default: &Seat) -> Result<Seat, String> {
    let word = |text: &Option<String>| text.as_deref().map(option_value).transpose();
    let collar = sketch.collar.as_deref().map(str::parse::<CollarName>).transpose()?;
    let (model, effort) = (word(&sketch.model)?, word(&sketch.effort)?);
    let collar = collar.unwrap_or_else(|| default.collar.clone());
    Ok(match model {
        None if collar == default.collar => {
            Seat { effort: effort.or_else(|| default.effort.clone()), ..default.clone() }
        }
        model => Seat { collar, model, effort },
    })
}

fn overlaps(tasks: &[Option<&Task>]) -> Vec<String> {
    let mut before: Vec<Vec<bool>> = Vec::new();
    let mut faults = Vec::new();
    for (id, task) in tasks.iter().enumerate() {
        let mut earlier = vec![false; id];
        // A parent that comes later is part of a cycle, which has been reported.
        for &parent in task.iter().flat_map(|task| &task.after).filter(|&&parent| parent < id) {
            earlier[parent] = true;
            earlier.iter_mut().zip(&before[parent]).for_each(|(own, theirs)| *own |= theirs);
        }
        let unordered = tasks.iter().zip(&earlier).filter(|(_, ordered)| !**ordered);
        faults.extend(unordered.filter_map(|(other, _)| overlap((*other)?, (*task)?)));
        before.push(earlier);
    }
    faults.truncate(MAX_OVERLAPS);
    faults
}

fn overlap(a: &Task, b: &Task) -> Option<String> {
    let rivals = a.repo == b.repo && a.contributes() && b.contributes();
    let mut pairs = a.owns.iter().flat_map(|ours| b.owns.iter().map(move |theirs| (ours, theirs)));
    let (ours, theirs) = pairs.find(|(ours, theirs)| rivals && ours.overlaps(theirs))?;
    Some(format!(
        "{} owns {ours} and {} owns {theirs}, which overlap; put one `after` the other",
        a.name, b.name
    ))
}
