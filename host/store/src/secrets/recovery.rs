//! The one-time codes that services hand out for a lost second factor.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{is_placeholder, names::Name, regex};

/// How far into a text it has to say what the codes are.
const OPENING_BYTES: usize = 200;

/// A list of codes, with what the service says about them, is no longer than this.
const MAX_BYTES: usize = 4 << 10;
const MIN_LINES: usize = 4;
const MIN_CODE_BYTES: usize = 8;

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i-u:(recovery|backup|verification)[-_ ]?codes|recovery[-_ ]?(code|key)|emergency[-_ ]kit)|(복구|백업) ?코드",
    )
});

/// Whether it is a short file of codes. If its name says so, one code is enough.
pub(super) fn is_code_file(name: &Name, text: &str) -> bool {
    let is_named = MENTION.is_match(name.as_str());
    text.len() <= MAX_BYTES && (!codes("", text).is_empty() || (is_named && !code_lines(text).is_empty()))
}

/// The codes near the start of a text whose title or opening says that it lists some.
pub(super) fn codes(title: &str, text: &str) -> Vec<Range<usize>> {
    if !MENTION.is_match(title) && !MENTION.is_match(&text[..text.floor_char_boundary(OPENING_BYTES)]) {
        return Vec::new();
    }
    let lines = code_lines(&text[..text.floor_char_boundary(MAX_BYTES)]);
    if lines.len() < MIN_LINES { Vec::new() } else { lines }
}

/// The lines that hold only codes, perhaps numbered, with bullets or in columns.
fn code_lines(text: &str) -> Vec<Range<usize>> {
    const PATTERN: &str = r"(?mRx)^[\ \t>*•`-]*(
        (?: (?:[0-9]{1,2}[.)][\ \t]+)?
            (?: [0-9]{3,}(?:\ [0-9]{3,})+ | [A-Z0-9]{4}(?:\ [A-Z0-9]{4})+ | (?:A3-)?[[:alnum:]]{4,}(?:-[[:alnum:]]{4,})* )
            (?: [\ \t]{2,} | \t | `?\ ?$ ) )+
    )$";
    static LINE: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
    let is_code = |code: &str| {
        // The digits of a list's number do not count.
        let own = code.split_once(['.', ')']).map_or(code, |(_, own)| own).trim();
        own.len() >= MIN_CODE_BYTES
            && own.contains(|character: char| character.is_ascii_digit())
            && !is_placeholder(own)
    };
    let lines = LINE.captures_iter(text).filter_map(|found| found.get(1));
    lines.filter(|line| is_code(line.as_str())).map(|line| line.range()).collect()
}
