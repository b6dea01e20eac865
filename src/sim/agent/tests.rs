//! The order of hooks and records, with every job answered at once.

use super::*;

/// An agent whose gates and sleeps last until `release`, and whose hook blocks the prompt `veto`.
pub struct Rig {
    pub agent: Agent,
    hooks: Vec<Value>,
    held: Option<Ticket>,
}

impl Rig {
    pub fn new(faults: &[&str]) -> Self {
        let faults = faults.iter().map(|fault| fault.parse().unwrap()).collect();
        let agent = Agent::boot(Session::default(), Script::default(), faults, false);
        let mut rig = Self { agent, hooks: Vec::new(), held: None };
        rig.send(Event::Resize);
        rig
    }

    pub fn submit(&mut self, text: &str) {
        self.send(Event::Keys(vec![Key::Paste(text.into()), Key::Enter]));
    }

    fn press(&mut self, key: Key) {
        self.send(Event::Keys(vec![key]));
    }

    fn release(&mut self) {
        let ticket = self.held.take().unwrap();
        self.send(Event::Done(ticket, Outcome::default()));
    }

    fn send(&mut self, event: Event) {
        self.agent.handle(event);
        for effect in std::mem::take(&mut self.agent.effects) {
            let Effect::Start(ticket, job) = effect else { continue };
            let mut outcome = Outcome::default();
            match job {
                Job::Gate(_) | Job::Sleep(_) => {
                    self.held = Some(ticket);
                    continue;
                }
                Job::Hook { payload, .. } => {
                    if payload["prompt"] == "veto" {
                        outcome.output = r#"{"decision": "block"}"#.into();
                    }
                    self.hooks.push(payload);
                }
                Job::Shell(_) | Job::StatusLine(_) => {}
            }
            self.send(Event::Done(ticket, outcome));
        }
    }

    fn events(&self) -> String {
        let names = self.hooks.iter().filter_map(|hook| hook["hook_event_name"].as_str());
        names.collect::<Vec<_>>().join(" ")
    }

    /// The prompts that reached the model.
    fn prompts(&self) -> Vec<&Value> {
        let records = self.agent.session.unwritten.iter().map(|(_, record)| record);
        let prompts = records.filter(|record| record["promptSource"].is_string());
        prompts.map(|record| &record["message"]["content"]).collect()
    }
}

#[test]
fn a_mid_turn_prompt_fires_one_hook_under_the_running_id_and_runs_next() {
    let mut rig = Rig::new(&[]);
    rig.submit("@@gate g");
    rig.submit("second");
    rig.release();
    assert_eq!(rig.events(), "SessionStart UserPromptSubmit UserPromptSubmit Stop Stop");
    let same_turn = |hook: &Value| hook["prompt_id"] == rig.hooks[1]["prompt_id"];
    assert_eq!(rig.hooks[2..].iter().map(same_turn).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(rig.prompts(), ["@@gate g", "second"]);
}

#[test]
fn vetoed_and_recalled_prompts_become_drafts_and_escape_fires_no_hook() {
    let mut rig = Rig::new(&[]);
    rig.submit("veto");
    assert_eq!(rig.agent.composer.take(), "veto");
    rig.submit("@@gate g");
    rig.submit("second");
    rig.press(Key::Up);
    rig.press(Key::Escape);
    rig.release();
    assert_eq!(rig.agent.composer.take(), "second");
    assert_eq!(rig.prompts(), ["@@gate g"]);
    assert_eq!(rig.events(), "SessionStart UserPromptSubmit UserPromptSubmit UserPromptSubmit");
    assert_eq!(rig.agent.status(), Some(Status::Idle));
}

#[test]
fn a_prompt_sent_during_compaction_is_announced_after_it() {
    let mut rig = Rig::new(&[]);
    rig.submit("/compact");
    rig.submit("note");
    rig.release();
    let expected = "SessionStart PreCompact SessionStart PostCompact UserPromptSubmit Stop";
    assert_eq!(rig.events(), expected);
}

#[test]
fn a_dialog_ignores_a_paste_and_takes_its_enter() {
    let mut rig = Rig::new(&["trust"]);
    assert_eq!((rig.events().as_str(), rig.agent.status()), ("", None));
    rig.submit("lost");
    rig.submit("@@ask true");
    assert_eq!(rig.agent.status(), Some(Status::Waiting));
    rig.submit("lost");
    assert_eq!(rig.events(), "SessionStart UserPromptSubmit PermissionRequest PostToolUse Stop");
    assert_eq!(rig.prompts(), ["@@ask true"]);
}
