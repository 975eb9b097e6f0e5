//! Transfer encodings. Invalid sequences are kept as they are, and the rest is still decoded.

use mail_parser::decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode_char};
use memchr::memchr;

use crate::headers::lines;

pub(crate) fn quoted_printable(mut rest: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(rest.len());
    loop {
        // Outside Latin scripts one escape follows another, and a search for each would cost more than it.
        while let [b'=', high, low, after @ ..] = rest
            && let Some(byte) = quoted_printable_decode_char(*high, *low)
        {
            decoded.push(byte);
            rest = after;
        }
        if let [b'=', after @ ..] = rest {
            let padding = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            rest = match &after[padding..] {
                [b'\n', next_line @ ..] | next_line @ [] => next_line,
                _ => {
                    decoded.push(b'=');
                    after
                }
            };
        }
        if rest.is_empty() {
            return decoded;
        }
        let (literal, after) = rest.split_at(memchr(b'=', rest).unwrap_or(rest.len()));
        decoded.extend_from_slice(literal);
        rest = after;
    }
}

/// Mailing lists append their footers to base64 unencoded, and some gateways decode a body but keep its label.
pub(crate) fn base64(encoded: &[u8]) -> Vec<u8> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    // A long line may have a damaged character or two.
    let is_encoded = |line: &&[u8]| {
        let line = line.trim_ascii();
        line.iter().filter(|byte| !is_digit(byte)).count() <= line.len() / 32
    };
    let (encoded, plain) = encoded.split_at(lines(encoded).take_while(is_encoded).map(<[u8]>::len).sum());
    let mut decoded = base64_decode(encoded.trim_ascii_end())
        .or_else(|| base64_decode(&encoded.iter().copied().filter(is_digit).collect::<Vec<u8>>()))
        .unwrap_or_default();
    if !plain.is_empty() {
        decoded.push(b'\n');
        decoded.extend_from_slice(plain);
    }
    decoded
}
