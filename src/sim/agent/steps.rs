//! What each step of a boot, turn, compaction or exit does.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Agent, Dialog, Directive, Effect, Fault, History, Job, Outcome, Ticket};
use crate::sim::screen::Voice;
use crate::sim::session::new_id;

/// The context use of a conversation that has just begun.
const FRESH_TOKENS: u64 = 1000;
const SUMMARY: &str = "The conversation so far, in short.";

pub enum Step {
    Hook(&'static str, Value),
    Open(Dialog),
    StartSession(&'static str),
    EndSession(&'static str),
    RefreshStatusLine,
    /// Gives the model the prompt that the hook passed, with this `promptSource`.
    Accept(&'static str),
    Obey(Directive),
    RunTool(String),
    Stop,
    RecordDuration,
    Compact,
    Clear,
    Exit(u8),
}

/// What the step in progress is waiting for.
pub enum Await {
    Completion,
    Submit,
    Tool(String),
}

impl Agent {
    pub(super) fn take(&mut self, step: Step) {
        match step {
            Step::Hook(event, fields) => self.fire(event, fields),
            Step::Open(dialog) => self.dialog = Some(dialog),
            Step::StartSession(source) => {
                if let Some(text) = &self.session.system_prompt {
                    self.session
                        .record("system", json!({"subtype": "system_prompt", "content": text}));
                }
                self.fire("SessionStart", json!({"source": source, "model": self.session.model}));
                self.then([Step::RefreshStatusLine]);
            }
            Step::EndSession(reason) => self.fire("SessionEnd", json!({"reason": reason})),
            Step::RefreshStatusLine => self.refresh_status_line(),
            Step::Accept(source) => {
                let prompt = self.turn.returnable.take().unwrap_or_default();
                self.accept(&prompt, source);
            }
            Step::Obey(directive) => self.obey(directive),
            Step::RunTool(command) => self.wait(Await::Tool(command.clone()), Job::Shell(command)),
            Step::Stop => self.stop(),
            Step::RecordDuration => {
                let took = self.turn.started.map(|started| started.elapsed().as_millis());
                self.session
                    .record("system", json!({"subtype": "turn_duration", "durationMs": took}));
            }
            Step::Compact => self.compact(),
            Step::Clear => {
                self.session.clear();
                self.history = History::default();
                self.then([Step::StartSession("clear")]);
            }
            Step::Exit(code) => self.effects.push(Effect::Exit(code)),
        }
    }

    pub(super) fn step_done(&mut self, outcome: &Outcome) {
        match self.awaited.take() {
            Some(Await::Completion) => self.note_failure(outcome),
            Some(Await::Submit) if self.vetoed(outcome) => self.withdraw(),
            Some(Await::Tool(command)) => self.tool_done(&command, outcome),
            Some(Await::Submit) | None => {}
        }
    }

    pub(super) fn accept(&mut self, prompt: &str, source: &str) {
        let fields = json!({"promptSource": source, "origin": {"kind": "human"}});
        self.session.record_user(prompt.into(), fields);
        self.session.tokens = self.session.tokens.filter(|&used| used > 0).or(Some(FRESH_TOKENS));
        self.history.add(Voice::Prompt, prompt);
    }

    fn obey(&mut self, directive: Directive) {
        match directive {
            Directive::Run(command) => {
                self.announce_tool(&command);
                self.then([Step::RunTool(command)]);
            }
            Directive::Ask(command) => {
                self.announce_tool(&command);
                let fields = json!({"tool_name": "Bash", "tool_input": {"command": command}});
                self.fire("PermissionRequest", fields);
                self.then([
                    Step::Open(Dialog::Permission(command.clone())),
                    Step::RunTool(command),
                ]);
            }
            Directive::Sleep(time) => self.wait(Await::Completion, Job::Sleep(time)),
            Directive::Gate(path) => self.wait(Await::Completion, Job::Gate(path)),
            // It applies from the start of the turn, wherever it stands.
            Directive::Quiet => {}
            Directive::Say(text) => {
                let last = matches!(self.steps.front(), Some(Step::Stop));
                self.reply(Voice::Reply, text, last.then_some("end_turn"), json!({}));
            }
            Directive::Tokens(used) => self.session.tokens = Some(used),
            Directive::Limits { percent, reset_seconds } => {
                self.session.set_limits(percent, reset_seconds);
            }
            Directive::Fail(class) => {
                let text = format!("API Error: {class}");
                self.abandon();
                self.turn.settled = true;
                self.fire("StopFailure", json!({"error": class, "last_assistant_message": text}));
                let fields = json!({"isApiErrorMessage": true, "error": class});
                self.reply(Voice::Problem, text, Some("stop_sequence"), fields);
            }
            Directive::Background(tasks) => self.turn.background = tasks,
            Directive::Ghost(text) => self.ghost = text,
            Directive::Fault(setting) => self.faults.set(setting),
            Directive::Exit(code) => self.exit([Step::Exit(code)]),
        }
    }

    fn reply(&mut self, voice: Voice, text: String, stop_reason: Option<&str>, fields: Value) {
        self.session.record_assistant(json!({"type": "text", "text": text}), stop_reason, fields);
        self.history.add(voice, &text);
        self.turn.last_reply = text;
        self.refresh_status_line();
    }

    fn announce_tool(&mut self, command: &str) {
        let id = new_id();
        let block =
            json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        self.session.record_assistant(block, Some("tool_use"), json!({}));
        self.history.add(Voice::Tool, command);
        self.turn.tool_id = Some(id);
    }

    fn tool_done(&mut self, command: &str, Outcome { code, output }: &Outcome) {
        let id = self.turn.tool_id.take();
        let (voice, content) = match code {
            0 => (Voice::Note, output.clone()),
            _ => (Voice::Problem, format!("Exit code {code}\n{output}").trim_end().to_owned()),
        };
        self.history.add(voice, if content.is_empty() { "(no output)" } else { &content });
        let result = json!({"stdout": output, "exitCode": code});
        let block = json!({
            "type": "tool_result", "tool_use_id": id, "content": content, "is_error": *code != 0,
        });
        self.session.record_user(json!([block]), json!({"toolUseResult": result}));
        let fields = json!({
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_use_id": id,
            "tool_response": result,
        });
        self.fire("PostToolUse", fields);
    }

    fn stop(&mut self) {
        self.turn.settled = true;
        let task = |id| json!({"id": format!("task-{id}"), "type": "shell", "status": "running"});
        let fields = json!({
            "stop_hook_active": false,
            "last_assistant_message": self.turn.last_reply,
            "background_tasks": (0..self.turn.background).map(task).collect::<Value>(),
        });
        self.fire("Stop", fields);
        self.then([Step::RecordDuration]);
    }

    fn compact(&mut self) {
        self.turn.settled = true;
        if self.faults.has(Fault::FailCompact) {
            return self.history.add(Voice::Problem, "Error during compaction");
        }
        let before = self.session.tokens.replace(0).unwrap_or(0);
        let metadata = json!({"trigger": "manual", "preTokens": before, "postTokens": 0});
        let boundary = json!({"subtype": "compact_boundary", "compactMetadata": metadata});
        self.session.record("system", boundary);
        self.session.record_user(SUMMARY.into(), json!({"isCompactSummary": true}));
        self.history.add(Voice::Note, "Compacted");
        let fields = json!({"trigger": "manual", "compact_summary": SUMMARY});
        self.then([Step::StartSession("compact"), Step::Hook("PostCompact", fields)]);
    }

    /// Puts `steps` ahead of those already planned.
    fn then<const N: usize>(&mut self, steps: [Step; N]) {
        steps.into_iter().rev().for_each(|step| self.steps.push_front(step));
    }

    fn fire(&mut self, event: &str, fields: Value) {
        self.wait(Await::Completion, self.hook(event, fields));
    }

    pub(super) fn hook(&self, event: &str, fields: Value) -> Job {
        if self.faults.has(Fault::NoHooks) {
            return Job::Sleep(Duration::ZERO);
        }
        let payload = self.session.hook(event, fields);
        Job::Hook { payload, delay: self.faults.delay(Fault::SlowHook) }
    }

    pub(super) fn wait(&mut self, awaited: Await, job: Job) {
        self.step_number += 1;
        self.awaited = Some(awaited);
        self.effects.push(Effect::Start(Ticket::Step(self.step_number), job));
    }

    pub(super) fn note_failure(&mut self, Outcome { code, output }: &Outcome) {
        if *code != 0 {
            self.history.add(Voice::Problem, &format!("A hook exited with {code}: {output}"));
        }
    }
}
