//! Jobs, through the binary and real Git. Most workers are scripted agents that run a shell command.

mod checks;
mod clean;
mod councils;
mod crashes;
mod dispatch;
mod github;
mod goals;
mod harnesses;
mod land;
mod mishaps;
mod operate;
mod projects;
mod rivals;
mod top;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::TIMEOUT;
use crate::support::World;
use crate::support::command::Command;

/// A judge's shell function: the letters of the candidates that hold these words, in that order.
const RANK: &str =
    "rank() { for word; do grep -l $word _candidates/?.*; done | cut -c13 | paste -sd, -; }";

/// A task's brief, or an objective, that has its worker add a file and report.
fn adds(file: &str) -> String {
    format!("@@run echo {file} > {file} && gang task done --summary 'Add {file}'")
}

/// A world of scripted agents in which `work` is a repository with one commit.
fn world() -> World {
    let mut world = World::new();
    world.set_env("GANG_COLLAR", "sim");
    world.repo("work");
    world
}

impl World {
    #[track_caller]
    fn git(&self, repo: &str, args: &str) -> String {
        let git = self.command("git").args(["-c", "user.name=U", "-c", "user.email=u@example.com"]);
        git.args(args.split(' ')).cwd(self.path(repo)).run().ok().stdout.trim_end().to_owned()
    }

    fn repo(&self, repo: &str) {
        fs::create_dir_all(self.path(repo)).unwrap();
        self.git(repo, "init --quiet --initial-branch=main");
        self.commit(repo, "README", "one\n");
    }

    #[track_caller]
    fn commit(&self, repo: &str, file: &str, text: &str) {
        self.write(format!("{repo}/{file}"), text);
        self.git(repo, &format!("add {file}"));
        self.git(repo, &format!("commit --quiet -m {file}"));
    }

    #[track_caller]
    fn read(&self, file: impl AsRef<std::path::Path>) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// All that a user could notice in a checkout: its branch, commit, index and files.
    fn checkout(&self, repo: &str) -> String {
        let queries = ["status --porcelain=v2 --branch --ignored", "ls-files --stage", "diff"];
        queries.map(|query| self.git(repo, query)).join("\n")
    }

    fn project(&self, project: Value) {
        self.write("config/projects/shop.cue", json!({"project": project}).to_string());
    }

    /// The project `shop`, of the repos `api` and `web`.
    fn shop(&self) {
        ["api", "web"].iter().for_each(|repo| self.repo(repo));
        self.project(json!({"repos": {
            "api": {"path": self.path("api")},
            "web": {"path": self.path("web")},
        }}));
    }

    fn plan(&self, tasks: Value) -> String {
        self.write("plan.cue", json!({"plan": {"tasks": tasks}}).to_string()).display().to_string()
    }

    /// Has every scripted agent run this shell script at each prompt, in place of its directives.
    fn on_every_prompt(&mut self, script: &str) {
        let then = format!("@@run sh {}", self.write("worker.sh", script).display());
        let rules = self.write("rules.json", json!([{"when": "", "then": then}]).to_string());
        self.set_env("GANG_LAUNCH_ARGS", json!({"sim": ["--script", rules]}).to_string());
    }

    /// The same, for a script that is told its `$job`, its `$task` and, as `$seat`, its model.
    fn by_task(&mut self, script: &str) {
        let seat = r#"gang status --json 2>&1 | sed -n 's/.*"configured_model":"\([^"]*\).*/\1/p'"#;
        let names = "task=${PWD##*/}; job=$(basename ${PWD%/*/*})";
        self.on_every_prompt(&format!("{RANK}\n{names}; seat=$({seat})\n{script}"));
    }

    #[track_caller]
    fn dispatch<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Job<'_> {
        self.start("dispatch", args)
    }

    /// Runs a command that prints a job's ID.
    #[track_caller]
    fn start<'a>(&self, command: &str, args: impl IntoIterator<Item = &'a str>) -> Job<'_> {
        let stdout = self.gang([command]).args(args).run().ok().stdout;
        assert_eq!(stdout.lines().count(), 1, "{stdout}");
        Job { world: self, id: stdout.trim_end().to_owned() }
    }
}

struct Job<'a> {
    world: &'a World,
    id: String,
}

impl Job<'_> {
    /// `gang job VERB JOB`, not yet run.
    fn to(&self, verb: &str) -> Command {
        self.world.gang(["job", verb, &self.id])
    }

    #[track_caller]
    fn show(&self) -> Value {
        self.to("show").args(["--json"]).run().ok().json()
    }

    #[track_caller]
    fn task(&self, name: &str) -> Value {
        let job = self.show();
        let task = job["tasks"].as_array().unwrap().iter().find(|task| task["name"] == name);
        task.unwrap_or_else(|| panic!("no task {name} in {job}")).clone()
    }

    #[track_caller]
    fn reaches(&self, name: &str, state: &str) -> Value {
        let found = || Some(self.task(name)).filter(|task| task["state"] == state);
        self.world.until(&format!("{name} to be {state}"), found)
    }

    /// Waits until the task's worker has had its turn, and returns its name.
    #[track_caller]
    fn worker(&self, name: &str) -> String {
        let started =
            |task: &Value| task["agent"].is_string() && task["note"] != "starting its agent";
        let task = self.world.until("a worker", || Some(self.task(name)).filter(started));
        let agent = task["agent"].as_str().unwrap();
        self.world.idle(agent);
        agent.to_owned()
    }

    /// Has the task's worker run a shell command, and returns its output and then `exit N`.
    #[track_caller]
    fn work(&self, name: &str, command: &str) -> String {
        self.world.as_agent(&self.worker(name), command)
    }

    fn worktree(&self, name: &str) -> PathBuf {
        self.task(name)["worktree"].as_str().unwrap().into()
    }

    /// Watches until the job stops with this status, and returns what was said of it.
    #[track_caller]
    fn stops(&self, status: i32) -> String {
        self.to("watch").args(["--timeout", TIMEOUT]).run().exits(status).stderr
    }

    /// Waits until the job is ready, and returns its digest.
    #[track_caller]
    fn ready(&self) -> String {
        self.stops(0);
        self.show()["digest"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn land(&self) {
        self.to("land").args(["--approve", &self.ready()]).run().ok();
    }

    fn log(&self) -> Vec<Value> {
        let log = self.to("log").args(["--json"]).run().ok().stdout;
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn entries(&self, kind: &str) -> Vec<Value> {
        self.log().into_iter().filter(|entry| entry["type"] == kind).collect()
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("=== job\n{}{}", self.to("show").run(), self.to("log").run());
        }
    }
}
