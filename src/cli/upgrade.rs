//! Replacing this gang with the newest release. The installer does the work.

use std::process::Command;

use super::{Shell, console};
use crate::error::{Context, Error, Result};
use crate::os::child;

const INSTALLER: &str = include_str!("../../install.sh");
const INSTALLED: &str = env!("CARGO_PKG_VERSION");
/// The installer's exit status when it has no repository to look in.
const NO_SOURCE: i32 = 2;

/// Install the newest release in place of this gang
///
/// It comes from GANGLINE_REPO, or else from the git URL that install.sh was given. A failed
/// upgrade leaves this gang as it is, and teams keep running through a successful one.
#[derive(clap::Args)]
pub struct Upgrade {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Upgrade {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let latest = latest()?;
        shell.out.line(format_args!("installed\t{INSTALLED}\nlatest\t{latest}"))?;
        shell.out.flush()?;
        if numbers(&latest) <= numbers(INSTALLED) {
            console::say("gang is up to date");
            return Ok(());
        } else if !self.yes {
            console::confirm(format_args!("Upgrade gang to {latest}?"))?;
        }

        let mut install = installer();
        if std::env::var_os("GANGLINE_BIN").is_none_or(|bin| bin.is_empty()) {
            install.envs(child::this_program()?.parent().map(|dir| ("GANGLINE_BIN", dir)));
        }
        match install.status().context("run the installer")?.success() {
            true => Ok(()),
            false => Err(Error::failed(format!("the upgrade failed, and gang stays {INSTALLED}"))),
        }
    }
}

fn installer() -> Command {
    let mut sh = Command::new("sh");
    sh.args(["-c", INSTALLER, "gang upgrade"]);
    sh
}

fn latest() -> Result<String> {
    let output = installer().arg("--latest").output().context("run the installer")?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.code() {
        Some(0) => Ok(text(&output.stdout).trim_start_matches('v').to_owned()),
        Some(NO_SOURCE) => Err(Error::refused("gang knows of no repository to upgrade from").hint(
            "set GANGLINE_REPO to its git URL, or GANGLINE_HOME as it was for install.sh; \
             in a checkout of your own, pull and run ./install.sh",
        )),
        _ => {
            Err(Error::failed(format!("cannot find the latest release\n{}", text(&output.stderr))))
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}
