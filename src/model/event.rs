//! The entries of a team's log.

use serde::{Deserialize, Serialize};

use super::agent::{Activity, Agent, Basis};
use super::id::{AgentName, CollarName, HitchId, JobId, PaneId};
use super::mail::Envelope;
use super::reading::Reading;
use super::renewal::Renewal;
use super::time::Time;
use super::words;

words! {
    pub enum EventKind {
        HitchClaimed = "hitch_claimed",
        HitchSpawned = "hitch_spawned",
        HitchReady = "hitch_ready",
        HitchBlocked = "hitch_blocked",
        HitchFailed = "hitch_failed",
        BootReopened = "boot_reopened",
        Renamed = "renamed",
        SessionBound = "session_bound",
        DropStarted = "drop_started",
        DropFinished = "drop_finished",
        DownFailed = "down_failed",
        Restored = "restored",
        CompactionRequested = "compaction_requested",
        CompactionWaiting = "compaction_waiting",
        CompactionSubmitted = "compaction_submitted",
        CompactionCompleted = "compaction_completed",
        CompactionFailed = "compaction_failed",
        CompactionUnverified = "compaction_unverified",
        CompactionCancelled = "compaction_cancelled",
        ClearRequested = "clear_requested",
        ClearWaiting = "clear_waiting",
        ClearSubmitted = "clear_submitted",
        ClearCompleted = "clear_completed",
        ClearFailed = "clear_failed",
        ClearUnverified = "clear_unverified",
        ClearCancelled = "clear_cancelled",
        RehitchRequested = "rehitch_requested",
        RehitchWaiting = "rehitch_waiting",
        RehitchStarted = "rehitch_started",
        RehitchCompleted = "rehitch_completed",
        RehitchFailed = "rehitch_failed",
        RehitchAttention = "rehitch_attention",
        RehitchCancelled = "rehitch_cancelled",
        InterruptRequested = "interrupt_requested",
        InterruptCompleted = "interrupt_completed",
        SendQueued = "send_queued",
        SendCancelled = "send_cancelled",
        InputStarted = "input_started",
        InputFinished = "input_finished",
        InputPending = "input_pending",
        InputObservationOutage = "input_observation_outage",
        InputObservationRecovered = "input_observation_recovered",
        DeliveryAccepted = "delivery_accepted",
        DeliverySucceeded = "delivery_succeeded",
        DeliveryFailed = "delivery_failed",
        DeliveryUnverified = "delivery_unverified",
        NoticeFailed = "notice_failed",
        PeerSending = "peer_sending",
        PeerSent = "peer_sent",
        SenderAdded = "sender_added",
        SenderRemoved = "sender_removed",
        OutsideRegistered = "outside_registered",
        OutsideRotated = "outside_rotated",
        OutsideRemoved = "outside_removed",
        OutsideAcknowledged = "outside_acknowledged",
        OutsideSendUnknown = "outside_send_unknown",
        NativeHook = "native_hook",
        HookFailed = "hook_failed",
        ActivityObserved = "activity_observed",
        Observation = "observation",
        ContextBandCrossed = "context_band_crossed",
        UsageBandCrossed = "usage_band_crossed",
        CurfewSet = "curfew_set",
        CurfewCleared = "curfew_cleared",
        CapacityDetected = "capacity_detected",
        CapacitySubmitted = "capacity_submitted",
        CapacityCleared = "capacity_cleared",
        SnoozeScheduled = "snooze_scheduled",
        SnoozeCleared = "snooze_cleared",
        SnoozeRearmed = "snooze_rearmed",
        SnoozeCompleted = "snooze_completed",
        SnoozeFailed = "snooze_failed",
        SnoozeCapRejected = "snooze_cap_rejected",
        ProcessVerificationAvailable = "process_verification_available",
        ProcessVerificationUnavailable = "process_verification_unavailable",
        Alert = "alert",
        AlertFailed = "alert_failed",
        Tick = "tick",
        TickFailed = "tick_failed",
        WatchdogAvailable = "watchdog_available",
        WatchdogUnavailable = "watchdog_unavailable",
        WatchdogFailed = "watchdog_failed",
    }
}

/// Who ran the command that caused an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Actor {
    OperatorShell,
    Agent { name: AgentName, hitch_id: HitchId },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Binding {
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_session_id: Option<String>,
    pub collar: CollarName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hitched_by: Option<HitchId>,
}

/// A file that an event vouches for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    pub path: std::path::PathBuf,
    pub sha256: String,
}

/// Declares the optional fields once, each with a setter of the same name.
macro_rules! event_fields {
    ($($field:ident: $type:ty,)*) => {
        /// The log adds `seq`, `prev` and `at` when it appends one.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        pub struct Event {
            #[serde(rename = "type")]
            pub kind: EventKind,
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl Event {
            pub fn new(kind: EventKind) -> Self {
                Self { kind, $($field: None,)* }
            }

            $(#[must_use]
            pub fn $field(self, $field: impl Into<$type>) -> Self {
                Self { $field: Some($field.into()), ..self }
            })*
        }
    };
}

event_fields! {
    hitch_id: HitchId,
    name: AgentName,
    job: JobId,
    id: String,
    status: String,
    reason: String,
    source: String,
    to: String,
    pane: PaneId,
    activity: Activity,
    deadline: Time,
    envelope: Box<Envelope>,
    compaction: Box<Renewal>,
    readings: Vec<Reading>,
    native_event: String,
    fingerprint: String,
    basis: Basis,
    binding: Binding,
    command: String,
    actor: Actor,
    refs: Vec<FileRef>,
}

impl Event {
    pub fn about(agent: &Agent, kind: EventKind) -> Self {
        Self::new(kind).hitch_id(agent.id.clone()).name(agent.name.clone())
    }
}
