//! What stays the same when a message is copied from one mailbox or format to another.

use std::{borrow::Cow, sync::LazyLock};

use memchr::{memchr, memchr_iter, memmem::Finder};
use xxhash_rust::xxh3::Xxh3Default;

use crate::headers::{Headers, field_name};

/// Fields that mail stores add or rewrite.
const STATUS_FIELDS: &[&str] = &[
    "status",
    "content-length",
    "lines",
    "x-status",
    "x-keywords",
    "x-label",
    "x-uid",
    "x-uidl",
    "x-tuid",
    "x-account-key",
    "x-gmail-labels",
    "x-from-line",
];
const STATUS_PREFIXES: &[&str] = &["x-mozilla-", "x-gm-", "x-imap", "x-evolution", "x-kmail-", "x-offlineimap"];

static QUOTED_FROM: LazyLock<Finder> = LazyLock::new(|| Finder::new(b">From "));

pub(crate) fn id(headers: &Headers, body: &[u8]) -> String {
    let mut hasher = Xxh3Default::new();
    for field in headers.fields().iter().filter(|field| !is_status(field.name)) {
        hasher.update(field.name);
        hasher.update(b":");
        hash_without_returns(&mut hasher, field.value.trim_ascii());
        hasher.update(b"\n");
    }
    hasher.update(b"\n");
    hash_without_returns(&mut hasher, body);
    format!("{:024x}", hasher.digest128() >> 32)
}

pub(crate) fn without_status(raw: &[u8]) -> Vec<u8> {
    let (mut kept, mut is_dropped) = (Vec::with_capacity(raw.len() + 1), false);
    let (head, body) = raw.split_at(raw.len() - Headers::split(raw).1.len());
    for line in head.split_inclusive(|byte| *byte == b'\n') {
        let is_folded = line.starts_with(b" ") || line.starts_with(b"\t");
        is_dropped = if is_folded { is_dropped } else { field_name(line).is_some_and(is_status) };
        kept.extend(if is_dropped { &[] } else { line });
    }
    // The last line's break was taken off with an mbox's padding.
    let line_break: &[u8] = if head.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    kept.extend([body, line_break].concat());
    kept
}

fn is_status(name: &[u8]) -> bool {
    let starts_with =
        |prefix: &str| name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()));
    STATUS_FIELDS.iter().any(|field| name.eq_ignore_ascii_case(field.as_bytes()))
        || STATUS_PREFIXES.iter().any(|prefix| starts_with(prefix))
}

fn hash_without_returns(hasher: &mut Xxh3Default, bytes: &[u8]) {
    let mut start = 0;
    for at in memchr_iter(b'\r', bytes) {
        hasher.update(&bytes[start..at]);
        start = at + 1;
    }
    hasher.update(&bytes[start..]);
}

/// Takes off the padding that an mbox adds, and mends the line endings of classic Mac OS. Most messages need no copy.
pub(crate) fn tidy(raw: &[u8]) -> Cow<'_, [u8]> {
    let raw = raw.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(raw).trim_ascii();
    if memchr(b'\n', raw).is_none() && memchr(b'\r', raw).is_some() {
        return raw.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
    }
    Cow::Borrowed(raw)
}

/// Takes off an mbox's `From ` line and its quoting. In a message without that line, each `>` is the author's.
pub(crate) fn without_mbox_traces(raw: &[u8]) -> Cow<'_, [u8]> {
    let message = without_from_line(raw);
    if message.len() == raw.len() { Cow::Borrowed(raw) } else { unquote(message, Quotes::One) }
}

pub(crate) fn without_from_line(mut raw: &[u8]) -> &[u8] {
    while (raw.starts_with(b"From ") || raw.starts_with(b">From ")) && field_name(raw).is_none() {
        raw = memchr(b'\n', raw).map_or(&[], |end| &raw[end + 1..]);
    }
    raw
}

/// How many of the `>` before a line's `From ` go.
#[derive(Clone, Copy)]
pub(crate) enum Quotes {
    /// The one that an mbox adds.
    One,
    /// All of them, which gives the same bytes for mboxo, mboxrd and the original.
    All,
}

pub(crate) fn unquote(raw: &[u8], quotes: Quotes) -> Cow<'_, [u8]> {
    let mut unquoted = Vec::new();
    let mut copied = 0;
    for last_quote in QUOTED_FROM.find_iter(raw) {
        let line_start = raw[..last_quote].iter().rposition(|&byte| byte != b'>').map_or(0, |at| at + 1);
        if line_start > 0 && raw[line_start - 1] == b'\n' {
            unquoted.reserve(raw.len() - copied);
            let kept_end = match quotes {
                Quotes::One => last_quote,
                Quotes::All => line_start,
            };
            unquoted.extend_from_slice(&raw[copied..kept_end]);
            copied = last_quote + 1;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(raw);
    }
    unquoted.extend_from_slice(&raw[copied..]);
    Cow::Owned(unquoted)
}
