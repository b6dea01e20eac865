//! The runner, the workers and tmux can die at any point, and the job goes on from there.

use std::collections::HashSet;
use std::fs::File;

use serde_json::{Value, json};

use super::{Job, adds, world};
use crate::support::Harness::Sim;
use crate::support::World;

/// Task `a` asks, waits, fails a check and repairs it; `b` follows it. At each prompt the worker
/// looks at how far it has come, as a model would. It only ever learns the answer from gang.
const WORKER: &str = r#"
until [ -f "$GATES/working" ]; do sleep 0.1; done
show=$(gang task show)
case $show in *"The task is in_progress."*) ;; *) exit ;; esac
if [ "${PWD##*/}" = b ]; then cp answer b; exec gang task done; fi
case $show in
    *"Answer, not yet acknowledged: 42"*) echo 42 > answer; gang task ack q1 ;;
    *"Answer, acknowledged"*) ;;
    *) exec gang task ask 'What is it?' ;;
esac
log=$(gang job log "$(basename "${PWD%/*/*}")")
case $log in *woken*) ;; *) exec gang task wait --probe open ;; esac
case $log in *report_refused*) touch repaired ;; esac
gang task done
"#;

const ACTED: &str = "job-acted";

#[derive(Clone, Copy)]
enum Victim {
    Runner,
    Workers,
    Server,
}

impl Job<'_> {
    pub(super) fn has_runner(&self) -> bool {
        let lock = File::open(self.world.path(format!("state/jobs/{}/runner.lock", self.id)));
        lock.is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Resumes the job until it is ready, with runners that die after an effect or a record by turns.
    pub(super) fn outlive_its_runners(&self) {
        for point in ["job-recorded", ACTED].into_iter().cycle().take(200) {
            self.world.until("the runner's end", || (!self.has_runner()).then_some(()));
            if self.show()["state"] == "ready" {
                return;
            }
            self.to("resume").env("GANG_CRASH_AT", point).run().ok();
        }
        panic!("it never finishes");
    }

    /// Where every task and repository stands, down to the step.
    fn phases(&self) -> String {
        let record = self.world.read(format!("state/jobs/{}/job.json", self.id));
        let job = &serde_json::from_str::<Value>(&record).unwrap()["record"];
        let name = |phase: &Value| {
            phase.as_object().map_or(phase.to_string(), |it| it.keys().cloned().collect())
        };
        let task = |task: &Value| {
            let run = &task["run"];
            format!(
                "{} {} {}",
                name(&run["phase"]),
                run["returns"],
                run["questions"].as_array().unwrap().len()
            )
        };
        let tasks: Vec<_> = job["tasks"].as_array().unwrap().iter().map(task).collect();
        format!("{tasks:?} {}", job["repos"][0]["staging"]["stage"])
    }
}

impl World {
    pub(super) fn kill_panes(&self, format: &str) {
        let pids = self.tmux_command(["list-panes", "-a", "-F", format]).run().stdout;
        for pid in pids.split_whitespace() {
            // It may have ended by itself.
            self.command("kill").args(["-KILL", pid]).run();
        }
    }

    fn kill_workers(&self) {
        self.kill_panes("#{?#{&&:#{@gang_hitch},#{?pane_dead,,1}},#{pane_pid},}");
    }
}

/// Each step is taken by two runners: one dies after the step's effect, and the next after its
/// record. The first time that the job is found in each state, the victim dies too.
fn survives(victim: Victim, recovery: &[&str]) {
    let mut world = world();
    world.on_every_prompt(WORKER);
    world.set_env("GATES", world.path("tmp"));
    let repos = json!({"r": {"path": world.path("work"), "checks": ["test -f repaired"]}});
    world.project(json!({"probes": {"open": "test -f $GATES/waiting"}, "repos": repos}));
    let dispatch =
        world.gang(["dispatch", "--plan", &world.plan(json!({"a": {}, "b": {"after": ["a"]}}))]);
    let id = dispatch.env("GANG_CRASH_AT", ACTED).run().ok().stdout.trim().to_owned();
    let job = Job { world: &world, id };

    let (mut visited, mut point) = (HashSet::new(), ACTED);
    for round in 0.. {
        assert!(round < 150, "it never finishes");
        let (crashed, phases) = world.until("a crash or a new state", || {
            let (crashed, phases) = (!job.has_runner(), job.phases());
            let stuck = phases.contains("asking") || phases.contains("orphaned");
            (crashed || stuck || !visited.contains(&phases)).then_some((crashed, phases))
        });
        if visited.insert(phases.clone()) {
            match victim {
                Victim::Runner => world.kill_panes("#{?@gang_hitch,,#{pane_pid}}"),
                Victim::Workers => world.kill_workers(),
                Victim::Server => drop(world.tmux_command(["kill-server"]).run()),
            }
            // These two states would otherwise pass with no step to stop at.
            for state in ["working", "waiting"].into_iter().filter(|state| phases.contains(state)) {
                world.write(format!("tmp/{state}"), "");
            }
        }
        point = if crashed && point == ACTED { "job-recorded" } else { ACTED };
        if job.show()["state"] == "ready" {
            break;
        } else if phases.contains("asking") {
            job.to("respond").args(["a", "42"]).env("GANG_CRASH_AT", point).run().ok();
        }
        let args = recovery.iter().map(|word| word.replace("JOB", &job.id));
        world.gang(args).env("GANG_CRASH_AT", point).run().ok();
    }

    job.land();
    assert_eq!(world.read("work/b"), "42\n");
    let states = visited.into_iter().collect::<String>();
    for state in [
        "preparing",
        "starting",
        "working",
        "asking",
        "waiting",
        "committing",
        "checking",
        "merging",
    ] {
        assert!(states.contains(state), "nothing was killed while {state}");
    }
    let log = job.log();
    for task in ["a", "b"] {
        let of = |kind| log.iter().rposition(|it| it["task"] == task && it["type"] == kind);
        assert!(of("worker_started") < of("task_accepted"), "{task} ran again");
    }
    // A kill between the log and the record repeats an entry, with the same content.
    let distinct = |kind| {
        let content = |it: &Value| ["task", "commit", "text"].map(|field| it[field].to_string());
        job.entries(kind).iter().map(content).collect::<HashSet<_>>().len()
    };
    assert_eq!(["task_accepted", "answered", "acknowledged"].map(distinct), [2, 1, 1]);
    assert!(world.sim_prompts().concat().matches("The answer to q1:").count() <= 1);
    job.to("log").args(["--verify"]).run().ok();
    job.to("clean").run().ok();
    assert_eq!(world.gang(["roster"]).run().ok().stdout, "");
}

#[test]
fn the_runner_is_killed_at_every_step() {
    survives(Victim::Runner, &["job", "resume", "JOB"]);
}

#[test]
fn the_workers_are_killed_at_every_state() {
    survives(Victim::Workers, &["job", "resume", "JOB"]);
}

#[test]
fn tmux_is_killed_at_every_state_and_the_job_resumed() {
    survives(Victim::Server, &["job", "resume", "JOB"]);
}

#[test]
fn tmux_is_killed_at_every_state_and_the_team_restored() {
    survives(Victim::Server, &["restore"]);
}

#[test]
fn the_runner_is_killed_at_every_step_of_a_setup_a_conflict_and_a_review() {
    let mut world = world();
    world.by_task(
        "case $task in review-*) ;;
         *) grep -q '^<<<' README && echo ab > README || echo $task > README;; esac; gang task done",
    );
    world.project(json!({"repos": {"r": {"path": world.path("work"), "setup": ["touch made"]}}}));
    let plan = world.plan(json!({"a": {}, "b": {}}));
    let dispatch =
        world.gang(["dispatch", "--review", "--plan", &plan]).env("GANG_CRASH_AT", ACTED);
    let job = Job { world: &world, id: dispatch.run().ok().stdout.trim().to_owned() };
    job.outlive_its_runners();
    job.land();
    assert_eq!([world.read("work/README"), world.git("work", "ls-files")], ["ab\n", "README"]);
    assert_eq!((job.entries("conflicted").len(), world.sim_prompts().len()), (1, 6));
}

#[test]
fn a_merge_that_outlives_its_runner_gets_to_its_end() {
    let mut world = world();
    world.by_task(
        "grep -q '^<<<' README && echo ab > README || echo $task > README; gang task done",
    );
    // Of the commands that call a merge driver, only `git merge` sets that variable.
    let driver = r#"[ -z "$GIT_REFLOG_ACTION" ] ||
        { touch ~/merging; until [ -f ~/go ]; do sleep 0.05; done; }
        echo '<<<' > "$1"; exit 1"#;
    let driver = format!("sh {} %A", world.write("driver", driver).display());
    world.command("git").args(["config", "merge.held.driver", &driver]).run().ok();
    world.write("work/.git/info/attributes", "README merge=held\n");
    let job = world.dispatch(["--plan", &world.plan(json!({"a": {}, "b": {}}))]);

    world.until("the merge", || world.path("home/merging").exists().then_some(()));
    world.kill_panes("#{?@gang_hitch,,#{pane_pid}}");
    world.write("home/go", "");
    let is_open = |task| world.path(format!("work/.git/worktrees/{task}/MERGE_HEAD")).exists();
    let is_past = || ["a", "b"].into_iter().any(is_open) || job.show()["state"] == "ready";
    world.until("the merge to be left open", || is_past().then_some(()));
    job.outlive_its_runners();
    job.land();
    assert_eq!(world.read("work/README"), "ab\n");
}

#[test]
fn an_orphan_is_restarted_in_its_worktree_and_conversation() {
    let world = world();
    let job = world.dispatch(["@@run echo half > new"]);
    let session = world.status(&job.worker("work"))["session_id"].clone();
    world.kill_workers();
    assert!(job.stops(4).contains("lost its agent"));
    assert_eq!(job.task("work")["state"], "orphaned");

    job.to("resume").run().ok();
    assert_eq!(world.status(&job.worker("work"))["session_id"], session);
    job.finish("work", "echo whole >> new");
    job.land();
    assert_eq!(world.read("work/new"), "half\nwhole\n");
}

#[test]
fn a_job_outlasts_gang_down_and_even_the_loss_of_its_conversation() {
    let world = world();
    let job = world.dispatch([
        "--plan",
        &world.plan(json!({"a": {"brief": adds("a")}, "b": {"brief": "Mind the gap"}})),
    ]);
    job.reaches("a", "done");
    job.work("b", "gang task ask why");
    world.gang(["down", "--yes"]).run().ok();
    assert!(!job.has_runner() && job.stops(4).contains("runner is gone"));
    std::fs::remove_dir_all(world.path("home/.gang-sim")).unwrap();

    job.to("respond").args(["b", &adds("b")]).run().ok();
    job.land();
    let prompts = world.sim_prompts();
    assert!(prompts.len() == 1 && prompts[0].contains("Mind the gap"), "{prompts:?}");
}

#[test]
fn a_worker_that_is_restored_by_name_keeps_its_task_and_hears_of_its_answer() {
    let world = world();
    let job = world.dispatch(["@@run gang task ask why"]);
    job.stops(4);
    job.to("respond").args(["work", "because"]).run().ok();
    world.arrivals(Sim, "The answer to q1");
    let agent = job.worker("work");
    world.kill_workers();
    job.reaches("work", "orphaned");

    world.gang(["restore", &agent]).run().ok();
    world.arrivals(Sim, "You have not acknowledged the answer to q1");
    job.finish("work", "touch new");
    job.ready();
    assert_eq!(
        (job.entries("worker_started").len(), world.arrivals(Sim, "The answer to q1")),
        (1, 1)
    );
}

#[test]
fn restoring_a_team_spends_no_turn_on_a_task_that_is_finished_or_waits_for_a_person() {
    let world = world();
    let lingers = format!("{}\n@@gate {}", adds("a"), world.path("never").display());
    let plan =
        world.plan(json!({"a": {"brief": lingers}, "b": {"brief": "@@run gang task ask why"}}));
    let job = world.dispatch(["--plan", &plan]);
    job.reaches("a", "done");
    job.reaches("b", "needs_input");
    world.tmux(["kill-server"]);

    assert_eq!(world.gang(["restore"]).run().ok().stdout, format!("job {}\tresumed\n", job.id));
    world.until("an empty team", || world.gang(["roster"]).run().stdout.is_empty().then_some(()));
    assert_eq!(world.sim_prompts().len(), 2);
    job.to("respond").args(["b", &adds("b")]).run().ok();
    job.land();
}

#[test]
fn a_half_made_worktree_is_made_again() {
    let world = world();
    let setup = format!("test -f {}", world.path("online").display());
    world.project(json!({"repos": {"r": {"path": world.path("work"), "setup": [setup]}}}));
    let job = world.dispatch([&*adds("new")]);
    assert!(job.stops(3).contains("the setup"));
    std::fs::remove_dir_all(job.worktree("r")).unwrap();
    world.write("online", "");
    job.to("resume").run().ok();
    job.land();
}
