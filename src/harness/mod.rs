//! Turns a harness's screens, hook payloads and transcripts into observations, as its collar directs.

pub mod catalog;
mod composer;
mod grid;
pub mod hook;
pub mod input;
pub mod launch;
mod measure;
pub mod query;
pub mod screen;
pub mod status_line;
pub mod transcript;

use std::time::Duration;

use crate::collar::{
    BusyReader, Collar, DialogReader, EnterAgain, PermissionHook, ReadySign, SubmitMethod,
};
use crate::model::gauge::GaugeRules;
use crate::model::machine::{BOOT_BUDGET, Ready, Rules};
use crate::model::observation::Happening::CompactionFinished;

/// How long a harness may take over a question, most of which goes in starting it.
pub fn patience(collar: &Collar) -> Duration {
    rules(collar).boot_budget.unwrap_or(BOOT_BUDGET).to_std().unwrap_or_default()
}

pub fn rules(collar: &Collar) -> Rules {
    let primitives = &collar.primitives;
    let boundary = primitives.boundary();
    let BusyReader::Patterns(busy) = &primitives.busy;
    let DialogReader::ReplacesComposer(dialog) = &primitives.blocked;
    Rules {
        ready: match primitives.ready {
            ReadySign::EmptyComposer => Ready::Composer,
            ReadySign::SessionHook => Ready::SessionHook,
            ReadySign::PaneTitle => Ready::PaneTitle,
        },
        read_back: matches!(primitives.submit, SubmitMethod::ReadBack(_)),
        mid_turn_input: primitives.input().is_some_and(|input| input.mid_turn),
        enter_doubles: primitives
            .input()
            .is_some_and(|it| it.enter_again == EnterAgain::AfterChange),
        boot_budget: collar.launch.ready_within.as_ref().map(|span| span.0),
        shows_queue: primitives.queue_witness.is_some(),
        parks_prompts: boundary.is_some_and(|boundary| boundary.queued_turns.is_some()),
        open_turn_quiet: boundary.and_then(|boundary| Some(boundary.open_turn_quiet?.0)),
        permission_blocks: dialog.permission_hook == PermissionHook::Blocks,
        reports_compaction: collar.hooks.events.values().any(|&e| e == CompactionFinished),
        wedge_after: busy.wedge_after.0,
        gauges: GaugeRules {
            context_bands: collar.context_bands.clone(),
            usage_bands: collar.usage_bands.clone(),
            ..GaugeRules::default()
        },
    }
}
