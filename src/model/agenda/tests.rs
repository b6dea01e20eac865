use super::*;
use crate::model::agent::{Boot, Profile};
use crate::model::observation::Shortage;
use crate::model::pace::tests::NOW;
use crate::model::time::seconds;

fn agent(name: &str, status: Status) -> Agent {
    let profile = serde_json::json!({"collar": "sim", "dir": "/"});
    let profile: Profile = serde_json::from_value(profile).unwrap();
    let boot = Boot::new(MessageId::random("msg"), None);
    let new = Agent::new(name.parse().unwrap(), profile, boot, "", NOW);
    Agent { status, lead: name == "lead", ..new }
}

impl Agenda {
    fn at(&mut self, second: i64, act: impl FnOnce(&mut Clerk)) -> Errands {
        let mut errands = Errands::default();
        act(&mut Clerk { agenda: self, now: NOW + seconds(second), errands: &mut errands });
        errands
    }

    /// Who gets mail from a tick at this second.
    fn mails(&mut self, second: i64, agents: &[&Agent]) -> Vec<HitchId> {
        let agents: Vec<_> = agents.iter().copied().cloned().collect();
        let errands = self.at(second, |clerk| clerk.tick(&"t".parse().unwrap(), &agents));
        errands.notices.into_iter().map(|notice| notice.to).collect()
    }

    fn snooze(&mut self, agent: &Agent, due: i64) {
        self.at(0, |clerk| drop(clerk.snooze(agent, NOW + seconds(due), None)));
    }

    fn hear(&mut self, second: i64, agent: &Agent, report: Report) -> Vec<EventKind> {
        let errands = self.at(second, |clerk| clerk.hear(agent, report));
        errands.events.into_iter().map(|event| event.kind).collect()
    }

    fn settle(&mut self, agent: &Agent, receipt: Receipt) -> Vec<EventKind> {
        let id = self.wakes[0].id.clone();
        self.hear(0, agent, Report::Receipt { id, receipt, reason: None })
    }

    fn run(&mut self, agent: &Agent, shortage: Option<Shortage>) -> Vec<EventKind> {
        let failed = |_| Failure { class: None, message: String::new(), refusal: false, shortage };
        let (id, failure) = (self.wakes[0].id.clone(), shortage.map(failed));
        self.hear(0, agent, Report::WakeRan { id, failure })
    }
}

#[test]
fn a_failed_agent_keeps_its_wake_for_as_long_as_a_restore_could_take() {
    let (lead, failed) = (agent("lead", Status::Active), agent("w", Status::Failed));
    let mut agenda = Agenda::default();
    agenda.snooze(&failed, 10);
    assert_eq!(agenda.mails(5000, &[&failed]), []);
    assert_eq!(agenda.mails(9000, &[&lead, &failed]), []);

    let restored = Agent { status: Status::Active, ..failed.clone() };
    assert_eq!(agenda.clone().mails(9060, &[&lead, &restored]), [restored.id]);
    assert_eq!(agenda.mails(9120, &[&lead, &failed]), [lead.id]);
}

#[test]
fn a_wake_whose_recipient_goes_is_sent_on_under_a_new_id() {
    let (lead, worker) = (agent("lead", Status::Active), agent("w", Status::Active));
    let mut agenda = Agenda::default();
    agenda.snooze(&worker, 10);
    assert_eq!(agenda.mails(9, &[&lead, &worker]), []);
    assert_eq!(agenda.mails(10, &[&lead, &worker]), [worker.id]);
    let first = agenda.wakes[0].id.clone();
    assert_eq!([11, 12, 13].map(|second| agenda.mails(second, &[&lead])).concat(), [lead.id]);
    assert_ne!(agenda.wakes[0].id, first);
}

#[test]
fn a_follow_up_waits_for_the_outcome_of_the_wake_before_it() {
    let worker = agent("w", Status::Active);
    let mut agenda = Agenda::default();
    agenda.snooze(&worker, 1);
    agenda.mails(1, &[&worker]);
    agenda.settle(&worker, Receipt::Delivered);
    agenda.snooze(&worker, 2);
    assert_eq!(agenda.mails(60, &[&worker]), []);
    assert_eq!(agenda.run(&worker, None), [EventKind::SnoozeCompleted]);
    assert_eq!(agenda.mails(61, &[&worker]), [worker.id]);
}

#[test]
fn a_wake_pulled_back_fails_and_still_completes_if_it_is_submitted_again() {
    let worker = agent("w", Status::Active);
    let mut agenda = Agenda::default();
    agenda.snooze(&worker, 1);
    agenda.mails(1, &[&worker]);
    assert_eq!(agenda.settle(&worker, Receipt::Unverified), [EventKind::SnoozeFailed]);
    agenda.settle(&worker, Receipt::Delivered);
    assert_eq!(agenda.run(&worker, None), [EventKind::SnoozeCompleted]);
}

#[test]
fn a_cap_makes_one_wake_and_never_a_tight_loop() {
    let worker = agent("w", Status::Active);
    let capped = Report::Capped { until: NOW + seconds(50) };
    let mut agenda = Agenda::default();
    assert_eq!(agenda.hear(0, &worker, capped.clone()), [EventKind::SnoozeScheduled]);
    assert_eq!(agenda.hear(1, &worker, capped.clone()), []);
    agenda.mails(50, &[&worker]);
    assert_eq!(agenda.run(&worker, Some(Shortage::Cap)), [EventKind::SnoozeCapRejected]);
    assert_eq!(agenda.hear(51, &worker, capped.clone()), [EventKind::SnoozeRearmed]);
    assert_eq!(agenda.wakes[0].due, NOW + seconds(81));
    assert_eq!(agenda.hear(52, &worker, Report::Uncapped), [EventKind::SnoozeCleared]);

    agenda.snooze(&worker, 10);
    assert_eq!([capped, Report::Uncapped].map(|r| agenda.hear(0, &worker, r)).concat(), []);
}
