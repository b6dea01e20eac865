//! The config file, the variables, and the files that replace an agent's instructions.

use std::os::unix::fs::symlink;

use crate::support::command::Command;
use crate::support::{Harness, World};

/// One line of `gang config`, less the name.
#[track_caller]
fn shown(world: &World, config: Command, name: &str) -> String {
    let stdout = config.run().ok().stdout.replace(world.path("").to_str().unwrap(), "/");
    let line = stdout.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    line.expect(&stdout).to_owned()
}

/// Hitches a scripted agent, and returns the standing instructions that it was launched with.
#[track_caller]
fn instructions(world: &World, name: &str, role: &str) -> String {
    world.gang(["hitch", name, "-c", "sim", "-r", role]).run().ok();
    let id = world.status(name)["hitch_id"].as_str().unwrap().to_owned();
    let prompt = world.path(format!("state/teams/gangline/agents/{id}/prompt.md"));
    std::fs::read_to_string(prompt).unwrap()
}

#[test]
fn a_flag_overrides_a_variable_which_overrides_the_file() {
    let world = World::new();
    let config = || world.gang(["config"]);
    let team = |config| shown(&world, config, "GANG_SESSION");
    assert_eq!(team(config()), "gangline\tdefault");
    world.write("config/config", "# mine\nGANG_SESSION=filed\n");
    assert_eq!(team(config()), "filed\t/config/config:2");
    assert_eq!(team(config().env("GANG_SESSION", "")), "filed\t/config/config:2");
    assert_eq!(team(config().env("GANG_SESSION", "set")), "set\tenvironment");
    assert_eq!(team(config().env("GANG_SESSION", "set").args(["--team=given"])), "given\tflag");
}

#[test]
fn the_directories_follow_xdg_and_then_home() {
    let world = World::new();
    for (name, xdg, default) in [
        ("GANG_CONFIG_DIR", "XDG_CONFIG_HOME", "/home/.config/gangline\tdefault"),
        ("GANG_STATE_ROOT", "XDG_STATE_HOME", "/home/.local/state/gangline\tdefault"),
    ] {
        let config = || world.gang(["config"]).env_remove(name);
        let dir = |config| shown(&world, config, name);
        assert_eq!(dir(config()), default);
        assert_eq!(dir(config().env(xdg, "relative")), default);
        assert_eq!(dir(config().env(xdg, world.path("xdg"))), "/xdg/gangline\tdefault");
        assert_eq!(dir(config().env(name, "~/mine")), "/home/mine\tenvironment");
        config().env_remove("HOME").run().exits(2).says(name);
    }
}

#[test]
fn the_file_is_read_however_it_was_saved() {
    let world = World::new();
    for text in [
        "# team\nGANG_SESSION=api",
        "\u{feff}# team\r\nGANG_SESSION=api\r\n\r\n",
        "# team\rGANG_SESSION=api\r",
        " \t\n\tGANG_SESSION = api \u{a0}\n  # done\n",
    ] {
        world.write("config/config", text);
        let team = shown(&world, world.gang(["config"]), "GANG_SESSION");
        assert_eq!(team, "api\t/config/config:2", "{text:?}");
    }
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line() {
    let world = World::new();
    for (line, cause) in [
        ("GANG_COLAR=sim", "did you mean GANG_COLLAR?"),
        ("gang_collar=sim", "did you mean GANG_COLLAR?"),
        ("export GANG_SESSION=api", "did you mean GANG_SESSION?"),
        ("GANG_STATE_ROOT=/x", "set it in the environment"),
        ("GANG_COLLAR", "not NAME=VALUE"),
        ("GANG_COLLAR=", "has no value"),
        ("GANG_COLLAR=\"sim\"", "in quotes"),
        ("GANG_COLLAR=sim # scripted", "`sim # scripted`"),
        ("GANG_BACKGROUND_IDLE_NOTICE=2h", "set twice"),
        ("GANG_SESSION=$(id)", "a team name"),
        ("GANG_COLLARS=collars", "absolute"),
        ("GANG_CAPACITY_TIMEOUT=0", "above zero"),
        ("GANG_CAPACITY_TIMEOUT=5", "1h30m"),
        (r#"GANG_LAUNCH_ARGS={"sim": "-v"}"#, "it takes JSON such as"),
    ] {
        world.write("config/config", format!("GANG_BACKGROUND_IDLE_NOTICE=1h\n\n{line}\n"));
        world.gang(["roster"]).run().exits(2).says("/config/config:3: ").says(cause);
    }
}

#[test]
fn a_bad_variable_is_named() {
    let world = World::new();
    for (name, value) in [
        ("GANG_SESSION", "a:b"),
        ("GANG_CONFIG_DIR", "relative"),
        ("GANG_TMUX", "./tmux"),
        ("GANG_LAUNCH_ARGS", "--verbose"),
        ("GANG_BACKGROUND_IDLE_NOTICE", "-1m"),
    ] {
        world.gang(["config"]).env(name, value).run().exits(2).says(name);
    }
    let misspelt = world.gang(["config"]).env("GANG_LAUNCH_ARGS", r#"{"smi": []}"#).run();
    misspelt.ok().says("GANG_LAUNCH_ARGS names `smi`, which is not a collar");
}

#[test]
fn a_file_that_cannot_be_read_is_not_taken_for_an_absent_one() {
    for file in ["config/config", "config/DOCTRINE.md", "config/CONTRACT.md"] {
        let world = World::new();
        let (path, up) = (world.path(file), || world.gang(["up", "-c", "sim"]).run());
        symlink("moved", &path).unwrap();
        up().exits(1).says(&format!("{file} is a link to nothing"));
        world.write("config/moved", b"\xff\xfe#\0");
        up().exits(1).says(&format!("{file} is not UTF-8"));
        world.write("config/moved", "#".repeat(5 << 20));
        up().exits(1).says("larger than 4 MiB");
        assert!(!world.path("state").exists());
    }
}

#[test]
fn the_file_chooses_the_team_the_collar_and_its_arguments() {
    let world = World::new();
    let script = world.write("a script.json", r#"[{"when": "ping", "then": "@@say pong"}]"#);
    let args = serde_json::json!({"sim": ["--script", script]});
    world.write(
        "config/config",
        format!("GANG_SESSION=api\nGANG_COLLAR=sim\nGANG_LAUNCH_ARGS={args}"),
    );
    world.gang(["up", "-t", "ping"]).run().ok();
    world.see(&world.pane("lead"), "pong");
    assert_eq!(world.tmux(["list-sessions", "-F", "#S"]), "api");
}

#[test]
fn gang_tmux_is_the_program_for_everything() {
    let mut world = World::new();
    std::fs::rename(world.path("bin/tmux"), world.path("home/other mux")).unwrap();
    symlink("/bin/false", world.path("bin/tmux")).unwrap();
    world.set_env("GANG_TMUX", "~/other mux");
    world.hitch("w", Harness::Sim);
    world.delivered(&world.mail("w", "later").args(["--at", "1s"]).run().ok().sent().id);
}

#[test]
fn files_replace_the_contract_and_briefs_and_add_doctrine() {
    let world = World::new();
    let bundled = instructions(&world, "a", "worker");
    assert!(bundled.contains("# Working in a gang team") && bundled.contains("# Role: worker"));

    world.write("config/CONTRACT.md", "\u{feff}Our contract.\r\n\r\nIn two parts.\r\n");
    world.write("config/DOCTRINE.md", "Our doctrine.\r\r");
    world.write("config/roles/worker.md", "Our worker.");
    assert_eq!(
        instructions(&world, "b", "worker"),
        "Our contract.\n\nIn two parts.\n\nYou are b, in the role worker, on the team gangline.\n\n\
         Our doctrine.\n\nOur worker.\n"
    );

    for blank in ["config/CONTRACT.md", "config/DOCTRINE.md", "config/roles/worker.md"] {
        world.write(blank, " \r\n");
    }
    let only_identity = "You are c, in the role worker, on the team gangline.\n";
    assert_eq!(instructions(&world, "c", "worker"), only_identity);
}

#[test]
fn a_file_adds_a_role() {
    let world = World::new();
    let file = world.write("config/roles/tester.md", "Break things.");
    for stray in ["notes.txt", ".#tester.md", "tester.md~"] {
        world.write(format!("config/roles/{stray}"), "");
    }
    let roles = world.gang(["roles"]).run().ok().stdout;
    let rows: Vec<Vec<_>> = roles.lines().map(|row| row.split_whitespace().collect()).collect();
    let own: Vec<_> = rows.iter().filter(|row| row[1] != "bundled").collect();
    assert_eq!(own, [&["tester", file.to_str().unwrap()]]);
    assert!(rows.contains(&vec!["lead", "bundled"]), "{roles}");
    assert!(instructions(&world, "t", "tester").ends_with("\n\nBreak things.\n"));

    let hitch = |role| world.gang(["hitch", "u", "-c", "sim", "-r", role]).run();
    hitch("testr").exits(2).says("did you mean `tester`?");
    hitch("../config").exits(2);
    world.write("config/roles/tester.md", "Break \x1b[2J things.");
    hitch("tester").exits(3).says("roles/tester.md");
}
