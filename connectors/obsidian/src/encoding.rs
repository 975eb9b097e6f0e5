//! A file's bytes as text. Obsidian writes UTF-8, but vaults also collect files from older editors.

use autorag_sdk::{Error, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text, without a byte-order mark and with `\n` line ends.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut text = match String::from_utf8(bytes) {
        Ok(text) if memchr::memchr2(0, b'\r', text.as_bytes()).is_none() && !text.starts_with('\u{FEFF}') => {
            return Ok(text);
        }
        Ok(text) => transcode(text.as_bytes()),
        Err(error) => transcode(error.as_bytes()),
    };
    if is_binary(&text) {
        return Err(Error::invalid_data("the file holds binary data").reason("not-text"));
    }
    text.retain(|character| character != '\0');
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn transcode(bytes: &[u8]) -> String {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let encoding = marked.or_else(|| unmarked_utf16(bytes)).unwrap_or_else(|| guess(bytes));
    encoding.decode_without_bom_handling(bytes).0.into_owned()
}

/// In UTF-16, spaces and line ends are an ASCII byte beside a zero, always on the same side.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let (units, []) = bytes.as_chunks::<2>() else { return None };
    let count_ascii = |unit: fn([u8; 2]) -> u16| units.iter().filter(|pair| matches!(unit(**pair), 9..=126)).count();
    let (little, big) = (count_ascii(u16::from_le_bytes), count_ascii(u16::from_be_bytes));
    let encoding = if little > big { UTF_16LE } else { UTF_16BE };
    (little.max(big) > 1 + units.len() / 10).then_some(encoding)
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let (mut sound, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    // A few damaged bytes must not turn the rest of a UTF-8 note into another script.
    if sound >= 2 * broken {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

/// Compressed data has a control character in every ten bytes or so. Text has next to none, escapes aside.
fn is_binary(text: &str) -> bool {
    let controls = text.bytes().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    controls > 2 + text.chars().count() / 20
}
