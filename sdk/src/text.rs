//! Turns bytes into text. Every built-in reader calls [`decode`], so a file reads the same through each of them.
//!
//! chardetng detects encodings and encoding_rs decodes them, as in Firefox.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EUC_KR, Encoding, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

/// How much the detector reads past the first byte that is not ASCII. More is slower and no better.
const DETECTED_BYTES: usize = 64 << 10;
/// How much of a file is searched for a declared charset, or for signs of binary data.
const HEAD_BYTES: usize = 8 << 10;
const ESCAPE: u8 = 0x1B;

/// Bytes as text, without a byte-order mark. Malformed bytes become U+FFFD.
///
/// `charset` is the label that the format declares, if any. A byte-order mark overrides it, and so do bytes that are
/// clearly UTF-8. Without either, the encoding is detected, which can go wrong for a text of a few words.
///
/// ```
/// # use autorag_sdk::text;
/// assert_eq!(text::decode(b"caf\xE9", Some("iso-8859-1")), "café");
/// assert_eq!(text::decode(b"\xFF\xFEh\0i\0", None), "hi");
/// ```
pub fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    choose_encoding(bytes, charset).decode_with_bom_removal(bytes).0
}

/// The name of the encoding that [`decode`] uses, such as `UTF-8`. Give it the start of a stream that is too large
/// to decode whole.
pub fn encoding_name(bytes: &[u8], charset: Option<&str>) -> &'static str {
    choose_encoding(bytes, charset).name()
}

/// The charset that a media type declares or else, for XML and HTML, the one that the document does.
pub fn declared_charset(media_type: &str, bytes: &[u8]) -> Option<String> {
    // Servers and mail programs add these to a media type without looking at the file.
    let is_default = |label: &str| matches!(label, "utf-8" | "us-ascii" | "iso-8859-1");
    parameter(media_type, "charset").filter(|label| !is_default(label)).or_else(|| match head(bytes) {
        // XML 1.0, appendix F: UTF-16 without a byte-order mark.
        [b'<', 0, ..] => Some("utf-16le".to_owned()),
        [0, b'<', ..] => Some("utf-16be".to_owned()),
        markup if markup.trim_ascii_start().starts_with(b"<") => {
            let markup = String::from_utf8_lossy(markup);
            let mut tags = markup.split('<').filter_map(|rest| rest.split('>').next()?.split_once(char::is_whitespace));
            tags.find_map(|(name, attributes)| match name.to_ascii_lowercase().as_str() {
                "?xml" => parameter(attributes, "encoding"),
                "meta" => parameter(attributes, "charset"),
                _ => None,
            })
        }
        _ => None,
    })
}

/// Whether a file starts with more control characters than text has. [`decode`] accepts any bytes, so ask this first
/// about a file of unknown type.
pub fn is_binary(bytes: &[u8], charset: Option<&str>) -> bool {
    let head = head(bytes);
    if Encoding::for_bom(head).is_some() || from_label(charset).is_some_and(is_utf16) && head.contains(&0) {
        return false;
    }
    // The control characters of terminals, printers and ISO 2022 do not count.
    let controls = head.iter().filter(|byte| matches!(byte, 0..=6 | 0x10..=0x19 | 0x1C..=0x1F)).count();
    controls > (2 + head.len() / 50).min(head.len() / 2)
}

/// The text with `\n` for every line end, and without NUL characters.
pub fn normalize_lines(text: Cow<'_, str>) -> String {
    if text.contains('\r') || text.contains('\0') {
        return text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
    }
    text.into_owned()
}

/// Whether raised text that follows `before` is a mark or an exponent, and so no part of the words beside it. The
/// ending of `1st` or `Mme` is not.
pub fn is_raised_mark(before: &str, raised: &str) -> bool {
    let letters = before.chars().rev().take(4).take_while(|character| character.is_alphabetic()).count();
    raised.starts_with(char::is_numeric) || letters == 4 || !before.ends_with(char::is_alphanumeric)
}

fn choose_encoding(bytes: &[u8], charset: Option<&str>) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding;
    }
    match from_label(charset) {
        Some(declared) if !contradicts(bytes, declared) => declared,
        // ISO-2022-JP is ASCII with escapes, which is valid UTF-8 too.
        _ if is_utf8(bytes) && !(bytes.is_ascii() && bytes.contains(&ESCAPE)) => UTF_8,
        _ => {
            let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTED_BYTES);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
            // Not marked as the end, because a last character that is cut in two would rule its encoding out.
            detector.feed(&bytes[..end], false);
            detector.guess(None, if bytes.is_ascii() { Utf8Detection::Allow } else { Utf8Detection::Deny })
        }
    }
}

fn from_label(charset: Option<&str>) -> Option<&'static Encoding> {
    match charset?.trim().to_ascii_lowercase().as_str() {
        // Programs write these when they do not know. Bytes that fit them are read as UTF-8 anyway.
        "utf-8" | "utf8" | "us-ascii" | "ascii" => None,
        // Names that Windows, Java and Python use, and the web's list lacks.
        "cp949" | "ms949" | "uhc" | "ks_c_5601" | "x-windows-949" => Some(EUC_KR),
        "cp932" | "x-ms-cp932" => Some(SHIFT_JIS),
        "cp50220" | "cp50221" | "iso-2022-jp-1" | "iso-2022-jp-2" | "iso-2022-jp-3" => Some(ISO_2022_JP),
        label => Encoding::for_label_no_replacement(label.as_bytes()),
    }
}

/// Whether a label is clearly wrong, as when a file was saved again as UTF-8 and kept its declaration.
fn contradicts(bytes: &[u8], declared: &'static Encoding) -> bool {
    if is_utf16(declared) {
        return !bytes.contains(&0);
    }
    if declared == ISO_2022_JP {
        return !bytes.is_ascii();
    }
    // A short Korean or Chinese word can be valid UTF-8 by chance, so its label holds if the bytes fit that too.
    let is_malformed = || declared.decode_without_bom_handling_and_without_replacement(bytes).is_none();
    is_utf8(bytes) && (declared.is_single_byte() || is_malformed())
}

/// Allows a few malformed bytes, as where a program cut a text inside a character. For one such byte, chardetng would
/// read the whole file in another encoding.
fn is_utf8(bytes: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return true;
    }
    let (mut valid, mut malformed) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        malformed += usize::from(!chunk.invalid().is_empty());
    }
    valid >= 2 * malformed
}

fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

/// The value of `name=value`, in lower case and without quotes.
fn parameter(text: &str, name: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    value.split([' ', ';', '"', '\'', '?', '/']).next().filter(|value| !value.is_empty()).map(str::to_owned)
}
