//! Distinguishes the `From ` line that starts a message from one in a message's text. mail-parser splits at both.

use std::borrow::Cow;

use autorag_mail::headers::{field_name, lines};
use memchr::{memchr, memmem};

use crate::head::is_message;

/// How much of what follows is needed to judge a line.
pub const LOOKAHEAD: usize = 2048;

const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// `git format-patch` dates every patch so.
const PATCH_DATE: &[u8] = b" Mon Sep 17 00:00:00 2001";

/// Whether a message starts at `position`, the start of a line. `text` starts with the message before it.
pub fn is_at(text: &[u8], position: usize) -> bool {
    let (before, rest) = text.split_at(position);
    let mut following = lines(&rest[..rest.len().min(LOOKAHEAD)]);
    let Some(line) = following.next() else { return false };
    let after_blank = before.ends_with(b"\n\n") || before.ends_with(b"\n\r\n");
    let Some(shape) = shape(line) else {
        // Only in a file whose separators have no known shape can a line without one be a separator.
        return after_blank && is_shapeless_separator(rest) && is_shapeless_separator(before);
    };
    if is_patch(line) && !lines(before).next().is_some_and(is_patch) {
        return false;
    }
    let next = following.next().unwrap_or_default();
    let has_header = field_name(next).is_some() || next.starts_with(b">From ");
    match shape {
        Shape::Dated => has_header || after_blank && next.trim_ascii().is_empty(),
        Shape::Dash => has_header,
        Shape::SenderOnly => has_header && after_blank,
    }
}

/// Whether a file that starts so is an mbox.
pub fn opens_mbox(text: &[u8]) -> bool {
    let mut lines = lines(text);
    let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    match shape(first) {
        Some(Shape::Dated | Shape::Dash) => true,
        Some(Shape::SenderOnly) => field_name(second).is_some(),
        None => is_shapeless_separator(text),
    }
}

fn is_shapeless_separator(text: &[u8]) -> bool {
    let text = &text[..text.len().min(LOOKAHEAD)];
    let line = lines(text).next().unwrap_or_default();
    let is_from_line = line.starts_with(b"From ") && field_name(line).is_none();
    is_from_line && shape(line).is_none() && is_message(&text[line.len()..], false)
}

/// Whether a message starts anywhere after the first line.
pub fn occurs_in(text: &[u8]) -> bool {
    let text = with_line_feeds(text);
    memmem::find_iter(&text, b"\nFrom ").any(|line_break| is_at(&text, line_break + 1))
}

/// Whether lines end with a carriage return alone, as on classic Mac OS.
pub fn has_bare_returns(text: &[u8]) -> bool {
    memchr(b'\n', text).is_none() && memchr(b'\r', text.trim_ascii_end()).is_some()
}

pub fn replace_returns(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}

pub fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    if has_bare_returns(&text) {
        replace_returns(text.to_mut());
    }
    text
}

enum Shape {
    Dated,
    /// Netscape's and Thunderbird's `From -`, or `From ` alone.
    Dash,
    SenderOnly,
}

fn shape(line: &[u8]) -> Option<Shape> {
    let rest = String::from_utf8_lossy(line.strip_prefix(b"From ")?);
    let rest = rest.split_once(" remote from ").map_or(&*rest, |(own, _)| own);
    let is_among =
        |names: &[&str], word: &str| names.iter().any(|it| it.eq_ignore_ascii_case(word.trim_end_matches(',')));
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || b"+-:./,".contains(&byte));
    let is_zone = |word: &str| word.len() <= 9 && !word.bytes().any(|it| it.is_ascii_lowercase() || it == b'@');
    let (mut has_time, mut has_month) = (false, false);
    // The date is at the end, since a sender may have spaces: `mira at example.org`.
    for word in rest.split_ascii_whitespace().rev() {
        if is_number(word) {
            has_time |= word.contains(':');
        } else if is_among(&MONTHS, word) {
            has_month = true;
        } else if !is_among(&DAYS, word) && !is_zone(word) {
            break;
        }
    }
    match rest.split_ascii_whitespace().next() {
        _ if has_time && has_month => Some(Shape::Dated),
        None | Some("-") => Some(Shape::Dash),
        // The date may be in another language, or missing.
        Some(sender) if sender.contains('@') || sender == "MAILER-DAEMON" => Some(Shape::SenderOnly),
        Some(_) => None,
    }
}

fn is_patch(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(PATCH_DATE)
}
