//! Reading one commit of a folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::document::Document;
use tantivy::{
    DocAddress, DocSet, Index, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError, Term,
    directory::error::OpenReadError,
    schema::{IndexRecordOption, Value},
};

use super::{
    INDEX_FOLDER,
    directory::IndexFolder,
    schema::{FIELDS, Payload},
    segment::Segment,
    vectors::IndexCache,
};
use crate::{
    Candidate, ChunkedDocument, Place, Result, StoreError,
    chunked::Head,
    ledger::{Arrivals, Pointers},
};

/// How often to start again when a merge deletes a segment between our reading its name and opening it.
const OPEN_ATTEMPTS: usize = 20;

/// One commit of an embedded store. Later commits do not change it.
pub(crate) struct EmbeddedCommit {
    pub(super) searcher: Searcher,
    pub(super) segments: Vec<Segment>,
    pub(super) folder: PathBuf,
    pub(super) vector_index: IndexCache,
    pub(super) pointers: Pointers,
}

impl EmbeddedCommit {
    pub(super) fn open(folder: PathBuf) -> Result<Option<Self>> {
        let mut attempts = 1..=OPEN_ATTEMPTS;
        loop {
            let Some(payload) = Payload::read(&folder)? else { return Ok(None) };
            let outcome = open_index(&folder.join(INDEX_FOLDER), &Arc::new(payload.ledger.arrivals.clone()));
            let vanished = matches!(outcome, Err(TantivyError::OpenReadError(OpenReadError::FileDoesNotExist(_))));
            if !vanished || attempts.next().is_none() {
                let (searcher, segments) = outcome?;
                return Ok(Some(Self {
                    searcher,
                    segments,
                    folder,
                    vector_index: IndexCache::default(),
                    pointers: payload.ledger,
                }));
            }
        }
    }

    pub(super) fn candidate(&self, head: DocAddress, ordinal: u32, score: f32) -> Result<Candidate> {
        let segment = &self.segments[head.segment_ord as usize];
        let (date, likeness) = (segment.date(head.doc_id), segment.likeness(head.doc_id + ordinal));
        let scopes = segment.scopes(head.doc_id)?;
        let (tiebreak, generation) = (segment.tiebreak(head.doc_id), segment.generation(head.doc_id));
        Ok(Candidate {
            score,
            date,
            tiebreak,
            generation,
            scopes,
            audiences: segment.audiences(head.doc_id)?,
            likeness,
            place: head.into(),
            ordinal,
            fetched: None,
        })
    }

    pub(super) fn first_with(&self, term: &Term) -> Result<Option<DocAddress>> {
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

    pub(super) fn read_document(&self, address: DocAddress, whole: bool) -> Result<ChunkedDocument> {
        let (Head { description, placement, chunks, .. }, mut text) = self.read_head(address)?;
        let mut starts = vec![0];
        for ordinal in 1..if whole { chunks } else { 1 } {
            starts.push(text.len());
            text = self.append_text(text, address, ordinal..ordinal + 1)?;
        }
        Ok((Document { description, placement, text }, starts))
    }

    pub(super) fn document_with(&self, term: &Term) -> Result<Option<Document>> {
        self.first_with(term)?.map(|head| Ok(self.read_document(head, true)?.0)).transpose()
    }

    pub(super) fn read_head(&self, address: DocAddress) -> Result<(Head, String)> {
        let stored: TantivyDocument = self.searcher.doc(address)?;
        let head = stored.get_first(FIELDS.head).and_then(|value| value.as_bytes()).unwrap_or_default();
        Ok((serde_json::from_slice(head).map_err(StoreError::damaged)?, text_of(&stored).to_owned()))
    }

    pub(super) fn append_text(
        &self,
        mut text: String,
        head: DocAddress,
        ordinals: std::ops::Range<u32>,
    ) -> Result<String> {
        for ordinal in ordinals {
            text.push_str(text_of(&self.searcher.doc(DocAddress::new(head.segment_ord, head.doc_id + ordinal))?));
        }
        Ok(text)
    }
}

impl From<DocAddress> for Place {
    fn from(head: DocAddress) -> Self {
        Self((u128::from(head.segment_ord) << 32 | u128::from(head.doc_id)).to_be_bytes())
    }
}

impl From<Place> for DocAddress {
    fn from(place: Place) -> Self {
        let number = u128::from_be_bytes(place.0);
        Self::new((number >> 32) as u32, number as u32)
    }
}

fn open_index(folder: &Path, arrivals: &Arc<Arrivals>) -> tantivy::Result<(Searcher, Vec<Segment>)> {
    let index = Index::open(IndexFolder::read_only(folder)?)?;
    let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
    let segments = searcher
        .segment_readers()
        .iter()
        .map(|reader| Segment::open(reader, arrivals))
        .collect::<tantivy::Result<_>>()?;
    Ok((searcher, segments))
}

fn text_of(stored: &TantivyDocument) -> &str {
    stored.get_first(FIELDS.text).and_then(|value| value.as_str()).unwrap_or_default()
}
