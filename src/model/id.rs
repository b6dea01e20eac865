//! Names and identifiers. Each is checked when it is made, and is then safe as a file name, in a
//! tmux command and in an envelope tag.

use std::fmt::Display;

use super::mail::Office;

const MAX_NAME: usize = 64;
/// Leaves room for a job's ID in the name of an agent.
const MAX_PART: usize = 40;

macro_rules! checked_string {
    ($(#[$meta:meta])* $name:ident, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let check: fn(&str) -> Result<(), String> = $check;
                check(&text).map(|()| Self(text))
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use checked_string;

checked_string!(
    /// What an agent or another sender is called within a team.
    AgentName,
    |text| {
        word(text, "a name", "._-", MAX_NAME)?;
        let mut reserved =
            Office::ALL.iter().map(|office| office.as_str()).chain(["gang", "gangline"]);
        if reserved.any(|name| name.eq_ignore_ascii_case(text)) {
            return Err(format!("gang signs its own messages as `{text}`; choose another name"));
        }
        Ok(())
    }
);

checked_string!(
    /// Also the tmux session's name, which is why it has no `.` or `:`: tmux would rewrite them.
    TeamName,
    |text| word(text, "a team name", "_-", MAX_NAME)
);

checked_string!(CollarName, |text| word(text, "a collar name", "._-", MAX_NAME));

checked_string!(RoleName, |text| word(text, "a role name", "._-", MAX_NAME));

checked_string!(
    /// One registration of an agent. It survives a rename, but not a drop.
    HitchId,
    |text| word(text, "a hitch ID", "-", MAX_NAME)
);

checked_string!(MessageId, |text| word(text, "a message ID", "._-", 200));

checked_string!(
    /// A random mark: the token that pairs an envelope's tags, a log's ID, a server's generation.
    Token,
    |text| word(text, "a token", "-", MAX_NAME)
);

checked_string!(JobId, |text| word(text, "a job ID", "-", 16));

checked_string!(
    /// With its job's ID, it names a branch, a directory and an agent.
    TaskName,
    |text| word(text, "a task name", "_-", MAX_PART)
);

checked_string!(RepoName, |text| word(text, "a repo name", "_-", MAX_PART));

checked_string!(ProjectName, |text| word(text, "a project name", "._-", MAX_NAME));

checked_string!(
    /// A Git commit or tree, in full.
    ObjectId,
    |text| match text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => Ok(()),
        false => Err(format!("{text:?} is not a Git object's ID")),
    }
);

checked_string!(
    /// tmux's `%N`, which is unique only within one run of one server.
    PaneId,
    |text| match text.strip_prefix('%').map(str::parse::<u32>) {
        Some(Ok(_)) => Ok(()),
        _ => Err(format!("{text:?} is not a tmux pane ID")),
    }
);

checked_string!(
    /// What peers call a host. It stands where the other prefixes of a sender's label do.
    HostName,
    |text| {
        text.parse::<AgentName>()?;
        match ["self-declared", "registered"].iter().any(|kind| kind.eq_ignore_ascii_case(text)) {
            true => Err(format!("`{text}` marks a kind of sender; give the host another name")),
            false => Ok(()),
        }
    }
);

checked_string!(
    /// An alias, a login or a team on another host.
    SshWord,
    |text| word(&text.replacen('_', "a", 1), "an ssh alias, login or team", "._-", 255)
);

checked_string!(RemotePath, |text| {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._/+-".contains(c));
    match plain && text.starts_with('/') && text.len() > 1 {
        true => Ok(()),
        false => Err("a peer's gang is an absolute path of letters, digits and `._/+-`".into()),
    }
});

checked_string!(
    /// The ID that the sending host gives a message.
    PeerMessageId,
    |text| {
        let hex = |digits: &str| digits.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
        match text.strip_prefix("msg-").is_some_and(|digits| digits.len() == 32 && hex(digits)) {
            true => Ok(()),
            false => Err("the ID of a message between hosts is `msg-` and 32 hex digits".into()),
        }
    }
);

pub(crate) fn word(text: &str, what: &str, marks: &str, max: usize) -> Result<(), String> {
    let valid = text.len() <= max
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    if valid {
        return Ok(());
    }
    let marks: Vec<_> = marks.chars().map(|mark| format!("`{mark}`")).collect();
    Err(format!(
        "{what} starts with a letter or digit, holds only ASCII letters, digits and {}, \
         and is at most {max} characters long",
        marks.join(" ")
    ))
}

impl HitchId {
    pub fn random() -> Self {
        Self::random_with("hitch")
    }

    pub fn random_with(prefix: &'static str) -> Self {
        Self(format!("{prefix}-{:032x}", rand::random::<u128>()))
    }
}

impl MessageId {
    pub fn random(prefix: &'static str) -> Self {
        Self(format!("{prefix}-{:032x}", rand::random::<u128>()))
    }

    /// A notice is named after its cause, so that a retry after a crash publishes it only once.
    pub fn derived(prefix: &'static str, cause: impl Display) -> Self {
        let cause = cause.to_string();
        format!("{prefix}-{cause}")
            .try_into()
            .unwrap_or_else(|_| Self(format!("{prefix}-{}", &super::text::sha256(cause)[..32])))
    }
}

impl JobId {
    pub fn random() -> Self {
        Self(format!("j{:07x}", rand::random::<u32>() >> 4))
    }
}

impl AgentName {
    pub fn of_task(job: &JobId, task: &TaskName) -> Self {
        Self(format!("{task}-{job}"))
    }

    /// The name of the window in which a job's runner works.
    pub fn of_runner(job: &JobId) -> Self {
        Self(format!("job-{job}"))
    }
}

impl TaskName {
    /// The valid name that is nearest to `text`, followed by a short, plain `suffix`.
    pub fn like(text: &str, suffix: &str) -> Self {
        let text = text.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        let stem: String = text.chars().map(plain).take(MAX_PART - suffix.len()).collect();
        Self(format!("{}{suffix}", if stem.is_empty() { "repo" } else { &stem }))
    }
}

impl From<TaskName> for RepoName {
    fn from(name: TaskName) -> Self {
        Self(name.0)
    }
}

impl From<RepoName> for ProjectName {
    fn from(name: RepoName) -> Self {
        Self(name.0)
    }
}

impl ObjectId {
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl Token {
    pub fn random() -> Self {
        Self(format!("{:016x}", rand::random::<u64>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_forge_a_sender_or_leave_a_directory() {
        for bad in ["", "a:b", "..", "-a", "a/b", "a b", "é", "hitch", "Delivery", "gangline"] {
            assert!(bad.parse::<AgentName>().is_err(), "{bad:?}");
        }
        for good in ["a", "7", "api.v2_x-y"] {
            assert!(good.parse::<AgentName>().is_ok(), "{good:?}");
        }
    }

    #[test]
    fn a_derived_id_is_valid_whatever_its_cause() {
        assert_eq!(MessageId::derived("outcome", "msg-1").as_str(), "outcome-msg-1");
        let odd = MessageId::derived("band", "a/b c");
        assert_eq!(odd.as_str().parse(), Ok(odd));
    }
}
