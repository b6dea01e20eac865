//! The one error type: what kind of failure it is, its cause, and what to do next.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command did not succeed. Each kind has its own exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Something broke: I/O, tmux, a damaged file.
    Failed,
    /// The command line or a setting is malformed.
    Usage,
    /// The request is well formed but not allowed, and nothing was changed.
    Refused,
    /// A harness needs a person.
    Attention,
    /// It cannot be said whether the request took effect.
    Unknown,
}

#[derive(Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// The next step, in the imperative.
    pub hint: Option<String>,
    /// The system denied access, as a sandbox would.
    pub denied: bool,
    /// A stored record was read, and is not what gang wrote.
    pub damaged: bool,
    /// The disk, or the user's quota, is full.
    pub full: bool,
}

impl Error {
    pub fn new(kind: Kind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind, message, hint: None, denied: false, damaged: false, full: false }
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn refused(message: impl Display) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn attention(message: impl Display) -> Self {
        Self::new(Kind::Attention, message)
    }

    pub fn unknown(message: impl Display) -> Self {
        Self::new(Kind::Unknown, message)
    }

    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Puts what the error is about in front of its cause.
    #[must_use]
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    #[must_use]
    pub fn denied(self) -> Self {
        Self { denied: true, ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into a [`Kind::Failed`] that says what gang was doing.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::failed(format_args!("cannot {doing}: {cause}")))
    }
}
