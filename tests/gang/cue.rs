//! gang's CUE reader against the real `cue export`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gang::collar::cue;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value as Json;

use crate::support::tools;

/// What `cue export` makes of these files together, or its complaint.
fn export(files: &[PathBuf]) -> Result<Json, String> {
    let output = Command::new(tools::find("cue")).arg("export").args(files).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(serde_json::from_slice(&output.stdout).unwrap())
}

fn export_sources(sources: &[impl AsRef<str>]) -> Result<Json, String> {
    let directory = tempfile::tempdir().unwrap();
    let mut files = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        files.push(directory.path().join(format!("{index}.cue")));
        fs::write(&files[index], source.as_ref()).unwrap();
    }
    export(&files)
}

/// Equality, except that a float may meet an integer: cue prints `1e0` as `1`.
fn same(ours: &Json, theirs: &Json) -> bool {
    match (ours, theirs) {
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ if ours.is_f64() => ours.as_f64() == theirs.as_f64(),
        _ => ours == theirs,
    }
}

fn assert_reads_as(source: &str, theirs: &Json) {
    let ours = cue::parse("f", source).unwrap_or_else(|error| panic!("{source}\n{error}"));
    let ours = ours.to_json();
    assert!(same(&ours, theirs), "{source}\ngang: {ours}\ncue:  {theirs}");
}

#[rustfmt::skip]
const ACCEPTED: &[&str] = &[
    "", "// nothing", "package p", "package p, a: 1", "\u{feff}a: 1\r\nb: 2\r\n", "[1]", "1\n1",
    "{a: 1}\n{b: 2}, c: 3", "a: {[1]}", "a:\nb:\n1", "{\"a\"\n:1\n,\"b\":[1\n,2\n]}",
    "null: 1, true: 2, if: 3, for: 4, let: 5, in: 6, import: 7, package: 8",
    r##"$a: 1, é: 2, a$_1: 3, "_a": 4, "#b": 5, "": 6, 'c': 7, #"d"#: 8"##,
    "\"e\u{301}\": a: 1, é: b: \"e\u{301}\"",
    "a: [{b: 1}, 1.0], a: [{c: 2}, 1.00]",
    "[1.K, .5Mi, 0.0K, 1P, 1Pi, 01.5, 01e1, 0x_f, 0XF, 1._5, 1e1_0, 1.e2, 1E3, 0e0]",
    "[-0, -0.0, - -1, -+1, -\n1, 18446744073709551615, -9223372036854775808]",
    r#"["\ud83d\ude00", "\U0001F600", "\a\b\f\v\/", "\u0000", "// no comment"]"#,
    r#"['', '\xff\101\u00e9\'"', #'\x\#x41'#]"#,
    r###"[#""#, #"\"#, #"a"b\n\#n"#, ##"\#n"#\##t"##, #"\(a)"#]"###,
    "[\"\"\"\n\"\"\", \"\"\"\n\n\"\"\", \"\"\"\n\n\n\"\"\"]",
    "a: \"\"\"\r\n  x \"\" \\\"\"\"\r\n\r\n   \r\n  y\rz\r\n  \"\"\"\r\n",
    "a: #\"\"\"\n\t\"\"\"\\\n\t\"\"\"#",
];

#[rustfmt::skip]
const REJECTED: &[&str] = &[
    "package: 1", "package p a: 1", "a: 1\npackage p", "a: 1,, b: 2", "a: [,]", "a: {,}", "a:",
    "a: [1\n2]", "a: [b: 1]", "a: 1; b: 2", "1: 1", "a: 1 /* */", "a: {", "a: ]", "a: 1\u{a0}",
    "a: 1, a: 2", "a: 1, a: 1.0", "a: \"a\", a: 'a'", "a: {}, a: []", "a: [1], a: [1, 1]",
    "1, a: 2", "a: {{}, 1}", "a: null, a: false", "\"e\u{301}\": 1, é: 2",
    "01", "01K", "0_1", "1_", "1__0", "1_.5", "0x", "0O7", "0B1", "0b2", "0o8", "1E", "1e+", "1Ei",
    "1e3K", "1k", "1.0001K", "1.1Ki", "1.2.3", "-\"a\"",
    r#""\x41""#, r#""\101""#, r#""\'""#, r#"'\"'"#, r"'\400'", r#""\ud83d""#, r#""\ude00\ud83d""#,
    r#""\u12""#, r#""\u+123""#, r#""\U00110000""#, r###"#"\##n"#"###, r###"#"a"##"###,
    r##"#"""#"##, "\"a\rb\"", "\"a\nb\"", "\"\0\"", "\"\u{feff}\"",
    "\"\"\"\n x\"\"\"", "\"\"\"\n x\n\t\"\"\"", "\"\"\"\nx\\\ny\n\"\"\"", "\"\"\"x\n\"\"\"",
];

#[test]
fn accepts_awkward_documents_as_cue_does() {
    for source in ACCEPTED {
        let theirs = export_sources(&[source]).unwrap_or_else(|error| panic!("{source}\n{error}"));
        assert_reads_as(source, &theirs);
    }
}

#[test]
fn rejects_awkward_documents_as_cue_does() {
    for source in REJECTED {
        assert!(export_sources(&[source]).is_err(), "cue accepts {source:?}");
        assert!(cue::parse("f", source).is_err(), "gang accepts {source:?}");
    }
}

#[test]
fn reads_the_shipped_collars_as_cue_does() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("collars");
    let collars: Vec<_> = fs::read_dir(directory)
        .expect("cannot list collars/")
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("cue".as_ref()) && !path.ends_with("schema.cue"))
        .collect();
    assert!(!collars.is_empty());
    for path in collars {
        assert_reads_as(&fs::read_to_string(&path).unwrap(), &export(&[path]).unwrap());
    }
}

#[test]
fn reads_generated_documents_as_cue_does() {
    let documents: Vec<_> = (0..400).map(document).collect();
    let exported = export_sources(&documents).unwrap();
    for (seed, source) in documents.iter().enumerate() {
        let label = format!("seed{seed}");
        assert_reads_as(source, &serde_json::json!({ &label: exported[&label] }));
    }
}

#[test]
fn damaged_documents_are_read_or_refused_with_a_line() {
    let noise: Vec<char> = "\"'#\\{}[]():,.-+_/ \t\r\n019exuUKi\0é😀".chars().collect();
    let mut rng = StdRng::seed_from_u64(0);
    let awkward = ACCEPTED.iter().chain(REJECTED).map(ToString::to_string);
    for original in awkward.chain((0..100).map(document)) {
        for _ in 0..50 {
            let mut text: Vec<char> = original.chars().collect();
            for _ in 0..rng.random_range(1..4) {
                let start = rng.random_range(0..=text.len());
                let end = text.len().min(start + [0, 1, 2, 10_000].choose(&mut rng).unwrap());
                let length = rng.random_range(0..3);
                text.splice(start..end, noise.sample(&mut rng, length).copied());
            }
            let source = String::from_iter(text);
            match cue::parse("f", &source) {
                Ok(node) => match node.decode::<Json>() {
                    Ok(decoded) => assert_eq!(decoded, node.to_json()),
                    Err(error) => {
                        assert!(error.message.ends_with("single-quoted bytes"), "{error}")
                    }
                },
                Err(error) => {
                    let line: usize = error.message.split(':').nth(1).unwrap().parse().unwrap();
                    assert!((1..=source.split('\n').count()).contains(&line), "{source}\n{error}");
                }
            }
        }
    }
}

/// A document whose one field is named after `seed`, so that many can be exported together.
fn document(seed: u64) -> String {
    let mut writer = Writer(StdRng::seed_from_u64(seed));
    let data = Data::Struct(writer.fields(3));
    let mut source = writer.pick(&["", "\u{feff}", "// A comment.\n\n"]).to_owned();
    source += "package p\n";
    for _ in 0..2 {
        source += &format!("seed{seed}: {}\n", writer.spell(&data));
    }
    source.replace('\n', writer.pick(&["\n", "\r\n"]))
}

/// A value to be written down. Each spelling is different and partial, but they all unify.
enum Data {
    Literal(String),
    Text { quote: char, text: String },
    List(Vec<Data>),
    Struct(Vec<(&'static str, Data)>),
}

struct Writer(StdRng);

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    fn fields(&mut self, depth: u8) -> Vec<(&'static str, Data)> {
        let labels = ["a", "b_1", "$c", "été", "null", "if", "x-y", "_z", "#w", "", "q\"\\"];
        let count = self.0.random_range(1..6);
        let labels: Vec<_> = labels.sample(&mut self.0, count).collect();
        labels.into_iter().map(|label| (*label, self.data(depth - 1))).collect()
    }

    fn data(&mut self, depth: u8) -> Data {
        match self.0.random_range(0..if depth == 0 { 6 } else { 10 }) {
            0 => Data::Literal(self.pick(&["null", "true", "false"]).into()),
            1 | 2 => Data::Literal(self.number()),
            kind @ 3..=5 => {
                let pieces = [
                    "a", "n", " ", "\n", "\n", "\t", "\r", "\"", "'", "\\", "#", "(", "//", "é",
                    "😀", "\x07",
                ];
                let text = (0..self.0.random_range(0..9)).map(|_| self.pick(&pieces)).collect();
                Data::Text { quote: if kind == 3 { '\'' } else { '"' }, text }
            }
            6 => Data::List((0..self.0.random_range(0..4)).map(|_| self.data(depth - 1)).collect()),
            _ => Data::Struct(self.fields(depth)),
        }
    }

    fn number(&mut self) -> String {
        let (n, m) = (self.0.random_range(1..999), self.0.random_range(0..10));
        let multiplier = self.pick(&["K", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi"]);
        let exponent = self.pick(&["e", "E", "e+", "e-"]);
        let forms = [
            format!("{m}"),
            format!("{n}_{m}00"),
            format!("0x{n:x}_{m:X}"),
            format!("0o{n:o}"),
            format!("0b{n:b}"),
            format!("{n}.{m}"),
            format!("{n}."),
            format!(".{n}"),
            format!("{n}{exponent}{m}"),
            format!("{m}.{n}{exponent}{m}"),
            format!("{n}{multiplier}"),
            format!("{n}.25{multiplier}"),
        ];
        [self.pick(&["", "", "-", "+", "- "]), forms.choose(&mut self.0).unwrap()].concat()
    }

    fn spell(&mut self, data: &Data) -> String {
        match data {
            Data::Literal(literal) => literal.clone(),
            Data::Text { quote, text } => {
                let multiline = self.0.random_bool(0.4);
                self.quote(*quote, text, multiline)
            }
            Data::List(items) => {
                let items = items.iter().map(|item| self.spell(item)).collect();
                format!("[{}]", self.join(items, &[",", " , ", ",\n", ", // \"[\n"]))
            }
            Data::Struct(fields) => {
                let fields = (0..self.0.random_range(0..6)).map(|_| self.field(fields)).collect();
                format!("{{{}}}", self.join(fields, &[", ", ",\n", "\n", " \n\n\t", " // }\n"]))
            }
        }
    }

    fn field(&mut self, fields: &[(&str, Data)]) -> String {
        let (label, data) = fields.choose(&mut self.0).unwrap();
        let can_be_bare = label.starts_with(['$', 'é', 'a', 'b', 'i', 'n']);
        let label = if can_be_bare && self.0.random_bool(0.7) {
            label.to_string()
        } else {
            self.quote('"', label, false)
        };
        let value = match data {
            Data::Struct(inner) if self.0.random_bool(0.4) => self.field(inner),
            _ => self.spell(data),
        };
        [&label, self.pick(&[":", ": ", " :\t", ":\n"]), &value].concat()
    }

    fn join(&mut self, parts: Vec<String>, separators: &[&'static str]) -> String {
        let mut text = self.pick(&["", " ", "\n"]).to_owned();
        let count = parts.len();
        for (index, part) in parts.iter().enumerate() {
            text += part;
            if index + 1 < count || self.0.random() {
                text += self.pick(separators);
            }
        }
        text
    }

    fn quote(&mut self, quote: char, text: &str, multiline: bool) -> String {
        let hashes = self.pick(&["", "", "#", "##"]);
        let newline = ["\n", self.pick(&["", "\t", "  "])].concat();
        let mut body = String::new();
        for (at, c) in text.char_indices() {
            // In a raw string a quote or backslash is plain, unless what follows makes it special.
            let is_raw =
                !hashes.is_empty() && !text[at..][c.len_utf8()..].starts_with(['#', quote]);
            let code = u32::from(c);
            let escape = match (c, self.0.random_range(0..12)) {
                (_, 0) => format!("U{code:08X}"),
                (_, 1) if code <= 0xffff => format!("u{code:04x}"),
                (_, 2) if quote == '\'' && c.is_ascii() => format!("x{code:02x}"),
                (_, 3) if quote == '\'' && c.is_ascii() => format!("{code:03o}"),
                ('\n', _) if !multiline => "n".into(),
                ('\r', _) => "r".into(),
                ('\t', 4..8) => "t".into(),
                ('\\', _) if !is_raw => "\\".into(),
                _ if c == quote && (at == 0 || !is_raw) => quote.into(),
                _ => {
                    body.push(c);
                    continue;
                }
            };
            body += &format!("\\{hashes}{escape}");
        }
        if multiline {
            let quotes = quote.to_string().repeat(3);
            format!("{hashes}{quotes}\n{body}\n{quotes}{hashes}").replace('\n', &newline)
        } else {
            format!("{hashes}{quote}{body}{quote}{hashes}")
        }
    }
}
