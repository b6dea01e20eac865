//! How soon a job's work begins, in a repository of 10,000 files.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{Samples, interleave, report, rounds, world};
use crate::support::{Harness, World};

fn large_repo() -> World {
    let mut world = world(Harness::Sim);
    world.set_env("GANG_COLLAR", "sim");
    for number in 0..10_000 {
        world.write(format!("work/{}/{number}", number % 100), format!("{number}\n"));
    }
    let setup =
        "git init -q && git add . && git -c user.name=U -c user.email=u@a.test commit -qm a";
    world.command("sh").args(["-c", setup]).run().ok();
    world.hitch("lead", Harness::Sim);
    world
}

#[test]
#[ignore = "a benchmark"]
fn from_dispatch_to_the_first_task() {
    let world = large_repo();
    let times = interleave(&[false, true], rounds().div_ceil(3), |&is_job, round| {
        let (task, start) = (format!("Task {round} {is_job}"), Instant::now());
        let dir = world.path(format!("tree{round}")).display().to_string();
        if is_job {
            world.gang(["dispatch", &task]).run().ok();
        } else {
            world.command("git").args(["worktree", "add", "--quiet", &dir]).run().ok();
            world.gang(["hitch", &format!("w{round}"), "--dir", &dir, "--task", &task]).run().ok();
        }
        world.arrivals(Harness::Sim, &task);
        start.elapsed()
    });
    let ratio = times[1].median() / times[0].median();
    let target = format!("{ratio:.2}x `git worktree add` and a hitch");
    report("`dispatch` until the task is at the model", &times, &target, Some(ratio <= 1.5));
}

#[test]
#[ignore = "a benchmark"]
fn from_one_task_to_the_next() {
    let world = large_repo();
    let task = |number: usize| {
        let after = Vec::from_iter(number.checked_sub(1).map(|parent| format!("t{parent}")));
        let brief = format!("@@run touch t{number}; gang task done");
        (format!("t{number}"), json!({"brief": brief, "after": after}))
    };
    let tasks: serde_json::Map<_, _> = (0..=rounds().div_ceil(6)).map(task).collect();
    let plan = world.write("plan.cue", json!({"plan": {"tasks": tasks}}).to_string());
    let job = world.gang(["dispatch", "--plan"]).args([plan]).run().ok().stdout;
    world.gang(["job", "watch", job.trim()]).run().ok();

    let log = world.gang(["job", "log", "--json", job.trim()]).run().ok().stdout;
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let times = |kind| {
        let entries = log.iter().filter(move |entry| entry["type"] == kind);
        entries.map(|entry| entry["at"].as_str().unwrap().parse::<DateTime<Utc>>().unwrap())
    };
    let gaps = |kind| {
        let gaps = times(kind).skip(1).zip(times("task_accepted")).map(|(next, done)| next - done);
        Samples::of(gaps.map(|gap| gap.to_std().unwrap_or(Duration::ZERO)))
    };
    let (begun, working) = (gaps("task_started"), gaps("worker_started"));
    let met = Some(begun.median() <= 200.0);
    report(
        "A task's acceptance until the next one's worktree is begun | ",
        &[begun],
        "200 ms",
        met,
    );
    report("The same, until the next one's agent has its task | ", &[working], "", None);
}
