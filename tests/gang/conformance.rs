//! Every bundled collar passes `gang collar check` on its real program, and they work as one team.

use std::fs;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::collars::with_collar;
use crate::support::command::Running;
use crate::support::model::Kind;
use crate::support::{Harness, Setup, World, on_each};

const PROBES: usize = 9;
const REAL: [Harness; 4] = [Harness::Claude, Harness::Codex, Harness::Gemini, Harness::Opencode];

/// The probes that did not pass, as `NAME FINDING`. Each has the rig's whole deadline to itself.
fn exceptions(check: Running) -> Vec<String> {
    let finding = |_| check.line().split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    let findings: Vec<_> = (0..PROBES).map(finding).inspect(|line| println!("{line}")).collect();
    check.wait().ok();
    findings.into_iter().filter(|line| !line.ends_with(" passed")).collect()
}

on_each!(the_collar_conforms, [Sim, Claude, Codex, Gemini, Opencode], |harness| {
    let world = World::new().with(harness);
    let check = world.gang(["collar", "check", harness.collar()]).spawn();
    let untitled = matches!(harness, Harness::Gemini | Harness::Opencode);
    assert_eq!(exceptions(check), Vec::from_iter(untitled.then_some("title skipped")));
    assert!(!world.path("state").exists() && !world.path("tmux.sock").exists());
});

#[test]
fn no_bundled_collar_is_left_out() {
    let collars = World::new().gang(["collars"]).run().ok().stdout;
    let listed: Vec<_> = collars.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(listed, [&REAL.map(Harness::collar)[..], &["sim"]].concat());
}

#[test]
fn a_harness_is_added_with_the_one_file_that_the_manual_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_to_string(root.join("docs/collars.md")).unwrap();
    let mut examples = manual.split("```cue\n").skip(1).filter_map(|rest| rest.split("```").next());
    let world = with_collar("parrot", examples.find(|cue| cue.contains("parrot")).unwrap());
    world.provide("node");
    fs::copy(root.join("tests/fixtures/parrot/parrot"), world.path("bin/parrot")).unwrap();

    let skipped = ["interrupt", "title", "compact", "resume", "clear"];
    let check = world.gang(["collar", "check", "parrot"]).spawn();
    assert_eq!(exceptions(check), skipped.map(|probe| format!("{probe} skipped")));

    world.gang(["hitch", "polly", "-c", "parrot"]).run().ok();
    world.hitch("w", Harness::Sim);
    assert!(world.as_agent("w", "gang send polly cracker").ends_with("delivered\nexit 0\n"));
    world.see(&world.pane("polly"), "] cracker [/gang:w#");
}

#[test]
fn a_collar_that_is_wrong_fails_the_probe_that_shows_it() {
    let world = with_collar("sim", r#"collar: launch: resume_args: ["sim", "--no-such-option"]"#);
    let check = world.gang(["collar", "check", "sim"]).run().exits(4);
    assert!(check.stdout.lines().last().unwrap().starts_with("resume     failed"), "{check}");
    assert!(check.stderr.contains("exited with status 2"), "{check}");
}

#[test]
fn hooks_that_await_review_make_the_check_unknown() {
    let world = World::new().with_setup(Harness::Codex, &[Setup::HookReview]);
    let check = world.gang(["collar", "check", "codex"]).run().exits(5);
    assert!(check.stdout.starts_with("launch     unknown"), "{check}");
    assert!(check.stderr.contains("Hooks need review"), "{check}");
}

#[test]
fn an_interrupted_check_leaves_nothing_behind() {
    let script = r#"["-c", "echo $GANG_TMUX_SOCKET $$ > started; exec sleep 600"]"#;
    let world =
        with_collar("sim", &format!(r#"collar: launch: {{command: "sh", args: {script}}}"#));
    let check = world.gang(["collar", "check", "sim"]).spawn();
    let started = world.until("the harness to start", || {
        fs::read_to_string(world.path("work/started")).ok().filter(|text| text.ends_with('\n'))
    });
    let (socket, pid) = started.trim().split_once(' ').unwrap();

    kill(Pid::from_raw(check.pid().cast_signed()), Signal::SIGINT).unwrap();
    assert_ne!(check.wait().code, 0);
    assert!(!Path::new(socket).parent().unwrap().exists());
    let pid = Pid::from_raw(pid.parse().unwrap());
    world.until("the harness to end", || kill(pid, None).err());
}

/// Has each agent mail the next with its own tools. Returns once the word is back at the first.
fn pass_round(world: &World, word: &str) {
    let mut body = format!("{word} is back");
    for (index, harness) in REAL.into_iter().enumerate().rev() {
        let next = REAL[(index + 1) % REAL.len()].collar();
        body = match harness {
            Harness::Codex => {
                format!("@@mcp gang send_message {}", serde_json::json!({"to": next, "body": body}))
            }
            _ => format!("@@run gang send {next} '{}'", body.replace('\'', r#"'"'"'"#)),
        };
    }
    let before = world.events_of("send_queued").len();
    world.deliver(REAL[0].collar(), &body);
    let hop = |n: usize| world.events_of("send_queued").into_iter().nth(before + 1 + n);
    for (n, from) in REAL.into_iter().enumerate() {
        let envelope = world.until("the next hop", || hop(n))["envelope"].take();
        assert_eq!(envelope["from"]["name"], from.collar());
        assert_eq!(envelope["to"], REAL[(n + 1) % REAL.len()].collar());
        world.until("its receipt", || {
            world.events_of("delivery_succeeded").into_iter().find(|it| it["id"] == envelope["id"])
        });
    }
    world.model().wait_for(&format!("] {word} is back [/gang:opencode#"));
    REAL.iter().for_each(|harness| world.idle(harness.collar()));
}

#[test]
fn four_harnesses_pass_mail_round_a_ring_and_each_is_compacted_interrupted_and_resumed() {
    let world = REAL.into_iter().fold(World::new(), World::with);
    let (model, names) = (world.model(), REAL.map(Harness::collar));
    REAL.into_iter().for_each(|harness| drop(world.hitch(harness.collar(), harness)));
    pass_round(&world, "alpha");

    let mut interrupted = Vec::new();
    for name in names {
        let compactions = || model.requests().iter().filter(|r| r.kind == Kind::Compaction).count();
        let before = compactions();
        world.gang(["compact", name, "--note", &format!("{name} goes on")]).run().ok();
        model.wait_for(&format!("{name} goes on"));
        assert!(compactions() > before, "{name}");
        world.idle(name);

        world.deliver(name, &format!("@@gate never-{name}"));
        interrupted.push(world.events_of("delivery_succeeded").pop().unwrap()["id"].take());
        model.wait_for(&format!("never-{name}"));
        world.gang(["interrupt", name]).run().ok();
        world.idle(name);
    }

    let sessions = || names.map(|name| world.status(name)["session_id"].take());
    let before = sessions();
    world.tmux(["kill-server"]);
    for name in names {
        world.gang(["restore", name]).run().ok();
        world.idle(name);
    }
    assert_eq!(sessions(), before);
    pass_round(&world, "bravo");

    // No dialog opened, so none was answered, and no input went astray.
    assert!(world.events_of("native_hook").iter().all(|it| it["status"] != "permission-requested"));
    for kind in ["hitch_blocked", "delivery_unverified"] {
        assert_eq!(world.events_of(kind).len(), 0, "{kind}");
    }
    // Claude Code takes back a prompt that is interrupted before any answer.
    assert!(world.events_of("delivery_failed").iter().all(|it| interrupted.contains(&it["id"])));
}
