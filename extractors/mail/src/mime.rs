//! A message, a saved web page or an mbox.

use autorag_mail::Mail;
use autorag_mail::headers::{self, Headers};
use autorag_sdk::extractor::Extraction;
use memchr::memmem;

/// Whether it starts with the headers of a message or of a MIME part.
pub fn is_message(bytes: &[u8]) -> bool {
    let (headers, _) = Headers::split(after_separator(trimmed(bytes)).unwrap_or(trimmed(bytes)));
    ["content-type", "from", "message-id", "mime-version"].iter().any(|name| headers.get(name).is_some())
}

pub fn read(bytes: &[u8], extraction: &mut Extraction) {
    let bytes = trimmed(bytes);
    let mut starts = vec![0];
    if after_separator(bytes).is_some() {
        let candidates = memmem::find_iter(bytes, "\nFrom ").map(|at| at + 1);
        starts.extend(candidates.filter(|start| after_separator(&bytes[*start..]).is_some()));
    }
    let is_one = starts.len() == 1;
    starts.push(bytes.len());
    for range in starts.windows(2) {
        let mail = Mail::new(&bytes[range[0]..range[1]]);
        let Some(content) = mail.parse() else { continue };
        for file in content.attachments().iter().filter_map(|attachment| attachment.file()) {
            extraction.attach(file.name, &file.media_type, &*file.bytes);
        }
        let subject = content.subject().map(str::to_owned);
        if let Some(subject) = subject.as_ref().filter(|_| is_one) {
            extraction.set_title(subject);
        }
        let heading = subject.map(|subject| format!("## {subject}\n\n")).unwrap_or_default();
        extraction.push(None, heading + &content.into_document("").text);
    }
}

fn trimmed(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start()
}

/// What follows an mbox's `From ` line, if that is a header.
fn after_separator(bytes: &[u8]) -> Option<&[u8]> {
    let rest = &bytes[headers::lines(bytes.strip_prefix(b"From ")?).next()?.len() + "From ".len()..];
    headers::field_name(rest).map(|_| rest)
}
