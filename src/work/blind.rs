//! What a council's members are given, and what they are kept from. Nothing may name an author.

use std::path::Path;

use super::briefing::Text;
use super::{Docket, git::Git};
use crate::error::{Error, Result};
use crate::model::agent::Agent;
use crate::model::job::council::{Defect, label};
use crate::model::job::{Job, TaskId, TaskKind};
use crate::store::AgentDir;
use crate::team::{AGENT_DIR, Settings};

const EXHIBITS: &str = "_candidates";
/// A worker's role under another name, by which a candidate is known.
const CANDIDATE: &str = "job-candidate";

/// The most that a view of other agents or jobs can give away.
#[derive(Clone, Copy)]
pub enum Shows {
    Seats,
    Work,
}

/// The role that the agent of such a task is hitched with.
pub(super) fn role(kind: &TaskKind) -> String {
    match kind {
        TaskKind::Candidate => CANDIDATE.into(),
        _ => format!("job-{}", kind.role()),
    }
}

pub fn refuse_blind(agent: &Agent, shows: Shows) -> Result<()> {
    let cause = match (agent.profile.role.as_ref().map(|role| role.as_str()), shows) {
        (Some("job-judge" | "job-chair"), _) => "this would show whose work you are judging",
        (Some(CANDIDATE), Shows::Work) => "this would show the other candidates' work",
        _ => return Ok(()),
    };
    Err(Error::refused(cause).hint("`gang task show` has all that you may know"))
}

/// The same for a command, which need not prove who runs it in order to be refused.
pub fn refuse_blind_caller(settings: &Settings, shows: Shows) -> Result<()> {
    let dir = settings.variable(AGENT_DIR).map(|path| AgentDir { path: path.into() });
    dir.and_then(|dir| dir.load().ok()?).map_or(Ok(()), |agent| refuse_blind(&agent, shows))
}

impl Docket {
    /// Lays the candidates out in a worktree of the base, which `git` is.
    pub(super) fn exhibit(
        &self,
        job: &Job,
        order: &[TaskId],
        git: &Git,
        place: impl Fn(&str, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for (number, &id) in order.iter().enumerate() {
            let (task, stem) = (&job.tasks[id], format!("{EXHIBITS}/{}", label(number)));
            if let Some(answer) = &task.run.answer {
                place(&format!("{stem}.md"), &self.dir.kept(&answer.sha256)?)?;
            } else if let Some(accepted) = &task.run.accepted {
                let patch = git.patch(&job.repos[task.repo].origin, &accepted.commit)?;
                place(&format!("{stem}.patch"), patch.as_bytes())?;
                git.export(&accepted.commit, &git.dir.join(Path::new(&stem)))?;
            }
        }
        Ok(())
    }
}

pub(super) fn describe(job: &Job, id: TaskId, order: &[TaskId], text: &mut Text) {
    let exhibit = |(number, &id): (usize, &TaskId)| match (label(number), &job.tasks[id].run.answer)
    {
        (label, Some(_)) => format!("{label}: the answer in {EXHIBITS}/{label}.md"),
        (label, None) => {
            format!("{label}: the change {EXHIBITS}/{label}.patch, applied in {EXHIBITS}/{label}/")
        }
    };
    text.list("The candidates:", order.iter().enumerate().map(exhibit));
    if order.iter().all(|&id| job.tasks[id].run.answer.is_none()) {
        let checks = job.checks(job.tasks[id].repo, []).into_iter();
        text.list("Each has passed:", checks.map(|check| format!("`{check}`")));
    }
    if matches!(job.tasks[id].kind, TaskKind::Judge { .. }) {
        return text.say("Rank them all with `gang task vote`.");
    }
    let letter = |id: &TaskId| order.iter().position(|it| it == id).map_or('?', label).to_string();
    let ballots = job.ballots().map(|(judge, ballot)| {
        let rank: Vec<_> = ballot.rank.iter().map(letter).collect();
        let theirs = judge.kind.order().unwrap_or_default().iter().enumerate();
        let key: Vec<_> =
            theirs.map(|(place, id)| format!("{} is your {}", label(place), letter(id))).collect();
        let reason = ballot.reason.as_deref().unwrap_or("no reason given");
        format!("{}. In this judge's own words, {}: {reason}", rank.join(","), key.join(", "))
    });
    text.list("How the judges ranked them:", ballots);
    let defect = |Defect { number, of, text }| format!("{number}, of {}: {text}", letter(&of));
    text.list("The defects that they found:", job.defects().into_iter().map(defect));
    let favourite = job.favourite().as_ref().map_or_default(letter);
    text.say(format!("The count favours {favourite}. Decide with `gang task vote`."));
}
