use autorag_engine::{SearchRequest, SearchResponse, model::config::ConfigError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{api::Call, problem::Problem};

const DEFAULT_TOP_K: usize = 20;

/// A search. No field can widen the caller's grant.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Search {
    /// Any text. `"a phrase"`, `-word`, `from:`, `label:`, `after:` and `before:` narrow it.
    query: String,
    /// How many documents to return at most. The default is 20, and `server.maxTopK` the most.
    #[schemars(range(min = 1))]
    top_k: Option<usize>,
    /// A pattern that narrows the search within the caller's grant, such as `/slack/work/channels/*`.
    scope: Option<String>,
    /// One retrieval method, such as `bm25`. By default all of them, fused.
    method: Option<String>,
    /// Whether a cross-encoder reorders the best hits. By default as the config says.
    rerank: Option<bool>,
    /// Whether the last word may be unfinished, as it is while someone types.
    #[serde(default)]
    prefix: bool,
}

pub(super) fn search(call: &Call, search: Search) -> Result<SearchResponse, Problem> {
    let most = call.engine.config().server.max_top_k;
    let top_k = search.top_k.unwrap_or(DEFAULT_TOP_K.min(most));
    if !(1..=most).contains(&top_k) {
        return Err(ConfigError::at("topK", format!("give a number from 1 to {most} (server.maxTopK)")).into());
    }
    let mut request = SearchRequest::new(search.query);
    (request.top_k, request.scope, request.method) = (Some(top_k), search.scope, search.method);
    (request.prefix, request.rerank) = (search.prefix, search.rerank);
    let mut response = call.reader()?.search(&request)?;
    if response.results.is_empty() && call.caller.profile().is_none() {
        response.diagnostics.extend(call.engine.ungranted());
    }
    let copies = response.results.iter().flat_map(|hit| &hit.also_in).map(|copy| &copy.source);
    call.record("search", response.results.iter().map(|hit| &hit.source).chain(copies))?;
    Ok(response)
}
