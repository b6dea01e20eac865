//! Independent reviews of a job's result, and what comes of their findings.

use super::Engine;
use crate::model::id::{ObjectId, TaskName};
use crate::model::job::entry::EntryKind;
use crate::model::job::{Need, Phase, RepoId, Stage, Task, TaskId, TaskKind};

impl Engine<'_> {
    /// The reviews that count, with the axis and commit of each.
    pub(super) fn reviews(&self, repo: RepoId) -> Vec<(TaskId, &TaskName, &ObjectId)> {
        let review = |id: TaskId| match &self.job.tasks[id] {
            Task { kind: TaskKind::Review { axis, commit }, repo: of, run, .. } => {
                (*of == repo && !run.void).then_some((id, axis, commit))
            }
            _ => None,
        };
        self.ids().filter_map(review).collect()
    }

    pub(super) fn void_reviews(&mut self, repo: RepoId, except: Option<&ObjectId>) {
        let stale = self.reviews(repo).into_iter().filter(|(.., commit)| Some(*commit) != except);
        for id in stale.map(|(id, ..)| id).collect::<Vec<_>>() {
            let task = &self.job.tasks[id];
            if task.question().is_some_and(|question| question.need == Need::Waiver) {
                self.end(id, Phase::Done);
            } else if !task.has_ended() {
                self.stop(id, "the commit under review was replaced");
            }
            self.run(id).void = true;
        }
    }

    pub(super) fn order_reviews(&mut self) {
        let passed = self.job.repos.iter().all(|repo| repo.staging.stage == Stage::Passed);
        let answered = self.job.answer().is_some();
        if !self.job.policy.review || !(passed || answered) {
            return;
        }
        for repo in 0..self.job.repos.len() {
            // An answer is reviewed beside the code that it is about.
            let subject = &self.job.repos[repo];
            let commit = subject.change().map(|staged| &staged.commit);
            let Some(commit) = commit.or(answered.then_some(&subject.origin)).cloned() else {
                continue;
            };
            for (axis, brief) in self.job.charter.axes.clone() {
                if !self.reviews(repo).iter().any(|(_, ordered, _)| **ordered == axis) {
                    let name = format!("review-{axis}");
                    let kind = TaskKind::Review { axis, commit: commit.clone() };
                    let task = Task { brief, ..self.task(&name, kind, repo) };
                    self.add([task]);
                }
            }
        }
    }

    /// Findings hold the job up until a person sends them to a task or waives them. A goal's first
    /// go to their owners unasked.
    pub(super) fn reviewed(&mut self, id: TaskId, findings: Vec<String>) {
        let (text, repo) = (bulleted(&findings), self.job.tasks[id].repo);
        self.run(id).findings.clone_from(&findings);
        if text.is_empty() {
            self.log(self.about(id, EntryKind::TaskAccepted).claim("no findings"));
            return self.end(id, Phase::Done);
        }
        self.log(self.about(id, EntryKind::Asked).claim(&text));
        self.raise(id, Need::Waiver, text);
        if self.job.charter.contract.is_some() && self.job.progress.relayed.insert(repo) {
            self.relay(repo, &findings);
        }
    }

    /// A finding goes to the tasks that own a path which it names, or else to all of them. Work
    /// that another task has built on with a free hand is that task's to answer for.
    fn relay(&mut self, repo: RepoId, findings: &[String]) {
        let job = &*self.job;
        let authors: Vec<_> =
            job.tasks_that(|task| task.repo == repo && task.is_author()).collect();
        let free = authors.iter().filter(|&&id| job.tasks[id].owns.is_empty());
        let taken_over: Vec<_> = free.flat_map(|&id| job.ancestors(id)).collect();
        let owners: Vec<_> = authors.into_iter().filter(|id| !taken_over.contains(id)).collect();
        let names = |id: &TaskId, finding: &str| {
            let words = finding.split(|c: char| c.is_whitespace() || "`'\"(),:;".contains(c));
            let mut paths = words.map(|word| word.trim_end_matches('.'));
            paths.any(|path| job.tasks[*id].owns.iter().any(|owned| owned.covers(path)))
        };
        let share = |id: &TaskId| {
            let is_own = |it: &&String| names(id, it) || !owners.iter().any(|id| names(id, it));
            (*id, bulleted(findings.iter().filter(is_own)))
        };
        let shares: Vec<_> = owners.iter().map(share).collect();
        for (id, findings) in shares.into_iter().filter(|(_, findings)| !findings.is_empty()) {
            self.log(self.about(id, EntryKind::TaskResumed).text("to answer the review"));
            let next = "Put each right, or say why it does not stand. Report `done` again, with a \
                        summary of the whole task that answers each. The next reviewer reads it.";
            self.reopen(id, format!("A review of your work found:\n{findings}\n{next}"));
        }
    }
}

fn bulleted<'a>(findings: impl IntoIterator<Item = &'a String>) -> String {
    findings.into_iter().map(|finding| format!("- {finding}\n")).collect()
}
