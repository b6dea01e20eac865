//! Large teams and long histories, on scripted agents.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use gang::model::text::sha256;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::{interleave, report, rounds, time, world};
use crate::support::command::Command;
use crate::support::{Harness, World, processes};

pub fn grow(world: &World, from: usize, to: usize) {
    (from..to).for_each(|number| drop(world.hitch(&format!("w{number}"), Harness::Sim)));
}

/// The processor time of a process and of the children that it has collected.
fn cpu(pid: &str, own: bool) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(if own { 11 } else { 13 });
    Duration::from_millis(fields.take(2).map(|ticks| ticks.parse::<u64>().unwrap() * 10).sum())
}

/// A figure from a process's status, in MiB; `None` once it has exited.
fn memory(pid: impl std::fmt::Display, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix(field))?.trim().strip_suffix(" kB")?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

#[test]
#[ignore = "a benchmark"]
fn teams_of_one_ten_and_fifty() {
    // The watchdog's processes are orphans, and this makes their time ours to read.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true).unwrap();
    let world = world(Harness::Sim);
    for (from, size) in [(0, 1), (1, 10), (10, 50)] {
        grow(&world, from, size);
        let panes = world.tmux(["list-panes", "-a", "-F", "#{pane_id}"]);
        let chain = panes.lines().flat_map(|pane| ["capture-pane", "-p", "-e", "-t", pane, ";"]);
        let commands: [&dyn Fn() -> Command; 2] =
            [&|| world.tmux_command(chain.clone()), &|| world.gang(["roster"])];
        let times = interleave(&commands, rounds() * 2, |command, _| time(command()));
        let ratio = times[1].median() / times[0].median();
        let (measure, met) =
            (format!("`roster`, {size} agents"), (size == 50).then_some(ratio <= 2.0));
        report(&measure, &times, &format!("{ratio:.2}x one chained capture"), met);

        let sends = interleave(&[()], rounds(), |(), _| {
            world.idle("w0");
            time(world.mail("w0", "hello"))
        });
        report(&format!("`send` until its receipt, {size} agents | "), &sends, "", None);
    }
    idle(&world);
}

fn idle(world: &World) {
    let server = world.tmux(["display", "-p", "#{pid}"]);
    let spent = || {
        while !matches!(
            waitpid(None, Some(WaitPidFlag::WNOHANG)),
            Ok(WaitStatus::StillAlive) | Err(_)
        ) {}
        cpu("self", false) + cpu(&server, true)
    };
    std::thread::sleep(Duration::from_secs(6));
    let (events, before, start) = (world.events().len(), spent(), Instant::now());
    std::thread::sleep(Duration::from_secs(rounds() as u64 * 2));
    let share = (spent() - before).as_secs_f64() / start.elapsed().as_secs_f64() * 100.0;
    let logged = world.events().len() - events;
    let unit = format!("GANG_STATE_ROOT={}", world.path("state").display());
    let ours = |pid: &std::ffi::OsString| {
        let read = |file| fs::read(format!("/proc/{}/{file}", pid.display())).unwrap_or_default();
        let environ = String::from_utf8_lossy_owned(read("environ"));
        environ.contains(&unit) && environ.contains("GANG_DETACHED")
    };
    let pids = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name());
    let resident: f64 = pids.filter(ours).filter_map(|pid| memory(pid.display(), "VmRSS:")).sum();
    let figures = format!(
        "{share:.2}% of a core with tmux's part; {logged} events; {resident:.1} MiB in all"
    );
    let met = share < 0.5 && logged == 0 && resident < 500.0;
    report("An idle team of 50 | ", &[figures], "0.5%, none, 10 MiB each", Some(met));
}

#[test]
#[ignore = "a benchmark"]
fn the_tool_server_that_each_codex_agent_keeps() {
    let world = world(Harness::Codex);
    world.hitch("w", Harness::Codex);
    world.deliver("w", "@@mcp gang roster {}");
    world.idle("w");
    let server = processes(&world).into_iter().find(|process| process.argv.ends_with("gang mcp"));
    let pid = server.unwrap().pid;
    let [own, shared] = ["RssAnon:", "RssFile:"].map(|field| memory(pid, field).unwrap());
    let figures = [format!("{own:.1} MiB of its own, and {shared:.1} of code that all share")];
    report("`gang mcp`, after a call | ", &figures, "10 MiB each", Some(own < 10.0));
}

/// Gives the team a past of 100,000 messages, each with its receipt and 10 kB of log.
pub fn age(world: &World) {
    let team = world.path("state/teams/gangline");
    let log = fs::read_to_string(team.join("log.jsonl")).unwrap();
    let (mut seq, mut prev) = (log.lines().count(), sha256(log.lines().last().unwrap()));
    let mut file =
        BufWriter::new(File::options().append(true).open(team.join("log.jsonl")).unwrap());
    let text = r#"A line of a long report, with \"quotes\" in it.\n"#.repeat(180);
    for number in 0..100_000 {
        let id = format!("msg-{number:032x}");
        for kind in ["send_queued", "input_started", "native_hook", "delivery_succeeded"] {
            let text = if kind == "send_queued" { &*text } else { "" };
            seq += 1;
            let line = format!(
                r#"{{"seq":{seq},"prev":"{prev}","at":"2030-01-01T00:00:00Z","type":"{kind}","name":"w0","id":"{id}","envelope":{{"from":{{"kind":"self_declared","name":"op"}},"to":"w0","message":{{"text":"{text}"}}}}}}"#
            );
            writeln!(file, "{line}").unwrap();
            prev = sha256(line);
        }
        let receipt = format!(r#"{{"version":1,"record":{{"id":"{id}","receipt":"delivered"}}}}"#);
        fs::write(team.join(format!("receipts/{id}.json")), receipt).unwrap();
    }
    file.flush().unwrap();
    world.command("sync").run().ok();
}

#[test]
#[ignore = "a benchmark"]
fn a_gigabyte_of_history() {
    let worlds = [world(Harness::Sim), world(Harness::Sim)];
    worlds.iter().for_each(|world| grow(world, 0, 1));
    age(&worlds[1]);
    let send = |world: &World, _| {
        world.idle("w0");
        time(world.mail("w0", "hello"))
    };
    let compare = |name: &str, times: Vec<super::Samples>| {
        let ratio = times[1].median() / times[0].median();
        report(
            &format!("`{name}`"),
            &times,
            &format!("{ratio:.2}x, at most 1.2x"),
            Some(ratio <= 1.2),
        );
    };
    // This also gives both logs the same last 200 events.
    compare("send", interleave(&worlds, rounds().max(30) * 2, send));
    for args in [&["status", "w0"][..], &["queue"], &["log"]] {
        compare(args[0], interleave(&worlds, rounds() * 4, |world, _| time(world.gang(args))));
    }
    let hook = |world: &World, _| {
        let script = r#"s=$(date +%s%N); for n in $(seq 20); do
            echo '{"hook_event_name": "PostToolUse"}' | gang hook; done; echo $(($(date +%s%N) - s))"#;
        Duration::from_nanos(world.as_agent("w0", script).lines().next().unwrap().parse().unwrap())
            / 20
    };
    compare("hook", interleave(&worlds, rounds() / 3, hook));

    let (old, log) = (&worlds[1], worlds[1].path("state/teams/gangline/log.jsonl"));
    let commands: [&dyn Fn() -> Command; 2] =
        [&|| old.command("sha256sum").args([&log]), &|| old.gang(["log", "--verify"])];
    let times = interleave(&commands, 3, |command, _| time(command()));
    let verify = commands[1]().spawn();
    let peak = std::iter::from_fn(|| memory(verify.pid(), "VmHWM:")).last().unwrap();
    verify.wait().ok();
    let (speed, size) = (times[0].median() / times[1].median(), log.metadata().unwrap().len());
    let measure = format!("`sha256sum`, then `log --verify`, of {} MB", size / 1_000_000);
    report(
        &measure,
        &times,
        &format!("{speed:.2}x its speed in {peak:.0} MiB"),
        Some(speed >= 0.5),
    );
}
