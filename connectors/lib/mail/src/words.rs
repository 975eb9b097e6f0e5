//! Unstructured fields and their RFC 2047 encoded words.

use mail_parser::decoders::base64::base64_decode;

use crate::{charset, transfer};

struct Word<'a> {
    charset: &'a str,
    bytes: Vec<u8>,
    rest: &'a str,
}

/// A field as one line of text. `body_charset` serves for bytes that are neither encoded nor UTF-8.
pub(crate) fn decode(value: &[u8], body_charset: Option<&str>) -> String {
    let value = charset::decode_field(value, body_charset);
    let mut rest = value.as_ref();
    let mut decoded = String::with_capacity(rest.len());
    let mut after_word = false;
    while let Some(start) = rest.find("=?") {
        let (plain, candidate) = rest.split_at(start);
        let Some(mut word) = Word::read(candidate) else {
            decoded.push_str(&rest[..start + 2]);
            (rest, after_word) = (&candidate[2..], false);
            continue;
        };
        if !(after_word && plain.trim_ascii().is_empty()) {
            decoded.push_str(plain);
        }
        // Many programs cut a character in two between words. Each word of ISO 2022 stands alone, though.
        while let Some(next) = Word::read(word.rest.trim_ascii_start())
            && next.charset.eq_ignore_ascii_case(word.charset)
            && !next.bytes.starts_with(b"\x1B")
        {
            word.bytes.extend(next.bytes);
            word.rest = next.rest;
        }
        decoded.push_str(&charset::decode(&word.bytes, Some(word.charset)));
        (rest, after_word) = (word.rest, true);
    }
    decoded.push_str(rest);
    one_line(&decoded)
}

/// Makes each run of white space or control characters one space.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

impl<'a> Word<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let mut pieces = text.strip_prefix("=?")?.splitn(4, '?');
        let (charset, encoding, payload) = (pieces.next()?, pieces.next()?, pieces.next()?);
        let rest = pieces.next()?.strip_prefix('=')?;
        let bytes = match encoding {
            "B" | "b" => base64_decode(payload.as_bytes())?,
            "Q" | "q" => transfer::quoted_printable(payload.replace('_', " ").as_bytes()),
            _ => return None,
        };
        Some(Self { charset: charset.split('*').next()?, bytes, rest })
    }
}
