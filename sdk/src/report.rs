//! What the operator sees: counts for the receipt, progress, and lines for `--verbose`.
//!
//! A `reason` is a key of the manifest's `reasons`, or one of the host's own: `unreadable`, `too-large`, `cap`.
//! The host remembers no count, so give it in each sync for as long as it holds.

use std::{fmt::Display, time::Duration};

use crate::{Error, host};

/// Why an item is not indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SkipKind {
    Ignored,
    Unread,
}

/// Counts items that are left out on purpose, as spam is, or that nobody can fix. The sync is still complete.
pub fn ignored(reason: &str, count: u64) {
    if count > 0 {
        host::skip(SkipKind::Ignored, reason, count);
    }
}

/// Counts items that were not read, where the operator or a later refresh can change that. The sync is not complete.
pub fn unread(reason: &str, count: u64) {
    if count > 0 {
        host::skip(SkipKind::Unread, reason, count);
    }
}

/// Like [`ignored`], for documents that are indexed without some part. They do not count as skipped.
pub fn part_ignored(reason: &str, count: u64) {
    if count > 0 {
        host::skip_part(SkipKind::Ignored, reason, count);
    }
}

/// Like [`unread`], for documents that are indexed without some part. They do not count as skipped.
pub fn part_unread(reason: &str, count: u64) {
    if count > 0 {
        host::skip_part(SkipKind::Unread, reason, count);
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

/// Says about how long the source's limits will keep the rest of this partition unread, later refreshes included.
/// The operator is told a long time at once. The receipt has the last one given, unless the refresh is complete.
pub fn time_left(duration: Duration) {
    host::time_left(duration.as_secs());
}

/// Writes a line that the operator sees with `--verbose`.
pub fn log(message: impl Display) {
    host::log(&message.to_string());
}
