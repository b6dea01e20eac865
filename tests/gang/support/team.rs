//! Driving agents through gang in the same way on every harness.

use std::fs;

use serde_json::Value;

use super::command::{Command, Output};
use super::{Harness, TIMEOUT, World};

/// What `send` printed.
pub struct Sent {
    pub id: String,
    pub receipt: String,
}

impl Output {
    #[track_caller]
    pub fn sent(&self) -> Sent {
        let (id, receipt) = self.stdout.trim_end().split_once('\t').expect("no receipt");
        Sent { id: id.to_owned(), receipt: receipt.to_owned() }
    }
}

impl World {
    /// A world with one idle agent, `w`.
    #[track_caller]
    pub fn with_agent(harness: Harness) -> Self {
        let world = Self::new().with(harness);
        world.hitch("w", harness);
        world
    }

    /// Hitches an agent, waits until it is idle, and returns its pane.
    #[track_caller]
    pub fn hitch(&self, name: &str, harness: Harness) -> String {
        self.gang(["hitch", name, "-c", harness.collar()]).run().ok();
        self.idle(name);
        self.pane(name)
    }

    #[track_caller]
    pub fn idle(&self, name: &str) {
        self.gang(["wait", name, "--timeout", TIMEOUT]).run().ok();
    }

    /// A send from the operator, not yet run.
    pub fn mail(&self, to: &str, body: &str) -> Command {
        self.gang(["send", to, "--from", "op"]).stdin(body)
    }

    /// Sends, and insists on this receipt. Returns the message's ID.
    #[track_caller]
    pub fn send(&self, to: &str, body: &str, receipt: &str) -> String {
        let output = self.mail(to, body).run();
        assert_eq!(output.sent().receipt, receipt, "{output}");
        output.sent().id
    }

    /// Queues a message behind a person's draft, and returns its ID.
    #[track_caller]
    pub fn hold_mail(&self, to: &str, body: &str) -> String {
        let pane = self.pane(to);
        self.type_text(&pane, "a draft");
        self.see(&pane, "a draft");
        self.send(to, body, "queued")
    }

    /// Sends, and waits until it is delivered, whether or not it had to queue.
    #[track_caller]
    pub fn deliver(&self, to: &str, body: &str) {
        self.delivered(&self.mail(to, body).run().ok().sent().id);
    }

    #[track_caller]
    pub fn delivered(&self, id: &str) {
        let output = self.gang(["receipt", id, "--wait", TIMEOUT]).run();
        assert_eq!(output.sent().receipt, "delivered", "{output}");
    }

    #[track_caller]
    pub fn status(&self, name: &str) -> Value {
        self.gang(["status", name, "--json"]).run().ok().json()
    }

    /// Waits until `status` reports this activity, and returns the whole row.
    #[track_caller]
    pub fn becomes(&self, name: &str, activity: &str) -> Value {
        let what = format!("{name} to be {activity}");
        self.until(&what, || Some(self.status(name)).filter(|row| row["activity"] == activity))
    }

    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// Waits until there are so many events of this type, and returns all that there are.
    #[track_caller]
    pub fn logged(&self, kind: &str, count: usize) -> Vec<Value> {
        let enough = || Some(self.events_of(kind)).filter(|events| events.len() >= count);
        self.until(&format!("{count} {kind}"), enough)
    }

    /// The recipient and text of each message that one of gang's offices has sent.
    pub fn notices(&self, office: &str) -> Vec<(String, String)> {
        let mut sent = self.events_of("send_queued");
        sent.retain(|event| event["envelope"]["from"]["name"] == office);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        sent.iter().map(|e| (text(&e["name"]), text(&e["envelope"]["message"]["text"]))).collect()
    }

    /// Gives a bundled collar these fields.
    pub fn overlay(&self, harness: Harness, fields: &str) {
        self.write(format!("collars/{}.cue", harness.collar()), format!("collar: {{{fields}}}"));
        self.write("config/config", format!("GANG_COLLARS={}", self.path("collars").display()));
    }

    /// Waits until `text` has reached the model, and returns how many times it has.
    #[track_caller]
    pub fn arrivals(&self, harness: Harness, text: &str) -> usize {
        let count = || match harness {
            Harness::Sim => self.sim_prompts().iter().map(|p| p.matches(text).count()).sum(),
            _ => self.model().count(text),
        };
        self.until(&format!("{text:.80} to reach the model"), || Some(count()).filter(|&n| n > 0))
    }

    /// Every prompt that any scripted agent has run.
    pub fn sim_prompts(&self) -> Vec<String> {
        let text = self.sim_transcripts().concat();
        let records = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let prompts = records.filter(|record| record["promptSource"].is_string());
        prompts.map(|record| record["message"]["content"].as_str().unwrap().to_owned()).collect()
    }

    /// The text of each conversation that a scripted agent has had.
    pub fn sim_transcripts(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("home/.gang-sim/transcripts")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }

    /// Has a scripted agent run a shell command, and returns its output and then `exit N`.
    #[track_caller]
    pub fn as_agent(&self, name: &str, command: &str) -> String {
        let script = tempfile::NamedTempFile::new_in(self.path("tmp")).unwrap();
        let (script, result) = (script.path(), script.path().with_extension("out"));
        let part = script.with_extension("part");
        let (part, done) = (part.display(), result.display());
        let text =
            format!("( {command}\n) >{part} 2>&1\necho exit $? >>{part}\nmv {part} {done}\n");
        fs::write(script, text).unwrap();
        self.mail(name, &format!("@@run sh {}", script.display())).run().ok();
        self.until(&format!("{name} to run {command}"), || fs::read_to_string(&result).ok())
    }
}
