//! Tells a message by its first lines.

use autorag_mail::headers::{Headers, lines};

const MAIL_FIELDS: &[&str] =
    &["from", "to", "subject", "date", "message-id", "received", "return-path", "delivered-to", "mime-version"];

pub fn after_first_line(text: &[u8]) -> &[u8] {
    &text[lines(text).next().map_or(0, <[u8]>::len)..]
}

/// Whether a text starts with mail headers. If a mail is `expected`, one header of any name is enough.
pub fn is_message(text: &[u8], expected: bool) -> bool {
    let (headers, _) = Headers::split(if text.starts_with(b">From ") { after_first_line(text) } else { text });
    let known = MAIL_FIELDS.iter().flat_map(|name| headers.all(name)).count();
    known >= 3 || expected && !headers.fields().is_empty()
}
