//! The semantic method for stores in a cluster. It scores what keywords find by the stored vectors, and where the
//! cluster has the k-NN plugin it adds the nearest chunks.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use autorag_model::{config::retrieval::Semantic, diagnostic::Diagnostic};
use autorag_store::{Candidate, ClusterCommit, ClusterVectors, StoreError};

use super::{
    Target,
    merger::Ranked,
    methods::{Method, Retrieval, spread},
};
use crate::semantic::{Models, Trouble};

/// The method, for one query.
pub(super) struct ClusterNeighbours {
    query: Vec<f32>,
    /// Each target's.
    vectors: Vec<Option<ClusterVectors>>,
    was_cut_short: AtomicBool,
}

impl ClusterNeighbours {
    /// Embeds the query, unless there is nothing to compare it with, in which case no model is loaded.
    pub(super) fn prepare(
        models: &Models,
        semantic: &Semantic,
        query: &str,
        commits: &[Arc<ClusterCommit>],
    ) -> Result<Self, Trouble> {
        let found = ClusterCommit::vectors(commits, Some(models.identity(semantic)?));
        let vectors = found.into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| Trouble::of_store(&error))?;
        if vectors.iter().all(Option::is_none) {
            return Err(Trouble::nothing_embedded());
        }
        let query = models.embed_query(semantic, query)?;
        if vectors.iter().flatten().any(|vectors| vectors.dimension() != query.len()) {
            return Err(Trouble::other_dimension());
        }
        Ok(Self { query, vectors, was_cut_short: false.into() })
    }

    /// Whether it can find what has none of the query's words.
    pub(super) fn has_knn(&self) -> bool {
        self.vectors.iter().flatten().all(ClusterVectors::has_knn)
    }

    /// Why the nearest that it has retrieved may not be all. Pending text shows in the keyword hits, if there are any.
    pub(super) fn shortfall(&self, targets: &[Target<'_>], has_keyword_hits: bool) -> Option<&'static str> {
        let is_pending = |(vectors, target): (&Option<ClusterVectors>, &Target<'_>)| {
            vectors.as_ref().is_none_or(|vectors| !matches!(vectors.pending(Some(&target.access)), Ok(0)))
        };
        if self.was_cut_short.load(Relaxed) {
            Some("the k-NN plugin gives 10,000 chunks at most, and too few of them fit; narrow the scope or the dates")
        } else if !has_keyword_hits && self.has_knn() && self.vectors.iter().zip(targets).any(is_pending) {
            Some("not all of the text searched has vectors; `autorag-host status` says more")
        } else {
            None
        }
    }

    /// Those of a ranking that have a vector, with their cosines for scores.
    pub(super) fn rescore(
        &self,
        ranking: &[Ranked],
        targets: &[Target<'_>],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<Ranked> {
        let mut scored = Vec::new();
        for (number, (vectors, target)) in self.vectors.iter().zip(targets).enumerate() {
            let Some(vectors) = vectors else { continue };
            let own: Vec<&Ranked> = ranking.iter().filter(|ranked| ranked.found.item().target == number).collect();
            let candidates: Vec<&Candidate> = own.iter().map(|ranked| &ranked.found.item().candidate).collect();
            let with_cosine =
                |(ranked, cosine): (&Ranked, Option<f32>)| Some(Ranked::new(cosine?, ranked.found.clone()));
            match vectors.cosines(&self.query, &candidates) {
                Ok(cosines) => scored.extend(own.into_iter().zip(cosines).filter_map(with_cosine)),
                Err(error) => diagnostics.push(target.failure(&error)),
            }
        }
        scored
    }
}

/// The documents of both, each by its nearer chunk.
pub(super) fn join(mut rescored: Vec<Ranked>, nearest: Vec<Ranked>) -> Vec<Ranked> {
    rescored.extend(nearest);
    rescored.sort_by(|left, right| right.score.total_cmp(&left.score));
    let mut seen = HashSet::new();
    rescored.retain(|ranked| seen.insert(ranked.found.item().document()));
    rescored
}

impl Method for ClusterNeighbours {
    fn retrieve(
        &self,
        &Retrieval { keywords, targets, top_k }: &Retrieval<'_>,
    ) -> Vec<Result<Vec<Candidate>, StoreError>> {
        spread(&self.vectors.iter().zip(targets).collect::<Vec<_>>(), |(vectors, target)| {
            let Some(vectors) = vectors else { return Ok(Vec::new()) };
            let (nearest, is_cut_short) = vectors.nearest(&self.query, keywords, &target.access, top_k)?;
            self.was_cut_short.fetch_or(is_cut_short, Relaxed);
            Ok(nearest)
        })
    }
}
