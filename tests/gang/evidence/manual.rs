//! The manual's examples, run as they are written.

use serde_json::Value;

use super::case::{Case, verdict};
use crate::support::{Harness, World};

fn example(page: &str) -> &str {
    page.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0
}

#[test]
fn the_evidence_example_makes_a_bundle_that_passes() {
    let (world, case) = Case::committed_by(Harness::Sim);
    world.write("work/repo/proof/transcript", &case.files["transcript"]);
    world.write("work/repo/proof/report", "Looks right.\n");
    world.write("work/repo/proof/jobs", &case.files["jobs"]);
    let text = |id: &str, key: &str| case.get(id)[key].as_str().unwrap();
    world
        .command("sh")
        .args(["-ec", example(include_str!("../../../docs/evidence.md"))])
        .cwd(world.path("work/repo"))
        .env("HARNESS", text("run", "harness"))
        .env("SESSION", text("run", "session"))
        .env("TURN", text("run", "turn"))
        .env("CALL", text("code", "native_call"))
        .run()
        .ok();
    verdict(&world, "ci", "bundle/manifest.json", "pass", "");
}

#[test]
fn the_log_example_verifies_and_projects_a_retained_log() {
    let world = World::with_agent(Harness::Sim);
    let script = example(include_str!("../../../docs/log.md"));
    let output = world.command("sh").args(["-ec", script]).run().ok();
    let [bound, verified, page, summary] = output.stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{output:?}")
    };
    let json = |line| serde_json::from_str::<Value>(line).unwrap();
    assert!(verified.starts_with("verified "), "{verified}");
    assert_eq!(json(page)["events"][0]["hitch_id"], json(bound)["hitch_id"]);
    assert_eq!(json(summary)["subjects"][0]["name"], "w");
}
