//! The charsets that only mail has. The SDK decodes all others.

use std::borrow::Cow;

use autorag_sdk::text;
use mail_parser::decoders::{base64::base64_decode, charsets::map::charset_decoder};

pub(crate) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Cow<'a, str> {
    let label = label.unwrap_or_default().trim().to_ascii_lowercase();
    match label.as_str() {
        "iso-2022-kr" | "csiso2022kr" => iso_2022_kr(bytes).into(),
        "utf-7" | "csutf7" | "ibm850" | "cp850" | "850" if let Some(decoder) = charset_decoder(label.as_bytes()) => {
            decoder(bytes).into()
        }
        _ => text::decode(bytes, Some(&label)),
    }
}

/// A header's bytes: UTF-8 if they are valid as that, else in the charset of the message's body.
pub(crate) fn decode_field<'a>(bytes: &'a [u8], body_label: Option<&str>) -> Cow<'a, str> {
    let is_unicode = |label: &&str| label.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("utf"));
    decode(bytes, body_label.filter(|label| !is_unicode(label) && str::from_utf8(bytes).is_err()))
}

/// RFC 1557: EUC-KR without its high bits, between shift codes. Neither encoding_rs nor mail-parser decodes it.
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
    text::decode(&euc, Some("euc-kr")).replace("\x1B$)C", "")
}

/// Decodes IMAP's modified UTF-7, in which Maildir folders are named too. Any other name is left as it is.
pub fn decode_folder_name(name: &str) -> String {
    let decode_run = |run: &str| {
        let (encoded, plain) = run.split_once('-')?;
        if encoded.is_empty() {
            return Some(format!("&{plain}"));
        }
        let bytes = base64_decode(encoded.replace(',', "/").as_bytes())?;
        let (units @ [_, ..], []) = bytes.as_chunks() else { return None };
        let units: Vec<u16> = units.iter().copied().map(u16::from_be_bytes).collect();
        Some(String::from_utf16(&units).ok()? + plain)
    };
    let mut runs = name.split('&');
    let start = runs.next().unwrap_or_default().to_owned();
    runs.try_fold(start, |decoded, run| Some(decoded + &decode_run(run)?)).unwrap_or_else(|| name.to_owned())
}
