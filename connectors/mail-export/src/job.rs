//! What the plan hands to each partition.

use autorag_mail::Junk;
use autorag_sdk::{Error, ErrorKind, Scope};
use serde::{Deserialize, Serialize};

use crate::skip_counts::SkipCounts;

/// What one partition's sync has to do.
#[derive(Clone, Serialize, Deserialize)]
pub enum Job {
    Mbox(Mailbox),
    Folder(Mailbox, Layout),
    Pack(Mailbox, Packing),
    /// Counts the files under one configured path that belong to no mailbox and are not read.
    Report(SkipCounts),
    /// Keeps the stored mail of a mailbox that is unavailable. Another partition reports why.
    Keep,
    /// Lists nothing, for a mailbox of a folder that holds no mail any more. The host asks for `--force`.
    Vanished,
    Fail(Failure, String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mailbox {
    /// The ZIP that `path` lies in.
    pub archive: Option<String>,
    pub path: String,
    pub place: MailboxScope,
    pub size: u64,
    pub stamp: u64,
    /// Whether a mail program manages it. If so, losing all or most of the mail is normal.
    pub is_live: bool,
    /// Thunderbird's `.msf` file beside an mbox.
    pub summary: Option<SummaryFile>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SummaryFile {
    pub size: u64,
    pub stamp: u64,
}

/// What a mailbox's position means for its mail.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MailboxScope {
    pub scope: Scope,
    pub junk: Option<Junk>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    /// All messages share the folder's scope.
    Maildir,
    /// Each file has a scope of its own.
    Loose,
    /// The mailbox's path is that of one file.
    OneFile,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Packing {
    /// Outlook's PST or OST.
    Pst,
    /// Tar or gzip.
    Stream,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Failure {
    Missing,
    NoAccess,
    NoMail,
    NotMail,
    Unsupported,
    BrokenZip,
}

impl Failure {
    pub fn of(error: &Error) -> Self {
        match error.kind {
            ErrorKind::NotFound => Self::Missing,
            ErrorKind::InvalidData => Self::BrokenZip,
            _ => Self::NoAccess,
        }
    }

    pub fn error(self, detail: String) -> Error {
        let (kind, reason) = match self {
            Self::Missing => (ErrorKind::NotFound, "missing"),
            Self::NoAccess => (ErrorKind::Permission, "no-access"),
            Self::NoMail => (ErrorKind::Unavailable, "no-mail"),
            Self::NotMail => (ErrorKind::InvalidData, "not-mail"),
            Self::Unsupported => (ErrorKind::InvalidData, "unsupported"),
            Self::BrokenZip => (ErrorKind::InvalidData, autorag_archive::BAD_ZIP),
        };
        Error::new(kind, detail).reason(reason)
    }
}

pub fn lies_in(id: &str, path: &str) -> bool {
    id.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
