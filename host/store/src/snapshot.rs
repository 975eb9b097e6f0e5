//! Reading a store.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use autorag_model::{
    access::InstanceAccess,
    diagnostic::Diagnostic,
    document::{Description, Document},
    file::{Extracted, Problem},
    time::TimeRange,
};

use crate::{
    Breakdown, Candidate, Census, ChunkId, ChunkedDocument, Completions, Counts, DocumentKey, Embedding, Entry,
    EntryPage, KeywordQuery, Place, Recency, Result, StoredChunk, Vectors, Withheld,
    analysis::quoted,
    backend::{Commit, Target},
    chunked::{label_term, problem_term},
    error::guarded,
    model_text,
    query::{completion::MOST_COMPLETIONS, rescoring},
};

/// A store as of a commit. An embedded one stays at that commit. One in a cluster may move on to a later commit
/// between two calls, and each call sees whole documents only.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Arc<dyn Commit>);

impl Snapshot {
    /// Adds the terms of this store that complete a word, from the chunks that the caller may see.
    pub fn complete(&self, completions: &mut Completions, access: &InstanceAccess) -> Result<()> {
        for (term, count) in guarded(|| self.0.completions(&completions.start, access, MOST_COMPLETIONS))? {
            *completions.chunks_with.entry(term).or_default() += count;
        }
        Ok(())
    }

    /// For each target, the best chunk of those of its documents that are among the `top_k` best of all, or copies of
    /// one. Denied documents never take a place, and BM25's statistics are those of what the caller may see in them all.
    ///
    /// # Panics
    /// If the targets are of different back ends.
    pub fn search(
        targets: &[(&Self, &InstanceAccess)],
        query: &KeywordQuery,
        top_k: usize,
    ) -> Vec<Result<Vec<Candidate>>> {
        let targets: Vec<Target<'_>> = targets.iter().map(|(snapshot, access)| (&*snapshot.0, *access)).collect();
        let depth = if query.ranks_by_proximity() { top_k.max(rescoring::DEPTH) } else { top_k };
        let mut found = targets.first().map(|(any, _)| any.search(&targets, query, depth)).unwrap_or_default();
        found.iter_mut().flatten().for_each(|hits| hits.truncate(top_k));
        found
    }

    /// How many documents and chunks there are, whoever may see them.
    pub fn totals(&self) -> (u64, u64) {
        self.0.totals()
    }

    /// Whether a caller may see any of its documents.
    pub fn shows_anything(&self, access: &InstanceAccess) -> Result<bool> {
        if access.is_unrestricted() {
            return Ok(self.totals().0 > 0);
        }
        guarded(|| Ok(self.0.visible_chunks(access)? > 0))
    }

    /// How many documents the source has that are not indexed, by reason.
    pub fn withheld(&self) -> BTreeMap<Withheld, u64> {
        self.0.pointers().withheld
    }

    /// Whether its connector has said that the source may forget what it once gave.
    pub fn is_only_copy(&self) -> bool {
        self.0.pointers().traits.only_copy
    }

    /// Whether some new documents are hidden from callers with denials, because their scopes may not be whole.
    pub fn has_unsettled(&self) -> bool {
        self.0.pointers().arrivals.has_unsettled()
    }

    /// The chunk with this id, as a candidate for the access filter. A caller does not find what is too new for it.
    pub fn find(&self, id: ChunkId, access: Option<&InstanceAccess>) -> Result<Option<Candidate>> {
        let found = guarded(|| self.0.find(id))?;
        let newest = access.and_then(|access| self.0.pointers().arrivals.newest_visible(access));
        Ok(found.filter(|found| newest.is_none_or(|newest| found.generation <= newest)))
    }

    /// Reads a candidate of this snapshot: its own text, or with `whole` its document's. Only a candidate from
    /// [`find`](Self::find) may be read whole.
    pub fn read(&self, candidate: &Candidate, whole: bool) -> Result<StoredChunk> {
        guarded(|| self.0.read(candidate, whole))
    }

    /// What a reranker reads of a candidate: the title of its document, and all of its own text.
    pub fn text_to_rerank(&self, candidate: &Candidate) -> Result<String> {
        self.read(candidate, false).map(|chunk| model_text::titled(&chunk.description.title, &chunk.text))
    }

    /// The document at each place, unless it has gone since. Without `whole`, only its first chunk is read.
    pub fn read_chunked<'a>(
        &'a self,
        places: &'a [Place],
        whole: bool,
    ) -> impl Iterator<Item = Result<Option<ChunkedDocument>>> {
        self.0.read_chunked(places, whole)
    }

    /// Reads every document, whoever may see it.
    pub fn for_each_document(&self, mut visit: impl FnMut(Document) -> Result<()>) -> Result<()> {
        self.0.for_each_document(&mut |(document, _)| visit(document))
    }

    /// The documents of these dates that a caller may see, in no particular order.
    pub fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        guarded(|| self.0.entries(access, dates))
    }

    /// The first of them that do not come before `from`: about `count` from a cluster, and all from a folder.
    pub fn newest_entries(
        &self,
        access: &InstanceAccess,
        dates: TimeRange,
        from: Option<Recency>,
        count: usize,
    ) -> Result<EntryPage> {
        guarded(|| self.0.newest_entries(access, dates, from, count))
    }

    /// Counts what a caller may see, or with `None` everything.
    pub fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        guarded(|| self.0.census(access))
    }

    /// How many of the chunks that a caller may see hold an analysed term, and how many those chunks are.
    pub fn frequency(&self, term: &str, access: &InstanceAccess) -> Result<(u64, u64)> {
        Ok((self.frequencies(&[term], access)?[0], guarded(|| self.0.visible_chunks(access))?))
    }

    /// The first of those numbers, for several terms. A chunk that also quotes the term counts twice.
    pub fn frequencies(&self, terms: &[&str], access: &InstanceAccess) -> Result<Vec<u64>> {
        let twins: Vec<String> = terms.iter().flat_map(|term| [(*term).to_owned(), quoted(term)]).collect();
        let counts = guarded(|| self.0.chunks_with(&Vec::from_iter(twins.iter().map(String::as_str)), access))?;
        Ok(counts.chunks(2).map(|twins| twins.iter().sum()).collect())
    }

    /// Counts the documents that a caller may see and that have the query's words and meet its conditions.
    pub fn count(&self, query: &KeywordQuery, access: &InstanceAccess, breakdown: Breakdown) -> Result<Counts> {
        guarded(|| self.0.count_matches(access, &query.whole_filter(), breakdown))
    }

    /// What came of the file with this key, if any document carries it. The store is thus its own cache of extracted
    /// text, which is kept once and goes with the last document that carries it.
    pub fn extracted(&self, key: &str) -> Result<Option<Extracted>> {
        Ok(self.extracted_with(key)?.remove(key))
    }

    /// The same for that file and all others of its document, by their keys.
    pub fn extracted_with(&self, key: &str) -> Result<HashMap<String, Extracted>> {
        let Some(Document { description, text, .. }) = guarded(|| self.0.document_with_file(key))? else {
            return Ok(HashMap::new());
        };
        let files = description.files.into_iter();
        Ok(files
            .filter_map(|it| Some((it.key?, Extracted { text: text.get(it.text)?.to_owned(), outline: it.outline })))
            .collect())
    }

    /// The documents that have a file with this problem, whoever may see them.
    pub fn descriptions_with(&self, problem: Problem) -> Result<Vec<Description>> {
        guarded(|| self.0.labelled(&label_term(&problem.label())))
    }

    /// Each problem that files have, whether those files gave some text, and how many of them a caller may see.
    pub fn file_problems(&self, access: Option<&InstanceAccess>) -> Result<Vec<(Problem, bool, u64)>> {
        let counts = guarded(|| self.0.problems(access))?;
        let kinds = [false, true].into_iter().flat_map(|gave_text| Problem::ALL.map(|problem| (problem, gave_text)));
        let count = |(problem, gave_text)| Some((problem, gave_text, *counts.get(&problem_term(problem, gave_text))?));
        Ok(kinds.filter_map(count).filter(|(.., count)| *count > 0).collect())
    }

    pub(crate) fn document(&self, key: DocumentKey) -> Result<Option<Document>> {
        guarded(|| self.0.document(key))
    }
}

impl Snapshot {
    /// Whether any model may have embedded it. If not, no model need be looked for.
    pub fn may_have_vectors(&self) -> bool {
        self.0.may_have_vectors()
    }

    /// The vectors of snapshots of one back end. Without a model, a cluster answers with the latest that it has.
    pub fn vectors<'a>(snapshots: &[&'a Self], model: Option<u64>) -> Vec<Result<Box<dyn Vectors + 'a>>> {
        let commits: Vec<_> = snapshots.iter().map(|snapshot| &*snapshot.0).collect();
        commits.first().map(|any| any.vectors(&commits, model)).unwrap_or_default()
    }

    /// Begins to embed with a model. `None` if there is nothing to do. The error is busy if another process is at it.
    pub fn embedding(&self, model: u64) -> Result<Option<Box<dyn Embedding>>> {
        self.0.clone().embedding(model)
    }

    /// Whether its vectors can be read.
    pub fn has_sound_vectors(&self) -> bool {
        self.0.has_sound_vectors()
    }

    /// What kept this machine's last embedding from finishing.
    pub fn embedding_problems(&self) -> Vec<Diagnostic> {
        self.0.embedding_problems()
    }

    /// Records them, so that `status` can tell of a failure in the background.
    pub fn set_embedding_problems(&self, problems: &[Diagnostic]) -> Result<()> {
        self.0.set_embedding_problems(problems)
    }
}
