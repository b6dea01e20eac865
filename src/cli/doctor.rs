//! Printing what is wrong with this machine's setup, and how to fix it.

use super::Shell;
use super::progress::Goal;
use crate::error::{Error, Result};
use crate::model::story::Tone;
use crate::model::text::excerpt;
use crate::team::doctor::{self, Finding, Health};
use crate::team::test_alert;

/// Check tmux, harnesses and settings, with a fix for each problem
///
/// It exits 1 if something stops a team from working, and otherwise 0. It repairs nothing.
#[derive(clap::Args)]
pub struct Doctor {
    /// Also send a test alert, to tmux and to GANG_NOTIFY
    #[arg(long)]
    alert: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let findings = match shell.settings() {
            Ok(settings) => {
                let tested = self.alert.then(|| test_alert(&settings)).map(Finding::of_test_alert);
                let found = Goal::Diagnosis.pursue(&settings, || doctor::examine(&settings));
                found.into_iter().chain(tested).collect()
            }
            Err(error) => vec![Finding::of_settings(error)],
        };
        if self.json {
            shell.out.json(&serde_json::json!({"findings": findings}))?;
        } else {
            print(&findings, shell)?;
        }
        shell.out.flush()?;
        match findings.iter().filter(|finding| finding.health == Health::Broken).count() {
            0 => Ok(()),
            1 => Err(Error::failed("one problem stops a team from working")),
            count => Err(Error::failed(format!("{count} problems stop a team from working"))),
        }
    }
}

fn print(findings: &[Finding], shell: &mut Shell) -> Result<()> {
    let width = findings.iter().map(|finding| finding.subject.len()).max().unwrap_or_default();
    let paint = shell.out.paint;
    for Finding { subject, health, detail, fix } in findings {
        let tone = match health {
            Health::Fine => Tone::Good,
            Health::Absent => Tone::Quiet,
            Health::Warning => Tone::Warning,
            Health::Broken => Tone::Bad,
        };
        let health = paint.tone(tone, format_args!("{health:7}"));
        shell.out.line(format_args!("{health}  {subject:width$}  {}", excerpt(detail, 600)))?;
        if let Some(fix) = fix {
            let label = paint.tone(Tone::Active, "fix:");
            shell.out.line(format_args!("{:9}{:width$}  {label} {}", "", "", excerpt(fix, 600)))?;
        }
    }
    Ok(())
}
