//! People's own collars and overlays, and the schema that describes them.

use std::fs;
use std::path::{Path, PathBuf};

use gang::collar::cue;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::command::Output;
use crate::support::{Harness, World, tools};

const BUNDLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/collars");
const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/collars/schema.cue");
const MANUAL: &str = include_str!("../../docs/collars.md");
const SIM: &str = include_str!("../../collars/sim.cue");

/// A world whose GANG_COLLARS holds this one file.
pub fn with_collar(name: &str, text: &str) -> World {
    let mut world = World::new();
    world.write(format!("collars/{name}.cue"), text);
    world.set_env("GANG_COLLARS", world.path("collars"));
    world
}

fn bundled() -> Vec<PathBuf> {
    let files = fs::read_dir(BUNDLED).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension() == Some("cue".as_ref()) && path != SCHEMA).collect()
}

fn vet(world: &World, concrete: bool, file: &Path) -> Output {
    let cue = world.command(tools::find("cue"));
    cue.args(["vet", &format!("-c={concrete}"), SCHEMA]).args([file]).run()
}

#[test]
fn every_bundled_collar_is_built_in_and_fits_the_schema() {
    let world = World::new();
    let listed = world.gang(["collars"]).run().ok().stdout;
    assert_eq!(listed.lines().count(), bundled().len(), "{listed}");
    for file in bundled() {
        vet(&world, true, &file).ok();
    }
}

/// The JSON pointer of every struct in `value`.
fn structs(value: &Value, at: String) -> Vec<String> {
    let within = |(step, inner): (String, _)| structs(inner, format!("{at}/{step}"));
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name.replace('/', "~1"), field));
            fields.flat_map(within).chain([at.clone()]).collect()
        }
        Value::Array(items) => (0..).map(|i| i.to_string()).zip(items).flat_map(within).collect(),
        _ => Vec::new(),
    }
}

/// gang answers a stray field with all that it takes there, used by a bundled collar or not.
#[test]
fn the_schema_and_the_manual_have_every_field_that_gang_reads() {
    let schema = fs::read_to_string(SCHEMA).unwrap();
    let (quoted, mut checked) = (Regex::new(r"`(\w+)`").unwrap(), 0);
    for file in bundled() {
        let whole = cue::parse("f", &fs::read_to_string(file).unwrap()).unwrap().to_json();
        for place in structs(&whole["collar"], String::new()) {
            let mut collar = whole["collar"].clone();
            collar.pointer_mut(&place).unwrap()["z".repeat(50)] = json!(0);
            let read =
                cue::parse("f", &collar.to_string()).unwrap().decode::<gang::collar::Collar>();
            let hint = read.err().and_then(|error| error.hint).unwrap_or_default();
            for (_, [name]) in quoted.captures_iter(&hint).map(|groups| groups.extract()) {
                let declared = Regex::new(&format!(r"\b{name}[?!]?:")).unwrap().is_match(&schema);
                assert!(declared, "collars/schema.cue lacks `{name}`, a field of collar{place}");
                let told = Regex::new(&format!(r"[`.{{ ]{name}[`.,}}]")).unwrap().is_match(MANUAL);
                assert!(told, "docs/collars.md lacks `{name}`, a field of collar{place}");
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn gang_and_cue_vet_refuse_the_same_mistakes() {
    for (overlay, fault) in [
        ("colar: {}", "did you mean `collar`?"),
        ("collar: lanuch: {}", "did you mean `launch`?"),
        ("collar: launch: resume_arg: []", "did you mean `resume_args`?"),
        ("collar: primitives: submit: params: midturn: true", "did you mean `mid_turn`?"),
        ("collar: primitives: submit: parms: {}", "did you mean `params`?"),
        (r#"collar: primitives: submit: name: "readback""#, "did you mean `read-back`?"),
        (r#"collar: hooks: events: Stop: "turn-finish""#, "did you mean `turn-finished`?"),
        (r#"collar: hooks: fields: session: "session_id""#, "starts with `/`"),
        (r#"collar: launch: args: "-v""#, "collar.launch.args: expected a list"),
        ("collar: launch: args: [1]", "collar.launch.args[0]: "),
        ("collar: launch: command: 'sim'", "double quotes"),
        ("collar: launch: args: ['-v']", "double quotes"),
        (r#"collar: primitives: busy: params: wedge_after: "5""#, "1h30m"),
        (r#"collar: actions: erase_line: keys: ["C-m"]"#, "other than C-j and C-m"),
    ] {
        let world = with_collar("sim", &format!("// Mine.\n\n{overlay}\n"));
        for command in [&["collars"][..], &["hitch", "w", "-c", "sim"]] {
            world.gang(command).run().exits(1).says("/collars/sim.cue:3: ").says(fault);
        }
        assert!(!world.path("state").exists());
        vet(&world, false, &world.path("collars/sim.cue")).exits(1);
    }
}

#[test]
fn an_overlay_is_read_whatever_ends_its_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let world = with_collar("sim", &format!("// Mine.{end}collar: lanuch: {{}}{end}"));
        world.gang(["collars"]).run().exits(1).says("sim.cue:2: ");
    }
}

#[test]
fn what_a_schema_cannot_catch_is_refused_before_anything_starts() {
    for (overlay, fault) in [
        (r#"collar: primitives: busy: params: below: "(""#, "sim.cue:1: "),
        (r#"collar: launch: command: "a" | "b""#, "sim.cue:1: "),
        (r#"collar: launch: args: ["{{gnag}}"]"#, "{{gang}}"),
        (r#"collar: launch: resume_args: ["{{sesion}}"]"#, "{{session}}"),
        (r#"collar: launch: env: A: "{{agentdir}}""#, "{{agent_dir}}"),
    ] {
        let world = with_collar("sim", overlay);
        world.gang(["hitch", "w", "-c", "sim"]).run().exits(1).says(fault);
        assert!(!world.path("state").exists(), "{overlay}");
    }
}

#[test]
fn a_collar_that_is_broken_under_a_running_agent_is_blamed_and_its_mail_waits() {
    let world = with_collar("sim", "");
    let pane = world.hitch("w", Harness::Sim);
    let id = world.hold_mail("w", "later");
    for (overlay, cause) in [
        (r#"collar: nmae: "x""#, "sim.cue:1: "),
        (r#"collar: primitives: busy: params: below: "(""#, "`gang collars` says which"),
    ] {
        world.write("collars/sim.cue", overlay);
        for command in ["roster", "queue"] {
            let shown = world.gang([command]).run().ok().stdout;
            assert!(shown.contains(cause), "{shown}");
        }
        world.gang(["collars"]).run().exits(1).says("sim.cue:1: ");
    }
    world.write("collars/sim.cue", "");
    world.keys(&pane, ["C-u"]);
    world.delivered(&id);
}

#[test]
fn an_overlay_merges_structs_and_replaces_lists() {
    let overlay = "\u{feff}collar: name: \"mine\"\r\n\
        collar: launch: args: [\"sim\", \"--model\", \"laid-over\"]\r\n\
        collar: launch: env: MARK: \"é #{x} $HOME\"\r\n";
    let world = with_collar("sim", overlay);
    vet(&world, false, &world.path("collars/sim.cue")).ok();
    assert!(world.gang(["collars"]).run().ok().stdout.contains("bundled, with /"));

    world.hitch("w", Harness::Sim);
    assert_eq!(world.as_agent("w", r#"echo "$MARK""#), "é #{x} $HOME\nexit 0\n");
    let launched =
        world.as_agent("w", "ps -o args= -p $(tmux display -pt $TMUX_PANE '#{pane_pid}')");
    assert!(launched.contains("gang sim --model laid-over --"), "{launched}");
}

#[test]
fn only_another_name_discards_a_primitives_parameters() {
    // The bundled parameters let mail in during a turn.
    for (name, receipt) in [("one-write", "delivered"), ("read-back", "queued")] {
        let world = with_collar("sim", &format!(r#"collar: primitives: submit: name: "{name}""#));
        world.hitch("w", Harness::Sim);
        world.send("w", &format!("@@gate {}", world.path("gate").display()), "delivered");
        world.becomes("w", "busy");
        let id = world.send("w", "meanwhile", receipt);
        world.write("gate", "");
        world.delivered(&id);
    }
}

#[test]
fn a_new_name_needs_a_whole_collar() {
    let world = with_collar("mine", r#"collar: launch: command: "mine""#);
    let hitch = |name, collar| world.gang(["hitch", name, "-c", collar]).run();
    hitch("w", "mine").exits(1).says("mine.cue:1: ").says("missing field `hooks`");
    hitch("spared", "sim").ok();

    fs::copy(SCHEMA, world.path("collars/schema.cue")).unwrap();
    let json = cue::parse("f", SIM).unwrap().to_json();
    world.write("collars/mine.cue", format!("{json:#}"));
    let listed = world.gang(["collars"]).run().ok().stdout;
    assert!(listed.contains("/collars/mine.cue\n") && !listed.contains("schema"), "{listed}");
    assert_eq!(hitch("w", "mine").ok().stdout, "w\tdelivered\n");
    assert_eq!(world.status("w")["collar"], "mine");
}

#[test]
fn without_a_prompt_file_the_instructions_come_in_the_first_message() {
    let world = with_collar("sim", "collar: options: role_prompt_file: null");
    world.write("config/DOCTRINE.md", "Our doctrine.");
    world.gang(["hitch", "w", "-c", "sim", "-r", "worker", "-t", "Begin."]).run().ok();
    world.arrivals(Harness::Sim, "Begin.");
    let tag = Regex::new(r"(?m)^\[gang:(\w+)#[0-9a-f]{16}(?:-\w+)? (\w+)\] ").unwrap();
    let prompt = &world.sim_prompts()[0];
    let tags: Vec<_> =
        tag.captures_iter(prompt).map(|tag| tag.extract::<2>().1.join(" ")).collect();
    assert_eq!(tags, ["contract startup", "doctrine startup", "role startup", "hitch assignment"]);
}

#[test]
fn one_collars_variables_do_not_reach_or_rob_anothers_agents() {
    let mut world = with_collar("mine", &format!("{SIM}collar: launch: env: PROXY: \"collar's\""));
    world.set_env("PROXY", "operator's");
    world.hitch("plain", Harness::Sim);
    assert_eq!(world.as_agent("plain", "echo $PROXY"), "operator's\nexit 0\n");

    world.gang(["hitch", "w", "-c", "mine"]).run().ok();
    assert!(world.as_agent("w", "gang hitch child -c sim").ends_with("exit 0\n"));
    assert!(!world.as_agent("child", "echo $PROXY").contains("collar's"));
}

#[test]
fn a_missing_directory_of_collars_is_an_error() {
    let mut world = World::new();
    world.set_env("GANG_COLLARS", world.path("misspelt"));
    world.gang(["collars"]).run().exits(1).says("GANG_COLLARS");
    world.gang(["hitch", "w", "-c", "sim"]).run().exits(1).says("GANG_COLLARS");
}
