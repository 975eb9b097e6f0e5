//! Bytes to text, also when the charset is missing or wrong.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EUC_KR, Encoding, ISO_2022_JP, SHIFT_JIS, UTF_8};
use mail_parser::decoders::{base64::base64_decode, charsets::map::charset_decoder};
use memchr::memchr;

const ESCAPE: u8 = 0x1B;
/// More than this makes a guess slower and no better.
const GUESS_BYTES: usize = 64 << 10;

pub(crate) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Cow<'a, str> {
    let label = label.unwrap_or_default().trim().to_ascii_lowercase();
    let encoding = match label.as_str() {
        "" | "utf-8" | "utf8" | "us-ascii" | "ascii" => return unlabelled(bytes),
        "iso-2022-kr" | "csiso2022kr" => return iso_2022_kr(bytes).into(),
        "cp949" | "ms949" | "uhc" | "ks_c_5601" | "x-windows-949" => Some(EUC_KR),
        "cp932" | "x-ms-cp932" => Some(SHIFT_JIS),
        "iso-2022-jp-1" | "iso-2022-jp-2" | "iso-2022-jp-3" | "cp50220" | "cp50221" => Some(ISO_2022_JP),
        _ => Encoding::for_label_no_replacement(label.as_bytes()),
    };
    let Some(encoding) = encoding else {
        // mail-parser knows UTF-7 and the DOS code pages, which the web's table lacks.
        let known = charset_decoder(label.as_bytes()).filter(|_| !label.starts_with("hz") && !label.contains("2022"));
        return known.map_or_else(|| unlabelled(bytes), |decoder| decoder(bytes).into());
    };
    // Single-byte text is next to never valid UTF-8 by chance, but a short Korean or Chinese word can be.
    if let Some(text) = encoding.is_single_byte().then(|| str::from_utf8(bytes).ok()).flatten() {
        return text.into();
    }
    match encoding.decode(bytes) {
        (_, _, true) if !bytes.is_ascii() && (encoding == ISO_2022_JP || str::from_utf8(bytes).is_ok()) => {
            unlabelled(bytes)
        }
        (text, ..) => text,
    }
}

/// A field's bytes: UTF-8 if they can be, else in the charset of the message's text.
pub(crate) fn decode_field<'a>(bytes: &'a [u8], body_label: Option<&str>) -> Cow<'a, str> {
    let is_wide = |label: &&str| label.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("utf"));
    decode(bytes, body_label.filter(|label| !is_wide(label) && str::from_utf8(bytes).is_err()))
}

fn unlabelled(bytes: &[u8]) -> Cow<'_, str> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0;
    }
    match UTF_8.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) if memchr(ESCAPE, bytes).is_some() && text.contains("\x1B$B") => ISO_2022_JP.decode(bytes).0,
        Some(text) => text,
        None if is_damaged_utf8(bytes) => String::from_utf8_lossy(bytes),
        None => {
            let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(64);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
            detector.feed(&bytes[start..bytes.len().min(start + GUESS_BYTES)], false);
            detector.guess(None, Utf8Detection::Deny).decode(bytes).0
        }
    }
}

fn is_damaged_utf8(bytes: &[u8]) -> bool {
    let (mut sound, mut damaged) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        damaged += usize::from(!chunk.invalid().is_empty());
    }
    sound >= 2 * damaged
}

/// RFC 1557: EUC-KR without its high bits, between shift codes.
fn iso_2022_kr(bytes: &[u8]) -> String {
    let mut shifted = false;
    let mut euc = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            0x0E => shifted = true,
            0x0F => shifted = false,
            0x21..=0x7E if shifted => euc.push(byte | 0x80),
            _ => euc.push(byte),
        }
    }
    EUC_KR.decode(&euc).0.replace("\x1B$)C", "")
}

/// Decodes IMAP's modified UTF-7, in which Maildir folders are named too. Any other name is left as it is.
pub fn decode_folder_name(name: &str) -> String {
    let decode_run = |run: &str| {
        let (encoded, plain) = run.split_once('-')?;
        if encoded.is_empty() {
            return Some(format!("&{plain}"));
        }
        let padding = "=".repeat(encoded.len().next_multiple_of(4) - encoded.len());
        let bytes = base64_decode((encoded.replace(',', "/") + &padding).as_bytes())?;
        let (units @ [_, ..], []) = bytes.as_chunks() else { return None };
        let units: Vec<u16> = units.iter().copied().map(u16::from_be_bytes).collect();
        Some(String::from_utf16(&units).ok()? + plain)
    };
    let mut runs = name.split('&');
    let start = runs.next().unwrap_or_default().to_owned();
    runs.try_fold(start, |decoded, run| Some(decoded + &decode_run(run)?)).unwrap_or_else(|| name.to_owned())
}
