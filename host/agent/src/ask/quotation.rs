//! Finds a quotation in the text that it is said to come from.

use std::ops::Range;

use autorag_model::text::one_line;

/// Fewer letters and digits than this stand in any document, and prove nothing.
const LEAST_CHARACTERS: usize = 4;

/// Finds a quotation whatever its line breaks, its case and the shape of its quotation marks and dashes.
pub(super) fn locate(text: &str, quoted: &str) -> Option<Range<usize>> {
    let quoted = quoted.trim_matches(|character: char| character.is_whitespace() || "…\"“”".contains(character));
    let quoted = quoted.trim_start_matches("...").trim_end_matches("...");
    let wanted: String = folded(quoted.trim()).map(|(_, character)| character).collect();
    let weight = |character: char| usize::from(character.is_alphanumeric()) * character.len_utf8().div_ceil(2);
    if wanted.chars().map(weight).sum::<usize>() < LEAST_CHARACTERS {
        return None;
    }
    let all: String = folded(text).map(|(_, character)| character).collect();
    let stands_alone = |at: &usize| !is_inside_a_word(&all, *at) && !is_inside_a_word(&all, at + wanted.len());
    let at = all.match_indices(&wanted).map(|(at, _)| at).find(stands_alone)?;
    let mut places = folded(text).skip(all[..at].chars().count()).take(wanted.chars().count()).map(|(place, _)| place);
    let first = places.next()?;
    Some(first.start..places.last().unwrap_or(first).end)
}

/// `840` is not a quotation of `1,840`, nor `paid` of `unpaid`.
fn is_inside_a_word(text: &str, at: usize) -> bool {
    match text.as_bytes().split_at(at) {
        ([.., left], [right, ..]) if left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric() => true,
        ([.., left, b',' | b'.'], [right, ..]) | ([.., left], [b',' | b'.', right, ..]) => {
            left.is_ascii_digit() && right.is_ascii_digit()
        }
        _ => false,
    }
}

/// The characters as they are compared, each with the bytes that it stands for.
fn folded(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut was_space = false;
    text.char_indices().filter_map(move |(at, character)| {
        let plain = match character {
            '‘' | '’' => '\'',
            '“' | '”' => '"',
            '‐'..='―' => '-',
            _ if character.is_whitespace() => ' ',
            _ => character.to_lowercase().next().unwrap_or(character),
        };
        let is_repeat = std::mem::replace(&mut was_space, plain == ' ') && plain == ' ';
        (!is_repeat).then(|| (at..at + character.len_utf8(), plain))
    })
}

/// The reading tools put a number before each line, which models copy.
pub(super) fn without_gutters(quoted: &str) -> String {
    let bare = |line| {
        str::trim_start(line).trim_start_matches(|it: char| it.is_ascii_digit()).strip_prefix('|').unwrap_or(line)
    };
    one_line(&quoted.lines().map(bare).collect::<Vec<_>>().join(" "))
}

#[test]
fn only_the_words_as_they_stand_are_a_quotation() {
    let text = "The bill is unpaid.\r\n\r\nWe’ll  quote 1840 — İn March. 예산은 확정했다";
    let found = |quoted: &str| locate(text, quoted).map(|range| &text[range]);
    assert_eq!(found("“…unpaid. we'll quote 1840 - in…”"), Some("unpaid.\r\n\r\nWe’ll  quote 1840 — İn"));
    assert_eq!(found(&without_gutters("1| is unpaid.\n2| \n3| We’ll")), Some("is unpaid.\r\n\r\nWe’ll"));
    assert_eq!(found("예산"), Some("예산"));
    assert_eq!(
        ["840 for tiles", "We ask 1", "We ask 1,"].map(|part| locate("We ask 1,840 for tiles", part)),
        [None, None, None]
    );
    for invented in ["paid.", "quote 184", "The bill is … quote", "The bill is paid", "is", "", "…"] {
        assert_eq!(found(invented), None, "{invented}");
    }
}
