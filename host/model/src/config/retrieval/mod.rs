//! The keys that choose retrieval methods and models: `bm25`, `semantic`, `rerank` and AutoRAG's `minSync`.

pub(super) mod entries;
mod read;

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

/// How searches are answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Retrieval {
    /// Whether keyword search takes part.
    pub bm25: bool,
    /// `None` if semantic search is off.
    pub semantic: Option<Semantic>,
    /// Whether models in this process compute in floats only.
    pub full_precision: bool,
    /// The cross-encoder.
    pub rerank: Rerank,
}

/// Semantic search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Semantic {
    /// What makes vectors.
    pub embedder: Embedder,
    /// What goes before a query.
    pub query_prefix: String,
    /// What goes before a chunk.
    pub passage_prefix: String,
    /// How it is fused with keyword search.
    pub fusion: Fusion,
    /// Its share of a fused score.
    pub weight: f32,
}

/// What makes vectors.
#[derive(Clone, Debug)]
pub enum Embedder {
    /// A model in this process.
    Local(ModelSource),
    /// A server.
    Endpoint(Endpoint),
}

/// Where a model's files are.
#[derive(Clone, Debug)]
pub enum ModelSource {
    /// On Hugging Face, as `owner/name`.
    Hub(String),
    /// In a folder.
    Folder(PathBuf),
}

/// An OpenAI-compatible server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Endpoint {
    /// The whole address of its `embeddings` route.
    pub url: Url,
    /// Its name for the model.
    pub model: String,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// How many numbers its vectors must have.
    pub dimension: Option<usize>,
    /// How long one request may take.
    pub timeout: Duration,
    /// The texts in one request.
    pub batch_size: usize,
    /// How often a request is tried again.
    pub max_retries: u32,
    /// The requests in flight.
    pub max_concurrent: usize,
}

impl Endpoint {
    /// Whether its model runs on this machine. Ollama passes embedding on only for a cloud model's own name.
    pub fn is_local(&self) -> bool {
        self.url.host_str().is_some_and(crate::loopback::is_loopback) && !crate::loopback::is_cloud_model(&self.model)
    }
}

/// Reranking.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rerank {
    /// Whether a search that does not say is reranked.
    pub enabled: bool,
    /// The cross-encoder.
    pub model: ModelSource,
    /// How many of the best hits it reads.
    pub candidates: usize,
    /// After this long it starts on no further hit.
    pub budget: Duration,
}

/// How the methods' rankings become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fusion {
    /// By each method's scores, scaled from 0 to 1.
    #[default]
    Score,
    /// By reciprocal rank.
    Rank,
}

/// How search by meaning finds chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SemanticSearch {
    /// It compares every vector beside an embedded store.
    Scan,
    /// It asks the cluster's k-NN plugin.
    Knn,
    /// The cluster has no such plugin, so it only orders what keywords find.
    Rescore,
}
