//! Words that a line end may have broken. A page does not say whether it did, so they are indexed both ways.

use std::ops::Range;

/// How much of each side is taken: any word, and enough of a script without spaces for a phrase.
const MAX_SIDE_CHARS: usize = 32;
const MAX_UNSPACED_CHARS: usize = 6;

/// For each line end in `range` that follows a hyphen in a word, or lies between two letters of a script that breaks
/// its lines anywhere, both sides as one word.
pub(crate) fn joined_words(text: &str, range: Range<usize>) -> impl Iterator<Item = String> {
    memchr::memchr_iter(b'\n', &text.as_bytes()[range.clone()]).filter_map(move |at| {
        let (before, after) = (&text[..range.start + at], &text[range.start + at + 1..]);
        let (before, is_letter, most): (_, fn(&char) -> bool, _) = match before.strip_suffix(['-', '‐', '\u{AD}']) {
            Some(before) => (before, |character| character.is_alphabetic(), MAX_SIDE_CHARS),
            None => (before, breaks_anywhere, MAX_UNSPACED_CHARS),
        };
        let start: usize = before.chars().rev().take_while(is_letter).take(most).map(char::len_utf8).sum();
        let end: usize = after.chars().take_while(is_letter).take(most).map(char::len_utf8).sum();
        (start > 0 && end > 0).then(|| [&before[before.len() - start..], &after[..end]].concat())
    })
}

/// Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
fn breaks_anywhere(character: &char) -> bool {
    matches!(character, '\u{E01}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17D3}')
        || matches!(character, '\u{3041}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '가'..='힣')
}

#[test]
fn only_a_hyphen_or_an_unspaced_script_may_break_a_word() {
    let text = "the land-\nlord and\nhis ЗЕМ-\nЛЯ, 3-\n4 큰 회의\n실에서 東\n京\n\n都 -\nx";
    assert_eq!(Vec::from_iter(joined_words(text, 0..text.len())), ["landlord", "ЗЕМЛЯ", "회의실에서", "東京"]);
    assert_eq!(Vec::from_iter(joined_words(text, 0..10)), ["landlord"]);
}
