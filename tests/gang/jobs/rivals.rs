//! Goals and councils on the real harnesses, each in its default sandbox.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Job, RANK};
use crate::support::{Harness, World, on_each};

const SEATS: &str = "claude,codex,gemini";

/// Every agent runs this script, and finds its harness's word in `$word`.
fn three_harnesses(script: &str) -> (World, String) {
    let world = World::new().with(Harness::Claude).with(Harness::Codex).with(Harness::Gemini);
    world.repo("work");
    // Gemini CLI trusts by path alone, and asks before each command.
    let trusted = json!({world.path("state/worktrees").to_str().unwrap(): "TRUST_FOLDER"});
    world.write("home/.gemini/trustedFolders.json", trusted.to_string());
    let policy = "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 1\n";
    world.write("home/.gemini/policies/shell.toml", policy);
    let word = "word=pear; [ -z $CLAUDECODE ] || word=apple; [ -z $GEMINI_CLI ] || word=plum";
    let script = world.write("act.sh", format!("{RANK}\ntask=${{PWD##*/}}; {word}\n{script}"));
    let prompt = format!("Pick a fruit.\n@@run sh {}", script.display());
    (world, prompt)
}

impl Job<'_> {
    /// Codex's sandbox blocks `gang`, so the script leaves each report in a file, for this to have
    /// the stand-in model make by MCP. Returns once the job has stopped.
    fn relay_reports(&self) {
        let (mut relayed, start) = (Vec::new(), Instant::now());
        while self.show()["state"] == "running" {
            assert!(start.elapsed() < Duration::from_secs(500));
            for task in self.show()["tasks"].as_array().unwrap() {
                let name = task["name"].as_str().unwrap().to_owned();
                let report = std::fs::read_to_string(self.world.path("tmp").join(&name));
                if let Some(report) = report.ok().filter(|it| it.ends_with('\n'))
                    && !relayed.contains(&name)
                {
                    self.then(&name, &format!("@@mcp gang {report}"));
                    relayed.push(name);
                }
            }
            self.to("watch").args(["--timeout", "1s"]).run();
        }
    }

    /// All that reached the model in the conversations of judges.
    fn judges_requests(&self) -> Vec<Value> {
        let mut requests = self.world.model().requests();
        requests.retain(|request| request.kind.is_main() && request.count("The candidates:") > 0);
        requests.iter().map(|request| request.json.clone()).collect()
    }
}

#[test]
fn a_failing_seat_is_out_two_judges_agree_and_the_winner_lands() {
    let (world, prompt) = three_harnesses(
        r#"case $task/$word in
        candidate-*/pear) echo $word > fruit; echo 'task_done {}' > $TMPDIR/$task;;
        candidate-*) echo $word >> fruit; gang task done;;
        judge-*) find . ; gang task show; gang roster; gang task vote --rank $(rank pear apple);;
        esac"#,
    );
    let again = format!("printf '@%s\\n' '@run sh {}'", world.path("act.sh").display());
    let check = world.write("check.sh", format!("! grep -qs plum fruit || {{ {again}; exit 1; }}"));
    let (check, before) = (format!("sh {}", check.display()), world.checkout("work"));
    let job = world.start("council", [&prompt, "--seats", SEATS, "--check", &check]);
    job.relay_reports();

    job.ready();
    let out = job.entrant("gemini");
    assert!(out["reason"].as_str().unwrap().starts_with("after 1 repair, the check"), "{out}");
    assert_eq!(world.model().count("Your work is not accepted"), 1);
    assert_eq!(job.seats_of("judge"), ["gemini", "claude"]);
    assert_eq!(job.entrant("codex")["placing"], "won");
    // A harness says much of itself, so this looks for the candidates' own names.
    let given = json!(job.judges_requests()).to_string();
    assert!(given.contains("_candidates/B/fruit") && given.contains("whose work you are judging"));
    for name in ["candidate-1", "candidate-2", "candidate-3", &format!("gang/{}", job.id), "codex"]
    {
        assert!(!given.contains(name), "{name}");
    }
    assert_eq!(world.checkout("work"), before);
    job.land();
    assert_eq!(world.read("work/fruit"), "pear\n");
    assert!(world.events_of("hitch_blocked").is_empty());
}

#[test]
fn a_split_over_a_question_calls_a_third_judge_and_prints_the_dissent() {
    let (world, prompt) = three_harnesses(
        r#"case $task/$word in
        candidate-*/pear) echo Take the $word. > a; echo 'task_done {"answer": "a"}' > $TMPDIR/$task;;
        candidate-*) echo Take the $word. > a; gang task done --answer a;;
        judge-*/pear) echo 'task_vote {"rank": "'$(rank plum pear apple)'"}' > $TMPDIR/$task;;
        judge-*/apple) gang task vote --rank $(rank pear apple plum) --reason 'Plums stain';;
        judge-*) gang task vote --rank $(rank plum apple pear);;
        esac"#,
    );
    let job = world.start("council", [&prompt, "--seats", SEATS, "--answer"]);
    job.relay_reports();
    let printed = job.to("watch").run().ok().stdout;
    assert_eq!(job.seats_of("judge"), ["claude", "codex", "gemini"]);
    for text in ["dissent of judge-1 (claude)", "; Plums stain\n", "\nTake the plum.\n"] {
        assert!(printed.contains(text), "{printed}");
    }
}

#[test]
fn a_sandboxed_architect_reports_by_tool_and_cannot_name_a_file_outside() {
    let world = World::new().with(Harness::Codex);
    world.repo("work");
    let plan = world.plan(json!({"a": {"collar": "sim", "brief": super::adds("a")}}));
    let objective = format!("@@run cp {plan} . && ln -s {plan} link");
    let job = world.start("goal", [&objective, "--profile", "planned", "--seats", "codex,sim"]);
    for file in [&plan, "link"] {
        job.then("architect", &format!("@@mcp gang task_plan {}", json!({"file": file})));
        world.model().wait_for_result(&format!("cannot read {file}"));
    }
    job.then("architect", r#"@@mcp gang task_plan {"file": "plan.cue"}"#);
    job.world.until("the plan", || (job.seats_of("work") == ["sim"]).then_some(()));
}

on_each!(a_real_cap_and_a_real_logout_are_shown_as_the_cause, [Claude, Codex], |harness| {
    let mut world = World::new().with(harness);
    world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    world.repo("work");
    for (model, failure, outage) in
        [("a", "429 usage_limit_reached", "capped"), ("b", "401", "logged out")]
    {
        let seat = format!("{}:{model}", harness.collar());
        let job = world.start("goal", [&format!("@@fail {failure}"), "--seats", &seat]);
        assert!(job.stops(4).contains(&format!("its seat {seat} is {outage}")));
        assert_eq!(world.seat(&seat)["health"], outage);
    }
});
