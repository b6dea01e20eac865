//! gang never answers a dialog, however closely a message races it.

use std::time::Duration;

use crate::support::{Harness, Setup, World, on_each};

fn asking(harness: Harness) -> (World, String) {
    let world = World::new().with_setup(harness, &[Setup::AskPermission]);
    let pane = world.hitch("w", harness);
    (world, pane)
}

/// Starts a turn that asks for permission to make `approved` as soon as the returned call is made.
fn arm<'a>(world: &'a World, harness: Harness, round: usize, call: &str) -> impl FnOnce() + 'a {
    let (gate, file) = (format!("g{round}"), world.path(format!("tmp/g{round}")));
    let wait_on = if harness == Harness::Sim { file.display().to_string() } else { gate.clone() };
    world.send("w", &format!("@@gate {wait_on} {call}"), "delivered");
    world.arrivals(harness, &format!("@@gate {wait_on} "));
    move || match harness {
        Harness::Sim => std::fs::write(file, "").unwrap(),
        _ => world.model().open(&gate),
    }
}

fn touch(world: &World, harness: Harness) -> String {
    let directive = if harness == Harness::Sim { "@@ask" } else { "@@escalate" };
    format!("{directive} touch {}", world.path("approved").display())
}

/// A harness ignores keys for a moment after it opens a dialog.
fn dismiss(world: &World, pane: &str) {
    world.until("the dialog to close", || {
        world.keys(pane, ["Escape"]);
        let closed = || world.status("w")["activity"] != "blocked";
        (0..20).find(|_| closed() || world.gang(["wait", "w", "--timeout=25ms"]).run().code == 0)
    });
}

on_each!(mail_waits_behind_a_permission_dialog, [Sim, Claude, Codex], |harness| {
    let (world, pane) = asking(harness);
    arm(&world, harness, 0, &touch(&world, harness))();
    world.see(&pane, "esc to cancel");
    assert_eq!(world.status("w")["activity"], "blocked");
    let id = world.send("w", "behind the dialog", "queued");
    world.gang(["tick"]).run().ok();
    world.gang(["wait", "w", "--timeout", "0"]).run().exits(4);

    dismiss(&world, &pane);
    world.delivered(&id);
    assert_eq!(world.arrivals(harness, "] behind the dialog [/"), 1);
    assert!(!world.path("approved").exists());
});

/// Codex hands its queue back to the composer, as one draft, when a dialog is refused.
#[test]
fn mail_that_codex_had_queued_outlasts_the_refusal_of_a_dialog() {
    let (harness, tall) = (Harness::Codex, "line\n".repeat(70) + "last");
    let (world, pane) = asking(harness);
    let queues: [&[&str]; 3] = [&["alone"], &["first", "second\nof three", "third"], &["a", &tall]];
    for (round, texts) in queues.into_iter().enumerate() {
        let open = arm(&world, harness, round, &touch(&world, harness));
        let ids: Vec<_> = texts.iter().map(|text| world.send("w", text, "accepted")).collect();
        open();
        world.see(&pane, "esc to cancel");
        dismiss(&world, &pane);
        for (id, text) in ids.iter().zip(texts) {
            world.delivered(id);
            assert_eq!(world.arrivals(harness, &format!("] {text} [/")), 1);
        }
        world.idle("w");
    }
    assert!(!world.path("approved").exists());
}

/// Each round starts its sends at different offsets around the instant that a dialog opens.
fn race(harness: Harness, rounds: usize, call: impl Fn(&World) -> String) {
    const SENDS: usize = 4;
    let (world, pane) = asking(harness);
    let mut queued = 0;
    for round in 0..rounds {
        let open = arm(&world, harness, round, &call(&world));
        let ids = std::thread::scope(|scope| {
            let send = |n: usize| {
                let world = &world;
                scope.spawn(move || {
                    std::thread::sleep(Duration::from_millis((round * 7 % 80 + n * n * 8) as u64));
                    world.mail("w", &format!("racer {round}.{n}")).run().ok().sent()
                })
            };
            let senders: Vec<_> = (0..SENDS).map(send).collect();
            // Now and then the dialog is late enough to meet mail in the harness's own queue.
            std::thread::sleep(Duration::from_millis(if round % 5 == 4 {
                round as u64
            } else {
                0
            }));
            open();
            senders.into_iter().map(|sender| sender.join().unwrap()).collect::<Vec<_>>()
        });
        queued += ids.iter().filter(|sent| sent.receipt == "queued").count();
        world.see(&pane, "esc to cancel");
        assert!(!world.path("approved").exists(), "round {round} approved the dialog");
        dismiss(&world, &pane);
        for (n, sent) in ids.iter().enumerate() {
            world.delivered(&sent.id);
            assert_eq!(world.arrivals(harness, &format!("] racer {round}.{n} [/")), 1);
        }
        world.idle("w");
    }
    assert!(!world.path("approved").exists());
    println!("{queued} of {} sends found the dialog in their way", rounds * SENDS);
}

on_each!(two_hundred_sends_that_race_a_dialog_approve_nothing, [Sim, Claude, Codex], |harness| {
    race(harness, 50, |world| touch(world, harness));
});

fn question() -> String {
    let option = |label| serde_json::json!({"label": label, "description": label});
    let question = serde_json::json!({"questions": [{
        "question": "Which?", "header": "Pick", "multiSelect": false,
        "options": [option("red"), option("blue")],
    }]});
    format!("@@tool AskUserQuestion {question}")
}

#[test]
fn a_send_that_races_a_question_does_not_become_its_answer() {
    race(Harness::Claude, 12, |_| question());
}

/// Claude Code gives a permission hook less than half a second, which a busy machine can exceed.
#[test]
fn a_question_is_announced_by_a_hook_that_claude_waits_for() {
    let (world, pane) = asking(Harness::Claude);
    arm(&world, Harness::Claude, 0, &question())();
    world.see(&pane, "esc to cancel");
    let first = world.until("its announcement", || {
        let mut hooks = world.events_of("native_hook");
        hooks.retain(|hook| hook["status"] == "permission-requested");
        hooks.into_iter().next()
    });
    assert_eq!(first["native_event"], "PreToolUse");
}

fn startup_waits_for_a_person(world: &World, harness: Harness, answer: impl Fn(&str)) {
    let hitch = world.gang(["hitch", "w", "-c", harness.collar(), "-t", "the task"]).run().exits(4);
    assert_eq!(hitch.stdout, "w\tqueued\n");
    assert!(hitch.stderr.contains("gang attach w"), "{hitch}");
    let status = world.status("w");
    assert_eq!((&status["status"], &status["activity"]), (&"booting".into(), &"blocked".into()));
    let later = world.send("w", "sent meanwhile", "queued");

    answer(&world.pane("w"));
    world.delivered(&later);
    assert_eq!(world.arrivals(harness, "] the task [/"), 1);
    let order = world.events_of("delivery_succeeded");
    assert_eq!((order.len(), &order[1]["id"]), (2, &later.into()));
}

/// Presses a key until the screen shows that it was taken.
fn press_until(world: &World, pane: &str, key: &str, done: impl Fn(&str) -> bool) {
    world.until(&format!("{key} to take effect"), || {
        world.keys(pane, [key]);
        (0..100).find(|_| done(&world.screen(pane)))
    });
}

on_each!(a_trust_dialog_holds_the_task_until_it_is_answered, [Sim, Claude, Codex], |harness| {
    let mut world = World::new().with_setup(harness, &[Setup::Untrusted]);
    if harness == Harness::Sim {
        world.set_env("GANG_LAUNCH_ARGS", r#"{"sim": ["--fault", "late-trust"]}"#);
    }
    startup_waits_for_a_person(&world, harness, |pane| {
        if harness == Harness::Claude {
            press_until(&world, pane, "Down", |screen| screen.contains("❯ Yes"));
        }
        press_until(&world, pane, "Enter", |screen| !screen.contains(" · esc "));
    });
});

#[test]
fn the_hook_review_of_codex_holds_the_task_and_is_asked_only_once() {
    let world = World::new().with_setup(Harness::Codex, &[Setup::HookReview]);
    startup_waits_for_a_person(&world, Harness::Codex, |pane| trust_hooks(&world, pane));
    world.hitch("second", Harness::Codex);
}

pub fn trust_hooks(world: &World, pane: &str) {
    press_until(world, pane, "2", |screen| screen.contains("› 2."));
    press_until(world, pane, "Enter", |screen| !screen.contains("Hooks need review"));
}

#[test]
fn claude_code_sends_mail_unasked_and_asks_before_it_drops_an_agent() {
    let world = World::new().with(Harness::Claude);
    world.write("home/.claude/settings.json", r#"{"permissions": {"defaultMode": "default"}}"#);
    let pane = world.hitch("w", Harness::Claude);
    world.hitch("other", Harness::Sim);
    world.deliver("w", "@@run gang send other 'no dialog'");
    assert_eq!(world.arrivals(Harness::Sim, "] no dialog [/gang:w#"), 1);
    world.idle("w");
    world.deliver("w", "@@run gang drop other");
    world.see(&pane, "esc to cancel");
}
