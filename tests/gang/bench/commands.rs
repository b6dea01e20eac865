//! Every interface, on a small new team and on a large old one.

use std::time::{Duration, Instant};

use serde_json::json;

use super::scale::{age, grow};
use super::{compare, interleave, rounds, time, world};
use crate::support::{Harness, World};

const COMMANDS: &str = "version, --help, config, teams, collars, roles, models, doctor, man, \
    completions bash, roster, roster --json, status w0, capture w0, context w0, limits w0, queue, \
    wait w0, log, log --pretty, log --agent w1, log --type hitch_ready, \
    log --metadata ../state/teams/gangline/log.jsonl, \
    log --summary ../state/teams/gangline/log.jsonl, tick, curfew, restore, sender list, job list, project list, drain --status, \
    seats, title w0 a, interrupt w0, compact w0 --note a, send w0 a --from a, \
    send w0 a --from a --no-wait, send --all --from a a";

fn teams() -> [World; 2] {
    let teams = [2, 50].map(|size| {
        let mut world = world(Harness::Sim);
        world.set_env("GANG_COLLAR", "sim");
        grow(&world, 0, size);
        world
    });
    age(&teams[1]);
    teams.iter().for_each(|team| team.deliver("w0", "@@tokens 1000 @@limits 10 9000"));
    teams
}

#[test]
#[ignore = "a benchmark"]
fn every_interface() {
    let (teams, rounds) = (teams(), rounds() / 3);
    for line in COMMANDS.split(", ") {
        let times = interleave(&teams, rounds, |world, _| {
            world.idle("w0");
            let start = Instant::now();
            let output = world.gang(line.split(' ')).run();
            assert!(output.code != 1 && output.code != 2, "{output}");
            start.elapsed()
        });
        compare(&format!("`{line}`"), &times);
    }
    let cycle = |world: &World, _| {
        let steps = [&["hitch", "x"][..], &["rename", "x", "y"], &["drop", "y"]];
        steps.into_iter().map(|args| time(world.gang(args))).sum()
    };
    compare("`hitch`, `rename` and `drop`", &interleave(&teams, rounds, cycle));

    for (tool, arguments) in [
        ("whoami", json!({})),
        ("roster", json!({})),
        ("status", json!({"name": "w1"})),
        ("capture", json!({"name": "w1"})),
        ("context", json!({})),
        ("limits", json!({})),
        ("queue", json!({})),
        ("wait", json!({"name": "w1"})),
        ("send_message", json!({"to": "w1", "body": "a"})),
    ] {
        let params = json!({"name": tool, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let times = interleave(&teams, rounds, |world, _| tool_call(world, &call.to_string()));
        compare(&format!("The tool `{tool}`"), &times);
    }

    let first_frame = |world: &World, _| {
        let (start, pane) = (Instant::now(), world.console((180, 50), "gang top"));
        world.see(&pane, "▌");
        let time = start.elapsed();
        world.tmux(["kill-pane", "-t", &pane]);
        time
    };
    compare("`top`, to its first frame", &interleave(&teams, rounds, first_frame));
}

/// One call to a server that `w0` has started and greeted.
fn tool_call(world: &World, call: &str) -> Duration {
    let client = json!({"name": "bench", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    let script = format!(
        r#"coproc gang mcp
        exec 3<&"${{COPROC[0]}}" 4>&"${{COPROC[1]}}"
        echo '{hello}' >&4; read -r <&3
        # The shell would read a long reply one byte at a time.
        head -n 1 <&3 >reply &
        sleep 0.02; start=${{EPOCHREALTIME/./}}; echo '{call}' >&4; wait $!
        echo $((${{EPOCHREALTIME/./}} - start)) "$(cat reply)""#
    );
    let said = world.as_agent("w0", &format!("bash {}", world.write("call", script).display()));
    let (micros, reply) = said.split_once(' ').unwrap();
    assert!(reply.contains(r#""isError":false"#), "{said}");
    Duration::from_micros(micros.parse().unwrap())
}
