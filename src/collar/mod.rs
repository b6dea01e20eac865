//! Collars: the data that describes a harness.

pub mod cue;
