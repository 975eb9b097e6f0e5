//! Why a caller's request was not answered.

use crate::{config::ConfigError, diagnostic::Diagnostic};

/// Why a request was not answered. Each front end picks its status from the kind alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What kind of problem it is.
    pub kind: ErrorKind,
    /// What is wrong and what to do.
    pub message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The query's own text cannot be searched for. Another may work with the same options.
    Query,
    /// Another part of the request is wrong.
    Argument,
    /// The config has a mistake, or lacks what the request needs.
    Config,
    /// The caller's profile is not in the config.
    UnknownProfile,
    /// The caller lacks the right.
    Forbidden,
    /// The document is absent or denied.
    NotFound,
    /// A store, the audit log or the host itself cannot serve just now.
    Unavailable,
}

impl ErrorKind {
    /// An error of this kind.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }
}

impl Error {
    /// A mistake in the argument with this name.
    pub fn argument(name: &str, message: impl std::fmt::Display) -> Self {
        ErrorKind::Argument.because(format!("{name}: {message}"))
    }

    /// The answer for a document that is absent, and so also for one that is denied.
    pub fn not_found() -> Self {
        ErrorKind::NotFound
            .because("no document that this caller may see has that source; copy one from a search result")
    }
}

impl From<ConfigError> for Error {
    fn from(mistake: ConfigError) -> Self {
        ErrorKind::Config.because(mistake.to_string())
    }
}

impl From<Diagnostic> for Error {
    fn from(failure: Diagnostic) -> Self {
        ErrorKind::Unavailable.because(failure.message)
    }
}
