//! Tests through the binary, real tmux and real harnesses.
