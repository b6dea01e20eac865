//! Removing a job's worktrees and branches, once it is proven that nothing is lost with them.

use std::fs;
use std::path::PathBuf;

use super::Docket;
use super::git::{Git, Worktree};
use crate::error::{Error, Result};
use crate::model::id::ObjectId;
use crate::model::job::{Ending, Job, RepoId, TaskKind};

/// What gang made in one repository and still finds there.
struct Estate {
    git: Git,
    worktrees: Vec<PathBuf>,
    branches: Vec<String>,
    /// What would be lost with them.
    losses: Vec<String>,
}

impl Docket {
    /// It removes everything or nothing, and keeps the job's records. Returns what was discarded.
    pub fn clean(&self, discard: bool) -> Result<Vec<String>> {
        let job = self.load()?;
        let actor =
            if discard { self.operator("discard work") } else { self.overseer(&job, "clean") }?;
        job.must_be_over()?;
        self.ensure_runner()?;
        self.await_runner(|_| false)?;

        let _lock = self.dir.lock_command()?;
        let survey = |job: &Job| {
            let estates = (0..job.repos.len()).map(|repo| self.survey(job, repo));
            let estates = estates.collect::<Result<Vec<_>>>()?;
            let losses: Vec<_> = estates.iter().flat_map(|estate| estate.losses.clone()).collect();
            if !discard && !losses.is_empty() {
                let losses = losses.join("\n- ");
                return Err(Error::refused(format!(
                    "job {} still holds work:\n- {losses}",
                    job.id
                ))
                .hint("land, merge or move it; or add --discard to throw it away"));
            }
            Ok((estates, losses))
        };
        survey(&self.load()?)?;
        self.update(Some(actor.clone()), |engine| engine.begin_cleaning())?;
        // A task that broke half way may still have a worker, which could write until it is ended.
        self.start_runner()?;
        let job = self.await_runner(|_| false)?;
        self.end_commands()?;
        let (estates, losses) = survey(&job)?;

        for Estate { git, worktrees, branches, .. } in estates {
            worktrees.iter().try_for_each(|dir| git.remove_worktree(&self.settings.root, dir))?;
            branches.iter().try_for_each(|branch| git.delete_branch(branch))?;
        }
        // Each stays if anything in it is not gang's.
        for task in 0..job.tasks.len() {
            if let Some(dir) = self.worktree_path(&job, task).parent() {
                fs::remove_dir(dir).ok();
            }
        }
        fs::remove_dir(&self.dir.worktrees).ok();
        self.update(Some(actor), |engine| {
            engine.cleaned(&losses);
            Ok(())
        })?;
        Ok(losses)
    }

    fn survey(&self, job: &Job, id: RepoId) -> Result<Estate> {
        let repo = &job.repos[id];
        let git = Git::at(&repo.path);
        let tasks = || (0..job.tasks.len()).filter(|&task| job.tasks[task].repo == id);
        let mut estate = Estate { git, worktrees: vec![], branches: vec![], losses: vec![] };
        let mut tips: Vec<(String, ObjectId)> = Vec::new();

        let checkout = |task: usize| {
            let task = Some(&job.tasks[task]).filter(|task| !task.kind.is_scratch())?;
            task.run.checkout.as_ref().map(|it| &it.git_dir).or(task.run.unready.as_ref())
        };
        let places = tasks().map(|task| (self.worktree_path(job, task), checkout(task)));
        let trials =
            tasks().map(|task| self.trial_path(job, task)).chain([self.bench_path(job, id)]);
        for (dir, git_dir) in places.chain(trials.map(|dir| (dir, None))) {
            let (place, exists) = (dir.display().to_string(), fs::symlink_metadata(&dir).is_ok());
            if !estate.git.has_worktree(&dir)? {
                if exists {
                    return Err(Error::refused(format!(
                        "{place} is not a worktree that gang made"
                    ))
                    .hint("move it away, and clean the job again"));
                }
                continue;
            }
            // One that was never finished has had no agent in it, and a scratch one holds no work.
            if let Some(git_dir) = git_dir.filter(|_| exists) {
                let worktree = Worktree::open(&self.dir, &dir, git_dir);
                if let Some(change) = worktree.work()?.first() {
                    let path = change.path.display();
                    estate.losses.push(format!("{place} has uncommitted changes, such as {path}"));
                }
                if let Some(path) = worktree.filled_submodule()? {
                    let path = path.display();
                    estate.losses.push(format!("{place} may have work in its submodule {path}"));
                }
                if worktree.git.branch()?.is_none() {
                    tips.push((place, worktree.head()?));
                }
            }
            estate.worktrees.push(dir);
        }

        let ours = self.dir.worktrees.canonicalize().unwrap_or_else(|_| self.dir.worktrees.clone());
        for branch in tasks().map(|task| job.branch(task)).chain([job.staging_branch(id)]) {
            if let Some(tip) = estate.git.tip(&branch)? {
                if let Some(checkout) = estate.git.checkout_of(&branch)?
                    && !checkout.dir.starts_with(&ours)
                {
                    let place = checkout.dir.display();
                    return Err(Error::refused(format!("{place} is on the branch {branch}"))
                        .hint("switch to another branch there, and clean the job again"));
                }
                tips.push((format!("the branch {branch}"), tip));
                estate.branches.push(branch);
            }
        }
        estate.losses.extend(unmerged(job, id, &estate.git, &tips)?);
        Ok(estate)
    }
}

fn unmerged(job: &Job, id: RepoId, git: &Git, tips: &[(String, ObjectId)]) -> Result<Vec<String>> {
    let repo = &job.repos[id];
    let tasks = || job.tasks.iter().filter(|task| task.repo == id);
    let accepted: Vec<_> =
        tasks().filter_map(|task| Some(&task.run.accepted.as_ref()?.commit)).collect();
    let staged =
        repo.staging.staged.as_ref().map(|it| &it.commit).filter(|_| !job.progress.cleaned);
    let all: Vec<_> =
        tips.iter().map(|(_, tip)| tip).chain(accepted.iter().copied()).chain(staged).collect();
    // The branch of a pull request is a copy, and no sign that anyone took the work.
    let pushed = repo.staging.pull_request.as_ref().map(|_| format!("/{}", job.pull_branch(id)));
    let counts = |name: &str| {
        let is_pushed = pushed.as_ref().is_some_and(|pushed| name.ends_with(pushed));
        name == format!("refs/heads/{}", repo.base) || !(name.contains("/gang/") || is_pushed)
    };
    let unmerged = git.unmerged(&all, counts)?;

    // gang's own merges hold nothing but the accepted commits.
    let starts = tasks().filter_map(|task| match &task.kind {
        TaskKind::Review { commit, .. } => Some(commit),
        _ => Some(&task.run.checkout.as_ref()?.start),
    });
    let merges: Vec<_> = starts.chain(repo.staging.staged.as_ref().map(|it| &it.commit)).collect();
    let all_taken = !accepted.iter().any(|commit| unmerged.contains(commit));
    // What has landed holds every author's change, though it may not descend from their commits.
    let has_landed = job.progress.ending == Some(Ending::Landed)
        && repo.staging.staged.as_ref().is_some_and(|it| !unmerged.contains(&it.commit));
    let landed = job.work_in(id).filter(|_| has_landed);
    let landed: Vec<_> =
        landed.filter_map(|id| Some(&job.tasks[id].run.accepted.as_ref()?.commit)).collect();
    let lost = tips.iter().filter(|(_, tip)| {
        unmerged.contains(tip)
            && !(landed.contains(&tip) || (all_taken || has_landed) && merges.contains(&tip))
    });
    Ok(lost.map(|(what, _)| format!("{what} has commits that are not merged")).collect())
}
