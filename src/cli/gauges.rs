//! How much of a context window, and of a provider's allowance, is spent.

use chrono::Utc;

use super::{Shell, console};
use crate::error::{Error, Result};
use crate::model::gauge::age;
use crate::model::id::{AgentName, CollarName};
use crate::model::pace::{Allowance, whole};
use crate::model::time::rfc3339;
use crate::team::{self, Settings, Team};

/// Show how full an agent's context window is
///
/// Prints the name, the use, the band and the model. Exits 5 if the harness has not said.
#[derive(clap::Args)]
pub struct Context {
    /// The agent [default: the calling one]
    name: Option<AgentName>,
    /// Print one JSON object, with exact counts
    #[arg(long)]
    json: bool,
    /// Keep this agent's context on the team's tmux status line
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "json"])]
    widget: Option<AgentName>,
    /// Take it off the status line
    #[arg(long, conflicts_with_all = ["name", "json", "widget"])]
    clear: bool,
}

impl Context {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let team = Team::open(&settings)?;
        if self.clear || self.widget.is_some() {
            return team.set_widget(self.widget.as_ref());
        }
        let context = team.context(team.subject(self.name.as_ref())?)?;
        let name = &context.name;
        if self.json {
            shell.out.json(&context)?;
        } else {
            let [band, model] =
                [&context.band, &context.model].map(|s| s.as_deref().unwrap_or("-"));
            shell.out.line(format_args!("{name}\t{}\t{band}\t{model}", context.brief()))?;
        }
        shell.out.flush()?;
        match &context.reason {
            Some(why) => Err(Error::unknown(format!("the context of {name} is unknown: {why}"))),
            None => Ok(()),
        }
    }
}

/// Show how much of a provider's allowance is spent, and how fast
///
/// With no argument, asks every harness that can be asked; no agent is needed and no model runs.
/// PACE is the used share less the elapsed one. Exits 5 if no limit is known.
#[derive(clap::Args)]
pub struct Limits {
    /// Show what this agent last saw
    name: Option<AgentName>,
    /// Ask only this harness
    #[arg(short, long, conflicts_with = "name")]
    collar: Option<CollarName>,
}

impl Limits {
    pub(super) fn run(self, shell: &mut Shell) -> Result<()> {
        let settings = shell.settings()?;
        let known = match (self.name, self.collar) {
            (Some(name), _) => {
                let team = Team::open(&settings)?;
                vec![(name.to_string(), team.limits(team.agent(&name)?)?)]
            }
            (_, Some(collar)) => {
                vec![(collar.to_string(), team::query_limits(&settings, &collar)?)]
            }
            (None, None) => ask_all(&settings)?,
        };
        let heading = ["FROM", "LIMIT", "USED", "ELAPSED", "PACE", "RUNS OUT", "RESETS", "AGE"];
        let rows = known.iter().flat_map(|(from, allowance)| rows(from, allowance));
        shell.out.table(&[heading.map(str::to_owned)].into_iter().chain(rows).collect::<Vec<_>>())
    }
}

/// One harness that is absent or logged out is no reason to hide the others.
fn ask_all(settings: &Settings) -> Result<Vec<(String, Allowance)>> {
    let (collars, mut known) = (settings.collars(), Vec::new());
    for name in collars.names()? {
        if collars.get(&name).is_ok_and(|collar| collar.readings.limits_query.is_none()) {
            continue;
        }
        match team::query_limits(settings, &name) {
            Ok(allowance) => known.push((name.to_string(), allowance)),
            Err(error) => console::say(format_args!("{name}: {}", error.message)),
        }
    }
    match known.is_empty() {
        true => Err(Error::unknown("no harness reported its limits")),
        false => Ok(known),
    }
}

fn rows(from: &str, allowance: &Allowance) -> impl Iterator<Item = [String; 8]> {
    let now = Utc::now();
    allowance.limits.iter().map(move |limit| {
        let [elapsed, points, exhaustion] = match limit.pace(now) {
            Some(pace) => [whole(pace.elapsed_percent) + "%", pace.points(), pace.exhaustion()],
            None => ["-"; 3].map(str::to_owned),
        };
        let (label, used) = (limit.label.clone(), whole(limit.used_percent) + "%");
        let reset = limit.reset().map_or_else(|| "-".into(), rfc3339);
        [from.to_owned(), label, used, elapsed, points, exhaustion, reset, age(allowance.at, now)]
    })
}
