//! Bytes to text. What the bytes prove comes before what a label claims, and a guess comes last.

use autorag_sdk::extractor::Failure;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{
    BIG5, EUC_JP, EUC_KR, Encoding, GBK, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252,
};

/// How much of a file is looked at to tell text from binary data, and for a declared encoding.
const HEAD_BYTES: usize = 8 * 1024;
/// How much is looked at to guess an encoding, from the first byte that is not ASCII.
const GUESS_BYTES: usize = 64 * 1024;

/// The text of a file, with `\n` for every line end. `media_type` is in lower case.
pub fn decode(bytes: Vec<u8>, media_type: &str) -> Result<String, Failure> {
    let text = match decode_wide(&bytes, media_type) {
        Some(text) => text,
        None if is_binary(head(&bytes)) => return Err(Failure::unsupported("binary data in no known format")),
        None => decode_narrow(bytes, media_type),
    };
    Ok(tidy(text))
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

/// Text has next to no control characters, but for those of terminals and printers.
fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 0..=6 | 0x10..=0x19 | 0x1c..=0x1f)).count();
    controls * 50 > head.len()
}

/// UTF-16 and UTF-32, which look like binary data.
fn decode_wide(bytes: &[u8], media_type: &str) -> Option<String> {
    let utf32 = |rest: &[u8], read: fn([u8; 4]) -> u32| {
        rest.as_chunks().0.iter().map(|unit| char::from_u32(read(*unit)).unwrap_or('\u{fffd}')).collect()
    };
    let encoding = match bytes {
        [0xff, 0xfe, 0, 0, rest @ ..] => return Some(utf32(rest, u32::from_le_bytes)),
        [0, 0, 0xfe, 0xff, rest @ ..] => return Some(utf32(rest, u32::from_be_bytes)),
        [0xff, 0xfe, ..] => UTF_16LE,
        [0xfe, 0xff, ..] => UTF_16BE,
        _ => unmarked_utf16(head(bytes), media_type)?,
    };
    Some(encoding.decode_with_bom_removal(bytes).0.into_owned())
}

/// Without a byte-order mark, UTF-16 shows in its ASCII characters, whose zero bytes are all on one side.
fn unmarked_utf16(head: &[u8], media_type: &str) -> Option<&'static Encoding> {
    memchr::memchr(0, head)?;
    let units = head.as_chunks::<2>().0;
    let fits = |read: fn([u8; 2]) -> u16| {
        let count = |test: fn(u16) -> bool| units.iter().filter(|unit| test(read(**unit))).count();
        let ascii = count(|unit| matches!(unit, 9..=13 | 0x20..=0x7e));
        let is_likely = ascii * 8 > units.len() || (ascii > 0 && media_type.contains("utf-16"));
        if is_likely && count(|unit| matches!(unit, 0..=6 | 0x10..=0x19 | 0xfffe..)) == 0 { ascii } else { 0 }
    };
    match (fits(u16::from_le_bytes), fits(u16::from_be_bytes)) {
        (0, 0) => None,
        (little, big) => Some(if little >= big { UTF_16LE } else { UTF_16BE }),
    }
}

fn decode_narrow(bytes: Vec<u8>, media_type: &str) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if text.contains("\x1b$B") || text.contains("\x1b$@") => {
            let japanese = ISO_2022_JP.decode_without_bom_handling_and_without_replacement(text.as_bytes());
            return japanese.map(String::from).unwrap_or(text);
        }
        Ok(text) => return text,
        Err(error) => error.into_bytes(),
    };
    if is_mostly_utf8(&bytes) {
        return UTF_8.decode(&bytes).0.into_owned();
    }
    let declaration = String::from_utf8_lossy(head(&bytes)).to_ascii_lowercase();
    let declaration = if declaration.trim_start().starts_with('<') { declaration.as_str() } else { "" };
    let labels = [label(media_type, "charset="), label(declaration, "charset="), label(declaration, "encoding=")];
    // Latin-1 and ASCII are what programs write when they do not know, and any bytes pass for them.
    let mut credible =
        labels.into_iter().flatten().filter(|label| label.is_ascii_compatible() && *label != WINDOWS_1252);
    let start = Encoding::ascii_valid_up_to(&bytes);
    let sample = &bytes[start.saturating_sub(HEAD_BYTES)..bytes.len().min(start + GUESS_BYTES)];
    let encoding = credible.find(|label| sound_words(label, sample).is_some()).unwrap_or_else(|| guess(sample));
    encoding.decode_without_bom_handling(&bytes).0.into_owned()
}

/// A stray byte, or a cut in the middle of a character, must not turn the rest into another script.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= 4 * bad
}

fn label(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start_matches(['"', '\'', ' ']);
    match value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()? {
        "cp949" | "ms949" | "uhc" => Some(EUC_KR),
        "cp932" => Some(SHIFT_JIS),
        name => Encoding::for_label_no_replacement(name.as_bytes()),
    }
}

/// The sample without the words that an encoding cannot read, if those are few.
fn sound_words(encoding: &'static Encoding, sample: &[u8]) -> Option<Vec<u8>> {
    let is_sound = |word: &&[u8]| encoding.decode_without_bom_handling_and_without_replacement(word).is_some();
    // No byte below `0` is part of a longer character.
    let (sound, broken): (Vec<_>, Vec<_>) = sample.split_inclusive(|byte| *byte < b'0').partition(is_sound);
    (broken.len() * 8 <= sound.iter().filter(|word| !word.is_ascii()).count()).then(|| sound.concat())
}

/// The detector rules an encoding out for one broken character, so it is also asked about the rest.
fn guess(sample: &[u8]) -> &'static Encoding {
    let fits_the_rest = |encoding: &&'static Encoding| {
        sound_words(encoding, sample).is_some_and(|rest| rest.len() < sample.len() && detect(&rest) == *encoding)
    };
    [EUC_KR, SHIFT_JIS, EUC_JP, GBK, BIG5].into_iter().find(fits_the_rest).unwrap_or_else(|| detect(sample))
}

fn detect(sample: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Never the last piece: a file that is cut inside a character would rule its encoding out.
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

fn tidy(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if memchr::memchr2(b'\r', 0, text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
    }
    text
}
