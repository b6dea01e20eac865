//! Types and rules. Nothing here does I/O or reads the clock, so every rule is testable by table.

pub mod agenda;
pub mod agent;
pub mod alert;
pub mod authorized_key;
pub mod band;
pub mod body;
pub mod event;
pub mod gauge;
pub mod grant;
pub mod guard;
pub mod guest;
pub mod id;
pub mod job;
pub mod machine;
pub mod mail;
pub mod observation;
pub mod pace;
pub mod peer;
pub mod reading;
pub mod renewal;
pub mod secret;
pub mod story;
pub mod template;
pub mod text;
pub mod time;
pub mod webhook;
pub mod witness;

/// Gives a fieldless enum one spelling per variant, for files, the log and people alike.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;
