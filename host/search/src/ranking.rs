//! From a query to documents in order: the methods, the access filter, the merger and the reranker.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use autorag_model::{
    config::retrieval::{Retrieval, Semantic},
    diagnostic::{Code, Diagnostic, Severity},
    error::Error,
    query::{Query, Sort},
};
use autorag_semantic::Models;
use autorag_store::{KeywordQuery, Snapshot};

use crate::{
    cancellation::Cancellation,
    merger,
    merger::{FusionSettings, Ranked},
    semantic::{SemanticHits, VectorSearch, near_floor},
    target::{Found, Target, spread},
};

/// The methods that a search wants. Keyword search also stands in whenever semantic search cannot run.
#[derive(Clone, Copy)]
pub(crate) struct Methods {
    bm25: bool,
    semantic: bool,
}

impl Methods {
    /// Those with this name. `hybrid` is all that are on.
    pub(crate) fn select(name: Option<&str>, settings: &Retrieval) -> Result<Self, Error> {
        let on = Self { bm25: settings.bm25 || settings.semantic.is_none(), semantic: settings.semantic.is_some() };
        let mistake = match name.unwrap_or("hybrid") {
            "hybrid" => return Ok(on),
            "bm25" if on.bm25 => return Ok(Self { bm25: true, semantic: false }),
            "semantic" if on.semantic => return Ok(Self { bm25: false, semantic: true }),
            "bm25" => "keyword search is switched off by \"bm25\": false",
            "semantic" => {
                "semantic search is switched off by \"semantic\": false, \"minSync\": false or AUTORAG_SEMANTIC"
            }
            _ => "there is no such method; use bm25, semantic, hybrid or grep",
        };
        Err(Error::argument("method", mistake))
    }
}

/// One search.
pub(crate) struct Ranking<'a> {
    pub models: &'a Models,
    pub cancellation: &'a Cancellation,
    pub query: &'a Query,
    pub keywords: &'a KeywordQuery,
    pub targets: &'a [Target<'a>],
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl Ranking<'_> {
    /// The first `top_k` documents.
    pub(crate) fn best(&mut self, methods: Methods, rerank: bool, top_k: usize) -> Vec<Ranked> {
        let meaning = self.query.texts().collect::<Vec<_>>().join(" ");
        // A listing by date has no meaning to compare and leaves out no copy.
        let is_ranked = self.keywords.sort == Sort::Relevance && !meaning.trim().is_empty() && !self.targets.is_empty();
        let rerank = rerank && is_ranked;
        let wanted = if rerank { top_k.max(self.models.settings.rerank.candidates) } else { top_k };
        let semantic = self.models.settings.semantic.as_ref().filter(|_| methods.semantic && is_ranked);
        let by_meaning = semantic.and_then(|semantic| self.by_meaning(semantic, &meaning, methods, wanted));
        let mut ranking = by_meaning.unwrap_or_else(|| self.by_keywords(wanted));
        if is_ranked && self.targets.len() > 1 {
            ranking = merger::fold(ranking);
        }
        if rerank {
            self.rerank(&meaning, &mut ranking);
        }
        ranking.truncate(top_k);
        ranking
    }

    /// The semantic ranking, fused with keywords if they are wanted too. `None` if semantic search cannot run.
    fn by_meaning(
        &mut self,
        semantic: &Semantic,
        meaning: &str,
        methods: Methods,
        wanted: usize,
    ) -> Option<Vec<Ranked>> {
        let severity = if methods.bm25 { Severity::Info } else { Severity::Warning };
        let search = match VectorSearch::prepare(self.models, semantic, meaning, self.targets, self.diagnostics) {
            Ok(search) => search,
            Err(error) => {
                if !methods.bm25 || self.models.should_tell_of_fallback() {
                    self.diagnostics.push(error.diagnostic(severity, "searched by keyword only"));
                }
                return None;
            }
        };
        self.models.note_recovery();

        let depth = wanted.max(merger::DEPTH);
        let fused = if methods.bm25 { merger::DEPTH } else { depth };
        let mut by_keywords = self.by_keywords(depth);
        let later = by_keywords.split_off(fused.min(by_keywords.len()));
        let SemanticHits { mut ranking, with_vector, coverage, shortfall } =
            search.run(self.keywords, &by_keywords, fused, self.diagnostics);
        let document = |ranked: &Ranked| ranked.found.item().document();
        let with_words: HashSet<_> = by_keywords.iter().map(document).collect();
        for ranked in &mut ranking {
            ranked.has_words = !self.keywords.may_lack_words() || with_words.contains(&document(ranked));
        }
        let mut note = |severity, message: &str| {
            self.diagnostics.push(Diagnostic::new(Code::SemanticIncomplete, severity, message));
        };
        shortfall.inspect(|message| note(severity, message));
        if !methods.bm25 && search.only_rescores() {
            note(Severity::Info, "the cluster has no k-NN plugin, so only what keywords find was ordered by meaning");
        }
        if coverage < 1.0 {
            let percent = (coverage * 100.0).min(99.0) as u32;
            let advice = "only keywords find the rest; `autorag-host status` says more";
            note(severity, &format!("{percent}% of the text searched has vectors, and {advice}"));
        }
        if !methods.bm25 {
            return Some(ranking);
        }
        // The nearest of only a few vectors is seldom relevant, so weight them by the share of text that has one.
        let has_vector = |found: &Found| with_vector.contains(&found.document());
        let blend =
            FusionSettings { fusion: semantic.fusion, weight: semantic.weight * coverage, has_vector: &has_vector };
        let floor = self.near_floor(semantic, &search.query, &ranking);
        let far: HashSet<_> = ranking.iter().filter(|it| !it.has_words && it.score <= floor).map(document).collect();
        let nearest = ranking.first().filter(|nearest| nearest.score > floor && blend.weight > 0.0).map(document);
        let mut ranking = merger::fuse(by_keywords, ranking, &blend);
        ranking.retain(|ranked| !far.contains(&document(ranked)));
        if let Some(nearest) = ranking.iter().position(|ranked| Some(document(ranked)) == nearest) {
            merger::lift(&mut ranking, nearest);
        }
        let shown: HashSet<_> = ranking.iter().map(document).collect();
        ranking.extend(
            later.into_iter().filter(|it| !shown.contains(&document(it))).map(|it| Ranked { score: 0.0, ..it }),
        );
        Some(ranking)
    }

    /// There is always a nearest document, so one counts as near only above this cosine.
    fn near_floor(&mut self, semantic: &Semantic, vector: &[f32], nearest: &[Ranked]) -> f32 {
        // To a model, any invoice's number is near another's.
        let median = nearest.get(nearest.len().min(merger::DEPTH) / 2).filter(|_| !self.query.is_only_codes());
        let Some(median) = median else { return f32::INFINITY };
        let floor = self.models.noise_level(semantic, vector).map(|noise| near_floor(noise, median.score));
        floor.unwrap_or_else(|error| {
            self.diagnostics.push(error.diagnostic(Severity::Info, "only hits with the words are shown"));
            f32::INFINITY
        })
    }

    /// The first documents by BM25 or by date that pass the access filter.
    fn by_keywords(&mut self, top_k: usize) -> Vec<Ranked> {
        let stores: Vec<_> = self.targets.iter().map(|target| (&target.store.snapshot, &target.access)).collect();
        let answers = Snapshot::search(&stores, self.keywords, top_k);
        let mut permitted = Vec::new();
        for (index, (target, answer)) in self.targets.iter().zip(answers).enumerate() {
            match answer {
                Ok(found) => permitted.extend(found.into_iter().filter_map(|found| target.admit(index, found))),
                Err(error) => self.diagnostics.push(target.failure(&error)),
            }
        }
        merger::rank(permitted, self.keywords.sort)
    }

    /// Has the cross-encoder read the first hits, as many as the budget allows, and reorders those.
    fn rerank(&mut self, query: &str, ranking: &mut [Ranked]) {
        let settings = &self.models.settings.rerank;
        let reranker = match self.models.reranker() {
            Ok(reranker) => reranker,
            Err(error) => return self.diagnostics.push(error.diagnostic(Severity::Warning, "not reranked")),
        };
        let (began, next, targets) = (Instant::now(), AtomicUsize::new(0), self.targets);
        let cancellation = self.cancellation;
        let candidates = &ranking[..ranking.len().min(settings.candidates)];
        // Each thread takes the next hit in order, so those that are read in time are the first ones.
        let read_in_turn = |_| {
            let mut scores = Vec::new();
            while began.elapsed() < settings.budget && !cancellation.is_cancelled() {
                let at = next.fetch_add(1, Relaxed);
                let Some(found) = candidates.get(at).map(|ranked| ranked.found.item()) else { break };
                let text = targets[found.target].store.snapshot.text_to_rerank(&found.candidate).ok();
                scores.push((at, text.and_then(|text| reranker.score(query, &text).ok())));
            }
            scores
        };
        let mut scores = spread(rayon::current_num_threads(), read_in_turn).concat();
        scores.sort_by_key(|(at, _)| *at);
        let scores: Vec<f32> = scores.into_iter().map_while(|(_, score)| score).collect();
        if scores.len() < candidates.len() {
            let (done, all) = (scores.len(), candidates.len());
            let message = format!("only the first {done} of {all} hits were reranked; raise rerank.budgetMs for more");
            self.diagnostics.push(Diagnostic::new(Code::RerankIncomplete, Severity::Info, message));
        }
        merger::add_reranker(ranking, &scores);
    }
}
