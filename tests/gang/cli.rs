//! The command line as people and scripts use it.

mod grammar;
mod lists;
mod mail;
mod reference;

use serde_json::Value;

use crate::support::World;
use crate::support::command::Output;

/// Runs gang with these words, none of which holds a space.
#[track_caller]
fn gang(world: &World, words: &str) -> Output {
    world.gang(words.split_whitespace()).run()
}

/// Scripts rely on these fields; an object may have more.
#[track_caller]
fn assert_holds(object: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(object.get(name), Some(value), "{name} of {object}");
    }
}
