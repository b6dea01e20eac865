//! Telling an outside agent that it has mail: where gang will call, and how it signs the call.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use url::{Host, Url};

use super::grant::Authority;
use super::guest::Guest;
use super::text::fingerprint;
use super::time::Time;
use crate::error::{Error, Result};

const MAX_SUBSCRIPTIONS: usize = 16;
const MAX_URL_BYTES: usize = 2048;

/// The ranges of IANA's special-purpose registry that are not the public internet, and multicast.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];
/// The exceptions within 2000::/3, outside which nothing is public. Two of them embed IPv4.
const RESERVED_V6: [([u16; 2], u32); 4] =
    [([0x2001, 0], 23), ([0x2001, 0xdb8], 32), ([0x2002, 0], 16), ([0x3fff, 0], 20)];

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => RESERVED_V4.iter().all(|&(network, prefix)| {
            (address.to_bits() ^ Ipv4Addr::from(network).to_bits()).leading_zeros() < prefix
        }),
        IpAddr::V6(address) => {
            let within = |([a, b], prefix): ([u16; 2], u32)| {
                let network = Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0);
                (address.to_bits() ^ network.to_bits()).leading_zeros() >= prefix
            };
            within(([0x2000, 0], 3)) && !RESERVED_V6.into_iter().any(within)
        }
    }
}

/// What can be told from a callback's URL alone. A name is judged by its addresses, at each call.
pub fn callback(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).map_err(|_| "the callback is not a URL")?;
    let public = match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        None => false,
    };
    if url.scheme() != "https" || !public {
        Err("the callback must be a public HTTPS address")
    } else if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        Err("the callback may have no user, password or fragment")
    } else if text.len() > MAX_URL_BYTES {
        Err("the callback is longer than 2048 bytes")
    } else {
        Ok(url)
    }
}

/// A Standard Webhooks secret. gang signs with it, so this one secret is stored whole.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SigningKey(Vec<u8>);

impl TryFrom<String> for SigningKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = text.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
        let bytes = bytes.filter(|bytes| (24..=64).contains(&bytes.len()));
        bytes.map(Self).ok_or("the secret must be `whsec_` and the base64 of 24 to 64 bytes")
    }
}

impl From<SigningKey> for String {
    fn from(key: SigningKey) -> Self {
        format!("whsec_{}", BASE64_STANDARD.encode(key.0))
    }
}

impl SigningKey {
    pub fn random() -> Self {
        Self(rand::random::<[u8; 32]>().into())
    }

    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        // HMAC pads a key with zeros to the hash's block, which holds the longest that is accepted.
        let mut block = [0; 64];
        block[..self.0.len()].copy_from_slice(&self.0);
        let mac =
            Hmac::<Sha256>::new(&block.into()).chain_update(format!("{id}.{timestamp}.{body}"));
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subscription {
    pub id: String,
    pub url: String,
    pub key: SigningKey,
    pub expires: Option<Time>,
    /// It ends with the grant that made it.
    pub authority: Authority,
}

impl Guest {
    /// The same for the same URL, so that subscribing again renews.
    pub fn subscription_id(&self, url: &str) -> String {
        format!("sub-{}", fingerprint(format!("{} {url}", self.id)))
    }

    pub fn subscriptions(&self, now: Time) -> impl Iterator<Item = &Subscription> {
        self.subscriptions.iter().filter(move |subscription| {
            subscription.expires.is_none_or(|expires| now < expires)
                && self.upholds(&subscription.authority, now)
        })
    }

    pub fn subscribe(&mut self, new: Subscription, now: Time) -> Result<()> {
        let others: Vec<_> = self.subscriptions(now).filter(|s| s.id != new.id).cloned().collect();
        if others.len() >= MAX_SUBSCRIPTIONS {
            return Err(Error::refused(format!(
                "a mailbox has at most {MAX_SUBSCRIPTIONS} subscriptions; end one first"
            )));
        }
        self.subscriptions = others;
        self.subscriptions.push(new);
        Ok(())
    }

    pub fn unsubscribe(&mut self, id: &str) {
        self.subscriptions.retain(|subscription| subscription.id != id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::guest::GuestKind;
    use crate::model::time::seconds;

    fn key() -> SigningKey {
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".to_owned().try_into().unwrap()
    }

    #[test]
    fn only_the_public_internet_is_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.0 100.127.255.255 127.0.0.1 169.254.1.1 \
            172.16.0.0 172.31.255.255 192.0.0.8 192.168.0.1 198.19.0.1 203.0.113.9 224.0.0.1 \
            255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2001::1 2001:db8::1 \
            2002:a00:1:: 3fff::1 fc00::1 fd12::1 fe80::1 ff02::1";
        let public = "9.255.255.255 11.0.0.0 100.128.0.0 172.32.0.0 223.1.1.1 2001:200::1 2a00::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_callback_is_public_https_however_it_is_spelt() {
        let refused = "http://hooks.example/ file:///tmp/x hooks.example https://LOCALHOST./ \
            https://a.localhost/ https://127.1/ https://0x7f000001/ https://2130706433/ \
            https://012.0.0.1/ https://[::1]/ https://[::ffff:127.0.0.1]/ \
            https://user@hooks.example/ https://hooks.example/#x";
        for url in refused.split(' ') {
            assert!(callback(url).is_err(), "{url}");
        }
        assert!(callback(&format!("https://hooks.example/{}", "a".repeat(2048))).is_err());
        assert!(callback("https://hooks.example:8443/a?b=c").is_ok());
    }

    #[test]
    fn signatures_match_the_example_of_standard_webhooks() {
        assert_eq!(
            key().sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
        for (length, valid) in [(23, false), (24, true), (64, true), (65, false)] {
            let text = format!("whsec_{}", BASE64_STANDARD.encode(vec![7; length]));
            assert_eq!(SigningKey::try_from(text).is_ok(), valid, "{length}");
        }
    }

    #[test]
    fn subscriptions_renew_expire_and_are_limited() {
        let now = Time::UNIX_EPOCH;
        let (mut guest, _) = Guest::new(GuestKind::Mailbox, "box".parse().unwrap(), now);
        let numbered = |number: usize| Subscription {
            id: number.to_string(),
            url: String::new(),
            key: key(),
            expires: Some(now + seconds(60)),
            authority: Authority::Credential,
        };
        (0..MAX_SUBSCRIPTIONS).for_each(|number| guest.subscribe(numbered(number), now).unwrap());
        assert!(guest.subscribe(numbered(MAX_SUBSCRIPTIONS), now).is_err());
        guest.subscribe(Subscription { expires: None, ..numbered(0) }, now).unwrap();
        assert_eq!(guest.subscriptions(now).count(), MAX_SUBSCRIPTIONS);
        assert_eq!(guest.subscriptions(now + seconds(60)).count(), 1);
        assert_eq!(guest.rotated().0.subscriptions(now).count(), 0);
    }
}
