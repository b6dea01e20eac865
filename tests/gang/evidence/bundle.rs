//! Reads stay within the manifest's directory, and a bundle is whole or has no manifest.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use gang::model::text::sha256;
use serde_json::json;

use super::case::{Case, MANIFEST, evidence, record, verdict};
use crate::support::{Harness, World};

#[test]
fn paths_that_leave_and_files_that_never_end_are_refused() {
    let (world, case) = Case::committed_by(Harness::Sim);
    case.write(&world);
    // The bytes are the right ones, so only the way to them can be at fault.
    let outside = world.write("work/outside", &case.files["report"]);
    let inside = |name: &str| world.path("work/proof").join(name);
    for (target, link) in [("../outside", "out"), ("..", "up"), ("loop", "loop"), ("files", "in")] {
        symlink(target, inside(link)).unwrap();
    }
    symlink(&outside, inside("absolute")).unwrap();
    world.command("mkfifo").args(["proof/pipe"]).run().ok();
    let huge = 1 << 40;
    File::create(inside("huge")).unwrap().set_len(huge).unwrap();

    let at = |path: &str| case.declaring("report", "path", path);
    at("in/report").is(&world, "ci", "pass", "");
    let leaving = ["../outside", "files/../../outside", "out", "up/outside", "absolute", "loop"];
    let leaving = leaving.into_iter().chain(outside.to_str());
    for (broken, why) in leaving.map(|path| (at(path), "does not stay within")).chain([
        (at("pipe"), "not a regular file"),
        (at("files"), "not a regular file"),
        (at("huge"), "declared size"),
        (at("huge").declaring("report", "size", huge), "over 4 GiB"),
    ]) {
        broken.is(&world, "ci", "fail", why);
        assert!(evidence(&world, "collect", &[MANIFEST, "bundle"]).exits(3).stderr.contains(why));
    }
    case.declaring("jobs", "size", 17 << 20).is(&world, "ci", "fail", "over 16 MiB");

    case.write(&world);
    for (input, why) in [("proof/pipe", "not a regular file"), ("proof/huge", "larger than 4 MiB")]
    {
        for (verb, args) in [
            ("show", &[input][..]),
            ("collect", &[input, "bundle"]),
            ("record", &[MANIFEST, input, "bundle"]),
        ] {
            assert!(evidence(&world, verb, args).exits(3).stderr.contains(why));
        }
    }
    assert!(!world.path("work/bundle").exists());
}

#[test]
fn a_crash_at_any_step_leaves_a_whole_bundle_or_no_manifest() {
    let (world, case) = Case::committed_by(Harness::Sim);
    case.write(&world);
    world.write("work/none.json", "[]");
    let mut published = Vec::new();
    for step in 1.. {
        let bundle = format!("bundle-{step}");
        let args = ["evidence", "record", "--assignment", "job", MANIFEST, "none.json", &bundle];
        let output = world.gang(args).env("GANG_CRASH_AT", format!("bundle-step:{step}")).run();
        if output.code == 0 {
            break;
        }
        output.exits(128 + 9);
        let kept = |name| fs::read(world.path("work").join(&bundle).join(name));
        published.push(kept("manifest.json").is_ok());
        if published[step - 1] {
            verdict(&world, "deployment", &format!("{bundle}/manifest.json"), "pass", "");
            assert_eq!(
                kept("source-manifest.json").unwrap(),
                case.manifest().to_string().as_bytes()
            );
            assert_eq!(kept("imported-records.json").unwrap(), b"[]");
        }
        evidence(&world, "collect", &[MANIFEST, &bundle]).exits(3);
    }
    // Two directories, each file before and after its bytes, and the sync; only then the link.
    let unpublished = 2 + 2 * (case.files.len() + 3) + 1;
    assert_eq!(published, [vec![false; unpublished], vec![true]].concat());
}

#[test]
fn a_bundle_is_private_and_takes_new_records_but_no_conflicting_one() {
    let (world, mut case) = (World::new(), Case::empty());
    for id in ["kept", "private", "lost"] {
        case.file(id, id);
    }
    let case = case.declaring("private", "status", "withheld").declaring("private", "path", "../x");
    let case = case.declaring("lost", "status", "unavailable");
    case.write(&world);
    let bytes = b"\xff\0\r\n";
    world.write("work/proof/late", bytes);
    let late = json!({"path": "late", "sha256": sha256(bytes), "size": 4, "status": "available"});
    let records = json!([case.manifest()["records"][0], record("late", "artifact", late.clone())]);
    world.write("work/more.json", format!("{records:#}"));

    let printed = evidence(&world, "record", &[MANIFEST, "more.json", "bundle"]).ok().json();
    let read = |path: &str| fs::read(world.path("work").join(path)).unwrap();
    let expected = json!({
        "status": "collected", "copied_artifacts": 2, "withheld_artifacts": 1,
        "unavailable_artifacts": 1, "manifest_sha256": sha256(read("bundle/manifest.json")),
        "input_manifest_sha256": sha256(read(MANIFEST)),
    });
    assert_eq!(printed, expected);
    assert_eq!(read("bundle/artifacts/late"), bytes);
    assert_eq!(read("bundle/imported-records.json"), read("more.json"));
    let found = world.command("find").args(["bundle"]).run().ok().stdout;
    let mode = |path| world.path("work").join(path).metadata().unwrap().permissions().mode();
    let mut listing: Vec<_> = found.lines().map(|p| format!("{p} {:o}", mode(p) & 0o777)).collect();
    listing.sort();
    insta::assert_snapshot!(listing.join("\n"), @r"
    bundle 700
    bundle/artifacts 700
    bundle/artifacts/kept 600
    bundle/artifacts/late 600
    bundle/imported-records.json 600
    bundle/manifest-content.json 600
    bundle/manifest.json 600
    bundle/source-manifest.json 600
    ");

    world.write("work/more.json", json!([record("kept", "artifact", late)]).to_string());
    evidence(&world, "record", &[MANIFEST, "more.json", "new"]).exits(3);
    evidence(&world, "collect", &["--require", "ci", MANIFEST, "new"]).exits(2);
    for broken in [
        case.with("top/scope/assignment", "other"),
        case.declaring("kept", "sha256", sha256("other")),
        case.declaring("kept", "path", "missing"),
    ] {
        broken.write(&world);
        evidence(&world, "collect", &[MANIFEST, "new"]).exits(3);
    }
    assert!(!world.path("work/new").exists());
}
