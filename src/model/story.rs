//! The log's events in plain words, for a timeline, the dashboard and alerts alike.

use serde::Deserialize;

use super::agent::{Activity, Basis, Rule, Screen};
use super::alert::Trouble;
use super::event::EventKind;
use super::mail::{Office, Purpose, Sender};
use super::text::excerpt;
use super::time::Time;

const MAX_TEXT: usize = 400;

/// What something means to the reader, from which a terminal's colour follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Active,
    Warning,
    Bad,
}

/// One event as a sentence. Nothing in it can act on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Beat {
    pub at: Time,
    /// The sentence's subject.
    pub who: String,
    pub what: String,
    pub tone: Tone,
    /// gang's own bookkeeping, which is shown only to whoever asks for it.
    pub routine: bool,
}

/// The parts of an event that a sentence is made from. A newer gang may have written it.
#[derive(Deserialize)]
struct Entry {
    at: Time,
    #[serde(rename = "type")]
    kind: String,
    name: Option<String>,
    job: Option<String>,
    status: Option<String>,
    reason: Option<String>,
    to: Option<String>,
    activity: Option<Activity>,
    basis: Option<Basis>,
    deadline: Option<Time>,
    envelope: Option<Mail>,
    actor: Option<Named>,
}

#[derive(Deserialize)]
struct Mail {
    from: Sender,
    to: String,
    purpose: Option<Purpose>,
    message: Text,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

impl Beat {
    /// `None` if the line holds no event.
    pub fn of(line: &[u8]) -> Option<Self> {
        let entry: Entry = serde_json::from_slice(line).ok()?;
        let kind = EventKind::ALL.iter().find(|kind| kind.as_str() == entry.kind);
        let told = kind.and_then(|&kind| entry.tell(kind));
        let routine = told.is_none() && kind.is_some();
        let (tone, what) = told.unwrap_or_else(|| entry.verbatim());
        let who = entry.envelope.as_ref().map(|mail| signature(&mail.from)).or(entry.name);
        let who = who.or(entry.job.map(|job| format!("job {job}")));
        // A dialog's reason is only its hash.
        let reason = entry.reason.filter(|_| !entry.basis.is_some_and(Basis::is_dialog));
        let why = reason.map_or_default(|reason| format!(": {reason}"));
        Some(Self {
            at: entry.at,
            who: excerpt(who.as_deref().unwrap_or("gang"), MAX_TEXT),
            what: excerpt(&(what + &why), MAX_TEXT),
            tone,
            routine,
        })
    }

    pub fn sentence(&self) -> String {
        format!("{} {}", self.who, self.what)
    }
}

/// The name that a sender's messages are shown under. Only gang's own mail is signed `gang`.
fn signature(sender: &Sender) -> String {
    match sender {
        Sender::Gang { .. } => "gang".into(),
        Sender::SelfDeclared { name } => format!("({name})"),
        proven => proven.to_string(),
    }
}

fn is_between_screens(basis: Basis) -> bool {
    (basis.screen, basis.rule) == (Screen::Unreadable, Rule::Screen)
}

impl Entry {
    /// `None` for bookkeeping.
    fn tell(&self, kind: EventKind) -> Option<(Tone, String)> {
        use EventKind as E;
        use Tone::{Active, Bad, Good, Plain, Quiet, Warning};
        let status = self.status.as_deref().unwrap_or_default();
        let actor = self.actor.as_ref().and_then(|actor| actor.name.as_ref());
        let by = actor.map_or_default(|name| format!(" by {name}"));
        let wait = self.deadline.map(|deadline| format!(" in {}", roughly(deadline - self.at)));
        let (wait, to) = (wait.unwrap_or_default(), self.to.as_deref().unwrap_or_default());
        let (tone, what): (_, &str) = match kind {
            E::SendQueued => return Some(self.envelope.as_ref()?.tell()),
            E::ActivityObserved => match self.activity? {
                Activity::Idle => (Quiet, "is idle"),
                Activity::Busy => (Quiet, "is working"),
                Activity::Compacting => (Quiet, "is compacting"),
                Activity::Interrupting => return None,
                Activity::Blocked => match self.basis.filter(|basis| basis.is_dialog()) {
                    Some(Basis { screen: Screen::Blocked, .. }) => (Warning, "is at a dialog"),
                    Some(_) => (Quiet, "asks for permission"),
                    None => (Warning, "is blocked"),
                },
                Activity::Wedged => (Bad, "is wedged"),
                Activity::Unknown if self.reason.is_none() => return None,
                // Every start passes through this. If it lasts, a failure or waiting mail says so.
                Activity::Unknown if self.basis.is_some_and(is_between_screens) => return None,
                Activity::Unknown => (Quiet, "is in an unknown state"),
            },
            E::Alert => match Trouble::ALL.iter().find(|trouble| trouble.as_str() == status) {
                // An event of its own has just said so.
                Some(it @ (Trouble::Blocked | Trouble::Failed | Trouble::Wedged))
                    if self.job.is_none() =>
                {
                    (Quiet, it.phrase())
                }
                Some(trouble) => (Warning, trouble.phrase()),
                None => (Warning, &format!("is {}", status.replace('_', " "))),
            },
            E::AlertFailed => (Warning, "could not pass an alert on"),
            E::HitchClaimed => (Plain, &format!("was hitched{by}")),
            E::HitchReady => (Quiet, "is ready"),
            E::HitchBlocked => (Quiet, "stopped at a startup dialog"),
            E::HitchFailed => (Bad, "failed"),
            E::BootReopened => (Plain, "is starting again"),
            E::Restored => (Good, &format!("was restored{by}")),
            E::Renamed => (Plain, &format!("was renamed{by}")),
            E::DropFinished => (Plain, "was dropped"),
            E::InterruptCompleted => (Plain, "was interrupted"),
            E::CompactionRequested => (Quiet, "is to be compacted"),
            E::CompactionCompleted => (Good, "was compacted"),
            E::ClearRequested => (Quiet, "asked for a fresh conversation"),
            E::ClearCompleted => (Good, "began a fresh conversation"),
            E::RehitchRequested => (Quiet, "asked for a restart"),
            E::RehitchCompleted => (Good, "was restarted"),
            E::DeliveryAccepted => (Quiet, "has the message in its harness's queue"),
            E::DeliverySucceeded => (Quiet, "got the message"),
            E::DeliveryFailed => (Bad, "did not get a message"),
            E::DeliveryUnverified => (Warning, "may not have got a message"),
            E::SendCancelled => (Plain, "will not get a message"),
            E::PeerSent => (Active, &format!("→ {to} ({status})")),
            E::SenderAdded => (Plain, &format!("was added as a sender{by}")),
            E::OutsideRegistered => (Plain, &format!("was given a mailbox{by}")),
            E::OutsideRotated => (Plain, &format!("was given a new credential{by}")),
            E::SenderRemoved | E::OutsideRemoved => (Plain, &format!("was removed{by}")),
            E::OutsideAcknowledged => (Quiet, "got the message"),
            E::InputPending => (Warning, "has mail waiting"),
            E::InputObservationOutage => (Warning, "still has mail waiting"),
            E::InputObservationRecovered => (Good, "is taking mail again"),
            E::ContextBandCrossed => (Plain, &format!("reached the {status} context band")),
            E::UsageBandCrossed => (Warning, "is spending its allowance fast"),
            E::CapacityDetected => (Warning, "is waiting for its provider"),
            E::CapacityCleared => (Good, "is no longer waiting for its provider"),
            E::SnoozeScheduled | E::SnoozeRearmed => (Plain, &format!("will be woken{wait}")),
            E::SnoozeCompleted => (Quiet, "has woken"),
            E::SnoozeCapRejected => (Warning, "woke to find its cap still in force"),
            E::CurfewSet => (Plain, &format!("will call curfew{wait}")),
            E::CurfewCleared => (Plain, "lifted the curfew"),
            E::WatchdogUnavailable => (Warning, "has no watchdog"),
            E::WatchdogAvailable => (Good, "has its watchdog back"),
            E::HitchSpawned
            | E::SessionBound
            | E::DropStarted
            | E::InterruptRequested
            | E::CompactionWaiting
            | E::CompactionSubmitted
            | E::ClearWaiting
            | E::ClearSubmitted
            | E::RehitchWaiting
            | E::RehitchStarted
            | E::InputStarted
            | E::InputFinished
            | E::NativeHook
            | E::Observation
            | E::CapacitySubmitted
            | E::SnoozeCleared
            | E::ProcessVerificationAvailable
            | E::ProcessVerificationUnavailable
            | E::Tick => return None,
            _ => return Some(self.verbatim()),
        };
        Some((tone, what.to_owned()))
    }

    /// For an event whose type says it well enough.
    fn verbatim(&self) -> (Tone, String) {
        let tone = match self.kind.rsplit('_').next() {
            Some("failed") => Tone::Bad,
            Some("unverified" | "unknown" | "attention") => Tone::Warning,
            _ => Tone::Plain,
        };
        let status = self.status.as_ref().map_or_default(|status| format!(" ({status})"));
        (tone, format!("· {}{status}", self.kind.replace('_', " ")))
    }
}

impl Mail {
    fn tell(&self) -> (Tone, String) {
        // An assignment is a person's or an agent's words, whoever signs it.
        let boilerplate = matches!(self.from, Sender::Gang { .. })
            && (self.from != Office::Hitch.into() || self.purpose != Some(Purpose::Assignment));
        let tone = if boilerplate { Tone::Quiet } else { Tone::Active };
        (tone, format!("→ {}: {}", self.to, excerpt(&self.message.text, MAX_TEXT)))
    }
}

/// A length of time in its largest unit or two.
pub fn roughly(length: chrono::TimeDelta) -> String {
    match length.num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d{}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn beat(mut event: Value) -> Beat {
        event["at"] = "2030-01-01T00:00:00Z".into();
        Beat::of(event.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn events_read_as_sentences() {
        let mail = |from| json!({"from": from, "to": "w", "message": {"text": "a\n\x1b[2Jb"}});
        let cases = [
            (
                json!({"type": "send_queued", "name": "w",
                       "envelope": mail(json!({"kind": "self_declared", "name": "lead"}))}),
                "(lead) → w: a [2Jb",
            ),
            (
                json!({"type": "hitch_claimed", "name": "w", "actor": {"name": "lead"}}),
                "w was hitched by lead",
            ),
            (
                json!({"type": "snooze_scheduled", "name": "w", "deadline": "2030-01-01T02:05:09Z"}),
                "w will be woken in 2h05m",
            ),
            (json!({"type": "tick_failed", "reason": "disk"}), "gang · tick failed: disk"),
            (json!({"type": "of_a_later_gang", "name": "\x07w"}), "w · of a later gang"),
        ];
        for (event, sentence) in cases {
            let beat = beat(event);
            assert_eq!((beat.sentence().as_str(), beat.routine), (sentence, false));
        }
    }

    #[test]
    fn a_pane_that_is_still_being_drawn_is_routine_but_a_failed_turn_behind_it_is_not() {
        let unknown = |rule| {
            beat(json!({"type": "activity_observed", "activity": "unknown", "reason": "why",
                        "basis": {"screen": "unreadable", "rule": rule}}))
        };
        assert!(unknown("screen").routine && !unknown("turn-failure").routine);
    }

    #[test]
    fn no_failure_counts_as_routine() {
        for kind in EventKind::ALL.iter().filter(|kind| kind.as_str().ends_with("_failed")) {
            let beat = beat(json!({"type": kind}));
            assert!(!beat.routine && [Tone::Bad, Tone::Warning].contains(&beat.tone), "{kind}");
        }
    }
}
