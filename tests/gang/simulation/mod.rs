//! The rules of `model/` under thousands of seeded schedules: late, reordered, repeated and missing
//! hooks; crashes of gang and of the harness; half-drawn screens; a person at the keyboard; and a
//! clock that jumps.
//!
//! `GANG_SCHEDULES=N` runs more. `GANG_SEED=N` runs one, and prints its schedule.

mod frames;
mod harness;
mod shell;

use std::assert_matches;
use std::fmt::Arguments;

use gang::model::agent::{Activity, Agent, Boot, Status};
use gang::model::event::Actor;
use gang::model::id::{MessageId, Token};
use gang::model::mail::{Office, Purpose, Receipt, Sender};
use gang::model::observation::Happening;
use gang::model::renewal::{Method, Renewal};
use gang::model::time::{Time, millis, seconds};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::harness::{Harness, PERSONS_TEXT, Style};
use self::shell::{Crash, Fallible, Store};

const STEPS: usize = 60;

/// Which kinds of trouble one schedule has. Without any, more is promised.
#[derive(Clone, Copy, Debug, Default)]
struct Faults {
    crashes: bool,
    disorder: bool,
    lost_hooks: bool,
    lost_enters: bool,
    person: bool,
    deaths: bool,
    stalls: bool,
    clock: bool,
    /// A look may catch the screen half drawn, so that it reads as a dialog.
    repaints: bool,
}

pub struct Run {
    seed: u64,
    random: StdRng,
    faults: Faults,
    harness: Harness,
    alive: bool,
    /// The harness is stopped or starved, and does nothing at all.
    stalled: bool,
    store: Store,
    posted: Vec<MessageId>,
    signals: usize,
    verbose: bool,
}

impl Drop for Run {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}\nGANG_SEED={} prints the schedule", self.store.agent, self.seed);
        }
    }
}

impl Run {
    fn new(seed: u64, style: Style, verbose: bool) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let mut has = || random.random_ratio(2, 5);
        let faults = Faults {
            crashes: has(),
            disorder: has(),
            lost_hooks: has(),
            lost_enters: has(),
            person: has(),
            deaths: has(),
            stalls: has(),
            clock: has(),
            repaints: has(),
        };
        let now: Time = "2030-01-01T00:00:00Z".parse().unwrap();
        let profile = serde_json::from_str(r#"{"collar": "any", "dir": "/"}"#).unwrap();
        let opener = MessageId::random("opener");
        let agent =
            Agent::new("w".parse().unwrap(), profile, Boot::new(opener.clone(), None), "", now);
        let (inbox, receipts, signals) = Default::default();
        let mut run = Self {
            seed,
            random,
            faults: Faults::default(),
            harness: Harness::new(style, now),
            alive: true,
            stalled: false,
            store: Store { agent, inbox, receipts, signals, transcript_read: 0, writes: 0 },
            posted: Vec::new(),
            signals: 0,
            verbose,
        };
        // Nothing else can tell a paste that a person submitted unheard from one that a dialog ate.
        // Codex's transcript likewise shows that a stalled Enter outran gang's erasure.
        run.harness.records_prompts = faults.person && (faults.lost_hooks || faults.disorder)
            || faults.stalls && faults.lost_hooks && style == Style::Lazy;
        run.post(opener, Office::Hitch.into(), Some(Purpose::Assignment));
        let mut desk = run.desk();
        desk.machine().spawned(shell::pane());
        assert!(desk.commit().is_ok());
        run.faults = faults;
        run.note(format_args!("{faults:?}"));
        run
    }

    fn note(&self, what: Arguments) {
        if self.verbose {
            eprintln!("{} {what}", self.harness.now.format("%T%.3f"));
        }
    }

    fn chance(&mut self, fault: bool, one_in: u32) -> bool {
        fault && self.random.random_ratio(1, one_in)
    }

    /// Between two things that gang does, the world goes on, and gang may be killed.
    fn pause(&mut self) -> Fallible {
        self.harness.now += millis(1);
        if self.chance(true, 4) {
            self.stir();
        }
        if self.chance(self.faults.crashes, 25) {
            self.note(format_args!("gang is killed"));
            return Err(Crash);
        }
        Ok(())
    }

    fn deliver_hook(&mut self) {
        let waiting = self.harness.hooks.len();
        if waiting == 0 {
            return;
        }
        // A harness waits for the hook that announces a session before it does anything in it.
        let is_start = |signal: &_| matches!(signal, Happening::SessionStarted);
        let start = self.harness.hooks.iter().position(|hook| is_start(&hook.happening));
        let reach = start.unwrap_or(waiting).max(1);
        let index = if self.faults.disorder { self.random.random_range(0..reach) } else { 0 };
        let mut signal = self.harness.hooks.remove(index);
        self.harness.outran_hooks |= !self.alive;
        let lost = self.chance(self.faults.lost_hooks && !is_start(&signal.happening), 6);
        let copies = if lost { 0 } else { 1 + usize::from(self.chance(self.faults.disorder, 8)) };
        self.note(format_args!("hook {} {:?} x{copies}", signal.happening, signal.turn));
        signal.at = self.harness.now;
        for _ in 0..copies {
            self.signals += 1;
            self.store.signals.push((self.signals.to_string(), signal.clone()));
        }
    }

    /// One thing that happens without gang.
    fn stir(&mut self) {
        let (faults, choice) = (self.faults, self.random.random_range(0..24));
        if self.stalled {
            return;
        }
        // Whatever was written first is read first.
        let free = self.alive && self.harness.unread.is_empty();
        let at_composer = faults.person && free && !self.harness.dialog;
        let harness = &mut self.harness;
        let what = match choice {
            0..6 => return self.deliver_hook(),
            6..12 if self.alive && !free => {
                harness.read_write();
                "it reads"
            }
            12..15 if self.alive && (harness.turn.is_some() || harness.compacting) => {
                harness.finish();
                "it finishes"
            }
            15 if at_composer => {
                harness.composer += PERSONS_TEXT;
                "a person types"
            }
            16 if at_composer => {
                harness.composer.clear();
                "a person erases"
            }
            17 if at_composer && self.store.agent.status != Status::Booting => {
                harness.enter();
                "a person submits"
            }
            18 if faults.person && free => {
                harness.escape();
                "a person escapes"
            }
            19 if at_composer && harness.turn.is_some() => {
                let signal = harness.signal(Happening::PermissionRequested);
                (harness.gate, harness.dialog) = (Token::random().to_string(), true);
                self.signals += 1;
                self.store.signals.push((self.signals.to_string(), signal));
                "a dialog opens"
            }
            20 if free && harness.dialog => {
                harness.dialog = false;
                "a person approves"
            }
            21 if faults.lost_enters && harness.lose_enters == 0 => {
                harness.lose_enters = self.random.random_range(0..6);
                "it will lose Enters"
            }
            _ => return,
        };
        self.note(format_args!("{what}"));
    }

    /// A harness that runs at all has read its input, and its hooks have landed, within a second.
    fn elapse(&mut self, time: chrono::TimeDelta) {
        while time.abs() > seconds(1) && !self.stalled && self.alive {
            match self.harness.unread.is_empty() {
                false => self.harness.read_write(),
                true if self.harness.hooks.is_empty() || self.faults.disorder => break,
                true => self.deliver_hook(),
            }
        }
        self.harness.now += time;
    }

    /// One command, or the passing of time.
    fn act(&mut self) -> Fallible {
        let choice = self.random.random_range(0..40);
        self.note(format_args!("act {choice}"));
        match choice {
            0..6 => {
                let id = format!("mail-{:03}", self.posted.len()).parse().unwrap();
                self.harness.now += millis(1);
                self.post(id, Sender::SelfDeclared { name: "op".into() }, None);
            }
            6..9 => self.renew(Method::ALL[choice - 6])?,
            9 | 10 if self.store.agent.status == Status::Active => {
                let mut desk = self.desk();
                match choice {
                    9 => desk.machine().request_interrupt(),
                    _ => desk.machine().request_title("x".into()),
                }
                desk.commit()?;
            }
            11 if self.chance(self.faults.deaths, 2) => self.alive = false,
            12 if self.faults.clock => {
                let jump = self.random.random_range(-7200..7200);
                self.elapse(seconds(jump));
            }
            13 if self.faults.stalls && self.store.agent.status == Status::Active => {
                self.stalled = !self.stalled;
            }
            13 | 14 => self.rescue()?,
            15..21 => {
                let power = self.random.random_range(3..16);
                self.elapse(millis(1 << power));
            }
            21..28 => (0..4).for_each(|_| self.stir()),
            _ => drop(self.desk().pass()?),
        }
        Ok(())
    }

    fn renew(&mut self, method: Method) -> Fallible {
        let renewal = Renewal::new(method, None, self.harness.now);
        let (note, mut desk) = (renewal.note.clone(), self.desk());
        if desk.machine().request_renewal(renewal, Actor::OperatorShell).is_err() {
            return Ok(());
        }
        if method == Method::Clear {
            desk.run.harness.clear_note = note.to_string();
        }
        desk.run.post(note, method.office().into(), Some(method.purpose()));
        desk.commit()
    }

    /// What the status of an agent that needs a person tells that person to do.
    fn rescue(&mut self) -> Fallible {
        let mut desk = self.desk();
        let view = desk.look()?;
        desk.commit()?;
        let doubtful = desk.agent.renewing().is_some_and(Renewal::is_doubtful_clear);
        if desk.agent.status == Status::Failed {
            desk.run.alive = false;
            return desk.relaunch();
        } else if desk.agent.boot.opened == Receipt::Unverified {
            (desk.run.alive, desk.run.harness.outran_hooks) = (false, true);
        } else if let Some(view) = view.filter(|_| doubtful) {
            desk.machine().abandon_renewal(&view).unwrap();
        }
        desk.commit()
    }

    /// With the trouble over, everything must come to rest by itself or by a stated way out.
    fn settle(&mut self) {
        let had = std::mem::take(&mut self.faults);
        self.note(format_args!("the trouble is over"));
        (self.harness.lose_enters, self.stalled) = (0, false);
        let mut quiet = 0;
        for round in 0.. {
            assert!(round < 200, "the agent is stuck");
            while self.alive && !self.harness.unread.is_empty() {
                self.harness.read_write();
            }
            self.harness.dialog = false;
            // Text that gang has given up on is a draft, and a person's to remove.
            if round % 16 == 15 && self.store.agent.live.submit.is_none() {
                self.harness.composer.clear();
                self.harness.repaint();
            }
            self.harness.finish();
            while !self.harness.hooks.is_empty() {
                self.deliver_hook();
            }
            let writes = self.store.writes;
            let wait = self.rescue().and_then(|()| self.desk().pass()).ok().unwrap();
            let resting = self.store.writes == writes && wait.again.is_none() && self.alive;
            quiet = if resting && self.harness.composer.is_empty() { quiet + 1 } else { 0 };
            if quiet == 3 {
                break;
            }
            self.harness.now +=
                if resting { seconds(31) } else { millis(50 << (round / 2).min(7)) };
        }
        self.faults = had;
    }

    fn check(&self) {
        let Faults { lost_hooks, deaths, person, clock, crashes, .. } = self.faults;
        let (agent, harness) = (&self.store.agent, &self.harness);
        assert_eq!((agent.status, &self.store.inbox[..]), (Status::Active, &[][..]));
        assert_matches!(agent.verdict.activity, Activity::Idle | Activity::Unknown);
        let (taken, ran) = (harness.taken.concat(), harness.ran.concat());
        // A restart after a crash or an unverified start loses what the harness had queued.
        let whole = !(lost_hooks || deaths || crashes || clock || person);
        for id in &self.posted {
            let text = format!("<{id}>");
            let (taken, ran) = (taken.matches(&text).count(), ran.matches(&text).count());
            assert!(taken <= 1, "{id} was submitted {taken} times");
            match self.store.receipts.get(id) {
                Some(Receipt::Delivered) => assert!(taken == 1 && (ran == 1 || !whole), "{id}"),
                Some(Receipt::Failed) => assert_eq!(ran, 0, "{id} failed, yet it ran"),
                Some(Receipt::Unverified) => {
                    assert!(!whole || ran == 0 || harness.outran_hooks, "{id} lacks its proof")
                }
                other => panic!("{id} is left {other:?}"),
            }
        }
        let mail = self.posted.iter().filter(|id| id.as_str().starts_with("mail-"));
        let places = mail.filter_map(|id| ran.find(&format!("<{id}>")));
        assert!(clock || places.is_sorted(), "mail overtook other mail");
    }
}

/// Checks one schedule, and returns how many messages it delivered.
fn play(seed: u64, style: Style, verbose: bool) -> usize {
    let mut run = Run::new(seed, style, verbose);
    // A crash ends one command, and the next carries on from what was stored.
    (0..STEPS).for_each(|_| run.act().unwrap_or_default());
    run.settle();
    run.check();
    run.store.receipts.values().filter(|receipt| **receipt == Receipt::Delivered).count()
}

fn simulate(style: Style) {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let only = number("GANG_SEED");
    let seeds = only.map_or(0..number("GANG_SCHEDULES").unwrap_or(2500), |seed| seed..seed + 1);
    let schedules = seeds.end - seeds.start;
    let delivered: usize = seeds.map(|seed| play(seed, style, only.is_some())).sum();
    assert!(delivered as u64 > schedules * 8, "only {delivered} messages got through");
}

#[test]
fn the_invariants_hold_with_an_eager_harness() {
    simulate(Style::Eager);
}

#[test]
fn the_invariants_hold_with_a_lazy_harness() {
    simulate(Style::Lazy);
}

#[test]
fn the_invariants_hold_with_a_wary_harness() {
    simulate(Style::Wary);
}

#[test]
fn a_space_that_shows_late_brings_no_second_enter() {
    assert!(play(14755, Style::Wary, false) > 0);
}

#[test]
fn mail_that_a_person_submits_just_before_its_erasure_stays_delivered() {
    assert!(play(56856, Style::Eager, false) > 0);
}

#[test]
fn a_crash_after_the_first_receipt_does_not_leave_the_agent_booting() {
    assert!(play(72937, Style::Wary, false) > 0);
}

#[test]
fn nothing_is_pasted_after_text_that_a_stalled_harness_has_yet_to_read() {
    assert!(play(43759, Style::Lazy, false) > 0 && play(64697, Style::Eager, false) > 0);
}
