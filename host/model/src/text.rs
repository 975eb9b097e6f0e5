//! Small helpers for text that people wrote or will read.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// The text in NFC, without a copy if it already is.
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars().filter(may_compose)) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Spares the table look-up for Latin-1 and whole Hangul syllables, which are always in NFC by themselves.
fn may_compose(character: &char) -> bool {
    !matches!(character, '\0'..='\u{2FF}' | '가'..='힣')
}

/// Puts a string into NFC in place.
pub fn make_nfc(text: &mut String) {
    if let Cow::Owned(composed) = nfc(text) {
        *text = composed;
    }
}

/// The text on one line, without the control characters that would drive a terminal or reorder the line.
pub fn one_line(text: &str) -> String {
    let breaks = |character: char| character.is_whitespace() || is_unprintable(character);
    text.split(breaks).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether a terminal would act on the character instead of showing it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let similarity = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    let best = candidates.into_iter().max_by(|left, right| similarity(left).total_cmp(&similarity(right)));
    best.filter(|candidate| similarity(candidate) > 0.75)
}

/// How many letters have to be added, dropped, replaced or swapped to make one word of the other.
pub fn edit_distance(left: &str, right: &str) -> usize {
    strsim::osa_distance(left, right)
}

/// A count with its noun: `1 document`, `2 documents`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Words a connector's estimate of the time left, unless that is too short to mention.
pub fn time_left(duration: std::time::Duration) -> Option<String> {
    let minutes = duration.as_secs() / 60;
    let time = match minutes {
        0..5 => return None,
        5..120 => counted(minutes, "minute"),
        120..2880 => counted(minutes.div_ceil(60), "hour"),
        _ => counted(minutes.div_ceil(1440), "day"),
    };
    Some(format!("the rest will take about {time} within the service's limits; what has been read is searchable"))
}

/// At most `bytes` of the text, with `…` if there was more.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// The SHA-256 of some bytes, in lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
