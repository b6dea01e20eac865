//! Tests through the binary, real tmux and real harnesses.

mod cue;
mod dialogs;
mod screens;
mod stand_in;
mod state;
mod support;
mod team;
mod typing;
