//! Landing: the one operation that changes the user's own branches and files.

use super::Docket;
use super::git::Git;
use super::github::GitHub;
use crate::error::{Error, Kind, Result};
use crate::model::event::Actor;
use crate::model::job::engine::Engine;
use crate::model::job::{Job, Prior, Repo, RepoId, Staged};
use crate::os::{child, crash};

/// GitHub refuses a longer one.
const MAX_BODY_CHARS: usize = 65_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    FastForward,
    PullRequest,
}

/// One repository's part in a landing.
struct Part<'a> {
    id: RepoId,
    repo: &'a Repo,
    staged: &'a Staged,
    git: Git,
}

fn parts(job: &Job) -> Vec<Part<'_>> {
    let part =
        |(id, repo)| Some(Part { id, repo, staged: Repo::change(repo)?, git: Git::at(&repo.path) });
    job.repos.iter().enumerate().filter_map(part).collect()
}

impl Part<'_> {
    fn is_there(&self) -> Result<bool> {
        Ok(self.git.tip(&self.repo.target)?.as_ref() == Some(&self.staged.commit))
    }

    fn has_moved(&self) -> Result<bool> {
        let Staged { base, commit } = self.staged;
        let tip = self.git.landing_point(self.repo)?;
        Ok(tip.is_none_or(|tip| tip != *base && tip != *commit))
    }

    /// The branch moves first, and only from where it was seen; then the files follow it.
    fn advance(&self, why: &str) -> Result<()> {
        let (target, Staged { base, commit }) = (&self.repo.target, self.staged);
        if !self.is_there()? {
            let from = self.git.tip(target)?.map(|_| base);
            self.git.move_branch(target, from, Some(commit), why)?;
            crash::point("land-step");
        }
        self.git.move_files(target, base, commit)
    }

    fn retreat(&self, prior: Prior, why: &str) -> Result<()> {
        let (target, Staged { base, commit }) = (&self.repo.target, self.staged);
        if !self.is_there()? {
            return Ok(());
        }
        if !self.git.has_files(target, commit, base)? {
            self.git.move_files(target, commit, base)?;
        }
        let stays = prior == Prior::Present || self.git.checkout_of(target)?.is_some();
        self.git.move_branch(target, Some(commit), stays.then_some(base), why)
    }

    /// Refuses a push that would publish more than the approved change, or less.
    fn check_push(&self, job: &Job) -> Result<()> {
        let (Self { repo, staged, git, .. }, name) = (self, &self.repo.name);
        let remote = git.remote(&repo.base)?;
        git.fetch(&remote)?;
        let unpushed = git.unpushed(&remote, &staged.base)?;
        if !unpushed.is_empty() {
            return Err(Error::refused(format!(
                "in {name}, a pull request would also publish these commits of yours:\n{unpushed}"
            ))
            .hint(format!("push them to {remote} first")));
        } else if git.adds_large_files(&staged.base, &staged.commit)? {
            return Err(Error::refused(format!(
                "in {name}, the change has files in Git LFS, which only a hook would upload"
            ))
            .hint(format!("push {} yourself, or land without --pr", job.staging_branch(self.id))));
        }
        Ok(())
    }
}

impl Docket {
    /// The digest that [`Self::land`] wants, unless the caller or the job rules a landing out.
    pub fn landable(&self) -> Result<String> {
        self.operator("land a job")?;
        self.load()?.landable()
    }

    /// Returns a line for each repository that it changed.
    pub fn land(&self, digest: &str, landing: Landing) -> Result<Vec<String>> {
        let actor = self.operator("land a job")?;
        let _lock = self.dir.lock_command()?;
        let ((), job) = self.update(Some(actor), |engine| engine.begin_landing(digest))?;
        let parts = parts(&job);
        let outcome = self.check_drift(&job, &parts, landing).and_then(|()| match landing {
            Landing::FastForward => self.fast_forward(&parts),
            Landing::PullRequest => self.propose(&job, &parts),
        });
        match outcome {
            Ok(lines) => self.note(|engine| engine.landed()).map(|_| lines),
            Err(error) => Err(self.undo(&parts, error)?),
        }
    }

    fn check_drift(&self, job: &Job, parts: &[Part], landing: Landing) -> Result<()> {
        let id = &self.id;
        for part @ Part { repo, staged, git, .. } in parts {
            let branch = job.staging_branch(part.id);
            if git.tip(&branch)?.as_ref() != Some(&staged.commit) {
                return Err(Error::refused(format!(
                    "{branch} is no longer the commit that was checked"
                ))
                .hint(format!("`gang job validate {id}` stages the accepted work again")));
            } else if part.has_moved()? {
                let (target, name) = (&repo.target, &repo.name);
                return Err(Error::refused(format!("{target} in {name} has moved since the work was staged"))
                    .hint(format!(
                        "it is being staged and checked again; `gang job watch {id}` waits for the new digest"
                    )));
            }
        }
        for part @ Part { repo, staged, git, .. } in parts {
            if landing == Landing::FastForward && !part.is_there()? {
                git.check_move(&repo.target, &staged.base, &staged.commit)?;
            }
        }
        Ok(())
    }

    fn note(&self, change: impl FnOnce(&mut Engine)) -> Result<Job> {
        let noted = self.update(Some(Actor::OperatorShell), |engine| {
            change(engine);
            Ok(())
        });
        noted.map(|((), job)| job)
    }

    fn fast_forward(&self, parts: &[Part]) -> Result<Vec<String>> {
        child::defer_interrupts();
        let mut lines = Vec::new();
        for part @ Part { repo, staged, .. } in parts {
            // A target that the user brought there is not gang's to move, in either direction.
            if repo.staging.moved.is_some() || !part.is_there()? {
                let found = part.git.tip(&repo.target)?.map_or(Prior::Absent, |_| Prior::Present);
                self.note(|engine| engine.moving(part.id, repo.staging.moved.or(Some(found))))?;
                crash::point("land-step");
                part.advance(&format!("gang: land job {}", self.id))
                    .map_err(|error| error.about(format_args!("{} did not land", repo.name)))?;
                crash::point("land-step");
            }
            lines.push(format!("{}\t{}\t{}", repo.name, repo.target, staged.commit));
        }
        Ok(lines)
    }

    /// Puts back every target that this landing moved, or an earlier one that was cut short, and
    /// restages wherever the user's own commits have moved one. Returns the error to report.
    fn undo(&self, parts: &[Part], mut error: Error) -> Result<Error> {
        let job = self.load()?;
        for part in parts.iter().rev() {
            let Some(prior) = job.repos[part.id].staging.moved else { continue };
            let name = &part.repo.name;
            match part.retreat(prior, &format!("gang: undo the landing of job {}", self.id)) {
                Ok(()) => {
                    self.note(|engine| engine.moving(part.id, None))?;
                    error.message += &format!("\n{name} is as it was");
                }
                Err(stuck) => {
                    error.kind = Kind::Failed;
                    error.message += &format!("\n{name} could not be put back: {}", stuck.message);
                    error.hint =
                        Some(format!("see to that, and run `gang job land {}` again", self.id));
                }
            }
        }
        let moved: Vec<_> = parts.iter().filter(|part| part.has_moved().unwrap_or(false)).collect();
        self.note(|engine| {
            engine.abandon_landing(&error.message);
            if !engine.job.progress.landing {
                moved.iter().for_each(|part| engine.restage(part.id, "its target has moved"));
            }
        })?;
        self.start_runner().map(|()| error)
    }

    /// A push cannot be taken back, so a second try carries on from where the first stopped.
    fn propose(&self, job: &Job, parts: &[Part]) -> Result<Vec<String>> {
        parts.iter().try_for_each(|part| part.check_push(job))?;
        for Part { id, repo, staged, git } in parts {
            git.push(&git.remote(&repo.base)?, &staged.commit, &job.pull_branch(*id))?;
        }
        let mut lines = Vec::new();
        for Part { id, repo, .. } in parts {
            let (head, body) = (job.pull_branch(*id), self.pull_body(job, repo)?);
            let url = GitHub(&repo.path).propose(&head, &repo.base, &job.charter.title, &body)?;
            lines.push(format!("{}\t{url}", repo.name));
            self.note(|engine| engine.pull_opened(*id, url))?;
        }
        Ok(lines)
    }

    fn pull_body(&self, job: &Job, repo: &Repo) -> Result<String> {
        let intent: String = self.intent(job)?.chars().take(MAX_BODY_CHARS - 2000).collect();
        let issue = job.charter.issue.as_ref().map(|issue| match issue.repo == repo.name {
            true => format!("Closes #{}\n\n", issue.number),
            false => format!("Part of {}\n\n", issue.url),
        });
        Ok(format!(
            "{}{intent}\n---\nJob {}. Intent SHA-256: {}. {} check(s) passed on this commit.\n",
            issue.unwrap_or_default(),
            job.id,
            job.charter.intent,
            repo.staging.results.len(),
        ))
    }
}
