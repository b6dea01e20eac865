//! Tests through the binary, real tmux and real harnesses.

mod cue;
mod stand_in;
mod support;
mod team;
