//! A job's evidence as a bundle: only what gang saw itself, so it has no hosted CI.

use std::path::Path;

use serde::Serialize;

use super::Docket;
use super::git::Git;
use crate::error::{Context, Error, Result};
use crate::evidence::Bundle;
use crate::evidence::id::{GitId, Id, Repository};
use crate::evidence::manifest::{Code, Manifest, Review, Run, Scope, Test, VERSION};
use crate::evidence::results::{Outcome, ReviewResult, TestResult, Verdict};
use crate::harness::transcript::turns::{Ending, Turn};
use crate::harness::transcript::{harness_of, read_turns};
use crate::model::id::{ObjectId, RepoName};
use crate::model::job::{CheckRun, Exit, Job, Phase, Repo, RepoId, TaskId, TaskKind};
use crate::store::At;

struct Writer<'a> {
    docket: &'a Docket,
    job: &'a Job,
    bundle: Bundle,
    manifest: Manifest,
}

/// What the records of one repository have in common.
struct Subject {
    id: RepoId,
    repository: Repository,
    commit: GitId,
    tree: GitId,
    run: Id,
}

fn checked<T: TryFrom<String, Error = String>>(text: impl ToString) -> Result<T> {
    text.to_string().try_into().context("write the evidence")
}

impl Docket {
    /// Every repository is in it, and `target` or else the first is the one to be verified.
    pub fn evidence(&self, dir: &Path, target: Option<&RepoName>) -> Result<()> {
        let job = self.load()?;
        job.must_be_over()?;
        // The workers' transcripts are kept once their last turns have ended.
        self.ensure_runner()?;
        let job = &self.await_runner(|_| false)?;
        let changed = job.repos.iter().enumerate().filter(|_| job.digest().is_some());
        let changed: Vec<_> =
            changed.filter_map(|(id, repo)| Some((id, repo, repo.change()?))).collect();
        let chosen =
            changed.iter().find(|(_, repo, _)| target.is_none_or(|name| repo.name == *name));
        let Some(&(chosen, ..)) = chosen else {
            let place = target.map_or_default(|name| format!(" in {name}"));
            return Err(Error::refused(format!("job {} has no staged change{place}", job.id)));
        };

        let hitch = job
            .work_in(chosen)
            .filter_map(|id| job.tasks[id].run.accepted.as_ref()?.hitch.as_ref());
        let host = self.settings.effective.iter().find(|setting| setting.name == "GANG_HOST");
        let scope = Scope {
            host: checked(host.map_or("", |host| &host.value)).or_else(|_| checked("localhost"))?,
            team_instance: checked(&job.team)?,
            hitch: checked(hitch.last().map_or("unknown", |hitch| hitch.as_str()))?,
            assignment: checked(&job.id)?,
        };
        let (bundle, manifest) = (Bundle::create(dir)?, Manifest::new(scope));
        let mut writer = Writer { docket: self, job, bundle, manifest };
        let log = self.dir.log_path();
        writer.artifact("log", &std::fs::read(&log).at("read", &log)?)?;
        writer.artifact("intent", &self.dir.kept(&job.charter.intent)?)?;
        for (id, repo, staged) in changed {
            let code = writer.code(id, repo, &staged.commit)?;
            if id == chosen {
                writer.manifest.target_code = Some(code);
            }
        }
        writer.bundle.publish(&writer.manifest).map(drop)
    }
}

impl Writer<'_> {
    fn artifact(&mut self, name: &str, bytes: &[u8]) -> Result<Id> {
        let id: Id = checked(name)?;
        self.manifest.export(id.clone(), self.bundle.artifact(&id, bytes)?);
        Ok(id)
    }

    fn result(&mut self, of: &Id, result: &impl Serialize) -> Result<Id> {
        self.artifact(
            &format!("{of}.result"),
            &serde_json::to_vec(result).context("encode a result")?,
        )
    }

    fn code(&mut self, id: RepoId, repo: &Repo, commit: &ObjectId) -> Result<Id> {
        let (git, name) = (Git::at(&repo.path), &repo.name);
        let hosted = git.url(&git.remote(&repo.base)?)?.and_then(|url| hosted_name(&url));
        let subject = Subject {
            id,
            repository: hosted.map_or_else(|| checked(format_args!("local/{name}")), Ok)?,
            commit: checked(commit)?,
            tree: checked(git.tree(commit)?)?,
            run: checked(format_args!("{name}.run"))?,
        };
        let last = self.job.work_in(id).last();
        let native_call = last.map(|task| self.run(&subject, task)).transpose()?.flatten();
        let tests =
            repo.staging.results.iter().zip(1..).map(|(run, n)| self.test(&subject, n, run));
        let tests = tests.collect::<Result<_>>()?;
        let reviews = (0..self.job.tasks.len()).map(|task| self.review(&subject, task).transpose());
        let reviews = reviews.flatten().collect::<Result<_>>()?;
        let commit_artifact =
            self.artifact(&format!("{name}.commit"), &git.commit_object(commit)?)?;

        let Subject { repository, commit, tree, run, .. } = subject;
        let (native_call, ci) = (native_call.unwrap_or_default(), Vec::new());
        let code = Code {
            run,
            native_call,
            repository,
            commit,
            commit_artifact,
            tree,
            tests,
            reviews,
            ci,
        };
        let id: Id = checked(format_args!("{name}.code"))?;
        self.manifest.export(id.clone(), code);
        Ok(id)
    }

    /// Adds the worker's last turn, and returns the tool call in it that names the code, if any.
    fn run(&mut self, subject: &Subject, id: TaskId) -> Result<Option<String>> {
        let task = &self.job.tasks[id];
        let collar = self.docket.settings.collars().get(&task.seat.collar)?;
        let (Some(kept), Some(conversation), Some(format)) =
            (&task.run.transcript, &task.run.conversation, collar.primitives.transcript.as_ref())
        else {
            return Ok(None);
        };
        let (bytes, format) = (self.docket.dir.kept(&kept.sha256)?, format.name);
        // The verifier will say what is wrong with a transcript that cannot be read.
        let turns = read_turns(format, bytes.as_slice(), &conversation.id).unwrap_or_default();
        let witness = |turn: &Turn| {
            let names =
                |word: &String| word == subject.commit.as_str() || word == subject.tree.as_str();
            turn.results.iter().find(|it| it.git_ids.iter().any(names)).map(|it| it.call.clone())
        };
        let best = turns.iter().filter(|(_, turn)| turn.ending == Ending::Succeeded).max_by_key(
            |(_, turn)| {
                (witness(turn).is_some(), turn.results.last().map(|it| it.place.result_end_byte))
            },
        );
        let run = Run {
            native_artifact: self.artifact(&format!("{}.transcript", subject.run), &bytes)?,
            harness: harness_of(format).to_owned(),
            session: conversation.id.clone(),
            turn: best.map_or("unknown", |(id, _)| id).to_owned(),
            implementer: self.job.agent_name(id).to_string(),
            requested_model: task.seat.model.clone(),
            requested_effort: task.seat.effort.clone(),
        };
        self.manifest.export(subject.run.clone(), run);
        Ok(best.and_then(|(_, turn)| witness(turn)))
    }

    fn test(&mut self, subject: &Subject, number: u32, check: &CheckRun) -> Result<Id> {
        let id: Id = checked(format_args!("{}.test-{number}", self.job.repos[subject.id].name))?;
        let output = self.docket.dir.kept(&check.output.sha256)?;
        let (outcome, exit_code) = match check.exit {
            Exit::Status(code) => (Outcome::Exited, Some(code.into())),
            Exit::TimedOut => (Outcome::DidNotExit, None),
        };
        let result = TestResult {
            version: VERSION,
            id: id.clone(),
            run: subject.run.clone(),
            input_tree: subject.tree.clone(),
            argv: vec!["/bin/sh".into(), "-c".into(), check.command.clone()],
            cwd: self.docket.bench_path(self.job, subject.id).display().to_string(),
            exit_code,
            outcome,
            output_artifact: Some(self.artifact(&format!("{id}.output"), &output)?),
        };
        let test = Test { run: subject.run.clone(), result_artifact: self.result(&id, &result)? };
        self.manifest.export(id.clone(), test);
        Ok(id)
    }

    /// A waived finding is still one that the reviewer did not approve.
    fn review(&mut self, subject: &Subject, task: TaskId) -> Result<Option<Id>> {
        let (reviewer, task) = (self.job.agent_name(task), &self.job.tasks[task]);
        let counts = task.repo == subject.id && task.run.phase == Phase::Done && !task.run.void;
        if !counts || !matches!(task.kind, TaskKind::Review { .. }) {
            return Ok(None);
        }
        let id: Id = checked(format_args!("{}.review", task.name))?;
        let report = task.run.summary.as_deref().unwrap_or_default();
        let findings = task.run.findings.clone();
        let result = ReviewResult {
            version: VERSION,
            id: id.clone(),
            repository: subject.repository.clone(),
            commit: subject.commit.clone(),
            reviewer: reviewer.to_string(),
            verdict: if findings.is_empty() { Verdict::Approved } else { Verdict::NotApproved },
            unresolved: Some(findings),
            report_artifact: Some(self.artifact(&format!("{id}.report"), report.as_bytes())?),
        };
        let review = Review { result_artifact: self.result(&id, &result)? };
        self.manifest.export(id.clone(), review);
        Ok(Some(id))
    }
}

/// `OWNER/NAME`, from the URL of a remote that is not a local path.
fn hosted_name(url: &str) -> Option<Repository> {
    let (_, path) = url.trim_end_matches('/').trim_end_matches(".git").rsplit_once(':')?;
    let mut parts = path.rsplit('/');
    let (name, owner) = parts.next().zip(parts.next())?;
    format!("{owner}/{name}").parse().ok()
}
