//! Tests through the binary, real tmux and real harnesses.

mod cli;
mod cue;
mod dialogs;
mod layers;
mod screens;
mod stand_in;
mod state;
mod support;
mod team;
mod typing;
