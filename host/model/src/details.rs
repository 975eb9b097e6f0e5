//! What a connector may know of a document beside its text: its thread, whose words are whose, and its original.

use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use serde::{Deserialize, Serialize};

/// What ties a document to others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// The documents of an instance that share this key are one thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// What others call it when they answer it, in any instance: a mail's `Message-ID`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The references that it answers, from the thread's first to its parent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<String>,
    /// The documents of an instance that share this key follow one another in time, as in a channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<String>,
}

impl Thread {
    /// Whether nothing ties the document to others.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a part of a text is, other than the author's own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PartKind {
    /// Names of people and files.
    Header,
    /// What someone else wrote before.
    Quotation,
    /// What stands under each of the author's or the list's messages.
    Signature,
}

/// Some bytes of a text that are not the author's own words: their kind, their start and their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part(pub PartKind, pub usize, pub usize);

/// Whether the parts are in order, do not overlap, and start and end at characters of the text.
pub fn parts_fit(parts: &[Part], text: &str) -> bool {
    let bounds = || parts.iter().flat_map(|Part(_, start, end)| [*start, *end]);
    bounds().is_sorted() && bounds().all(|offset| text.is_char_boundary(offset))
}

/// Cuts `piece`, which starts at `start` in its document's text, where the parts do. The author's own have no kind.
pub fn split_by_parts<'a>(parts: &[Part], piece: &'a str, start: usize) -> Vec<(Option<PartKind>, &'a str)> {
    let within = |offset: usize| piece.floor_char_boundary(offset.saturating_sub(start));
    let later = &parts[parts.partition_point(|part| part.2 <= start)..];
    let mut ranges: Vec<(Option<PartKind>, Range<usize>)> = Vec::new();
    let mut done = 0;
    for Part(kind, from, to) in later.iter().take_while(|part| part.1 < start + piece.len()) {
        let (from, to) = (within(*from).max(done), within(*to).max(done));
        ranges.extend([(None, done..from), (Some(*kind), from..to)]);
        done = to;
    }
    ranges.push((None, done..piece.len()));
    ranges.into_iter().filter(|(_, range)| !range.is_empty()).map(|(kind, range)| (kind, &piece[range])).collect()
}

/// The author's own words in such a piece, as paragraphs.
pub fn own_words(parts: &[Part], piece: &str, start: usize) -> String {
    let own = split_by_parts(parts, piece, start).into_iter().filter(|(kind, _)| kind.is_none());
    own.map(|(_, text)| text.trim()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// What its connector needs to read a document's original again. Nobody else is shown it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// By this the connector tells that the original has not become another.
    pub fingerprint: String,
    /// Where it lay. That may change without the document changing, so it counts in no comparison.
    pub hint: String,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.fingerprint.hash(hasher);
    }
}

/// Asks a connector for an original.
#[derive(Clone, Copy, Debug)]
pub struct OriginalRequest<'a> {
    /// The document's id.
    pub id: &'a str,
    /// What the connector gave with it.
    pub origin: &'a Origin,
    /// The name of an attachment, in place of the document itself.
    pub attachment: Option<&'a str>,
}

#[test]
fn a_piece_is_cut_where_the_parts_are() {
    let text = "From: a\n\n> old\nnew\n-- \nAva";
    let parts = [Part(PartKind::Header, 0, 7), Part(PartKind::Quotation, 9, 15), Part(PartKind::Signature, 19, 26)];
    assert!(parts_fit(&parts, text) && !parts_fit(&parts, "short") && !parts_fit(&[parts[1], parts[0]], text));
    assert_eq!(own_words(&parts, text, 0), "new");
    let expected = [(Some(PartKind::Quotation), "ld\n"), (None, "new\n"), (Some(PartKind::Signature), "--")];
    assert_eq!(split_by_parts(&parts, &text[12..21], 12), expected);
}
