//! What a model reads of a chunk.

use std::borrow::Cow;

use autorag_model::{
    details::{PartKind, split_by_parts},
    document::Description,
};

const MAX_TITLE_BYTES: usize = 256;

const REPLY_PREFIXES: [&str; 8] = ["re", "aw", "sv", "antw", "회신", "답장", "回复", "答复"];

/// A longer run of ASCII without a space is a link, a path or a key: many tokens and little meaning.
const MAX_WORD_BYTES: usize = 40;

/// A chunk that starts at `start` in a document of so many chunks.
pub(crate) struct ModelText<'a> {
    pub description: &'a Description,
    pub chunks: u32,
    pub start: usize,
    pub text: &'a str,
}

impl<'a> ModelText<'a> {
    /// The text to embed. It is empty if the chunk needs no vector.
    pub(crate) fn to_embed(&self) -> String {
        let (title, words) = self.title_and_words();
        if self.description.parts.is_empty() {
            return titled(title, &words);
        }
        let is_rule = |word: &str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_punctuation());
        let is_prose = |word: &&str| !word.is_ascii() || word.len() <= MAX_WORD_BYTES && !is_rule(word);
        let prose = words.split_whitespace().filter(is_prose).collect::<Vec<_>>().join(" ");
        titled(title, if prose.is_empty() { &words } else { &prose })
    }

    /// Headers, signatures and what a reply quotes say nothing of this document, and are half of a mailbox.
    pub(crate) fn title_and_words(&self) -> (&'a str, Cow<'a, str>) {
        let Description { title, parts, thread, .. } = self.description;
        if parts.is_empty() {
            return (short(title), self.text.trim().into());
        }
        // What a forward quotes may be nowhere else, so only a title that is surely a reply's counts.
        let prefix = title.split_once([':', '：']).and_then(|(prefix, _)| prefix.rsplit([']', ' ']).next());
        let is_reply = !thread.answers.is_empty()
            && prefix.is_some_and(|prefix| REPLY_PREFIXES.iter().any(|reply| prefix.eq_ignore_ascii_case(reply)));
        let is_kept = |kind: Option<PartKind>| kind.is_none() || kind == Some(PartKind::Quotation) && !is_reply;
        let kept = split_by_parts(parts, self.text, self.start).into_iter().filter(|(kind, _)| is_kept(*kind));
        let words =
            kept.map(|(_, piece)| piece.trim()).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n");
        // A title alone is nearer to a short query than any answer is, so it stands only for a mail with nothing else.
        (if words.is_empty() && self.chunks > 1 { "" } else { short(title) }, words.into())
    }
}

pub(crate) fn titled(title: &str, text: &str) -> String {
    let (title, text) = (short(title), text.trim());
    [title, if title.is_empty() || text.is_empty() { "" } else { "\n" }, text].concat()
}

pub(crate) fn short(title: &str) -> &str {
    title[..title.floor_char_boundary(MAX_TITLE_BYTES)].trim()
}
