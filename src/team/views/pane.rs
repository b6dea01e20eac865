//! An agent's pane: as text, or on this terminal.

use crate::error::{Error, Result};
use crate::model::agent::{Agent, Pane};
use crate::model::id::AgentName;
use crate::model::machine::Hold;
use crate::model::observation::{Composer, Sight};
use crate::model::text::is_unprintable;
use crate::team::Team;

impl Team<'_> {
    /// The pane's text, or so many of its last lines.
    pub fn capture(&self, agent: &Agent, lines: Option<usize>) -> Result<String> {
        let text = self.tmux.text(pane(agent)?, lines.unwrap_or_default())?;
        if text.is_empty() {
            return Err(no_pane(agent));
        }
        let rows: Vec<_> = text.trim_end().lines().collect();
        let first = lines.map_or(0, |lines| rows.len().saturating_sub(lines));
        Ok(rows[first..].iter().map(|row| row.replace(is_unprintable, " ") + "\n").collect())
    }

    /// What has been typed into the composer and not submitted.
    pub fn draft(&self, agent: &Agent) -> Result<String> {
        let unknown =
            |why: &str| Error::unknown(format!("{} shows no composer: {why}", agent.name));
        match self.desk_of(agent)?.look()? {
            Sight::Lost(why) | Sight::Unreachable(why) => Err(unknown(&why)),
            Sight::Live(view) => match view.composer {
                Composer::Empty => Ok(String::new()),
                Composer::Draft(text) | Composer::Folded(text, _) => Ok(text + "\n"),
                Composer::Dialog(_) => Err(unknown(Hold::Dialog.as_str())),
                Composer::Missing => Err(unknown("its screen is not recognised")),
            },
        }
    }

    /// With no name: the lead, or else the oldest agent.
    pub fn attach(&self, name: Option<&AgentName>) -> Result<()> {
        let agent = match name {
            Some(name) => self.agent(name)?,
            None => {
                (self.agents()?.0.into_iter().min_by_key(|agent| !agent.lead)).ok_or_else(|| {
                    Error::refused("the team has no agents").hint("start its lead with `gang up`")
                })?
            }
        };
        // A pane ID alone could by now be a stranger's.
        self.capture(&agent, None)?;
        self.tmux.attach(pane(&agent)?)
    }
}

fn pane(agent: &Agent) -> Result<&Pane> {
    agent.pane.as_ref().ok_or_else(|| no_pane(agent))
}

fn no_pane(agent: &Agent) -> Error {
    let name = &agent.name;
    Error::refused(format!("{name} has no pane"))
        .hint(format!("`gang status {name} --why` says why"))
}
