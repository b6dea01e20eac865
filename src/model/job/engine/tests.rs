//! The engine against a seeded world in which steps are lost, workers die and people interfere.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::error::{Error, Result};
use crate::model::id::{HitchId, MessageId, ObjectId, Token};
use crate::model::job::contract::Contract;
use crate::model::job::council::{Vote, label};
use crate::model::job::plan::{Plan, Sketch};
use crate::model::job::{
    Ailment, Charter, Checkout, JobState, Outage, Policy, Progress, Repo, Seat, Staged, Staging,
    TaskState,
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
            RepoStep::Baseline => engine.measured(id, Vec::new()),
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
        engine.report(id, seen(worker), false, report).ok();
    }
}

fn done() -> Report {
    Report::Done { summary: None, findings: Vec::new() }
}

/// Whichever report ends the task. `pick` decides a vote.
fn finish(engine: &mut Engine, id: TaskId, pick: usize) {
    let vote = engine.job.tasks[id].kind.order().map(|order| {
        let rank = (0..order.len()).map(|place| label((place + pick) % order.len()).to_string());
        Vote {
            rank: rank.collect::<Vec<_>>().join(","),
            reason: Some("so".into()),
            ..Vote::default()
        }
    });
    report(engine, id, vote.map_or_else(done, Report::Vote));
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

#[test]
fn a_task_that_its_seat_stopped_is_started_again_when_the_time_comes() {
    let (mut job, mut entries, now) = (empty_job(), Vec::new(), Time::default());
    let engine = &mut Engine { job: &mut job, now, actor: None, entries: &mut entries };
    add(engine, None);
    let (worker, ailment) = (HitchId::random(), Ailment::new(Outage::LoggedOut, None, now));
    engine.prepared(0, Checkout { git_dir: "/".into(), start: object(0), given: object(0) });
    engine.started(0, seen(worker.clone()));
    for (time, phase) in [(now, Phase::Working), (ailment.until, Phase::Starting)] {
        engine.now = time;
        let agent = Some(Seen { ailment: Some(ailment.clone()), ..seen(worker.clone()) });
        engine.observe(0, Facts { agent, ..Facts::default() });
        engine.settle(false);
        assert_eq!(engine.job.tasks[0].run.phase, phase);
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
                (13, _) if pick % 2 == 0 => drop(engine.cancel(Some(id))),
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

    #[test]
    fn whatever_befalls_its_seats_a_council_ends_with_one_winner_within_its_budget(
        events in prop::collection::vec((0..16u8, 0..64usize), 0..200),
    ) {
        let (mut job, mut entries, now) = (empty_job(), Vec::new(), Time::default());
        job.policy.seats = ["a", "b", "c"].map(|seat| seat.parse().unwrap()).into();
        job.charter.contract = Some(Contract { chair: true, ..Contract::default() });
        let engine = &mut Engine { job: &mut job, now, actor: None, entries: &mut entries };
        engine.convene();
        for (event, pick) in events {
            engine.settle(false);
            let spent: u32 = engine.job.effort().values().map(|effort| effort.turns).sum();
            prop_assert!(Some(spent) <= engine.job.allowance());
            let (id, steps) = (pick % engine.job.tasks.len(), engine.job.steps(now));
            let worker = engine.job.tasks[id].live_worker().cloned();
            match (event, steps.get(pick % steps.len().max(1)).copied()) {
                (0..=7, Some(step)) => conclude(engine, step, Ok(())),
                (8..=10, _) => finish(engine, id, pick / 8),
                (11, _) if pick % 4 == 0 => drop(engine.cancel(Some(id))),
                (11, _) => engine.observe(id, Facts::default()),
                (12, _) => {
                    let ailment = Some(Ailment::new(Outage::Capped, None, now));
                    let agent = worker.map(|worker| Seen { ailment, ..seen(worker) });
                    engine.observe(id, Facts { agent, ..Facts::default() });
                }
                (13, _) => engine.resume(Some(id)).unwrap(),
                (14 | 15, _) => engine.resume(None).unwrap(),
                _ => {}
            }
        }

        for _ in 0..500 {
            engine.resume(None).unwrap();
            engine.settle(false);
            if engine.job.is_at_rest(now) && engine.job.state() == JobState::Ready {
                break;
            }
            engine.job.steps(now).into_iter().for_each(|step| conclude(engine, step, Ok(())));
            engine.ids().for_each(|id| finish(engine, id, id));
        }
        prop_assert_eq!(engine.job.state(), JobState::Ready);
        prop_assert_eq!(Vec::from_iter(engine.job.work_in(0)), Vec::from_iter(engine.job.winner()));
        prop_assert!(engine.job.ballots().count() <= 3 && engine.job.ruling().is_some());
        prop_assert!(engine.job.tasks.iter().all(|task| task.run.worker.is_none()));
    }
}
