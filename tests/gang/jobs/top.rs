//! Jobs on the dashboard and in the alerts.

use serde_json::json;

use super::{adds, world};
use crate::support::{Harness, World};

#[track_caller]
fn alerts(world: &World, count: usize) -> Vec<String> {
    let heard = world.until("the alerts", || {
        let heard = std::fs::read_to_string(world.path("home/heard")).ok()?;
        (heard.lines().count() >= count).then_some(heard)
    });
    assert_eq!(world.events_of("alert").len(), count);
    heard.lines().map(str::to_owned).collect()
}

fn notifying() -> World {
    let world = world();
    world.write("config/config", "GANG_NOTIFY=echo \"$GANG_ALERT\" >>~/heard");
    world
}

#[test]
fn a_job_is_answered_read_and_landed_by_keys() {
    let world = notifying();
    let plan = world.plan(json!({
        "ask": {"brief": "@@run gang task ask 'Tabs or spaces?'"},
        "then": {"brief": adds("second"), "after": ["ask"]},
    }));
    let job = world.dispatch(["--plan", &plan]);
    let pane = world.console((80, 24), "gang top");
    world.see(&pane, "1 job needs you →");
    world.keys(&pane, ["Right", "v"]);
    world.see(&pane, "has nothing staged");
    world.keys(&pane, ["n"]);
    for text in ["▌ · ask", "    → then", "after ask", "ask asks: Tabs or spaces?"] {
        world.see(&pane, text);
    }
    assert!(alerts(&world, 1)[0].contains(&format!("job {} needs you: ask asks: Tabs", job.id)));

    world.keys(&pane, ["r"]);
    world.type_text(
        &pane,
        "@@run printf 'a\\033[2Jb\\n' > first; gang task ack q1; gang task done\r",
    );
    world.see(&pane, "Answered ask");
    job.ready();
    assert!(alerts(&world, 2)[1].contains("is ready to land"));

    // What is approved is what was read, and not what has been staged since.
    world.keys(&pane, ["v"]);
    world.see(&pane, "+a\u{fffd}[2Jb");
    world.see(&pane, "+second");
    world.commit("work", "meanwhile", "text\n");
    job.to("validate").run().ok();
    job.ready();
    let before = world.git("work", "rev-parse HEAD");
    world.keys(&pane, ["l", "y"]);
    world.see(&pane, "that is not the digest");
    assert_eq!(world.git("work", "rev-parse HEAD"), before);

    world.keys(&pane, ["v"]);
    world.see(&pane, "+second");
    world.keys(&pane, ["l", "y"]);
    world.see(&pane, "Landed job");
    world.see(&pane, "No job is open");
    assert_eq!(world.read("work/second"), "second\n");
}

#[test]
fn a_coordinator_spares_the_operator_all_but_the_landing() {
    let world = notifying();
    world.dispatch(["@@run gang task fail 'No way'"]).stops(3);
    assert!(alerts(&world, 1)[0].contains("has failed: work failed"));

    world.hitch("boss", Harness::Sim);
    world.write("intent", "@@run gang task ask 'Which?'");
    let said = world.as_agent("boss", "gang dispatch \"$(cat ../intent)\" 2>/dev/null");
    let job = super::Job { world: &world, id: said.lines().next().unwrap().to_owned() };
    job.stops(4);
    job.to("respond")
        .args(["work", &format!("@@run gang task ack q1; {}", &adds("x")[6..])])
        .run()
        .ok();
    job.ready();
    assert!(alerts(&world, 2)[1].contains("is ready to land"));
}
