//! Keys, credentials and tokens, and the digests that are all gang keeps of them.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::id::HitchId;
use super::text::sha256;

/// A registration's ID and then random parts, joined by dots. It has no `Debug`, `Display` or
/// `Serialize`, so it cannot slip into a message or the log.
#[derive(Clone, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// `stem` and 256 random bits.
    pub fn mint(stem: impl Display) -> Self {
        Self(format!("{stem}.{}", hex::encode(rand::random::<[u8; 32]>())))
    }

    /// Whatever someone offers as a secret, perhaps with the blanks that pasting adds.
    pub fn offered(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    /// The registration that it claims to belong to.
    pub fn holder(&self) -> Option<HitchId> {
        self.0.split_once('.')?.0.parse().ok()
    }

    /// All but the last random part.
    pub fn stem(&self) -> Self {
        Self(self.0.rsplit_once('.').unwrap_or_default().0.to_owned())
    }

    pub fn digest(&self) -> Digest {
        Digest(sha256(&self.0))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest(String);

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}
