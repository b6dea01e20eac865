//! The fields of a collar. `collars/schema.cue` says the same for `cue vet`, and `docs/collars.md`
//! for people.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::{
    Arg, Catalog, Pattern, Pointer, Primitives, Readings, ReviewFormat, Template, Variable,
};
use crate::model::band::{ContextBands, UsageBands};
use crate::model::guard::HitchGuard;
use crate::model::observation::Happening;
use crate::model::time::Span;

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
    pub env: BTreeMap<String, Variable>,
    /// Written for each launch, in the directory `{{files}}`.
    #[serde(default)]
    pub files: BTreeMap<Subpath, Arg>,
    /// What a new agent must not inherit: the variables that the harness sets for its children,
    /// and any that would make its screen unreadable.
    #[serde(default)]
    pub own_env: Vec<String>,
    pub home: Option<Home>,
    pub ready_within: Option<Span>,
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
    pub mirror: Option<Mirror>,
}

/// The harness is told that `{{files}}` is its home, and finds there links to all of the real one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    /// Directories that must outlive the agent, and so are made in the real home if it lacks them.
    #[serde(default)]
    pub shared: Vec<Subpath>,
    /// Directories whose files are copied instead.
    #[serde(default)]
    pub copied: Vec<Subpath>,
}

/// A path that stays inside whichever directory it is joined to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Subpath(PathBuf);

impl TryFrom<String> for Subpath {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        let inward = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        (inward && !path.is_empty())
            .then(|| Self(path.into()))
            .ok_or("a path here is relative, with no `.` or `..`")
    }
}

impl AsRef<Path> for Subpath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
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
    /// Makes the harness run the command that follows as it would an agent's in `{{dir}}`.
    pub sandbox_args: Option<Vec<Arg>>,
    /// Files and directories at the top of a repository that can make the harness run commands.
    #[serde(default)]
    pub project_config: Vec<String>,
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
    pub off_switch: Option<HookSwitch>,
    pub review: Option<HookReview>,
}

/// A setting of the user's that, if true, stops every hook.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookSwitch {
    /// A JSON file under the harness's home.
    pub path: String,
    pub field: Pointer,
}

/// How to ask a harness that has new hooks reviewed whether gang's have been.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookReview {
    pub name: ReviewFormat,
    /// The hooks' `install_args` follow these.
    pub args: Vec<Arg>,
    /// The launch argument that does without the review.
    pub skipped_by: String,
}

/// Where things are in a hook's payload.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookFields {
    pub event: Pointer,
    pub prompt: Pointer,
    pub session: Option<Pointer>,
    pub transcript: Option<Pointer>,
    pub cwd: Option<Pointer>,
    pub turn: Option<Pointer>,
    pub subagent: Option<Pointer>,
    pub source: Option<Pointer>,
    pub failure_class: Option<Pointer>,
    pub failure_message: Option<Pointer>,
    pub background_tasks: Option<Pointer>,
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

/// A key by its tmux name, as the bytes that it sends.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Key(pub Vec<u8>);

impl TryFrom<String> for Key {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.as_bytes() {
            b"Escape" => Ok(Self(vec![0x1b])),
            // Two plain ones in a write would read as Alt and Escape.
            b"KittyEscape" => Ok(Self(b"\x1b[27u".into())),
            b"BSpace" => Ok(Self(vec![0x7f])),
            // Enter, under any name, could answer a dialog.
            [b'C', b'-', letter @ b'a'..=b'z'] if !b"jm".contains(letter) => {
                Ok(Self(vec![letter & 0x1f]))
            }
            _ => Err("a key is Escape, KittyEscape, BSpace, or C-a to C-z other than C-j and C-m"),
        }
    }
}
