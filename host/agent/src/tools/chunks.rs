//! `get_adjacent_chunks`.

use autorag_model::error::Error;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, Request,
    document::{cursor_at, page},
};
use crate::{
    reader::Reader,
    summary::{DocumentSummary, location},
    text::{Text, line_at, line_span},
};

/// The most chunks on each side.
const MAX_NEIGHBOURS: usize = 10;

/// The arguments of `get_adjacent_chunks`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GetAdjacentChunks {
    /// A source from any result: /<skill>/<instance>/chunks/<id>.
    pub source: String,
    /// How many chunks before it. The default is 1, and the most 10.
    pub before: Option<usize>,
    /// How many chunks after it. The default is 1, and the most 10.
    pub after: Option<usize>,
}

/// A chunk and its neighbours in its document.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdjacentChunks {
    /// The document.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// In the document's order.
    pub chunks: Vec<Chunk>,
    /// How many chunks the document has.
    pub total_chunks: usize,
    /// The chunk before the first one shown.
    pub previous_source: Option<String>,
    /// The chunk after the last one shown.
    pub next_source: Option<String>,
    /// Whether less is shown than was asked for and exists.
    pub truncated: bool,
    /// The cursor with which `get_document` goes on, if the chunk alone is longer than a page.
    pub next_cursor: Option<String>,
}

/// One chunk.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Chunk {
    /// Its name.
    pub source: String,
    /// Its place in the document, from 1.
    pub number: usize,
    /// The line in which it starts.
    pub start_line: usize,
    /// The line in which it ends.
    pub end_line: usize,
    /// The file or attachment that it comes from, with its page, slide or sheet.
    pub location: Option<String>,
    /// Its text.
    pub content: String,
}

impl Reader {
    /// A chunk with its neighbours, the nearest first as long as they fit a page.
    pub fn get_adjacent_chunks(&self, request: &GetAdjacentChunks) -> Result<AdjacentChunks, Error> {
        let (document, centre) = self.open(&request.source)?.ok_or_else(Error::not_found)?;
        let (text, total_chunks) = (document.text.as_str(), document.chunk_count());
        let lowest = centre.saturating_sub(request.before.unwrap_or(1));
        let highest = centre.saturating_add(request.after.unwrap_or(1)).min(total_chunks - 1);
        let fits = |first: usize, last: usize| {
            let joined = &text[document.chunk(first).start..document.chunk(last).end];
            page(joined).len() == joined.len()
        };
        let (mut first, mut last) = (centre, centre);
        for _ in 0..MAX_NEIGHBOURS {
            last += usize::from(last < highest && fits(first, last + 1));
            first -= usize::from(first > lowest && fits(first - 1, last));
        }

        let mut line = line_at(text, document.chunk(first).start);
        let read = |ordinal: usize| {
            let content = page(&text[document.chunk(ordinal)]);
            let [start_line, end_line] = line_span(line, content);
            line += content.matches('\n').count();
            let (source, location) = (document.source(ordinal), location(&document, document.chunk(ordinal).start));
            Chunk { source, number: ordinal + 1, start_line, end_line, location, content: content.to_owned() }
        };
        let chunks: Vec<Chunk> = (first..=last).map(read).collect();
        let is_whole = fits(centre, centre);
        Ok(AdjacentChunks {
            document: DocumentSummary::of(&document, centre),
            total_chunks,
            previous_source: first.checked_sub(1).map(|ordinal| document.source(ordinal)),
            next_source: (last + 1 < total_chunks).then(|| document.source(last + 1)),
            truncated: (first, last) != (lowest, highest) || !is_whole,
            next_cursor: (!is_whole).then(|| cursor_at(document.chunk(centre).start + chunks[0].content.len(), text)),
            chunks,
        })
    }
}

impl Request for GetAdjacentChunks {
    const NAME: &'static str = "get_adjacent_chunks";
    const DESCRIPTION: &'static str = "Read the chunk that a source names with the chunks before and after it in the \
        same document. Cheaper than get_document for a hit in a long document.";
    type Answer = AdjacentChunks;

    fn run(&self, reader: &Reader) -> Result<AdjacentChunks, Error> {
        reader.get_adjacent_chunks(self)
    }
}

impl Answer for AdjacentChunks {
    fn write(&self, text: &mut Text) {
        let [first, last] =
            [self.chunks.first(), self.chunks.last()].map(|chunk| chunk.map_or(0, |chunk| chunk.number));
        text.heading(format!("Chunks {first}-{last} of {}:", self.total_chunks));
        self.document.write(text, "", "");
        for chunk in &self.chunks {
            text.item(format_args!("[chunk {}] {}", chunk.number, chunk.source));
            if chunk.source != self.document.source {
                text.cite(&chunk.source);
            }
            text.field("in", chunk.location.as_deref().unwrap_or_default());
            text.lines(chunk.start_line, '|', &chunk.content);
        }
        if let Some(cursor) = &self.next_cursor {
            text.notice(format!("Cut: the chunk is long. To go on, call get_document with \"cursor\": \"{cursor}\"."));
        } else if self.truncated {
            text.notice("Cut: no more chunks fit into one answer. To go on, call again with a source below.");
        }
        for (side, source) in [("before", &self.previous_source), ("after", &self.next_source)] {
            source.iter().for_each(|source| text.notice(format!("The chunk {side} these is {source}")));
        }
    }
}
