//! Giving an agent another name.

use super::Team;
use crate::error::Result;
use crate::model::id::AgentName;

impl Team<'_> {
    pub fn rename(&self, old: &AgentName, new: &AgentName) -> Result<()> {
        let caller = self.caller()?;
        let _lock = self.dir.lock()?;
        let agent = self.agent(old)?;
        // Otherwise any agent could take the name that the others trust as the lead's.
        if !caller.is(&agent) {
            caller.must_oversee(&agent, "rename")?;
        }
        let mut desk = self.desk_of(&agent)?;
        if !self.dir.claim(new, &agent.id)? {
            return Err(self.name_taken(new));
        }
        desk.machine().rename(new.clone(), caller.actor());
        desk.commit()?;
        desk.repaint();
        self.dir.release(old, &agent.id)
    }
}
