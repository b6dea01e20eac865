//! The engine against a seeded world in which steps are lost, workers die and people interfere.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::error::{Error, Result};
use crate::model::id::{HitchId, MessageId, ObjectId, Token};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{
    Charter, Checkout, JobState, Policy, Progress, Repo, Seat, Staged, Staging, TaskState,
};

const SLOTS: usize = 2;

fn object(number: u32) -> ObjectId {
    format!("{number:040x}").parse().unwrap()
}

fn empty_job() -> Job {
    let seat = Seat { collar: "sim".parse().unwrap(), model: None, effort: None };
    let (max_parallel, stall_after, check_timeout) = (SLOTS, Duration::MAX, Duration::MAX);
    let (path, role, instructions, copy, setup) = Default::default();
    let (name, base, target) = ("r".parse().unwrap(), "main".into(), "main".into());
    let (checks, origin, staging) = (vec!["true".into()], object(0), Staging::default());
    Job {
        id: "j".parse().unwrap(),
        log_id: Token::random(),
        team: "t".parse().unwrap(),
        created_at: Time::default(),
        charter: Charter {
            axes: [("spec".parse().unwrap(), String::new())].into(),
            ..Charter::default()
        },
        policy: Policy {
            seat,
            seats: Vec::new(),
            roles: Default::default(),
            budget: Some(4),
            max_parallel,
            stall_after,
            check_timeout,
            unconfined: false,
            review: true,
        },
        repos: vec![Repo {
            name,
            path,
            role,
            instructions,
            copy,
            setup,
            checks,
            base,
            target,
            origin,
            staging,
        }],
        tasks: Vec::new(),
        coordinator: Coordinator::Operator,
        progress: Progress::default(),
    }
}

fn seen(id: HitchId) -> Seen {
    let (opener, active_at) = (MessageId::derived("opener", &id), Time::default());
    Seen { id, lost: None, opener, conversation: None, active_at, dialog: None, ailment: None }
}

/// Takes a step as a runner would, and has it succeed.
fn take(engine: &mut Engine, step: Step) {
    let fresh = object(engine.job.progress.serial);
    match step {
        Step::Task { id, step, .. } => match step {
            TaskStep::Prepare | TaskStep::Confront => {
                engine.prepared(
                    id,
                    Checkout { git_dir: "/".into(), start: object(0), given: object(0) },
                );
            }
            TaskStep::Start => {
                let worker = engine.job.tasks[id].live_worker().cloned();
                engine.started(id, seen(worker.unwrap_or_else(HitchId::random)));
            }
            TaskStep::Post(letter) => engine.posted(id, letter),
            TaskStep::Commit => {
                let (commit, changed) = (fresh.clone(), vec!["f".into()]);
                engine
                    .committed(id, Candidate { commit, tree: fresh, changed, unresolved: vec![] });
            }
            TaskStep::Check => engine.checked(id, Checked::default()),
            TaskStep::Look => unreachable!("nothing waits"),
            TaskStep::Retain => engine.retained(id, None),
            TaskStep::Release => engine.released(id),
        },
        Step::Repo { id, step, .. } => match step {
            RepoStep::Baseline => engine.measured(id, "/".into(), Vec::new()),
            RepoStep::Merge => engine.merged(id, Staged { base: object(0), commit: fresh }),
            RepoStep::Check => engine.stage_checked(id, Checked::default()),
        },
        Step::Notify(_) => engine.notified(),
    }
}

fn conclude(engine: &mut Engine, step: Step, outcome: Result<()>) {
    engine.conclude(step, outcome.map(|()| move |engine: &mut Engine| take(engine, step)));
}

/// A report may rightly be refused.
fn report(engine: &mut Engine, id: TaskId, report: Report) {
    if let Some(worker) = engine.job.tasks[id].live_worker().cloned() {
        engine.report(id, seen(worker), report).ok();
    }
}

fn done() -> Report {
    Report::Done { summary: None, findings: Vec::new() }
}

fn add(engine: &mut Engine, after: Option<TaskId>) {
    let after = after.iter().map(|&id| engine.job.tasks[id].name.to_string()).collect();
    let tasks = [(format!("t{}", engine.job.tasks.len()), Sketch { after, ..Sketch::default() })];
    engine.add(Plan { tasks: tasks.into() }.resolve(engine.job, &["r"]).unwrap());
}

fn check_invariants(engine: &Engine) {
    let tasks = &engine.job.tasks;
    assert!(
        tasks.iter().filter(|task| task.holds_slot() && task.run.checkout.is_none()).count()
            <= SLOTS
    );
    for task in tasks.iter().filter(|task| task.state() == TaskState::InProgress) {
        assert!(task.after.iter().all(|&parent| tasks[parent].run.phase == Phase::Done));
    }
    if engine.job.state() == JobState::Ready {
        assert!(tasks.iter().all(|task| task.run.void || task.run.phase == Phase::Done));
        assert_eq!(engine.reviews(0).len(), 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn whatever_happens_a_job_can_be_finished_and_accepts_each_task_once(
        events in prop::collection::vec((0..16u8, 0..64usize), 0..150),
    ) {
        let (mut job, mut entries, now) = (empty_job(), Vec::new(), Time::default());
        let engine = &mut Engine { job: &mut job, now, actor: None, entries: &mut entries };
        [None, None, Some(0)].into_iter().for_each(|after| add(engine, after));
        let mut late = Vec::new();
        for (event, pick) in events {
            engine.settle(event == 0);
            check_invariants(engine);
            let (id, steps) = (pick % engine.job.tasks.len(), engine.job.steps(now));
            let step = steps.get(pick % steps.len().max(1)).copied();
            match (event, step) {
                (1..=6, Some(step)) => conclude(engine, step, Ok(())),
                (7, Some(step)) if pick % 2 == 0 => conclude(engine, step, Err(Error::failed("broken"))),
                (7, Some(step)) => late.push(step),
                (8, _) => late.drain(..).for_each(|step| conclude(engine, step, Ok(()))),
                (9 | 10, _) => report(engine, id, done()),
                (11, _) => report(engine, id, Report::Ask("why".into())),
                (12, _) => engine.observe(id, Facts::default()),
                (13, _) if pick % 2 == 0 => engine.cancel(Some(id)).unwrap(),
                (13, _) => add(engine, engine.job.tasks[id].contributes().then_some(id)),
                (14, _) => engine.resume(None).unwrap(),
                (15, _) => drop(engine.respond(id, "because")),
                _ => {}
            }
        }

        for _ in 0..500 {
            engine.resume(None).unwrap();
            engine.settle(false);
            check_invariants(engine);
            if engine.job.is_at_rest(now) {
                break;
            }
            engine.job.steps(now).into_iter().for_each(|step| conclude(engine, step, Ok(())));
            engine.ids().for_each(|id| drop(engine.respond(id, "because")));
            engine.ids().for_each(|id| report(engine, id, done()));
        }
        prop_assert_eq!(engine.job.state(), JobState::Ready);
        for task in &engine.job.tasks {
            let about = |entry: &&Entry| entry.task.as_ref() == Some(&task.name);
            let accepted = engine.entries.iter().filter(about).filter(|it| it.kind == EntryKind::TaskAccepted);
            prop_assert!(task.run.void || accepted.count() == 1);
            prop_assert!(task.run.worker.is_none() && !task.run.hitching);
        }
    }
}
