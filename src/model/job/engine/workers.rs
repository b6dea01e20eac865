//! The agents that take tasks: their coming and going, their stalls, and their mail.

use std::collections::BTreeMap;

use super::Engine;
use crate::error::Error;
use crate::model::event::FileRef;
use crate::model::id::{HitchId, MessageId};
use crate::model::job::entry::EntryKind;
use crate::model::job::{
    Ailment, Conversation, Dialog, Letter, Phase, Presence, Run, TaskId, TaskState, Trouble, Worker,
};
use crate::model::mail::Receipt;
use crate::model::time::Time;

/// An agent as the team has it on record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub id: HitchId,
    /// Why it is not running, if it is not.
    pub lost: Option<String>,
    pub opener: MessageId,
    pub conversation: Option<Conversation>,
    /// The last sign of progress.
    pub active_at: Time,
    pub dialog: Option<Dialog>,
    /// What its last turn found wrong with its seat.
    pub ailment: Option<Ailment>,
}

/// What is true of one task's worker now.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Absent if the team has no record of it.
    pub agent: Option<Seen>,
    /// For the messages that carry its letters.
    pub receipts: BTreeMap<MessageId, Receipt>,
}

impl Run {
    /// The letters that a new worker's first message holds: those written before it was started.
    pub fn opens_with(&self, letter: &Letter) -> bool {
        letter.number < self.epoch
    }

    /// Points to the answers that a restart may have cut short, without giving them a second time.
    pub fn reminder(&self) -> Option<String> {
        let open = self.questions.iter().filter(|it| it.answer.is_some() && !it.acknowledged);
        let ids = open.map(|question| question.id.as_str()).collect::<Vec<_>>().join(", ");
        (!ids.is_empty()).then(|| {
            format!(
                "You have not acknowledged the answer to {ids}, which `gang task show` has. \
                 Act on it unless you already have."
            )
        })
    }
}

impl Engine<'_> {
    pub fn observe(&mut self, id: TaskId, Facts { agent, receipts }: Facts) {
        let run = self.run(id);
        let receipt = |letter: &Letter| letter.message.as_ref().and_then(|id| receipts.get(id));
        run.letters.retain(|letter| receipt(letter) != Some(&Receipt::Delivered));
        // One is on its way out, and the step that replaces it will say by which.
        let Some(worker) = run.worker.as_mut().filter(|_| run.phase != Phase::Starting) else {
            return;
        };
        let Some(seen) = agent else {
            run.worker = None;
            return self.lose(id, "it is no longer in the team".into());
        };
        if worker.presence == Presence::Dismissed {
            return;
        }
        worker.presence = if seen.lost.is_some() { Presence::Dead } else { Presence::Alive };
        let restarted = std::mem::replace(&mut worker.opener, seen.opener.clone()) != seen.opener;
        run.conversation = seen.conversation.clone().or(run.conversation.take());
        if restarted {
            self.repeat_doubtful(id, &receipts);
        }
        // An agent at rest shows its last failure for ever, which says nothing of the present.
        let task = &self.job.tasks[id];
        let is_recent = task.state() == TaskState::InProgress || task.has_ended();
        if let Some(ailment) = seen.ailment.clone().filter(|_| is_recent) {
            self.afflict(&task.seat.clone(), ailment);
        }
        match (&self.run(id).phase, seen.lost.clone()) {
            (_, Some(why)) => self.lose(id, why),
            // Somebody has restored it, and told it to carry on.
            (Phase::Orphaned(_), None) => self.enter(id, Phase::Working),
            (Phase::Working, None) => self.watch_progress(id, &seen),
            _ => {}
        }
    }

    /// A worker that was restarted in place keeps its waiting mail, but not what was being typed.
    fn repeat_doubtful(&mut self, id: TaskId, receipts: &BTreeMap<MessageId, Receipt>) {
        let settled =
            |it: &mut Letter| it.message.as_ref().is_some_and(|id| receipts.contains_key(id));
        let doubtful: Vec<_> = self.run(id).letters.extract_if(.., settled).collect();
        doubtful.into_iter().for_each(|letter| self.write(id, letter.text));
        let run = self.run(id);
        if let Some(reminder) = run.reminder().filter(|_| run.letters.is_empty()) {
            self.write(id, reminder);
        }
    }

    pub fn unobservable(&mut self, id: TaskId, error: &Error) {
        let (name, cause) = (self.job.agent_name(id), &error.message);
        self.run(id).fault = Some(format!("{cause}; run `gang drop {name}` first"));
    }

    fn lose(&mut self, id: TaskId, why: String) {
        if self.run(id).phase == Phase::Working {
            self.log(self.about(id, EntryKind::WorkerLost).text(&why));
            if self.relieve(id, "lost its agent") {
                return;
            }
            // New work that never reached it is reason enough to start another, unasked.
            let unsent = self.run(id).letters.iter().any(|letter| !letter.posted);
            self.enter(id, if unsent { Phase::Pending } else { Phase::Orphaned(why) });
        }
    }

    fn watch_progress(&mut self, id: TaskId, seen: &Seen) {
        if let Some(ailment) = &seen.ailment {
            return self.cut_short(id, ailment.outage);
        } else if matches!(self.run(id).trouble, Some(Trouble::Seat(_))) {
            self.cure(&self.job.tasks[id].seat.to_string());
        }
        let since = seen.active_at.max(self.run(id).since);
        let quiet = (self.now - since).to_std().unwrap_or_default();
        let is_late = quiet > self.job.policy.stall_after && !self.job.tasks[id].has_mail_held();
        let stalled = is_late.then_some(Trouble::Stalled { since });
        let trouble = seen.dialog.map(Trouble::Dialog).or(stalled);
        if matches!(trouble, Some(Trouble::Stalled { .. })) && self.run(id).trouble != trouble {
            self.log(self.about(id, EntryKind::WorkerStalled));
        }
        self.run(id).trouble = trouble;
    }

    /// The task has this agent now: the one that it had, or a new one.
    pub fn started(&mut self, id: TaskId, seen: Seen) {
        if self.run(id).worker.as_ref().is_none_or(|worker| worker.id != seen.id) {
            let name = self.job.agent_name(id);
            self.log(self.about(id, EntryKind::WorkerStarted).text(name));
            let run = self.run(id);
            let mut letters = std::mem::take(&mut run.letters);
            for letter in &mut letters {
                letter.posted = run.opens_with(letter);
                letter.message = letter.posted.then(|| seen.opener.clone());
            }
            (run.letters, run.effort.turns) = (letters, run.effort.turns + 1);
        }
        let run = self.run(id);
        let presence = if seen.lost.is_some() { Presence::Dead } else { Presence::Alive };
        (run.worker, run.hitching) =
            (Some(Worker { id: seen.id, presence, opener: seen.opener }), false);
        run.conversation = seen.conversation.or(run.conversation.take());
        // An agent that an earlier runner started may have died with it. Its conversation goes on.
        self.enter(id, if seen.lost.is_some() { Phase::Pending } else { Phase::Working });
    }

    /// A message has its ID before it is sent, so sending it again after a crash sends nothing.
    pub(super) fn address_letters(&mut self) {
        for id in self.ids() {
            while let Some(worker) = self.job.tasks[id].live_worker().cloned()
                && self.job.tasks[id].has_mail_held()
                && self.job.can_prompt()
            {
                let (job, run) = (&self.job.id, &mut self.job.tasks[id].run);
                for letter in run.letters.iter_mut().filter(|it| it.message.is_none()).take(1) {
                    let cause = format_args!("{job}-{}-{worker}", letter.number);
                    letter.message = Some(MessageId::derived("job", cause));
                    run.effort.turns += 1;
                }
            }
        }
    }

    pub fn posted(&mut self, id: TaskId, number: u32) {
        let letters = self.run(id).letters.iter_mut();
        letters.filter(|letter| letter.number == number).for_each(|letter| letter.posted = true);
    }

    pub fn retained(&mut self, id: TaskId, transcript: Option<FileRef>) {
        if let Some(transcript) = transcript {
            self.log(self.about(id, EntryKind::TranscriptKept).file(transcript.clone()));
            self.run(id).transcript = Some(transcript);
        }
        self.run(id).winding_down = false;
    }

    pub fn released(&mut self, id: TaskId) {
        let is_scratch = self.job.tasks[id].kind.is_scratch();
        let run = self.run(id);
        (run.worker, run.hitching) = (None, false);
        run.checkout.take_if(|_| is_scratch);
    }
}
