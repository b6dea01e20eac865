//! Goals: contracts, architects, reviews, budgets and seats that cannot work.

use serde_json::{Value, json};

use super::{World, adds, world};

impl World {
    #[track_caller]
    pub(super) fn seat(&self, name: &str) -> Value {
        let seats = self.gang(["seats", "--json"]).run().ok().json();
        let seat = seats["seats"].as_array().unwrap().iter().find(|it| it["seat"] == name);
        seat.unwrap_or_else(|| panic!("no seat {name} in {seats}")).clone()
    }

    /// Adds the scripted collar `other`, whose agents obey these directives at every prompt.
    fn other_collar(&mut self, directives: &str) {
        self.write("collars/other.cue", include_str!("../../../collars/sim.cue"));
        self.set_env("GANG_COLLARS", self.path("collars"));
        let rules = self.write("other.json", json!([{"when": "", "then": directives}]).to_string());
        let args =
            json!({"sim": ["--script", self.path("rules.json")], "other": ["--script", rules]});
        self.set_env("GANG_LAUNCH_ARGS", args.to_string());
    }
}

const WORKERS: &str = "architect) cp ~/../plan.cue .; gang task plan plan.cue;;
    review-*) gang task done;;
    *) echo $task >> $task; gang task done;;";

/// The architect hands in the world's plan, and each of its tasks adds a file of its own name.
fn planning(branches: &str) -> World {
    let mut world = world();
    world.by_task(&format!("case $task in {branches}\n{WORKERS} esac"));
    world
}

#[test]
fn a_preview_starts_nothing_and_runs_as_it_was_edited() {
    let world = planning("");
    let preview = |args: &[&str]| world.gang(["goal", "--preview"]).args(args).run();
    let listed = preview(&["Ship \"it\" \\(now)\n- a\n- b\n- c"]).ok().stdout;
    assert!(
        listed.starts_with("// Route: planned, because it lists 3 deliverables.\n"),
        "{listed}"
    );
    let faults = preview(&["Go", "--profile", "council", "--seats", "nosuch"]).exits(3).stderr;
    assert!(faults.contains("from 2 to 26 seats") && faults.contains("nosuch"), "{faults}");
    assert!(!world.path("state/jobs").exists() && !world.path("tmux.sock").exists());

    let edited = listed.replace("\"planned\"", "\"focused\"").replace("\"b\"", "\"Edited\"");
    let edited = edited.replace("\"checks\": []", "\"checks\": [\"test -s work\"]");
    let file = world.write("contract.cue", format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    let job = world.start("goal", ["--contract", file.to_str().unwrap(), "--seats", "sim:a,sim:b"]);
    job.land();
    assert_eq!([job.seats_of("work"), job.seats_of("review")], [["sim:a"], ["sim:b"]]);
    assert_eq!(job.show()["repos"][0]["checks"][0]["command"], "test -s work");
    let prompts = world.sim_prompts();
    assert!(prompts.iter().all(|it| it.contains("Ship \"it\" \\(now)") && it.contains("- Edited")));
}

#[test]
fn a_bad_plan_goes_back_whole_and_the_third_pauses_the_job() {
    let world = planning("");
    world.plan(json!({
        "a": {"after": ["b"]}, "b": {"after": ["a"]},
        "c": {"owns": ["src/**"]}, "d": {"owns": ["src/d"], "model": "costly"},
    }));
    let job = world.start("goal", ["Ship it", "--profile", "planned"]);
    assert!(job.stops(4).contains("nothing was started"));
    assert_eq!(job.show()["state"], "paused");
    let prompts = world.sim_prompts();
    assert_eq!(prompts.len(), 3);
    for fault in
        ["there is a cycle: a after b after a", "which overlap", "sim:costly is not one of sim"]
    {
        assert!(prompts[1..].iter().all(|prompt| prompt.contains(fault)), "{prompts:?}");
    }
    assert_eq!(world.git("work", "worktree list").lines().count(), 1);
    assert_eq!(world.git("work", "branch --list gang/*"), "");

    world.plan(json!({"a": {}}));
    job.to("resume").run().ok();
    job.land();
    assert_eq!(world.read("work/a"), "a\n");
}

#[test]
fn an_architects_check_waits_for_approval_and_its_plan_makes_a_playbook() {
    let world = planning(
        "architect) cat _repos/web/README > ~/read; cp ~/../plan.cue .; gang task plan plan.cue;;",
    );
    world.shop();
    let check = format!("touch {}/ran", world.path("home").display());
    world.plan(
        json!({"a": {"repo": "api", "checks": [check]}, "b": {"repo": "web", "after": ["a"]}}),
    );
    let job = world.start("goal", ["Ship it", "--project", "shop"]);
    let said = job.stops(4);
    assert!(said.contains(&check), "{said}");
    world.until("the work", || (job.task("a")["note"] == "being checked").then_some(()));
    world.idle(job.task("a")["agent"].as_str().unwrap());
    assert!(!world.path("home/ran").exists() && job.entries("checked").is_empty());
    assert!(!world.sim_prompts().concat().contains("/ran"));
    assert_eq!(world.read("home/read"), "one\n");

    assert!(job.to("save").args(["ship"]).run().exits(3).stderr.contains("nobody has approved"));
    let digest = &said.split_once("--approve ").unwrap().1[..64];
    job.to("resume").args(["--approve", digest]).run().ok();
    job.land();
    assert!(world.path("home/ran").exists());

    let saved = world.read(job.to("save").args(["ship"]).run().ok().stdout.trim());
    assert!(saved.contains("touch ~/ran") && !saved.contains("/var/tmp"), "{saved}");
    assert!(world.gang(["goal", "--playbook", "shop"]).run().exits(3).stderr.contains("job save"));
    let again = world.start(
        "goal",
        ["Ship more", "--playbook", "ship", "--project", "shop", "--seats", "sim:z"],
    );
    again.land();
    assert_eq!(again.task("a")["seat"], "sim:z");
    assert!(again.seats_of("plan").is_empty() && again.show()["title"] == "Ship more");
    assert_eq!([world.read("api/a"), world.read("web/b")], ["a\na\n", "b\nb\n"]);
}

#[test]
fn a_declined_check_never_runs_and_the_operators_own_do() {
    let world = planning("");
    world.plan(json!({"a": {"checks": ["touch ~/ran"]}}));
    let job = world.start("goal", ["Ship it", "--profile", "planned", "--check", "touch ~/own"]);
    let said = job.stops(4);
    job.to("resume")
        .args(["--decline", &said.split_once("--approve ").unwrap().1[..64]])
        .run()
        .ok();
    job.land();
    assert!(world.path("home/own").exists() && !world.path("home/ran").exists());
}

#[test]
fn owners_answer_a_review_once_and_then_a_person_decides() {
    let world = planning(
        "review-*) gang task show > ~/$task; gang task done --finding 'In `a`: too short';;
         a) echo a >> a; gang task done --summary \"Now $(wc -l < a) lines\";;",
    );
    world.project(json!({
        "repos": {"r": {"path": world.path("work")}},
        "seats": {"architect": "sim:wise", "worker": "sim:busy", "reviewer": "sim:keen"},
    }));
    world.plan(json!({"a": {"owns": ["a"]}, "b": {"owns": ["b"]}}));
    let job = world.start("goal", ["Ship it", "--profile", "planned", "--review"]);
    assert!(job.stops(4).contains("review-acceptance-2 found"));
    assert!(
        world
            .read("home/review-acceptance-2")
            .contains("too short\n\nIts authors now say:\n- Now 2 lines")
    );
    let seats = ["plan", "work", "review"].map(|kind| job.seats_of(kind).join(" "));
    assert_eq!(seats, ["sim:wise", "sim:busy sim:busy", "sim:keen sim:keen"]);
    job.to("respond").args(["review-acceptance-2", "It will do"]).run().ok();
    job.land();
    assert_eq!([world.read("work/a"), world.read("work/b")], ["a\na\n", "b\n"]);
    assert_eq!(world.seat("sim:wise")["roles"], json!(["architect"]));
}

#[test]
fn a_capped_seat_is_named_and_its_unstarted_work_moves() {
    let mut world = planning("");
    world.other_collar("@@run touch half\n@@limits 100 @@fail rate_limit");
    world.project(
        json!({"repos": {"r": {"path": world.path("work")}}, "seats": {"architect": "sim"}}),
    );
    world.plan(json!({"a": {}, "b": {}}));
    let args = ["Ship it", "--profile", "planned", "--seats", "other,sim", "--max-parallel", "1"];
    let job = world.start("goal", args);
    assert!(job.stops(4).contains("a has stopped: its seat other is capped"));
    let moved = job.reaches("b", "done");
    assert_eq!([&moved["seat"], &job.task("a")["seat"]], ["sim", "other"]);
    assert_eq!(job.entries("task_moved")[0]["text"], "to sim, because other is capped");
    assert!(job.to("show").run().ok().stdout.contains("the seat other is capped"));
    assert_eq!(world.seat("other")["health"], "capped");

    job.to("resume").run().ok();
    job.land();
    assert!(["a", "b", "half"].iter().all(|file| world.path("work").join(file).exists()));
    assert_eq!(job.show()["seats"]["other"]["turns"], 1);

    // The next job knows of the cap, and of a harness that is not there.
    let output = world.gang(["goal", "More", "--seats", "other,codex,sim"]).run().ok();
    assert!(
        output.stderr.contains("other is capped") && output.stderr.contains("codex is missing")
    );
    let job = super::Job { world: &world, id: output.stdout.trim().into() };
    job.ready();
    assert_eq!(Vec::from_iter(job.show()["seats"].as_object().unwrap().keys()), ["sim"]);
    assert_eq!(world.seat("codex")["health"], "missing");
}

#[test]
fn a_worktree_from_a_sandbox_is_not_handed_on_with_commands_for_the_next_harness() {
    let mut world = planning("");
    world.other_collar("@@run echo {} > .mcp.json\n@@fail rate_limit");
    let collar = world.read("collars/other.cue") + "collar: options: sandbox_args: []\n";
    world.write("collars/other.cue", collar);
    let job = world.start("goal", ["Ship it", "--seats", "other,sim"]);
    job.stops(4);
    job.to("resume").run().ok();
    assert!(job.stops(3).contains(".mcp.json, which the next harness would obey"));
    std::fs::remove_file(job.worktree("work").join(".mcp.json")).unwrap();
    job.to("resume").run().ok();
    job.land();
}

#[test]
fn a_seat_that_is_logged_out_holds_up_no_council_and_no_review() {
    let mut world = planning("");
    world.other_collar("@@fail authentication_failed");
    let job = world.start("council", ["Ship it", "--seats", "other,sim"]);
    job.ready();
    assert_eq!(job.entrant("other")["reason"], "its seat other is logged out");
    assert_eq!(world.seat("other")["health"], "logged out");

    let job = world.start("goal", ["Ship it", "--seats", "sim,other"]);
    job.ready();
    assert_eq!(job.entries("task_moved")[0]["task"], "review-acceptance");
}

#[test]
fn the_budget_pauses_a_job_and_resume_continues_it() {
    let world = planning("");
    let args =
        ["Ship it", "--budget", "1", "--check", "test $(wc -l < work) = 2", "--seats", "sim:a"];
    let job = world.start("goal", args);
    // First a repair is held back, and then the review.
    for (spent, held) in [(1, "work"), (2, "review-acceptance")] {
        let said = job.stops(4);
        assert!(
            said.contains(&format!(
                "budget of {spent} prompt(s) is spent:\n    sim:a: {spent} turn(s)"
            )),
            "{said}"
        );
        assert_eq!(
            [&job.show()["state"], &job.task(held)["note"]],
            ["paused", "held by the budget"]
        );
        assert_eq!(world.sim_prompts().len(), spent);
        job.to("resume").run().ok();
    }
    job.land();
    assert_eq!(world.sim_prompts().len(), 3);
}

#[test]
fn a_dispatch_can_have_a_budget_too() {
    let world = world();
    let plan = world.plan(
        json!({"a": {"brief": adds("a")}, "b": {"brief": adds("b")}, "c": {"brief": adds("c")}}),
    );
    let job = world.dispatch(["--plan", &plan, "--budget", "2"]);
    job.stops(4);
    assert_eq!((world.sim_prompts().len(), &job.task("c")["state"]), (2, &json!("pending")));
    job.to("resume").run().ok();
    job.land();
}
