//! What `team/` does around the machine, on a store in memory, with a crash possible at each write.

use std::collections::BTreeMap;
use std::mem;

use gang::model::agent::{Agent, Boot, Errand, Pane, Status};
use gang::model::body::Body;
use gang::model::event::Actor;
use gang::model::id::{MessageId, Token};
use gang::model::machine::{Effects, Machine, Rules, Step, Typed, Wait};
use gang::model::mail::{Envelope, Header, Office, Purpose, Receipt, Sender};
use gang::model::observation::{Composer, Sight, Signal, View};
use gang::model::witness::{Trace, seals};

use super::Run;
use super::harness::Key;

pub struct Crash;
pub type Fallible<T = ()> = Result<T, Crash>;

pub struct Store {
    pub agent: Agent,
    pub inbox: Vec<Header>,
    pub receipts: BTreeMap<MessageId, Receipt>,
    pub signals: Vec<(String, Signal)>,
    pub transcript_read: usize,
    /// How many events have been logged and records saved.
    pub writes: usize,
}

/// One process's copy of the agent, which is lost if it crashes before it commits.
pub struct Desk<'a> {
    pub run: &'a mut Run,
    pub agent: Agent,
    inbox: Vec<Header>,
    rules: Rules,
    effects: Effects,
    heard: Vec<String>,
    transcript_read: usize,
}

/// Each message's text is its ID, so that the model's prompts say which have arrived.
fn render(header: &Header) -> String {
    let content = Body::lossy(&format!("<{}>", header.id)).into();
    Envelope { header: header.clone(), content }.render()
}

pub fn pane() -> Pane {
    let (server, id) = (Token::random(), "%0".parse().unwrap());
    Pane { server, server_pid: 1, id, pid: 2, process: None, command: None }
}

impl Run {
    pub fn post(&mut self, id: MessageId, from: Sender, purpose: Option<Purpose>) {
        let store = &mut self.store;
        if !store.receipts.contains_key(&id) && store.inbox.iter().all(|mail| mail.id != id) {
            self.posted.push(id.clone());
            let header = Header::new(id, from, &store.agent, self.harness.now);
            store.inbox.push(Header { purpose, ..header });
            store.inbox.sort_by(|a, b| a.rank().cmp(&b.rank()));
        }
    }

    pub fn desk(&mut self) -> Desk<'_> {
        Desk {
            agent: self.store.agent.clone(),
            inbox: self.store.inbox.clone(),
            rules: self.harness.style.rules(),
            effects: Effects::default(),
            heard: Vec::new(),
            transcript_read: self.store.transcript_read,
            run: self,
        }
    }
}

impl Desk<'_> {
    pub fn machine(&mut self) -> Machine<'_> {
        let Self { agent, inbox, rules, effects, run, .. } = self;
        Machine { agent, inbox, rules, effects, now: run.harness.now }
    }

    fn catch_up(&mut self) {
        let notes = self.run.harness.transcript[self.transcript_read..].to_vec();
        self.transcript_read += notes.len();
        for (name, signal) in self.run.store.signals.clone() {
            if !self.heard.contains(&name) {
                if !self.run.store.agent.heard.contains(&name) {
                    self.machine().hear(&signal);
                }
                self.heard.push(name);
                self.agent.heard.clone_from(&self.heard);
            }
        }
        if self.agent.is_running() {
            notes.into_iter().for_each(|note| self.machine().read(note));
        }
    }

    /// `None` if the harness is dead.
    pub fn look(&mut self) -> Fallible<Option<View>> {
        let mut view = self.run.alive.then(|| self.run.harness.view());
        // Two looks in a row would make it a dialog for all that anyone can tell.
        if let Some(view) = view.as_mut().filter(|_| self.agent.live.dialog.is_none())
            && self.run.chance(self.run.faults.repaints, 10)
        {
            view.composer = Composer::Dialog("half drawn".into());
        }
        self.run.pause()?;
        self.catch_up();
        self.machine().see(&view.clone().map_or(Sight::Lost("it died".into()), Sight::Live));
        Ok(view)
    }

    pub fn commit(&mut self) -> Fallible {
        let Effects { events, outcomes, notices, .. } = mem::take(&mut self.effects);
        self.run.store.writes += events.len();
        events
            .iter()
            .for_each(|e| self.run.note(format_args!("  {} {:?} {:?}", e.kind, e.id, e.reason)));
        for notice in notices.into_iter().filter(|notice| notice.to == self.agent.id) {
            self.run.pause()?;
            self.run.post(notice.id, notice.from.into(), None);
        }
        for outcome in &outcomes {
            self.run.pause()?;
            self.run.store.receipts.insert(outcome.id.clone(), outcome.receipt);
        }
        for outcome in &outcomes {
            self.run.pause()?;
            self.run.store.inbox.retain(|mail| mail.id != outcome.id);
        }
        self.run.pause()?;
        let store = &mut self.run.store;
        store.writes += usize::from(store.agent != self.agent);
        (store.agent, store.transcript_read) = (self.agent.clone(), self.transcript_read);
        self.run.pause()?;
        let heard = mem::take(&mut self.heard);
        self.run.store.signals.retain(|(name, _)| !heard.contains(name));
        Ok(())
    }

    fn write(&mut self, view: &View, keys: Vec<Key>, mark: &str) -> Fallible<bool> {
        self.commit()?;
        let written = self.run.alive && self.run.harness.input() == view.input;
        self.run.note(format_args!("  write {keys:.60?}: {written}"));
        if written {
            self.run.harness.mark = mark.to_owned();
            self.run.harness.unread.push_back(keys);
        }
        self.run.pause().map(|()| written)
    }

    fn submit(&mut self, view: &View, keys: Vec<Key>, mark: &str) -> Fallible {
        if !self.write(view, keys, mark)? {
            self.machine().release_submit();
        }
        Ok(())
    }

    pub fn pass(&mut self) -> Fallible<Wait> {
        let mut wait = Wait::default();
        for _ in 0..8 {
            let Some(view) = self.look()? else { break };
            match self.machine().plan(&view) {
                Step::Wait(planned) => {
                    wait = planned;
                    break;
                }
                Step::Type(mail) => self.type_mail(mail, &view)?,
                Step::Command(errand) => {
                    let command = match &errand {
                        Errand::Compact => "/compact",
                        Errand::Clear => "/clear",
                        Errand::Title(_) => "/rename x",
                    };
                    let mark = self.machine().begin_errand(errand, Token::random(), command, &view);
                    self.submit(&view, vec![Key::Paste(command.into())], &mark)?;
                }
                Step::Enter { mark } => drop(self.write(&view, vec![Key::Enter], &mark)?),
                Step::Space { mark } => drop(self.write(&view, vec![Key::Space], &mark)?),
                Step::Erase { .. } => {
                    if !self.write(&view, vec![Key::Erase], &view.input.mark)? {
                        self.machine().missed_erasure();
                    }
                    break;
                }
                Step::Interrupt => {
                    if self.write(&view, vec![Key::Escape], &view.input.mark)? {
                        self.machine().pressed_interrupt();
                    }
                }
                Step::Fence => self.run.harness.gate = Token::random().to_string(),
                Step::Restart => {
                    self.machine().submit_renewal();
                    self.commit()?;
                    self.run.alive = false;
                    self.relaunch()?;
                }
            }
        }
        self.commit().map(|()| wait)
    }

    fn type_mail(&mut self, mut mail: Vec<Header>, view: &View) -> Fallible {
        let store = &mut self.run.store;
        let settled = |mail: &Header| store.receipts.contains_key(&mail.id);
        for gone in mail.extract_if(.., |mail| settled(mail)).collect::<Vec<_>>() {
            store.inbox.retain(|mail| mail.id != gone.id);
            self.inbox.retain(|mail| mail.id != gone.id);
        }
        if mail.is_empty() {
            return Ok(());
        }
        let texts: Vec<_> = mail.iter().map(render).collect();
        let mail = mail.into_iter().zip(texts.iter().map(|text| seals(text))).collect();
        let text = texts.join("\n\n");
        let typed = Typed { id: Token::random(), mail, trace: Trace::of(&text) };
        let mark = self.machine().begin_submit(typed, view);
        let enter = (!self.rules.read_back).then_some(Key::Enter);
        self.submit(view, [Key::Paste(text)].into_iter().chain(enter).collect(), &mark)
    }

    pub fn relaunch(&mut self) -> Fallible {
        let restoring = self.agent.status == Status::Failed;
        let opener = self.machine().carry_over().unwrap_or_else(|| {
            let id = MessageId::random("restore");
            self.run.post(id.clone(), Office::Restore.into(), Some(Purpose::Resume));
            id
        });
        self.catch_up();
        let session = self.agent.session.as_ref().map(|session| session.id.clone());
        let resume = self.agent.boot.resume.clone().or(session);
        self.machine().relaunch(Boot::new(opener, resume.clone()), "nonce");
        self.machine().spawned(pane());
        if restoring {
            self.machine().restored(Actor::OperatorShell, false);
        }
        self.commit()?;
        self.run.harness.start(resume.as_deref());
        (self.run.alive, self.run.stalled) = (true, false);
        Ok(())
    }
}
