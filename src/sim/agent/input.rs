//! From a key to the start of a turn: editing, commands, the submit hook and the queue.

use std::mem;

use serde_json::{Value, json};

use super::{
    Agent, Await, Dialog, Directive, Effect, Fault, Job, Key, Outcome, Phase, Step, Ticket,
};
use crate::sim::screen::Voice;

/// Submitted text that waits for the agent.
pub struct Entry {
    text: String,
    /// The transcript has it as enqueued.
    enqueued: bool,
}

#[derive(PartialEq)]
enum Input<'a> {
    Prompt,
    Shell(&'a str),
    Command(&'a str, &'a str),
}

impl<'a> Input<'a> {
    fn of(text: &'a str) -> Self {
        if let Some(command) = text.strip_prefix('!') {
            return Self::Shell(command);
        }
        let Some(command) = text.strip_prefix('/') else { return Self::Prompt };
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        if name.contains('/') { Self::Prompt } else { Self::Command(name, argument.trim()) }
    }
}

impl Agent {
    pub(super) fn press(&mut self, key: Key) {
        match (key, &self.dialog) {
            (Key::Enter, _) if self.faults.spend(Fault::LoseEnter) => {}
            (Key::Enter, Some(_)) => self.dialog = None,
            (Key::Escape | Key::CtrlC, Some(Dialog::Trust)) => self.quit("other"),
            (Key::CtrlC, None) if self.phase == Phase::Idle => drop(self.composer.take()),
            (Key::Escape | Key::CtrlC, _) => self.interrupt(),
            (_, Some(_)) => {}
            (Key::Enter, None) => self.submit(),
            (Key::Char(character), None) => self.composer.push(character),
            (Key::Paste(text), None) => self.composer.paste(text),
            (Key::Backspace, None) => self.composer.backspace(),
            (Key::CtrlU, None) => self.composer.delete_line(),
            (Key::Up, None) => self.recall(),
        }
    }

    fn submit(&mut self) {
        let text = self.composer.take();
        if text.trim().is_empty() {
            return;
        }
        self.ghost.clear();
        match Input::of(&text) {
            Input::Command("exit", _) => self.quit("prompt_input_exit"),
            Input::Command("rename", title) => {
                self.session.record("custom-title", json!({"customTitle": title}));
                self.session.title = Some(title.to_owned()).filter(|title| !title.is_empty());
            }
            input => {
                // A prompt in a turn is enqueued only once its hook has passed it.
                let enqueued = self.phase == Phase::Compacting
                    || self.phase == Phase::Turn && input != Input::Prompt
                    || self.inbox.iter().any(|entry| entry.enqueued);
                if enqueued {
                    self.session.record_queue("enqueue", Some(&text));
                }
                self.inbox.push_back(Entry { text, enqueued });
            }
        }
    }

    fn recall(&mut self) {
        let queue = self.queue.drain(..).map(|text| Entry { text, enqueued: true });
        for Entry { text, enqueued } in queue.chain(self.inbox.drain(..)) {
            if enqueued {
                self.session.record_queue("popAll", Some(&text));
            }
            self.composer.restore(text);
        }
    }

    fn interrupt(&mut self) {
        if self.turn.settled || !matches!(self.phase, Phase::Turn | Phase::Compacting) {
            return;
        }
        self.history.add(Voice::Problem, "Interrupted");
        if self.turn.returnable.is_none() {
            let when = if self.turn.tool_id.is_some() { " for tool use" } else { "" };
            let marker = format!("[Request interrupted by user{when}]");
            self.session.record_user(json!([{"type": "text", "text": marker}]), json!({}));
        }
        self.withdraw();
    }

    /// Ends the turn with no hook, and gives back its text if the model has not had it.
    pub(super) fn withdraw(&mut self) {
        self.abandon();
        if let Some(text) = self.turn.returnable.take() {
            self.composer.restore(text);
        }
    }

    /// Starts on whatever has waited longest, and says whether there was anything.
    pub(super) fn begin_next(&mut self) -> bool {
        if !self.queue.is_empty() {
            let prompts = mem::take(&mut self.queue);
            self.begin_turn(prompts.iter().flat_map(|text| self.script.directives(text)).collect());
            for prompt in prompts {
                self.session.record_queue("dequeue", None);
                self.session.next_prompt();
                self.accept(&prompt, "queued");
            }
            return true;
        }
        let Some(Entry { text, enqueued }) = self.next_entry(|_| true) else { return false };
        self.session.next_prompt();
        match Input::of(&text) {
            Input::Prompt => {
                self.begin_turn(self.script.directives(&text));
                self.steps.push_front(Step::Accept(if enqueued { "queued" } else { "typed" }));
                self.wait(Await::Submit, self.submit_hook(&text));
                self.turn.returnable = Some(text);
            }
            Input::Shell(command) => {
                let echo = format!("<bash-input>{command}</bash-input>");
                self.session.record_user(echo.into(), json!({}));
                self.begin_turn(vec![Directive::Run(command.to_owned())]);
            }
            Input::Command("compact", instructions) => {
                let fields = json!({"trigger": "manual", "custom_instructions": instructions});
                let work = Step::Obey(Directive::Sleep(self.faults.delay(Fault::SlowCompact)));
                self.begin(
                    Phase::Compacting,
                    [Step::Hook("PreCompact", fields), work, Step::Compact],
                );
                self.history.add(Voice::Prompt, &text);
                self.turn.returnable = Some(text);
            }
            Input::Command("clear", _) => {
                self.begin(Phase::Clearing, [Step::EndSession("clear"), Step::Clear]);
            }
            Input::Command(name, _) => {
                self.history.add(Voice::Problem, &format!("Unknown command: /{name}"));
            }
        }
        true
    }

    fn begin_turn(&mut self, mut directives: Vec<Directive>) {
        if !matches!(directives.last(), Some(Directive::Say(_))) {
            directives.push(Directive::Say("ok".to_owned()));
        }
        let quiet = directives.contains(&Directive::Quiet);
        self.begin(Phase::Turn, directives.into_iter().map(Step::Obey).chain([Step::Stop]));
        self.turn.quiet = quiet;
    }

    /// Takes the oldest entry if it is `wanted`. None may overtake a prompt that is with the hook.
    fn next_entry(&mut self, wanted: impl Fn(Input) -> bool) -> Option<Entry> {
        if self.vetting.is_some() || !wanted(Input::of(&self.inbox.front()?.text)) {
            return None;
        }
        let entry = self.inbox.pop_front()?;
        if entry.enqueued {
            self.session.record_queue("dequeue", None);
        }
        Some(entry)
    }

    /// Shows a mid-turn prompt to the hook, under the running turn's ID.
    pub(super) fn vet_next(&mut self) {
        if self.phase == Phase::Turn
            && self.turn.returnable.is_none()
            && let Some(Entry { text, .. }) = self.next_entry(|input| input == Input::Prompt)
        {
            self.effects.push(Effect::Start(Ticket::MidTurnSubmit, self.submit_hook(&text)));
            self.vetting = Some(text);
        }
    }

    pub(super) fn vetted(&mut self, outcome: &Outcome) {
        let Some(text) = self.vetting.take() else { return };
        if self.vetoed(outcome) {
            self.composer.restore(text);
        } else {
            self.session.record_queue("enqueue", Some(&text));
            self.queue.push(text);
        }
    }

    pub(super) fn vetoed(&mut self, outcome: &Outcome) -> bool {
        self.note_failure(outcome);
        let answer = serde_json::from_str::<Value>(&outcome.output).ok();
        let block = answer.filter(|answer| answer["decision"] == "block");
        if let Some(block) = &block {
            let reason = block["reason"].as_str().unwrap_or("no reason given");
            self.history.add(Voice::Problem, &format!("Blocked by a hook: {reason}"));
        }
        block.is_some() || outcome.code == 2
    }

    fn submit_hook(&self, text: &str) -> Job {
        let mut prompt = text.to_owned();
        if self.faults.has(Fault::Garble) {
            // In the middle, so that the real prompt is not even a part of the reported one.
            prompt.insert_str(text.ceil_char_boundary(text.len() / 2), "<garbled>");
        }
        self.hook("UserPromptSubmit", json!({"prompt": prompt}))
    }
}
