//! Private keys in text: PEM, OpenSSH, PGP, PuTTY and OpenVPN.
//!
//! A key is found by its opening line and the long Base64 words after it. What stands between those words does not
//! matter, so it may be quoted, indented, escaped, on one line or cut off.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{is_random, regex};

/// The ends of the lines that open a key.
pub(super) const OPENINGS: [&str; 6] = [
    "PRIVATE KEY--",
    "PRIVATE KEY --",
    "PRIVATE KEY BLOCK--",
    "SECRET KEY BLOCK--",
    "Static key V1--",
    "Private-Lines:",
];

/// Room for a key's headers, or for what a log or a page break puts between its lines.
const MAX_GAP_BYTES: usize = 300;
const MIN_LINE_BYTES: usize = 32;

/// The shortest key, an Ed25519 key in PuTTY's format, has 48.
const MIN_KEY_BYTES: usize = 44;

/// Whether the text is laid out as a key, alone or with its certificates.
pub(super) fn looks_like_key_file(text: &str) -> bool {
    const PATTERN: &str = r"(?x)^(\#.*\n\s*)*(
        (-----?\ ?BEGIN\ |Bag\ Attributes)(?s:.*)----$ | PuTTY-User-Key-File- | AGE-SECRET-KEY-1[A-Z0-9]+\s*(\#|$)
    )";
    static KEY_FILE: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
    KEY_FILE.is_match(text)
}

/// The words of the key, if there is one, whose opening ends at `start`.
pub(super) fn body(text: &str, start: usize) -> Vec<Range<usize>> {
    // An escaped line break is matched so that its letter joins no word. Some encoders escape `/`, `+` and `=`.
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\\+[nrt]|(?:[A-Za-z0-9+/=]|\\+/|\\+u00(?:2[bBfF]|3[dD]))+"));
    // The closing line ends as the opening one does.
    let line = text[text.floor_char_boundary(start.saturating_sub(48))..start].rsplit("BEGIN").next();
    if line.is_some_and(|line| line.contains("END ")) {
        return Vec::new();
    }
    let (mut words, mut certain, mut key_bytes) = (Vec::new(), 0, 0);
    let mut last_end = start;
    for found in WORD.find_iter(&text[start..]) {
        let (word, range) = (found.as_str(), start + found.start()..start + found.end());
        if range.start - last_end > MAX_GAP_BYTES || word == "BEGIN" {
            break;
        }
        if word == "END" && text[..range.start].trim_end_matches(' ').ends_with('-') {
            certain = words.len();
            break;
        }
        let is_line = word.len() >= MIN_LINE_BYTES && is_random(word) && !is_path_or_name(word);
        let is_escape = word.starts_with('\\') && word.trim_start_matches('\\').len() == 1;
        if is_line || (!words.is_empty() && !is_escape) {
            words.push(range.clone());
        }
        if is_line {
            (certain, last_end) = (words.len(), range.end);
            // Documentation shows the start of a key, and then an ellipsis.
            let is_elided = ["...", "…"].iter().any(|dots| text[range.end..].starts_with(dots));
            key_bytes += if is_elided { 0 } else { word.len() };
        }
    }
    words.truncate(if key_bytes < MIN_KEY_BYTES { 0 } else { certain });
    words
}

/// Base64 has capitals throughout, and hex has no letter after `f`.
fn is_path_or_name(word: &str) -> bool {
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    capitals * 6 < word.len() && !word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
