//! What the orchestrator asks an explorer to find.

use schemars::JsonSchema;
use serde::Deserialize;

/// What an explorer is to look for.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Assignment {
    /// The question, or the part of it, that this explorer is to answer.
    pub original_query: String,
    /// hybrid, or bm25 for exact words, semantic for meaning, or grep for a literal string.
    #[serde(default)]
    pub method: String,
    /// Up to four searches to begin with, in other words or another language.
    #[serde(default)]
    pub query_variants: Vec<String>,
}
