//! The config file, the variables, and the files that replace an agent's instructions.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::command::Command;
use crate::support::{Harness, World, processes};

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
        "# team\rGANG_SESSION=api\n",
        "# team\r\r\nGANG_SESSION=api\r\r\n",
        "# joined to another file\n\u{feff}GANG_SESSION=api\u{200b}\n",
        " \t\n\tGANG_SESSION = api \u{a0}\n  # done\n",
    ] {
        world.write("config/config", text);
        let team = shown(&world, world.gang(["config"]), "GANG_SESSION");
        assert_eq!(team, "api\t/config/config:2", "{text:?}");
    }
}

#[test]
fn a_command_keeps_the_quotes_that_its_shell_needs() {
    let world = World::new();
    let ring = world.write("home/my tools/ring", "").display().to_string();
    for command in [format!("'{ring}'"), r#""$HOME/my tools/ring" "an alert""#.to_owned()] {
        world.write("config/config", format!("GANG_NOTIFY={command}\n"));
        let listed = world.gang(["config"]).run().ok().stdout;
        assert!(listed.contains(&format!("\nGANG_NOTIFY={command}\t")), "{listed}");
    }
}

#[test]
fn a_variable_is_read_without_the_line_end_of_the_file_that_set_it() {
    let world = World::new();
    for (name, value, meant) in [
        ("GANG_SESSION", "api\r", "api"),
        ("GANG_STATE_ROOT", "~/state\r", "/home/state"),
        ("GANG_CONFIG_DIR", " ~/config \r", "/home/config"),
    ] {
        let config = world.gang(["config"]).env(name, value);
        assert_eq!(shown(&world, config, name), format!("{meant}\tenvironment"));
    }
}

#[test]
fn a_tilde_that_no_shell_has_read_is_the_home_directory() {
    let world = World::new();
    world.write("home/mes idées/.keep", "");
    symlink(world.path("bin/gang"), world.path("home/harness")).unwrap();
    world.overlay(Harness::Sim, r#"launch: command: "~/harness""#);
    world.gang(["hitch", "w", "-c", "sim", "--dir=~/mes idées"]).run().ok();
    let dir = world.path("home/mes idées");
    assert_eq!(world.as_agent("w", "pwd"), format!("{}\nexit 0\n", dir.display()));

    let key = world.gang(["sender", "add", "ci"]).run().ok().stdout;
    std::fs::copy(key.trim_end(), world.path("home/key")).unwrap();
    let send = || world.gang(["send", "w", "--as", "ci", "~/text"]);
    send().args(["--credential=~/key"]).run().ok();
    send().env("GANG_SENDER_CREDENTIAL", "~/key").run().ok();
    assert_eq!(
        world.events_of("send_queued").pop().unwrap()["envelope"]["message"]["text"],
        "~/text"
    );
}

#[test]
fn a_users_own_settings_file_takes_effect_and_is_in_no_command_line() {
    let mut world = World::new().with(Harness::Claude);
    world.set_env("GANG_LAUNCH_ARGS", r#"{"claude": ["--settings", "~/mes réglages.json"]}"#);
    let path = world.path("home/mes réglages.json");
    world.gang(["hitch", "w"]).run().exits(1).says(path.to_str().unwrap());

    let hook = format!("printenv API_TOKEN >{}", world.path("seen").display());
    let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": hook}]}]});
    let settings = json!({"env": {"API_TOKEN": "a-made-up-secret"}, "hooks": hooks});
    world.write(path, format!("\u{feff}{settings:#}\r\n"));
    world.hitch("w", Harness::Claude);
    let seen = || std::fs::read_to_string(world.path("seen")).ok().filter(|it| !it.is_empty());
    assert_eq!(world.until("the user's hook", seen), "a-made-up-secret\n");
    let public: String = processes(&world).into_iter().map(|process| process.argv).collect();
    assert!(public.contains("--settings") && !public.contains("a-made-up-secret"), "{public}");
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line() {
    let world = World::new();
    for (line, cause) in [
        ("GANG_COLAR=sim", "did you mean GANG_COLLAR?"),
        ("gang_collar=sim", "did you mean GANG_COLLAR?"),
        ("export GANG_SESSION=api", "did you mean GANG_SESSION?"),
        ("GANG_STATE_ROOT=/x", "set it in the environment"),
        ("GANG_SENDER_CREDENTIAL=/x", "set it in the environment"),
        ("GANG_NOTIFY='notify-send gang'", "in quotes"),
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
        ("GANG_STATE_ROOT", "/a:b"),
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
        world.write("config/moved", b"# Latin-1\n# caf\xe9\n");
        up().exits(1).says("is not UTF-8 text, at line 2");
        world.write("config/moved", "#".repeat(5 << 20));
        up().exits(1).says("larger than 4 MiB");
        assert!(!world.path("state").exists());
    }
}

#[test]
fn the_file_chooses_the_team_the_collar_and_its_arguments() {
    let world = World::new();
    let script = world.write("a script.json", r#"[{"when": "ping", "then": "@@say pong"}]"#);
    let args = json!({"sim": ["--script", script]});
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
fn a_contract_may_show_an_envelope_and_cannot_forge_one() {
    const EXAMPLE: &str = "Mail looks like [gang:NAME#TOKEN] this [/gang:NAME#TOKEN].";
    let world = World::new();
    world.write("config/CONTRACT.md", EXAMPLE);
    assert!(instructions(&world, "a", "worker").starts_with(EXAMPLE));

    world.overlay(Harness::Sim, "options: role_prompt_file: null");
    world.hitch("b", Harness::Sim);
    assert_eq!(world.arrivals(Harness::Sim, "like gang:NAME#TOKEN] this /gang:NAME#TOKEN]."), 1);
}

#[test]
fn a_file_that_is_passed_over_for_its_name_is_pointed_out() {
    let mut world = World::new();
    for quiet in ["CONTRACT.md.off", "notes.txt", "roles/tester.md", "roles/.#tester.md"] {
        world.write(format!("config/{quiet}"), "");
    }
    assert_eq!(world.gang(["config"]).run().ok().stderr, "");
    world.write("config/collars/sim.CUE.txt", "");
    world.gang(["collars"]).run().ok().says("config/collars is not read; set GANG_COLLARS");

    world.set_env("GANG_COLLARS", world.path("config/collars"));
    let misnamed = [
        ("config.txt", "name it config"),
        ("doctrine.md", "name it DOCTRINE.md"),
        ("roles/Lead.md", "name it lead.md"),
        ("roles/rédacteur.md", "name it with ASCII letters, digits, `-` and `_`"),
        ("collars/sim.CUE.txt", "name it sim.cue"),
    ];
    let warning = |(file, fix)| {
        let path = world.write(format!("config/{file}"), "");
        format!("warning: {} is not read; {fix}\n", path.display())
    };
    let warnings = misnamed.map(warning).concat();
    for command in [&["config"][..], &["roles"], &["up", "-c", "sim"]] {
        assert_eq!(world.gang(command).run().ok().stderr, warnings);
    }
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
