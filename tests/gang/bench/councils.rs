//! Councils of scripted agents that take five seconds over each turn.

use std::time::Instant;

use serde_json::json;

use super::{interleave, report, rounds, world};
use crate::support::Harness;

/// The judges agree, so each council has two.
const TURN: &str = r#"case $PWD in
    */judge-*) gang task vote --rank $(grep -H '^+c' _candidates/?.patch | sort -t: -k2 | cut -c13 | paste -sd, -);;
    *) echo ${PWD##*/} > file; gang task done;;
    esac"#;

#[test]
#[ignore = "a benchmark"]
fn councils_of_two_and_four() {
    let mut world = world(Harness::Sim);
    let then = format!("@@sleep 5 @@run sh {}", world.write("turn.sh", TURN).display());
    let rules = world.write("rules.json", json!([{"when": "", "then": then}]).to_string());
    world.set_env("GANG_LAUNCH_ARGS", json!({"sim": ["--script", rules]}).to_string());
    let setup =
        "git init -q && git -c user.name=U -c user.email=u@a.test commit -qm a --allow-empty";
    world.command("sh").args(["-c", setup]).run().ok();

    let times = interleave(&["sim,sim", "sim,sim,sim,sim"], rounds().div_ceil(10), |seats, _| {
        let start = Instant::now();
        let job = world.gang(["council", "Go", "--seats", seats, "--check", "true"]).run().ok();
        world.gang(["job", "watch", job.stdout.trim()]).run().ok();
        start.elapsed()
    });
    let ratio = times[1].median() / times[0].median();
    let target = format!("{ratio:.2}x a council of two");
    report("`council` of four, until it is ready", &times, &target, Some(ratio <= 1.2));
}
