//! A document cut into chunks, with all that an index is to find it by.

use std::{borrow::Cow, ops::Range};

use autorag_model::{
    details::{PartKind, split_by_parts},
    document::{Description, Document, Placement},
    file::Problem,
};
use serde::{Deserialize, Serialize};

use crate::{
    ChunkId, DocumentKey, StoredChunk,
    analysis::{QUOTED_TEXT, title_of},
    chunker,
    model_text::ModelText,
};

/// How much of the title each chunk after the first repeats.
const MAX_REPEATED_TITLE_BYTES: usize = 512;

/// All of a document but its text. It is stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub description: Description,
    pub placement: Placement,
    pub chunks: u32,
    /// See [`Arrivals`](crate::ledger::Arrivals).
    #[serde(default, skip_serializing_if = "crate::ledger::is_default")]
    pub generation: u64,
    /// Where each chunk starts in the text, if any of the text comes from a file or is not the author's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starts: Vec<usize>,
}

impl Head {
    pub(crate) fn into_chunk(self, ordinal: u32, text: String) -> StoredChunk {
        let start = self.starts.get(ordinal as usize).copied();
        StoredChunk {
            start: start.unwrap_or(0),
            id: ChunkId { document: DocumentKey::of(&self.description.id), ordinal },
            location: start.and_then(|start| self.description.location_at(start)),
            description: self.description,
            labels: self.placement.labels,
            chunk_count: self.chunks,
            text,
        }
    }

    /// Takes the text of the chunk with this ordinal.
    pub(crate) fn model_text<'a>(&'a self, ordinal: u32, text: &'a str) -> ModelText<'a> {
        let start = self.starts.get(ordinal as usize).copied().unwrap_or(0);
        ModelText { description: &self.description, chunks: self.chunks, start, text }
    }

    /// The terms by which `label:` finds the document: its own labels, and one for each problem of its files.
    pub(crate) fn label_terms(&self) -> impl Iterator<Item = [u8; 16]> {
        let problems = self.problems().map(|(problem, _)| problem);
        let own = self.placement.labels.iter().map(|label| label_term(label));
        own.chain(problems.map(|problem| label_term(&problem.label())))
    }

    /// The keys of its files, by which their text is found again.
    pub(crate) fn file_keys(&self) -> impl Iterator<Item = &str> {
        self.description.files.iter().filter_map(|file| file.key.as_deref())
    }

    /// A [`problem_term`] for each file that has a problem.
    pub(crate) fn problem_terms(&self) -> impl Iterator<Item = String> {
        self.problems().map(|(problem, gave_text)| problem_term(problem, gave_text))
    }

    /// Each problem, and whether there is text in spite of it. Blanked secrets count once for the document.
    fn problems(&self) -> impl Iterator<Item = (Problem, bool)> {
        let Description { files, is_redacted, .. } = &self.description;
        let holds_files = |index: usize| files.get(index + 1).is_some_and(|next| next.parent == 1);
        let of_files = (files.iter().enumerate()).filter_map(move |(index, file)| {
            Some((file.outline.problem?, !file.text.is_empty() || holds_files(index)))
        });
        of_files.chain(is_redacted.then_some((Problem::Secret, true)))
    }
}

pub(crate) struct Chunked {
    pub key: DocumentKey,
    pub head: Head,
    pub text: String,
    ranges: Vec<Range<usize>>,
}

impl Chunked {
    pub(crate) fn new(document: Document, max_chunk_chars: usize, generation: u64) -> Self {
        let ranges = chunker::chunk_document(&document.description, &document.text, max_chunk_chars);
        Self::cut(document, ranges, generation)
    }

    /// The document in chunks that have been worked out before.
    pub(crate) fn cut(
        Document { description, placement, text }: Document,
        ranges: Vec<Range<usize>>,
        generation: u64,
    ) -> Self {
        let needs_starts = description.breaks().next().is_some() || !description.parts.is_empty();
        let starts = ranges.iter().filter(|_| needs_starts).map(|range| range.start).collect();
        let key = DocumentKey::of(&description.id);
        Self {
            key,
            head: Head { description, placement, chunks: ranges.len() as u32, generation, starts },
            text,
            ranges,
        }
    }

    pub(crate) fn chunk(&self, ordinal: u32) -> &str {
        &self.text[self.ranges[ordinal as usize].clone()]
    }

    /// The texts whose words find a chunk. No phrase runs from one into the next.
    pub(crate) fn searched(&self, ordinal: u32) -> impl Iterator<Item = Cow<'_, str>> {
        let Description { title, keywords, parts, files, .. } = &self.head.description;
        let (title, keywords) = match ordinal {
            0 => (title.as_str(), keywords.as_slice()),
            _ => (&title[..title.floor_char_boundary(MAX_REPEATED_TITLE_BYTES)], &[][..]),
        };
        let pieces = split_by_parts(parts, self.chunk(ordinal), self.ranges[ordinal as usize].start);
        let pieces = pieces.into_iter().map(|(kind, piece)| match kind {
            Some(PartKind::Quotation | PartKind::Signature) => Cow::Owned([QUOTED_TEXT, piece].concat()),
            Some(PartKind::Header) | None => Cow::Borrowed(piece),
        });
        let own = &self.ranges[ordinal as usize];
        let of_files = files.first().map_or(own.end, |file| file.start.clamp(own.start, own.end))..own.end;
        let pieces = pieces.chain(crate::line_ends::joined_words(&self.text, of_files).map(Cow::Owned));
        [title_of(title, self.chunk(ordinal))].into_iter().chain(keywords.iter().map(Cow::from)).chain(pieces)
    }
}

/// The term by which the files with a problem are counted.
pub(crate) fn problem_term(problem: Problem, gave_text: bool) -> String {
    format!("{}:{}", if gave_text { "part" } else { "all" }, problem.key())
}

/// The term by which `label:` finds a label.
pub(crate) fn label_term(label: &str) -> [u8; 16] {
    xxhash_rust::xxh3::xxh3_128(label.trim_start_matches('#').to_lowercase().as_bytes()).to_le_bytes()
}
