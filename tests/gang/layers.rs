//! The shape of the source: imports point down, and a harness is data.

use std::fs;
use std::path::Path;

use regex::Regex;

/// The modules of `src/`, top first. Each may use its own row and those below.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["ui", "mcp"],
    &["work"],
    &["team", "evidence"],
    &["harness"],
    &["tmux", "store", "os"],
    &["collar"],
    &["model"],
    &["error"],
];

const HARNESSES: &str = "(?i)claude|codex|gemini|opencode";

/// Besides the readers, the files that hold a harness's name as data and never act on it.
const MAY_NAME_A_HARNESS: &[(&str, &str)] = &[
    ("cli/demo.rs", "it says which harnesses to install"),
    ("collar/mod.rs", "it embeds the collars"),
    ("collar/primitives.rs", "a collar chooses a reader by name"),
    ("team/settings/mod.rs", "an error gives an example of launch arguments"),
    ("team/settings/table.rs", "it has the default collar, and a setting that one collar names"),
];

struct Source {
    /// Relative to `src/`.
    path: String,
    /// Its comments are blanked and its unit tests cut off.
    code: String,
}

impl Source {
    fn layer(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// Each match's last group, and its place as `src/FILE:LINE`.
    fn find<'a>(&'a self, pattern: &'a Regex) -> impl Iterator<Item = (&'a str, String)> {
        pattern.captures_iter(&self.code).map(|groups| {
            let found = groups.iter().flatten().last().unwrap();
            let line = self.code[..found.start()].matches('\n').count() + 1;
            (found.as_str(), format!("src/{}:{line}", self.path))
        })
    }
}

fn sources() -> Vec<Source> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut sources) = (vec![src.clone()], Vec::new());
    let not_code = Regex::new(r"(?m)^ *//.*$|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs") {
            let code = not_code.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
            let path = path.strip_prefix(&src).unwrap().to_str().unwrap().to_owned();
            sources.push(Source { path, code });
        }
    }
    sources
}

fn may_use(user: &str, used: &str) -> bool {
    let row = |layer: &str| LAYERS.iter().position(|row| row.contains(&layer));
    match (user, used) {
        // The scripted harness stands outside gang, as the real ones do.
        ("sim", _) => ["sim", "error"].contains(&used),
        (_, "sim") => user == "cli",
        _ => row(user).zip(row(used)).is_some_and(|(user, used)| user <= used),
    }
}

#[track_caller]
fn assert_none(rule: &str, faults: &[String]) {
    assert!(faults.is_empty(), "{rule}:\n{}", faults.join("\n"));
}

#[test]
fn imports_point_down() {
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    let mut faults = Vec::new();
    for source in sources() {
        let upward = source.find(&import).filter(|(used, _)| !may_use(source.layer(), used));
        faults.extend(upward.map(|(used, place)| format!("{place} uses {used}")));
    }
    assert_none("a layer uses only those below it, each in a `use` of its own", &faults);
}

#[test]
fn the_model_touches_nothing_and_is_given_the_time() {
    let effect = Regex::new(r"\bstd::(?:env|fs|io|process|thread)\b|\bTcp[A-Z]|::now\(\)").unwrap();
    let sources = sources();
    let model = sources.iter().filter(|source| source.layer() == "model");
    let faults = model.flat_map(|source| source.find(&effect));
    let faults: Vec<_> = faults.map(|(used, place)| format!("{place} uses {used}")).collect();
    assert_none("the model is pure", &faults);
}

#[test]
fn only_a_reader_knows_a_harness_by_name() {
    let (harness, sources) = (Regex::new(HARNESSES).unwrap(), sources());
    let readers: Vec<_> = (sources.iter())
        .filter(|source| ["harness", "evidence"].contains(&source.layer()))
        .filter(|source| harness.is_match(&source.path))
        .map(|source| Path::new(&source.path))
        .collect();
    let mut faults = Vec::new();
    for source in &sources {
        let path = Path::new(&source.path);
        // Readers that have a directory to themselves share code in it.
        let shares = path.components().count() > 2 || path.ends_with("mod.rs");
        let reads = |reader: &&Path| path == *reader || shares && path.parent() == reader.parent();
        let excused = MAY_NAME_A_HARNESS.iter().any(|(file, _)| *file == source.path);
        if !excused && !readers.iter().any(reads) {
            faults.extend(source.find(&harness).map(|(name, at)| format!("{at} names {name}")));
        }
    }
    assert_none(
        "put it in a collar, or in a directory of readers such as harness/transcript",
        &faults,
    );
}
