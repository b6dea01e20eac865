//! Finding out how much of a context window, or of a provider's allowance, is spent.

use chrono::Utc;

use super::desk::dropped;
use super::query::query_limits;
use super::{Hitch, Settings, Team};
use crate::collar::Collar;
use crate::error::{Error, Result};
use crate::harness;
use crate::model::agent::Agent;
use crate::model::gauge::{ContextUse, Gauges};
use crate::model::id::CollarName;
use crate::model::machine::Rules;
use crate::model::pace::{Allowance, whole};
use crate::model::time::rfc3339;

impl Team<'_> {
    pub(super) fn rules(&self, collar: &Collar) -> Rules {
        let mut rules = harness::rules(collar);
        rules.gauges.capacity_timeout = self.settings.capacity_timeout;
        rules.gauges.background_notice = self.settings.background_idle_notice;
        rules
    }

    fn up_to_date(&self, agent: Agent) -> Result<Agent> {
        let gone = dropped(&agent);
        self.status(agent)?.agent.ok_or(gone)
    }

    pub fn context(&self, agent: Agent) -> Result<ContextUse> {
        Ok(ContextUse::of(&self.up_to_date(agent)?))
    }

    /// The limits that this agent last saw.
    pub fn limits(&self, agent: Agent) -> Result<Allowance> {
        let Agent { name, profile, gauges, .. } = self.up_to_date(agent)?;
        gauges.allowance.ok_or_else(|| {
            Error::unknown(format!("the harness of {name} has reported no limits"))
                .hint(format!("`gang limits -c {}` asks for them", profile.collar))
        })
    }
}

/// The freshest reading that an agent on this collar has, or else the harness's own answer.
pub(super) fn recent(settings: &Settings, collar: &CollarName) -> Result<Allowance> {
    let team = Team::find(settings, &settings.team)?;
    let agents = team.map(|team| team.agents()).transpose()?.unwrap_or_default().0;
    let sharing = agents.into_iter().filter(|agent| agent.profile.collar == *collar);
    let freshest = sharing.filter_map(|agent| agent.gauges.allowance).max_by_key(|seen| seen.at);
    match freshest.filter(|seen| seen.is_fresh(Utc::now())) {
        Some(seen) => Ok(seen),
        None => query_limits(settings, collar),
    }
}

/// Checks a hitch against its collar's bands and guard, and returns the new agent's gauges.
pub(super) fn admit(
    settings: &Settings,
    hitch: &Hitch,
    collar: &Collar,
    warnings: &mut Vec<String>,
) -> Result<Gauges> {
    let name = hitch.collar.as_ref().unwrap_or(&settings.collar);
    if hitch.context_bands.is_some() && !collar.context_bands.are_pairs() {
        return Err(Error::refused(format!(
            "--context-bands needs an early and a late band for every model, and `{name}` differs"
        ))
        .hint("leave it out, or change the collar's context_bands"));
    }
    if let Some((model, guard)) = hitch.model.as_ref().zip(collar.hitch_guard.as_ref())
        && guard.covers(model)
    {
        match recent(settings, name) {
            Err(error) => warnings.push(format!("usage was not checked: {}", error.message)),
            Ok(allowance) => {
                if let Some(pace) = guard.tripped_by(&allowance, Utc::now()) {
                    let cause = format!(
                        "{model} is costly, and the limit {} was {}% used at {}; it resets at {}",
                        pace.label,
                        whole(pace.used_percent),
                        rfc3339(allowance.at),
                        rfc3339(pace.reset_at)
                    );
                    if guard.refuses(&allowance, Utc::now()) {
                        return Err(Error::refused(cause).hint("choose another model, or wait"));
                    }
                    warnings.push(cause);
                }
            }
        }
    }
    Ok(Gauges { thresholds: hitch.context_bands, ..Gauges::default() })
}
