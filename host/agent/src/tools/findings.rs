//! What `grep` and `find_definition` share: places in documents, paged by document or within one.

use autorag_model::{diagnostic::Diagnostic, error::Error, text::counted};
use autorag_search::{Deadline, Scanned, Visible};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Answer,
    arguments::{self, Selection},
    document::{PAGE_BYTES, cursor_at, offset_of},
    fitting, json_size,
};
use crate::{reader::Reader, summary::DocumentSummary, text::Text};

/// How much one document may take when there are others, and when it alone was asked about.
const AMONG_OTHERS: PageBudget = PageBudget { items: 5, bytes: PAGE_BYTES / 4 };
const ALONE: PageBudget = PageBudget { items: 100, bytes: PAGE_BYTES };

/// The documents in which something was found, newest first.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Findings<T> {
    /// The documents.
    pub documents: Vec<DocumentFindings<T>>,
    /// How to go on, if more documents match or have not been read yet.
    pub next_cursor: Option<String>,
    /// Whether the call's time was up before all documents were read.
    pub timed_out: bool,
    /// Why documents may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// What was found in one document.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DocumentFindings<T> {
    /// The document, by the chunk of its first match.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// In the document's order.
    pub matches: Vec<T>,
    /// How to go on in this document, together with its `source`, if it may hold more.
    pub next_cursor: Option<String>,
}

pub(super) trait Finding: Serialize + JsonSchema + Send {
    fn write(&self, text: &mut Text);
}

#[derive(Clone, Copy)]
struct PageBudget {
    items: usize,
    bytes: usize,
}

/// Takes what is found in one document, as long as there is room.
pub(super) struct Collector<T> {
    /// The byte at which to start looking.
    pub from: usize,
    pub deadline: Deadline,
    room: PageBudget,
    found: Vec<T>,
    first: Option<usize>,
    resume: Option<usize>,
}

impl<T: Finding> Collector<T> {
    /// Takes what was found at a byte, and answers whether to look for more.
    pub(super) fn offer(&mut self, offset: usize, finding: T) -> bool {
        let size = json_size(&finding);
        if !self.found.is_empty() && (self.found.len() == self.room.items || size > self.room.bytes) {
            self.stop_at(offset);
            return false;
        }
        self.room.bytes = self.room.bytes.saturating_sub(size);
        self.first.get_or_insert(offset);
        self.found.push(finding);
        true
    }

    /// The most findings that it takes.
    pub(super) fn room(&self) -> usize {
        self.room.items
    }

    /// Says that the text from this byte on was not looked at.
    pub(super) fn stop_at(&mut self, offset: usize) {
        self.resume = Some(offset);
    }
}

impl Reader {
    /// Runs `find` on the document that `source` names, or without one on those of the selection.
    pub(super) fn findings<T: Finding>(
        &self,
        source: Option<&str>,
        selection: &Selection<'_>,
        find: impl Fn(&Visible<'_>, &mut Collector<T>) + Sync,
    ) -> Result<Findings<T>, Error> {
        let inspect = |document: &Visible<'_>, from, room, deadline| {
            let mut collector = Collector { from, deadline, room, found: Vec::new(), first: None, resume: None };
            find(document, &mut collector);
            collector.first.or(collector.resume).map(|first| DocumentFindings {
                document: DocumentSummary::of(document, document.chunk_at(first)),
                matches: collector.found,
                next_cursor: collector.resume.map(|offset| cursor_at(offset, &document.text)),
            })
        };
        if let Some(source) = source {
            let (document, _) = self.open(source)?.ok_or_else(Error::not_found)?;
            let from = selection.cursor.map_or(Ok(0), |cursor| offset_of(cursor, &document.text))?;
            let documents = inspect(&document, from, ALONE, arguments::deadline(self)).into_iter().collect();
            return Ok(Findings { documents, next_cursor: None, timed_out: false, diagnostics: Vec::new() });
        }
        let scan = selection.scan(self, true)?;
        let mut scanned = self.scan(&scan, |document| inspect(document, 0, AMONG_OTHERS, scan.deadline.clone()));
        let (documents, next_cursor) = one_answer(&mut scanned);
        Ok(Findings { documents, next_cursor, timed_out: scanned.is_out_of_time, diagnostics: scanned.diagnostics })
    }
}

/// Takes what fits into one answer, with the cursor that follows it.
pub(super) fn one_answer<T: Serialize>(scanned: &mut Scanned<T>) -> (Vec<T>, Option<String>) {
    let shown = fitting(scanned.found.iter().map(|(_, item)| item));
    if shown < scanned.found.len() {
        (scanned.next, scanned.is_out_of_time) = (Some(scanned.found[shown - 1].0), false);
    }
    let items = scanned.found.drain(..shown).map(|(_, item)| item).collect();
    (items, scanned.next.map(|position| position.to_string()))
}

/// The first line of a scan's answer, and how to go on.
pub(super) fn write_extent(text: &mut Text, documents: usize, cursor: Option<&str>, timed_out: bool) {
    text.heading(match (documents, cursor) {
        (0, None) => "No document matches.".to_owned(),
        (0, Some(_)) => "No document matches so far.".to_owned(),
        _ => format!("{}, newest first:", counted(documents as u64, "document")),
    });
    text.more(if timed_out { "the time was up before older ones were read" } else { "more documents match" }, cursor);
}

impl<T: Finding> Answer for Findings<T> {
    fn write(&self, text: &mut Text) {
        for (number, found) in (1..).zip(&self.documents) {
            found.document.write(text, &format!("[{number}] "), "");
            found.matches.iter().for_each(|finding| finding.write(text));
            if let Some(cursor) = &found.next_cursor {
                text.notice(format!(
                    "Cut: [{number}] may hold more. For those, repeat the call with \"source\": {:?}, \"cursor\": \"{cursor}\".",
                    found.document.source
                ));
            }
        }
        write_extent(text, self.documents.len(), self.next_cursor.as_deref(), self.timed_out);
        text.diagnostics(&self.diagnostics);
    }
}
