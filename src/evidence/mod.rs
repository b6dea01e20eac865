//! Proving afterwards what happened, without showing what was said.

mod amount;
pub mod audit;
mod bundle;
mod collect;
mod digest;
mod document;
mod folder;
pub mod id;
pub mod manifest;
pub mod results;
mod verify;
pub mod view;

pub use self::bundle::Bundle;
pub use self::collect::collect;
pub use self::verify::verify;
