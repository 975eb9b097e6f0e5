//! The text of body parts.

use std::borrow::Cow;

use autorag_sdk::html;
use memchr::{memchr, memchr_iter};
use xxhash_rust::xxh3::xxh3_64;

use crate::{charset, part::Part};

/// Appends what a reader sees of a text part, as a paragraph of its own.
pub(crate) fn append_text(text: &mut String, part: &Part) {
    let bytes = part.transfer().decode(part.body);
    let mut decoded = charset::decode(&bytes, part.parameter("charset"));
    if memchr(b'\r', decoded.as_bytes()).is_some() {
        decoded = without_returns(&decoded).into();
    }
    let says = |name: &str, value: &str| part.parameter(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
    let shown = match part.media_type() {
        Some((_, "html" | "x-amp-html" | "watch-html")) => html::to_text(&decoded).into(),
        Some((_, "enriched" | "richtext")) => html::to_text(&decoded.replace("<<", "&lt;")).into(),
        Some((_, "calendar" | "vcard" | "x-vcard" | "directory")) => {
            autorag_vobject::to_text(&bytes, part.parameter("charset")).map_or(decoded, Cow::Owned)
        }
        // These lines may be broken inside a word, as Chinese and Japanese always are.
        _ if says("format", "flowed") && says("delsp", "yes") => unflow(&decoded),
        _ => decoded,
    };
    append_paragraph(text, &shown);
}

pub(crate) fn append_paragraph(text: &mut String, paragraph: &str) {
    let paragraph = paragraph.trim_start_matches('\n').trim_end();
    if !paragraph.is_empty() {
        text.reserve(paragraph.len() + 2);
        if !text.is_empty() {
            text.push_str("\n\n");
        }
        text.push_str(paragraph);
    }
}

fn without_returns(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut start = 0;
    for at in memchr_iter(b'\r', text.as_bytes()) {
        kept.push_str(&text[start..at]);
        start = at + 1;
        if !text[start..].starts_with(['\r', '\n']) {
            kept.push('\n');
        }
    }
    kept + &text[start..]
}

/// RFC 3676 with `delsp=yes`.
fn unflow(text: &str) -> Cow<'static, str> {
    let mut joined = String::with_capacity(text.len());
    let mut open_depth = None;
    for line in text.lines() {
        let (quotes, content) = line.split_at(line.len() - line.trim_start_matches('>').len());
        let content = content.strip_prefix(' ').unwrap_or(content);
        if open_depth != Some(quotes.len()) {
            joined.extend(["\n", quotes, if quotes.is_empty() { "" } else { " " }]);
        }
        let flowed = content.strip_suffix(' ').filter(|_| content != "-- ");
        joined.push_str(flowed.unwrap_or(content));
        open_depth = flowed.map(|_| quotes.len());
    }
    joined.into()
}

/// Joins two renderings of one body so that no word of either is lost, since each may be only a stub.
pub(crate) fn merge_alternatives(mut first: String, second: String) -> String {
    if first.is_empty() {
        return second;
    }
    let mut known: Vec<u64> = word_hashes(&first).collect();
    known.sort_unstable();
    known.dedup();
    let mut extra = String::new();
    for line in second.lines() {
        let is_new = word_hashes(line).any(|word| known.binary_search(&word).is_err());
        if is_new || line.is_empty() && !extra.ends_with("\n\n") {
            extra.extend([line, "\n"]);
        }
    }
    append_paragraph(&mut first, &extra);
    first
}

fn word_hashes(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| xxh3_64(word.as_bytes()))
}
