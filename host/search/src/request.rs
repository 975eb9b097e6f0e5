//! A search, in the one shape that the library, the command line, HTTP and MCP share.

use autorag_model::{error::Error, pattern::Pattern, query::Sort};
use schemars::JsonSchema;
use serde::Deserialize;

/// A search. No field can widen the caller's grant.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct SearchRequest {
    /// Words or a question. Operators: "a phrase", -word, +word, word*, OR, AND, (…), from:, to:, cc:, with:,
    /// subject:, has:attachment, filename:, type:pdf, in:FOLDER, label:, path:, id:, thread:, after:DATE, before:DATE,
    /// newer_than:7d, older_than:1y.
    pub query: String,
    /// How many documents to return at most. The default is 20.
    #[schemars(range(min = 1))]
    pub top_k: Option<usize>,
    /// Only this scope and what lies below it, or a glob over scopes, such as /*/*/folders/Work*.
    pub scope: Option<String>,
    /// bm25, semantic or grep. The default is hybrid.
    pub method: Option<String>,
    /// Whether a cross-encoder reorders the best hits. By default as the config says.
    pub rerank: Option<bool>,
    /// Whether the last word may be unfinished, as it is while someone types.
    #[serde(default)]
    pub prefix: bool,
    /// The default is relevance.
    pub sort: Option<Sort>,
    /// With thread, only the first hit of each thread is returned.
    pub group: Option<Group>,
    /// Whether to count the matches by source, person, year and type.
    #[serde(default)]
    pub facets: bool,
    /// Whether to return only the counts.
    #[serde(default)]
    pub count: bool,
    /// From the last answer, for its next page.
    pub cursor: Option<String>,
    /// Whether each hit says how it came by its score.
    #[serde(skip)]
    pub explain: bool,
    /// Whether to record a session, for feedback. The default is true.
    #[serde(skip, default = "yes")]
    pub remember: bool,
}

/// What one hit stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[allow(missing_docs, reason = "a comment would turn the schema's plain enum into a list of alternatives")]
pub enum Group {
    Thread,
}

fn yes() -> bool {
    true
}

impl SearchRequest {
    /// A search with all defaults.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            top_k: None,
            scope: None,
            prefix: false,
            method: None,
            rerank: None,
            sort: None,
            group: None,
            facets: false,
            count: false,
            cursor: None,
            explain: false,
            remember: true,
        }
    }
}

/// The pattern by which a caller narrows its own view. A blank one narrows nothing.
pub fn own_scope(written: Option<&str>) -> Result<Option<Pattern>, Error> {
    let scope = written.filter(|scope| !scope.trim().is_empty()).map(Pattern::parse).transpose();
    scope.map_err(|error| Error::argument("scope", error))
}
