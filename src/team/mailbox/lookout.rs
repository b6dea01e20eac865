//! Watching the team's mailboxes for new mail, on behalf of their one server.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chrono::Utc;

use crate::error::{Error, Result};
use crate::model::id::{HitchId, MessageId};
use crate::model::mail::Header;
use crate::model::webhook::Subscription;
use crate::store::{Bell, Lock};
use crate::team::Team;

/// Nothing rings when a team is taken down, so the lookout checks this often.
const ROUND: Duration = Duration::from_secs(1);

pub struct Lookout {
    bell: Bell,
    /// The mail that was waiting at the last look.
    seen: HashMap<HitchId, HashSet<MessageId>>,
    _lock: Lock,
}

/// A subscription of one mailbox. It may have ended or been renewed since.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subscriber {
    mailbox: HitchId,
    id: String,
}

impl Team<'_> {
    /// Takes the post of the team's server. Mail that is waiting already is never announced.
    pub fn lookout(&self) -> Result<Lookout> {
        self.caller()?.must_lead("serve the mailboxes")?;
        let _lock = self.dir.try_server_lock()?.ok_or_else(|| {
            Error::refused(format!("team `{}` has a server already", self.name))
                .hint("one serves all of its mailboxes; stop that one first")
        })?;
        let bell = self.dir.mailbox_bells().listen()?;
        let mut lookout = Lookout { bell, seen: HashMap::new(), _lock };
        lookout.look(self).map(|_| lookout)
    }

    /// `None` once it has ended.
    pub fn subscription(&self, subscriber: &Subscriber) -> Result<Option<Subscription>> {
        let Some(mailbox) = self.dir.guest(&subscriber.mailbox).load()? else { return Ok(None) };
        Ok(mailbox.subscriptions(Utc::now()).find(|known| known.id == subscriber.id).cloned())
    }

    pub fn end_subscription(&self, subscriber: &Subscriber) -> Result<()> {
        let dir = self.dir.guest(&subscriber.mailbox);
        let _lock = dir.lock()?;
        let Some(mut mailbox) = dir.load()? else { return Ok(()) };
        mailbox.unsubscribe(&subscriber.id);
        dir.save(&mailbox)
    }
}

/// Every live subscription, with the mail that it has not heard of, oldest first.
type News = HashMap<Subscriber, Vec<Header>>;

impl Lookout {
    /// Waits for mail. `None` once the team is down.
    pub fn next(&mut self, team: &Team) -> Result<Option<News>> {
        loop {
            let rang = self.bell.wait(ROUND)?;
            if team.dir.load()?.is_none_or(|record| record.log_id != team.record.log_id) {
                return Ok(None);
            } else if rang {
                return self.look(team).map(Some);
            }
        }
    }

    fn look(&mut self, team: &Team) -> Result<News> {
        let (mut news, mut seen) = (News::new(), HashMap::new());
        for mailbox in team.mailboxes(None)? {
            let inbox = team.dir.guest(&mailbox.id).inbox();
            let waiting = HashSet::from_iter(inbox.ids()?);
            let known = self.seen.remove(&mailbox.id).unwrap_or_default();
            // The next fetch reports a message that cannot be read.
            let header = |id| inbox.header(id).ok().flatten();
            let mut fresh: Vec<_> = waiting.difference(&known).filter_map(header).collect();
            fresh.sort_by_key(|header| header.created_at);
            for Subscription { id, .. } in mailbox.subscriptions(Utc::now()) {
                news.insert(
                    Subscriber { mailbox: mailbox.id.clone(), id: id.clone() },
                    fresh.clone(),
                );
            }
            seen.insert(mailbox.id, waiting);
        }
        self.seen = seen;
        Ok(news)
    }
}
