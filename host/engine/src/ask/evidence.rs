//! A model's quotations, checked against the stored text. What a caller gets is the store's wording, not the model's.

use std::ops::Range;

use autorag_model::text::{nfc, one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Reader,
    tools::{DocumentSummary, text::line_at},
};

/// Fewer letters and digits than this stand in any document, and prove nothing.
const LEAST_CHARACTERS: usize = 4;

/// What a model says that a document says.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct Quote {
    /// The source of the document, as a tool gave it.
    pub source: String,
    /// One unbroken passage of it, copied word for word.
    pub excerpt: String,
}

/// A passage that does stand in a document.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// The passage, as it is stored.
    pub excerpt: String,
    /// The line in which it starts, or null if it is from the title.
    pub line_number: Option<usize>,
    /// Its document, by the chunk in which it starts.
    #[serde(flatten)]
    pub document: DocumentSummary,
}

impl Quote {
    /// `None` if the caller can see no such document, or the passage is not in it.
    pub(super) fn verify(&self, reader: &Reader) -> Option<Evidence> {
        let (document, _) = reader.open(&self.source).ok()??;
        let (text, title) = (&document.text, &document.description.title);
        let quoted = nfc(&self.excerpt);
        let in_text = locate(text, &quoted).or_else(|| locate(text, &without_gutters(&quoted)));
        let (excerpt, offset) = match in_text {
            Some(found) => (&text[found.clone()], Some(found.start)),
            None => (&title[locate(title, &quoted)?], None),
        };
        Some(Evidence {
            excerpt: excerpt.to_owned(),
            line_number: offset.map(|offset| line_at(text, offset)),
            document: DocumentSummary::of(&document, offset.map_or(0, |offset| document.chunk_at(offset))),
        })
    }
}

/// Finds a quotation whatever its line breaks, its case and the shape of its quotation marks and dashes.
fn locate(text: &str, quoted: &str) -> Option<Range<usize>> {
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
fn without_gutters(quoted: &str) -> String {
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
