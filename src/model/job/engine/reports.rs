//! What a worker says about its task, and the answers that it gets.

use super::{Engine, Seen};
use crate::error::{Error, Result};
use crate::model::event::FileRef;
use crate::model::job::council::Vote;
use crate::model::job::entry::{Entry, EntryKind};
use crate::model::job::plan::Plan;
use crate::model::job::wake::Condition;
use crate::model::job::{Need, Phase, Question, TaskId};
use crate::model::time::Time;

/// It is all kept in the job's record, which is rewritten at every step.
const MAX_TEXT: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Done {
        summary: Option<String>,
        findings: Vec<String>,
    },
    Answer(FileRef),
    /// The plan, or why its file is not one.
    Plan(Result<Plan, String>, FileRef),
    Vote(Vote),
    Ask(String),
    Block(String),
    Fail(String),
    Ack(String),
    Wait {
        condition: Condition,
        deadline: Option<Time>,
    },
}

impl Report {
    /// Whether it hands the task in.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done { .. } | Self::Answer(_) | Self::Plan(..) | Self::Vote(_))
    }

    fn size(&self) -> usize {
        match self {
            Self::Done { summary, findings } => {
                summary.iter().chain(findings).map(String::len).sum()
            }
            Self::Answer(_) | Self::Plan(..) => 0,
            Self::Vote(Vote { rank, reason, defects, close, .. }) => {
                [rank].into_iter().chain(reason).chain(defects).chain(close).map(String::len).sum()
            }
            Self::Ask(text) | Self::Block(text) | Self::Fail(text) | Self::Ack(text) => text.len(),
            Self::Wait { condition, .. } => condition.to_string().len(),
        }
    }
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_TEXT {
        return Ok(());
    }
    Err(Error::refused("the text is larger than 64 KiB").hint("put it in a file, and name that"))
}

impl Engine<'_> {
    /// `has_unread` is whether a letter that was sent has yet to reach the worker's model. Returns
    /// what to tell the worker.
    pub fn report(
        &mut self,
        id: TaskId,
        worker: Seen,
        has_unread: bool,
        report: Report,
    ) -> Result<&'static str> {
        check_size(report.size())?;
        // A worker can be quicker than the runner that started it.
        if self.run(id).phase == Phase::Starting {
            self.started(id, worker);
        }
        let task = &self.job.tasks[id];
        let handed_in = matches!(task.run.phase, Phase::Committing | Phase::Checking { .. });
        let has_findings = task.question().is_some_and(|question| question.need == Need::Waiver);
        match report {
            Report::Ack(question) => return self.acknowledge(id, &question),
            _ if report.is_final()
                && (handed_in || task.run.phase == Phase::Done || has_findings) =>
            {
                return Ok("already recorded; end your turn");
            }
            _ if handed_in || task.has_ended() || !task.is_prepared() => {
                let what = if handed_in { "being checked" } else { task.state().as_str() };
                return Err(Error::refused(format!("the task {} is {what}", task.name))
                    .hint("end your turn; gang mails you if there is more to do"));
            }
            _ if report.is_final() && task.question().is_some() => {
                return Err(Error::refused("your question is still open")
                    .hint("end your turn; the answer comes as mail"));
            }
            _ if report.is_final() && (has_unread || task.has_mail_held()) => {
                return Err(Error::refused("gang has mail for you that bears on this report")
                    .hint("end your turn to get it, and report again once you have read it"));
            }
            Report::Done { summary, findings } => self.hand_in(id, summary, findings)?,
            Report::Answer(answer) => self.answer(id, answer)?,
            Report::Plan(plan, file) => {
                if !self.plan(id, plan, file)? {
                    return Ok("the plan is not accepted; end your turn, and gang mails you why");
                }
            }
            Report::Vote(vote) => self.vote(id, vote)?,
            Report::Ask(text) => self.ask(id, Need::Input, text)?,
            Report::Block(text) => self.ask(id, Need::Obstacle, text)?,
            Report::Fail(text) => {
                self.log_command(self.about(id, EntryKind::Reported).text("fail").claim(&text));
                if !self.relieve(id, "gave up") {
                    self.fail(id, format!("its worker gave up: {text}"));
                }
            }
            Report::Wait { condition, deadline } => self.wait(id, condition, deadline)?,
        }
        self.run(id).restarted = false;
        Ok("recorded; end your turn, and gang mails you if there is more to do")
    }

    fn hand_in(
        &mut self,
        id: TaskId,
        summary: Option<String>,
        findings: Vec<String>,
    ) -> Result<()> {
        let task = &self.job.tasks[id];
        let is_work = task.kind.writes_code();
        if task.kind.is_scratch() {
            return Err(task.kind.wrong_report());
        } else if is_work && self.job.charter.takes_answers() {
            return Err(Error::refused("your task is to answer a question")
                .hint("hand the answer in with `gang task done --answer FILE`"));
        } else if is_work && !findings.is_empty() {
            return Err(Error::refused("only a review has findings").hint("use the summary"));
        }
        let reported = self.about(id, EntryKind::Reported).text("done");
        self.log_command(Entry { claim: summary.clone(), ..reported });
        let run = self.run(id);
        run.summary = summary.or(run.summary.take());
        match is_work {
            true => self.enter(id, Phase::Committing),
            false => self.reviewed(id, findings),
        }
        Ok(())
    }

    fn ask(&mut self, id: TaskId, need: Need, text: String) -> Result<()> {
        match self.job.tasks[id].question() {
            Some(open) if open.text == text => {}
            Some(open) => {
                return Err(Error::refused(format!("your question {} is still open", open.id))
                    .hint("end your turn; the answer comes as mail"));
            }
            None => {
                self.log_command(self.about(id, EntryKind::Asked).claim(&text));
                self.raise(id, need, text);
            }
        }
        Ok(())
    }

    /// Stops the task until a person answers.
    pub(super) fn raise(&mut self, id: TaskId, need: Need, text: String) {
        let questions = &mut self.run(id).questions;
        let name = format!("q{}", questions.len() + 1);
        questions.push(Question { id: name, need, text, answer: None, acknowledged: false });
        self.enter(id, Phase::Asking);
    }

    pub fn respond(&mut self, id: TaskId, answer: &str) -> Result<()> {
        check_size(answer.len())?;
        let (job, task) = (&self.job.id, &self.job.tasks[id]);
        let Some(Question { id: name, need, .. }) = task.question().cloned() else {
            let why = match task.run.questions.last() {
                Some(last) if last.answer.is_some() => format!("{} has its answer", last.id),
                _ => format!("it is {}", task.state()),
            };
            return Err(Error::refused(format!("{} has no open question: {why}", task.name))
                .hint(format!("to tell it something more, use `gang job steer {job} TEXT`")));
        };
        let answered = self.about(id, EntryKind::Answered).text(format_args!("{name}: {answer}"));
        self.log_command(answered);
        for question in self.run(id).questions.iter_mut().filter(|question| question.id == name) {
            (question.answer, question.acknowledged) = (Some(answer.into()), need == Need::Waiver);
        }
        if need == Need::Waiver {
            self.end(id, Phase::Done);
        } else {
            let ack = format!("Act on it once, and confirm that with `gang task ack {name}`.");
            self.hand_back(id, format!("The answer to {name}:\n\n{answer}\n\n{ack}"));
        }
        Ok(())
    }

    fn acknowledge(&mut self, id: TaskId, name: &str) -> Result<&'static str> {
        let mut questions = self.run(id).questions.iter_mut();
        let question = questions.find(|question| question.id == name && question.answer.is_some());
        let question = question.ok_or_else(|| {
            Error::refused(format!("there is no answer `{name}`"))
                .hint("`gang task show` lists the answers")
        })?;
        if std::mem::replace(&mut question.acknowledged, true) {
            return Ok("you had acknowledged it already; do not act on it again");
        }
        self.log_command(self.about(id, EntryKind::Acknowledged).text(name));
        Ok("acknowledged")
    }
}
