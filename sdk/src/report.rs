//! What the operator sees: counts for the receipt, progress, and lines for `--verbose`.
//!
//! A `reason` is a key of the manifest's `reasons`, or one of the host's own: `unreadable`, `too-large`, `cap`.

use std::fmt::Display;

use crate::{Error, host};

/// Why an item is not indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SkipKind {
    Ignored,
    Unread,
}

/// Counts items that are left out on purpose, as spam is. The sync is still complete.
pub fn ignored(reason: &str, count: u64) {
    if count > 0 {
        host::skip(SkipKind::Ignored, reason, count);
    }
}

/// Counts items that should have been read and were not. The sync is then not complete.
pub fn unread(reason: &str, count: u64) {
    if count > 0 {
        host::skip(SkipKind::Unread, reason, count);
    }
}

/// Counts one item as [`unread`], under the error's reason, and logs why.
pub fn failed(item: &str, error: &Error) {
    log(format_args!("{item}: {error}"));
    unread(error.reason.as_deref().unwrap_or("unreadable"), 1);
}

/// Says how far this partition is.
pub fn progress(done: u64, total: Option<u64>) {
    host::progress(done, total);
}

/// Writes a line that the operator sees with `--verbose`.
pub fn log(message: impl Display) {
    host::log(&message.to_string());
}
