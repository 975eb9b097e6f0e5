//! `get_document`.

use autorag_model::error::Error;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Answer, Request, arguments::bad_cursor};
use crate::{
    reader::Reader,
    summary::{DocumentSummary, location},
    text::{Text, line_at, line_span},
};

/// The most text of one page. Lines are limited too, because each gets a number.
pub(super) const PAGE_BYTES: usize = 24_000;
pub(super) const PAGE_LINES: usize = 1000;
const PAGE_LOCATIONS: usize = 30;

/// The arguments of `get_document`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GetDocument {
    /// A source from any result: /<skill>/<instance>/chunks/<id>.
    pub source: String,
    /// The first line to read. The default is 1.
    #[schemars(range(min = 1))]
    pub start_line: Option<usize>,
    /// The last line to read. The default is the document's last.
    #[schemars(range(min = 1))]
    pub end_line: Option<usize>,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// A document's text, or as much as fits. The pages of a document join to exactly its text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DocumentPage {
    /// The document.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// The text.
    pub content: String,
    /// The line in which it starts.
    pub start_line: usize,
    /// The line in which it ends.
    pub end_line: usize,
    /// How many lines the document has.
    pub total_lines: usize,
    /// The first and last line of the chunk that the source names.
    pub source_lines: [usize; 2],
    /// Where in `content` the text of a file, page, slide or sheet starts.
    pub locations: Vec<LocatedLine>,
    /// How to go on, if the page ends before what was asked for.
    pub next_cursor: Option<String>,
}

/// The line from which on the text comes from one place.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LocatedLine {
    /// Its number.
    pub line: usize,
    /// How one would cite it: `report.pdf, page 12`.
    pub location: String,
}

impl Reader {
    /// A document's text, whole or by lines, a page at a time.
    pub fn get_document(&self, request: &GetDocument) -> Result<DocumentPage, Error> {
        let (document, ordinal) = self.open(&request.source)?.ok_or_else(Error::not_found)?;
        let text = document.text.as_str();
        let total_lines = text.lines().count().max(1);
        let (first, last) = (request.start_line.unwrap_or(1), request.end_line.unwrap_or(usize::MAX));
        if !(1..=total_lines).contains(&first) {
            return Err(Error::argument("startLine", format!("give a line from 1 to {total_lines}")));
        }
        if last < first {
            return Err(Error::argument("endLine", format!("give a line from {first} on")));
        }
        let end = after_lines(text, last);
        let start = match &request.cursor {
            Some(cursor) => offset_of(cursor, text)?.min(end),
            None => after_lines(text, first - 1),
        };
        let mut breaks: Vec<usize> = document.description.breaks().filter(|offset| *offset > start).collect();
        let content = page(&text[start..breaks.get(PAGE_LOCATIONS).map_or(end, |offset| end.min(*offset))]);
        breaks.retain(|offset| *offset < start + content.len());
        let [start_line, end_line] = line_span(line_at(text, start), content);
        let locate = |offset: usize| {
            let line = start_line - 1 + line_at(content, offset - start);
            Some(LocatedLine { line, location: location(&document, offset)? })
        };
        let chunk = document.chunk(ordinal);
        Ok(DocumentPage {
            document: DocumentSummary::of(&document, ordinal),
            content: content.to_owned(),
            start_line,
            end_line,
            total_lines,
            source_lines: line_span(line_at(text, chunk.start), &text[chunk]),
            locations: [start].into_iter().chain(breaks).filter_map(locate).collect(),
            next_cursor: (start + content.len() < end).then(|| cursor_at(start + content.len(), text)),
        })
    }
}

/// Where the text goes on after so many lines.
fn after_lines(text: &str, lines: usize) -> usize {
    text.split_inclusive('\n').take(lines).map(str::len).sum()
}

/// As much of the start of the text as one answer takes: whole lines, unless the first is too long.
pub(super) fn page(text: &str) -> &str {
    let room = &text[..text.floor_char_boundary(PAGE_BYTES)];
    let room = &room[..after_lines(room, PAGE_LINES)];
    room.rfind('\n').filter(|_| room.len() < text.len()).map_or(room, |newline| &room[..=newline])
}

/// A cursor into one version of a text.
pub(super) fn cursor_at(offset: usize, text: &str) -> String {
    format!("{offset}-{:08x}", xxh3_64(text.as_bytes()) as u32)
}

pub(super) fn offset_of(cursor: &str, text: &str) -> Result<usize, Error> {
    let offset = cursor.split_once('-').and_then(|(offset, _)| offset.parse().ok()).ok_or_else(bad_cursor)?;
    if cursor_at(offset, text) != cursor {
        return Err(Error::argument("cursor", "the document has changed, or is another one; start again without it"));
    }
    text.is_char_boundary(offset).then_some(offset).ok_or_else(bad_cursor)
}

impl Request for GetDocument {
    const NAME: &'static str = "get_document";
    const DESCRIPTION: &'static str = "Read the document that a source belongs to, whole or by line range, with line \
        numbers. A long one comes in pages.";
    type Answer = DocumentPage;

    fn run(&self, reader: &Reader) -> Result<DocumentPage, Error> {
        reader.get_document(self)
    }
}

impl Answer for DocumentPage {
    fn write(&self, text: &mut Text) {
        let Self { start_line, end_line, total_lines, source_lines: [first, last], .. } = *self;
        text.heading(format!("Lines {start_line}-{end_line} of {total_lines}:"));
        self.document.write(text, "", "");
        for (number, line) in (start_line..).zip(self.content.split_inclusive('\n')) {
            let starting = self.locations.iter().filter(|located| located.line == number);
            starting.for_each(|located| text.field("in", &located.location));
            text.lines(number, '|', line);
        }
        let place = if self.content.ends_with('\n') { "after" } else { "inside" };
        text.more(&format!("the page ends {place} line {end_line}"), self.next_cursor.as_deref());
        if last < start_line || first > end_line {
            text.notice(format!("The chunk that this source names is in lines {first}-{last}."));
        }
    }
}
