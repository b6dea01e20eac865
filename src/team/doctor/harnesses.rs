//! Examining each collar's harness: that it runs, could be launched, and will run gang's hooks.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::{Finding, Health};
use crate::collar::Collar;
use crate::error::{Context, Error, Result};
use crate::harness::patience;
use crate::harness::query::{self, Trust};
use crate::harness::{hook, launch};
use crate::model::alert::TRUST_HOOKS;
use crate::model::id::CollarName;
use crate::model::text::excerpt;
use crate::os::child;
use crate::team::query::harness_command;
use crate::team::{Settings, hitch};

pub fn examine(settings: &Settings) -> Vec<Finding> {
    let mut names = match settings.collars().names() {
        Ok(names) => names,
        Err(error) => {
            let fix = "make the directory, or unset GANG_COLLARS";
            return vec![Finding::of_error(Health::Broken, "collars", error, fix)];
        }
    };
    names.insert(settings.collar.clone());
    // Harnesses are slow to start, so all are asked at once.
    let examined: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            names.iter().map(|name| scope.spawn(|| one(settings, name))).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|found| found.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let works = |findings: &[Finding]| {
        let usable = |it: &Finding| matches!(it.health, Health::Fine | Health::Warning);
        !findings.is_empty() && findings.iter().all(usable)
    };
    let working = names.iter().zip(&examined).find(|(_, findings)| works(findings));
    let working = working.map(|(name, _)| name);

    let mut findings: Vec<_> = examined.into_iter().flatten().collect();
    for finding in &mut findings {
        if finding.health == Health::Absent && finding.subject == settings.collar.as_str() {
            finding.health = Health::Broken;
            finding.detail += ", and it is the default harness";
            finding.fix = Some(match working {
                Some(other) => format!("install it, or set GANG_COLLAR={other}"),
                None => "install it and log in to it; `gang demo` needs no harness".into(),
            });
        }
        // One harness that works is enough for a team.
        if finding.health == Health::Broken && working.is_some() {
            finding.health = Health::Warning;
        }
    }
    findings
}

fn one(settings: &Settings, name: &CollarName) -> Vec<Finding> {
    let subject = name.as_str();
    let broken = |error, fix| Finding::of_error(Health::Broken, subject, error, fix);
    let collar = match settings.collars().get_checked(name) {
        Ok(collar) => collar,
        Err(error) => return vec![broken(error, "correct the collar's file")],
    };
    let Ok(harness) = harness_command(settings, &collar, Path::new(".")) else {
        return vec![Finding { health: Health::Absent, ..Finding::fine(subject, "not on PATH") }];
    };
    let program = Path::new(harness.get_program()).to_owned();
    // The scripted harness is gang itself, and does no real work.
    if *name != settings.collar && child::this_program().is_ok_and(|gang| gang == program) {
        return Vec::new();
    }
    let mut findings = vec![match version(harness, patience(&collar)) {
        Ok(version) => Finding::fine(subject, format!("{version}, at {}", program.display())),
        Err(error) => Finding::of_error(Health::Warning, subject, error, "reinstall it"),
    }];
    let launched = hitch::rehearse(settings, name);
    findings.extend(launched.err().map(|error| broken(error, "correct that file or setting")));
    let fix = "hitch an agent, and look in `gang attach` for a question about hooks";
    let unknown = |error| Some(Finding::of_error(Health::Warning, subject, error, fix));
    findings.extend(hooks(settings, name, &collar).unwrap_or_else(unknown));
    findings
}

fn version(mut harness: Command, patience: Duration) -> Result<String> {
    let output = child::run(harness.arg("--version"), &[], patience).context("run it")?;
    let first_line =
        |bytes| excerpt(String::from_utf8_lossy(bytes).lines().next().unwrap_or(""), 80);
    match output.status.success() {
        true => Ok(first_line(&output.stdout)),
        false => Err(Error::failed(format!(
            "`--version` failed ({}): {}",
            output.status,
            first_line(&output.stderr)
        ))),
    }
}

/// Without its hooks, no message to a harness is ever `delivered`.
fn hooks(settings: &Settings, name: &CollarName, collar: &Collar) -> Result<Option<Finding>> {
    let subject = name.as_str();
    if let Some((switch, home)) =
        collar.hooks.off_switch.as_ref().zip(launch::home(collar, &settings.env))
        && hook::are_switched_off(switch, &home)?
    {
        let detail = "its hooks are switched off, so no message to it can be confirmed";
        let (field, path) = (switch.field.trim_start_matches('/'), home.join(&switch.path));
        let fix = format!("remove {field} from {}", path.display());
        return Ok(Some(Finding::problem(Health::Broken, subject, detail, fix)));
    }
    let Some(review) = &collar.hooks.review else { return Ok(None) };
    if settings.launch_args.get(name).is_some_and(|args| args.contains(&review.skipped_by)) {
        let detail = format!("its review of hooks is skipped by {}", review.skipped_by);
        return Ok(Some(Finding::fine(subject, detail)));
    }
    let harness = harness_command(settings, collar, Path::new("."))?;
    let gang = child::this_program()?;
    Ok(Some(match query::trust(collar, review, harness, &gang.to_string_lossy())? {
        Trust::Given => Finding::fine(subject, "it trusts gang's hooks"),
        Trust::Pending => Finding::problem(
            Health::Warning,
            subject,
            "it does not trust gang's hooks yet, and will ask when an agent starts",
            format!("run `gang hitch NAME -c {name}` and `gang attach NAME`; {TRUST_HOOKS}"),
        ),
        Trust::Disabled => Finding::problem(
            Health::Broken,
            subject,
            "gang's hooks are disabled in it, so no message to it can be confirmed",
            "enable them in the harness's own configuration",
        ),
    }))
}
