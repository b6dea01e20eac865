//! OAuth grants: what a mailbox's credential is traded for, so that a hosted client never holds it.
//!
//! A grant's code and each of its refresh tokens share a secret stem, and only the newest works.
//! One with the right stem and the wrong end is a replay, so no list of spent tokens is needed.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::guest::Guest;
use super::secret::{Digest, Secret};
use super::time::Time;

const CODE_LIFE: TimeDelta = TimeDelta::minutes(5);
pub const ACCESS_LIFE: TimeDelta = TimeDelta::hours(1);
const REFRESH_LIFE: TimeDelta = TimeDelta::days(30);
/// The oldest grant gives way to a new one.
const MAX_GRANTS: usize = 100;
/// A request that was under way during a refresh still carries an earlier token.
const MAX_ACCESS_TOKENS: usize = 8;

/// The server and the client that a grant is for. It is worth nothing to any other pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audience {
    pub resource: String,
    pub client_id: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    stem: Digest,
    audience: Audience,
    /// The code, or the newest refresh token.
    next: Lease,
    /// The PKCE challenge, until the code is redeemed.
    challenge: Option<String>,
    access: Vec<Lease>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Lease {
    digest: Digest,
    expires: Time,
}

impl Lease {
    fn new(secret: &Secret, expires: Time) -> Self {
        Self { digest: secret.digest(), expires }
    }

    fn covers(&self, digest: &Digest, now: Time) -> bool {
        self.digest == *digest && now < self.expires
    }
}

pub struct Tokens {
    pub access: Secret,
    pub refresh: Secret,
}

/// What a client's access rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    Credential,
    Grant(Digest),
}

impl Guest {
    /// Begins a grant, and returns its code.
    pub fn consent(&mut self, audience: Audience, challenge: String, now: Time) -> Secret {
        let stem = Secret::mint(&self.id);
        let code = Secret::mint(stem.reveal());
        self.grants.retain(|grant| now < grant.next.expires);
        keep_last(&mut self.grants, MAX_GRANTS - 1);
        self.grants.push(Grant {
            stem: stem.digest(),
            audience,
            next: Lease::new(&code, now + CODE_LIFE),
            challenge: Some(challenge),
            access: Vec::new(),
        });
        code
    }

    pub fn has_grant_of(&self, token: &Secret) -> bool {
        let stem = token.stem().digest();
        self.grants.iter().any(|grant| grant.stem == stem)
    }

    /// Trades a code and its verifier, or a refresh token alone. Any misuse ends the whole grant.
    pub fn redeem(
        &mut self,
        token: &Secret,
        verifier: Option<&str>,
        audience: &Audience,
        now: Time,
    ) -> Option<Tokens> {
        let stem = token.stem();
        let position = self.grants.iter().position(|grant| grant.stem == stem.digest())?;
        let mut grant = self.grants.remove(position);
        let challenge = verifier.map(|text| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text)));
        let proven = grant.challenge.take() == challenge && grant.audience == *audience;
        if !proven || !grant.next.covers(&token.digest(), now) {
            return None;
        }
        let (access, refresh) = (Secret::mint(&self.id), Secret::mint(stem.reveal()));
        grant.next = Lease::new(&refresh, now + REFRESH_LIFE);
        grant.access.push(Lease::new(&access, now + ACCESS_LIFE));
        keep_last(&mut grant.access, MAX_ACCESS_TOKENS);
        self.grants.push(grant);
        Some(Tokens { access, refresh })
    }

    /// A bearer token is the credential itself, or an access token for this audience.
    pub fn admit(
        &self,
        bearer: &Secret,
        audience: Option<&Audience>,
        now: Time,
    ) -> Option<Authority> {
        if self.has_credential(bearer) {
            return Some(Authority::Credential);
        }
        let digest = bearer.digest();
        let mut grants = self.grants.iter().filter(|grant| Some(&grant.audience) == audience);
        let grant = grants.find(|grant| grant.access.iter().any(|a| a.covers(&digest, now)))?;
        Some(Authority::Grant(grant.stem.clone()))
    }

    pub(super) fn upholds(&self, authority: &Authority, now: Time) -> bool {
        match authority {
            Authority::Credential => true,
            Authority::Grant(stem) => {
                self.grants.iter().any(|grant| grant.stem == *stem && now < grant.next.expires)
            }
        }
    }
}

fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::guest::GuestKind;

    // RFC 7636, appendix B.
    const VERIFIER: Option<&str> = Some("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
    const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
    const START: Time = Time::UNIX_EPOCH;

    fn audience(client_id: &str) -> Audience {
        Audience { resource: "https://gang.example/mcp".into(), client_id: client_id.into() }
    }

    fn consented() -> (Guest, Secret) {
        let (mut guest, _) = Guest::new(GuestKind::Mailbox, "box".parse().unwrap(), START);
        let code = guest.consent(audience("app"), CHALLENGE.into(), START);
        (guest, code)
    }

    #[test]
    fn a_code_needs_its_verifier_its_client_and_promptness_and_gets_one_try() {
        let wrong = [
            (Some("another"), "app", START),
            (None, "app", START),
            (VERIFIER, "other", START),
            (VERIFIER, "app", START + CODE_LIFE),
        ];
        for (verifier, client, now) in wrong {
            let (mut guest, code) = consented();
            assert!(guest.redeem(&code, verifier, &audience(client), now).is_none());
            assert!(guest.redeem(&code, VERIFIER, &audience("app"), START).is_none());
        }
    }

    #[test]
    fn each_token_serves_its_own_purpose_for_its_own_time() {
        let ((mut guest, code), app) = (consented(), audience("app"));
        assert!(guest.admit(&code, Some(&app), START).is_none());
        let Tokens { access, refresh } = guest.redeem(&code, VERIFIER, &app, START).unwrap();

        assert!(guest.admit(&access, Some(&app), START + ACCESS_LIFE / 2).is_some());
        assert!(guest.admit(&access, Some(&app), START + ACCESS_LIFE).is_none());
        assert!(guest.admit(&access, Some(&audience("other")), START).is_none());
        assert!(guest.admit(&access, None, START).is_none());
        assert!(guest.admit(&refresh, Some(&app), START).is_none());
        assert!(guest.redeem(&access, None, &app, START).is_none());
        assert!(guest.clone().redeem(&refresh, None, &app, START + REFRESH_LIFE).is_none());
        assert!(guest.redeem(&refresh, None, &app, START + REFRESH_LIFE / 2).is_some());
    }

    #[test]
    fn a_replay_ends_its_own_grant_and_no_other() {
        let ((mut guest, code), app) = (consented(), audience("app"));
        let other = guest.consent(app.clone(), CHALLENGE.into(), START);
        let first = guest.redeem(&code, VERIFIER, &app, START).unwrap();
        let second = guest.redeem(&first.refresh, None, &app, START).unwrap();
        let authority = guest.admit(&second.access, Some(&app), START).unwrap();

        assert!(guest.redeem(&first.refresh, None, &app, START).is_none());
        assert!(guest.admit(&second.access, Some(&app), START).is_none());
        assert!(guest.redeem(&second.refresh, None, &app, START).is_none());
        assert!(!guest.upholds(&authority, START));
        assert!(guest.redeem(&other, VERIFIER, &app, START).is_some());
    }
}
