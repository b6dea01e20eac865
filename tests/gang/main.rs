//! Tests through the binary, real tmux and real harnesses.

mod stand_in;
mod support;
