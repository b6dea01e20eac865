//! install.sh, `gang upgrade` and `gang demo`, away from the checkout.

mod demo;
mod site;
mod upgrade;

use std::fs;
use std::path::Path;
use std::time::Duration;

use regex::Regex;

use self::site::{CURRENT, Site, cargo};
use crate::support::command::Command;

#[track_caller]
fn installs_and_plays(site: &Site, install: Command) {
    let output = install.args(["--demo"]).spawn().wait_up_to(Duration::from_hours(1)).ok();
    demo::assert_played(&output.says("is not on your PATH").stdout);
    assert_eq!(site.installed(), CURRENT);
    assert_eq!(site.files(), ["gang"]);
}

fn from_the_package(site: &Site) {
    let script = site.unpack_package().join("install.sh");
    installs_and_plays(site, site.world.command(script));
}

fn from_a_git_url(site: &Site) {
    let package = site.unpack_package();
    fs::rename(package.join("Cargo.toml.orig"), package.join("Cargo.toml")).unwrap();
    fs::rename(package, site.world.path("repo")).unwrap();
    site.commit();
    installs_and_plays(site, site.install().args([site.url()]));
}

#[test]
fn the_demo_plays_when_installed_from_the_package() {
    from_the_package(&Site::new());
}

#[test]
fn the_demo_plays_when_installed_from_a_git_url() {
    from_a_git_url(&Site::new());
}

#[test]
#[ignore = "it makes release builds: run it with `tests/run --release-install`"]
fn the_demo_plays_when_really_built_from_the_package_and_from_a_git_url() {
    from_the_package(&Site::with_real_cargo());
    from_a_git_url(&Site::with_real_cargo());
}

#[test]
fn the_package_holds_all_that_the_build_reads() {
    let site = Site::new();
    let package = site.unpack_package();
    let include = Regex::new(r#"include(?:_str|_bytes)?!\(\s*"([^"]+)""#).unwrap();
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut pending, mut included) = (vec![checkout.join("src")], 0);
    while let Some(path) = pending.pop() {
        let packed = package.join(path.strip_prefix(checkout).unwrap());
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs") {
            let source = fs::read_to_string(&packed).unwrap();
            let built = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for (_, [file]) in include.captures_iter(built).map(|groups| groups.extract()) {
                assert!(packed.with_file_name(file).is_file(), "{path:?} includes {file}");
                included += 1;
            }
        }
    }
    assert!(included > 0);
    // The installer builds with --locked.
    cargo(&package, ["tree", "--frozen", "--depth", "0"]);
}

#[test]
fn the_newest_stable_tag_is_installed_or_else_the_default_branch() {
    let site = Site::new();
    site.publish("8.0.0", None);
    site.install().args([site.url()]).run().ok();
    assert_eq!(site.installed(), "8.0.0");

    for (version, tag) in [("9.10.0", "v9.10.0"), ("9.9.0", "v9.9.0"), ("10.0.0", "v10.0.0-rc1")] {
        site.publish(version, Some(tag));
    }
    site.install().env("GANGLINE_REPO", "../repo").run().ok();
    assert_eq!(site.installed(), "9.10.0");
    assert!(site.world.path("home/.local/share/gangline/.git").is_dir());
}

#[test]
fn the_variables_say_where_things_go() {
    let site = Site::new();
    site.release("9.0.0");
    let install = site.install().args([site.url()]).env("CARGO_TARGET_DIR", "it's built");
    install.env("GANGLINE_BIN", "my #bin/").env("GANGLINE_HOME", "my \"copy\"").run().ok();
    for file in ["my #bin/gang", "my \"copy\"/Cargo.toml", "it's built/release/gang"] {
        assert!(site.world.path("work").join(file).is_file(), "{file}");
    }
    assert!(!site.world.path("home/.local").exists());
}

#[test]
fn the_status_line_is_installed_for_claude_or_on_request() {
    let site = Site::new();
    site.release("9.0.0");
    let installs = |install: Command| install.run().ok().stdout.contains("statusline --install");
    let install = || site.install().args([site.url()]);
    assert!(installs(install().env("GANGLINE_CLAUDE_STATUSLINE", "1")));
    assert!(!installs(install()));
    site.program("claude", "exit 1");
    assert!(installs(install()));
}

#[test]
fn a_missing_tmux_is_installed_and_a_missing_rust_is_explained() {
    let site = Site::new();
    site.release("9.0.0");
    site.hide("tmux");
    site.install().args([site.url()]).run().exits(1).says("cannot install tmux");
    site.program("brew", r#"echo "brew $*""#);
    assert!(site.install().args([site.url()]).run().ok().stdout.contains("brew install tmux"));

    site.hide("cargo");
    site.install().args([site.url()]).run().exits(1).says("rustup.rs");
}

#[test]
fn a_bad_source_is_explained_and_nothing_of_the_users_is_lost() {
    let site = Site::new();
    site.install().run().exits(2).says("give a git URL");
    site.install().args(["--force"]).run().exits(2).says("unknown option");
    site.install().args([site.url()]).run().exits(1).says("cannot read the repository");

    site.release("9.0.0");
    let notes = site.world.write("home/mine/notes", "mine");
    let occupied = site.install().args([site.url()]).env("GANGLINE_HOME", notes.parent().unwrap());
    occupied.run().exits(1).says("a new or empty directory");
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");

    site.install().args([site.url()]).run().ok();
    let edited = site.world.write("home/.local/share/gangline/program", "edited");
    site.release("9.1.0");
    site.install().run().exits(1).says("uncommitted changes");
    assert_eq!(fs::read_to_string(edited).unwrap(), "edited");
}
