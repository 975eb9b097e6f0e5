//! The keys as they are written. The doc comments here become the descriptions of the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Fusion;

/// `true`, `false` or settings, as the JSON Schema shows it.
#[derive(JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only gives a schema")]
pub(crate) enum Switch<T> {
    Plain(bool),
    Settings(T),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "true, false or an object")]
pub(crate) struct Bm25Entry {
    /// With `false`, keyword search is used only when semantic search cannot be.
    pub enabled: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "true, false or an object")]
pub(crate) struct SemanticEntry {
    /// With `false`, no model is downloaded and nothing is embedded.
    pub enabled: Option<bool>,
    /// `owner/name` on Hugging Face, or a folder that starts with `/`, `./`, `../` or `~`.
    pub model: Option<String>,
    /// What the model wants before a query, such as `query: `.
    pub query_prefix: Option<String>,
    /// What the model wants before a document's text, such as `passage: `.
    pub passage_prefix: Option<String>,
    /// Run models in 32-bit floats, not partly in 8-bit integers.
    pub full_precision: bool,
    /// How keyword and semantic results are fused. The default is `score`.
    pub fusion: Fusion,
    /// The share of semantic search in a fused score. The default is 0.4.
    #[schemars(range(min = 0, max = 1))]
    pub weight: Option<f32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "true, false or an object")]
pub(crate) struct MinSyncEntry {
    /// With `false`, semantic search is off.
    pub enabled: Option<bool>,
    /// An OpenAI-compatible server to embed with, in place of a model in this process.
    pub embedder: EmbedderEntry,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub(crate) struct EmbedderEntry {
    /// The server's name for the model.
    pub id: Option<String>,
    /// The server, such as `http://localhost:11434/v1`.
    pub base_url: Option<String>,
    /// The environment variable that holds the server's key.
    pub api_key_env: Option<String>,
    /// How many numbers a vector has. Any other answer is refused.
    pub dimension: Option<usize>,
    /// What the model wants before a query.
    pub query_prefix: Option<String>,
    /// What the model wants before a document's text.
    pub passage_prefix: Option<String>,
    /// How long one request may take. The default is 60000.
    pub timeout_ms: Option<usize>,
    /// The texts in one request. The default is 64.
    pub batch_size: Option<usize>,
    /// How often a failed request is tried again. The default is 3.
    pub max_retries: Option<u32>,
    /// The requests in flight. The default is 2.
    pub max_concurrent: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "true, false or an object")]
pub(crate) struct RerankEntry {
    /// With `false`, only a search that asks for it is reranked.
    pub enabled: Option<bool>,
    /// The cross-encoder: `owner/name` on Hugging Face, or a folder.
    pub model: Option<String>,
    /// How many of the best hits it reads. The default is 20.
    pub candidates: Option<usize>,
    /// After this long it starts on no further hit. The default is 2000.
    pub budget_ms: Option<usize>,
}
