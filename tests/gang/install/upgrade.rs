//! `gang upgrade` against a local repository and local prebuilt releases.

use std::fs;

use super::site::{CURRENT, Site};

/// A machine on which the gang under test was installed from its repository.
fn installed() -> Site {
    let site = Site::new();
    site.release(CURRENT);
    site.install().args([site.url()]).run().ok();
    site
}

#[test]
fn a_current_gang_asks_nothing_and_changes_nothing() {
    let site = installed();
    site.hide("cargo");
    let output = site.gang(["upgrade"]).run().ok().says("up to date");
    assert_eq!(output.stdout, format!("installed\t{CURRENT}\nlatest\t{CURRENT}\n"));

    let older = Site::new();
    older.release("0.0.1");
    site.gang(["upgrade", "-y"]).env("GANGLINE_REPO", older.url()).run().ok().says("up to date");
    assert_eq!(site.installed(), CURRENT);
}

#[test]
fn without_a_terminal_an_upgrade_needs_yes() {
    let site = installed();
    site.release("90.0.0");
    let refused = site.gang(["upgrade"]).stdin("y\n").run().exits(3).says("--yes");
    assert_eq!(refused.stdout, format!("installed\t{CURRENT}\nlatest\t90.0.0\n"));
    assert_eq!(site.installed(), CURRENT);

    site.gang(["upgrade", "-y"]).run().ok();
    assert_eq!((site.installed(), site.files()), ("90.0.0".into(), vec!["gang".into()]));
}

#[test]
fn on_a_terminal_the_answer_is_no_unless_it_is_yes() {
    let site = installed();
    site.release("90.0.0");
    let script = format!("{} upgrade; echo exit $?; cat", site.gang_path().display());
    for (answer, end, version) in [("\r", "exit 3", CURRENT), ("y\r", "exit 0", "90.0.0")] {
        let pane = site.world.tmux(["new", "-dPF", "#{pane_id}", "sh", "-c", &script]);
        site.world.see(&pane, "Upgrade gang to 90.0.0? [y/N]");
        site.world.type_text(&pane, answer);
        site.world.see(&pane, end);
        assert_eq!(site.installed(), version);
    }
}

#[test]
fn the_gang_that_is_run_is_the_one_replaced() {
    let site = installed();
    site.release("90.0.0");
    let moved = site.world.write("other bin/gang", "");
    fs::rename(site.gang_path(), &moved).unwrap();
    site.world.command(&moved).args(["upgrade", "-y"]).run().ok();
    assert_eq!(site.world.command(moved).args(["version"]).run().stdout, "gang 90.0.0\n");
    assert!(site.files().is_empty());
}

#[test]
fn a_failed_upgrade_leaves_the_old_binary() {
    let site = installed();
    site.release("90.0.0");
    for (cargo, cause) in [
        ("exit 101", "the build failed"),
        (r#"rm "$5/release/gang""#, "release/gang"),
        (r#"echo 'exit 1' >"$5/release/gang""#, "does not run"),
    ] {
        site.program("cargo", cargo);
        site.gang(["upgrade", "-y"]).run().exits(1).says(cause).says("the upgrade failed");
        assert_eq!((site.installed(), site.files()), (CURRENT.into(), vec!["gang".into()]));
    }

    fs::remove_dir_all(site.world.path("repo")).unwrap();
    site.gang(["upgrade", "-y"]).run().exits(1).says("cannot read the repository");
    assert_eq!(site.installed(), CURRENT);
}

#[test]
fn an_upgrade_needs_a_repository_that_has_a_release() {
    let site = installed();
    let untagged = Site::new();
    untagged.publish("90.0.0", None);
    let upgrade = || site.gang(["upgrade", "-y"]);
    upgrade().env("GANGLINE_REPO", untagged.url()).run().exits(1).says("no vX.Y.Z tag");
    upgrade().env("GANGLINE_HOME", "nowhere").run().exits(3).says("GANGLINE_REPO");
}

#[test]
fn a_prebuilt_release_is_used_only_if_it_matches_its_checksum() {
    let site = installed();
    site.release("90.0.0");
    site.hide("cargo");
    site.stand_in("tmp/gang", "90.0.0");
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    let name = format!("releases/v90.0.0/gang-{}-{system}.tar.gz", std::env::consts::ARCH);
    let archive = site.world.write(&name, "");
    let tar = site.world.command("tar").cwd(site.world.path("tmp"));
    tar.args(["-czf".as_ref(), archive.as_os_str(), "gang".as_ref()]).run().ok();
    let base = format!("file://{}", site.world.path("releases").display());
    let upgrade = || site.gang(["upgrade", "-y"]).env("GANGLINE_RELEASE_BASE_URL", &base).run();

    upgrade().exits(1).says("cannot be downloaded with its checksum; building from source");
    site.world.write(format!("{name}.sha256"), "0".repeat(64));
    upgrade().exits(1).says("does not match its checksum");
    assert_eq!(site.installed(), CURRENT);

    let sum = gang::model::text::sha256(fs::read(archive).unwrap());
    site.world.write(format!("{name}.sha256"), format!("{sum}  gang.tar.gz\n"));
    upgrade().ok();
    assert_eq!(site.installed(), "90.0.0");
}

#[test]
fn a_team_runs_on_through_an_upgrade() {
    let site = installed();
    site.gang(["hitch", "w", "-c", "sim"]).run().ok();
    // The new release builds to the same program, in a new file.
    site.world.write("repo/NEWS", "");
    site.commit();
    site.tag("v90.0.0");
    site.gang(["upgrade", "-y"]).run().ok().says("installed");

    let sent = site.gang(["send", "w", "hello", "--from", "op", "--at", "1s"]).run().ok().sent();
    let receipt = site.gang(["receipt", &sent.id, "--wait", "55s"]).run().ok();
    assert_eq!(receipt.sent().receipt, "delivered");
}
