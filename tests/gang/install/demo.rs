//! The demo, with and without a terminal.

use std::fs;
use std::path::Path;

use super::site::Site;
use crate::support::tools;

#[track_caller]
pub fn assert_played(text: &str) {
    assert!(text.contains("scripted") && text.contains("gang up"), "{text}");
    let routes = text.lines().filter_map(|line| Some(line.split_once(" delivered ")?.0.trim()));
    assert_eq!(
        routes.collect::<Vec<_>>().join(", "),
        "you -> lead, lead -> worker, worker -> reviewer, reviewer -> worker, \
         worker -> reviewer, reviewer -> lead"
    );
}

/// A machine whose tmux notes each home directory that it is run with, the demo's among them.
fn observed() -> Site {
    let site = Site::new();
    let (note, tmux) = (site.world.path("demo"), tools::find("tmux"));
    let script = format!(r#"echo "$HOME" >>'{}'; exec '{}' "$@""#, note.display(), tmux.display());
    site.program("tmux", &script);
    site
}

#[track_caller]
fn assert_left_nothing(site: &Site) {
    let note = fs::read_to_string(site.world.path("demo")).unwrap();
    let dir = note.lines().find(|home| home.contains("gang-demo-")).unwrap();
    let home = std::ffi::OsString::from(format!("HOME={dir}"));
    site.world.until("the demo's processes to end", || {
        let system = sysinfo::System::new_all().unwrap();
        system.processes().values().all(|process| !process.environ().contains(&home)).then_some(())
    });
    assert!(!Path::new(dir).exists(), "{dir}");
    assert!(!site.world.path("state").exists());
    assert_eq!(fs::read_dir(site.world.path("home")).unwrap().count(), 0);
}

#[test]
fn it_ignores_the_users_settings_and_leaves_nothing() {
    let site = observed();
    site.world.write("config/config", "broken");
    assert_played(&site.world.command(tools::GANG).args(["demo"]).run().ok().stdout);
    assert_left_nothing(&site);
}

#[test]
fn on_a_terminal_it_is_watched_in_three_panes() {
    let site = observed();
    let script = r#""$0" demo; echo exit $?; cat"#;
    let new = ["new", "-dPF", "#{pane_id}", "-x160", "-y50", "sh", "-c", script, tools::GANG];
    let pane = site.world.tmux(new);
    site.world.until("the three panes", || {
        let screen = site.world.screen(&pane);
        (screen.matches('❯').count() >= 3 && screen.contains("reviewer")).then_some(())
    });
    site.world.see(&pane, "exit 0");
    assert_played(&site.world.screen(&pane));
    assert_left_nothing(&site);
}

#[test]
fn ctrl_c_ends_it_early() {
    let site = observed();
    let script = r#""$0" demo; echo exit $?; cat"#;
    let pane = site.world.tmux(["new", "-dPF", "#{pane_id}", "sh", "-c", script, tools::GANG]);
    site.world.see(&pane, "Ctrl-C ends the demo");
    site.world.keys(&pane, ["C-c"]);
    site.world.see(&pane, "exit 0");
    assert!(!site.world.screen(&pane).contains("Accepted"));
    assert_left_nothing(&site);
}

#[test]
fn without_tmux_it_says_so() {
    let site = Site::new();
    site.hide("tmux");
    site.world.command(tools::GANG).args(["demo"]).run().exits(1).says("install");
}
