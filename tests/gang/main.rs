//! Tests through the binary, real tmux and real harnesses.

mod cli;
mod cue;
mod dialogs;
mod evidence;
mod host;
mod identity;
mod layers;
mod lifecycle;
mod limits;
mod peers;
mod readings;
mod renewal;
mod restore;
mod screens;
mod senders;
mod stand_in;
mod state;
mod steering;
mod support;
mod team;
mod typing;
mod wakes;
mod watchdog;
