//! Surviving a clock that is set back, which would put every pending deadline far in the future.

use super::{BOOT_BUDGET, INPUT_BUDGET, Machine};

impl Machine<'_> {
    /// Nothing that has been recorded can have happened later than now.
    pub(super) fn absorb_clock_jump(&mut self) {
        let (agent, now) = (&mut *self.agent, self.now);
        let live = &mut agent.live;
        if let Some(submit) = &mut live.submit {
            submit.touched = submit.touched.min(now);
            submit.deadline = submit.deadline.min(now + INPUT_BUDGET);
        }
        if let Some(echo) = &mut live.echo {
            (echo.submitted, echo.returned) =
                (echo.submitted.min(now), echo.returned.min(Some(now)));
        }
        agent.boot.deadline =
            agent.boot.deadline.min(Some(now + self.rules.boot_budget.unwrap_or(BOOT_BUDGET)));
        if let Some(spell) = &mut live.spell {
            (spell.since, spell.told) = (spell.since.min(now), spell.told.min(Some(now)));
        }
        let instants = [
            live.asking.as_mut(),
            live.dialog.as_mut().map(|dialog| &mut dialog.since),
            live.answered.as_mut(),
            live.compacting.as_mut(),
            live.last_hook.as_mut().map(|(_, at)| at),
            live.turns.open.as_mut().map(|turn| &mut turn.since),
            live.interrupt.as_mut().map(|interrupt| &mut interrupt.since),
            live.stillness.as_mut().map(|stillness| &mut stillness.since),
            live.outage.as_mut().map(|outage| &mut outage.since),
            live.aftermath.background.as_mut().map(|background| &mut background.since),
            agent.renewal.as_mut().and_then(|renewal| renewal.resting_since.as_mut()),
        ];
        let awaited = agent.awaited.iter_mut().map(|sent| &mut sent.since);
        instants.into_iter().flatten().chain(awaited).for_each(|then| *then = now.min(*then));
    }
}
