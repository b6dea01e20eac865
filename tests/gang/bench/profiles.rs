//! Where the time goes, for the measures that are near their targets or past them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::contestant::{Contestant, Tool, started};
use super::scale::grow;
use super::{Samples, breathe, interleave, report, rounds, time, world};
use crate::support::command::Command;
use crate::support::{Harness, timestamp};

fn at(event: &Value) -> DateTime<Utc> {
    timestamp(&event["at"])
}

fn row(measure: &str, times: &Samples) {
    report(measure, &[times], "", None);
}

#[test]
#[ignore = "a benchmark"]
fn of_a_send() {
    let tools = [Tool::Floor, Tool::Floor, Tool::Hooks, Tool::Gang];
    let contestants = tools.map(|tool| Contestant::new(tool, Harness::Claude));
    let hook = json!({"type": "command", "command": "true", "args": [], "async": true});
    let settings = json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}});
    contestants[1].world.write("work/.claude/settings.json", settings.to_string());
    let (contestants, starts) = (started(contestants.into()), RefCell::new(BTreeMap::new()));
    let times = interleave(&[0, 1, 2, 3], rounds() * 3, |&index, round| {
        breathe();
        let ((contestant, agent), text) = (&contestants[index], format!("message {round}."));
        starts.borrow_mut().insert((index, round), Utc::now());
        let start = Instant::now();
        contestant.send(agent, &text);
        contestant.arrival(&text) - start
    });
    let names = ["A raw paste", "With a hook that does nothing", "With gang's hooks", "A send"];
    names.iter().zip(&times).for_each(|(name, times)| row(name, times));

    let (world, starts) = (&contestants[3].0.world, starts.take());
    for (step, kind) in
        [("stores the message", "send_queued"), ("stores its intent", "input_started")]
    {
        // The first of each is the agent's task.
        let events = world.events_of(kind).into_iter().skip(1).enumerate();
        let times = events.map(|(round, event)| at(&event) - starts[&(3, round)]);
        row(&format!("Until the send {step}"), &Samples::of(times.map(|it| it.to_std().unwrap())));
    }
}

#[test]
#[ignore = "a benchmark"]
fn of_a_burst() {
    let contestants = started(vec![Contestant::new(Tool::Gang, Harness::Claude)]);
    let ((contestant, agent), bursts) = (&contestants[0], rounds() / 3);
    let burst = |round| {
        (0..3).for_each(|_| breathe());
        contestant.burst(agent, round)
    };
    let whole = Samples::of((0..bursts).map(burst));
    let (mut typed, mut waits) = (None, Vec::new());
    for event in contestant.world.events() {
        match event["type"].as_str() {
            Some("input_started") => typed = typed.or(Some(at(&event))),
            Some("input_finished") => waits.extend(typed.take().map(|typed| at(&event) - typed)),
            _ => {}
        }
    }
    // The first is the agent's task.
    let waits: Vec<_> = waits[1..].iter().map(|wait| wait.to_std().unwrap()).collect();
    let waited = waits.iter().sum::<Duration>().as_secs_f64() * 1e3 / bursts as f64;
    let prompts = waits.len() as f64 / bursts as f64;
    row(&format!("A burst: {prompts:.1} prompts, {waited:.0} ms in waiting for them"), &whole);
    row("From a paste to its receipt", &Samples::of(waits));
}

#[test]
#[ignore = "a benchmark"]
fn of_a_roster() {
    let world = world(Harness::Sim);
    grow(&world, 0, 50);
    let spy = world.script("bin/spy", "#!/bin/sh\ntee \"$TMPDIR/survey\" | tmux \"$@\"\n");
    world.gang(["roster"]).env("GANG_TMUX", spy).run().ok();
    let survey = fs::read_to_string(world.path("tmp/survey")).unwrap();
    let captures: String =
        survey.split_inclusive('\n').filter(|line| line.contains("capture-pane")).collect();
    assert_eq!(captures.lines().count(), 50);

    let ask = |script: &str| world.tmux_command(["source-file", "-"]).stdin(script);
    let commands: [(&str, &dyn Fn() -> Command); 5] = [
        ("tmux captures the panes", &|| ask(&captures)),
        ("tmux answers the whole survey", &|| ask(&survey)),
        ("`gang version`", &|| world.gang(["version"])),
        ("`gang queue`, which reads every record and inbox", &|| world.gang(["queue"])),
        ("`gang roster`", &|| world.gang(["roster"])),
    ];
    let times = interleave(&commands, rounds() * 2, |(_, command), _| time(command()));
    commands.iter().zip(&times).for_each(|((name, _), times)| row(name, times));
}
