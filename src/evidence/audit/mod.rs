//! Views of a log that say what happened and nothing that was said. Each is made from one bounded
//! read, and from nothing before or after it.

mod continuity;
mod event;
mod page;
mod summary;
#[cfg(test)]
mod tests;

pub use self::page::{DEFAULT_BUDGET, MAX_BUDGET, Metadata, metadata};
pub use self::summary::{Summary, summary};
