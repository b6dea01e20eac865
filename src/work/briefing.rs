//! What a worker is told.

use super::{Docket, blind};
use crate::error::Result;
use crate::model::job::{Job, Question, Repo, RepoId, Staged, Task, TaskId, TaskKind};
use crate::model::text::excerpt;

/// Where a worktree holds the attached files. It ignores itself, so Git never sees them.
pub(super) const ATTACHMENTS: &str = ".gang/attachments";
/// Where an architect finds the repositories that its worktree is not of.
pub(super) const OTHER_REPOS: &str = "_repos";
/// A task may follow hundreds of others.
const SUMMARY_CHARS: usize = 600;

const RIVALS: &str = "Others have the same task, and judges will pick one result. Work alone, and \
    look at nobody else's. Put your name and your model's nowhere. Failing work comes back only once.";
const ANSWERS: &str = "The objective is a question, so change nothing else: write your whole answer \
    in a file in your directory, and report `gang task done --answer FILE`.";

/// Paragraphs, of which the empty ones are left out.
#[derive(Default)]
pub(super) struct Text(Vec<String>);

impl Text {
    pub fn say(&mut self, paragraph: impl Into<String>) {
        self.0.push(paragraph.into().trim().to_owned());
    }

    pub fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        let items: String = items.into_iter().map(|item| format!("\n- {item}")).collect();
        if !items.is_empty() {
            self.say(format!("{heading}{items}"));
        }
    }

    fn finish(mut self) -> String {
        self.0.retain(|paragraph| !paragraph.is_empty());
        self.0.join("\n\n")
    }
}

impl Docket {
    /// All that a worker needs who knows nothing yet.
    pub(super) fn assignment(&self, job: &Job, id: TaskId) -> Result<String> {
        let task = &job.tasks[id];
        let (repo, charter) = (&job.repos[task.repo], &job.charter);
        let mut text = Text::default();
        let stage = charter.stage.as_ref().map_or_default(|stage| format!(" ({stage})"));
        let role = if repo.role.is_empty() { String::new() } else { format!(" ({})", repo.role) };
        let place = match task.kind.is_scratch() {
            true => "before any change".to_owned(),
            false => format!("on the branch {}", job.branch(id)),
        };
        text.say(format!(
            "# Task {} of job {}{stage}\n\n\
             Your directory is a worktree of the repo {}{role}, {place}.",
            task.name, job.id, repo.name
        ));
        match &task.kind {
            TaskKind::Work | TaskKind::Candidate => self.describe_work(job, id, &mut text),
            TaskKind::Review { axis, .. } => {
                self.describe_review(job, task.repo, axis.as_str(), &mut text)?;
            }
            TaskKind::Plan => describe_planning(job, &mut text),
            TaskKind::Judge { order } | TaskKind::Chair { order } => {
                blind::describe(job, id, order, &mut text);
            }
        }
        text.say(&task.brief);
        text.say(format!("# The job's intent (SHA-256 {})", charter.intent));
        text.say(self.intent(job)?);
        if !(charter.instructions.is_empty() && repo.instructions.is_empty()) {
            text.say("# The project's instructions");
        }
        text.say(&charter.instructions);
        text.say(&repo.instructions);
        let later = job.progress.follow_ups.iter().filter(|text| **text != task.brief);
        text.list("Asked for since:", later.cloned());
        let attached = charter.attachments.keys().map(|name| format!("{ATTACHMENTS}/{name}"));
        text.list("Files attached to the job:", attached);
        text.list("Lasting constraints:", steers(job));
        Ok(text.finish())
    }

    fn describe_review(&self, job: &Job, repo: RepoId, axis: &str, text: &mut Text) -> Result<()> {
        if let Some(answer) = self.answer(job)? {
            text.say(format!("Review this answer on the axis `{axis}`:\n\n{answer}"));
        } else if let Some(Staged { base, commit }) = &job.repos[repo].staging.staged {
            text.say(format!(
                "Review the commit {commit} on the axis `{axis}`. \
                 The change is `git diff {base} {commit}`."
            ));
        }
        text.list("Defects that its author was told to put right:", job.upheld());
        text.say(if job.is_unrepaired() { "Its author then changed nothing." } else { "" });
        let tasks = || job.tasks.iter().filter(|task| task.repo == repo);
        let earlier: Vec<_> = tasks().flat_map(|task| task.run.findings.clone()).collect();
        let claim = |task: &Task| Some(excerpt(task.run.summary.as_ref()?, 4 * SUMMARY_CHARS));
        let claims = tasks().filter(|task| task.is_author() && !earlier.is_empty());
        let claims: Vec<_> = claims.filter_map(claim).collect();
        text.list("An earlier review found:", earlier);
        text.list("Its authors now say:", claims);
        Ok(())
    }

    fn describe_work(&self, job: &Job, id: TaskId, text: &mut Text) {
        let task = &job.tasks[id];
        text.list("You may change only:", task.owns.iter().map(ToString::to_string));
        // A worker would run a check that it was told of.
        let mut checks = job.checks(task.repo, [id]);
        checks.retain(|check| !job.progress.unapproved.iter().any(|it| it == check));
        let checks = checks.into_iter().map(|check| format!("`{check}`"));
        text.list("gang accepts your work once these pass in a fresh checkout of it:", checks);
        if task.kind == TaskKind::Candidate {
            text.say(RIVALS);
            text.say(if job.charter.takes_answers() { ANSWERS } else { "" });
        }
        let parent = |&parent: &TaskId| {
            let other = &job.tasks[parent];
            let place = match other.repo == task.repo {
                true => "merged into your worktree".to_owned(),
                false => format!("in {}", self.worktree_path(job, parent).display()),
            };
            let summary = other.run.summary.as_deref().unwrap_or("nothing");
            format!("{}, {place}. It says: {}", other.name, excerpt(summary, SUMMARY_CHARS))
        };
        text.list("Finished before you:", task.after.iter().map(parent));
        let contract =
            |&other: &TaskId| format!("{}: {}", job.tasks[other].name, job.tasks[other].brief);
        text.list("Other tasks, which yours must fit:", task.contracts.iter().map(contract));
    }

    /// The assignment, and every question and answer since.
    pub(super) fn dossier(&self, job: &Job, id: TaskId) -> Result<String> {
        let mut text = Text::default();
        text.say(self.assignment(job, id)?);
        text.list("Your questions:", job.tasks[id].run.questions.iter().map(exchange));
        Ok(text.finish())
    }

    /// The first message of a worker that starts a conversation.
    pub(super) fn opener(&self, job: &Job, id: TaskId) -> Result<String> {
        let mut text = Text::default();
        text.say(self.dossier(job, id)?);
        if job.tasks[id].was_begun() {
            text.say("Another agent began this task. Look at the worktree before you go on.");
        }
        letters(job, id).for_each(|letter| text.say(letter));
        Ok(text.finish())
    }
}

fn describe_planning(job: &Job, text: &mut Text) {
    text.say("Split the intent into tasks, and report them with `gang task plan FILE`.");
    let repo = |(id, repo): (RepoId, &Repo)| {
        let Repo { name, role, instructions, checks, .. } = repo;
        let (place, instructions) = match id {
            0 => ("your directory".to_owned(), ""),
            _ => (format!("{OTHER_REPOS}/{name}"), instructions.as_str()),
        };
        format!("{name}, in {place}, with the checks {checks:?}. {role} {instructions}")
    };
    text.list("The repos:", job.repos.iter().enumerate().map(repo));
    text.list("The seats, as COLLAR:MODEL:", job.policy.seats.iter().map(ToString::to_string));
    let budget = job.policy.budget.map(|it| format!("The job may spend {it} prompts in all."));
    text.say(budget.unwrap_or_default());
}

/// The first message of a worker that is back in its conversation. An answer that is known to have
/// arrived there is not given again.
pub(super) fn reopener(job: &Job, id: TaskId) -> String {
    let task = &job.tasks[id];
    let mut text = Text::default();
    text.say(format!(
        "You were restarted, on the task {} of job {}. Your worktree is as you left it, and \
         `gang task show` has your assignment. Carry on.",
        task.name, job.id
    ));
    text.list("Lasting constraints:", steers(job));
    text.say(task.run.reminder().unwrap_or_default());
    letters(job, id).for_each(|letter| text.say(letter));
    text.finish()
}

fn letters(job: &Job, id: TaskId) -> impl Iterator<Item = &str> {
    let run = &job.tasks[id].run;
    run.letters.iter().filter(|letter| run.opens_with(letter)).map(|letter| &*letter.text)
}

fn steers(job: &Job) -> impl Iterator<Item = String> {
    job.steers().map(|steer| format!("{}: {}", steer.id, steer.text))
}

fn exchange(Question { id, text, answer, acknowledged, .. }: &Question) -> String {
    let status = if *acknowledged { "acknowledged" } else { "not yet acknowledged" };
    match answer {
        Some(answer) => format!("{id}: {text}\n  Answer, {status}: {answer}"),
        None => format!("{id}: {text}\n  It has no answer."),
    }
}
