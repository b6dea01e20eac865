//! Proving afterwards what happened: chains of evidence, their bundles, and views of the log.

mod audit;
mod bundle;
mod case;
mod chain;
mod manual;
mod turns;
mod usage;
