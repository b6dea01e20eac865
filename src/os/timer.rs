//! Running a gang command once, a little later, with the best scheduler that this machine has.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::{Environment, child};
use crate::error::{Context, Error, Result};

const PATIENCE: Duration = Duration::from_secs(5);
/// Tells a job that it is launchd that runs it.
const UNDER_LAUNCHD: &str = "GANG_LAUNCHD";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Systemd,
    Launchd,
    /// A detached gang that waits by itself.
    Sleeper,
}

/// A gang command to run later. It must take `--after DURATION` for where it has to do the waiting.
pub struct Job<'a> {
    pub unit: &'a str,
    pub delay: Duration,
    pub program: &'a Path,
    pub args: &'a [&'a str],
    pub env: &'a Environment,
    /// A private directory for the scheduler's files.
    pub dir: &'a Path,
}

impl Scheduler {
    pub fn native() -> Self {
        let manager = |dir| PathBuf::from(dir).join("systemd/private").exists();
        if cfg!(target_os = "macos") {
            Self::Launchd
        } else if env::var_os("XDG_RUNTIME_DIR").is_some_and(manager) {
            Self::Systemd
        } else {
            Self::Sleeper
        }
    }

    pub fn arm(self, job: &Job) -> Result<()> {
        let after = format!("--after={}ms", job.delay.as_millis());
        match self {
            Self::Systemd => ask(&mut systemd_run(job)),
            Self::Launchd => {
                let path = job.dir.join("watchdog.plist");
                // launchd refuses a file that others can write, as a umask of 002 would leave it.
                let mut private = fs::OpenOptions::new();
                (private.write(true).create(true).truncate(true).mode(0o600).open(&path))
                    .and_then(|mut file| file.write_all(plist(job, &after).as_bytes()))
                    .context(format_args!("write {}", path.display()))?;
                ask(Command::new("launchctl").args(["bootstrap", &launchd_domain()]).arg(path))
            }
            Self::Sleeper => {
                let mut sleeper = Command::new(job.program);
                sleeper.args(job.args).arg(after).env_clear().envs(job.env);
                let pulse = pulse(job.dir).and_then(|pulse| pulse.lock_shared().map(|()| pulse));
                pulse
                    .and_then(|pulse| child::detach_holding(&mut sleeper, pulse))
                    .context("start the watchdog")
            }
        }
    }

    /// Whether the job that was armed in `dir` is known to have been killed.
    pub fn has_lost_job(self, dir: &Path) -> bool {
        self == Self::Sleeper && pulse(dir).is_ok_and(|pulse| pulse.try_lock().is_ok())
    }

    /// Under launchd this ends the unit's process too.
    pub fn cancel(self, unit: &str) -> Result<()> {
        match self {
            Self::Systemd => {
                ask(Command::new("systemctl").args(["--user", "stop", &format!("{unit}.timer")]))
            }
            Self::Launchd => {
                ask(Command::new("launchctl").arg("bootout").arg(launchd_domain() + "/" + unit))
            }
            Self::Sleeper => Ok(()),
        }
    }
}

/// The file on which each live sleeper holds a shared lock.
fn pulse(dir: &Path) -> io::Result<fs::File> {
    fs::File::options().append(true).create(true).mode(0o600).open(dir.join("sleeper.lock"))
}

/// The last thing that a job does: launchd keeps one loaded until it is told otherwise.
pub fn retire(unit: &str) -> Result<()> {
    env::var_os(UNDER_LAUNCHD).map_or(Ok(()), |_| Scheduler::Launchd.cancel(unit))
}

fn ask(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = child::run(command, &[], PATIENCE).context(format_args!("run {program}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::failed(format!("{program}: {}", String::from_utf8_lossy(&output.stderr).trim())))
}

fn systemd_run(job: &Job) -> Command {
    let mut command = Command::new("systemd-run");
    command
        .args(["--user", "--quiet", "--collect", "--unit", job.unit])
        .arg(format!("--on-active={}ms", job.delay.as_millis()))
        .arg("--timer-property=AccuracySec=100ms")
        // The tick starts processes that must outlive it, and should not fill the journal.
        .args(["--property=KillMode=process", "--property=LogLevelMax=notice"])
        .arg("--timer-property=RemainAfterElapse=no");
    for (name, value) in job.env {
        command.arg("--setenv").arg([name.as_os_str(), value].join("=".as_ref()));
    }
    command.arg("--").arg(job.program).args(job.args);
    command
}

fn launchd_domain() -> String {
    format!("gui/{}", nix::unistd::getuid())
}

fn plist(job: &Job, after: &str) -> String {
    let element = |tag: &str, text: &str| {
        format!(
            "<{tag}>{}</{tag}>",
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let program = job.program.to_string_lossy();
    let argv = [&*program].into_iter().chain(job.args.iter().copied()).chain([after]);
    let argv: String = argv.map(|arg| element("string", arg)).collect();
    let variable = |(name, value): (&std::ffi::OsString, &std::ffi::OsString)| {
        element("key", &name.to_string_lossy()) + &element("string", &value.to_string_lossy())
    };
    let env: String = job.env.iter().map(variable).collect();
    let label = element("string", job.unit);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
         <key>Label</key>{label}\n\
         <key>ProgramArguments</key><array>{argv}</array>\n\
         <key>EnvironmentVariables</key>\n\
         <dict>{env}<key>{UNDER_LAUNCHD}</key><string>1</string></dict>\n\
         <key>RunAtLoad</key><true/>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launchd_job_keeps_paths_as_text_and_does_its_own_waiting() {
        let job = Job {
            unit: "gang-a-1",
            delay: Duration::from_secs(5),
            program: Path::new("/R&D/<gang>"),
            args: &["tick"],
            env: &Environment::from([("HOME".into(), "/a]]>b".into())]),
            dir: Path::new("/"),
        };
        insta::assert_snapshot!(plist(&job, "--after=5s"), @r#"
        <?xml version="1.0" encoding="UTF-8"?>
        <plist version="1.0"><dict>
        <key>Label</key><string>gang-a-1</string>
        <key>ProgramArguments</key><array><string>/R&amp;D/&lt;gang&gt;</string><string>tick</string><string>--after=5s</string></array>
        <key>EnvironmentVariables</key>
        <dict><key>HOME</key><string>/a]]&gt;b</string><key>GANG_LAUNCHD</key><string>1</string></dict>
        <key>RunAtLoad</key><true/>
        <key>AbandonProcessGroup</key><true/>
        </dict></plist>
        "#);
    }
}
