//! What reading a store gives.

use std::{
    any::Any,
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use autorag_model::{
    access::Scopes,
    document::{Description, Document},
    file::Location,
    query::Sort,
    scope::Hierarchy,
};

use crate::ChunkId;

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
    /// Its document's audiences.
    pub audiences: Vec<String>,
    /// The same for copies of its text, in any store. It is 0 if there is no text.
    pub likeness: u64,
    /// Where its document lies.
    pub place: Place,
    pub(crate) ordinal: u32,
    /// A cluster sends the text along, since the document may be another by the time that it is read.
    pub(crate) fetched: Option<Arc<dyn Any + Send + Sync>>,
}

impl Candidate {
    /// The best first, and of equals the newest. It depends on nothing but the two, so no other document can sway it.
    pub fn order(&self, other: &Self) -> Ordering {
        self.order_by(Sort::Relevance, other)
    }

    /// The same, in any order.
    pub fn order_by(&self, sort: Sort, other: &Self) -> Ordering {
        let rest = |it: &Self| (it.tiebreak, it.ordinal);
        sort.compare((self.score, self.date), (other.score, other.date)).then_with(|| rest(self).cmp(&rest(other)))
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

impl Entry {
    /// Its place in the order of documents.
    pub fn recency(&self) -> Recency {
        Recency(std::cmp::Reverse(self.date.unwrap_or(i64::MIN)), self.tiebreak)
    }
}

/// Orders documents newest first, those without a date last, and then by their tiebreaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recency(pub std::cmp::Reverse<i64>, pub u64);

/// The next documents in the order of [`Recency`]. Among themselves they have no order.
#[derive(Debug)]
pub struct EntryPage {
    /// The documents.
    pub entries: Vec<Entry>,
    /// The last of them, if more may follow.
    pub ends_at: Option<Recency>,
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
    /// Where it starts in its document's text. It is known only if that has files or parts, and else 0.
    pub start: usize,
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

/// How many of a ranking's first hits make `top_k` results, when copies of one text are folded into one.
/// `None` if all of them make fewer.
pub(crate) fn hits_needed(likenesses: impl Iterator<Item = u64>, top_k: usize) -> Option<usize> {
    let mut seen = BTreeSet::new();
    let mut distinct = likenesses.enumerate().filter(|(_, likeness)| *likeness == 0 || seen.insert(*likeness));
    distinct.nth(top_k.checked_sub(1)?).map(|(rank, _)| rank + 1)
}
