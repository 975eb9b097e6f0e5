//! Version 1 prints a message's own bytes only by marking it as read, so its rendering is made a message again.

use base64::{Engine, engine::general_purpose::STANDARD};

/// The headers that the manifest asks for.
const HEADERS: [&str; 7] = ["From", "To", "Cc", "Bcc", "Subject", "Date", "Message-ID"];
/// The parts are base64, in which this cannot occur.
const BOUNDARY: &str = "=_part";

pub fn to_message(rendered: &[u8]) -> Vec<u8> {
    let rendered = String::from_utf8_lossy(rendered);
    let is_header = |line: &&str| line.split_once(':').is_some_and(|(name, _)| HEADERS.contains(&name));
    let header_bytes = rendered.split_inclusive('\n').take_while(is_header).map(str::len).sum();
    let (headers, body) = rendered.split_at(header_bytes);
    let (text, attachments) = without_markup(body);
    if headers.is_empty() && text.trim().is_empty() && attachments.is_empty() {
        return Vec::new();
    }
    let mut message: String = headers.lines().flat_map(|line| [line, "\n"]).collect();
    message += &format!(
        "Content-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\n\n--{BOUNDARY}\n\
         Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n{}\n",
        STANDARD.encode(text)
    );
    for name in attachments {
        message += &format!("--{BOUNDARY}\nContent-Type: application/x-unread; name=\"{name}\"\n\n\n");
    }
    format!("{message}--{BOUNDARY}--\n").into_bytes()
}

/// The text without tags such as `<#part type=application/pdf filename="/tmp/a.pdf">`, and the file names in them.
/// himalaya writes `<#!part` where the sender wrote `<#part`.
fn without_markup(body: &str) -> (String, Vec<&str>) {
    let mut pieces = body.split("<#");
    let (mut text, mut names) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let is_tag = ["part", "multipart"].iter().any(|name| piece.trim_start_matches('/').starts_with(name));
        match piece.split_once('>').filter(|_| is_tag) {
            Some((tag, after)) => {
                let path = tag.split_once("filename=\"").and_then(|(_, rest)| rest.split(['"', '\n']).next());
                names.extend(path.and_then(|path| path.rsplit(['/', '\\']).next()));
                text.extend(["\n", after]);
            }
            None => text.extend(["<#", piece.strip_prefix('!').unwrap_or(piece)]),
        }
    }
    (text, names)
}
