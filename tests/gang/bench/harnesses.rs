//! gang beside raw tmux and hcom, on real harnesses with a model that answers at once.

use std::time::{Duration, Instant};

use serde_json::json;

use super::contestant::{Agent, Contestant, Tool, started};
use super::{Samples, breathe, interleave, report, rounds, world};
use crate::support::model::Kind;
use crate::support::{Harness, Setup, World, timestamp};

fn report_overhead(measure: &str, harness: Harness, times: &[Samples]) {
    let measure = format!("{measure}, {}", harness.collar());
    let over = |index: usize| times[index].median() - times[0].median();
    match times.len() {
        3 => {
            let target = format!("overhead {:.1}, at most half of {:.1}", over(1), over(2));
            report(&measure, times, &target, Some(over(1) <= over(2) / 2.0));
        }
        _ => report(&measure, times, &format!("| overhead {:.1}", over(1)), None),
    }
}

const FLOOR_AND_GANG: [Tool; 2] = [Tool::Floor, Tool::Gang];
const BOTH: [Harness; 2] = [Harness::Claude, Harness::Codex];

/// The verdict beside hcom turns on a few milliseconds, which takes more rounds to tell.
fn contested(harness: Harness, rounds: usize) -> usize {
    if harness == Harness::Claude { rounds * 3 } else { rounds }
}

/// Reports the overhead of something that is done to an agent at rest, on each harness.
fn on_idle_agents(name: &str, measure: impl Fn(&Contestant, &Agent, usize) -> Duration) {
    for harness in BOTH {
        let contestants = started(Contestant::beside_hcom(FLOOR_AND_GANG, harness));
        let times =
            interleave(&contestants, contested(harness, rounds()), |(contestant, agent), round| {
                breathe();
                measure(contestant, agent, round)
            });
        report_overhead(name, harness, &times);
    }
}

#[test]
#[ignore = "a benchmark"]
fn send_to_an_idle_agent() {
    on_idle_agents("Send to the model", |contestant, agent, round| {
        let (text, start) = (format!("message {round}."), Instant::now());
        contestant.send(agent, &text);
        contestant.arrival(&text) - start
    });
}

#[test]
#[ignore = "a benchmark"]
fn hitch_to_the_first_task() {
    for harness in BOTH {
        let times = interleave(
            &Contestant::beside_hcom(FLOOR_AND_GANG, harness),
            contested(harness, rounds() / 2),
            |contestant, round| {
                let (task, start) = (format!("task {round}."), Instant::now());
                let agent = contestant.launch(&task);
                let time = contestant.arrival(&task) - start;
                breathe();
                contestant.end(&agent);
                (0..2).for_each(|_| breathe());
                time
            },
        );
        report_overhead("Hitch to the first task at the model", harness, &times);
    }
}

#[test]
#[ignore = "a benchmark"]
fn a_tool_call() {
    on_idle_agents(
        "From one request to the next, round a tool call",
        |contestant, agent, round| {
            let prompt = format!("@@run true {round}.");
            contestant.world.submit(&agent.pane, &prompt);
            let asked = contestant.arrival(&prompt);
            let model = contestant.world.model();
            model.wait_until("a result", |r| r.kind == Kind::AfterTool && r.at > asked).at - asked
        },
    );
}

#[test]
#[ignore = "a benchmark"]
fn four_senders_of_five_messages() {
    for harness in BOTH {
        // Raw pastes that race are fused or lost, so there is no floor.
        let contestants = started(Contestant::beside_hcom([Tool::Gang, Tool::GangNoWait], harness));
        let times = interleave(&contestants, rounds() / 3, |(contestant, agent), round| {
            (0..3).for_each(|_| breathe());
            contestant.burst(agent, round)
        });
        for (gang, manner) in times.iter().zip(["each send waiting", "`--no-wait`"]) {
            let measure = format!("4 senders of 5 messages, {manner}, {} | ", harness.collar());
            match times.get(2) {
                Some(hcom) => {
                    let met = Some(gang.median() <= hcom.median());
                    report(&measure, &[gang, hcom], "no slower than hcom", met);
                }
                None => report(&measure, &[gang], "|", None),
            }
        }
    }
}

fn report_release(measure: &str, limit: f64, times: impl Iterator<Item = Duration>) {
    let times = Samples::of(times);
    report(measure, &[&times], &format!("within {limit} ms"), Some(times.p95() <= limit));
}

/// Claude Code, with a hook of the user's that notes when `event` last came.
fn clocked(event: &str, overlay: &str) -> World {
    let world = world(Harness::Claude);
    let hook = json!([{"hooks": [{"type": "command", "command": "date -u +%FT%T.%NZ >hooked"}]}]);
    world.write("work/.claude/settings.json", json!({"hooks": {event: hook}}).to_string());
    world.overlay(Harness::Claude, overlay);
    world.hitch("w", Harness::Claude);
    world
}

/// From that hook until gang began to type this message.
fn delay(world: &World, id: &str) -> Duration {
    let hooked = std::fs::read_to_string(world.path("work/hooked")).unwrap();
    let typed = world.events_of("input_started").into_iter().find(|event| event["id"] == id);
    (timestamp(&typed.unwrap()["at"]) - timestamp(&hooked.trim().into())).to_std().unwrap()
}

#[test]
#[ignore = "a benchmark"]
fn mail_held_by_a_turn() {
    let world = clocked("Stop", "primitives: submit: params: mid_turn: false");
    let turns = (0..rounds() / 2).map(|round| {
        world.send("w", &format!("@@gate turn{round}"), "delivered");
        // It starts a turn that waits, so that its own end overwrites nothing.
        let id = world.send("w", &format!("@@gate next{round}"), "queued");
        breathe();
        world.model().open(&format!("turn{round}"));
        world.model().wait_for(&format!("@@gate next{round} "));
        let delay = delay(&world, &id);
        world.model().open(&format!("next{round}"));
        world.idle("w");
        delay
    });
    report_release("Held by a turn, from its hook to typing", 100.0, turns);
}

#[test]
#[ignore = "a benchmark"]
fn mail_held_by_a_compaction() {
    let world = clocked("PostCompact", "");
    let round = |round| {
        let (gate, held) = (format!("compaction{round}"), format!("held {round}."));
        world.model().script_compaction(&format!("@@gate {gate}"));
        let compact = world.gang(["compact", "w", "--note", "carry on"]).spawn();
        let status = world.becomes("w", "compacting");
        let id = world.send("w", &held, "queued");
        breathe();
        world.model().open(&gate);
        world.model().wait_for(&held);
        compact.wait().ok();
        world.idle("w");
        (delay(&world, status["compaction"]["note"].as_str().unwrap()), delay(&world, &id))
    };
    let (notes, mail): (Vec<_>, Vec<_>) = (0..rounds() / 2).map(round).unzip();
    report_release("A compaction's note, from its hook to typing", 100.0, notes.into_iter());
    report_release("Mail behind that note, from the same hook", 100.0, mail.into_iter());
}

#[test]
#[ignore = "a benchmark"]
fn mail_held_by_a_person() {
    let world = World::new().with_setup(Harness::Claude, &[Setup::AskPermission]);
    let world = super::released(world);
    let pane = world.hitch("w", Harness::Claude);
    let release = |round: usize, key| {
        let text = format!("held for {key} {round}.");
        world.send("w", &text, "queued");
        // Long enough for gang to look as seldom as it ever does, and at a different phase each time.
        std::thread::sleep(Duration::from_millis(2000 + 53 * round as u64));
        let start = Instant::now();
        world.keys(&pane, [key]);
        let time = world.model().wait_for(&text).at - start;
        world.idle("w");
        time
    };
    let drafts = (0..rounds() / 4).map(|round| {
        world.type_text(&pane, "a draft");
        world.see(&pane, "❯\u{a0}a draft");
        release(round, "C-u")
    });
    report_release("Held by a draft, from its going to the model", 1000.0, drafts);
    let dialogs = (0..rounds() / 4).map(|round| {
        world.send("w", "@@escalate true", "delivered");
        world.see(&pane, "esc to cancel");
        release(round, "Escape")
    });
    report_release("Held by a dialog, from its going to the model", 1000.0, dialogs);
}
