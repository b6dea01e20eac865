//! Reading the payload of a status line, and finding the user's own one.

use std::path::Path;

use serde_json::Value;

use super::measure;
use crate::collar::{Pointer, StatusLine, StatusSettings, merge_args};
use crate::error::{Context, Result};
use crate::model::agent::Profile;
use crate::model::gauge::fullness;
use crate::model::pace::whole;
use crate::model::reading::{Reading, ReadingKind, ReadingSource};
use crate::model::text::excerpt;

const SOURCE: ReadingSource = ReadingSource::StatusLine;

pub fn decode(format: &StatusLine, payload: &[u8]) -> Result<Vec<Reading>> {
    let payload: Value = serde_json::from_slice(payload).context("read the status line's JSON")?;
    let value = |pointer: &Pointer| payload.pointer(pointer).unwrap_or(&Value::Null);
    let text = |pointer: &Option<Pointer>| Some(excerpt(value(pointer.as_ref()?).as_str()?, 200));
    let fields = &format.fields;

    let counts = fields.used.iter().map(value).filter(|count| !count.is_null());
    let counts: Option<Vec<_>> = counts.map(Value::as_u64).collect();
    let used = counts.into_iter().flatten().reduce(u64::saturating_add);
    let percent = fields.percent.as_ref().and_then(|pointer| value(pointer).as_f64());
    let context = measure::context(SOURCE, used, value(&fields.limit).as_u64(), percent);
    let usage = fields.usage.as_ref().map(|usage| {
        let (within, path) = (value(&usage.within), usage.within.trim_start_matches('/'));
        let names = format!("{}.{},{}", path.replace('/', "."), usage.input, usage.output);
        let counters = [&within[&usage.input], &within[&usage.output], &Value::Null];
        measure::usage(SOURCE, usage.semantics, names, counters)
    });
    let limits = format.limits.iter().filter_map(|(label, limit)| {
        let minutes = limit.window_minutes.map(u64::from);
        measure::limit(label, value(&limit.used_percent), value(&limit.reset_at), minutes)
    });
    let limits = measure::limits(SOURCE, limits.collect());

    let context = Reading { model: text(&fields.model), ..context };
    let readings = [context].into_iter().chain(usage).chain(limits);
    Ok(readings.map(|reading| Reading { session_id: text(&fields.session), ..reading }).collect())
}

/// gang's own status line.
pub fn render(readings: &[Reading]) -> String {
    let mut parts = Vec::new();
    for Reading { kind, model, percent, used, limit, limits, .. } in readings {
        if *kind == ReadingKind::Context {
            parts.extend(model.clone());
            parts.push(format!("context {}", fullness(*percent, *used, *limit)));
        }
        parts.extend(limits.iter().map(|l| format!("{} {}%", l.label, whole(l.used_percent))));
    }
    parts.join(" · ")
}

/// The command that the harness would run for its status line, had gang not put its own there.
/// The harness passes over settings that it cannot read, and so does this.
pub fn users_command(
    settings: &StatusSettings,
    profile: &Profile,
    launch_args: &[String],
) -> Option<String> {
    let given = settings.flag.as_ref().and_then(|flag| {
        let merged = merge_args(vec![flag.clone(), "{}".into()], launch_args, &profile.dir);
        merged.ok()?.args.into_iter().nth(1)
    });
    let project = settings.project.iter().map(|file| profile.dir.join(file));
    let files = project.chain(profile.native_home.iter().map(|home| home.join(&settings.user)));
    let read = |path: &Path| std::fs::read_to_string(path).ok();
    given.into_iter().chain(files.filter_map(|path| read(&path))).find_map(|text| {
        let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        Some(json[&settings.key]["command"].as_str()?.to_owned())
    })
}
