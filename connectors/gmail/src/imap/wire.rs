//! Cutting the server's bytes into whole responses, and the strings and sets of commands.

use std::io::{self, BufRead, Read};

use autorag_sdk::{Error, ErrorKind, Result};

/// Room for a `SEARCH` of five million messages.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// One response. A message's bytes are kept apart, so that they are bounded before they are read and never copied.
#[derive(Default)]
pub struct Frame {
    /// With `NIL` in place of the message, and any other literal as a quoted string.
    pub text: Vec<u8>,
    pub body: Option<Vec<u8>>,
    /// Whether `body` is only the start of the message.
    pub is_cut: bool,
    /// The size of the whole message.
    pub body_bytes: u64,
}

impl Frame {
    pub fn read(stream: &mut impl BufRead, max_body_bytes: u64) -> Result<Self> {
        let mut frame = Self::default();
        loop {
            let room = MAX_TEXT_BYTES.saturating_sub(frame.text.len() as u64);
            let start = frame.text.len();
            let count = stream.take(room).read_until(b'\n', &mut frame.text)?;
            if !frame.text[start..].ends_with(b"\n") {
                return Err(if count as u64 == room { too_long() } else { closed() });
            }
            frame.text.truncate(frame.text.trim_ascii_end().len().max(start));
            // A status line is free text, which may end like the announcement of a literal.
            let literal = announced_literal(&frame.text[start..]).filter(|_| frame.status().is_none());
            let Some((brace, length)) = literal else {
                frame.text.extend(b"\r\n");
                return Ok(frame);
            };
            frame.text.truncate(start + brace);
            if frame.text.trim_ascii_end().ends_with(b"[]") {
                frame.body = Some(read_literal(stream, length, max_body_bytes)?);
                frame.is_cut = length > max_body_bytes;
                frame.body_bytes = length;
                frame.text.extend(b"NIL");
            } else if length > room {
                return Err(too_long());
            } else {
                let string = read_literal(stream, length, length)?;
                frame.text.extend(quote(&String::from_utf8_lossy(&string)).into_bytes());
            }
        }
    }

    /// The tag (or `*`) and the status of a line that has one.
    pub fn status(&self) -> Option<(&[u8], &'static str)> {
        let mut words = self.text.split(u8::is_ascii_whitespace);
        let (tag, word) = (words.next()?, words.next()?);
        let status = ["OK", "NO", "BAD", "BYE"].into_iter().find(|it| word.eq_ignore_ascii_case(it.as_bytes()))?;
        Some((tag, status))
    }

    /// The text's start, for `--verbose`.
    pub fn opening(&self) -> String {
        String::from_utf8_lossy(&self.text[..self.text.len().min(200)]).trim_end().to_owned()
    }
}

fn announced_literal(line: &[u8]) -> Option<(usize, u64)> {
    let line = line.strip_suffix(b"}")?;
    let brace = line.iter().rposition(|&byte| byte == b'{')?;
    Some((brace, str::from_utf8(&line[brace + 1..]).ok()?.parse().ok()?))
}

fn read_literal(stream: &mut impl BufRead, length: u64, keep: u64) -> Result<Vec<u8>> {
    let keep = keep.min(length);
    let mut bytes = Vec::with_capacity(keep.min(MAX_TEXT_BYTES) as usize);
    let kept = stream.take(keep).read_to_end(&mut bytes)? as u64;
    let dropped = io::copy(&mut stream.take(length - keep), &mut io::sink())?;
    if kept + dropped == length { Ok(bytes) } else { Err(closed()) }
}

fn closed() -> Error {
    Error::new(ErrorKind::Unavailable, "the server closed the connection").reason("hung-up")
}

fn too_long() -> Error {
    Error::invalid_data("a response has no end").reason("garbled")
}

pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(['\r', '\n', '\0'], " "))
}

/// imap-proto leaves the escapes in a quoted string. An atom such as `\Inbox` has none.
pub fn unescape(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

/// Ascending UIDs as `1:3,7`.
pub fn uid_set(uids: &[u32]) -> String {
    let runs = uids.chunk_by(|left, right| left.checked_add(1) == Some(*right)).map(|run| match run {
        [first, .., last] => format!("{first}:{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}
