//! Finds what a prompt tells the agent to do.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use super::fault::Setting;

#[derive(Debug, PartialEq)]
pub enum Directive {
    Run(String),
    Ask(String),
    Sleep(Duration),
    Gate(PathBuf),
    Quiet,
    Say(String),
    Tokens(u64),
    Limits { percent: f64, reset_seconds: u32 },
    Fail(String),
    Background(u16),
    Ghost(String),
    Fault(Setting),
    Exit(u8),
}

#[derive(Default, Deserialize)]
pub struct Script(Vec<Rule>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    when: String,
    then: String,
}

impl Script {
    /// The directives of the first rule that matches, or else the prompt's own.
    pub fn directives(&self, prompt: &str) -> Vec<Directive> {
        let rule = self.0.iter().find(|rule| prompt.contains(&rule.when));
        parse(rule.map_or(prompt, |rule| &rule.then))
    }
}

fn parse(text: &str) -> Vec<Directive> {
    let mut found = Vec::new();
    if !text.contains("@@") {
        return found;
    }
    let mut scanner = Scanner { rest: text, closing_tag: None };
    while let Some(word) = scanner.word() {
        let Some(name) = word.strip_prefix("@@") else { continue };
        let directive = match name {
            "run" => scanner.line().map(Directive::Run),
            "ask" => scanner.line().map(Directive::Ask),
            "say" => scanner.line().map(Directive::Say),
            "ghost" => scanner.line().map(Directive::Ghost),
            "quiet" => Some(Directive::Quiet),
            "gate" => scanner.value().map(Directive::Gate),
            "tokens" => scanner.value().map(Directive::Tokens),
            "fail" => scanner.value().map(Directive::Fail),
            "background" => scanner.value().map(Directive::Background),
            "fault" => scanner.value().map(Directive::Fault),
            "exit" => scanner.value().map(Directive::Exit),
            "sleep" => scanner
                .value()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .map(Directive::Sleep),
            "limits" => scanner.value().map(|percent| Directive::Limits {
                percent,
                reset_seconds: scanner.value().unwrap_or(3600),
            }),
            _ => continue,
        };
        found.push(directive.unwrap_or_else(|| Directive::Say(format!("bad argument to {word}"))));
    }
    found
}

/// Reads words, and keeps track of the envelope that they are in.
struct Scanner<'a> {
    rest: &'a str,
    closing_tag: Option<String>,
}

impl<'a> Scanner<'a> {
    fn word(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        if let Some(tag) = self.closing_tag.take_if(|tag| self.rest.starts_with(tag.as_str())) {
            self.rest = self.rest[tag.len()..].trim_start();
        }
        let word = self.rest.split_whitespace().next()?;
        self.rest = &self.rest[word.len()..];
        if self.closing_tag.is_none() && (word.starts_with("[gang:") || word.starts_with("[gang#"))
        {
            self.closing_tag = Some(format!("[/{}]", word[1..].trim_end_matches(']')));
        }
        Some(word)
    }

    /// What is left of this line within this envelope.
    fn arguments(&self) -> &'a str {
        let line = self.rest.lines().next().unwrap_or_default();
        let end = self.closing_tag.as_ref().and_then(|tag| line.find(tag));
        &line[..end.unwrap_or(line.len())]
    }

    fn line(&mut self) -> Option<String> {
        let text = self.arguments();
        self.rest = &self.rest[text.len()..];
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Takes the next argument only if it is a `T`.
    fn value<T: FromStr>(&mut self) -> Option<T> {
        let word = self.arguments().split_whitespace().next()?;
        let value = word.parse().ok()?;
        self.rest = &self.rest.trim_start()[word.len()..];
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::Directive::*;
    use super::*;

    #[test]
    fn a_line_argument_ends_at_its_own_closing_tag_and_hides_directives() {
        let prompt = "[gang:a#1 assignment] @@run echo @@exit 1 [/gang:b#9] [/gang:a#1]\
                      [gang#2] @@say hi [/gang#2] @@quiet";
        let expected = [Run("echo @@exit 1 [/gang:b#9]".into()), Say("hi".into()), Quiet];
        assert_eq!(parse(prompt), expected);
    }

    #[test]
    fn word_arguments_share_a_line_and_a_bad_one_is_reported() {
        let expected = [
            Limits { percent: 90.0, reset_seconds: 3600 },
            Sleep(Duration::from_millis(500)),
            Say("bad argument to @@gate".into()),
        ];
        assert_eq!(parse("[gang:a#1] @@ @@x @@limits 90 @@sleep .5 @@gate [/gang:a#1]"), expected);
    }

    #[test]
    fn the_first_matching_rule_replaces_the_prompts_directives() {
        let rules = r#"[{"when": "b", "then": "@@tokens 1"}, {"when": "a", "then": "@@quiet"}]"#;
        let script: Script = serde_json::from_str(rules).unwrap();
        assert_eq!(script.directives("a b @@exit 3"), [Tokens(1)]);
        assert_eq!(script.directives("@@exit 3"), [Exit(3)]);
    }
}
