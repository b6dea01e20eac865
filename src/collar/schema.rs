//! The fields of a collar. `collars/schema.cue` says the same for `cue vet`, and `docs/collars.md`
//! for people.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Arg, Catalog, Pattern, Primitives, Readings, Template};
use crate::model::band::{ContextBands, UsageBands};
use crate::model::guard::HitchGuard;
use crate::model::observation::Happening;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collar {
    /// The harness as its makers call it.
    #[serde(default)]
    pub name: String,
    pub launch: Launch,
    #[serde(default)]
    pub models: Models,
    #[serde(default)]
    pub options: Options,
    pub hooks: Hooks,
    pub primitives: Primitives,
    #[serde(default)]
    pub actions: Actions,
    #[serde(default)]
    pub readings: Readings,
    #[serde(default)]
    pub context_bands: ContextBands,
    #[serde(default)]
    pub usage_bands: UsageBands,
    pub hitch_guard: Option<HitchGuard>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub command: Template,
    #[serde(default)]
    pub args: Vec<Arg>,
    /// Used instead of `args` to resume, which may be a subcommand.
    pub resume_args: Option<Vec<Arg>>,
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// What a new agent must not inherit: the variables that the harness sets for its children,
    /// and any that would make its screen unreadable.
    #[serde(default)]
    pub own_env: Vec<String>,
    pub home: Option<Home>,
    /// The arguments with which the harness updates itself.
    pub upgrade_args: Option<Vec<Arg>>,
}

/// Where a harness keeps its own files.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Home {
    pub env: String,
    /// Relative to the user's home directory.
    pub default: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Models {
    pub option: Option<Vec<Arg>>,
    pub catalog: Option<Catalog>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub effort: Option<Vec<Arg>>,
    pub role_prompt_file: Option<Vec<Arg>>,
    pub permission_profile: Option<PermissionProfile>,
    /// Added to the contract: what an agent in this harness must know to use gang.
    pub contract_note: Option<String>,
    /// Shown when the harness's sandbox stops a `gang` run from its shell.
    pub sandbox_hint: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PermissionProfile {
    /// The gang setting that names the profile.
    pub setting: String,
    pub args: Vec<Arg>,
    /// Launch arguments that would override it.
    pub conflicts: Pattern,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    #[serde(default)]
    pub install_args: Vec<Arg>,
    pub events: BTreeMap<String, Happening>,
    pub fields: HookFields,
}

/// JSON pointers into a hook's payload.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookFields {
    pub event: String,
    pub prompt: String,
    pub session: Option<String>,
    pub transcript: Option<String>,
    pub cwd: Option<String>,
    pub turn: Option<String>,
    pub subagent: Option<String>,
    pub source: Option<String>,
    pub failure_class: Option<String>,
    pub failure_message: Option<String>,
    pub background_tasks: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Actions {
    pub erase_line: Option<Keys>,
    pub interrupt: Option<Keys>,
    pub compact: Option<Compact>,
    pub clear: Option<SlashCommand>,
    /// Its command takes the title as `{{value}}`.
    pub title: Option<SlashCommand>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub keys: Vec<Key>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlashCommand {
    pub command: Template,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compact {
    pub command: Option<Template>,
    /// Matches above the composer while a compaction runs.
    pub active: Option<Pattern>,
}

/// A key by its tmux name, as the byte that it sends.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Key(pub u8);

impl TryFrom<String> for Key {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.as_bytes() {
            b"Escape" => Ok(Self(0x1b)),
            b"BSpace" => Ok(Self(0x7f)),
            // Enter, under any name, could answer a dialog.
            [b'C', b'-', letter @ b'a'..=b'z'] if !b"jm".contains(letter) => {
                Ok(Self(letter & 0x1f))
            }
            _ => Err("a key is Escape, BSpace, or C-a to C-z other than C-j and C-m"),
        }
    }
}
