//! Single screens that mislead: half drawn, or behind the hooks. No real harness shows one on demand.

use gang::model::machine::{Hold, Step};
use gang::model::observation::{Happening, Sight, View, Work};
use gang::model::time::millis;

use super::harness::Style;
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
    assert!(matches!(desk.machine().plan(&idle), Step::Wait(_)));
    assert_eq!(desk.machine().plan(&View { work: Work::Busy, ..idle }), Step::Interrupt);
}
