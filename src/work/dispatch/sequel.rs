//! Going on from a job's result.

use chrono::Utc;

use super::Draft;
use crate::error::{Error, Result};
use crate::model::body::Body;
use crate::model::id::{JobId, RepoName, Token};
use crate::model::job::contract::{Contract, Profile};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{Charter, Ending, Job, Progress, Repo, RepoId, Staging, intent};
use crate::model::text::sha256;
use crate::team::Caller;
use crate::work::Docket;
use crate::work::git::Git;

impl Docket {
    /// Work that has not landed gets one more task. Otherwise a new job begins where this one ended.
    /// Returns the job to follow, which goes no further until it is given a runner.
    pub fn follow_up(
        self,
        text: &Body,
        repo: Option<&RepoName>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let job = self.load()?;
        let repo = choose(&job, repo)?;
        if job.progress.ending != Some(Ending::Landed) && job.answer().is_none() {
            self.direct("follow up", |engine| engine.follow_up(repo, text.as_str()))?;
            return Ok(self);
        }
        self.overseer(&job, "follow up")?;
        let caller = Caller::of(&self.settings)?;
        let mut draft = self.sequel(&job, repo, text.as_str(), &caller, warnings)?;
        if self.settings.root.drain()?.covers(&job.charter.project) {
            return Err(Error::refused(super::DRAINED));
        }
        let mut faults = super::Faults::default();
        draft.vet(&self.settings, &mut faults, warnings);
        faults.refuse()?;
        draft.store(&self.settings, &caller)
    }

    fn sequel(
        &self,
        job: &Job,
        repo: RepoId,
        text: &str,
        caller: &Caller,
        warnings: &mut Vec<String>,
    ) -> Result<Draft> {
        let mut intent = intent::of_objective(text);
        intent += &format!("\n# What was asked before\n\n{}", self.intent(job)?);
        job.progress.follow_ups.iter().for_each(|text| intent += &format!("\n{text}\n"));
        if let Some(answer) = self.answer(job)? {
            intent += &format!("\n# The answer to that\n\n{answer}\n");
        }
        if intent.len() > intent::MAX_BYTES {
            return Err(Error::refused("with all that came before, it is larger than 256 KiB")
                .hint("start a new goal or council"));
        }
        let mut policy = job.policy.clone();
        if let Some(author) = job.work_in(repo).last() {
            policy.seat = job.tasks[author].seat.clone();
        }
        let is_council = job.answer().is_some();
        let contract = job.charter.contract.clone().map(|earlier| Contract {
            outcome: text.into(),
            deliverables: Vec::new(),
            profile: if is_council { Profile::Council } else { Profile::Focused },
            chair: earlier.chair && is_council,
            ..earlier
        });
        let (title, digest) = (intent::title(&intent), sha256(&intent));
        let checks = job.checks(repo, job.work_in(repo)).into_iter().map(str::to_owned).collect();
        let sequel = Job {
            id: JobId::random(),
            log_id: Token::random(),
            team: job.team.clone(),
            created_at: Utc::now(),
            charter: Charter {
                title,
                intent: digest,
                issue: None,
                contract,
                ..job.charter.clone()
            },
            policy,
            repos: vec![Repo { checks, ..present(&job.repos[repo], warnings)? }],
            tasks: Vec::new(),
            coordinator: caller.actor().into(),
            progress: Progress { steers: job.steers().cloned().collect(), ..Progress::default() },
        };
        let plan = Plan { tasks: [("follow-up".into(), Sketch::default())].into() };
        let tasks = (!is_council).then(|| plan.resolve(&sequel, &[job.repos[repo].name.as_str()]));
        let tasks = tasks.transpose().map_err(|faults| Error::failed(faults.join("; ")))?;
        let files = job.charter.attachments.values().map(|digest| self.dir.kept(digest));
        Ok(Draft {
            job: sequel,
            tasks: tasks.unwrap_or_default(),
            intent,
            files: files.collect::<Result<_>>()?,
            proposed: job.progress.unapproved.clone(),
            ailments: Default::default(),
        })
    }
}

fn choose(job: &Job, name: Option<&RepoName>) -> Result<RepoId> {
    let place =
        job.repos.iter().position(|repo| name.map_or(job.repos.len() == 1, |it| *it == repo.name));
    place.ok_or_else(|| {
        let names: Vec<_> = job.repos.iter().map(|repo| repo.name.as_str()).collect();
        Error::refused(format!("job {} works in {}", job.id, names.join(", ")))
            .hint("name one of them with --repo")
    })
}

/// The repository as it is now.
fn present(repo: &Repo, warnings: &mut Vec<String>) -> Result<Repo> {
    let git = Git::at(&repo.path);
    let base = if git.tip(&repo.target)?.is_some() { &repo.target } else { &repo.base };
    let origin = git.tip(base)?;
    let origin = origin.ok_or_else(|| Error::refused(format!("the branch {base} is gone")))?;
    if let Some(staged) = repo.change()
        && !git.contains(&origin, &staged.commit).unwrap_or(false)
    {
        warnings.push(format!(
            "the follow-up starts from {base}, which does not hold the commit {}",
            staged.commit.short()
        ));
    }
    Ok(Repo { base: base.clone(), origin, staging: Staging::default(), ..repo.clone() })
}
