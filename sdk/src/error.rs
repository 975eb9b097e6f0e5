//! Typed failures, so that the host can tell "try later" from "fix your token".

use std::{fmt, io};

/// The result of anything that a connector does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed, which decides the diagnostic that the operator gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or a secret is missing or wrong.
    NotConfigured,
    /// The source cannot be reached just now.
    Unavailable,
    /// The file or resource does not exist, or is hidden from this account.
    NotFound,
    /// The credentials were refused. The instance's other partitions are not started.
    Auth,
    /// The account, or the sandbox, does not allow it.
    Permission,
    /// The service asked for a longer wait than the host allows.
    RateLimited,
    /// The source answered with something that cannot be read.
    InvalidData,
    /// Anything else.
    Other,
}

/// A failure. Nothing stored is deleted because of one.
///
/// `?` converts any [`std::error::Error`], as [`ErrorKind::InvalidData`] unless it is an I/O error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// A key of the manifest's `reasons`, or one of the host's own, which selects the hint in the diagnostic.
    pub reason: Option<String>,
    /// Free text, shown only with `--verbose`.
    pub detail: String,
}

impl Error {
    /// A failure with detail for `--verbose`.
    pub fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, reason: None, detail: detail.into() }
    }

    /// The source answered with something that cannot be read.
    pub fn invalid_data(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidData, detail)
    }

    /// Selects the hint that the manifest's `reasons` has under this key.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Whether the next item would fail in the same way, so that the sync should stop instead of skipping this one.
    pub fn stops_the_sync(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::NotConfigured | ErrorKind::Unavailable | ErrorKind::Auth | ErrorKind::RateLimited
        )
    }

    /// Wraps the failure for code that speaks [`std::io`]. `?` unwraps it again.
    pub fn into_io(self) -> io::Error {
        io::Error::other(IoPayload(self))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

/// `Error` cannot be a standard error itself, or it would collide with the conversion below.
#[derive(Debug)]
struct IoPayload(Error);

impl fmt::Display for IoPayload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for IoPayload {}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let any: &dyn std::error::Error = &error;
        let Some(io_error) = any.downcast_ref::<io::Error>() else {
            return Self::invalid_data(error.to_string());
        };
        if let Some(IoPayload(carried)) = io_error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return carried.clone();
        }
        let kind = match io_error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::Permission,
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => ErrorKind::InvalidData,
            _ => ErrorKind::Other,
        };
        Self::new(kind, error.to_string())
    }
}
