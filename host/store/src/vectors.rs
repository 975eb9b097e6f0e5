//! Search by meaning and embedding, as each back end offers them. A model is known here only by a number.

use autorag_model::{access::InstanceAccess, config::retrieval::SemanticSearch};

use crate::{Candidate, KeywordQuery, Result};

/// One model's vectors of one snapshot. There may be none yet.
pub trait Vectors: Send + Sync {
    /// How they are searched, if that can be told.
    fn method(&self) -> Option<SemanticSearch>;

    /// How many numbers each has, or `None` if the caller may see none.
    fn dimension(&self, access: &InstanceAccess) -> Option<usize>;

    /// How many chunks have no vector, of those that a caller may see or with `None` of all.
    fn pending(&self, access: Option<&InstanceAccess>) -> Result<u64>;

    /// The nearest documents that the caller may see and that meet the query's conditions.
    fn nearest(&self, query: &VectorQuery<'_>) -> Result<Neighbours>;
}

/// A search by meaning in one store.
pub struct VectorQuery<'a> {
    /// The query's vector.
    pub vector: &'a [f32],
    /// Its conditions.
    pub keywords: &'a KeywordQuery,
    /// What the caller may see.
    pub access: &'a InstanceAccess,
    /// How many documents are wanted.
    pub top_k: usize,
    /// What keyword search has found in this store.
    pub keyword_hits: &'a [&'a Candidate],
}

/// What a search by meaning found.
#[derive(Default)]
pub struct Neighbours {
    /// The nearest chunk of each of the nearest documents.
    pub candidates: Vec<Candidate>,
    /// Whether each keyword hit has a vector or needs none. It may be empty if none has.
    pub has_vector: Vec<bool>,
    /// The cosine of each keyword hit, from a back end whose `candidates` may miss some.
    pub cosines: Vec<Option<f32>>,
    /// How many of the chunks that were looked at have a vector.
    pub embedded: u64,
    /// How many of them have none.
    pub pending: u64,
    /// Whether the back end's limit on neighbours kept it from finding `top_k`.
    pub is_cut_short: bool,
}

/// One pass over the chunks that lack a vector, newest first. It holds a lock that no refresh waits for.
pub trait Embedding: Send {
    /// How many chunks the pass has to look at. Ask before the first page.
    fn chunks(&self) -> Result<u64>;

    /// About the date of the next page, in milliseconds.
    fn next_date(&self) -> Option<i64>;

    /// The next texts, about `size` of them, until there are no more.
    fn next_page(&mut self, size: usize) -> Result<Option<EmbeddingPage>>;

    /// Stores the vectors of the last page's texts. A text that the model refused has none.
    fn save(&mut self, vectors: Vec<Option<Vec<f32>>>) -> Result<()>;

    /// Call it after the last page. Only now are other models' vectors deleted, so a mistyped model costs nothing.
    fn finish(&mut self) -> Result<()>;
}

/// Some texts of an [`Embedding`].
pub struct EmbeddingPage {
    /// The texts that need a vector.
    pub texts: Vec<String>,
    /// How many of the pass's chunks they stand for.
    pub chunks: u64,
}
