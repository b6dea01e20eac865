//! A message to another host, beside the ssh connection and the local send that it is made of.

use serde_json::json;

use super::{interleave, report, rounds, time, world};
use crate::support::command::Command;
use crate::support::{Harness, World};

fn host(own: &str, other: &str) -> World {
    let world = world(Harness::Sim);
    let gang = std::fs::canonicalize(world.path("bin/gang")).unwrap();
    let peers = json!({other: {"ssh": other, "gang": gang, "team": "gangline"}});
    world.write("config/config", format!("GANG_HOST={own}\nGANG_PEERS={peers}\n"));
    world.hitch("w", Harness::Sim);
    world
}

#[test]
#[ignore = "a benchmark"]
fn a_send_to_a_peer() {
    let (mut a, b, bare) = (host("a", "b"), host("b", "a"), World::new());
    let credential = a.gang(["sender", "add", "ci"]).run().ok().stdout;
    a.set_env("GANG_SENDER_CREDENTIAL", credential.trim_end());
    let (sshd, keys) = (b.sshd(), [a.keygen("id"), bare.keygen("id")]);
    let public = keys.each_ref().map(|key| key.with_extension("pub"));
    let forced = b.gang(["peer-authorize", "a"]).args([&public[0]]).run().ok().stdout;
    sshd.authorize(&(forced + &std::fs::read_to_string(&public[1]).unwrap()));
    a.ssh_to("b", &sshd, sshd.address, &keys[0]);
    bare.ssh_to("b", &sshd, sshd.address, &keys[1]);

    let commands: [&dyn Fn() -> Command; 3] = [
        &|| bare.command(bare.path("bin/ssh")).args(["b", "true"]),
        &|| b.mail("w", "hello"),
        &|| a.gang(["send", "b:w", "--as", "ci", "hello"]),
    ];
    let times = interleave(&commands, rounds(), |command, _| {
        b.idle("w");
        time(command())
    });
    let ratio = times[2].median() / (times[0].median() + times[1].median());
    let target = format!("{ratio:.2}x their sum, at most 1.2x");
    report("`ssh HOST true`, a local send, a peer send", &times, &target, Some(ratio <= 1.2));
}
