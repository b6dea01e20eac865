//! gang runs a team of coding agents in tmux. `docs/architecture.md` is the map of this crate.

pub mod collar;
pub mod error;
pub mod sim;
