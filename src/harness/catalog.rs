//! Asking a harness which models it knows.

use std::process::Command;

use serde_json::Value;

use super::patience;
use crate::collar::{Arg, Catalog, Collar, JsonCatalog};
use crate::error::{Context, Error, Result};
use crate::model::text::excerpt;
use crate::os::child;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub efforts: Vec<String>,
}

/// `harness` is the harness's program, with its environment and no arguments.
pub fn models(collar: &Collar, mut harness: Command) -> Result<Vec<Model>> {
    let mut ask = |args, stdin: &str| {
        harness.args(Arg::fill_all(args, &[])?);
        child::run(&mut harness, stdin.as_bytes(), patience(collar))
            .context("ask the harness for its models")
    };
    let (list, output) = match &collar.models.catalog {
        None => return Err(Error::failed("this collar has no way to list models")),
        Some(Catalog::JsonCommand(catalog)) => {
            let output = ask(&catalog.args, &catalog.stdin)?;
            let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
            (values.map_while(Result::ok).find_map(|value| listed(catalog, &value)), output)
        }
        Some(Catalog::LineCommand { args }) => {
            let output = ask(args, "")?;
            let model = |id| Model { id: excerpt(id, 200), efforts: Vec::new() };
            let lines = String::from_utf8_lossy(&output.stdout);
            let models = lines.lines().filter(|line| !line.trim().is_empty()).map(model).collect();
            (output.status.success().then_some(models), output)
        }
    };
    list.ok_or_else(|| {
        let said = child::complaint(&output);
        Error::failed(format!("the harness listed no models ({}): {said}", output.status))
    })
}

fn listed(catalog: &JsonCatalog, value: &Value) -> Option<Vec<Model>> {
    let text = |value: &Value, pointer: &str| Some(excerpt(value.pointer(pointer)?.as_str()?, 200));
    let mut models: Vec<Model> = Vec::new();
    for entry in value.pointer(&catalog.list)?.as_array()? {
        if catalog.hidden.iter().any(|(key, hidden)| text(entry, key).as_ref() == Some(hidden)) {
            continue;
        }
        let efforts = entry.pointer(&catalog.efforts).and_then(Value::as_array).into_iter();
        let efforts: Vec<_> = efforts.flatten().filter_map(|e| text(e, &catalog.effort)).collect();
        for id in catalog.ids.iter().filter_map(|pointer| text(entry, pointer)) {
            if models.iter().all(|model| model.id != id) {
                models.push(Model { id, efforts: efforts.clone() });
            }
        }
    }
    Some(models)
}
