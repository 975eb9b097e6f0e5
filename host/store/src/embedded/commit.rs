//! Reading one commit of a folder.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{access::InstanceAccess, diagnostic::Diagnostic, document::Document, time::TimeRange};
use tantivy::{
    DocAddress, DocSet, Index, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError, Term,
    directory::error::OpenReadError,
    schema::{IndexRecordOption, Value},
};

use super::{
    INDEX_FOLDER, census,
    directory::IndexFolder,
    keyword, listing,
    schema::{FIELDS, Payload, key_term},
    segment::Segment,
    terms,
    vectors::{FolderEmbedding, FolderVectors, IndexCache, VectorFolder},
};
use crate::{
    Candidate, Census, ChunkId, ChunkedDocument, DocumentKey, Embedding, Entry, KeywordQuery, Place, Result,
    StoreError, StoredChunk, Vectors,
    backend::{Commit, Documents, Target, downcast, downcast_commit},
    chunked::Head,
    error::guarded,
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
    pointers: Pointers,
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
            likeness,
            place: head.into(),
            ordinal,
            fetched: None,
        })
    }

    fn first_with(&self, term: &Term) -> Result<Option<DocAddress>> {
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

    fn read_document(&self, address: DocAddress, whole: bool) -> Result<ChunkedDocument> {
        let (Head { description, placement, chunks, .. }, mut text) = self.read_head(address)?;
        let mut starts = vec![0];
        for ordinal in 1..if whole { chunks } else { 1 } {
            starts.push(text.len());
            text = self.append_text(text, address, ordinal..ordinal + 1)?;
        }
        Ok((Document { description, placement, text }, starts))
    }

    fn document_with(&self, term: &Term) -> Result<Option<Document>> {
        self.first_with(term)?.map(|head| Ok(self.read_document(head, true)?.0)).transpose()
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

impl Commit for EmbeddedCommit {
    fn pointers(&self) -> Pointers {
        self.pointers.clone()
    }

    fn totals(&self) -> (u64, u64) {
        (self.pointers.document_count, self.searcher.num_docs())
    }

    fn visible_chunks(&self, access: &InstanceAccess) -> Result<u64> {
        self.segments.iter().map(|segment| Ok(segment.gate(Some(access))?.chunks())).sum()
    }

    fn search(&self, targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>> {
        keyword::search(&downcast(targets), query, top_k)
    }

    fn find(&self, id: ChunkId) -> Result<Option<Candidate>> {
        let Some(head) = self.first_with(&key_term(id.document))? else { return Ok(None) };
        if id.ordinal >= self.read_head(head)?.0.chunks {
            return Ok(None);
        }
        self.candidate(head, id.ordinal, 1.0).map(Some)
    }

    fn read(&self, candidate: &Candidate, whole: bool) -> Result<StoredChunk> {
        let address = candidate.place.into();
        let (head, first_text) = self.read_head(address)?;
        let text = match candidate.ordinal {
            _ if whole => self.append_text(first_text, address, 1..head.chunks)?,
            0 => first_text,
            ordinal => self.append_text(String::new(), address, ordinal..ordinal + 1)?,
        };
        Ok(head.into_chunk(candidate.ordinal, text))
    }

    fn read_chunked<'a>(&'a self, places: &'a [Place], whole: bool) -> Documents<'a> {
        Box::new(places.iter().map(move |place| guarded(|| self.read_document((*place).into(), whole).map(Some))))
    }

    fn document(&self, key: DocumentKey) -> Result<Option<Document>> {
        self.document_with(&key_term(key))
    }

    fn document_with_file(&self, file_key: &str) -> Result<Option<Document>> {
        self.document_with(&Term::from_field_text(FIELDS.file, file_key))
    }

    fn for_each_document(&self, visit: &mut dyn FnMut(ChunkedDocument) -> Result<()>) -> Result<()> {
        for (number, segment) in (0..).zip(&self.segments) {
            for head in guarded(|| Ok(segment.heads().collect::<Vec<_>>()))? {
                visit(guarded(|| self.read_document(DocAddress::new(number, head), true))?)?;
            }
        }
        Ok(())
    }

    fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        listing::entries(&self.segments, access, dates)
    }

    fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        census::take(&self.segments, access)
    }

    fn problems(&self, access: Option<&InstanceAccess>) -> Result<BTreeMap<String, u64>> {
        terms::problems(&self.segments, access)
    }

    fn frequency(&self, term: &str, access: &InstanceAccess) -> Result<(u64, u64)> {
        let term = Term::from_field_text(FIELDS.content, term);
        let counts = self.segments.iter().map(|segment| segment.gate(Some(access))?.chunks_with(&term));
        Ok((counts.sum::<Result<u64>>()?, self.visible_chunks(access)?))
    }

    fn completions(&self, start: &str, access: &InstanceAccess, count: usize) -> Result<Vec<(String, u64)>> {
        terms::completions(&self.segments, start, access, count)
    }

    fn may_have_vectors(&self) -> bool {
        VectorFolder::of(&self.folder).exists()
    }

    fn vectors<'a>(&self, commits: &[&'a dyn Commit], model: Option<u64>) -> Vec<Result<Box<dyn Vectors + 'a>>> {
        commits.iter().map(|commit| Ok(Box::new(FolderVectors::open(downcast_commit(*commit), model)?) as _)).collect()
    }

    fn embedding(self: Arc<Self>, model: u64) -> Result<Option<Box<dyn Embedding>>> {
        Ok(guarded(|| FolderEmbedding::begin(&self.folder, model))?.map(|pass| Box::new(pass) as _))
    }

    fn has_sound_vectors(&self) -> bool {
        VectorFolder::of(&self.folder).is_sound()
    }

    fn embedding_problems(&self) -> Vec<Diagnostic> {
        VectorFolder::of(&self.folder).problems()
    }

    fn set_embedding_problems(&self, problems: &[Diagnostic]) -> Result<()> {
        Ok(VectorFolder::of(&self.folder).set_problems(problems)?)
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
