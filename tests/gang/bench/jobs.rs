//! How soon a job's work begins, and how long it takes to look at one.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Samples, compare, interleave, report, rounds, time, world};
use crate::support::{Harness, World, timestamp};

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
        entries.map(|entry| timestamp(&entry["at"]))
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

const READS: &str = "job list, job list --json, job show JOB, job show JOB --json, job watch JOB, \
    job diff JOB, job log JOB, job log JOB --json, job log JOB --verify, drain --status, \
    project status, seats, goal a --preview, restore";

/// A job of this many tasks that is ready to land, beside this many that have ended.
fn ready_job(tasks: usize, ended: usize) -> (World, String) {
    let mut world = world(Harness::Sim);
    world.set_env("GANG_COLLAR", "sim");
    let setup =
        "git init -q && git -c user.name=U -c user.email=u@a.test commit --allow-empty -qm a";
    world.command("sh").args(["-c", setup]).run().ok();
    world.hitch("lead", Harness::Sim);
    let finish = |tasks: usize| {
        let task = |number: usize| {
            let after = Vec::from_iter(number.checked_sub(10).map(|parent| format!("t{parent}")));
            let brief = format!("@@run seq 100 > t{number}; gang task done");
            (format!("t{number}"), json!({"brief": brief, "after": after}))
        };
        let tasks: serde_json::Map<_, _> = (0..tasks).map(task).collect();
        let plan = world.write("plan.cue", json!({"plan": {"tasks": tasks}}).to_string());
        let job = world.gang(["dispatch", "--plan"]).args([plan]).run().ok().stdout;
        while world.gang(["job", "watch", job.trim(), "--timeout", "50s"]).run().code == 5 {}
        job.trim().to_owned()
    };

    let old = finish(3);
    world.gang(["job", "clean", &old, "--discard"]).run().ok();
    let dir = |job: &str| world.path("state/jobs").join(job);
    let record = fs::read_to_string(dir(&old).join("job.json")).unwrap();
    for copy in (1..ended).map(|number| format!("j{number:07}")) {
        world.command("cp").args(["-R"]).args([dir(&old), dir(&copy)]).run().ok();
        fs::write(dir(&copy).join("job.json"), record.replace(&old, &copy)).unwrap();
    }
    let job = finish(tasks);
    (world, job)
}

#[test]
#[ignore = "a benchmark"]
fn every_view_of_a_job() {
    let (jobs, rounds) = ([ready_job(3, 1), ready_job(100, 500)], rounds().div_ceil(3));
    for line in READS.split(", ") {
        let read = |(world, job): &(World, String), _| {
            time(world.gang(line.replace("JOB", job).split(' ')))
        };
        compare(&format!("`{line}`"), &interleave(&jobs, rounds, read));
    }

    let views = [
        ("`top`, to the count of jobs", None, "1 job needs you"),
        ("`top`, from there to the tasks", Some("Right"), "· t0"),
        ("`top`, from there to the diff", Some("v"), "· digest"),
    ];
    for (place, (measure, ..)) in views.iter().enumerate() {
        let open = |(world, _): &(World, String), _| {
            let (mut start, pane) = (Instant::now(), world.console((180, 50), "gang top"));
            for (_, key, text) in &views[..=place] {
                if let Some(key) = key {
                    start = Instant::now();
                    world.keys(&pane, [*key]);
                }
                world.see(&pane, text);
            }
            let time = start.elapsed();
            world.tmux(["kill-pane", "-t", &pane]);
            time
        };
        compare(measure, &interleave(&jobs, rounds, open));
    }

    for (world, job) in &jobs {
        world.gang(["job", "follow-up", job, "Stand by"]).run().ok();
        world.arrivals(Harness::Sim, "Stand by");
    }
    let timed = "start=${EPOCHREALTIME/./}; gang task show > /dev/null && echo $((${EPOCHREALTIME/./} - start))";
    let show = |(world, job): &(World, String), _| {
        let said = world.as_agent(&format!("follow-up-{job}"), &format!("bash -c '{timed}'"));
        Duration::from_micros(said.lines().next().unwrap().parse().unwrap())
    };
    compare("`task show`", &interleave(&jobs, rounds, show));
}
