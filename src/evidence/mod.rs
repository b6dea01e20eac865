//! Proving afterwards what happened, without showing what was said.

mod bundle;
mod digest;
pub mod id;
pub mod manifest;
pub mod results;

pub use self::bundle::Bundle;
