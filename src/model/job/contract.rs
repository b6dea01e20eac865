//! A goal's outcome contract, and the rules that choose how a goal is pursued.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::words;

pub const DEFAULT_BUDGET: u32 = 40;
/// An objective that lists this many deliverables is worth a plan.
const MANY: usize = 3;
/// Words that ask for more than one attempt.
const RIVALRY: [&str; 5] = ["compare", "alternatives", "approaches", "tradeoffs", "competing"];

words! {
    #[derive(Default)]
    pub enum Profile {
        #[default]
        Auto = "auto",
        Focused = "focused",
        Council = "council",
        Planned = "planned",
    }
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.iter().copied().find(|profile| profile.as_str() == text);
        named.ok_or("a profile is auto, focused, council or planned")
    }
}

/// What is to come of a goal, and on what terms. A person can edit all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    pub outcome: String,
    pub deliverables: Vec<String>,
    pub acceptance: Vec<String>,
    pub constraints: Vec<String>,
    pub checks: Vec<String>,
    pub budget: Option<u32>,
    pub profile: Profile,
    pub seats: Vec<String>,
    pub review: bool,
    pub chair: bool,
    /// Whether a council ends in an answer instead of a change.
    pub answer: bool,
}

/// The text of a line that is an item of a list.
fn item(line: &str) -> Option<&str> {
    let (mark, text) = line.trim().split_once(' ')?;
    let number = mark.strip_suffix(['.', ')']).filter(|number| number.parse::<u8>().is_ok());
    (["-", "*"].contains(&mark) || number.is_some()).then(|| text.trim())
}

/// "Can you fix it?" is a request.
pub fn is_question(objective: &str) -> bool {
    let line = objective.trim().lines().next().unwrap_or_default().trim_end().to_lowercase();
    let requests = ["can you ", "could you ", "would you ", "will you "];
    line.ends_with(['?', '？']) && !requests.iter().any(|request| line.starts_with(request))
}

impl Contract {
    /// Says what the objective says, and invents no requirement.
    pub fn draft(objective: &str, checks: Vec<String>) -> Self {
        let answer = is_question(objective) && checks.is_empty();
        let listed = objective.lines().filter_map(item).filter(|_| !answer);
        let mut deliverables: Vec<_> = listed.map(str::to_owned).collect();
        if deliverables.is_empty() {
            let form = if answer { "A written answer" } else { "A committed change" };
            deliverables.push(format!("{form}, as the outcome describes it"));
        }
        let acceptance = match answer {
            true => "It answers what was asked, and says what is uncertain",
            false => "Every deliverable is there, and the checks pass",
        };
        Self {
            outcome: objective.trim().to_owned(),
            deliverables,
            acceptance: vec![acceptance.into()],
            constraints: vec!["Change nothing that the outcome does not call for".into()],
            checks,
            answer,
            ..Self::default()
        }
    }

    /// The profile, and why. The first rule that applies decides.
    pub fn route(&self, repos: usize) -> (Profile, String) {
        let mut words = self.outcome.split(|c: char| !c.is_alphanumeric());
        let rivalry = words.find(|word| RIVALRY.iter().any(|it| it.eq_ignore_ascii_case(word)));
        match (self.profile, self.deliverables.len(), rivalry) {
            (Profile::Auto, ..) if repos > 1 => {
                (Profile::Planned, format!("it spans {repos} repos"))
            }
            (Profile::Auto, ..) if self.answer => (Profile::Council, "it is a question".into()),
            (Profile::Auto, ..) if self.chair => (Profile::Council, "it asks for a chair".into()),
            (Profile::Auto, count @ MANY.., _) => {
                (Profile::Planned, format!("it lists {count} deliverables"))
            }
            (Profile::Auto, _, Some(word)) => {
                (Profile::Council, format!("the word `{word}` asks for rival attempts"))
            }
            (Profile::Auto, ..) => (Profile::Focused, "it is one piece of work in one repo".into()),
            (chosen, ..) => (chosen, "that profile was asked for".into()),
        }
    }

    /// What agents are told.
    pub fn objective(&self) -> String {
        let sections = [
            ("Deliverables", &self.deliverables),
            ("Acceptance Criteria", &self.acceptance),
            ("Constraints", &self.constraints),
        ];
        let mut text = self.outcome.trim().to_owned();
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            text += &format!("\n\n## {heading}\n\n- {}", items.join("\n- "));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_applies_routes_a_goal() {
        use Profile::{Council, Focused, Planned};
        let list = "Ship it\r\n - a\r\n2) b\r\n* the best c";
        let cases = [
            ("Fix the flag", 1, Focused),
            ("Fix the flag", 2, Planned),
            ("Which of these?\n- a\n- b\n- c", 1, Council),
            ("Fix it\nWhy is it slow?", 1, Focused),
            (list, 1, Planned),
            ("Ship it\n- a\n- b\n-c\n2027. d", 1, Focused),
            ("Try rival Approaches", 1, Council),
            ("Can you follow best practice?", 1, Focused),
        ];
        for (objective, repos, profile) in cases {
            assert_eq!(Contract::draft(objective, vec![]).route(repos).0, profile, "{objective}");
        }
        assert_eq!(Contract::draft("Can you fix it?", vec!["make".into()]).route(1).0, Focused);
        let chosen = Contract { profile: Focused, ..Contract::draft(list, vec![]) };
        assert_eq!(chosen.route(3).0, Focused);
    }
}
