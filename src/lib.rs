//! gang runs a team of coding agents in tmux. `docs/architecture.md` is the map of this crate.

pub mod cli;
pub mod collar;
pub mod error;
pub mod evidence;
pub mod harness;
pub mod mcp;
pub mod model;
pub mod os;
pub mod sim;
pub mod store;
pub mod team;
pub mod tmux;
pub mod ui;
pub mod work;
