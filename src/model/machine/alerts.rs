//! Raising an alert once for each spell of trouble.

use chrono::TimeDelta;

use super::{Hold, Machine};
use crate::model::agent::Screen;
use crate::model::alert::{Spell, Trouble};
use crate::model::event::EventKind;
use crate::model::time::{Time, seconds};

/// A dialog that a person at the keyboard answers at once is nothing to ring about.
const GRACE: TimeDelta = seconds(2);

impl Machine<'_> {
    pub fn review_trouble(&mut self) {
        let (agent, now) = (&mut *self.agent, self.now);
        let (trouble, asking) = (agent.trouble(), agent.live.asking);
        let unseen = agent.verdict.basis.screen == Screen::Unread;
        let capped = agent.gauges.capped;
        let goes_on = |spell: &Spell| match (trouble, spell.told) {
            // Another request for permission is another cause.
            (Some(trouble), told) => trouble == spell.trouble && (told.is_none() || asking <= told),
            // Hooks alone cannot show that a dialog has gone, nor a retry that a cap has lifted.
            (None, Some(_)) => unseen || capped && spell.trouble == Trouble::Capped,
            (None, None) => false,
        };
        let begun = trouble.map(|trouble| Spell { trouble, since: now, told: None });
        agent.live.spell = agent.live.spell.take().filter(goes_on).or(begun);

        if let Some(spell) = &mut agent.live.spell
            && spell.told.is_none()
            && (spell.trouble == Trouble::Failed || now - spell.since >= GRACE)
        {
            spell.told = Some(now);
            let (trouble, reason) = (spell.trouble, agent.reason().map(str::to_owned));
            if self.waits_for_its_hitcher(trouble) {
                let (name, why) = (&self.agent.name, reason.as_deref().unwrap_or_default());
                let text = format!(
                    "{name} has stopped, and will not go on by itself: {why}. \
                     Look at `gang capture {name}`; then mail it, interrupt it or place its work."
                );
                self.tell_hitcher(&format!("stopped-{}", now.timestamp_millis()), text);
            }
            self.alert(trouble, reason);
        }
    }

    /// Whoever waits for this agent's report does not poll, and so would wait for ever.
    fn waits_for_its_hitcher(&self, trouble: Trouble) -> bool {
        match trouble {
            Trouble::Wedged | Trouble::Errored => true,
            Trouble::Blocked => !self.agent.verdict.basis.is_dialog(),
            // With a known reset, a wake follows.
            Trouble::Capped => !self.agent.gauges.capped,
            Trouble::Failed | Trouble::Stalled | Trouble::Ready | Trouble::Answered => false,
        }
    }

    /// The whole team is idle, and this agent has been without its mail `since`.
    pub fn stalled(&mut self, since: Time, hold: Option<Hold>) {
        if self.agent.live.stalled.replace(since) != Some(since) {
            let reason = hold.map(Hold::as_str).or(self.agent.reason()).map(str::to_owned);
            self.alert(Trouble::Stalled, reason);
        }
    }

    fn alert(&mut self, trouble: Trouble, reason: Option<String>) {
        let mut event = self.event(EventKind::Alert).status(trouble.as_str());
        event.reason = reason;
        self.log(event);
    }
}
