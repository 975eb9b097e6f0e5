//! Reading one commit of a store.

mod census;
mod completion;
mod files;
mod keyword;
mod listing;
mod passage;
mod places;
mod plan;
mod segment;

use std::path::Path;

use autorag_model::{
    access::Scopes,
    document::{Description, Document},
    file::Location,
};
pub use census::Census;
pub use completion::Completions;
pub use keyword::Statistics;
pub use listing::{Entry, Place};
pub use passage::Passage;
pub use plan::KeywordQuery;
use tantivy::{
    DocAddress, DocSet, Index, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError,
    directory::{MmapDirectory, error::OpenReadError},
    schema::{IndexRecordOption, Value},
};

use self::segment::Segment;
use crate::{
    ChunkId, DocumentKey, Result, StoreError,
    index::{FIELDS, Head, Payload, ReadOnlyDirectory},
};

/// How often to start again when a merge deletes a segment between our reading its name and opening it.
const OPEN_ATTEMPTS: usize = 20;

/// A chunk that a retrieval method offers, before the access filter and before its text is read.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// How well it fits, by its method's own measure.
    pub score: f32,
    /// Its document's date in milliseconds, by which equal scores are ordered.
    pub date: Option<i64>,
    /// Its document's scopes.
    pub scopes: Scopes,
    /// The same for copies of its text, in any store. It is 0 if there is no text.
    pub likeness: u64,
    head: DocAddress,
    ordinal: u32,
}

impl Candidate {
    /// The same for all chunks of one document, within one snapshot.
    pub fn document(&self) -> (u32, u32) {
        (self.head.segment_ord, self.head.doc_id)
    }
}

/// A chunk with its text.
#[derive(Clone, Debug)]
pub struct StoredChunk {
    /// Its id.
    pub id: ChunkId,
    /// Its document's description.
    pub description: Description,
    /// Its document's labels.
    pub labels: Vec<String>,
    /// How many chunks its document has.
    pub chunk_count: u32,
    /// The file and page that it comes from.
    pub location: Option<Location>,
    /// Its text, or its whole document's.
    pub text: String,
}

/// One commit of a store. Later commits do not change it.
pub struct Snapshot {
    searcher: Searcher,
    segments: Vec<Segment>,
    document_count: u64,
}

impl Snapshot {
    pub(crate) fn open(folder: &Path) -> Result<Option<Self>> {
        let mut attempts = 1..=OPEN_ATTEMPTS;
        loop {
            let Some(payload) = Payload::read(folder)? else { return Ok(None) };
            let outcome = Self::open_commit(folder, &payload);
            let vanished = matches!(outcome, Err(TantivyError::OpenReadError(OpenReadError::FileDoesNotExist(_))));
            if !vanished || attempts.next().is_none() {
                return Ok(Some(outcome?));
            }
        }
    }

    fn open_commit(folder: &Path, payload: &Payload) -> tantivy::Result<Self> {
        let index = Index::open(ReadOnlyDirectory(MmapDirectory::open(folder)?))?;
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let segments = searcher.segment_readers().iter().map(Segment::open).collect::<tantivy::Result<_>>()?;
        Ok(Self { searcher, segments, document_count: payload.ledger.document_count })
    }

    /// The chunk with this id, as a candidate for the access filter.
    pub fn find(&self, id: ChunkId) -> Result<Option<Candidate>> {
        let Some(head) = self.head_of(id.document)? else { return Ok(None) };
        if id.ordinal >= self.read_head(head)?.0.chunks {
            return Ok(None);
        }
        self.candidate(head, id.ordinal, 1.0).map(Some)
    }

    /// Reads a candidate of this snapshot: its own text, or with `whole` its document's.
    pub fn read(&self, candidate: &Candidate, whole: bool) -> Result<StoredChunk> {
        let (head, first_text) = self.read_head(candidate.head)?;
        let text = match candidate.ordinal {
            _ if whole => self.append_text(first_text, candidate.head, 1..head.chunks)?,
            0 => first_text,
            ordinal => self.append_text(String::new(), candidate.head, ordinal..ordinal + 1)?,
        };
        let id = ChunkId { document: DocumentKey::of(&head.description.id), ordinal: candidate.ordinal };
        Ok(StoredChunk {
            id,
            location: head.location_of(candidate.ordinal),
            description: head.description,
            labels: head.placement.labels,
            chunk_count: head.chunks,
            text,
        })
    }

    pub(crate) fn document(&self, key: DocumentKey) -> Result<Option<Document>> {
        self.head_of(key)?.map(|head| self.read_document(head)).transpose()
    }

    /// Reads every document, whoever may see it.
    pub fn for_each_document(&self, mut visit: impl FnMut(Document) -> Result<()>) -> Result<()> {
        for (number, segment) in self.segments.iter().enumerate() {
            segment.heads().try_for_each(|head| visit(self.read_document(DocAddress::new(number as u32, head))?))?;
        }
        Ok(())
    }

    fn candidate(&self, head: DocAddress, ordinal: u32, score: f32) -> Result<Candidate> {
        let segment = &self.segments[head.segment_ord as usize];
        let (date, likeness) = (segment.date(head.doc_id), places::first(&segment.likenesses, head.doc_id + ordinal));
        Ok(Candidate { score, date, scopes: segment.scopes(head.doc_id)?, likeness, head, ordinal })
    }

    fn head_of(&self, key: DocumentKey) -> Result<Option<DocAddress>> {
        self.first_with(&key.term())
    }

    fn first_with(&self, term: &tantivy::Term) -> Result<Option<DocAddress>> {
        for (number, segment) in self.segments.iter().enumerate() {
            let terms = segment.reader.inverted_index(term.field())?;
            let Some(mut chunks) = terms.read_postings(term, IndexRecordOption::Basic)? else { continue };
            while chunks.doc() != TERMINATED && segment.reader.is_deleted(chunks.doc()) {
                chunks.advance();
            }
            if chunks.doc() != TERMINATED {
                return Ok(Some(DocAddress::new(number as u32, chunks.doc())));
            }
        }
        Ok(None)
    }

    fn read_document(&self, address: DocAddress) -> Result<Document> {
        let (Head { description, placement, chunks, .. }, first_text) = self.read_head(address)?;
        Ok(Document { description, placement, text: self.append_text(first_text, address, 1..chunks)? })
    }

    fn read_head(&self, address: DocAddress) -> Result<(Head, String)> {
        let stored: TantivyDocument = self.searcher.doc(address)?;
        let head = stored.get_first(FIELDS.head).and_then(|value| value.as_bytes()).unwrap_or_default();
        Ok((serde_json::from_slice(head).map_err(StoreError::damaged)?, text_of(&stored).to_owned()))
    }

    fn append_text(&self, mut text: String, head: DocAddress, ordinals: std::ops::Range<u32>) -> Result<String> {
        for ordinal in ordinals {
            text.push_str(text_of(&self.searcher.doc(DocAddress::new(head.segment_ord, head.doc_id + ordinal))?));
        }
        Ok(text)
    }
}

fn text_of(stored: &TantivyDocument) -> &str {
    stored.get_first(FIELDS.text).and_then(|value| value.as_str()).unwrap_or_default()
}
