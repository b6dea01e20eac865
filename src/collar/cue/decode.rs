//! Turns a tree into typed values with serde, so that an error names its file, line and field.

use std::fmt::{self, Display};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Expected, Unexpected,
    Visitor,
};

use super::node::{Excerpt, Field, Fields, Node, Origin, Value};
use crate::error::Result;

impl Node {
    /// Reads the value as a `T`. An error names the innermost node concerned, except inside an
    /// untagged enum, which serde reports as a whole.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Decoder(self)).map_err(|mut fault| {
            let hint = fault.hint.take();
            let error = fault.origin.as_ref().unwrap_or(&self.origin).error(&fault);
            crate::error::Error { hint, ..error }
        })
    }
}

/// An error on its way out of the tree, gathering its path as it goes.
#[derive(Debug, Default)]
struct Fault {
    message: String,
    hint: Option<String>,
    origin: Option<Origin>,
    /// Such as `.args[2]`.
    path: String,
}

impl Fault {
    fn within(mut self, step: impl Display, origin: &Origin) -> Self {
        self.origin.get_or_insert_with(|| origin.clone());
        self.path = format!("{step}{}", self.path);
        self
    }

    fn in_field(self, label: &str, origin: &Origin) -> Self {
        self.within(format_args!(".{}", Excerpt(label)), origin)
    }

    fn mismatch(expected: impl Display, found: &Value) -> Self {
        let hint = matches!(found, Value::Bytes(_)).then(|| "put text in double quotes".into());
        Self { hint, ..Self::custom(format_args!("expected {expected}, found {found}")) }
    }

    fn unknown(what: &str, name: &str, valid: &[&str]) -> Self {
        // Measuring costs the product of the lengths, and a far longer name is no misspelling.
        let nearest = valid
            .iter()
            .filter(|valid| name.len() <= 2 * valid.len())
            .map(|valid| (strsim::osa_distance(&name.to_lowercase(), &valid.to_lowercase()), valid))
            .filter(|(distance, valid)| *distance <= valid.len().div_ceil(3))
            .min();
        let hint = match nearest {
            Some((_, nearest)) => format!("did you mean `{nearest}`?"),
            None if valid.is_empty() => "remove it".into(),
            None => format!("use one of `{}`", valid.join("`, `")),
        };
        Self {
            hint: Some(hint),
            ..Self::custom(format_args!("unknown {what} `{}`", Excerpt(name)))
        }
    }
}

impl de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "f64" => "a number".to_owned(),
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number".to_owned(),
            other => other.replace("sequence", "list").replace("a map", "a struct"),
        };
        let found = match found {
            Unexpected::Unit => Unexpected::Other("null"),
            Unexpected::Seq => Unexpected::Other("a list"),
            Unexpected::Map => Unexpected::Other("a struct"),
            Unexpected::Str(text) => return Self::mismatch(expected, &Value::String(text.into())),
            other => other,
        };
        Self::custom(format_args!("expected {expected}, found {found}"))
    }

    fn unknown_field(field: &str, valid: &'static [&'static str]) -> Self {
        Self::unknown("field", field, valid)
    }

    fn unknown_variant(variant: &str, valid: &'static [&'static str]) -> Self {
        Self::unknown("name", variant, valid)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.strip_prefix('.').unwrap_or(&self.path))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

struct Decoder<'a>(&'a Node);

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.0.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => match (number.as_u64(), number.as_i64(), number.as_f64()) {
                (Some(number), ..) => visitor.visit_u64(number),
                (_, Some(number), _) => visitor.visit_i64(number),
                (.., Some(number)) => visitor.visit_f64(number),
                _ => Err(Fault::mismatch("a 64-bit number", &self.0.value)),
            },
            Value::String(text) => visitor.visit_str(text),
            // Whoever writes `'text'` does not mean its base64.
            bytes @ Value::Bytes(_) => Err(Fault::mismatch("a string", bytes)),
            Value::List(nodes) => {
                let mut items = Items { nodes, taken: 0 };
                let value = visitor.visit_seq(&mut items)?;
                if items.taken < nodes.len() {
                    let expected = format_args!("a list of {}", items.taken);
                    return Err(Fault::mismatch(expected, &self.0.value));
                }
                Ok(value)
            }
            Value::Struct(fields) => visitor.visit_map(entries(fields, &[])),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    /// Yields the type's first field first. For an adjacently tagged enum that is the tag, and
    /// content that came before it would be buffered by serde, which loses its lines.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.0.value {
            Value::Struct(fields) => visitor.visit_map(entries(fields, names)),
            other => Err(Fault::mismatch("a struct", other)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.0.value {
            Value::String(name) => visitor.visit_enum(de::value::StrDeserializer::new(name)),
            Value::Struct(fields) if fields.0.len() == 1 => {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entries(fields, &[])))
            }
            other => Err(Fault::mismatch(format_args!("one of `{}`", names.join("`, `")), other)),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct Items<'a> {
    nodes: &'a [Node],
    taken: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let index = self.taken;
        let Some(node) = self.nodes.get(index) else { return Ok(None) };
        self.taken += 1;
        let item = seed.deserialize(Decoder(node));
        item.map(Some).map_err(|fault| fault.within(format_args!("[{index}]"), &node.origin))
    }
}

type Entry<'a> = (&'a String, &'a Field);

struct Entries<'a, I> {
    rest: I,
    /// The fields of the type being read. A map has none.
    names: &'a [&'a str],
    /// The field whose label has been read, and whose value has not.
    current: Option<Entry<'a>>,
}

/// The fields in their own order, except that the first of `names` leads.
fn entries<'a>(
    Fields(fields): &'a Fields,
    names: &'a [&'a str],
) -> Entries<'a, impl Iterator<Item = Entry<'a>>> {
    let first = names.first().copied();
    let leader = first.and_then(|label| fields.get_key_value(label));
    let others = fields.iter().filter(move |(label, _)| Some(label.as_str()) != first);
    Entries { rest: leader.into_iter().chain(others), names, current: None }
}

impl<'de, 'a, I: Iterator<Item = Entry<'a>>> de::MapAccess<'de> for Entries<'a, I> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.current = self.rest.next();
        let Some((label, Field { origin, .. })) = self.current else { return Ok(None) };
        let key = Node { origin: origin.clone(), value: Value::String(label.clone()) };
        seed.deserialize(Decoder(&key)).map(Some).map_err(|fault| {
            // An adjacently tagged enum calls a stray label an invalid value, and suggests nothing.
            let is_stray = !self.names.is_empty() && !self.names.contains(&label.as_str());
            let fault = if is_stray { Fault::unknown("field", label, self.names) } else { fault };
            fault.in_field(label, origin)
        })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (label, Field { node, .. }) = self
            .current
            .take()
            .ok_or_else(|| Fault::custom("a value was read before its label"))?;
        seed.deserialize(Decoder(node)).map_err(|fault| fault.in_field(label, &node.origin))
    }
}
