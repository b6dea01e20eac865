//! Interrupts and titles.

use crate::support::{Harness, Setup, World, on_each};

on_each!(an_interrupt_stops_the_turn_and_then_gives_its_reason, [Sim, Claude, Codex], |harness| {
    let world = World::with_agent(harness);
    world.send("w", "@@say begun\n@@gate never", "delivered");
    world.see(&world.pane("w"), if harness == Harness::Sim { "● begun" } else { "..." });

    let sent = world.gang(["interrupt", "w", "-m", "wrong file"]).run().ok().sent();
    world.delivered(&sent.id);
    assert_eq!(world.arrivals(harness, "] wrong file [/gang:interrupt#"), 1);
    world.idle("w");

    // Escapes at an idle harness would open its history.
    for _ in 0..2 {
        assert_eq!(world.gang(["interrupt", "w"]).run().ok().stdout, "");
    }
    world.send("w", "still here", "delivered");
    assert_eq!(world.events_of("interrupt_completed").len(), 3);
});

on_each!(an_interrupt_does_not_answer_a_dialog, [Sim, Claude, Codex], |harness| {
    let world = World::new().with_setup(harness, &[Setup::AskPermission]);
    let pane = world.hitch("w", harness);
    let ask = if harness == Harness::Sim { "@@ask touch x" } else { "@@escalate touch x" };
    world.send("w", ask, "delivered");
    world.see(&pane, "esc to cancel");
    world.gang(["interrupt", "w", "-m", "stop"]).run().exits(4);
    assert_eq!(world.status("w")["activity"], "blocked");
    assert_eq!(world.gang(["queue"]).run().ok().stdout, "");
});

#[test]
fn an_agent_can_interrupt_itself() {
    let world = World::with_agent(Harness::Sim);
    world.send("w", "@@run gang interrupt -m enough\n@@gate never", "delivered");
    assert_eq!(world.arrivals(Harness::Sim, "] enough [/gang:interrupt#"), 1);
}

on_each!(a_conversation_is_titled_once_it_is_idle, [Sim, Claude, Codex], |harness| {
    let world = World::new().with(harness);
    world.gang(["hitch", "w", "-c", harness.collar(), "-t", "fix @it\nin detail"]).run().ok();
    world.idle("w");
    let pane = world.pane("w");
    let titled = |title: &str| {
        let shown = || world.tmux(["display", "-p", "-t", &pane, "#{pane_title}"]);
        world.until(title, || shown().find(title))
    };
    titled("w@gangline: fix @it");

    assert_eq!(world.gang(["title", "w", "#{pane_id} $HOME"]).run().ok().stdout, "submitted\n");
    titled("#{pane_id} $HOME");
    world.send("w", "next", "delivered");
    assert_eq!(world.arrivals(harness, "] next [/"), 1);
    world.gang(["title", "w", "two\nlines"]).run().exits(2);
});

#[test]
fn an_agent_titles_itself_when_its_turn_ends() {
    let world = World::new();
    world.gang(["hitch", "w", "-c", "sim", "--title", "given"]).run().ok();
    world.see(&world.pane("w"), "◆ given");
    assert_eq!(world.as_agent("w", "gang title mine"), "queued\nexit 0\n");
    world.see(&world.pane("w"), "◆ mine");
}
