//! The tree that a document becomes, and the two ways to combine trees: unifying and overlaying.

use std::fmt::{self, Display};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use indexmap::map::Entry;
use serde_json::{Number, Value as Json};

use crate::error::{Error, Result};

/// A value, and where it was written.
#[derive(Clone, Debug)]
pub struct Node {
    pub(super) origin: Origin,
    pub(super) value: Value,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    /// Held as base64, which is how CUE exports bytes.
    Bytes(String),
    List(Vec<Node>),
    Struct(Fields),
}

/// A struct's fields, in the order of their first mention.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields(pub IndexMap<String, Field>);

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// Where the label is, which need not be where the value starts.
    pub origin: Origin,
    pub node: Node,
}

#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub file: Arc<str>,
    pub line: usize,
}

type Replaces<'a> = &'a dyn Fn(&[&str], &Node, &Node) -> bool;

impl Node {
    /// The field called `label`, if this is a struct that has one.
    pub fn get(&self, label: &str) -> Option<&Node> {
        let Value::Struct(fields) = &self.value else { return None };
        fields.0.get(label).map(|field| &field.node)
    }

    pub fn as_str(&self) -> Option<&str> {
        let Value::String(text) = &self.value else { return None };
        Some(text)
    }

    /// The value as `cue export` gives it.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::Number(number) => Json::Number(number.clone()),
            Value::String(text) | Value::Bytes(text) => Json::String(text.clone()),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Struct(fields) => {
                fields.0.iter().map(|(label, field)| (label, field.node.to_json())).collect()
            }
        }
    }

    /// Lays `over` on top: structs merge field by field, and everything else is replaced.
    ///
    /// `replaces(path, base, over)` is asked about each pair of structs, and says whether `over`
    /// is to replace `base` whole. A merged struct takes its file and line from `over`, since a
    /// fault in the result is most likely the overlay's.
    pub fn overlay(&mut self, over: Node, replaces: Replaces) {
        self.overlay_at(&[], over, replaces);
    }

    fn overlay_at(&mut self, path: &[&str], over: Node, replaces: Replaces) {
        let merges = matches!((&self.value, &over.value), (Value::Struct(_), Value::Struct(_)))
            && !replaces(path, self, &over);
        self.origin = over.origin;
        match (&mut self.value, over.value) {
            (Value::Struct(Fields(base)), Value::Struct(Fields(over))) if merges => {
                for (label, field) in over {
                    if let Some(old) = base.get_mut(&label) {
                        old.origin = field.origin;
                        old.node.overlay_at(&[path, &[&label]].concat(), field.node, replaces);
                    } else {
                        base.insert(label, field);
                    }
                }
            }
            (base, over) => *base = over,
        }
    }

    /// Combines two mentions of one value, which must not contradict each other.
    pub(super) fn unify(&mut self, other: Node) -> Result<()> {
        match (&mut self.value, other.value) {
            (Value::Struct(ours), Value::Struct(theirs)) => {
                theirs.0.into_iter().try_for_each(|(label, field)| ours.add(label, field))
            }
            (Value::List(ours), Value::List(theirs)) if ours.len() == theirs.len() => {
                ours.iter_mut().zip(theirs).try_for_each(|(ours, theirs)| ours.unify(theirs))
            }
            (ours, theirs) if ours.is_same_scalar(&theirs) => Ok(()),
            (ours, theirs) => Err(other
                .origin
                .error(format_args!("{theirs} conflicts with {ours} on line {}", self.origin.line))
                .hint("remove one of the two, or make them agree")),
        }
    }
}

impl Fields {
    /// Adds a field, unifying it with an earlier one of the same label.
    pub fn add(&mut self, label: String, field: Field) -> Result<()> {
        match self.0.entry(label) {
            Entry::Occupied(earlier) => earlier.into_mut().node.unify(field.node),
            Entry::Vacant(slot) => {
                slot.insert(field);
                Ok(())
            }
        }
    }
}

impl Value {
    pub fn bytes(bytes: &[u8]) -> Self {
        Self::Bytes(BASE64_STANDARD.encode(bytes))
    }

    fn is_same_scalar(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) | (Self::Bytes(a), Self::Bytes(b)) => a == b,
            _ => false,
        }
    }
}

/// A few words that let the reader of an error recognise the value.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(text) => write!(f, "\"{}\"", Excerpt(text)),
            Self::Bytes(_) => f.write_str("single-quoted bytes"),
            Self::List(items) => write!(f, "a list of {}", items.len()),
            Self::Struct(_) => f.write_str("a struct"),
        }
    }
}

impl Origin {
    pub fn error(&self, message: impl Display) -> Error {
        Error::failed(format_args!("{}:{}: {message}", self.file, self.line))
    }

    /// The error for CUE that is beyond the data subset.
    pub fn unsupported(&self, construct: impl Display) -> Error {
        self.error(format_args!("{construct} is not supported: gang reads only CUE's plain data"))
            .hint("write the value out, or flatten the file with `cue export --out cue`")
    }
}

/// Text from a document, made short and safe to print in an error.
pub(super) struct Excerpt<'a>(pub &'a str);

impl Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.0.char_indices().nth(60).map_or(self.0, |(end, _)| &self.0[..end]);
        let ellipsis = if shown.len() < self.0.len() { "..." } else { "" };
        write!(f, "{}{ellipsis}", shown.escape_debug())
    }
}
