//! From a query to documents in order: the methods, the access filter, the merger and the reranker.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use autorag_model::{
    config::retrieval::Semantic,
    diagnostic::{Code, Diagnostic, Severity},
    query::Query,
};
use autorag_store::KeywordQuery;

use super::{
    Found, Target,
    cluster::{self, ClusterNeighbours},
    merger::{self, Blend, Ranked},
    methods::{Bm25, Method, Retrieval, Selection, spread},
    nearest::Neighbours,
};
use crate::semantic::{Models, Trouble};

/// One search.
pub(super) struct Ranking<'a> {
    pub models: &'a Models,
    pub query: &'a Query,
    pub keywords: &'a KeywordQuery,
    pub targets: &'a [Target<'a>],
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl Ranking<'_> {
    /// The best `top_k` documents.
    pub(super) fn best(&mut self, selection: Selection, rerank: bool, top_k: usize) -> Vec<Ranked> {
        let meaning: Vec<&str> = self.query.words.iter().map(String::as_str).chain(self.query.phrases()).collect();
        let meaning = meaning.join(" ");
        // A query of conditions alone is a listing, which has no meaning to compare and leaves out no copy.
        let is_ranked = !meaning.trim().is_empty() && !self.targets.is_empty();
        let rerank = rerank && is_ranked;
        let wanted = if rerank { top_k.max(self.models.settings.rerank.candidates) } else { top_k };
        let semantic = self.models.settings.semantic.as_ref().filter(|_| selection.semantic && is_ranked);
        let by_meaning = semantic.and_then(|semantic| self.by_meaning(semantic, &meaning, selection, wanted));
        let (mut ranking, coverage) = by_meaning.unwrap_or_else(|| (self.retrieve_one(&Bm25, wanted), 1.0));
        if coverage < 1.0 {
            let message = format!(
                "{}% of the text searched has vectors, and only keywords find the rest; `autorag-host status` says more",
                (coverage * 100.0).min(99.0) as u32
            );
            let severity = if selection.bm25 { Severity::Info } else { Severity::Warning };
            self.diagnostics.push(Diagnostic::new(Code::SemanticIncomplete, severity, message));
        }
        if is_ranked && self.targets.len() > 1 {
            ranking = merger::fold(ranking);
        }
        if rerank {
            self.rerank(&meaning, &mut ranking);
        }
        ranking.truncate(top_k);
        ranking
    }

    /// The ranking, fused if keywords are wanted too, and the share of the text that has vectors.
    /// `None` if semantic search cannot run.
    fn by_meaning(
        &mut self,
        semantic: &Semantic,
        meaning: &str,
        selection: Selection,
        wanted: usize,
    ) -> Option<(Vec<Ranked>, f32)> {
        let (models, targets, depth) = (self.models, self.targets, wanted.max(merger::DEPTH));
        let fuse = |[by_keyword, by_meaning]: [Vec<Ranked>; 2], coverage: f32, has_vector: &dyn Fn(&Found) -> bool| {
            // The nearest of a few vectors is seldom near, so their say grows with their number.
            let blend = Blend { fusion: semantic.fusion, weight: semantic.weight * coverage, depth, has_vector };
            (merger::fuse(by_keyword, by_meaning, &blend), coverage)
        };
        if let Some(commits) = targets.iter().map(|target| target.store.snapshot.embedded()).collect() {
            let prepared = Neighbours::prepare(models, semantic, meaning, targets, commits, self.diagnostics);
            let method = self.or_tell(prepared, selection)?;
            return Some(match selection.bm25 {
                true => fuse(self.retrieve([&Bm25, &method], depth), method.coverage(), &|found| method.knows(found)),
                false => (self.retrieve_one(&method, wanted), method.coverage()),
            });
        }

        let commits: Vec<_> = targets.iter().filter_map(|target| target.store.snapshot.in_cluster()).collect();
        let method = self.or_tell(ClusterNeighbours::prepare(models, semantic, meaning, &commits), selection)?;
        let by_keyword = self.retrieve_one(&Bm25, depth);
        let rescored = method.rescore(&by_keyword, targets, self.diagnostics);
        let known: HashSet<_> = rescored.iter().map(|ranked| ranked.found.item().document()).collect();
        let coverage = if by_keyword.is_empty() { 1.0 } else { known.len() as f32 / by_keyword.len() as f32 };
        let mut by_meaning = cluster::join(rescored, self.retrieve_one(&method, depth));
        if let Some(message) = method.shortfall(targets, !by_keyword.is_empty()) {
            let severity = if selection.bm25 { Severity::Info } else { Severity::Warning };
            self.diagnostics.push(Diagnostic::new(Code::SemanticIncomplete, severity, message));
        }
        if selection.bm25 {
            by_meaning.truncate(depth);
            return Some(fuse([by_keyword, by_meaning], coverage, &|found| known.contains(&found.document())));
        }
        if !method.has_knn() {
            let message = "the cluster has no k-NN plugin, so only what keywords find was ordered by meaning";
            self.diagnostics.push(Diagnostic::new(Code::SemanticIncomplete, Severity::Info, message));
        }
        Some((by_meaning, coverage))
    }

    fn or_tell<M>(&mut self, prepared: Result<M, Trouble>, selection: Selection) -> Option<M> {
        match &prepared {
            Ok(_) => self.models.note_recovery(),
            Err(trouble) if !selection.bm25 || self.models.should_tell_of_fallback() => {
                let severity = if selection.bm25 { Severity::Info } else { Severity::Warning };
                self.diagnostics.push(trouble.diagnostic(severity, "searched by keyword only"));
            }
            Err(_) => {}
        }
        prepared.ok()
    }

    fn retrieve_one(&mut self, method: &dyn Method, top_k: usize) -> Vec<Ranked> {
        let [ranking] = self.retrieve([method], top_k);
        ranking
    }

    /// Runs the methods side by side, and passes what each finds through the access filter.
    fn retrieve<const N: usize>(&mut self, methods: [&dyn Method; N], top_k: usize) -> [Vec<Ranked>; N] {
        let retrieval = Retrieval { keywords: self.keywords, targets: self.targets, top_k };
        let mut answers = spread(&methods, |method| method.retrieve(&retrieval)).into_iter();
        methods.map(|_| {
            let mut permitted = Vec::new();
            for (index, (target, candidates)) in self.targets.iter().zip(answers.next().unwrap_or_default()).enumerate()
            {
                match candidates {
                    Ok(found) => permitted.extend(found.into_iter().filter_map(|found| target.admit(index, found))),
                    Err(error) => self.diagnostics.push(target.failure(&error)),
                }
            }
            merger::rank(permitted)
        })
    }

    /// Orders the first hits by the cross-encoder, as many as the budget allows, and lifts their scores above the rest.
    fn rerank(&mut self, query: &str, ranking: &mut [Ranked]) {
        let settings = &self.models.settings.rerank;
        let reranker = match self.models.reranker() {
            Ok(reranker) => reranker,
            Err(trouble) => return self.diagnostics.push(trouble.diagnostic(Severity::Warning, "not reranked")),
        };
        let (began, next, targets) = (Instant::now(), AtomicUsize::new(0), self.targets);
        let candidates = &ranking[..ranking.len().min(settings.candidates)];
        // Each thread takes the next hit in order, so those that are read in time are the first ones.
        let read_in_turn = |_: &usize| {
            let mut scores = Vec::new();
            while began.elapsed() < settings.budget {
                let at = next.fetch_add(1, Relaxed);
                let Some(found) = candidates.get(at).map(|ranked| ranked.found.item()) else { break };
                let text = targets[found.target].store.snapshot.text_to_embed(&found.candidate).ok();
                scores.push((at, text.and_then(|text| reranker.score(query, &text).ok())));
            }
            scores
        };
        let mut scores = spread(&Vec::from_iter(0..rayon::current_num_threads()), read_in_turn).concat();
        scores.sort_by_key(|(at, _)| *at);
        let scores: Vec<f32> = scores.into_iter().map_while(|(_, score)| score).collect();
        if scores.len() < candidates.len() {
            let (done, all) = (scores.len(), candidates.len());
            let message = format!("only the first {done} of {all} hits were reranked; raise rerank.budgetMs for more");
            self.diagnostics.push(Diagnostic::new(Code::RerankIncomplete, Severity::Info, message));
        }
        let (reranked, rest) = ranking.split_at_mut(scores.len());
        let base = rest.first().map_or(0.0, |next| next.score).max(1.0);
        reranked.iter_mut().zip(scores).for_each(|(ranked, score)| ranked.score = base + score);
        reranked.sort_by(|left, right| right.score.total_cmp(&left.score));
    }
}
