//! Cuts what an IMAP server sends into responses.

use std::io::{self, BufRead, Read};

/// One response: a line, and after each literal that a line announces, another.
#[derive(Default)]
pub struct Response {
    /// All of it, as it was sent.
    pub bytes: Vec<u8>,
    /// Its lines without their ends, and without the literals, which may look like anything.
    pub text: String,
}

impl Response {
    /// Reads the next one. If the stream ends first, the error is `UnexpectedEof`.
    pub fn read(mut stream: impl BufRead) -> io::Result<Self> {
        let mut response = Self::default();
        loop {
            let start = response.bytes.len();
            stream.read_until(b'\n', &mut response.bytes)?;
            let line = response.bytes[start..].strip_suffix(b"\n").ok_or(io::ErrorKind::UnexpectedEof)?;
            let line = String::from_utf8_lossy(line.trim_ascii_end());
            response.text.push_str(&line);
            let literal = line.strip_suffix('}').and_then(|line| line.rsplit_once('{')?.1.parse().ok());
            let Some(length) = literal else { return Ok(response) };
            stream.by_ref().take(length).read_to_end(&mut response.bytes)?;
        }
    }
}
