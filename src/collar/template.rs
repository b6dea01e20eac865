//! Launch arguments, built from text with `{{name}}` slots.

use serde::Deserialize;
use serde_json::Value;

use super::merge::merge_json;
use crate::error::{Context, Result};
use crate::model::template::{Slots, Template, fill};

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or {json: VALUE}")]
pub enum Arg {
    Text(Template),
    /// Its strings are filled first and encoded afterwards, so no value can break out of one.
    Json {
        json: Value,
    },
}

impl Arg {
    pub fn fill(&self, slots: &Slots) -> Result<String> {
        match self {
            Self::Text(template) => template.fill(slots),
            Self::Json { json } => Ok(fill_json(json, slots)?.to_string()),
        }
    }

    pub fn fill_all(args: &[Self], slots: &Slots) -> Result<Vec<String>> {
        args.iter().map(|arg| arg.fill(slots)).collect()
    }
}

/// A variable for a harness, and what becomes of the value that the user gave it.
#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a string, {default: TEXT} or {json: VALUE}")]
pub enum Variable {
    Replaces(Template),
    Yields { default: Template },
    Merges { json: Value },
}

impl Variable {
    pub fn fill(&self, name: &str, theirs: Option<&str>, slots: &Slots) -> Result<String> {
        match (self, theirs) {
            (Self::Yields { .. }, Some(theirs)) => Ok(theirs.to_owned()),
            (Self::Replaces(text) | Self::Yields { default: text }, _) => text.fill(slots),
            (Self::Merges { json }, theirs) => {
                let mut merged = serde_json::from_str(theirs.unwrap_or("null"))
                    .context(format_args!("add to the JSON in {name}"))?;
                merge_json(&mut merged, fill_json(json, slots)?);
                Ok(merged.to_string())
            }
        }
    }
}

fn fill_json(value: &Value, slots: &Slots) -> Result<Value> {
    Ok(match value {
        Value::String(text) => fill(text, slots)?.into(),
        Value::Array(items) => {
            items.iter().map(|item| fill_json(item, slots)).collect::<Result<_>>()?
        }
        Value::Object(fields) => (fields.iter())
            .map(|(name, field)| Ok((name.clone(), fill_json(field, slots)?)))
            .collect::<Result<_>>()?,
        other => other.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_template_or_as_json() {
        let args = [Arg::Json { json: serde_json::json!({"a": ["{{x}}", "{{ y"]}) }];
        let filled = Arg::fill_all(&args, &[("x", "\"{{x}}")]).unwrap();
        assert_eq!(filled, [r#"{"a":["\"{{x}}","{{ y"]}"#]);
    }

    #[test]
    fn a_slot_may_have_spaces_inside_its_braces() {
        assert_eq!(fill("{{ x }}{{x}} {{}} {{ }}", &[("x", "1")]).unwrap(), "11 {{}} {{ }}");
        assert!(fill("{{ y }}", &[("x", "1")]).is_err());
    }
}
