//! One search, from its request to its hits.

use std::time::Instant;

use autorag_model::{
    access::Permitted,
    diagnostic::Diagnostic,
    error::{Error, ErrorKind},
    query::Query,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    feedback, grep,
    hit::{AlsoIn, Hit},
    keywords,
    memory::Shown,
    merger::Ranked,
    ranking::{Methods, Ranking},
    request::{SearchRequest, own_scope},
    target::Found,
    view::View,
};

const DEFAULT_TOP_K: usize = 20;
const MAX_QUERY_BYTES: usize = 16 << 10;

/// The answer to a search.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResponse {
    /// The best chunk of each of the best documents.
    pub results: Vec<Hit>,
    /// What feedback takes, with the results' numbers. Null if there are none, or the memory is off or read-only.
    pub session_id: Option<String>,
    /// Why hits may be missing.
    pub diagnostics: Vec<Diagnostic>,
    /// How long it took.
    pub took_ms: f64,
}

impl View {
    /// Searches all that the caller may see.
    pub fn search(&self, request: &SearchRequest) -> Result<SearchResponse, Error> {
        let began = Instant::now();
        let (results, mut diagnostics) = self.find(request)?;
        // Only the operator may learn of the sources that nobody is granted.
        if results.is_empty() && self.caller.is_operator() {
            diagnostics.extend(self.workspace.ungranted());
        }
        let mut session_id = None;
        if request.remember && self.records_sessions {
            session_id = self.open_session(&request.query, results.iter().map(Shown::from));
        }
        Ok(SearchResponse { results, session_id, diagnostics, took_ms: began.elapsed().as_micros() as f64 / 1000.0 })
    }

    fn find(&self, request: &SearchRequest) -> Result<(Vec<Hit>, Vec<Diagnostic>), Error> {
        let top_k = self.caller.top_k(self.config(), request.top_k, DEFAULT_TOP_K)?;
        if request.method.as_deref() == Some(grep::NAME) {
            return self.search_by_grep(request, top_k);
        }
        if request.query.len() > MAX_QUERY_BYTES {
            let advice = format!("query: it is over {MAX_QUERY_BYTES} bytes; search for a part of it");
            return Err(ErrorKind::Query.because(advice));
        }
        let methods = Methods::select(request.method.as_deref(), &self.models.settings)?;
        let targets = self.targets(own_scope(request.scope.as_deref())?.as_ref());

        let query = Query::parse(&request.query);
        let keywords = keywords::of(request, &query, &targets);
        let mut diagnostics = self.diagnostics.to_vec();
        diagnostics.extend(autorag_model::operators::warnings(&query));

        let rerank = request.rerank.unwrap_or(self.models.settings.rerank.enabled && !request.prefix);
        let (models, targets) = (&*self.models, &targets[..]);
        let relevant_verdicts = self.relevant_verdicts(&request.query);
        let depth = if relevant_verdicts.is_some() { top_k.max(feedback::DEPTH) } else { top_k };
        let ranking = Ranking { models, query: &query, keywords: &keywords, targets, diagnostics: &mut diagnostics }
            .best(methods, rerank, depth);
        let mut read = |found: Permitted<Found>| {
            let target = &targets[found.item().target];
            Hit::read(target.store, found, Some(&keywords))
                .map_err(|error| diagnostics.push(target.failure(&error)))
                .ok()
        };
        let mut results = Vec::new();
        for (Ranked { score, found, copies, leader }, scoring) in
            feedback::apply(relevant_verdicts.as_ref(), targets, ranking).into_iter().take(top_k)
        {
            let mut hits = std::iter::once(found).chain(copies).filter_map(&mut read);
            let Some(hit) = hits.next() else { continue };
            let (also_in, explanation) = (hits.map(AlsoIn::from).collect(), request.explain.then_some(scoring));
            results.push(Hit { number: results.len() + 1, score, also_in, explanation, leading_method: leader, ..hit });
        }
        Ok((results, diagnostics))
    }
}
