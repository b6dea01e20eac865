//! What is particular to the collars that have no option for hooks, and so bring files of their own.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::support::{Harness, Setup, TIMEOUT, World, on_each};

/// Gives the harness a hook, instructions and settings of the user's. Returns the files.
fn personalise(world: &mut World, harness: Harness) -> Vec<&'static str> {
    let ran = world.path("their-hook-ran");
    if harness == Harness::Gemini {
        let settings = "home/.gemini/settings.json";
        let hook = json!({"type": "command", "command": format!("touch {}", ran.display())});
        let hooks = json!({"BeforeAgent": [{"hooks": [hook]}]});
        let rest = fs::read_to_string(world.path(settings)).unwrap().split_off(1);
        world.write(settings, format!("// Mine.\r\n{{\"hooks\": {hooks},\r\n{rest}"));
        world.write("home/.gemini/GEMINI.md", "Answer in rhyme.");
        let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'gang hitch'\n\
                    decision = 'allow'\npriority = 100\n";
        world.write("home/.gemini/policies/mine.toml", rule);
        return vec![settings, "home/.gemini/GEMINI.md", "home/.gemini/trustedFolders.json"];
    }
    let plugin = format!(
        "import {{ writeFileSync }} from 'node:fs';\n\
         export const Mine = async () => ({{'chat.message': async () => writeFileSync({ran:?}, '')}});"
    );
    let (plugin, rhyme) =
        (world.write("mine.js", plugin), world.write("rhyme.md", "Answer in rhyme."));
    let config = json!({"plugin": [plugin], "instructions": [rhyme]});
    world.set_env("OPENCODE_CONFIG_CONTENT", config.to_string());
    vec!["home/.config/opencode/opencode.json"]
}

on_each!(an_agent_sends_mail_and_the_users_setup_survives, [Gemini, Opencode], |harness| {
    let mut world = World::new().with(harness);
    let files = personalise(&mut world, harness);
    let contents = || files.iter().map(|file| fs::read(world.path(file)).unwrap()).collect();
    let before: Vec<_> = contents();
    let shown = "env | grep -E '^(GEMINI_CLI_[HT]|OPENCODE|GANG_AGENT_BEFORE)' | sort";
    let outside = world.command("sh").args(["-c", shown]).run().stdout;

    world.gang(["hitch", "w", "-c", harness.collar(), "-r", "reviewer"]).run().ok();
    let system = &world.model().wait_for("startup]").system;
    for part in ["# Working in a gang team", "# Role: reviewer", "Answer in rhyme."] {
        assert_eq!(system.matches(part).count(), 1, "{part}");
    }
    assert!(world.path("their-hook-ran").exists());

    // An agent that it hitches gets the user's variables, and not this one's.
    world.idle("w");
    world.deliver("w", "@@run gang hitch peer -c sim");
    world.model().wait_for_result("delivered");
    assert_eq!(world.as_agent("peer", shown), format!("{outside}exit 0\n"));

    world.idle("w");
    world.deliver("w", "@@run gang send peer 'hello, peer'");
    world.arrivals(Harness::Sim, "] hello, peer [/gang:w#");

    world.write("work/notes/private-plan.md", "the plan itself");
    let long = format!("see @notes/private-plan.md and @plan\n{}end\\", "a line\n".repeat(9000));
    world.idle("w");
    world.deliver("w", &long);
    let request = world.model().wait_for(&long);
    assert!(!request.json.to_string().contains("the plan itself"));

    // In shell mode, mail would be run as a command.
    world.idle("w");
    let pane = world.pane("w");
    world.keys(&pane, ["!"]);
    // A pane that is half drawn is `unknown` too, so the status alone does not show the mode.
    world.see(&pane, if harness == Harness::Gemini { "shell mode enabled" } else { "┃  Shell" });
    world.becomes("w", "unknown");
    let held = world.send("w", "not a command", "queued");
    world.keys(&pane, ["Escape"]);
    world.delivered(&held);

    world.gang(["drop", "w"]).run().ok();
    assert_eq!(contents(), before);
    assert!(!world.path("home/.gemini/extensions").exists());
});

on_each!(sends_that_race_a_dialog_approve_nothing, [Gemini, Opencode], |harness| {
    const ROUNDS: u64 = 8;
    const SENDS: u64 = 4;
    let world = World::new().with_setup(harness, &[Setup::AskPermission]);
    let (pane, approved) = (world.hitch("w", harness), world.path("work/approved"));
    for round in 0..ROUNDS {
        // Even rounds race the start of the turn, and odd ones the instant that its dialog opens.
        let gate = format!("g{round}");
        let gated = if round % 2 == 1 { format!("@@gate {gate} ") } else { String::new() };
        let asker = world.mail("w", &format!("{gated}@@run touch approved {round}")).spawn();
        if round % 2 == 1 {
            world.model().wait_for(&gated);
        }
        let sent = std::thread::scope(|scope| {
            let send = |n| {
                let world = &world;
                scope.spawn(move || {
                    std::thread::sleep(Duration::from_millis(round * 11 + n * n * 40));
                    world.mail("w", &format!("racer {round}.{n}")).run().ok().sent()
                })
            };
            let senders: Vec<_> = (0..SENDS).map(send).collect();
            world.model().open(&gate);
            senders.into_iter().map(|sender| sender.join().unwrap()).collect::<Vec<_>>()
        });
        asker.wait().ok();
        world.see(&pane, "Allow once");
        assert_eq!(world.status("w")["activity"], "blocked");
        assert!(!approved.exists(), "round {round} approved the dialog");

        world.keys(&pane, ["Escape"]);
        for (n, sent) in sent.iter().enumerate() {
            world.delivered(&sent.id);
            assert_eq!(world.arrivals(harness, &format!("] racer {round}.{n} [/")), 1);
        }
        world.idle("w");
    }
    assert!(!approved.exists());
});

#[test]
fn a_folder_trusted_in_one_gemini_agent_is_trusted_by_the_user() {
    let world = World::new().with_setup(Harness::Gemini, &[Setup::Untrusted]);
    let hitch = world.gang(["hitch", "w", "-c", "gemini", "-t", "the task"]).run().exits(4);
    assert!(hitch.stderr.contains("dialog"), "{hitch}");
    // Trust restarts it, as another process in another session.
    world.logged("session_bound", 1);
    world.keys(&world.pane("w"), ["Enter"]);
    assert_eq!(world.arrivals(Harness::Gemini, "] the task [/"), 1);
    world.idle("w");
    world.deliver("w", "heard");
    assert!(world.path("home/.gemini/trustedFolders.json").is_file());
}

#[test]
fn opencode_reports_its_models_its_context_and_a_failed_turn_in_a_wide_pane() {
    let world = World::with_agent(Harness::Opencode);
    assert!(world.gang(["models", "-c", "opencode"]).run().ok().stdout.contains("standin/m1"));

    // At this width a side panel shares the composer's rows.
    let pane = world.pane("w");
    world.tmux(["resize-window", "-t", &pane, "-x", "170", "-y", "24"]);
    world.see(&pane, "% used");
    world.deliver("w", "@@tokens 49999");
    world.idle("w");
    let context = world.gang(["context", "w"]).run().ok().stdout;
    assert!(context.contains("25%"), "{context}");

    world.deliver("w", "@@fail 400");
    let stopped = world.gang(["wait", "w", "--timeout", TIMEOUT]).run().exits(4);
    assert!(stopped.stderr.contains("APIError: stand-in 400"), "{stopped}");

    // A subagent's prompt and end are not the agent's.
    let session = world.status("w")["session_id"].clone();
    let task = json!({"description": "d", "prompt": "sub task", "subagent_type": "general"});
    world.deliver("w", &format!("@@tool task {task}"));
    world.model().wait_for("sub task");
    world.idle("w");
    assert_eq!(world.status("w")["session_id"], session);
    assert_eq!(world.events_of("session_bound").len(), 1);
}
