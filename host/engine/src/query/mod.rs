//! Answering one caller: methods, then the access filter, then the merger.
//!
//! A query starts no WASM and takes no lock. All that it writes is its session, and it can do without that.

mod cluster;
pub(crate) mod grep;
mod hit;
mod keywords;
mod merger;
mod methods;
mod nearest;
mod open;
mod ranking;
mod recall;
mod scan;
mod visible;

use std::{sync::Arc, time::Instant};

use autorag_model::{
    access::{InstanceAccess, Permitted},
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
    document::Document,
    pattern::Pattern,
    query::Query,
    scope::InstanceKey,
    text::nfc,
    time::TimeRange,
};
use autorag_store::{Candidate, ChunkId, Place, Snapshot, StoreError};
pub use hit::{AlsoIn, Hit};
pub use recall::Scoring;
pub(crate) use scan::{Scan, Scanned};
use schemars::JsonSchema;
use serde::Serialize;
pub(crate) use visible::Visible;

use self::{merger::Ranked, ranking::Ranking};
use crate::{
    Engine,
    instance::{Instance, LastRefresh},
    memory::{Memory, Shown},
    semantic::{Joined, Models},
};

const DEFAULT_TOP_K: usize = 20;
const MAX_TOP_K: usize = 100_000;
const MAX_QUERY_BYTES: usize = 16 << 10;

/// A search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchRequest {
    /// Any text. `"a phrase"`, `-word`, `from:`, `label:`, `after:` and `before:` narrow it.
    pub query: String,
    /// How many documents to return at most. The default is 20.
    pub top_k: Option<usize>,
    /// A pattern that narrows the search within the caller's grant.
    pub scope: Option<String>,
    /// Whether the last word may be unfinished, as it is while someone types.
    pub prefix: bool,
    /// One retrieval method. By default all of them, fused.
    pub method: Option<String>,
    /// Whether a cross-encoder reorders the best hits. By default as the config says, but not with `prefix`.
    pub rerank: Option<bool>,
    /// Whether each hit says how it came by its score.
    pub explain: bool,
    /// Whether to record a session, for feedback. The default is true.
    pub remember: bool,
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
            explain: false,
            remember: true,
        }
    }
}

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

/// One caller's view of the stores, as they were when it was made. Make a new one to see later commits.
#[derive(Clone)]
pub struct Reader {
    profile: Option<String>,
    memory: Arc<Memory>,
    records_sessions: bool,
    granted: Vec<Granted>,
    models: Arc<Models>,
    stores: Vec<Arc<OpenStore>>,
    /// The granted stores that cannot be read, and why.
    unreadable: Vec<(InstanceKey, Diagnostic)>,
    diagnostics: Vec<Diagnostic>,
}

/// An instance that the caller may see some of, even if it holds nothing.
#[derive(Clone)]
pub(crate) struct Granted {
    pub instance: Arc<Instance>,
    pub access: InstanceAccess,
    pub last: Arc<LastRefresh>,
}

/// A store in which the caller sees something.
struct OpenStore {
    instance: Arc<Instance>,
    /// The caller's whole grant.
    access: InstanceAccess,
    /// A profile is not told where on the disk a source lies.
    conceals_paths: bool,
    snapshot: Snapshot,
    vectors: Joined,
}

/// A store with the caller's access to it, for one query.
struct Target<'a> {
    store: &'a OpenStore,
    access: InstanceAccess,
}

/// A candidate of one of a query's targets.
#[derive(Clone)]
struct Found {
    target: usize,
    candidate: Candidate,
}

impl Found {
    /// The same for all chunks of one document.
    fn document(&self) -> (usize, Place) {
        (self.target, self.candidate.place)
    }
}

impl Engine {
    /// The ranking methods that the config leaves on, with the default last.
    pub fn methods(&self) -> &'static [&'static str] {
        match (self.models.settings.bm25, self.models.settings.semantic.is_some()) {
            (true, true) => &["bm25", "semantic", "hybrid"],
            (false, true) => &["semantic"],
            (_, false) => &["bm25"],
        }
    }
}

impl Reader {
    /// Searches all that the caller may see. The `Err` is a mistake in the request.
    pub fn search(&self, request: &SearchRequest) -> Result<SearchResponse, ConfigError> {
        let began = Instant::now();
        let (results, diagnostics) = self.find(request)?;
        let is_recorded = request.remember && self.records_sessions;
        let session_id =
            is_recorded.then(|| self.memory.open_session(&request.query, results.iter().map(Shown::from))).flatten();
        Ok(SearchResponse { results, session_id, diagnostics, took_ms: began.elapsed().as_micros() as f64 / 1000.0 })
    }

    fn find(&self, request: &SearchRequest) -> Result<(Vec<Hit>, Vec<Diagnostic>), ConfigError> {
        let top_k = request.top_k.unwrap_or(DEFAULT_TOP_K);
        if !(1..=MAX_TOP_K).contains(&top_k) {
            return Err(ConfigError::at("topK", format!("give a number from 1 to {MAX_TOP_K}")));
        }
        if request.method.as_deref() == Some(grep::NAME) {
            return self.search_by_grep(request, top_k);
        }
        if request.query.len() > MAX_QUERY_BYTES {
            return Err(ConfigError::at(
                "query",
                format!("it is over {MAX_QUERY_BYTES} bytes; search for a part of it"),
            ));
        }
        let methods = methods::select(request.method.as_deref(), &self.models.settings)?;
        let targets = self.targets(own_scope(request.scope.as_deref())?.as_ref());

        let query = Query::parse(&request.query);
        let keywords = keywords::of(request, &query, &targets);
        let mut diagnostics = self.diagnostics.clone();
        diagnostics.extend(autorag_model::operators::warnings(&query));

        let rerank = request.rerank.unwrap_or(self.models.settings.rerank.enabled && !request.prefix);
        let (models, targets) = (&*self.models, &targets[..]);
        let lessons = self.lessons(&request.query);
        let depth = if lessons.is_some() { top_k.max(recall::DEPTH) } else { top_k };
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
            recall::apply(lessons.as_ref(), targets, ranking).into_iter().take(top_k)
        {
            let mut hits = std::iter::once(found).chain(copies).filter_map(&mut read);
            let Some(hit) = hits.next() else { continue };
            let (also_in, explanation) = (hits.map(AlsoIn::from).collect(), request.explain.then_some(scoring));
            results.push(Hit { number: results.len() + 1, score, also_in, explanation, leading_method: leader, ..hit });
        }
        Ok((results, diagnostics))
    }

    /// The whole document that a source belongs to. Denied looks the same as absent.
    pub fn get(&self, source: &str) -> Result<Option<Hit>, Diagnostic> {
        let source = nfc(source.trim());
        for target in self.targets(None) {
            let instance = &target.store.instance;
            let Some(id) = instance.key().chunk_id(&source).and_then(|id| id.parse().ok()) else { continue };
            let read = || target.find(id)?.map(|found| Hit::read(target.store, found, None)).transpose();
            return read().map_err(|error| instance.store_failure(&error));
        }
        self.absent(&source)
    }

    /// The answer for a source in no open store. One whose store cannot be read may well exist.
    fn absent<T>(&self, source: &str) -> Result<Option<T>, Diagnostic> {
        let unreadable = self.unreadable.iter().find(|(key, _)| key.chunk_id(source).is_some());
        unreadable.map_or(Ok(None), |(_, failure)| Err(failure.clone()))
    }

    /// Visits every document that the caller may see, with its granted scopes, in no particular order.
    pub fn for_each_document(
        &self,
        mut visit: impl FnMut(&InstanceKey, Document, Vec<String>),
    ) -> Result<(), Diagnostic> {
        for Target { store, access } in self.targets(None) {
            let mut read = || {
                let entries = store.snapshot.entries(&access, TimeRange::default())?;
                let places: Vec<Place> = entries.iter().map(|entry| entry.place).collect();
                for document in store.snapshot.read_chunked(&places, true) {
                    let Some((mut document, _)) = document? else { continue };
                    let scopes = std::mem::take(&mut document.placement.scopes);
                    if let Some((document, granted)) = access.admit(&scopes, document).map(Permitted::into_parts) {
                        visit(store.instance.key(), document, granted);
                    }
                }
                Ok(())
            };
            read().map_err(|error| store.instance.store_failure(&error))?;
        }
        Ok(())
    }

    /// Why this reader may see less than the caller expects: no grant, no index yet, or a store that cannot be read.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn targets(&self, scope: Option<&Pattern>) -> Vec<Target<'_>> {
        self.stores.iter().filter_map(|store| Some(Target { store, access: store.access.narrowed(scope)? })).collect()
    }
}

/// The pattern by which a caller narrows its own view. A blank one narrows nothing.
pub(crate) fn own_scope(written: Option<&str>) -> Result<Option<Pattern>, ConfigError> {
    let scope = written.filter(|scope| !scope.trim().is_empty()).map(Pattern::parse).transpose();
    scope.map_err(|error| ConfigError::at("scope", error.to_string()))
}

impl Target<'_> {
    fn failure(&self, error: &StoreError) -> Diagnostic {
        self.store.instance.diagnostic(Code::RetrievalMethodFailed, Severity::Error, error.advice())
    }

    /// The chunk with this id, if the caller may see it.
    fn find(&self, id: ChunkId) -> Result<Option<Permitted<Found>>, StoreError> {
        Ok(self.store.snapshot.find(id, Some(&self.access))?.and_then(|candidate| self.admit(0, candidate)))
    }

    /// The gate. A method has applied the filter already, but nothing depends on its having done so.
    fn admit(&self, target: usize, mut candidate: Candidate) -> Option<Permitted<Found>> {
        let scopes = std::mem::take(&mut candidate.scopes);
        self.access.admit(&scopes, Found { target, candidate })
    }
}
