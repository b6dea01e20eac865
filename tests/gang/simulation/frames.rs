//! Single screens that mislead: half drawn, or behind the hooks. No real harness shows one on demand.

use std::assert_matches;

use gang::model::agent::Errand;
use gang::model::id::{MessageId, Token};
use gang::model::machine::{Hold, Step};
use gang::model::mail::{Receipt, Sender};
use gang::model::observation::{Happening, Sight, View, Work};
use gang::model::time::{millis, seconds};

use super::harness::{Key, Style};
use super::{Faults, Run};

fn untroubled() -> Run {
    let mut run = Run::new(0, Style::Lazy, false);
    run.faults = Faults::default();
    run
}

#[test]
fn nobody_is_called_to_a_dialog_until_it_has_outlasted_a_repaint() {
    let mut run = untroubled();
    let mut look = |after, dialog| {
        run.harness.now += millis(after);
        run.harness.dialog = dialog;
        let (view, mut desk) = (run.harness.view(), run.desk());
        desk.machine().see(&Sight::Live(view.clone()));
        assert!(desk.commit().is_ok());
        (desk.machine().hold(&view), desk.agent.boot.deadline.is_none())
    };
    let doubted = (Some(Hold::Unreadable), false);
    assert_eq!([look(0, true), look(400, true)], [doubted; 2]);
    assert!(!look(50, false).1);
    assert_eq!([look(50, true), look(400, true)], [doubted; 2]);
    assert_eq!(look(100, true), (Some(Hold::Dialog), true));
}

#[test]
fn a_compaction_is_interrupted_though_the_screen_has_yet_to_name_it() {
    let mut run = untroubled();
    run.settle();
    let (idle, began) = (run.harness.view(), run.harness.signal(Happening::CompactionStarted));
    let mut desk = run.desk();
    desk.machine().hear(&began);
    desk.machine().abandon_renewal(&idle).unwrap();
    assert_matches!(desk.machine().plan(&idle), Step::Wait(_));
    assert_eq!(desk.machine().plan(&View { work: Work::Busy, ..idle }), Step::Interrupt);
}

#[test]
fn a_command_stays_for_a_busy_screen_only_if_no_hook_has_reported_a_turn() {
    let mut run = untroubled();
    run.settle();
    let busy = Sight::Live(View { work: Work::Busy, ..run.harness.view() });
    let prompted = run.harness.signal(Happening::TurnStarted);
    let mut desk = run.desk();
    desk.machine().see(&busy);
    assert!(desk.agent.may_soon_shed(Hold::Renewing));
    desk.machine().hear(&prompted);
    desk.machine().see(&busy);
    assert!(!desk.agent.may_soon_shed(Hold::Renewing));
}

#[test]
fn a_sender_doubts_a_draft_only_just_after_a_hook() {
    let mut run = untroubled();
    run.settle();
    let (finished, mut desk) = (run.harness.signal(Happening::TurnFinished), run.desk());
    desk.machine().hear(&finished);
    let doubts = |hold, after| desk.agent.may_be_misread(hold, finished.at + millis(after));
    assert_eq!([300, 1000].map(|after| doubts(Hold::Draft, after)), [true, false]);
    assert!(!doubts(Hold::Dialog, 300));
}

impl Run {
    /// Lets gang and the harness each do what they can, every tenth of a second for so long.
    fn tick(&mut self, tenths: usize) {
        for _ in 0..tenths {
            self.harness.now += millis(100);
            assert!(self.desk().pass().is_ok());
            self.harness.read_write();
            self.deliver_hook();
        }
    }

    /// A harness in a turn, with these messages in its own queue.
    fn with_queue(names: &[&str]) -> (Self, Vec<MessageId>) {
        let mut run = untroubled();
        run.settle();
        // From here on, nothing happens by chance.
        run.stalled = true;
        let ids: Vec<MessageId> = names.iter().map(|name| name.parse().unwrap()).collect();
        for id in ["mail-turn".parse().unwrap()].iter().chain(&ids) {
            run.post(id.clone(), Sender::SelfDeclared { name: "op".into() }, None);
            run.tick(10);
        }
        assert!(ids.iter().all(|id| run.store.receipts[id] == Receipt::Accepted));
        (run, ids)
    }
}

#[test]
fn a_queue_that_comes_back_is_submitted_however_long_the_dialog_had_waited() {
    let (mut run, ids) = Run::with_queue(&["mail-a", "mail-b"]);
    run.harness.dialog = true;
    run.harness.now += seconds(600);
    run.tick(2);
    run.harness.escape();
    for _ in 0..40 {
        run.tick(1);
        assert!(ids.iter().all(|id| run.store.receipts[id] != Receipt::Unverified));
    }
    assert!(ids.iter().all(|id| run.store.receipts[id] == Receipt::Delivered));
    assert_eq!(run.harness.ran.concat().matches("<mail-a>").count(), 1);
}

#[test]
fn mail_that_is_both_run_and_handed_back_stays_delivered_and_its_copy_is_erased() {
    let (mut run, ids) = Run::with_queue(&["mail-a"]);
    run.harness.composer = run.harness.taken.last().unwrap().clone();
    run.store.agent.live.echo.as_mut().unwrap().submitted = run.harness.now;
    run.harness.escape();
    run.tick(3);
    run.harness.finish();
    run.tick(40);
    assert_eq!((&*run.harness.composer, run.store.receipts[&ids[0]]), ("", Receipt::Delivered));
    assert_eq!(run.harness.ran.concat().matches("<mail-a>").count(), 1);
}

#[test]
fn a_command_is_not_entered_while_the_harness_may_be_stopping() {
    let mut run = untroubled();
    run.settle();
    let (idle, mut desk) = (run.harness.view(), run.desk());
    let mark = desk.machine().begin_errand(Errand::Title("x".into()), Token::random(), "/x", &idle);
    let harness = &mut desk.run.harness;
    (harness.mark, harness.composer) = (mark, "/x".into());
    desk.agent.live.answered = Some(harness.now);
    let busy = View { work: Work::Busy, ..harness.view() };
    assert_matches!(desk.machine().plan(&busy), Step::Wait(_));
    desk.run.harness.now += seconds(1);
    assert_matches!(desk.machine().plan(&busy), Step::Enter { .. });
}

#[test]
fn mail_that_a_stalled_enter_may_have_submitted_is_not_called_failed() {
    let mut run = Run::new(0, Style::Wary, false);
    (run.faults, run.harness.records_prompts) = (Faults::default(), false);
    run.settle();
    run.stalled = true;
    let id: MessageId = "mail-a".parse().unwrap();
    run.post(id.clone(), Sender::SelfDeclared { name: "op".into() }, None);
    // It takes the paste and the space, and then reads nothing until gang has tried to erase them.
    while !run.harness.composer.ends_with(' ') {
        run.tick(1);
    }
    while !matches!(run.harness.unread.back().map(|keys| &keys[..]), Some([Key::Erase])) {
        run.harness.now += seconds(1);
        assert!(run.desk().pass().is_ok());
    }
    run.harness.read_write();
    run.harness.hooks.clear();
    run.settle();
    assert!(run.harness.ran.concat().contains("<mail-a>"));
    assert_eq!(run.store.receipts[&id], Receipt::Unverified);
}
