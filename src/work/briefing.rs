//! What a worker is told.

use super::Docket;
use crate::error::Result;
use crate::model::job::{Job, Question, Staged, TaskId, TaskKind};
use crate::model::text::excerpt;

/// Where a worktree holds the attached files. It ignores itself, so Git never sees them.
pub(super) const ATTACHMENTS: &str = ".gang/attachments";
/// A task may follow hundreds of others.
const SUMMARY_CHARS: usize = 600;

/// Paragraphs, of which the empty ones are left out.
#[derive(Default)]
struct Text(Vec<String>);

impl Text {
    fn say(&mut self, paragraph: impl Into<String>) {
        self.0.push(paragraph.into().trim().to_owned());
    }

    fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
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
        let stage = charter.stage.as_ref().map(|stage| format!(" ({stage})")).unwrap_or_default();
        let role = if repo.role.is_empty() { String::new() } else { format!(" ({})", repo.role) };
        text.say(format!(
            "# Task {} of job {}{stage}\n\n\
             Your directory is a worktree of the repo {}{role}, on the branch {}.",
            task.name,
            job.id,
            repo.name,
            job.branch(id)
        ));
        match (&task.kind, &repo.staging.staged) {
            (TaskKind::Review { axis, commit }, Some(Staged { base, .. })) => text.say(format!(
                "Review the commit {commit} on the axis `{axis}`. \
                 The change is `git diff {base} {commit}`."
            )),
            _ => self.describe_work(job, id, &mut text),
        }
        text.say(&task.brief);
        text.say(format!("# The job's intent (SHA-256 {})", charter.intent));
        text.say(self.intent(job)?);
        if !(charter.instructions.is_empty() && repo.instructions.is_empty()) {
            text.say("# The project's instructions");
        }
        text.say(&charter.instructions);
        text.say(&repo.instructions);
        let attached = charter.attachments.keys().map(|name| format!("{ATTACHMENTS}/{name}"));
        text.list("Files attached to the job:", attached);
        text.list("Lasting constraints:", steers(job));
        Ok(text.finish())
    }

    fn describe_work(&self, job: &Job, id: TaskId, text: &mut Text) {
        let task = &job.tasks[id];
        text.list("You may change only:", task.owns.iter().map(ToString::to_string));
        let checks = job.checks(task.repo, [id]).into_iter().map(|check| format!("`{check}`"));
        text.list("gang accepts your work once these pass:", checks);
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
        if job.tasks[id].run.prompts > 0 {
            text.say("Another agent began this task. Look at the worktree before you go on.");
        }
        letters(job, id).for_each(|letter| text.say(letter));
        Ok(text.finish())
    }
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
