//! Launch arguments, built from text with `{{name}}` slots.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Context, Result};
use crate::model::template::{Slots, Template, fill};
use crate::model::text::expand_home;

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

pub struct Merged {
    pub args: Vec<String>,
    /// The indices of those that hold the contents of a file of the user's.
    pub from_files: BTreeSet<usize>,
}

/// Appends the user's arguments to the collar's.
///
/// A harness keeps only the last of two JSON options, which would drop either gang's hooks or the
/// user's settings. So where the user repeats such an option, inline or as a file, the two merge.
pub fn merge_args(mut args: Vec<String>, extra: &[String], dir: &Path) -> Result<Merged> {
    let (own, mut from_files) = (args.len(), BTreeSet::new());
    let mut extra = extra.iter();
    while let Some(arg) = extra.next() {
        let (flag, attached) = arg.split_once('=').map_or((&**arg, None), |(a, b)| (a, Some(b)));
        let repeated = args[..own].windows(2).enumerate().find_map(|(index, pair)| {
            let ours = serde_json::from_str::<Value>(&pair[1]).ok().filter(Value::is_object)?;
            (pair[0] == flag).then_some((index + 1, ours))
        });
        let Some((index, ours)) = repeated else {
            args.push(arg.clone());
            continue;
        };
        let mut doing = format!("read the {flag} of GANG_LAUNCH_ARGS");
        let given = attached.or_else(|| extra.next().map(String::as_str)).unwrap_or_default();
        let text = match given.trim_start().starts_with('{') {
            true => given.to_owned(),
            false => {
                let path = dir.join(expand_home(given, std::env::home_dir().as_deref()));
                doing += &format!(", {}", path.display());
                from_files.insert(index);
                std::fs::read_to_string(path).context(&doing)?
            }
        };
        let mut theirs =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).context(&doing)?;
        merge_json(&mut theirs, ours);
        args[index] = theirs.to_string();
    }
    Ok(Merged { args, from_files })
}

fn merge_json(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, field) in over {
                merge_json(base.entry(name).or_insert(Value::Null), field);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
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

    #[test]
    fn a_repeated_json_option_keeps_both_sides() {
        let own = vec!["--settings".to_owned(), r#"{"hooks":[1]}"#.to_owned()];
        let extra = ["-v", r#"--settings={"hooks":[0],"x":2}"#].map(str::to_owned);
        let merged = merge_args(own, &extra, Path::new("/")).unwrap().args;
        assert_eq!(merged, ["--settings", r#"{"hooks":[0,1],"x":2}"#, "-v"]);
    }
}
