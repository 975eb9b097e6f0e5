//! The settings of `context`, `ask` and Jikji.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The defaults of `context`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[non_exhaustive]
pub struct ContextConfig {
    /// When to retrieve. The default is `auto`.
    pub policy: Policy,
    /// The most tokens in a block. The default is 4000.
    pub max_tokens: usize,
    /// How many documents to draw on. The default is 5.
    pub top_k: usize,
    /// How a block names its sources. The default is `append`.
    pub citations: Citations,
    /// A shorter message retrieves nothing. A Korean, Chinese or Japanese character counts twice. The default is 10.
    pub min_length: usize,
    /// The characters that make a message a question.
    pub question_marks: String,
    /// The words that make a message a question, in place of the built-in English and Korean ones.
    pub question_words: Option<Vec<String>>,
    /// The words that make a message a request, in place of the built-in ones.
    pub request_words: Option<Vec<String>>,
    /// Phrases that ask for nothing, such as "how are you", in place of the built-in ones.
    pub small_talk: Option<Vec<String>>,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self {
            policy: Policy::Auto,
            max_tokens: 4000,
            top_k: 5,
            citations: Citations::Append,
            min_length: 10,
            question_marks: "?？¿؟".to_owned(),
            question_words: None,
            request_words: None,
            small_talk: None,
        }
    }
}

/// When `context` retrieves: `auto` if the message asks for something, `always` or `never`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "a documented variant would turn the schema's enum into a oneOf, which model APIs refuse"
)]
pub enum Policy {
    Auto,
    Always,
    Never,
}

/// How a block names its sources: `append` numbers the passages and lists the sources after them, `hidden` only
/// numbers them, and `none` does neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[non_exhaustive]
#[allow(missing_docs, reason = "as for Policy")]
pub enum Citations {
    Append,
    Hidden,
    None,
}

/// The models of `ask`, and what one question may spend.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[non_exhaustive]
pub struct AgentsConfig {
    /// The model that plans and writes the answer. There is no default.
    pub orchestrator: Option<ModelConfig>,
    /// The model that searches and reads. By default the orchestrator's.
    pub explorer: Option<ModelConfig>,
    /// The most calls of either model. The default is 30.
    pub max_steps: u32,
    /// The most tokens that those calls may read and write together. The default is 300000.
    pub max_total_tokens: u64,
    /// The longest that a question may take. The default is 180000.
    pub timeout_ms: u64,
}

impl Default for AgentsConfig {
    fn default() -> Self {
        Self { orchestrator: None, explorer: None, max_steps: 30, max_total_tokens: 300_000, timeout_ms: 180_000 }
    }
}

/// A language model behind an API.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object with provider and id")]
#[non_exhaustive]
pub struct ModelConfig {
    /// `openai`, `anthropic`, `openrouter` or `ollama`, or with `baseUrl` any name.
    pub provider: String,
    /// The provider's name of the model.
    pub id: String,
    /// The API's address, such as `http://127.0.0.1:8080/v1`.
    pub base_url: Option<String>,
    /// `openai-completions`, `openai-responses` or `anthropic-messages`. By default the provider's own, else the first.
    pub api: Option<String>,
    /// The environment variable that holds the key. The default is `<PROVIDER>_API_KEY`, which a local server can do
    /// without.
    pub api_key_env: Option<String>,
    /// How many tokens the model can read. The default is what a local server says, else 128000.
    pub context_window: Option<u64>,
    /// The most tokens of one reply. The default is 16384.
    pub max_tokens: Option<u64>,
}

/// Jikji, a program that maps local folders for agents.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[non_exhaustive]
pub struct JikjiConfig {
    /// The program. By default `jikji`, on the `PATH`.
    pub binary_path: Option<String>,
    /// The longest that a search may take. The default is 10000, and preparing a folder gets 60 times as long.
    pub timeout_ms: Option<u64>,
    /// The most that it may print. The default is 1 MiB.
    pub max_buffer_bytes: Option<usize>,
    /// Further environment variables for it.
    pub env: BTreeMap<String, String>,
    /// Lets it write rules for agents into the folders.
    pub write_agent_rules: bool,
    /// Its flag `--include-hidden`.
    pub include_hidden: bool,
    /// Its flag `--include-sensitive`.
    pub include_sensitive: bool,
    /// Its flag `--enable-media-index`.
    pub enable_media_index: bool,
    /// Its flag `--parse-timeout`.
    pub parse_timeout: Option<f64>,
    /// Its flag `--max-hash-bytes`.
    pub max_hash_bytes: Option<u64>,
    /// Its flag `--doc-text-max-chars`.
    pub doc_text_max_chars: Option<u64>,
    /// Its flag `--doc-text-chunk-chars`.
    pub doc_text_chunk_chars: Option<u64>,
    /// Its flag `--max-files`.
    pub max_files: Option<u64>,
    /// Its flag `--media-index-max-mb`.
    pub media_index_max_mb: Option<f64>,
    /// Its flag `--exclude`, for each pattern.
    pub exclude: Vec<String>,
}
