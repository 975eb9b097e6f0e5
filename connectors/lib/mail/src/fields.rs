//! Structured fields: addresses, dates, ids and media types.

use std::borrow::Cow;

use autorag_sdk::Timestamp;
use mail_parser::{Addr, Address, ContentType, HeaderValue, parsers::MessageStream};

use crate::{charset, headers::Headers, words};

/// Each address as `Name <address>`, and the name of each group.
pub(crate) fn addresses(headers: &Headers, name: &str, body_charset: Option<&str>) -> Vec<String> {
    let mut shown = Vec::new();
    for value in headers.all(name) {
        let text = charset::decode_field(value, body_charset);
        let line = terminated(text.as_bytes());
        let first = shown.len();
        match MessageStream::new(&line).parse_address() {
            HeaderValue::Address(Address::List(list)) => shown.extend(list.iter().map(show)),
            HeaderValue::Address(Address::Group(groups)) => {
                for group in groups {
                    shown.extend(group.name.map(|name| words::one_line(&name)));
                    shown.extend(group.addresses.iter().map(show));
                }
            }
            _ => {}
        }
        // A name in a mislabelled charset, or cut between encoded words, reads better as plain text.
        if shown[first..].iter().any(|address| address.contains(char::REPLACEMENT_CHARACTER)) {
            shown.truncate(first);
            shown.push(words::decode(value, body_charset));
        }
    }
    shown.retain(|address| !address.is_empty());
    shown
}

fn show(address: &Addr) -> String {
    match (address.name(), address.address()) {
        (Some(name), Some(address)) if name != address => words::one_line(&format!("{name} <{address}>")),
        (name, address) => words::one_line(address.or(name).unwrap_or_default()),
    }
}

/// The two halves of what [`addresses`] gave.
pub(crate) fn name_and_address(shown: &str) -> (Option<&str>, Option<&str>) {
    match shown.strip_suffix('>').and_then(|rest| rest.rsplit_once(" <")) {
        Some((name, address)) => (Some(name), Some(address)),
        None if shown.contains('@') && !shown.contains(' ') => (None, Some(shown)),
        None => (Some(shown), None),
    }
}

/// The ids of the messages that this one answers, from the thread's first to its parent.
pub(crate) fn references(headers: &Headers) -> Vec<String> {
    let ids = |name: &str| {
        let value = String::from_utf8_lossy(headers.get(name).unwrap_or_default());
        let mut pieces = value.split('<');
        // MH writes `Message from Mira <mira@example.org> of "Monday" <id>`. An address would join unrelated threads.
        let lead = Vec::from_iter(pieces.next().unwrap_or_default().split_whitespace());
        let starts_with_address = lead.starts_with(&["Message", "from"]) && !lead.contains(&"of");
        let ids = pieces.skip(starts_with_address.into()).filter_map(|rest| rest.split_once('>'));
        // Some programs fold a line inside an id.
        ids.map(|(id, _)| id.split_whitespace().collect::<String>()).filter(|id| !id.is_empty()).collect::<Vec<_>>()
    };
    let mut references = ids("references");
    references.extend(ids("in-reply-to").into_iter().next().filter(|parent| !references.contains(parent)));
    references
}

/// When the message was written or, failing that, received.
pub(crate) fn date(headers: &Headers) -> Option<Timestamp> {
    let received = headers.all("received").filter_map(|value| value.rsplit(|&byte| byte == b';').next());
    headers.all("date").chain(received).find_map(|value| autorag_dates::parse(&words::decode(value, None)))
}

pub(crate) fn message_id(headers: &Headers) -> Option<String> {
    let value = headers.token("message-id")?;
    let id = value.split_once('<').and_then(|(_, rest)| rest.split_once('>')).map_or(value, |(id, _)| id).trim();
    (!id.is_empty()).then(|| id.to_owned())
}

/// A `Content-Type` or `Content-Disposition`.
pub(crate) fn with_parameters<'a>(value: &'a [u8], body_charset: Option<&str>) -> Option<ContentType<'a>> {
    let is_plain = value.trim_ascii_end().iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'*');
    if is_plain && value.ends_with(b"\n") {
        return MessageStream::new(value).parse_content_type().into_content_type();
    }
    // mail-parser misreads a line that is folded after `=`.
    let unfolded: String = charset::decode_field(value, body_charset).lines().collect();
    let line = join_continuations(&unfolded) + "\n";
    MessageStream::new(line.as_bytes()).parse_content_type().into_owned().into_content_type()
}

/// Joins RFC 2231's `name*0*=…; name*1*=…`, because mail-parser decodes each alone and a character may lie across two.
fn join_continuations(value: &str) -> String {
    let mut joined = String::with_capacity(value.len());
    let mut expected = None;
    for piece in value.split(';') {
        let numbered = piece.trim().split_once("*=").and_then(|(key, text)| {
            let (name, number) = key.rsplit_once('*')?;
            Some((name, number.parse::<u16>().ok()?, text.trim_matches('"')))
        });
        match numbered {
            Some((name, number, text)) if expected == Some((name, u32::from(number))) => joined.push_str(text),
            Some((name, number, text)) => joined.push_str(&format!("; {name}*{number}*={text}")),
            None => joined.extend([if joined.is_empty() { "" } else { ";" }, piece]),
        }
        expected = numbered.map(|(name, number, _)| (name, u32::from(number) + 1));
    }
    joined
}

/// mail-parser reads a field up to its line break.
fn terminated(value: &[u8]) -> Cow<'_, [u8]> {
    if value.ends_with(b"\n") { value.into() } else { [value, b"\n"].concat().into() }
}
