//! The paths that a task owns, and whether two tasks could both own one.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 500;

/// A path from the repository's root. `*` and `?` stay within one name, `**` is any number of
/// names, and a pattern with none of these also covers all that is below it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Owned(String);

impl TryFrom<String> for Owned {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern = text.trim().trim_start_matches("./");
        let pattern = pattern.strip_suffix('/').map_or(pattern.to_owned(), |d| format!("{d}/**"));
        if pattern.len() > MAX_BYTES {
            Err(format!("a pattern is at most {MAX_BYTES} bytes long"))
        } else if pattern.split('/').any(|name| matches!(name, "" | "." | "..")) {
            Err(format!("`{text}` is not a path from the repository's root, such as src/**"))
        } else if pattern.contains('\\') {
            Err(format!("`{text}` has a backslash; separate names with /"))
        } else if pattern.contains('{') && pattern.contains(',') {
            Err(format!("`{text}` lists alternatives; give each as a pattern of its own"))
        } else {
            Ok(Self(pattern))
        }
    }
}

impl Display for Owned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One element of a pattern: a name among names, or a character among characters.
enum Piece<T> {
    Run,
    One(T),
}

/// `None` stands for any one character.
type Name = Vec<Piece<Option<char>>>;

impl Owned {
    pub fn covers(&self, path: &str) -> bool {
        let literal = |name: &str| Piece::One(name.chars().map(|c| Piece::One(Some(c))).collect());
        paths_meet(&self.pieces(), &path.split('/').map(literal).collect::<Vec<_>>())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        // Nearly every pair parts ways before its first wildcard.
        let mut pairs = self.0.chars().zip(other.0.chars());
        let fork = pairs.find(|(a, b)| a != b || "*?".contains(*a));
        fork.is_none_or(|(a, b)| "*?".contains(a) || "*?".contains(b))
            && paths_meet(&self.pieces(), &other.pieces())
    }

    fn pieces(&self) -> Vec<Piece<Name>> {
        let character = |c| match c {
            '*' => Piece::Run,
            '?' => Piece::One(None),
            c => Piece::One(Some(c)),
        };
        let name = |name: &str| match name {
            "**" => Piece::Run,
            name => Piece::One(name.chars().map(character).collect()),
        };
        let below = (!self.0.contains(['*', '?'])).then_some(Piece::Run);
        self.0.split('/').map(name).chain(below).collect()
    }
}

fn paths_meet(a: &[Piece<Name>], b: &[Piece<Name>]) -> bool {
    meet(a, b, |a, b| meet(a, b, |a, b| a.is_none() || b.is_none() || a == b))
}

/// Whether some sequence fits both patterns.
fn meet<T>(a: &[Piece<T>], b: &[Piece<T>], agree: impl Fn(&T, &T) -> bool) -> bool {
    let mut reached = vec![vec![false; b.len() + 2]; a.len() + 2];
    reached[0][0] = true;
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            match (a.get(i), b.get(j)) {
                _ if !reached[i][j] => {}
                (Some(Piece::Run), _) | (_, Some(Piece::Run)) => {
                    (reached[i + 1][j], reached[i][j + 1]) = (true, true);
                }
                (Some(Piece::One(a)), Some(Piece::One(b))) => reached[i + 1][j + 1] |= agree(a, b),
                _ => {}
            }
        }
    }
    reached[a.len()][b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned(text: &str) -> Owned {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_pattern_covers_its_own_paths_only() {
        for (pattern, path, covered) in [
            ("src/**", "src/a/b.rs", true),
            ("src", "src/a/b.rs", true),
            ("./src/", "src/a", true),
            ("src", "src2/a", false),
            ("*.md", "a.md", true),
            ("*.md", "docs/a.md", false),
            ("**/*.md", "a.md", true),
            ("app/[id]/**", "app/[id]/page.ts", true),
            ("a?c", "abc", true),
            ("abc", "a*", false),
        ] {
            assert_eq!(owned(pattern).covers(path), covered, "{pattern} {path}");
        }
    }

    #[test]
    fn patterns_overlap_when_some_path_fits_both() {
        for (a, b, overlap) in [
            ("src/**", "src/core/**", true),
            ("src", "src/core/a.rs", true),
            ("src/core/**", "src/cli/**", false),
            ("**/*.md", "docs/**", true),
            ("**/*.md", "**/*.rs", false),
            ("a*", "*b", true),
            ("t1", "t10", false),
        ] {
            assert_eq!(owned(a).overlaps(&owned(b)), overlap, "{a} {b}");
            assert_eq!(owned(b).overlaps(&owned(a)), overlap, "{b} {a}");
        }
    }
}
