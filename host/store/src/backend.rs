//! What a back end has to do. All that it may assume of its callers is written here.

use std::{any::Any, collections::BTreeMap, path::PathBuf, sync::Arc};

use autorag_model::{
    access::InstanceAccess,
    diagnostic::Diagnostic,
    document::{Description, Document},
    time::TimeRange,
};

use crate::{
    Breakdown, Candidate, Census, ChunkId, ChunkedDocument, Counts, DocumentKey, Embedding, Entry, EntryPage,
    KeywordQuery, Place, Recency, Records, Result, StoredChunk, Vectors,
    chunked::Chunked,
    ledger::{Journals, Pointers},
    query::Clause,
    threads::Linked,
};

/// The store format that this release writes, in either back end.
pub(crate) const FORMAT: u32 = 2;

/// Which store is meant.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    /// `<skill>/<folder>`, which is safe as a relative path.
    pub path: String,
    /// What the instance's scopes start with.
    pub root: String,
}

/// A place for stores. What takes several names answers for each in order, so that a cluster is asked once.
pub(crate) trait Backend: Send + Sync {
    /// The last commits. This takes no lock and writes nothing.
    fn commits(&self, names: &[&Name]) -> Vec<Result<Option<Arc<dyn Commit>>>>;

    /// What [`Session::write_status`] last wrote.
    fn statuses(&self, names: &[&Name]) -> Vec<Result<Option<String>>>;

    /// Numbers that change with each commit and each new status, and when a store can no longer be read.
    fn revisions(&self, names: &[&Name]) -> Vec<u64>;

    /// The path of every store that holds anything.
    fn paths(&self) -> Result<Vec<String>>;

    /// Whether each store is among the [`paths`](Self::paths). One that cannot be read is not.
    fn hold_anything(&self, names: &[&Name]) -> Vec<bool>;

    /// The records of one kind.
    fn records(&self, kind: &str) -> Records;

    /// About how many bytes a store takes, or 0 if that cannot be told.
    fn size(&self, name: &Name) -> u64;

    /// A store's folder, if it is on this machine.
    fn folder(&self, _name: &Name) -> Option<PathBuf> {
        None
    }

    /// What [`Session::set_purged`] last wrote.
    fn purged(&self, name: &Name) -> Result<Vec<DocumentKey>>;

    /// Whether [`Session::add`] can take a document of this size.
    fn has_room_for(&self, _name: &Name, _document: &Document, _max_chunk_chars: usize) -> bool {
        true
    }

    /// Makes the caller the store's one writer. A holder that has died blocks nobody for long.
    fn lock(&self, name: &Name) -> Result<Box<dyn Session>>;

    /// Deletes all of a store but its list of purged documents, and answers whether it had a commit.
    fn reset(&self, name: &Name) -> Result<bool>;
}

/// The one writer's hold on a store. No document, deletion or frame counts before the commit that follows it.
pub(crate) trait Session: Journals + Send {
    /// The ledger of the last commit.
    fn pointers(&self) -> Result<Pointers>;

    /// Prepares an outdated store for each document being deleted and added again.
    fn begin_upgrade(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds a document that the store does not hold.
    fn add(&mut self, document: Chunked) -> Result<()>;

    /// Deletes a document that it holds, committed or not.
    fn delete(&mut self, key: DocumentKey) -> Result<()>;

    /// Whether so much has gathered that the next commit should not wait.
    fn wants_commit(&self) -> bool {
        false
    }

    /// Makes everything so far durable and visible in one step, and drops the journals that are no longer pointed at.
    fn commit(&mut self, pointers: &Pointers) -> Result<()>;

    /// Lets background work finish.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }

    /// Replaces the status at once.
    fn write_status(&mut self, status: &str) -> Result<()>;

    /// Replaces the keys of the purged documents, at once and durably.
    fn set_purged(&mut self, keys: &[DocumentKey]) -> Result<()>;

    /// Keeps others from embedding until [`erase_deleted`](Self::erase_deleted) has run, or fails if one is at it.
    fn lock_vectors(&mut self) -> Result<()> {
        Ok(())
    }

    /// Rewrites whatever still holds a trace of a deleted document. Everything must have been committed.
    fn erase_deleted(&mut self) -> Result<()>;

    /// Checks the checksums that reading does not. A cluster sees to its own.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// A store as of one commit. Its methods are those of [`Snapshot`](crate::Snapshot), which documents them.
pub(crate) trait Commit: Any + Send + Sync {
    fn pointers(&self) -> Pointers;
    fn totals(&self) -> (u64, u64);
    fn visible_chunks(&self, access: &InstanceAccess) -> Result<u64>;

    /// Searches commits that are all of this one's back end, and adds the bonus for [`proximity`](crate::query::proximity).
    fn search(&self, targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>>;

    fn find(&self, id: ChunkId) -> Result<Option<Candidate>>;

    fn read(&self, candidate: &Candidate, whole: bool) -> Result<StoredChunk>;

    fn read_chunked<'a>(&'a self, places: &'a [Place], whole: bool) -> Documents<'a>;

    fn document(&self, key: DocumentKey) -> Result<Option<Document>>;

    fn document_with_file(&self, file_key: &str) -> Result<Option<Document>>;

    /// The documents that have a [`label_term`](crate::chunked::label_term), whoever may see them.
    fn labelled(&self, term: &[u8; 16]) -> Result<Vec<Description>>;

    fn for_each_document(&self, visit: &mut dyn FnMut(ChunkedDocument) -> Result<()>) -> Result<()>;

    fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>>;

    fn newest_entries(
        &self,
        access: &InstanceAccess,
        dates: TimeRange,
        from: Option<Recency>,
        _count: usize,
    ) -> Result<EntryPage> {
        let mut entries = self.entries(access, dates)?;
        entries.retain(|entry| Some(entry.recency()) >= from);
        Ok(EntryPage { entries, ends_at: None })
    }

    fn census(&self, access: Option<&InstanceAccess>) -> Result<Census>;

    /// How many files have each [`problem_term`](crate::chunked::problem_term).
    fn problems(&self, access: Option<&InstanceAccess>) -> Result<BTreeMap<String, u64>>;

    /// How many of the chunks that the caller is granted have each term.
    fn chunks_with(&self, terms: &[&str], access: &InstanceAccess) -> Result<Vec<u64>>;

    /// Counts the documents that the caller may see and that meet a filter.
    fn count_matches(&self, access: &InstanceAccess, filter: &Clause, breakdown: Breakdown) -> Result<Counts>;

    /// The documents that the caller may see and that have any of these stored links.
    fn linked(&self, access: &InstanceAccess, links: &[u64]) -> Result<Vec<Linked>>;

    /// About the `count` commonest terms that are longer than `start` and begin with it, in documents that the caller
    /// may see, each with how common it is. A term may come more than once.
    fn completions(&self, start: &str, access: &InstanceAccess, count: usize) -> Result<Vec<(String, u64)>>;

    fn may_have_vectors(&self) -> bool {
        true
    }

    /// The vectors of commits that are all of this one's back end.
    fn vectors<'a>(&self, commits: &[&'a dyn Commit], model: Option<u64>) -> Vec<Result<Box<dyn Vectors + 'a>>>;

    fn embedding(self: Arc<Self>, model: u64) -> Result<Option<Box<dyn Embedding>>>;

    fn has_sound_vectors(&self) -> bool {
        true
    }

    fn embedding_problems(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn set_embedding_problems(&self, _problems: &[Diagnostic]) -> Result<()> {
        Ok(())
    }
}

pub(crate) type Target<'a> = (&'a dyn Commit, &'a InstanceAccess);

/// One answer for each place asked for, read only when it is taken.
pub(crate) type Documents<'a> = Box<dyn Iterator<Item = Result<Option<ChunkedDocument>>> + 'a>;

/// The targets of [`Commit::search`] as what they are.
pub(crate) fn downcast<'a, C: Commit>(targets: &[Target<'a>]) -> Vec<(&'a C, &'a InstanceAccess)> {
    targets.iter().map(|(commit, access)| (downcast_commit(*commit), *access)).collect()
}

pub(crate) fn downcast_commit<C: Commit>(commit: &dyn Commit) -> &C {
    (commit as &dyn Any).downcast_ref().expect("the stores of one search have one back end")
}
