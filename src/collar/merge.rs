//! Joining the user's launch arguments and JSON settings to a collar's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::error::{Context, Result};
use crate::model::text::expand_home;

pub struct Merged {
    pub args: Vec<String>,
    /// The indices of those that hold the contents of a file of the user's.
    pub from_files: BTreeSet<usize>,
}

/// Appends the user's arguments to the collar's.
///
/// A harness keeps only the last of two JSON options, which would drop either gang's hooks or the
/// user's settings. So where the user repeats such an option, inline or as a file, all merge: their
/// later ones over their earlier, and the collar's over those.
pub fn merge_args(mut args: Vec<String>, extra: &[String], dir: &Path) -> Result<Merged> {
    let (own, mut from_files) = (args.len(), BTreeSet::new());
    let mut options = BTreeMap::new();
    let mut extra = extra.iter();
    while let Some(arg) = extra.next() {
        let (flag, attached) = arg.split_once('=').map_or((&**arg, None), |(a, b)| (a, Some(b)));
        let mut named = (1..own).filter(|index| args[index - 1] == flag);
        let Some((index, ours)) = named.find_map(|index| Some((index, object(&args[index]).ok()?)))
        else {
            args.push(arg.clone());
            continue;
        };
        let given = attached.or_else(|| extra.next().map(String::as_str)).unwrap_or_default();
        let file = file_named(given, dir);
        let doing = format!("read the {flag} of GANG_LAUNCH_ARGS");
        let given = match &file {
            Some(path) => {
                let doing = format!("{doing}, {}", path.display());
                object(&std::fs::read_to_string(path).context(&doing)?).context(&doing)?
            }
            None => object(given).context(&doing)?,
        };
        from_files.extend(file.map(|_| index));
        let (theirs, _) = options.entry(index).or_insert((Value::Null, ours));
        merge_json(theirs, given);
    }
    for (index, (mut theirs, ours)) in options {
        merge_json(&mut theirs, ours);
        args[index] = theirs.to_string();
    }
    Ok(Merged { args, from_files })
}

/// `None` if the option's value is the JSON itself.
fn file_named(value: &str, dir: &Path) -> Option<PathBuf> {
    let is_inline = value.trim_start().starts_with('{');
    (!is_inline).then(|| dir.join(expand_home(value, std::env::home_dir().as_deref())))
}

fn object(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<Map<_, _>>(text.trim_start_matches('\u{feff}')).map(Value::Object)
}

pub(super) fn merge_json(base: &mut Value, over: Value) {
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

    fn merge(extra: &[&str], dir: &Path) -> Result<Vec<String>> {
        let own = vec!["--settings".to_owned(), r#"{"hooks":[2]}"#.to_owned()];
        let extra: Vec<_> = extra.iter().map(|&arg| arg.to_owned()).collect();
        merge_args(own, &extra, dir).map(|merged| merged.args)
    }

    #[test]
    fn a_repeated_json_option_keeps_every_side_and_the_later_value() {
        let [first, second] = [r#"--settings={"hooks":[0],"x":1}"#, r#"{"hooks":[1],"x":2}"#];
        let merged = merge(&["-v", first, "--settings", second], Path::new("/")).unwrap();
        assert_eq!(merged, ["--settings", r#"{"hooks":[0,1,2],"x":2}"#, "-v"]);
    }

    #[test]
    fn settings_that_could_not_be_merged_are_not_silently_dropped() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("mine.json"), r#"[{"x": 1}]"#).unwrap();
        let error = merge(&["--settings", "mine.json"], dir.path()).unwrap_err();
        assert!(error.message.contains("mine.json"), "{error}");
    }
}
