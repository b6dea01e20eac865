//! The mechanisms that a collar chooses from, each written `{name: ..., params: {...}}`.

use serde::Deserialize;

use super::{Arg, Pattern, Pointer, Template};
use crate::model::time::Span;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Primitives {
    pub ready: ReadySign,
    pub composer: ComposerReader,
    pub busy: BusyReader,
    pub blocked: DialogReader,
    pub submit: SubmitMethod,
    pub turn_boundary: TurnBoundary,
    pub queue_witness: Option<QueueWitness>,
    pub transcript: Option<TranscriptReader>,
}

/// What shows, besides an empty composer, that a new harness will really take input.
#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum ReadySign {
    EmptyComposer,
    SessionHook,
    PaneTitle,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum ComposerReader {
    BetweenRules(BetweenRules),
    AfterPrompt(AfterPrompt),
    BesideBar(BesideBar),
}

/// The composer is the rows around the cursor, between two horizontal rules.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetweenRules {
    /// Begins the first row. Later rows are indented by its width.
    pub prompt: String,
    /// The harness shows the terminal's cursor whenever the composer has the keyboard.
    #[serde(default)]
    pub shows_cursor: bool,
    /// The harness's own words at the end of a draft, where they are not dim.
    pub offer: Option<Pattern>,
    /// The placeholder for a long paste, with its size in the group `newlines`, `lines` or `chars`.
    pub folded: Option<Pattern>,
}

/// The composer is the indented rows around the cursor, of which the first has a prompt.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AfterPrompt {
    pub prompt: Pattern,
    /// The column at which text begins.
    pub indent: usize,
    /// What an empty composer says.
    pub hint: Option<Pattern>,
    pub folded: Option<Pattern>,
}

/// The composer is a box with a bar down its left side: the text, a blank row, and a caption.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BesideBar {
    pub bar: char,
    /// The columns between the bar and the text.
    pub gap: usize,
    /// The row that closes the box, from the bar to its right edge.
    pub foot: Pattern,
    pub hint: Option<Pattern>,
    /// A caption which says that input is not for the model.
    pub other_mode: Option<Pattern>,
    pub folded: Option<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum BusyReader {
    Patterns(BusyPatterns),
}

/// A match for any of these means that a turn is running.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BusyPatterns {
    pub title: Option<Pattern>,
    /// For the rows above the composer. Anchor it, lest the conversation quote a match.
    pub above: Option<Pattern>,
    pub below: Option<Pattern>,
    /// How long a busy screen may stay unchanged.
    pub wedge_after: Span,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum DialogReader {
    ReplacesComposer(DialogPatterns),
}

/// Tried only when there is no composer, so a conversation that quotes a dialog is not one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DialogPatterns {
    /// For the last few rows that are not blank.
    pub footer: Pattern,
    pub title: Option<Pattern>,
    #[serde(default)]
    pub permission_hook: PermissionHook,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PermissionHook {
    /// The hook means that a person is being asked.
    #[default]
    Blocks,
    /// The harness may still approve by itself, so only the screen tells.
    Screen,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum SubmitMethod {
    /// The paste and its Enter in one write, for a harness in which a lone Enter is the danger.
    OneWrite(Option<Input>),
    /// Enter only once the composer shows the paste, for one in which a dialog takes both.
    ReadBack(Option<Input>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// Whether input is taken while a turn runs.
    #[serde(default)]
    pub mid_turn: bool,
    #[serde(default)]
    pub enter_again: EnterAgain,
    /// Text that the harness would mistake for something of its own.
    pub refuse: Option<Pattern>,
    /// Changes that keep the harness from acting on text.
    #[serde(default)]
    pub rewrite: Vec<Rewrite>,
    /// Finds an `@` that makes the harness read the file named in the group `path`.
    pub file_mention: Option<Pattern>,
}

/// When to press Enter again on text that is still in the composer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EnterAgain {
    #[default]
    AfterDelay,
    /// For a harness that, when it lags, submits the same text once for each Enter.
    AfterChange,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    pub find: Pattern,
    /// May refer to groups, as `${1}`.
    pub replace: String,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum TurnBoundary {
    HookBoundary(Option<HookBoundary>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookBoundary {
    pub open_turn_quiet: Option<Span>,
    pub queued_turns: Option<TranscriptFormat>,
    pub session_moves: Option<TranscriptFormat>,
    pub status_file: Option<StatusFile>,
    /// Failure classes that mean the provider refused the content.
    #[serde(default)]
    pub refusals: Vec<String>,
    /// Classes, or words in a failure's message, that mean the account's allowance is spent.
    #[serde(default)]
    pub caps: Vec<String>,
    /// The same for a provider that is overloaded, and worth trying again soon.
    #[serde(default)]
    pub capacity: Vec<String>,
    /// The same for an account that is logged out.
    #[serde(default)]
    pub logouts: Vec<String>,
}

/// A JSON file in which the harness says whether it is working.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusFile {
    /// Under the harness's home; may use `{{pid}}`.
    pub path: Template,
    pub field: Pointer,
    pub resting: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum QueueWitness {
    /// Queued input is listed between a heading and the composer.
    ListedAbove { heading: Pattern },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TranscriptReader {
    pub name: TranscriptFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TranscriptFormat {
    ClaudeTranscript,
    CodexRollout,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Catalog {
    JsonCommand(JsonCatalog),
    /// The harness prints one model to a line.
    LineCommand {
        args: Vec<Arg>,
    },
}

/// The harness prints its models as JSON.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JsonCatalog {
    pub args: Vec<Arg>,
    #[serde(default)]
    pub stdin: String,
    pub list: Pointer,
    /// Each that is present gives a name for the model.
    pub ids: Vec<Pointer>,
    pub efforts: Pointer,
    /// Within one effort, if that is an object.
    #[serde(default)]
    pub effort: Pointer,
    /// Leaves out the models that have these values.
    #[serde(default)]
    pub hidden: std::collections::BTreeMap<Pointer, String>,
}

/// How to ask for the account's limits without a conversation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitsQuery {
    pub name: QueryFormat,
    pub args: Vec<Arg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueryFormat {
    ClaudeUsage,
    CodexAppServer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewFormat {
    CodexAppServer,
}

impl Primitives {
    pub fn input(&self) -> Option<&Input> {
        let (SubmitMethod::OneWrite(input) | SubmitMethod::ReadBack(input)) = &self.submit;
        input.as_ref()
    }

    pub fn boundary(&self) -> Option<&HookBoundary> {
        let TurnBoundary::HookBoundary(boundary) = &self.turn_boundary;
        boundary.as_ref()
    }
}
