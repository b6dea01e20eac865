//! Errors, limits, overlays and decoding. `tests/gang/cue.rs` checks meanings against `cue export`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Node, parse};

fn node(source: &str) -> Node {
    parse("f", source).unwrap()
}

/// Each error, with its hint, must start as given.
fn check_errors(read: impl Fn(&str) -> crate::error::Error, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let error = read(source).to_string();
        assert!(error.starts_with(expected), "{source:?} gave: {error}\nnot: {expected}");
    }
}

fn check_parse_errors(cases: &[(&str, &str)]) {
    check_errors(|source| parse("f", source).expect_err(source), cases);
}

#[test]
fn names_what_is_not_data() {
    for (source, construct) in [
        ("import \"strings\"", "an import"),
        ("import (\n\"list\"\n)", "an import"),
        ("a: b", "the reference to `b`"),
        ("a-b: 1", "the reference to `a`"),
        ("a: #B", "the reference to `#B`"),
        ("a: len([])", "the call to `len`"),
        (r#"a: "x\(f("y"))""#, "interpolation"),
        (r##"a: #"\#(b)"#"##, "interpolation"),
        ("#A: {}", "the definition `#A`"),
        ("a: _b: 1", "the hidden field `_b`"),
        ("a: 1 + 2", "an operator (`+`)"),
        ("a: [1 | 2]", "a disjunction (`|`)"),
        ("a: {} & {}", "a conjunction (`&`)"),
        ("a: *1 | 2", "a default or a product (`*`)"),
        ("a: >=1", "a constraint (`>=`)"),
        ("a: =~\"x\"", "a constraint (`=~`)"),
        ("a: string", "the type constraint `string`"),
        ("[string]: 1", "the type constraint `string`"),
        ("a?: 1", "an optional field (`?`)"),
        ("\"a\"!: 1", "a required field or a negation (`!`)"),
        ("a: [1, ...]", "an open list or struct (`...`)"),
        ("a: [for x in y {x}]", "the `for` comprehension"),
        ("if true {a: 1}", "the `if` comprehension"),
        ("let x = 1", "a `let` declaration"),
        ("X=a: 1", "an alias (`=`)"),
        ("a: 1 @tag(a)", "an attribute (`@`)"),
        ("a: (1)", "an expression in parentheses (`(`)"),
        ("a: {b: 1}.b", "a selector (`.`)"),
        ("a: [1][0]", "an index (`[`)"),
    ] {
        let error = parse("f", &format!("package p\n\n{source}")).unwrap_err();
        let expected = format!("f:3: {construct} is not supported");
        assert!(error.message.starts_with(&expected), "{source:?} gave: {error}");
        assert!(error.hint.is_some(), "{source:?} gave no next step");
    }
}

#[test]
fn locates_bad_syntax() {
    check_parse_errors(&[
        ("a: 1\nb: {\nc: 1\n", "f:2: the bracket here has no closing `}`"),
        ("a: [\n1", "f:1: the bracket here has no closing `]`"),
        ("a: 1\n}", "f:2: expected a value, found `}`"),
        ("a:", "f:1: expected a value, found the end of the file"),
        ("a: 1 b: 2", "f:1: expected a comma or a new line, found `b`"),
        ("a: [\n1\n2]", "f:3: expected a comma or `]`, found `2`"),
        ("a: [\n[]\n[]]", "f:3: expected a comma or `]`, found `[`"),
        ("1: 2", "f:1: expected a label, found `1`"),
        ("a: -\"x\"", "f:1: expected a number after the sign, found a string"),
        ("/* x */", "f:1: expected a value, found `/*`\nhint: start comments with `//`"),
        ("# note", "f:1: `#` does not start a comment\nhint: start comments with `//`"),
        ("a:\u{a0}1", "f:1: expected a value, found `\\u{a0}`"),
        ("a: “x”", "f:1: expected a value, found `“` (\\u{201c})"),
        ("a: \x1b", "f:1: expected a value, found `\\u{1b}`"),
        ("\n\0", "f:2: there is a NUL character inside the file"),
        ("\u{feff}a: 1\n\u{feff}b: 2", "f:2: there is a byte order mark inside the file"),
        ("a: 1\npackage p", "f:2: the package clause must come first"),
        ("package\np", "f:2: expected a package name"),
    ]);
}

#[test]
fn locates_bad_literals() {
    check_parse_errors(&[
        ("a: 30s", "f:1: `30s` is not a number\nhint: if it is text, put it in double quotes"),
        ("a: 0755", "f:1: `0755` starts with a zero"),
        ("a: 1.1Ki", "f:1: `1.1Ki` is not a whole number"),
        ("a: 18446744073709551616", "f:1: `18446744073709551616` does not fit in 64 bits"),
        ("a: -9223372036854775809", "f:1: `-9223372036854775809` does not fit in 64 bits"),
        ("a: 1e999", "f:1: `1e999` does not fit in 64 bits"),
        ("\na: #\"x\"\nb: 1", "f:2: this string is not closed\nhint: end it with \"#"),
        (r#"a: "\d+""#, "f:1: invalid escape `\\d`\nhint: to keep backslashes as they are"),
        ("a: \"\"\"\r\n x\r\n \\q\r\n \"\"\"", "f:3: invalid escape `\\q`"),
        ("a: \"\"\"x\n\"\"\"", "f:1: text follows the opening \"\"\""),
        ("a: \"\"\"\nx\ny\"\"\"", "f:3: text precedes the closing \"\"\""),
        ("a: \"\"\"\n\tx\n y\n\t\"\"\"", "f:3: this line is not indented like the closing"),
        ("a: \"\"\"\nx\n\"\"\"\nb: c", "f:4: the reference to `c`"),
    ]);
}

#[test]
fn conflicts_name_both_lines() {
    check_parse_errors(&[
        ("a: b: 1\n\na: {b: 2}", "f:3: 2 conflicts with 1 on line 1"),
        ("a: 1\na: 1.0", "f:2: 1.0 conflicts with 1 on line 1"),
        ("a: [1]\na: [1, 2]", "f:2: a list of 2 conflicts with a list of 1 on line 1"),
        ("a: [\n\"x\"]\na: [\n\"y\"]", "f:4: \"y\" conflicts with \"x\" on line 2"),
        ("a: {}\na: null", "f:2: null conflicts with a struct on line 1"),
    ]);
}

#[test]
fn reads_files_as_people_save_them() {
    let clean = "package p\na: \"\"\"\n\tx\n\n\ty\n\t\"\"\"\nb: [1]\n";
    let saved =
        "\u{feff}\r\n package p \r\n\r\na : \"\"\" \r\n\tx\r\n \r\n\ty\r\n\t\"\"\" \r\nb: [ 1 ]\t";
    assert_eq!(node(saved).to_json(), node(clean).to_json());
    assert_eq!(node(saved).get("a").and_then(Node::as_str), Some("x\n\ny"));
}

#[test]
fn limits_depth_and_size() {
    for (open, close) in [("[", "]"), ("{a:", "}"), ("a:", "")] {
        let nest = |depth| format!("a: {}1{}", open.repeat(depth), close.repeat(depth));
        let deepest = node(&nest(100));
        assert_eq!(deepest.decode::<Json>().unwrap(), deepest.to_json());
        let too_deep = "f:1: values nest more than 100 deep";
        check_parse_errors(&[(&nest(101), too_deep), (&nest(500_000), too_deep)]);
    }
    let largest = format!("//{}", " ".repeat((4 << 20) - 2));
    assert_eq!(node(&largest).to_json(), json!({}));
    check_parse_errors(&[(&(largest + " "), "f: the file is over 4 MiB")]);
}

#[test]
fn overlays_merge_structs_unless_told_to_replace() {
    let mut base = node("a: {kept: 1, list: [1, 2], b: {x: 1}, c: {x: 1}, d: {x: 1}}");
    let over = node("a: {list: [3], b: {y: 2}, c: {y: 2}, d: null, new: true}");
    base.overlay(over, &|path, base, over| {
        path == ["a", "c"] && base.get("x").is_some() && over.get("y").is_some()
    });
    let merged = json!({
        "kept": 1, "list": [3], "b": {"x": 1, "y": 2}, "c": {"y": 2}, "d": null, "new": true,
    });
    assert_eq!(base.to_json(), json!({"a": merged}));
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sample {
    inner: Option<Box<Sample>>,
    ratio: f64,
    args: Vec<String>,
    pair: (u8, i8),
    colours: BTreeMap<Colour, Even>,
    names: BTreeMap<Name, Colour>,
    shapes: Vec<Shape>,
    steps: Vec<Step>,
    either: Vec<Either>,
    free: Json,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    Green,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Name(String);

#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "u8")]
struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("it is odd")
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    Dot,
    Circle(u8),
    Square { side: u8 },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "name", content = "params", rename_all = "lowercase", deny_unknown_fields)]
enum Step {
    Stop,
    Wait { seconds: u8 },
    Paint(Option<Colour>),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
enum Either {
    One(String),
    Many(Vec<String>),
}

#[test]
fn decodes_each_kind_of_type() {
    let source = r#"
        inner: inner: null
        ratio: 2
        pair: [1, -1]
        colours: red: 2
        names: x: "green"
        shapes: ["dot", {circle: 1}, {square: side: 2}]
        steps: [{name: "stop"}, {params: seconds: 1, name: "wait"}, {name: "paint"}]
        either: ["a", ["b"]]
        free: a: [1.5, null, "hi"]
    "#;
    let expected = Sample {
        inner: Some(Box::default()),
        ratio: 2.0,
        args: vec![],
        pair: (1, -1),
        colours: [(Colour::Red, Even(2))].into(),
        names: [(Name("x".into()), Colour::Green)].into(),
        shapes: vec![Shape::Dot, Shape::Circle(1), Shape::Square { side: 2 }],
        steps: vec![Step::Stop, Step::Wait { seconds: 1 }, Step::Paint(None)],
        either: vec![Either::One("a".into()), Either::Many(vec!["b".into()])],
        free: json!({"a": [1.5, null, "hi"]}),
    };
    assert_eq!(node(source).decode::<Sample>().unwrap(), expected);
}

#[test]
fn decoding_errors_name_line_and_path() {
    let cases = [
        ("\n[]", "f:2: expected a struct, found a list of 0"),
        ("inner: args: [\n\"a\",\n1]", "f:3: inner.args[1]: expected a string, found integer `1`"),
        ("args: \"a\"", "f:1: args: expected a list, found \"a\""),
        ("args: ['a']", "f:1: args[0]: expected a string, found single-quoted bytes\nhint: put"),
        ("either: ['a']", "f:1: either[0]: expected a string, found single-quoted bytes"),
        ("free: a: 'a'", "f:1: free.a: expected a string, found single-quoted bytes"),
        ("ratio:\nnull", "f:2: ratio: expected a number, found null"),
        ("pair: [1, 2, 3]", "f:1: pair: expected a list of 2, found a list of 3"),
        ("\nagrs:\n[]", "f:2: agrs: unknown field `agrs`\nhint: did you mean `args`?"),
        ("zzz: 1", "f:1: zzz: unknown field `zzz`\nhint: use one of `inner`, `ratio`, "),
        ("colours: Red: 2", "f:1: colours.Red: unknown name `Red`\nhint: did you mean `red`?"),
        ("colours: {\nred: 1}", "f:2: colours.red: it is odd"),
        (
            "names: x: \"blue\"",
            "f:1: names.x: unknown name `blue`\nhint: use one of `red`, `green`",
        ),
        ("names: x: 1", "f:1: names.x: expected one of `red`, `green`, found 1"),
        ("shapes: [{\nsquare: {}}]", "f:2: shapes[0].square: missing field `side`"),
        ("steps: [{\nname: \"wiat\"}]", "f:2: steps[0].name: unknown name `wiat`\nhint: did you"),
        ("steps: [\n{name: \"wait\"}]", "f:2: steps[0]: missing field `params`"),
        (
            "steps: [{params: {\nsecond: 1}\nname: \"wait\"}]",
            "f:2: steps[0].params.second: unknown field `second`\nhint: did you mean `seconds`?",
        ),
        (
            "steps: [{name: \"stop\"\nparms: 1}]",
            "f:2: steps[0].parms: unknown field `parms`\nhint: did you mean `params`?",
        ),
        ("either: [\n1]", "f:2: either[0]: data did not match any variant"),
    ];
    check_errors(|source| node(source).decode::<Sample>().expect_err(source), &cases);
}

#[test]
fn errors_after_an_overlay_name_the_right_file() {
    let overlaid = |over: &str| {
        let mut base = parse("base", "inner: {\nratio: true\nargs: []}").unwrap();
        base.overlay(parse("over", over).unwrap(), &|_, _, _| false);
        base.decode::<Sample>().unwrap_err()
    };
    let cases = [
        ("inner: args: [\"a\"]", "base:2: inner.ratio: "),
        ("inner: ratio: 1\n\ninner: args: 1", "over:3: inner.args: "),
        ("inner: {ratio: 1, agrs: 1}", "over:1: inner.agrs: "),
    ];
    check_errors(overlaid, &cases);
}
