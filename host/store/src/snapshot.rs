//! Reading a store.

use std::{
    cmp::{Ordering, Reverse},
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use autorag_model::{
    access::{InstanceAccess, Scopes},
    document::{Description, Document},
    file::{Extracted, Location, Problem},
    scope::Hierarchy,
    time::TimeRange,
};

use crate::{
    ChunkId, DocumentKey, KeywordQuery, Result, Withheld,
    backend::{Commit, Target},
    chunked::problem_term,
    error::guarded,
    hashes,
    opensearch::Fetched,
};

/// A store as of a commit. An embedded one stays at that commit. One in a cluster may move on to a later commit
/// between two calls, and each call sees whole documents only.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Arc<dyn Commit>);

/// A chunk that a retrieval method offers, before the access filter.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// How well it fits, by its method's own measure.
    pub score: f32,
    /// Its document's date in milliseconds, by which equal scores are ordered.
    pub date: Option<i64>,
    /// A hash of its document's id, by which equal dates are ordered.
    pub(crate) tiebreak: u64,
    pub(crate) generation: u64,
    /// Its document's scopes.
    pub scopes: Scopes,
    /// The same for copies of its text, in any store. It is 0 if there is no text.
    pub likeness: u64,
    /// Where its document lies.
    pub place: Place,
    pub(crate) ordinal: u32,
    /// A cluster sends the text along, since the document may be another by the time that it is read.
    pub(crate) fetched: Option<Arc<Fetched>>,
}

impl Candidate {
    /// The best first, and of equals the newest. It depends on nothing but the two, so no other document can sway it.
    pub fn order(&self, other: &Self) -> Ordering {
        let rest = |it: &Self| (Reverse(it.date), it.tiebreak, it.ordinal);
        other.score.total_cmp(&self.score).then_with(|| rest(self).cmp(&rest(other)))
    }
}

/// Where a document lies in one snapshot. Documents are read fastest in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub(crate) [u8; 16]);

/// A document that has not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its date in milliseconds.
    pub date: Option<i64>,
    /// A hash of its id, which orders documents of one date in the same way in every commit.
    pub tiebreak: u64,
    /// Where it lies.
    pub place: Place,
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

/// A document, and where each of its chunks starts in the text.
pub type ChunkedDocument = (Document, Vec<usize>);

/// What a store holds, for one caller.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// How many documents.
    pub documents: u64,
    /// How many chunks.
    pub chunks: u64,
    /// How many documents have each scope.
    pub scopes: BTreeMap<Hierarchy, u64>,
    /// The former names of scopes. Only the operator's census has them.
    pub former_scopes: BTreeSet<Hierarchy>,
}

impl Snapshot {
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
        targets.first().map(|(any, _)| any.search(&targets, query, top_k)).unwrap_or_default()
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

    /// What a model reads of a candidate: the title of its document, and its own text.
    pub fn text_to_embed(&self, candidate: &Candidate) -> Result<String> {
        self.read(candidate, false).map(|chunk| hashes::text_to_embed(&chunk.description.title, &chunk.text))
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

    /// Counts what a caller may see, or with `None` everything.
    pub fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        guarded(|| self.0.census(access))
    }

    /// How many of the chunks that a caller may see hold an analysed term, and how many those chunks are.
    pub fn frequency(&self, term: &str, access: &InstanceAccess) -> Result<(u64, u64)> {
        guarded(|| self.0.frequency(term, access))
    }

    /// What came of the file with this key, if any document carries it. The store is thus its own cache of extracted
    /// text, which is kept once and goes with the last document that carries it.
    pub fn extracted(&self, key: &str) -> Result<Option<Extracted>> {
        let Some(document) = guarded(|| self.0.document_with_file(key))? else { return Ok(None) };
        let file = document.description.files.into_iter().find(|file| file.key.as_deref() == Some(key));
        Ok(file
            .and_then(|file| Some(Extracted { text: document.text.get(file.text)?.to_owned(), outline: file.outline })))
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

/// How many of a ranking's first hits make `top_k` results, when copies of one text are folded into one.
/// `None` if all of them make fewer.
pub(crate) fn hits_needed(likenesses: impl Iterator<Item = u64>, top_k: usize) -> Option<usize> {
    let mut seen = BTreeSet::new();
    let mut distinct = likenesses.enumerate().filter(|(_, likeness)| *likeness == 0 || seen.insert(*likeness));
    distinct.nth(top_k.checked_sub(1)?).map(|(rank, _)| rank + 1)
}
