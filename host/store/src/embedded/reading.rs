//! Answers the store's reads from a commit in a folder.

use std::{collections::BTreeMap, sync::Arc};

use autorag_model::{
    access::InstanceAccess,
    diagnostic::Diagnostic,
    document::{Description, Document},
    time::TimeRange,
};
use tantivy::{DocAddress, Term, collector::DocSetCollector, query::TermQuery, schema::IndexRecordOption::Basic};

use crate::{
    Breakdown, Candidate, Census, ChunkId, ChunkedDocument, Counts, DocumentKey, Embedding, Entry, KeywordQuery, Place,
    Result, StoredChunk, Vectors,
    backend::{Commit, Documents, Target, downcast, downcast_commit},
    embedded::{
        EmbeddedCommit, census, keyword, listing,
        schema::{FIELDS, key_term},
        terms,
        vectors::{FolderEmbedding, FolderVectors, VectorFolder},
    },
    error::guarded,
    ledger::Pointers,
    query::Clause,
    threads::Linked,
};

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

    fn labelled(&self, term: &[u8; 16]) -> Result<Vec<Description>> {
        let heads = self
            .searcher
            .search(&TermQuery::new(Term::from_field_bytes(FIELDS.label, term), Basic), &DocSetCollector)?;
        heads.into_iter().map(|head| Ok(self.read_head(head)?.0.description)).collect()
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

    fn chunks_with(&self, terms: &[&str], access: &InstanceAccess) -> Result<Vec<u64>> {
        let gates = self.segments.iter().map(|segment| segment.gate(Some(access))).collect::<Result<Vec<_>>>()?;
        let count = |term: Term| gates.iter().map(|gate| gate.chunks_with(&term)).sum();
        terms.iter().map(|term| count(Term::from_field_text(FIELDS.content, term))).collect()
    }

    fn count_matches(&self, access: &InstanceAccess, filter: &Clause, breakdown: Breakdown) -> Result<Counts> {
        listing::count(&self.segments, access, filter, breakdown)
    }

    fn linked(&self, access: &InstanceAccess, links: &[u64]) -> Result<Vec<Linked>> {
        listing::linked(&self.segments, access, links)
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
