//! Bytes to text, whatever their labels claim.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Fewer bytes outside ASCII than this are too little evidence to overrule a label that fits.
const ENOUGH_TO_DETECT: usize = 24;

/// Decodes by the byte-order mark, else the HTTP `charset`, else the XML declaration, else as UTF-8.
/// A label that the bytes contradict is passed over, and if none is left the encoding is detected.
pub fn decode<'a>(bytes: &'a [u8], content_type: Option<&str>) -> Cow<'a, str> {
    let unicode = Encoding::for_bom(bytes).or(match bytes {
        [1..=127, 0, 1..=127, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=127, 0, 1..=127, ..] => Some((UTF_16BE, 0)),
        _ => None,
    });
    match unicode {
        Some((encoding, mark)) if encoding == UTF_8 => return mend_utf8(&bytes[mark..]),
        Some((encoding, mark)) => return encoding.decode_without_bom_handling(&bytes[mark..]).0,
        None => {}
    }
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
    let declaration = opening.split_once("<?xml").and_then(|(_, rest)| rest.split('>').next());
    let labels: Vec<&Encoding> = [(content_type, "charset"), (declaration, "encoding")]
        .into_iter()
        .filter_map(|(text, parameter)| label(text?, parameter))
        .collect();
    let encoding = if labels.contains(&ISO_2022_JP) && bytes.is_ascii() {
        ISO_2022_JP
    } else if is_mostly_utf8(bytes) {
        // Text in a legacy encoding is almost never valid UTF-8 by chance.
        return mend_utf8(bytes);
    } else {
        legacy_encoding(bytes, &labels)
    };
    encoding.decode_without_bom_handling(bytes).0
}

fn label(text: &str, parameter: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(parameter)?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', ';', '"', '\'', '?']).next()?.as_bytes())
}

fn legacy_encoding(bytes: &[u8], labels: &[&'static Encoding]) -> &'static Encoding {
    let outside_ascii = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let fits = |encoding: &&'static Encoding| {
        let text = encoding.decode_without_bom_handling(bytes).0;
        // The last character may be half of one, in a document that was cut off.
        let faults = text.strip_suffix('\u{FFFD}').unwrap_or(&text).matches('\u{FFFD}').count();
        encoding.is_ascii_compatible() && *encoding != UTF_8 && faults <= outside_ascii / 100
    };
    let labelled = labels.iter().copied().find(fits);
    // Latin-1 fits any bytes and is what servers say by default, so only that label is doubted.
    if let Some(encoding) = labelled.filter(|encoding| *encoding != WINDOWS_1252) {
        return encoding;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    let detected = detector.guess(None, Utf8Detection::Deny);
    // Accented Latin letters stand mostly alone, while other scripts come in runs.
    let in_runs = bytes.windows(2).filter(|pair| pair.iter().all(|byte| !byte.is_ascii())).count();
    let other_script = outside_ascii >= ENOUGH_TO_DETECT && in_runs * 2 >= outside_ascii;
    if labelled.is_none() || other_script || labels.contains(&detected) { detected } else { WINDOWS_1252 }
}

fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none()) {
        return true;
    }
    let (valid, invalid) = bytes.utf8_chunks().fold((0, 0), |(valid, invalid), chunk| {
        (valid + chunk.valid().chars().filter(|letter| !letter.is_ascii()).count(), invalid + chunk.invalid().len())
    });
    valid >= invalid
}

/// Stray bytes in UTF-8 are nearly always pasted Windows-1252.
fn mend_utf8(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text.into()
}
