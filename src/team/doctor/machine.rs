//! Examining tmux, the settings and the directories that gang uses.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use nix::unistd::{AccessFlags, access};

use super::Finding;
use super::Health::{Broken, Warning};
use crate::os::child;
use crate::team::Settings;
use crate::team::settings::Source;
use crate::tmux::Tmux;

const OLDEST_TMUX: (u32, u32) = (3, 2);
/// How many slips of the fingers make a variable a misspelt setting and not someone else's.
const TYPO_DISTANCE: usize = 2;

pub fn tmux(tmux: &Tmux, settings: &Settings) -> Finding {
    let fix = "install tmux 3.2 or later, or set GANG_TMUX to its path";
    let version = match tmux.version() {
        Ok(version) => version,
        Err(error) => return Finding::of_error(Broken, "tmux", error, fix),
    };
    if release(&version).is_some_and(|release| release < OLDEST_TMUX) {
        return Finding::problem(Broken, "tmux", format!("{version} is too old"), fix);
    }
    let fix = "restart its server if tmux has been upgraded, or set GANG_TMUX_SOCKET to a new path";
    match tmux.occupants(&settings.team) {
        Ok(_) => Finding::fine("tmux", version),
        Err(error) => Finding::of_error(Broken, "tmux", error, fix),
    }
}

/// `None` for a build that is not numbered as releases are.
fn release(version: &str) -> Option<(u32, u32)> {
    let (major, rest) = version.split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

pub fn settings(settings: &Settings) -> Vec<Finding> {
    let set = settings.effective.iter().filter(|setting| setting.source != Source::Default).count();
    let mut findings =
        vec![Finding::fine("settings", format!("{set} set; `gang config` lists them"))];
    for name in settings.env.keys().filter_map(|name| name.to_str()) {
        let known = settings.effective.iter().map(|setting| setting.name);
        let distance = |known| (strsim::damerau_levenshtein(name, known), known);
        if let Some((1..=TYPO_DISTANCE, meant)) = known.map(distance).min() {
            let detail = format!("{name} is set, and is not a setting");
            findings.push(Finding::problem(
                Warning,
                "settings",
                detail,
                format!("rename it {meant}"),
            ));
        }
    }
    let misnamed =
        |it| Finding::problem(Warning, "settings", it, "correct that, or remove the file");
    findings.extend(crate::team::misnamed_files(settings).into_iter().map(misnamed));
    findings
}

pub fn permissions(settings: &Settings) -> Vec<Finding> {
    const SUBJECT: &str = "permissions";
    let (root, config) = (&settings.root.path, &settings.config_dir);
    let allows = |path: &Path, bits| path.metadata().is_ok_and(|it| it.mode() & bits != 0);
    let mut findings = Vec::new();

    let existing = root.ancestors().find(|path| path.exists()).unwrap_or(root);
    if !existing.is_dir() || access(existing, AccessFlags::W_OK | AccessFlags::X_OK).is_err() {
        let detail = format!("{} is not a directory that you can write to", existing.display());
        let fix = "make it one, or set GANG_STATE_ROOT to another";
        findings.push(Finding::problem(Broken, SUBJECT, detail, fix));
    } else if allows(root, 0o077) {
        let (detail, root) = ("other users have access to", root.display());
        let fix = format!("chmod 700 '{root}'");
        findings.push(Finding::problem(Warning, SUBJECT, format!("{detail} {root}"), fix));
    }
    // These choose the commands that gang runs.
    let trusted =
        [config.clone(), config.join("config")].into_iter().chain(settings.collars.clone());
    for path in trusted.filter(|path| allows(path, 0o002)) {
        let (detail, path) = ("any user can write to", path.display());
        let fix = format!("chmod o-w '{path}'");
        findings.push(Finding::problem(Warning, SUBJECT, format!("{detail} {path}"), fix));
    }
    if findings.is_empty() {
        findings.push(Finding::fine(SUBJECT, format!("state is private, in {}", root.display())));
    }
    findings
}

pub fn alerts(settings: &Settings) -> Finding {
    let Some(script) = &settings.notify else {
        return Finding::fine("alerts", "go to tmux; GANG_NOTIFY can send them further");
    };
    let mut parse = Command::new("/bin/sh");
    match child::run(parse.args(["-n", "-c", script]), &[], Duration::from_secs(5)) {
        Ok(output) if output.status.success() => {
            Finding::fine("alerts", "go to tmux and GANG_NOTIFY; `gang doctor --alert` sends one")
        }
        parsed => {
            let said = parsed.map(|output| String::from_utf8_lossy_owned(output.stderr));
            let detail =
                format!("GANG_NOTIFY cannot run: {}", said.unwrap_or_else(|e| e.to_string()));
            Finding::problem(Warning, "alerts", detail, "make it one line of shell")
        }
    }
}
