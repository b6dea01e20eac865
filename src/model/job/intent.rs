//! A job's intent: the one text that its workers, reviewers and pull requests all get.

use crate::model::text::excerpt;

/// It has to fit in a worker's first message, with room to spare.
pub const MAX_BYTES: usize = 256 << 10;

const OBJECTIVE: &str = "## Objective\n\n";

const SECTIONS: [(&str, &str); 8] = [
    ("Objective", "What is to be true when the job is done"),
    ("Required Invariants", "What must hold throughout"),
    ("Approved Tradeoffs", "What may be given up, and for what"),
    ("Out Of Scope", "What to leave alone"),
    ("State Transitions", "The states that data passes through"),
    ("Failure Windows", "Where a crash or a race would hurt, and what then happens"),
    ("Negative Test Matrix", "What must be refused, and the test for each"),
    ("Validation Evidence", "What will show that it works"),
];

/// Words of work in which a guess is costly.
const SENSITIVE: &str = "auth authentication authorization authorisation oauth password passwords \
    secret secrets credential credentials payment payments billing migration migrations migrate \
    production prod destructive destroy wipe purge";

pub fn template() -> String {
    SECTIONS.map(|(name, guide)| format!("## {name}\n\n<!-- {guide} -->\n")).join("\n")
}

/// The intent of a job that has only an objective.
pub fn of_objective(objective: &str) -> String {
    format!("{OBJECTIVE}{}\n", objective.trim())
}

/// The objective that would make this intent again.
pub fn objective(intent: &str) -> &str {
    intent.strip_prefix(OBJECTIVE).unwrap_or(intent).trim()
}

/// The first line that says something in a section; `None` if there is no such section.
fn opening<'a>(intent: &'a str, section: &str) -> Option<&'a str> {
    let names = |line: &str, section: &str| {
        line.starts_with('#') && line.trim_matches(['#', ' ', ':']).eq_ignore_ascii_case(section)
    };
    let mut lines = intent.lines().map(str::trim).skip_while(|line| !names(line, section));
    lines.next()?;
    let mut body = lines.take_while(|line| !SECTIONS.iter().any(|(name, _)| names(line, name)));
    let is_guide = |line: &str| line.starts_with("<!--") && line.ends_with("-->");
    Some(body.find(|line| !line.is_empty() && !is_guide(line)).unwrap_or_default())
}

pub fn title(intent: &str) -> String {
    excerpt(opening(intent, "Objective").unwrap_or_default(), 72)
}

/// What is wrong with an intent file.
pub fn faults(intent: &str) -> Vec<String> {
    let fault = |(name, _): (&str, &str)| match opening(intent, name) {
        None => Some(format!("it has no section `## {name}`")),
        Some("") => Some(format!("its section `{name}` is empty")),
        Some(_) => None,
    };
    SECTIONS.into_iter().filter_map(fault).collect()
}

/// The word that makes an objective too risky to go without an intent file.
pub fn sensitive_word(objective: &str) -> Option<&str> {
    let listed = |word: &&str| SENSITIVE.split(' ').any(|risky| risky.eq_ignore_ascii_case(word));
    objective.split(|c: char| !c.is_alphanumeric()).find(listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_is_valid_once_every_section_says_something() {
        assert_eq!(faults(&template()).len(), 8);
        let filled = template().replace("-->\n", "-->\n  Keep it\r\n").replace("Of Sc", "of sc");
        assert_eq!((faults(&filled), title(&filled)), (vec![], "Keep it".into()));
        assert_eq!(faults(&filled.replace("## Failure Windows", "")).len(), 1);
    }

    #[test]
    fn only_whole_words_are_sensitive() {
        assert_eq!(sensitive_word("Rotate the Secrets, please"), Some("Secrets"));
        assert_eq!(sensitive_word("list each author of a product"), None);
    }
}
