//! A chain that passes, around a commit that an agent really made, for tests to break.

use std::collections::BTreeMap;
use std::fs;

use gang::model::text::sha256;
use serde_json::{Value, json};

use crate::support::command::Output;
use crate::support::{Harness, World};

pub const MANIFEST: &str = "proof/manifest.json";
/// In everything that a view must not repeat.
pub const SECRET: &str = "s3cret";
pub const OTHER_ID: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone)]
pub struct Case {
    /// The manifest, less its records.
    pub top: Value,
    /// Each record's kind and payload.
    records: BTreeMap<String, (&'static str, Value)>,
    /// Each is declared as an artifact of the same name, with its true size and digest.
    pub files: BTreeMap<String, String>,
}

impl Case {
    pub fn empty() -> Self {
        let scope = json!({"host": "h", "team_instance": "t", "hitch": "w", "assignment": "job"});
        let top = json!({"version": 1, "scope": scope});
        Self { top, records: BTreeMap::new(), files: BTreeMap::new() }
    }

    pub fn committed_by(harness: Harness) -> (World, Self) {
        let world = World::new().with(harness);
        let git =
            |args: &[&str]| world.command("git").args(["-C", "repo"]).args(args).run().ok().stdout;
        world.write("work/repo/check.sh", "echo fine\n");
        world.write("home/.gitconfig", "[user]\nname = W\nemail = w@example.com\n");
        git(&["init", "--quiet"]);
        git(&["add", "."]);
        world.hitch("w", harness);
        let commit = "git -C repo commit -qm Work && git -C repo rev-parse HEAD";
        world.send("w", &format!("@@run echo {SECRET}; {commit}"), "delivered");
        let session = world.status("w")["session_id"].as_str().unwrap().to_owned();
        let (transcript, turn, call) = finished_call(&world, &session);
        let [commit, tree] = ["HEAD", "HEAD^{tree}"].map(|rev| git(&["rev-parse", rev]));
        let (commit, tree) = (commit.trim(), tree.trim());

        let mut case = Self::empty();
        case.top["target_code"] = "code".into();
        case.top["target_deployment"] = "deploy".into();
        case.top["required_checks"] = json!({"tests": [["sh", "check.sh"]], "jobs": ["unit"]});
        case.file("transcript", transcript);
        case.file("commit", git(&["cat-file", "commit", "HEAD"]));
        for prose in ["output", "report", "host-report", "host-review"] {
            case.file(prose, format!("{prose}: {SECRET}\n"));
        }
        let run = json!({
            "native_artifact": "transcript", "session": session, "turn": turn,
            "harness": if harness == Harness::Codex { "codex" } else { "claude" },
            "implementer": "Wren Worker", "requested_effort": "high",
        });
        case.record("run", "run", run);
        let code = json!({
            "run": "run", "native_call": call, "repository": "acme/app", "commit": commit,
            "commit_artifact": "commit", "tree": tree,
            "tests": ["test"], "reviews": ["review"], "ci": ["ci"],
        });
        case.record("code", "code", code);
        case.vouch_for(commit, tree);
        (world, case)
    }

    fn vouch_for(&mut self, commit: &str, tree: &str) {
        self.record("test", "test", json!({"run": "run", "result_artifact": "test.json"}));
        let test = json!({
            "version": 1, "id": "test", "run": "run", "input_tree": tree,
            "argv": ["sh", "check.sh"], "cwd": "repo", "exit_code": 0, "outcome": "exited",
            "output_artifact": "output",
        });
        self.file("test.json", test);

        self.record("review", "review", json!({"result_artifact": "review.json"}));
        let review = json!({
            "version": 1, "id": "review", "repository": "acme/app", "commit": commit,
            "reviewer": "Rae", "verdict": "approved", "unresolved": [], "report_artifact": "report",
        });
        self.file("review.json", review);

        let ci =
            json!({"jobs_artifact": "jobs", "run_id": 7, "attempt": 2, "required_jobs": ["unit"]});
        self.record("ci", "ci", ci);
        let job = |name, conclusion| {
            json!({
                "id": 1, "run_id": 7, "run_attempt": 2, "head_sha": commit, "name": name,
                "status": "completed", "conclusion": conclusion, "runner_name": SECRET,
                "html_url": "https://github.com/acme/app/actions/runs/7/job/1",
            })
        };
        self.file(
            "jobs",
            json!({"total_count": 2, "jobs": [job("unit", "success"), job("optional", "failure")]}),
        );

        self.record("deploy", "deployment", json!({"code": "code", "result_artifact": "host"}));
        let build = json!({"commit": commit, "sha256": sha256("binary")});
        let host = json!({
            "version": 1, "id": "deploy", "assignment": "job", "repository": "acme/app",
            "observed_at": "2030-01-01T00:00:00Z", "candidate": build, "installed": build,
            "acceptance": {"build": build, "status": "pass", "exit_code": 0},
            "report_artifact": "host-report", "review_artifact": "host-review",
        });
        self.file("host", host);
    }

    pub fn record(&mut self, id: &str, kind: &'static str, payload: Value) {
        self.records.insert(id.into(), (kind, payload));
    }

    pub fn file(&mut self, id: &str, content: impl ToString) {
        self.files.insert(id.into(), content.to_string());
    }

    pub fn get(&self, id: &str) -> &Value {
        &self.records[id].1
    }

    /// A copy with one value changed. `place` is `top`, a record or a JSON file, then a pointer.
    pub fn with(&self, place: &str, value: impl Into<Value>) -> Self {
        let (mut case, mut keys) = (self.clone(), place.split('/'));
        let id = keys.next().unwrap();
        let set = |root: &mut Value| {
            *keys.fold(root, |inner, key| match key.parse::<usize>() {
                Ok(index) => &mut inner[index],
                Err(_) => &mut inner[key],
            }) = value.into();
        };
        match (case.records.get_mut(id), case.files.get_mut(id)) {
            (Some((_, payload)), _) => set(payload),
            (_, Some(text)) => {
                let mut document = serde_json::from_str(text).unwrap();
                set(&mut document);
                *text = document.to_string();
            }
            _ => set((id == "top").then_some(&mut case.top).expect(place)),
        }
        case
    }

    /// A copy in which a file's declaration says something else than the truth.
    pub fn declaring(&self, id: &str, key: &str, value: impl Into<Value>) -> Self {
        let mut case = self.clone();
        case.records.entry(id.into()).or_insert(("artifact", self.declaration(id))).1[key] =
            value.into();
        case
    }

    fn declaration(&self, id: &str) -> Value {
        let text = &self.files[id];
        let path = format!("files/{id}");
        json!({"path": path, "sha256": sha256(text), "size": text.len(), "status": "available"})
    }

    pub fn manifest(&self) -> Value {
        let files = self.files.keys().map(|id| (id.clone(), ("artifact", self.declaration(id))));
        let all: BTreeMap<_, _> = files.chain(self.records.clone()).collect();
        let mut manifest = self.top.clone();
        manifest["records"] = all.into_iter().map(|(id, (kind, p))| record(&id, kind, p)).collect();
        manifest
    }

    pub fn write(&self, world: &World) {
        for (id, text) in &self.files {
            world.write(format!("work/proof/files/{id}"), text);
        }
        world.write(format!("work/{MANIFEST}"), self.manifest().to_string());
    }

    /// Writes the case, and insists that it has this status, for a reason that says `why`.
    #[track_caller]
    pub fn is(&self, world: &World, stage: &str, status: &str, why: &str) -> Value {
        self.write(world);
        verdict(world, stage, MANIFEST, status, why)
    }
}

pub fn record(id: &str, kind: &str, payload: Value) -> Value {
    json!({"id": id, "kind": kind, "provenance": "manual_import", kind: payload})
}

pub fn evidence(world: &World, verb: &str, args: &[&str]) -> Output {
    world.gang(["evidence", verb, "--assignment", "job"]).args(args).run()
}

#[track_caller]
pub fn verdict(world: &World, stage: &str, manifest: &str, status: &str, why: &str) -> Value {
    let output = evidence(world, "verify", &["--require", stage, manifest]);
    let code = match status {
        "pass" => 0,
        "fail" => 3,
        _ => 5,
    };
    let right = output.json()["status"] == status && output.stderr.contains(why);
    assert!(right, "expected {status} ({why}) from {output:?}");
    assert!(!output.stdout.contains(SECRET) && !output.stderr.contains(SECRET), "{output:?}");
    output.exits(code).json()
}

/// Waits for the turn with a tool call to end. Gives the transcript, that turn and that call.
fn finished_call(world: &World, session: &str) -> (String, Value, Value) {
    let find = ["../home", "-name", &format!("*{session}.jsonl")];
    world.until("the turn to end in the transcript", || {
        let path = world.command("find").args(find).run().stdout;
        let text = fs::read_to_string(world.path("work").join(path.lines().next()?)).ok()?;
        let whole = &text[..=text.rfind('\n')?];
        let mut records = whole.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        // A result of Claude Code's can lack the ID of its prompt.
        let mut prompt = Value::Null;
        let call = records.by_ref().find_map(|record| {
            if record["promptSource"].is_string() {
                prompt = record["promptId"].clone();
            }
            let pointers = ["/message/content/0/tool_use_id", "/payload/call_id"];
            pointers.iter().find_map(|pointer| record.pointer(pointer)).cloned()
        })?;
        let end = records.find(|record| {
            record["subtype"] == "turn_duration" || record["payload"]["type"] == "task_complete"
        })?;
        let turn = end.pointer("/payload/turn_id").cloned().unwrap_or(prompt);
        Some((whole.to_owned(), turn, call))
    })
}
