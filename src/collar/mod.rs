//! Collars: the data that describes a harness.
