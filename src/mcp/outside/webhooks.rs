//! Calling subscribers when their mailbox gets mail. A call carries the message's ID and no text.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body};

use super::Warn;
use crate::error::{Error, Result};
use crate::model::id::{MessageId, Token};
use crate::model::mail::Header;
use crate::model::webhook::{Subscription, is_public};
use crate::os::Environment;
use crate::team::{Lookout, Settings, Subscriber, Team};

pub const EVENT: &str = "message.created";
const TIMEOUT: Duration = Duration::from_secs(10);
/// The wait before each try.
const TRIES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(2)];
const MAX_ECHO_BYTES: u64 = 64 << 10;

pub struct Webhooks(Agent);

/// Judges the very addresses that are then dialled, so a name cannot change between the two.
#[derive(Debug, Default)]
struct PublicOnly(DefaultResolver);

impl Resolver for PublicOnly {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = self.0.resolve(uri, config, timeout)?;
        let public = addresses.iter().all(|address| is_public(address.ip()));
        if public { Ok(addresses) } else { Err(ureq::Error::HostNotFound) }
    }
}

impl Webhooks {
    pub fn public() -> Self {
        Self::new(PublicOnly::default())
    }

    /// `resolver` decides which addresses can be called. A proxy or a redirect would get round it.
    pub fn new(resolver: impl Resolver) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        Self(Agent::with_parts(config.build(), DefaultConnector::default(), resolver))
    }

    /// Whether the callback echoes a challenge, and so wants to be called.
    pub fn verify(&self, to: &Subscription) -> bool {
        let challenge = format!("{}{}", Token::random(), Token::random());
        let id = MessageId::random("verification");
        let echo = || {
            let request = json!({"type": "verification", "challenge": challenge});
            let reply = self.post(to, &id, &request).ok();
            let mut body = reply.filter(|reply| reply.status().is_success())?.into_body();
            let bytes = body.with_config().limit(MAX_ECHO_BYTES).read_to_vec().ok()?;
            serde_json::from_slice::<Value>(&bytes).ok()
        };
        echo().is_some_and(|echo| echo["challenge"] == challenge)
    }

    fn post(
        &self,
        to: &Subscription,
        id: &MessageId,
        event: &Value,
    ) -> Result<Response<Body>, ureq::Error> {
        let (body, now) = (event.to_string(), Utc::now().timestamp());
        (self.0.post(&to.url).content_type("application/json"))
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", now)
            .header("webhook-signature", to.key.sign(id.as_str(), now, &body))
            .header("X-MCP-Subscription-Id", &to.id)
            .send(body)
    }

    /// Announces new mail until the team is down. Each subscriber has a thread, so that a slow one
    /// delays no other.
    pub fn announce(&self, env: &Environment, mut lookout: Lookout, warn: Warn) -> Result<()> {
        let settings = Settings::load(env.clone(), None)?;
        let team = Team::open(&settings)?;
        let mut queues: HashMap<Subscriber, Sender<Header>> = HashMap::new();
        while let Some(news) = lookout.next(&team)? {
            queues.retain(|subscriber, _| news.contains_key(subscriber));
            for (subscriber, mail) in news {
                let start = |subscriber: &Subscriber| self.start(env, subscriber.clone(), warn);
                let queue = queues.entry(subscriber).or_insert_with_key(start);
                let stopped = |_| Error::failed("a webhook's thread has stopped");
                mail.into_iter().try_for_each(|header| queue.send(header).map_err(stopped))?;
            }
        }
        Ok(())
    }

    fn start(&self, env: &Environment, subscriber: Subscriber, warn: Warn) -> Sender<Header> {
        let (queue, mail) = mpsc::channel::<Header>();
        let (webhooks, env) = (Self(self.0.clone()), env.clone());
        let tell = move |header: &Header| {
            let settings = Settings::load(env.clone(), None)?;
            webhooks.tell(&Team::open(&settings)?, &subscriber, header)
        };
        thread::spawn(move || {
            let errors = mail.iter().filter_map(|header| tell(&header).err());
            errors.for_each(|error| warn(&error.message));
        });
        queue
    }

    fn tell(&self, team: &Team, subscriber: &Subscriber, mail: &Header) -> Result<()> {
        let id = MessageId::derived("event", &mail.id);
        let event = json!({
            "eventId": id,
            "name": EVENT,
            "timestamp": mail.created_at,
            "data": {"id": mail.id},
            "cursor": null,
        });
        let mut status = None;
        for wait in TRIES {
            thread::sleep(wait);
            let Some(to) = team.subscription(subscriber)? else { return Ok(()) };
            status = self.post(&to, &id, &event).ok().map(|reply| reply.status().as_u16());
            match status {
                Some(200..300) => return Ok(()),
                Some(410) => return team.end_subscription(subscriber),
                None | Some(408 | 429 | 500..600) => {}
                Some(_) => break,
            }
        }
        // A callback's URL can hold a token, so neither it nor an error that quotes it is shown.
        let answer = status.map_or("no answer".to_owned(), |status| format!("status {status}"));
        Err(Error::failed(format!("a webhook of {} missed {}: {answer}", mail.to, mail.id)))
    }
}
