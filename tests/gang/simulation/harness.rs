//! A harness and its pane, reduced to what the rules can observe and what must never happen to them.

use std::collections::VecDeque;
use std::mem;

use gang::model::machine::{Ready, Rules};
use gang::model::observation::{Composer, Cursor, Happening, InputState, Note, Signal, View, Work};
use gang::model::time::{Time, seconds};
use gang::model::witness::{ink, seals};

pub const PERSONS_TEXT: &str = "~";

/// The families of behaviour that real harnesses have shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Reports a prompt as it is typed, announces sessions at once, and fires no hook on Escape.
    Eager,
    /// Reports a prompt when it runs, lists its queue, and announces a session with its first prompt.
    Lazy,
    /// As `Eager`, but it records no prompt, takes none in a turn, and may obey two Enters twice.
    Wary,
}

#[derive(Debug)]
pub enum Key {
    Paste(String),
    Space,
    Enter,
    Erase,
    Escape,
}

pub struct Harness {
    pub style: Style,
    pub now: Time,
    pub composer: String,
    pub dialog: bool,
    /// gang's writes that the harness has yet to read.
    pub unread: VecDeque<Vec<Key>>,
    pub lose_enters: u32,
    pub gate: String,
    pub mark: String,
    /// Hooks that have been fired and have not yet reached gang.
    pub hooks: Vec<Signal>,
    /// Whether a death or a restart has come before a hook that was late.
    pub outran_hooks: bool,
    pub transcript: Vec<Note>,
    pub records_prompts: bool,
    /// Every prompt that it took, and those of them that reached the model.
    pub taken: Vec<String>,
    pub ran: Vec<String>,
    /// The ID of the latest clear's note.
    pub clear_note: String,
    pub turn: Option<String>,
    pub compacting: bool,
    queue: Vec<String>,
    session: u32,
    unannounced: Option<&'static str>,
    serial: u32,
}

impl Style {
    pub fn rules(self) -> Rules {
        let (eager, wary) = (self != Self::Lazy, self == Self::Wary);
        Rules {
            ready: if eager { Ready::SessionHook } else { Ready::PaneTitle },
            read_back: self != Self::Eager,
            mid_turn_input: !wary,
            enter_doubles: wary,
            shows_queue: !eager,
            parks_prompts: eager,
            open_turn_quiet: eager.then(|| seconds(60)),
            permission_blocks: eager,
            reports_compaction: true,
            wedge_after: seconds(300),
            ..Rules::default()
        }
    }
}

impl Harness {
    pub fn new(style: Style, now: Time) -> Self {
        let mut harness = Self {
            style,
            now,
            composer: String::new(),
            dialog: false,
            unread: VecDeque::new(),
            lose_enters: 0,
            gate: String::new(),
            mark: String::new(),
            hooks: Vec::new(),
            outran_hooks: false,
            transcript: Vec::new(),
            records_prompts: false,
            taken: Vec::new(),
            ran: Vec::new(),
            clear_note: String::new(),
            turn: None,
            compacting: false,
            queue: Vec::new(),
            session: 0,
            unannounced: None,
            serial: 0,
        };
        harness.start(None);
        harness
    }

    /// A new process, in this conversation or a new one. The old one's hooks can prove nothing.
    pub fn start(&mut self, resume: Option<&str>) {
        (self.dialog, self.compacting, self.turn) = (false, false, None);
        self.composer.clear();
        self.unread.clear();
        self.queue.clear();
        self.outran_hooks |= !mem::take(&mut self.hooks).is_empty();
        self.session = resume.map_or_else(|| self.next(), |id| id.parse().unwrap());
        self.open_session("startup");
    }

    fn next(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn repaint(&mut self) {
        self.next();
    }

    fn open_session(&mut self, source: &'static str) {
        self.unannounced = Some(source);
        if self.style != Style::Lazy {
            self.announce();
        }
    }

    fn announce(&mut self) {
        if let Some(source) = self.unannounced.take() {
            let signal = self.signal(Happening::SessionStarted);
            self.hooks.push(Signal { source: Some(source.into()), ..signal });
        }
    }

    pub fn signal(&self, happening: Happening) -> Signal {
        let (session, turn) = (Some(self.session.to_string()), self.turn.clone());
        Signal { session, turn, ..Signal::new(self.now, happening) }
    }

    fn fire(&mut self, happening: Happening) {
        self.hooks.push(self.signal(happening));
    }

    pub fn input(&self) -> InputState {
        let cursor = Cursor { x: self.composer.len(), y: self.dialog.into(), visible: true };
        let (gate, mark) = (self.gate.clone(), self.mark.clone());
        InputState { command: "harness".into(), disabled: false, cursor, gate, mark }
    }

    pub fn view(&self) -> View {
        let working = self.turn.is_some() || self.compacting;
        View {
            taken: self.now,
            composer: match &*self.composer {
                _ if self.dialog => Composer::Dialog("d".into()),
                "" => Composer::Empty,
                draft => Composer::Draft(draft.into()),
            },
            work: match working {
                true if self.compacting => Work::Compacting,
                true => Work::Busy,
                false => Work::Idle,
            },
            titled: true,
            queue: if self.style == Style::Lazy {
                ink(&self.queue.concat())
            } else {
                String::new()
            },
            resting: !working,
            fingerprint: format!("{} {} {}", self.serial, self.dialog, self.composer.len()),
            input: self.input(),
        }
    }

    /// Reads gang's oldest write, and checks that it harms nothing of a person's.
    pub fn read_write(&mut self) {
        for key in self.unread.pop_front().unwrap_or_default() {
            assert!(!self.dialog, "{key:?} went into a dialog");
            let touches_draft = !matches!(key, Key::Escape);
            assert!(
                !(touches_draft && self.composer.contains(PERSONS_TEXT)),
                "{key:?} hit a draft"
            );
            match key {
                Key::Paste(text) => {
                    assert_eq!(self.composer, "", "a paste was fused with other text");
                    self.composer = text;
                }
                Key::Space => self.composer.push(' '),
                Key::Enter if self.lose_enters > 0 => {
                    self.lose_enters -= 1;
                    self.composer.extend((self.style == Style::Wary).then_some('\n'));
                }
                Key::Enter => {
                    let doubled =
                        matches!(self.unread.front().map(|keys| &keys[..]), Some([Key::Enter]));
                    assert!(!(doubled && self.style == Style::Wary), "two Enters came together");
                    self.enter();
                }
                Key::Erase => self.composer.clear(),
                Key::Escape => self.escape(),
            }
        }
    }

    pub fn enter(&mut self) {
        self.serial += u32::from(!self.composer.is_empty());
        let (text, busy) = (mem::take(&mut self.composer), self.turn.is_some() || self.compacting);
        if text.is_empty() || text.starts_with("/rename") {
            return;
        } else if !text.starts_with('/') {
            self.taken.push(text.clone());
        }
        match self.style {
            _ if !busy => self.run(vec![text], false),
            Style::Lazy if text.starts_with('/') => {}
            Style::Eager | Style::Wary if !text.starts_with('/') && !self.compacting => {
                self.report(&text);
                self.queue.push(text);
            }
            _ => self.queue.push(text),
        }
    }

    fn report(&mut self, text: &str) {
        self.announce();
        self.hooks.push(Signal { seals: seals(text), ..self.signal(Happening::TurnStarted) });
    }

    fn run(&mut self, mut texts: Vec<String>, reported: bool) {
        let first_command = texts.iter().position(|text| text.starts_with('/'));
        self.queue = texts.split_off(first_command.map_or(texts.len(), |index| index.max(1)));
        match texts.first().map(|text| text.trim_end()) {
            None => {}
            Some("/compact") => {
                self.compacting = true;
                self.fire(Happening::CompactionStarted);
            }
            Some("/clear") => {
                let wiped = self.ran.iter().any(|text| text.contains(&self.clear_note));
                assert!(!wiped, "a clear wiped out its own note");
                self.session = self.next();
                self.open_session("clear");
                self.run_queue(false);
            }
            Some(unknown) if unknown.starts_with('/') => self.run_queue(reported),
            Some(_) => {
                self.turn = Some(format!("turn-{}", self.next()));
                for text in texts {
                    if !reported {
                        self.report(&text);
                    }
                    if self.style == Style::Eager || self.records_prompts {
                        let (turn, seals) = (self.turn.clone(), seals(&text));
                        self.transcript.push(Note::Ran { turn, seals });
                    }
                    self.ran.push(text);
                }
            }
        }
    }

    fn run_queue(&mut self, reported: bool) {
        let queue = mem::take(&mut self.queue);
        self.run(queue, reported && self.style != Style::Lazy);
    }

    pub fn finish(&mut self) {
        if self.dialog {
            return;
        }
        if mem::take(&mut self.compacting) {
            self.fire(Happening::CompactionFinished);
            self.run_queue(false);
        } else if self.turn.is_some() {
            self.fire(Happening::TurnFinished);
            self.turn = None;
            self.run_queue(true);
        }
    }

    pub fn escape(&mut self) {
        let refused = mem::take(&mut self.dialog);
        if self.turn.is_none() && !self.compacting {
            return;
        }
        if refused && self.style == Style::Lazy {
            let queue = mem::take(&mut self.queue);
            // The harness will take these again, or never.
            self.taken.retain(|text| !queue.contains(text));
            self.composer.insert_str(0, &queue.concat());
        }
        match self.style {
            Style::Lazy => self.fire(Happening::TurnInterrupted),
            Style::Eager | Style::Wary if self.compacting && self.composer.is_empty() => {
                self.composer = "/compact".into();
            }
            Style::Eager | Style::Wary => {
                let turn = self.turn.clone();
                self.transcript
                    .extend(turn.is_some().then_some(Note::TurnEnded { turn, failure: None }));
            }
        }
        let reported = !mem::take(&mut self.compacting);
        self.turn = None;
        self.run_queue(reported);
    }
}
